#include "cxarray/graph/builder.h"

#include <limits>

#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"
#include "cxarray/graph/rewrites.h"
#include "cxarray/ops/op.h"

namespace cx {
namespace {

std::string_view name_of(const Elementwise& step) {
  return step.is_cast ? "astype" : info(step.op).name;
}

Shape broadcast_shape(const Elementwise& step, std::span<const Value> operands) {
  Shape shape = operands[0].shape();
  bool grew = false;
  for (const Value& operand : operands.subspan(1)) {
    if (operand.ndim() == 0 || operand.shape() == shape) continue;
    grew = true;
    if (broadcast_with(shape, operand.shape())) continue;
    std::string shapes;
    for (const Value& each : operands) shapes += format(" {}", each.shape());
    fail<ValueError>(
        "{}: operands could not be broadcast together with shapes{}. Counting from the "
        "last axis, lengths must be equal or 1.",
        name_of(step), shapes);
  }
  if (grew || size_of(step.result) > operands[0].dtype.itemsize()) {
    check_shape(shape, size_of(step.result), name_of(step));
  }
  return shape;
}

/// Arithmetic on scalars is always done here, so that constants stay constants.
bool should_compute_now(std::span<const Value> operands, int64_t size, Device device) {
  if (size > kMaxTinyElements) return false;
  bool all_scalars = size == 1;
  for (const Value& operand : operands) {
    if (!operand.node->is_on_host()) return false;
    all_scalars &= operand.node->is_scalar();
  }
  if (all_scalars) return true;
  if (size > tuning.tiny_elements || effective(device) == Device::gpu) return false;
  ++counters.cpu_kernels;
  return true;
}

}  // namespace

int64_t work_of(Op op, Type loop) {
  const auto real = static_cast<int64_t>(info(op).cost);
  if (!is_complex(loop)) return real;
  return real * (op == "multiply"_op || op == "multiply_add"_op ? 3 : 2);
}

int64_t total_work(int64_t elements, int64_t each) {
  int64_t total;
  return __builtin_mul_overflow(elements, each, &total)
             ? std::numeric_limits<int64_t>::max()
             : total;
}

Shape compact(const Shape& values, const Shape& shape, const Order& order) {
  Shape result;
  for (const uint8_t axis : order) {
    if (shape[axis] != 1) result.push_back(values[axis]);
  }
  return result;
}

void connect(Edge& edge, const Value& value) {
  edge.source = value.node.get();
  edge.type = value.dtype.storage();
  edge.offset = value.layout.offset;
}

Value input_of(const Node& node, size_t i, Device device) {
  const Edge& edge = node.edges[i];
  return {Ref<Node>(edge.source), edge.type,
          Layout{node.domain(i), edge.strides, edge.offset}, device};
}

Value whole(Ref<Node> node, DType dtype, const Shape& shape, const Order& order,
            Device device) {
  return {std::move(node), dtype, Layout::dense(shape, dtype.itemsize(), order),
          device};
}

Value build(const Elementwise& step, std::span<const Value> operands,
            const Order* wanted, bool unique) {
  const Shape shape = broadcast_shape(step, operands);
  const size_t arity = operands.size();
  Device device = Device::automatic;
  Strides strides[kMaxArity];
  const Strides* all_strides[kMaxArity];
  for (size_t i = 0; i < arity; ++i) {
    const Layout& layout = operands[i].layout;
    if (operands[i].device != device) {
      device = common_device(device, operands[i].device, name_of(step));
    }
    strides[i].resize(shape.size());
    const size_t added = shape.size() - layout.ndim();
    for (size_t axis = 0; axis < layout.ndim(); ++axis) {
      if (layout.shape[axis] != 1) strides[i][added + axis] = layout.strides[axis];
    }
    all_strides[i] = &strides[i];
  }
  const Order order = wanted ? *wanted : result_order(shape, {all_strides, arity});
  const int64_t size = count(shape);
  if (size == 0) {
    return whole(Node::allocate(step.result, 0), step.result, shape, order, device);
  }

  Shape domain = compact(shape, shape, order);
  if (shape.size() != 1 || size == 1) {
    for (size_t i = 0; i < arity; ++i) strides[i] = compact(strides[i], shape, order);
  }
  const Purity purity =
      is_complex(step.result) ? purity_of(step, operands) : Purity::mixed;

  if (should_compute_now(operands, size, device)) {
    ReadyOperand ready[kMaxArity];
    for (size_t i = 0; i < arity; ++i) {
      const Value& operand = operands[i];
      ready[i] = {first_byte(operand), operand.dtype.storage(), &strides[i]};
    }
    Ref<Node> node = Node::allocate(step.result, size);
    node->purity = purity;
    compute_now(step, domain, {ready, arity}, node->data());
    return whole(std::move(node), step.result, shape, order, device);
  }

  auto draft = Node::draft(step.is_cast ? Kind::cast : Kind::map, step.result, arity);
  draft->op = step.op;
  draft->device = device;
  draft->purity = purity;
  draft->unique = unique;
  draft->shape = std::move(domain);
  draft->size = size;
  draft->work = total_work(size, step.is_cast ? 1 : work_of(step.op, step.loop));
  for (size_t i = 0; i < arity; ++i) {
    connect(draft->edges[i], operands[i]);
    draft->edges[i].strides = std::move(strides[i]);
  }
  return whole(Node::attach(std::move(draft)), step.result, shape, order, device);
}

}  // namespace cx
