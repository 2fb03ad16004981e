#pragma once

// Operations that only move elements.

#include <span>

#include "cxarray/graph/indexed.h"

namespace cx {

/// Joins at least one value, all of one dtype, along an axis that they have. Raises
/// ValueError if their other extents differ.
Value concatenate(std::span<const Value> parts, size_t axis);

/// The shape of that join. Its errors name `caller`.
Shape joined_shape(std::span<const Value> parts, size_t axis, std::string_view caller);

/// The memory order that NumPy gives a join of parts with equally many axes.
Order joined_order(std::span<const Value> parts);

/// Rotates each axis by its shift, which may be any integer. Fused, it is free.
Value roll(const Value& value, const Shape& shifts);

/// The bytes of `base` with `source` written at `region`, which has its shape.
///
/// No other update may be pending. Evaluate the result before anything reads it:
/// planners take an update only as a root. It runs in place if by then nothing else
/// needs `base`.
Ref<Node> update(const Ref<Node>& base, const Layout& region, const Value& source);

/// The same for elements of `dtype` at `places`, whose shape `source` has. Without a
/// Combiner, each replaces what is there.
Ref<Node> scatter(const Ref<Node>& base, DType dtype, const Places& places,
                  const Value& source, std::shared_ptr<const Attachment> combiner);

/// All of a node, as bytes.
Value bytes_of(const Ref<Node>& node);

// Ways out for a pending update that cannot simply run in place.

/// Turns it into a join of its source and the rest of its base, which writes a new
/// buffer in one pass. Returns false if its region is too intricate for that.
bool recast_as_join(Node& update);

/// Gives it copies of what it reads, and returns those for the caller to evaluate.
std::vector<Ref<Node>> detach_sources(Node& update);

/// Gives it another base, which has the same bytes.
void replace_base(Node& update, const Ref<Node>& base);

}  // namespace cx
