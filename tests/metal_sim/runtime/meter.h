#pragma once

// Counts the device memory that dispatches touch, while `metered` in __init__.py asks.

#include "../executor/executor.h"

namespace metal_sim::runtime {

/// As `dispatch`. It needs no lock.
std::string metered_dispatch(const Function& function, std::span<const Binding> buffers,
                             Size threadgroups, Size threads_per_group);

}  // namespace metal_sim::runtime
