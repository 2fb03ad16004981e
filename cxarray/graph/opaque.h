#pragma once

// Operations with kernels of their own, which take their operands from memory. Values
// have machine types, and results keep the memory order of the first.

#include <optional>
#include <span>

#include "cxarray/graph/value.h"

namespace cx {

/// Combines each element with all that precede it along an axis, from the first on.
/// With `keys`, int64 of the same shape, it starts afresh wherever the key changes.
/// Raises TypeError unless the op takes and gives the value's type.
Value scan(Op op, const Value& value, size_t axis,
           const std::optional<Value>& keys = {});

/// In NumPy's order, and stable: -0 equals +0, and NaN goes last.
Value sort(const Value& value, size_t axis);
/// The int64 positions along the axis from which `sort` takes its elements.
Value argsort(const Value& value, size_t axis);

/// The `nbytes` that a user's kernel writes. The inputs are dense and in C order.
Value custom(std::shared_ptr<const Attachment> kernel, std::span<const Value> inputs,
             int64_t nbytes, int64_t work, Device device);

}  // namespace cx
