#pragma once

#include "cxarray/backend/backend.h"

namespace cx {

/// Raises RuntimeError, and says why, if the device is not there.
void require_device(Device device);

/// Where a kernel runs, given the device of its operands.
Backend& backend_for(const Kernel& kernel, Device device);

/// Limits within which a kernel can run wherever `backend_for` may put it.
Limits common_limits();

void clear_compiled_kernels();

}  // namespace cx
