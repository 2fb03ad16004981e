#pragma once

// The rules of MSL 3.1 that C++ for OpenCL does not have. Each function raises a
// Refusal at the first breach.

#include <set>
#include <span>

#include "outline.h"

namespace metal_sim {

/// The names of types, which tell `T* p` from `a * b`.
using TypeNames = std::set<std::string, std::less<>>;

/// For a source as it was written. Only <metal_stdlib> may be included.
void lint_directives(const Tokens& tokens);

/// For a preprocessed source. `types` has those of earlier text, and gains its own.
void lint(const Tokens& tokens, std::span<const Declaration> declarations,
          TypeNames& types);

}  // namespace metal_sim
