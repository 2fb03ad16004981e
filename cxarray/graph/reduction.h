#pragma once

#include "cxarray/graph/value.h"

namespace cx {

/// Combines elements along `axes` with a binary op whose result has the value's dtype.
///
/// A reorderable op combines pairwise. Any other, and a floating product, goes in C
/// order from the first element. A dtype with a codec accumulates in its compute type
/// and rounds once. Raises ValueError if a reduced axis is empty: identities are the
/// caller's.
Value reduce(Op op, const Value& value, AxisSet axes, bool keepdims);

}  // namespace cx
