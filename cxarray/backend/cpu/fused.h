#pragma once

#include "cxarray/backend/backend.h"
#include "cxarray/backend/cpu/bytecode.h"

namespace cx::cpu {

/// Prepares a kernel of the fused family, given the bytecode of its program.
std::shared_ptr<const Executable> compile_fused(const Kernel& kernel,
                                                std::shared_ptr<const Bytecode> code);

}  // namespace cx::cpu
