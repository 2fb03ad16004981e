#pragma once

// The cache of plans, each with its kernels compiled.

#include <memory>
#include <vector>

#include "cxarray/runtime/devices.h"

namespace cx {

struct CompiledCall {
  std::shared_ptr<const Executable> executable;
  int64_t work;
  int64_t bytes_copied;
};

struct CompiledStep {
  std::vector<CompiledCall> calls;
  Device device;
  std::optional<Obstacle> fallback;  ///< Set if it was meant for the GPU.
};

struct CompiledPlan {
  Plan plan;
  std::vector<CompiledStep> steps;  ///< As in `plan.steps`.
  bool prepared = false;            ///< From then on, nothing changes it.
};

/// The subgraph must not be blocked.
std::shared_ptr<CompiledPlan> plan_for(const Subgraph& graph);

/// Returns whether the plan can run now. If not, it has given up the graph lock to
/// compile, so plan again.
[[nodiscard]] bool prepare(CompiledPlan& plan);

/// A copy, which is not cached, with one step moved to the CPU.
std::shared_ptr<CompiledPlan> with_fallback(const CompiledPlan& plan, size_t step,
                                            Obstacle obstacle);

/// Forgets every cached plan and compiled kernel.
void clear_caches();

int64_t cached_plans();

}  // namespace cx
