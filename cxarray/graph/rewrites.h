#pragma once

// Cheaper ways to the same result. They are chosen when a node is made, so every use
// of it sees the same bits, and they keep NumPy's signed zeros and non-finite parts.

#include <optional>

#include "cxarray/graph/builder.h"

namespace cx {

/// Whether each element of the value is an element of its node, not a reinterpretation.
bool shows_elements(const Value& value);

/// What is known of the complex result of a step.
Purity purity_of(const Elementwise& step, std::span<const Value> operands);

/// The result of `op` by a cheaper route, if there is one.
std::optional<Value> rewrite(Op op, std::span<const Value> operands);

}  // namespace cx
