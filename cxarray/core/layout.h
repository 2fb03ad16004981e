#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <span>
#include <string_view>

#include "cxarray/core/small_vector.h"

namespace cx {

inline constexpr size_t kMaxAxes = 64;

using Shape = SmallVector<int64_t, 6>;
using Strides = SmallVector<int64_t, 6>;  ///< In bytes.
using Order = SmallVector<uint8_t, 16>;   ///< A permutation of axes, slowest first.
using AxisSet = uint64_t;                 ///< Bit `i` stands for axis `i`.

constexpr bool has_axis(AxisSet set, size_t axis) { return (set >> axis) & 1; }

constexpr AxisSet all_axes(size_t ndim) {
  return ndim == kMaxAxes ? ~AxisSet{0} : (AxisSet{1} << ndim) - 1;
}

/// Prints as a Python tuple.
std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// The number of elements of a shape that `check_shape` has passed.
inline int64_t count(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t extent : shape) product *= extent;
  return product;
}

/// How many pieces of `size` it takes to cover a positive `total`.
constexpr int64_t divide_up(int64_t total, int64_t size) {
  return (total - 1) / size + 1;
}

/// Raises ValueError for a negative extent, too many axes, or a size past 2^63 bytes.
void check_shape(const Shape& shape, int64_t itemsize, std::string_view caller);

/// Widens `shape` so that `other` broadcasts to it. Returns false if it cannot.
[[nodiscard]] bool broadcast_with(Shape& shape, const Shape& other);

/// Where the elements of an array lie within a block of bytes, as in NumPy.
struct Layout {
  Shape shape;
  Strides strides;
  int64_t offset = 0;

  /// Gapless, in C order or in the given one.
  static Layout dense(const Shape& shape, int64_t itemsize);
  static Layout dense(const Shape& shape, int64_t itemsize, const Order& order);

  [[nodiscard]] size_t ndim() const { return shape.size(); }
  [[nodiscard]] int64_t size() const { return count(shape); }

  [[nodiscard]] bool is_c_contiguous(int64_t itemsize) const;
  [[nodiscard]] bool is_f_contiguous(int64_t itemsize) const;
  /// Whether the elements fill the bytes from 0 to `nbytes`, each once, in some order.
  [[nodiscard]] bool fills(int64_t nbytes, int64_t itemsize) const;
  /// If some elements may share bytes, the shortest axis that could be the cause. It
  /// errs toward finding one.
  [[nodiscard]] std::optional<size_t> overlapping_axis(int64_t itemsize) const;

  /// The first byte touched, and one past the last. Both are `offset` if it is empty.
  [[nodiscard]] std::pair<int64_t, int64_t> span(int64_t itemsize) const;

  [[nodiscard]] Layout sliced(size_t axis, int64_t start, int64_t length) const {
    Layout part = *this;
    part.shape[axis] = length;
    if (part.size() != 0) part.offset += start * strides[axis];
    return part;
  }
  [[nodiscard]] Layout permuted(const Order& order) const;
  /// Empty if the shape does not broadcast to `target`.
  [[nodiscard]] std::optional<Layout> broadcast(const Shape& target) const;
  /// The same elements in C order under a shape of the same size. Empty where no
  /// strides describe that, which is where NumPy copies.
  [[nodiscard]] std::optional<Layout> reshaped(const Shape& target,
                                               int64_t itemsize) const;

  /// Calls `visit` with the byte offset of each element, in C order.
  template <typename Visit>
  void for_each_offset(Visit&& visit) const {
    visit_from(0, offset, visit);
  }

  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  template <typename Visit>
  void visit_from(size_t axis, int64_t start, Visit& visit) const {
    if (axis == ndim()) return visit(start);
    for (int64_t i = 0; i < shape[axis]; ++i) {
      visit_from(axis + 1, start + i * strides[axis], visit);
    }
  }
};

Order c_order(size_t ndim);
Order f_order(size_t ndim);

/// The order of a copy made with NumPy's `order="K"`.
Order copy_order(const Layout& layout, int64_t itemsize);

/// The order that NumPy gives the result of a ufunc whose operands, broadcast to
/// `shape`, have these strides.
Order result_order(const Shape& shape, std::span<const Strides* const> operands);

}  // namespace cx
