#pragma once

// Values that depend on no other.

#include "cxarray/graph/value.h"

namespace cx {

/// A ready 0-d value with a copy of one element's bytes.
Value scalar(DType dtype, const void* bytes);

/// A ready 0-d value: `number`, converted as by `cast`.
Value constant(DType dtype, double number);

/// A view that shows one constant at every place of a shape.
Value repeated(DType dtype, double number, const Shape& shape, Device device);

/// A ready, dense value whose bytes, at `node->data()`, the caller may fill.
Value uninitialized(DType dtype, const Shape& shape, const Order& order);

/// A window on memory that `Buffer::borrow` has wrapped.
Value borrowed(Ref<Buffer> buffer, DType dtype, Layout layout);

/// The int64 values from 0 up to `count`. Fused, they take no memory.
Value iota(int64_t count, Device device);

}  // namespace cx
