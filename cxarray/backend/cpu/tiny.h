#pragma once

#include <span>

#include "cxarray/ops/elementwise.h"

namespace cx::cpu {

/// Computes one step on at most kMaxTinyElements, on the calling thread, with no plan.
///
/// `result` is dense. If it has several elements it must extend to a whole vector.
void compute_tiny(const Elementwise& step, const Shape& shape,
                  std::span<const ReadyOperand> operands, std::byte* result);

}  // namespace cx::cpu
