#pragma once

#include "cxarray/backend/backend.h"

namespace cx::cpu {

/// Prepares a kernel of the matmul family.
std::shared_ptr<const Executable> compile_matmul(const Kernel& kernel);

}  // namespace cx::cpu
