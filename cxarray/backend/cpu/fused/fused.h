#pragma once

#include <functional>

#include "cxarray/backend/backend.h"
#include "cxarray/backend/cpu/fused/bytecode.h"

namespace cx::cpu {

/// Gives the bytecode of a kernel's program.
using Lowerer = std::function<std::shared_ptr<const Bytecode>(Pairing)>;

std::shared_ptr<const Executable> compile_fused(const Kernel& kernel,
                                                const Lowerer& lower);

}  // namespace cx::cpu
