#include "cxarray/graph/opaque.h"

#include <bit>

#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/sources.h"

namespace cx {
namespace {

/// Moving an element in and out, in fused additions.
constexpr int64_t kPassWork = 4;

/// A node that works along one axis, which has at least two elements.
Value along_axis(Kind kind, Op op, Type type, std::span<const Value> operands,
                 size_t axis, int64_t element_work) {
  const Value& first = operands[0];
  const Shape& shape = first.shape();
  check_shape(shape, size_of(type), "sort");
  const Order order = copy_order(first.layout, first.dtype.itemsize());
  auto draft = Node::draft(kind, type, operands.size());
  draft->op = op;
  draft->device = first.device;
  draft->size = first.size();
  draft->work = total_work(draft->size, element_work);
  for (const uint8_t each : order) {
    if (shape[each] == 1) continue;
    draft->reduced |= AxisSet{each == axis} << draft->shape.size();
    draft->shape.push_back(shape[each]);
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    connect(draft->edges[i], operands[i]);
    draft->edges[i].strides = compact(operands[i].layout.strides, shape, order);
  }
  return whole(Node::attach(std::move(draft)), type, shape, order, first.device);
}

bool is_trivial(const Value& value, size_t axis) {
  return value.size() == 0 || value.shape()[axis] == 1;
}

Value sorted(Kind kind, Type type, const Value& value, size_t axis) {
  const Recording recording;
  const int64_t levels = std::bit_width<uint64_t>(value.shape()[axis]);
  const Value zeros = repeated(type, 0, value.shape(), value.device);
  Value result =
      is_trivial(value, axis)
          ? map("copy"_op, kind == Kind::sort ? value : zeros)
          : along_axis(kind, Op{}, type, {&value, 1}, axis, kPassWork * levels);
  if (recording)
    recording.report({kind, {&value, 1}, result, Op{}, AxisSet{1} << axis});
  return result;
}

}  // namespace

Value scan(Op op, const Value& value, size_t axis, const std::optional<Value>& keys) {
  const OpInfo& row = info(op);
  const Type type = value.dtype.storage();
  if (!folds(row, type)) {
    fail<TypeError>("{}.accumulate: not supported for {}. Pass another dtype.",
                    row.name, value.dtype);
  }
  const Recording recording;
  std::vector<Value> operands{value};
  if (keys) operands.push_back(*keys);
  Value result = is_trivial(value, axis)
                     ? map("copy"_op, value)
                     : along_axis(Kind::scan, op, type, operands, axis,
                                  kPassWork + work_of(op, type));
  if (recording)
    recording.report({Kind::scan, operands, result, op, AxisSet{1} << axis});
  return result;
}

Value sort(const Value& value, size_t axis) {
  return sorted(Kind::sort, value.dtype.storage(), value, axis);
}

Value argsort(const Value& value, size_t axis) {
  return sorted(Kind::argsort, Type::int64, value, axis);
}

Value custom(std::shared_ptr<const Attachment> kernel, std::span<const Value> inputs,
             int64_t nbytes, int64_t work, Device device) {
  const Recording recording;
  auto draft = Node::draft(Kind::custom, Type::uint8, inputs.size());
  draft->device = device;
  draft->unique = true;
  draft->size = nbytes;
  draft->work = work;
  draft->ensure_details().attachment = std::move(kernel);
  draft->details->origin = host.current_line();
  for (size_t i = 0; i < inputs.size(); ++i) connect(draft->edges[i], inputs[i]);
  Value result =
      whole(Node::attach(std::move(draft)), Type::uint8, {nbytes}, c_order(1), device);
  if (recording) recording.report({Kind::custom, inputs, result});
  return result;
}

}  // namespace cx
