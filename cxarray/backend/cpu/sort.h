#pragma once

#include "cxarray/backend/backend.h"

namespace cx::cpu {

/// A sort or an argsort. Each line is one thread's, which needs room for two copies of
/// its keys and positions.
std::shared_ptr<const Executable> compile_sort(const Kernel& kernel);

}  // namespace cx::cpu
