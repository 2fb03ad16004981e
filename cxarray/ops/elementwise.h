#pragma once

#include <cstddef>

#include "cxarray/core/layout.h"
#include "cxarray/ops/row.h"

namespace cx {

/// One elementwise step: `op` in its `loop` for a type, or a cast from that type.
struct Elementwise {
  Op op;
  Type loop;
  Type result;
  bool is_cast = false;
};

/// A ready operand, with a stride for each axis of the step's shape.
struct ReadyOperand {
  const std::byte* data;
  Type type;
  const Strides* strides;
};

/// The most elements on which a step is computed with no plan.
inline constexpr int64_t kMaxTinyElements = 256;

}  // namespace cx
