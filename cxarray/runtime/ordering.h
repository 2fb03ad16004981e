#pragma once

// Sorts and searches as the host asks for them. Nothing can fuse into these, so one of
// ready elements that takes less time than a plan runs at once, and makes no node.

#include <optional>

#include "cxarray/graph/value.h"

namespace cx {

/// `sort`, or `argsort`.
Value put_in_order(const Value& value, size_t axis, bool gives_positions,
                   const Settings& settings);

/// `argreduce` of a value that is not empty, in C order and without the axis. With no
/// axis it searches all the elements, in C order.
///
/// It gives nothing where fused reductions would be better: for a GPU or a codec, and
/// for a pending value that should not be stored.
std::optional<Value> locate_extremes(Op op, const Value& value,
                                     std::optional<size_t> axis);

/// Whether to search for ready values at the call. A large broadcast stays lazy, as
/// does everything while the tuning has nothing run at once.
bool is_worth_storing(const Value& values);

/// NumPy's `searchsorted` in a vector, or nothing unless it can run at once.
std::optional<Value> search_at_once(const Value& table, const Value& values,
                                    bool right);

}  // namespace cx
