#pragma once

// Index maps: how views and rolls are pushed down into a kernel's loads.

#include <optional>

#include "cxarray/plan/kernel.h"

namespace cx {

/// Reads a dense block of shape `domain` in its own order.
Access identity_access(const Shape& domain, int64_t itemsize);

/// Writes a dense block that has every axis of `domain` but the reduced ones.
Access reduced_access(const Shape& domain, AxisSet reduced, Type type);

/// How a node's input is read when a kernel computes the node on the spot.
///
/// `outer` maps `domain` into the dense result of a node of `shape` and `itemsize`.
/// That node reads its input at `strides`, after rotating each axis by `shifts` (which
/// may be empty). The result maps `domain` into the input. There is none where the
/// two do not line up, as when a flattened view runs across a broadcast.
std::optional<Access> compose(const Access& outer, const Shape& domain,
                              const Shape& shape, int64_t itemsize,
                              const Strides& strides, const Shape& shifts);

/// The wrap of an axis. If there is none, it is one that no index reaches.
Wrap wrap_on(const Access& access, const Shape& domain, int64_t axis);

/// Whether every stride and jump is a multiple of `itemsize`, a power of two.
bool steps_by(const Access& access, int64_t itemsize);

}  // namespace cx
