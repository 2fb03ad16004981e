#pragma once

#include "cxarray/backend/backend.h"
#include "cxarray/backend/metal/geometry.h"
#include "cxarray/backend/metal/gpu.h"

namespace cx::metal {

/// A launch that queues the kernel's dispatches, and waits only to write memory that
/// another library owns. `totals_bytes` is as in source.h.
std::unique_ptr<Task> start_task(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
                                 const Geometry& geometry, int64_t totals_bytes,
                                 const Arguments& arguments);

}  // namespace cx::metal
