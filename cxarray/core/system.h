#pragma once

// What the operating system grants this process. Each call asks it afresh.

#include <cstdint>

namespace cx {

/// Bytes of RAM, or the limit of the process's cgroup if that is lower.
int64_t system_memory();
/// Bytes that can be paged out.
int64_t system_swap();
/// How many threads can run at once, given the affinity mask and any cgroup quota.
int system_cores();

}  // namespace cx
