#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "cxarray/core/options.h"

namespace cx {

/// Totals since the process began. `cx.profile` reports their differences.
struct Counters {
  int64_t cpu_kernels = 0;
  int64_t gpu_kernels = 0;
  int64_t compiles = 0;
  int64_t plans = 0;  ///< Misses of the plan cache.
  int64_t fallbacks = 0;
  int64_t bytes_allocated = 0;  ///< Asked of the pool, whether fresh or reused.
  int64_t bytes_copied = 0;     ///< Moved with nothing computed on them.
};

inline Counters counters;

struct KernelTotals {
  int64_t calls = 0;
  int64_t elements = 0;
  double seconds = 0;
};

/// Kernels by device and label. They are timed only while `profiles` is above zero.
struct KernelLog {
  int profiles = 0;
  std::map<std::pair<Device, std::string>, KernelTotals> totals;
};

inline KernelLog kernel_log;

}  // namespace cx
