#pragma once

// One elementwise step, on the calling thread, with no plan and no bytecode.

#include <span>

#include "cxarray/ops/elementwise.h"

namespace cx::cpu {

/// Takes at most kMaxTinyElements.
///
/// `result` is dense. If it has several elements it must extend to a whole vector.
void compute_tiny(const Elementwise& step, const Shape& shape,
                  std::span<const ReadyOperand> operands, std::byte* result);

/// Makes at most kMaxTileElements dense.
void copy_tile(const Shape& shape, const ReadyOperand& operand, std::byte* result);

/// Combines a line of at most kMaxTinyElements by a reorderable op, to the same bits as
/// a kernel would.
void fold_tiny(Op op, const ReadyOperand& operand, int64_t elements, std::byte* result);

/// Whether the elements are evenly spaced.
bool is_line(const Shape& shape, const Strides& strides);

/// The same for any number of elements, if each operand is a line. A dense one with
/// elements of the result's size may be the result's memory.
void compute_lines(const Elementwise& step, const Shape& shape,
                   std::span<const ReadyOperand> operands, std::byte* result);

}  // namespace cx::cpu
