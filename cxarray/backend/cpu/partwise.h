#pragma once

// Complex arithmetic that treats both parts alike is real arithmetic on twice as many
// elements, and then needs no splitting into planes.

#include <optional>

#include "cxarray/plan/kernel.h"

namespace cx::cpu {

/// Whether an op on complex numbers is the real op on each part.
bool is_partwise(Op op);

/// The real kernel that gives the same bytes as a fused complex one, if there is one.
std::optional<Kernel> as_real(const Kernel& kernel);

}  // namespace cx::cpu
