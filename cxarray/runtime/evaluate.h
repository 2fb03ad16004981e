#pragma once

#include <span>

#include "cxarray/graph/value.h"

namespace cx {

/// Connects the graph to the backends. Call it once, before anything else.
void start_runtime();

/// Makes every value ready, with as few kernels as it can, and waits.
///
/// Raises the error of any that failed. After an interrupt or a MemoryError the
/// values are intact, and the next call takes up the work where it stopped.
void evaluate(std::span<const Value> values);

/// Like `evaluate`, but it does not wait for the GPU, and a node that fails is left
/// failed and raises nothing.
void settle(std::span<const Ref<Node>> nodes);
inline void settle(const Ref<Node>& node) { settle({&node, 1}); }

/// Finds the outcome of each check, and raises none.
void conclude(const IndexChecks& checks);
/// Raises the error of the first of a node's index checks that fails.
void confirm(Node& node);

/// A ready value with the same elements. If they are few of a pending node's, only
/// they are computed.
Value computed(Value value);

}  // namespace cx
