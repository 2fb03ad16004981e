#pragma once

#include <span>

#include "cxarray/backend/backend.h"
#include "cxarray/ops/elementwise.h"

namespace cx::cpu {

/// Prepares a kernel of the matmul family.
std::shared_ptr<const Executable> compile_matmul(const Kernel& kernel);

/// Does what that kernel would over a domain, on the calling thread and with no plan.
void multiply_small(const Shape& domain, std::span<const ReadyOperand, 2> operands,
                    MatmulSettings settings, std::byte* result);

}  // namespace cx::cpu
