#pragma once

// Takes the nodes of a Subgraph through their states. Either call may give up the
// graph lock, so afterwards the subgraph is stale, and its roots may still be pending.

#include "cxarray/runtime/plans.h"

namespace cx {

/// Runs the plan until it ends, a kernel fails or another thread changes the graph.
void run(const Subgraph& graph, std::shared_ptr<CompiledPlan> plan);

/// Finishes the nodes that are in flight, and passes failures on to their readers.
void unblock(const Subgraph& graph);

/// Finishes the launch of a node that is in flight.
void land(const Ref<Node>& node);

}  // namespace cx
