#pragma once

// What a trace keeps of values and operations, without holding any bytes.

#include "cxarray/graph/recorder.h"

namespace cx {

/// A window on a node that may be gone.
///
/// Whatever a trace derives from a node has the node's own arrangement of bytes. So the
/// rule for any view is to take the same window of that.
struct Place {
  explicit Place(const Value& value);

  Identity identity;
  int64_t nbytes;  ///< Of the node.
  DType dtype;
  Layout layout;
  Device device;

  [[nodiscard]] const Shape& shape() const { return layout.shape; }
  [[nodiscard]] bool is_whole() const { return layout.fills(nbytes, dtype.itemsize()); }
  [[nodiscard]] Order order() const { return copy_order(layout, dtype.itemsize()); }
  /// All of the node, as a row of this dtype if that fits, and else of its parts.
  [[nodiscard]] Place flat() const;
  /// A view that shows zero at each element.
  [[nodiscard]] Value zeros() const;
  /// A view of this dtype and shape, for a use that ignores the elements.
  [[nodiscard]] Value stand_in() const;
  /// A value that broadcasts to this place, which is whole, as a node of its bytes.
  [[nodiscard]] Value arranged(const Value& value) const;
  /// This window on another node of the same arrangement.
  [[nodiscard]] Value on(const Value& other) const {
    return {other.node, dtype, layout, device};
  }
};

/// The dtype of each real number in an element.
DType part_of(DType dtype);

/// A Record less its values, which can be done again on others.
struct Operation {
  explicit Operation(const Record& record);
  explicit Operation(Kind kind) : kind(kind) {}

  /// Whether `apply` can do an operation of this kind. The host has rules for the rest.
  static bool covers(Kind kind);

  [[nodiscard]] Value apply(std::span<const Value> operands) const;

  Kind kind;
  Op op{};
  AxisSet axes = 0;
  bool keepdims = false;
  DType dtype = Type::boolean;  ///< Of the result.
  Shape shifts;
};

/// The result of a reduction, or something of its shape, with every reduced axis.
Value with_reduced_axes(Value value, AxisSet axes, size_t ndim);

}  // namespace cx
