#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/factor.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"

namespace cx {
namespace {

/// Up to this inner size, a product may be better as multiply-adds that fuse.
constexpr int64_t kUnrolled = 4;
/// And up to this one, a batch of dot products.
constexpr int64_t kUnrolledDot = 8;
/// Fused loops run along the last axis, and are slow on a shorter one than this.
constexpr int64_t kLongRow = 128;
/// A result with this many long rows is much larger than thin operands.
constexpr int64_t kManyRows = 32;
/// A matmul kernel does about this many multiply-adds in the time of a fused addition.
constexpr int64_t kKernelSpeedup = 4;

Value at_index(Value value, size_t axis, int64_t index) {
  value.layout.offset += index * value.layout.strides[axis];
  return without_axis(std::move(value), axis);
}

/// The kernel needs its operands stored, and a slice of a pending array is less to
/// store.
Value trimmed(const Value& value) {
  const Node& node = *value.node;
  if (!node.is_pending() || !node.is_elementwise() || 2 * value.size() > node.size) {
    return value;
  }
  return arrange(value, copy_order(value.layout, value.dtype.itemsize()));
}

/// The operands of a product as (batch, m, k) and (batch, k, n), not yet broadcast.
struct Product {
  Value a;
  Value b;
  Shape shape;  ///< Of the result: (batch, m, n).
  Device device;

