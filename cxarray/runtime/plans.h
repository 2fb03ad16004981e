#pragma once

// The cache of plans, each with its kernels compiled.

#include <memory>
#include <vector>

#include "cxarray/backend/backend.h"
#include "cxarray/plan/plan.h"

namespace cx {

struct CompiledCall {
  std::shared_ptr<const Executable> executable;
  Device device;
  int64_t work;
  int64_t bytes_copied;
};

struct CompiledPlan {
  Plan plan;
  std::vector<std::vector<CompiledCall>> calls;  ///< As in `plan.steps`.
};

/// The subgraph must not be blocked.
std::shared_ptr<const CompiledPlan> plan_for(const Subgraph& graph);

/// Forgets every cached plan and compiled kernel.
void clear_caches();

int64_t cached_plans();

}  // namespace cx
