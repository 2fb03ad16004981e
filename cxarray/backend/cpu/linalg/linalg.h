#pragma once

#include "cxarray/backend/backend.h"

namespace cx::cpu {

std::shared_ptr<const Executable> compile_linalg(const Kernel& kernel);

}  // namespace cx::cpu
