#pragma once

#include "cxarray/graph/value.h"

namespace cx {

/// An operand as a matmul kernel reads it.
struct Factor {
  Value value;  ///< It may be real where the operand is complex.
  bool is_conjugated = false;

  [[nodiscard]] Type type() const { return value.dtype.storage(); }
};

/// Looks through the pending conjugations and casts to complex that make an operand of
/// a machine type, so that they need not be stored.
Factor as_factor(Value operand);

}  // namespace cx
