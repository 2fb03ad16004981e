#pragma once

#include <span>
#include <string>
#include <vector>

#include "cxarray/graph/value.h"

namespace cx {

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

/// The kernels that `evaluate` would run now. It starts none.
std::vector<KernelReport> explain(std::span<const Value> values);

}  // namespace cx
