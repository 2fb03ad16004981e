#pragma once

#include <span>

#include "cxarray/graph/value.h"
#include "cxarray/ops/elementwise.h"

namespace cx {

/// Computes products over a domain that ends in (m, k, n) at once, with the same bits
/// as a kernel, and writes them densely to `result`. The runtime sets this.
inline void (*multiply_now)(const Shape& domain,
                            std::span<const ReadyOperand, 2> operands,
                            MatmulSettings settings, std::byte* result) = nullptr;

/// NumPy's matmul on operands of one dtype: batches broadcast, and a 1-D operand is a
/// vector. Raises ValueError for shapes that do not fit.
Value matmul(const Value& a, const Value& b);

/// `matmul` of the conjugate of `a`, and `b`.
Value conjugate_matmul(const Value& a, const Value& b);

/// Call it on a pending node that is about to be stored. If it is a product that was
/// unrolled for the sake of fusion, and has nothing to fuse with, it becomes a matmul.
void roll_up_product(Node& node);

}  // namespace cx
