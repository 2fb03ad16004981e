#pragma once

#include "cxarray/backend/backend.h"
#include "cxarray/backend/cpu/fused/bytecode.h"

namespace cx::cpu {

std::shared_ptr<const Executable> compile_fused(const Kernel& kernel,
                                                const Lowerer& lower);

}  // namespace cx::cpu
