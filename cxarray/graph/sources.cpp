#include "cxarray/graph/sources.h"

#include <cstring>

#include "cxarray/graph/builder.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"

namespace cx {

Value scalar(DType dtype, const void* bytes) {
  Ref<Node> node = Node::allocate(dtype.storage(), 1);
  std::memcpy(node->immediate, bytes, dtype.itemsize());
  return {std::move(node), dtype, {}};
}

Value constant(DType dtype, double number) {
  const Recording unheard;
  return cast(scalar(Type::float64, &number), dtype);
}

Value repeated(DType dtype, double number, const Shape& shape, Device device) {
  Value value = constant(dtype, number);
  value.layout = *value.layout.broadcast(shape);
  value.device = device;
  return value;
}

Value uninitialized(DType dtype, const Shape& shape, const Order& order) {
  check_shape(shape, dtype.itemsize(), "empty");
  return whole(Node::allocate(dtype.storage(), count(shape)), dtype, shape, order,
               Device::automatic);
}

Value borrowed(Ref<Buffer> buffer, DType dtype, Layout layout) {
  return {Node::holding(dtype.storage(), std::move(buffer)), dtype, std::move(layout)};
}

Value iota(int64_t count, Device device) {
  const Shape shape{count};
  check_shape(shape, sizeof(int64_t), "arange");
  Ref<Node> node;
  if (count <= std::max<int64_t>(tuning.tiny_elements, 1)) {
    node = Node::allocate(Type::int64, count);
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(node->data() + i * sizeof i, &i, sizeof i);
    }
  } else {
    auto draft = Node::draft(Kind::iota, Type::int64, 0);
    draft->device = device;
    draft->shape = shape;
    draft->size = draft->work = count;
    node = Node::attach(std::move(draft));
  }
  return whole(std::move(node), Type::int64, shape, c_order(1), device);
}

}  // namespace cx