  [[nodiscard]] Type type() const { return a.dtype.storage(); }
  [[nodiscard]] int64_t m() const { return shape[shape.size() - 2]; }
  [[nodiscard]] int64_t n() const { return shape.back(); }
  [[nodiscard]] int64_t k() const { return a.shape().back(); }
};

Value unrolled(const Product& product) {
  const auto& [a, b, shape, device] = product;
  const Type type = product.type();
  const Order order = c_order(shape.size());
  Value sum = constant(type, 0);
  for (int64_t i = 0; i < product.k(); ++i) {
    const Value operands[] = {with_axis(at_index(a, a.ndim() - 1, i), a.ndim() - 1),
                              with_axis(at_index(b, b.ndim() - 2, i), b.ndim() - 2),
                              std::move(sum)};
    sum = build({"multiply_add"_op, type, type}, operands, &order);
  }
  return sum;
}

/// Both operands over (batch, m, k, n), where batch axes of length 1 are left out to
/// stay within the limit on axes.
std::array<Value, 2> spread(const Product& product) {
  std::array<Value, 2> operands{product.a, product.b};
  const size_t rows = product.shape.size() - 2;
  for (Value& operand : operands) {
    while (operand.ndim() < rows + 2) operand = with_axis(operand, 0);
    for (size_t axis = rows; axis-- > 0;) {
      if (product.shape[axis] == 1) operand = at_index(operand, axis, 0);
    }
  }
  operands[0] = with_axis(operands[0], operands[0].ndim());
  operands[1] = with_axis(operands[1], operands[1].ndim() - 2);
  return operands;
}

Value summed(const Product& product) {
  const auto operands = spread(product);
  const size_t inner = operands[0].ndim() - 2;
  const Value sums =
      reduce("add"_op, map("multiply"_op, operands), AxisSet{1} << inner, false);
  return arrange(sums, c_order(sums.ndim()))
      .view(Layout::dense(product.shape, size_of(product.type())));
}

Value product_node(const Factor& left, const Factor& right, const Product& product) {
  const Type type =
      complex_of(left.type()) == right.type() ? right.type() : left.type();
  const auto operands = spread(
      {trimmed(left.value), trimmed(right.value), product.shape, product.device});
  auto draft = Node::draft(Kind::matmul, type, 2);
  draft->device = product.device;
  draft->settings = MatmulSettings{{left.is_conjugated, right.is_conjugated}};
  draft->shape = operands[0].shape();
  (void)broadcast_with(draft->shape, operands[1].shape());
  draft->reduced = AxisSet{1} << (draft->shape.size() - 2);
  draft->size = count(product.shape);
  const int64_t terms = (1 + is_complex(left.type())) * (1 + is_complex(right.type()));
  draft->work =
      total_work(draft->size, total_work(product.k(), terms)) / kKernelSpeedup;
  draft->ensure_details().origin = host.current_line();
  for (size_t i = 0; i < 2; ++i) {
    connect(draft->edges[i], operands[i]);
    draft->edges[i].strides = operands[i].layout.broadcast(draft->shape)->strides;
  }
  return whole(Node::attach(std::move(draft)), type, product.shape,
               c_order(product.shape.size()), product.device);
}

/// It goes by shapes alone, so that a product rounds alike whatever is pending.
bool is_better_unrolled(const Product& product) {
  const int64_t m = product.m(), k = product.k(), n = product.n();
  if (m * n == 1) return k <= kUnrolledDot;
  if (k > kUnrolled) return false;
  if (k == 1 || total_work(count(product.shape), k) < tuning.blas_work) return true;
  // The kernel is faster by itself. Fusion wins by storing neither a large result, as
  // in `exp(1j * (q @ r.T)).sum(1)`, nor a matrix whose elements are used only once.
  return (m == 1 || n == 1 || m >= kManyRows) && (n == 1 ? m : n) >= kLongRow;
}

Value multiply_matrices(const Product& product) {
  const Type type = product.type();
  if (count(product.shape) == 0 || product.k() == 0) {
    const Value zeros = repeated(type, 0, product.shape, product.device);
    return arrange(zeros, c_order(product.shape.size()));
  }
  if (is_better_unrolled(product)) return unrolled(product);
  // A dot product as a reduction fuses with what makes its operands, and is pairwise.
  if (product.m() * product.n() == 1) return summed(product);
  // The cast is for two real factors of a complex product.
  return cast(product_node(as_factor(product.a), as_factor(product.b), product), type);
}

}  // namespace

Value matmul(const Value& a, const Value& b) {
  if (a.ndim() == 0 || b.ndim() == 0) {
    fail<ValueError>(
        "matmul: operands need at least one dimension, but have shapes {} and {}. Use "
        "* to scale by a number.",
        a.shape(), b.shape());
  }
  if (a.dtype != b.dtype) {
    fail<TypeError>("matmul: {} and {} differ. Convert one with .astype().", a.dtype,
                    b.dtype);
  }
  require_computable(a.dtype, "matmul");
  const Value left = a.ndim() == 1 ? with_axis(a, 0) : a;
  const Value right = b.ndim() == 1 ? with_axis(b, 1) : b;
  const int64_t inner = right.shape()[right.ndim() - 2];
  if (left.shape().back() != inner) {
    fail<ValueError>(
        "matmul: shapes {} and {} do not fit: size {} is different from {}. The last "
        "axis of the first must match the second to last of the other.",
        a.shape(), b.shape(), left.shape().back(), inner);
  }
  Shape shape(left.shape().begin(), left.shape().end() - 2);
  if (!broadcast_with(shape, Shape(right.shape().begin(), right.shape().end() - 2))) {
    fail<ValueError>(
        "matmul: operands could not be broadcast together with shapes {} and {}. "
        "Before "
        "the last two axes, lengths must be equal or 1.",
        a.shape(), b.shape());
  }
  shape.push_back(left.shape()[left.ndim() - 2]);
  shape.push_back(right.shape().back());
  check_shape(shape, a.dtype.itemsize(), "matmul");
  const Device device = common_device(a.device, b.device, "matmul");

  const Recording recording;
  Value result = encoded(
      multiply_matrices({decoded(left), decoded(right), shape, device}), a.dtype);
  if (a.ndim() == 1) result = at_index(result, result.ndim() - 2, 0);
  if (b.ndim() == 1) result = at_index(result, result.ndim() - 1, 0);
  if (recording) {
    const Value operands[] = {a, b};
    recording.report({Kind::matmul, operands, result});
  }
  return result;
}

}  // namespace cx
