#pragma once

// Most of a kernel's functions come from its prelude, and other kernels have had them
// already. So a function's symbol is a digest of its meaning, and a kernel links to the
// cached object that has that symbol instead of generating the code again.

#include <functional>

#include "../checker/ir.h"

namespace metal_sim {

/// Instrumented IR for the host.
///
/// It exports each kernel's entry and table, the hooks, `sim_image`, which bounds the
/// shared library, and `sim_kernels`, a string that has for each kernel its name and
/// then 1 or 0 for whether its threads wait for each other. All of these are weak, so
/// its object must be the first that the linker sees.
struct Unit {
  std::string ir;
  std::vector<std::string> exports;
  std::vector<std::string> offered;   ///< Symbols that later units may borrow.
  std::vector<std::string> borrowed;  ///< Symbols that it leaves to earlier ones.
};

/// Without `is_compiled` it shares nothing, so that every call can be inlined.
Unit make_unit(const Ir& ir,
               const std::function<bool(const std::string&)>& is_compiled);

}  // namespace metal_sim
