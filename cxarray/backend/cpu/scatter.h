#pragma once

#include "cxarray/backend/backend.h"
#include "cxarray/backend/cpu/bytecode.h"

namespace cx::cpu {

/// Each element gets its updates in C order, as in NumPy. `code` is the kernel's
/// program.
std::shared_ptr<const Executable> compile_scatter(const Kernel& kernel,
                                                  std::shared_ptr<const Bytecode> code);

}  // namespace cx::cpu
