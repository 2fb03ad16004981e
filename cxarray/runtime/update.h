#pragma once

// How bytes that the graph takes for immutable come to be overwritten.

#include "cxarray/graph/node.h"

namespace cx {

/// Takes a pending update one step closer to having run. The caller holds a Ref to it.
void work_on_update(Node& update);

/// Evaluates the pending nodes, but for `except`, that would see a change to a ready
/// one, unless a copy of it takes less memory than they do.
enum class Readers { none, evaluated, too_large };
Readers clear_readers(Node& node, const Node* except = nullptr);

/// A new node, perhaps pending, with the bytes of a ready one. It will have a buffer.
Ref<Node> private_copy(Node& node, Device device);

/// Runs `backlog.update`. If memory is short, it stays pending but leaves that place,
/// so that the error goes only to those who use its array.
void retire_update();

}  // namespace cx
