#pragma once

#include "cxarray/core/dtype.h"
#include "cxarray/core/layout.h"
#include "cxarray/graph/node.h"

namespace cx {

/// An immutable array: a strided window on a node. Views change only the window.
///
/// A Value keeps its node alive and its bytes unchanged, so while one exists a write
/// to the array that it came from has to copy. Hold Values briefly.
struct Value {
  Ref<Node> node;
  DType dtype;
  Layout layout;
  Device device = Device::automatic;

  [[nodiscard]] const Shape& shape() const { return layout.shape; }
  [[nodiscard]] size_t ndim() const { return layout.ndim(); }
  [[nodiscard]] int64_t size() const { return layout.size(); }

  [[nodiscard]] Value view(Layout other) const {
    return {node, dtype, std::move(other), device};
  }
  /// The same bits under another dtype of the same size.
  [[nodiscard]] Value bitcast(DType other) const {
    return {node, other, layout, device};
  }
  /// Whether it shows each byte of its node once.
  [[nodiscard]] bool is_whole() const {
    return layout.fills(node->nbytes(), dtype.itemsize());
  }
  /// Whether only it, and the Storage that it was read from, have handles to its node.
  [[nodiscard]] bool is_only_snapshot() const { return node->handles == 2; }
};

/// Of a ready value.
inline std::byte* first_byte(const Value& value) {
  return value.node->data() + value.layout.offset;
}

/// The same elements, with a new axis of length 1.
inline Value with_axis(Value value, size_t axis) {
  value.layout.shape.insert(axis, 1);
  value.layout.strides.insert(axis, 0);
  return value;
}

/// The elements at index 0 of an axis.
inline Value without_axis(Value value, size_t axis) {
  value.layout.shape.erase(axis);
  value.layout.strides.erase(axis);
  return value;
}

}  // namespace cx
