#pragma once

#include "../checker/ir.h"

namespace metal_sim {

/// What an access does, as `sim_hook_access` hears of it.
enum AccessFlags { kWrites = 1, kIsAtomic = 2 };

/// The IR with one address space, where the executor translates each pointer to device,
/// constant or threadgroup memory just before its use, and hears of each division and
/// trap. A hook is a variable, which the loader fills.
///
/// It adds `sim_kernels`, a string that has for each kernel its name and then 1 or 0
/// for whether its threads wait for each other, and `sim_image`, the bounds of the
/// shared library.
std::string instrument(const Ir& ir);

}  // namespace metal_sim
