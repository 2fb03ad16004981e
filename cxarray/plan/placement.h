#pragma once

// Which device runs each step. The two can round differently, and an array has one
// value, so whatever rounds is computed on only one of them.

#include <vector>

#include "cxarray/plan/plan.h"

namespace cx {

/// Whether every device gives it the same bits. Even a comparison may not, since the
/// GPU takes a subnormal float32 for zero.
bool is_portable(const Node& node);

/// The device that a kernel must be on to compute a node, or `automatic` for either.
Device required_device(const Node& node);

/// The same for a kernel that stores it, which also goes where the user asked.
Device wanted_device(const Node& node);

/// Sets a step's device. Its results must agree on one.
void place(Step& step, const Subgraph& graph, const Target& target);

/// The vertices that a plan computes in passing where it must not, and so has to store.
std::vector<uint32_t> misplaced(const Plan& plan, const Subgraph& graph);

}  // namespace cx
