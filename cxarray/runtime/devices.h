#pragma once

#include <string>

#include "cxarray/backend/backend.h"
#include "cxarray/plan/plan.h"

namespace cx {

/// Raises RuntimeError, and says why, if the device is not there. A process that loses
/// the GPU by forking still takes its name, and falls back.
void require_device(Device device);

/// What the GPU calls itself. Raises as `require_device` does.
std::string gpu_name();

/// Plans within the limits of each device that the plan uses.
Plan plan_on_devices(const Subgraph& graph);

/// Why a step that is placed on the GPU has to run on the CPU.
struct Obstacle {
  std::string reason;
  bool is_fault;  ///< Something is wrong, so the user should hear of it.
};

/// All but a kernel that fails to compile can be told in advance.
std::optional<Obstacle> obstacle_to(const Step& step);

/// The device is `cpu` or `gpu`.
Backend& backend_for(Device device);

void clear_compiled_kernels();

}  // namespace cx
