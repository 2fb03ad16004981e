#pragma once

#include "cxarray/backend/cpu/indexing/route.h"

namespace cx::cpu {

/// Each element gets its updates in C order, as in NumPy.
std::shared_ptr<const Executable> compile_scatter(const Kernel& kernel,
                                                  const Lowerer& lower);

}  // namespace cx::cpu
