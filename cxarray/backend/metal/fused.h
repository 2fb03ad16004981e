#pragma once

#include "cxarray/backend/backend.h"

namespace cx::metal {

std::shared_ptr<const Executable> compile_fused(const Kernel& kernel);

}  // namespace cx::metal
