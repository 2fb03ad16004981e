#pragma once

#include "cxarray/backend/backend.h"
#include "cxarray/backend/cpu/bytecode.h"

namespace cx::cpu {

/// One thread applies the updates in C order, as NumPy does. `code` is the kernel's
/// program.
std::shared_ptr<const Executable> compile_scatter(const Kernel& kernel,
                                                  std::shared_ptr<const Bytecode> code);

}  // namespace cx::cpu
