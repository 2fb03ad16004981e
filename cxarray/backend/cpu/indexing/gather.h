#pragma once

#include "cxarray/backend/cpu/indexing/route.h"

namespace cx::cpu {

/// Whether a fused kernel stores what it gathers as it is, densely, and nothing else.
bool only_gathers(const Kernel& kernel);

/// Such a kernel copies whole elements and rows straight from the table.
std::shared_ptr<const Executable> compile_gather(const Kernel& kernel,
                                                 const Lowerer& lower);

}  // namespace cx::cpu
