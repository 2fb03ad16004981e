#include "cxarray/graph/reduction.h"

#include "cxarray/core/error.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/sources.h"

namespace cx {
namespace {

/// The result, with its reduced axes kept.
Value reduce_machine_type(Op op, const Value& value, AxisSet axes) {
  const Type type = value.dtype.storage();
  const Strides* strides = &value.layout.strides;
  const Order order = result_order(value.shape(), {&strides, 1});
  Shape kept = value.shape();
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (has_axis(axes, axis)) kept[axis] = 1;
  }
  const int64_t size = count(kept);
  if (size == 0) return whole(Node::allocate(type, 0), type, kept, order, value.device);
  if (size == value.size()) {
    // A sum starts from +0, which turns -0 into +0.
    const bool from_zero = op == "add"_op && is_inexact(type);
    return from_zero ? map(op, value, constant(type, 0)) : map("copy"_op, value);
  }

  auto draft = Node::draft(Kind::reduce, type, 1);
  draft->op = op;
  draft->device = value.device;
  draft->size = size;
  draft->work = total_work(value.size(), work_of(op, type));
  for (const uint8_t axis : order) {
    if (value.shape()[axis] == 1) continue;
    draft->reduced |= AxisSet{has_axis(axes, axis)} << draft->shape.size();
    draft->shape.push_back(value.shape()[axis]);
  }
  connect(draft->edges[0], value);
  draft->edges[0].strides = compact(value.layout.strides, value.shape(), order);
  return whole(Node::attach(std::move(draft)), type, kept, order, value.device);
}

/// The same by a dtype's own op, which no kernel can fold: it joins halves, pairwise.
Value reduce_by_halves(Op op, Value value, AxisSet axes) {
  for (size_t axis = 0; axis < value.ndim(); ++axis) {
    if (!has_axis(axes, axis)) continue;
    std::optional<Value> odd_ones;
    for (int64_t length = value.shape()[axis]; length > 1; length /= 2) {
      if (length % 2 != 0) {
        const Value last = value.view(value.layout.sliced(axis, length - 1, 1));
        odd_ones = odd_ones ? map(op, last, *odd_ones) : last;
      }
      const int64_t half = length / 2;
      value = map(op, value.view(value.layout.sliced(axis, 0, half)),
                  value.view(value.layout.sliced(axis, half, half)));
    }
    if (odd_ones) value = map(op, value, *odd_ones);
  }
  return map("copy"_op, value);
}

}  // namespace

Value reduce(Op op, const Value& value, AxisSet axes, bool keepdims) {
  const OpInfo& row = info(op);
  const Type type = value.dtype.compute();
  const Codec* codec = value.dtype.codec();
  const bool is_own = codec && codec->own_ops.contains(op);
  if (!is_own) require_computable(value.dtype, row.name);
  if (is_own ? !row.reorderable : !folds(row, type)) {
    fail<TypeError>("{}.reduce: not supported for {}. Pass another dtype.", row.name,
                    value.dtype);
  }
  for (size_t axis = 0; axis < value.ndim(); ++axis) {
    if (has_axis(axes, axis) && value.shape()[axis] == 0) {
      fail<ValueError>(
          "{}.reduce: zero-size array of shape {} has no identity. Pass `initial`.",
          row.name, value.shape());
    }
  }

  const Recording recording;
  Value result =
      is_own ? reduce_by_halves(op, value, axes)
             : encoded(reduce_machine_type(op, decoded(value), axes), value.dtype);
  for (size_t axis = value.ndim(); !keepdims && axis-- > 0;) {
    if (has_axis(axes, axis)) result = without_axis(std::move(result), axis);
  }
  if (recording) recording.report({Kind::reduce, {&value, 1}, result, op, axes});
  return result;
}

}  // namespace cx
