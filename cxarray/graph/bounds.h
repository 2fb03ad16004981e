#pragma once

#include "cxarray/graph/value.h"

namespace cx {

/// Bounds of indices on the host, which are exact unless they fit an axis of `extent`.
/// Programs use the same ones again and again, so a node keeps the bounds of all its
/// elements.
Bounds bounds_of(const Value& index, int64_t extent);

}  // namespace cx
