#pragma once

#include "cxarray/backend/backend.h"

namespace cx::cpu {

/// Each line is combined from its first element to its last, as in NumPy. So vectors
/// and threads go across lines, and neither shows in the result.
std::shared_ptr<const Executable> compile_scan(const Kernel& kernel);

}  // namespace cx::cpu
