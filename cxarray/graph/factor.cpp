#include "cxarray/graph/factor.h"

#include <algorithm>

#include "cxarray/graph/builder.h"
#include "cxarray/graph/rewrites.h"
#include "cxarray/ops/op.h"

namespace cx {
namespace {

/// The same elements on as few axes as can be, so that more views line up with them.
Layout coalesced(const Layout& layout) {
  Layout result{{}, {}, layout.offset};
  for (size_t axis = 0; axis < layout.ndim(); ++axis) {
    if (axis > 0 &&
        result.strides.back() == layout.strides[axis] * layout.shape[axis]) {
      result.shape.back() *= layout.shape[axis];
      result.strides.back() = layout.strides[axis];
    } else {
      result.shape.push_back(layout.shape[axis]);
      result.strides.push_back(layout.strides[axis]);
    }
  }
  return result;
}

/// The elements of `input` that `view` would show of a dense copy of it, whose elements
/// have `itemsize` bytes. There is none if an axis of the view runs across a gap.
std::optional<Value> same_view_of(const Value& input, const Layout& view,
                                  int64_t itemsize) {
  const Layout source = coalesced(input.layout);
  Layout result{view.shape, Strides(view.ndim()), source.offset};
  // Each axis of the source is one digit of an element's position in the copy.
  int64_t unit = itemsize;
  for (size_t digit = source.ndim(); digit-- > 0; unit *= source.shape[digit]) {
    const int64_t extent = source.shape[digit];
    const int64_t start = view.offset / unit % extent;
    int64_t lowest = start;
    int64_t highest = start;
    for (size_t axis = 0; axis < view.ndim(); ++axis) {
      if (view.shape[axis] == 1) continue;
      const int64_t step = (view.offset + view.strides[axis]) / unit % extent - start;
      (step < 0 ? lowest : highest) += step * (view.shape[axis] - 1);
      if (lowest < 0 || highest >= extent) return std::nullopt;
      result.strides[axis] += step * source.strides[digit];
    }
    result.offset += start * source.strides[digit];
  }
  return input.view(std::move(result));
}

/// The view of real numbers that a pending cast makes complex.
Value before_widening(const Value& value) {
  const Value input = input_of(*value.node, 0, value.device);
  const Type real = real_of(value.node->type);
  const int64_t itemsize = value.dtype.itemsize();
  if (input.dtype == real) {
    if (auto view = same_view_of(input, value.layout, itemsize))
      return *std::move(view);
  }
  const Order order = c_order(input.ndim());
  const Elementwise step = input.dtype == real
                               ? Elementwise{"copy"_op, real, real}
                               : Elementwise{Op{}, input.dtype.storage(), real, true};
  // Every view lines up with a dense array.
  return *same_view_of(build(step, {&input, 1}, &order), value.layout, itemsize);
}

}  // namespace

Factor as_factor(Value operand) {
  bool is_conjugated = false;
  while (operand.node->is_pending() && shows_elements(operand)) {
    const Node& node = *operand.node;
    if (node.kind == Kind::cast && is_complex(node.type) &&
        !is_complex(node.edges[0].type)) {
      operand = before_widening(operand);
      continue;
    }
    if (node.kind != Kind::map || node.op != "conjugate"_op) break;
    auto view = same_view_of(input_of(node, 0, operand.device), operand.layout,
                             operand.dtype.itemsize());
    if (!view) break;
    operand = *std::move(view);
    is_conjugated = !is_conjugated;
  }
  is_conjugated &= is_complex(operand.dtype.storage());
  return {std::move(operand), is_conjugated};
}

}  // namespace cx
