#pragma once

#include <span>
#include <vector>

#include "cxarray/graph/value.h"
#include "cxarray/ops/routines.h"

namespace cx {

/// The results of a routine, which are windows on one node.
///
/// Every operand has two axes of its own after the batch axes, which broadcast. One
/// with m elements has the shape (m, 1). If an operand is empty, the results are all
/// zeros, which is not what every routine should give. Raises TypeError or ValueError
/// unless the operands and options fit the routine's Signature.
std::vector<Value> linalg(LinalgSettings settings, std::span<const Value> operands);

}  // namespace cx
