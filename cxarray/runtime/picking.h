#pragma once

// Small gathers and scatters of ready operands, done on the spot with no node or plan.
//
// They take what `gather` and `Array::scatter` do. They decline whatever they cannot
// finish, a bad index included, and leave it to those.

#include <optional>

#include "cxarray/runtime/array.h"

namespace cx {

/// Whether a write may change the bytes of `target` now, and nothing else would notice.
/// It must be the only Value of its array.
bool may_overwrite(const Value& target);

/// `device` is that of all the operands.
std::optional<Value> gather_at_once(const Value& table, std::span<const Value> indices,
                                    Device device);

/// Sets each element to `op(element, update)`, or with "copy" to the update.
bool scatter_at_once(const Array& target, std::span<const Value> indices,
                     const Value& updates, Op op, Device device);

// The commonest case takes only a few tests: `table[index]`, for a vector of int64 with
// none negative. The rows of the table must be dense, or for a write single elements.

std::optional<Value> take_at_once(const Array& table, const Array& index);
bool put_at_once(const Array& target, const Array& index, const Value& updates, Op op);

}  // namespace cx
