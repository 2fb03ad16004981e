#include "cxarray/graph/opaque.h"

#include <bit>

#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/at_hand.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/sources.h"
#include "cxarray/graph/trimmed.h"

namespace cx {
namespace {

/// Moving an element in and out, in fused additions.
constexpr int64_t kPassWork = 4;
/// An element's share of a butterfly of radix 2.
constexpr int64_t kLevelWork = 2;
/// A ready scan is done at once up to so many times the size of a tiny array.
constexpr int64_t kScannedAtOnce = 4;

/// A node that works along some axes, which each have at least two elements.
struct AlongAxes {
  Kind kind;
  Type type;
  AxisSet axes;
  int64_t element_work;
  Op op{};
  Settings settings{};

  /// The result has the memory order of `model`, whose shape every operand has.
  [[nodiscard]] Value of(std::span<const Value> operands, const Value& model,
                         const Shape& result_shape, std::string_view caller) const {
    const Shape& shape = model.shape();
    check_shape(result_shape, size_of(type), caller);
    const Order order = copy_order(model.layout, model.dtype.itemsize());
    auto draft = Node::draft(kind, type, operands.size());
    draft->op = op;
    draft->settings = settings;
    draft->size = count(result_shape);
    draft->work = total_work(draft->size, element_work);
    for (const uint8_t each : order) {
      if (shape[each] == 1) continue;
      draft->reduced |= AxisSet{has_axis(axes, each)} << draft->shape.size();
      draft->shape.push_back(shape[each]);
    }
    Device device = Device::automatic;
    std::vector<Value> stored;  // A draft does not keep its inputs alive.
    for (size_t i = 0; i < operands.size(); ++i) {
      device = common_device(device, operands[i].device, caller);
      connect(draft->edges[i], stored.emplace_back(trimmed(operands[i])));
      draft->edges[i].strides = compact(stored[i].layout.strides, shape, order);
    }
    draft->device = device;
    return whole(Node::attach(std::move(draft)), type, result_shape, order, device);
  }
};

bool is_trivial(const Value& value, size_t axis) {
  return value.size() == 0 || value.shape()[axis] == 1;
}

std::optional<Value> scanned_at_once(Op op, const Value& value, size_t axis) {
  if (value.size() > kScannedAtOnce * tuning.tiny_elements ||
      !is_ready_for_cpu(value, value.device)) {
    return std::nullopt;
  }
  const Type type = value.dtype.storage();
  Value result = whole(Node::allocate(type, value.size()), type, value.shape(),
                       copy_order(value.layout, size_of(type)), value.device);
  if (!scan_now(op, type, axis, value.node->data(), value.layout, result.node->data(),
                result.layout)) {
    return std::nullopt;
  }
  ++counters.cpu_kernels;
  return result;
}

Value scanned(Op op, std::span<const Value> operands, size_t axis) {
  const Value& value = operands[0];
  if (is_trivial(value, axis)) return map("copy"_op, value);
  if (operands.size() == 1) {
    if (auto result = scanned_at_once(op, value, axis)) return *std::move(result);
  }
  const Type type = value.dtype.storage();
  const AlongAxes node{Kind::scan, type, AxisSet{1} << axis,
                       kPassWork + work_of(op, type), op};
  return node.of(operands, value, value.shape(), "accumulate");
}

Value sorted(Kind kind, Type type, const Value& value, size_t axis,
             const Settings& settings) {
  const Recording recording;
  const int64_t levels = std::bit_width<uint64_t>(value.shape()[axis]);
  const Value zeros = repeated(type, 0, value.shape(), value.device);
  const AlongAxes node{kind, type,    AxisSet{1} << axis, kPassWork * levels,
                       Op{}, settings};
  Value result = is_trivial(value, axis)
                     ? map("copy"_op, kind == Kind::sort ? value : zeros)
                     : node.of({&value, 1}, value, value.shape(), "sort");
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
  Value result = scanned(op, operands, axis);
  if (recording)
    recording.report({Kind::scan, operands, result, op, AxisSet{1} << axis});
  return result;
}

Value sort(const Value& value, size_t axis, const Settings& settings) {
  return sorted(Kind::sort, value.dtype.storage(), value, axis, settings);
}

Value argsort(const Value& value, size_t axis, const Settings& settings) {
  return sorted(Kind::argsort, Type::int64, value, axis, settings);
}

Value argreduce(Op op, const Value& value, size_t axis) {
  const Recording recording;
  Shape shape = value.shape();
  const int64_t length = std::exchange(shape[axis], 1);
  const AlongAxes node{Kind::argreduce, Type::int64, AxisSet{1} << axis, length, op};
  Value result = is_trivial(value, axis)
                     ? map("copy"_op, repeated(Type::int64, 0, shape, value.device))
                     : node.of({&value, 1}, value, shape, "argmax");
  if (recording) recording.report({node.kind, {&value, 1}, result, op, node.axes});
  return result;
}

Value recurrence(const Value& a, const Value& b, size_t axis) {
  const Recording recording;
  const Type type = b.dtype.storage();
  const Value operands[] = {a, b};
  const AlongAxes node{Kind::recurrence, type, AxisSet{1} << axis,
                       kPassWork + work_of("multiply_add"_op, type)};
  Value result = is_trivial(b, axis)
                     ? map("copy"_op, b)
                     : node.of(operands, b, b.shape(), "linear_recurrence");
  if (recording) recording.report({node.kind, operands, result, Op{}, node.axes});
  return result;
}

Value fft(const Value& value, AxisSet axes, FftSettings settings) {
  const Recording recording;
  const Type part = real_of(value.dtype.storage());
  const Type type =
      settings.form == FftSettings::Form::to_real ? part : complex_of(part);
  Shape shape = value.shape();
  int64_t& extent = shape[std::countr_zero(axes)];
  extent = settings.result_extent(extent);
  const AlongAxes node{Kind::fft, type,    axes, kPassWork + fft_work(shape, axes),
                       Op{},      settings};
  Value result = node.of({&value, 1}, value, shape, "fft");
  if (recording) recording.report({Kind::fft, {&value, 1}, result, Op{}, axes});
  return result;
}

int64_t fft_work(const Shape& shape, AxisSet axes) {
  int64_t levels = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(axes, axis)) levels += std::bit_width<uint64_t>(shape[axis] - 1);
  }
  return kLevelWork * levels;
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
