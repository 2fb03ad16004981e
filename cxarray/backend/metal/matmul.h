#pragma once

#include "cxarray/backend/backend.h"

namespace cx::metal {

/// Why there is no kernel for it, as a clause, or nothing.
std::string matmul_lacks(const Kernel& kernel);

std::shared_ptr<const Executable> compile_matmul(const Kernel& kernel);

}  // namespace cx::metal
