#pragma once

#include <span>
#include <string>
#include <vector>

#include "cxarray/graph/value.h"

namespace cx {

/// Connects the graph to the backends. Call it once, before anything else.
void start_runtime();

/// Makes every value ready, with as few kernels as it can, and waits.
///
/// Raises the error of any that failed. After an interrupt or a MemoryError the
/// values are intact, and the next call takes up the work where it stopped.
void evaluate(std::span<const Value> values);

/// Evaluates, and returns the first element's address. It is good while `value`
/// lives, for reading.
const std::byte* host_data(const Value& value);

/// One kernel of a plan, for people.
struct KernelReport {
  Device device;
  std::string label;
  Shape domain;
  std::string listing;           ///< Its program, one instruction to a line.
  std::string source;            ///< What the backend compiles, if it generates any.
  std::vector<std::string> ops;  ///< The name of each op that it applies, in order.
  int64_t loads;                 ///< Arrays read for each element.
  int64_t stores;                ///< Arrays written.
};

/// The kernels that `evaluate` would run now. It runs none.
std::vector<KernelReport> explain(std::span<const Value> values);

/// Raises RuntimeError, and says why, if the device is not there.
void require_device(Device device);

/// Forgets every cached plan and compiled kernel.
void clear_caches();

/// The number of plans in the cache.
int64_t cached_plans();

}  // namespace cx
