#include "cxarray/core/layout.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "cxarray/core/error.h"

namespace cx {
namespace {

bool is_dense_in(const Layout& layout, int64_t itemsize, const Order& order) {
  int64_t expected = itemsize;
  for (size_t i = order.size(); i-- > 0;) {
    const int64_t extent = layout.shape[order[i]];
    if (extent != 1 && layout.strides[order[i]] != expected) return layout.size() == 0;
    expected *= extent;
  }
  return true;
}

/// Axes by falling stride. An insertion sort, since it is stable and allocates nothing.
Order sorted_by_stride(const Layout& layout) {
  Order order = c_order(layout.ndim());
  const auto stride = [&](size_t i) { return std::abs(layout.strides[order[i]]); };
  for (size_t i = 1; i < order.size(); ++i) {
    for (size_t j = i; j > 0 && stride(j - 1) < stride(j); --j) {
      std::swap(order[j - 1], order[j]);
    }
  }
  return order;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  out << '(';
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    out << (axis ? ", " : "") << shape[axis];
  }
  return out << (shape.size() == 1 ? ",)" : ")");
}

void check_shape(const Shape& shape, int64_t itemsize, std::string_view caller) {
  if (shape.size() > kMaxAxes) {
    fail<ValueError>("{}: an array has at most {} dimensions, but this would have {}.",
                     caller, kMaxAxes, shape.size());
  }
  int64_t bytes = itemsize;
  for (const int64_t extent : shape) {
    if (extent < 0) {
      fail<ValueError>("{}: negative dimensions are not allowed, but the shape is {}.",
                       caller, shape);
    }
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) {
      fail<ValueError>(
          "{}: array is too big: shape {} takes more than 2**63 bytes. Work on it in "
          "pieces.",
          caller, shape);
    }
  }
}

bool broadcast_with(Shape& shape, const Shape& other) {
  while (shape.size() < other.size()) shape.insert(0, 1);
  int64_t* extent = shape.end() - other.size();
  for (const int64_t wanted : other) {
    if (*extent == 1) *extent = wanted;
    if (wanted != 1 && wanted != *extent) return false;
    ++extent;
  }
  return true;
}

Layout Layout::dense(const Shape& shape, int64_t itemsize) {
  Layout layout{shape, Strides(shape.size())};
  for (size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = itemsize;
    itemsize *= std::max<int64_t>(shape[axis], 1);
  }
  return layout;
}

Layout Layout::dense(const Shape& shape, int64_t itemsize, const Order& order) {
  Layout layout{shape, Strides(shape.size())};
  for (size_t i = order.size(); i-- > 0;) {
    layout.strides[order[i]] = itemsize;
    itemsize *= std::max<int64_t>(shape[order[i]], 1);
  }
  return layout;
}

bool Layout::is_c_contiguous(int64_t itemsize) const {
  return is_dense_in(*this, itemsize, c_order(ndim()));
}

bool Layout::is_f_contiguous(int64_t itemsize) const {
  return is_dense_in(*this, itemsize, f_order(ndim()));
}

bool Layout::fills(int64_t nbytes, int64_t itemsize) const {
  if (offset != 0 || size() * itemsize != nbytes) return false;
  if (ndim() == 1 && strides[0] == itemsize) return true;
  return is_dense_in(*this, itemsize, sorted_by_stride(*this));
}

std::optional<size_t> Layout::overlapping_axis(int64_t itemsize) const {
  if (size() == 0) return std::nullopt;
  const Order order = copy_order(*this, itemsize);
  std::optional<size_t> shortest;
  int64_t reach = itemsize;
  for (size_t i = order.size(); i-- > 0;) {
    const size_t axis = order[i];
    if (shape[axis] == 1) continue;
    if (!shortest || shape[axis] < shape[*shortest]) shortest = axis;
    if (std::abs(strides[axis]) < reach) return shortest;
    reach += std::abs(strides[axis]) * (shape[axis] - 1);
  }
  return std::nullopt;
}

std::pair<int64_t, int64_t> Layout::span(int64_t itemsize) const {
  int64_t first = offset;
  int64_t last = offset + itemsize;
  for (size_t axis = 0; axis < ndim(); ++axis) {
    if (shape[axis] == 0) return {offset, offset};
    (strides[axis] < 0 ? first : last) += strides[axis] * (shape[axis] - 1);
  }
  return {first, last};
}

Layout Layout::permuted(const Order& order) const {
  Layout result{{}, {}, offset};
  for (const uint8_t axis : order) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

std::optional<Layout> Layout::broadcast(const Shape& target) const {
  if (target.size() < ndim()) return std::nullopt;
  Layout result{target, Strides(target.size()), offset};
  const size_t added = target.size() - ndim();
  for (size_t axis = 0; axis < ndim(); ++axis) {
    if (shape[axis] == 1) continue;
    if (shape[axis] != target[added + axis]) return std::nullopt;
    result.strides[added + axis] = strides[axis];
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& target, int64_t itemsize) const {
  Layout result = dense(target, itemsize);
  result.offset = offset;
  if (size() <= 1) return result;

  // From the fastest axis, deal out runs of evenly spaced elements to the new axes.
  size_t unread = ndim();
  int64_t run = 1;
  int64_t stride = itemsize;
  for (size_t axis = target.size(); axis-- > 0;) {
    while (run % target[axis] != 0) {
      --unread;
      if (shape[unread] == 1) continue;
      if (run == 1) stride = strides[unread];
      if (strides[unread] != stride * run) return std::nullopt;
      run *= shape[unread];
    }
    result.strides[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return result;
}

Order c_order(size_t ndim) {
  Order order(ndim);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order f_order(size_t ndim) {
  Order order = c_order(ndim);
  std::reverse(order.begin(), order.end());
  return order;
}

Order copy_order(const Layout& layout, int64_t itemsize) {
  if (layout.is_c_contiguous(itemsize)) return c_order(layout.ndim());
  if (layout.is_f_contiguous(itemsize)) return f_order(layout.ndim());
  return sorted_by_stride(layout);
}

Order result_order(const Shape& shape, std::span<const Strides* const> operands) {
  Order order = c_order(shape.size());
  // Each axis sinks past those that every operand with an opinion finds slower. An
  // operand that is broadcast along either axis has none.
  for (size_t i = std::max<size_t>(order.size(), 1) - 1; i-- > 0;) {
    const uint8_t axis = order[i];
    if (shape[axis] == 1) continue;
    size_t place = i;
    for (size_t j = i + 1; j < order.size(); ++j) {
      if (shape[order[j]] == 1) continue;
      bool sinks = false;
      bool stays = false;
      for (const Strides* strides : operands) {
        const int64_t own = std::abs((*strides)[axis]);
        const int64_t other = std::abs((*strides)[order[j]]);
        if (own != 0 && other != 0) (own < other ? sinks : stays) = true;
      }
      if (stays) break;
      if (sinks) place = j;
    }
    std::rotate(order.begin() + i, order.begin() + i + 1, order.begin() + place + 1);
  }
  return order;
}

}  // namespace cx
