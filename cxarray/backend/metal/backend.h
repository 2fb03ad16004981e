#pragma once

#include "cxarray/backend/backend.h"

namespace cx::metal {

/// It compiles only if `Gpu::discover` finds a GPU.
Backend& backend();

}  // namespace cx::metal
