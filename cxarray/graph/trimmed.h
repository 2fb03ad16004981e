#pragma once

#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"

namespace cx {

/// A node is glimpsed if at most one in so many of its elements is read.
inline constexpr int64_t kFewOf = 16;

/// The same elements, for what needs them stored. If they are at most one in `share` of
/// a pending node's, they get their own node, since all of that one may never fit.
inline Value trimmed(Value value, int64_t share = kFewOf) {
  const Node& node = *value.node;
  if (!node.is_pending() || !node.is_elementwise() || value.size() > node.size / share)
    return value;
  const Recording unheard;
  return arrange(value, copy_order(value.layout, value.dtype.itemsize()));
}

}  // namespace cx
