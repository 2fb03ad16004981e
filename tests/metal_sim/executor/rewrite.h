#pragma once

// MSL as C++ for OpenCL, line for line. shim/language.h does the rest with macros.

#include <map>

#include "../checker/lint.h"

namespace metal_sim {

/// Kernel `k` gets the function `sim_entry_k` and the table `sim_buffers_k`.
inline constexpr std::string_view kEntryPrefix = "sim_entry_";
inline constexpr std::string_view kBuffersPrefix = "sim_buffers_";

/// What text needs to know of the text before it.
struct Context {
  TypeNames types;
  std::map<std::string, std::vector<KernelParameter>, std::less<>> kernel_templates;
};

/// Lints preprocessed MSL and rewrites it.
std::string translate(const Tokens& tokens, Context& context);

}  // namespace metal_sim
