#pragma once

#include "cxarray/backend/backend.h"

namespace cx::metal {

/// As `Backend::lacks`.
std::string scatter_lacks(const Kernel& kernel);
std::shared_ptr<const Executable> compile_scatter(const Kernel& kernel);

}  // namespace cx::metal
