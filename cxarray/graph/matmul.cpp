#include "cxarray/graph/matmul.h"

#include <limits>

#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/at_hand.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/factor.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"
#include "cxarray/graph/trimmed.h"
#include "cxarray/ops/product.h"

namespace cx {
namespace {

/// Up to this inner size, a batch of dot products is better as multiply-adds that fuse.
constexpr int64_t kUnrolledDot = 8;
/// Fused loops run along the last axis, and are slow on a shorter one than this.
constexpr int64_t kLongRow = 128;
/// A result with this many long rows is much larger than thin operands.
constexpr int64_t kManyRows = 32;
/// A matmul kernel does about this many multiply-adds in the time of a fused addition.
constexpr int64_t kKernelSpeedup = 4;
/// A dot product fuses with what makes a larger operand, which then is never stored.
constexpr int64_t kMostStoredBytes = 16 << 20;
/// A ready product is computed at the call up to so many terms for each tiny element.
constexpr int64_t kTermsPerTinyElement = 128;

Value at_index(Value value, size_t axis, int64_t index) {
  value.layout.offset += index * value.layout.strides[axis];
  return without_axis(std::move(value), axis);
}

void check_operands(const Value& a, const Value& b) {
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
  const int64_t inner = b.shape()[b.ndim() == 1 ? 0 : b.ndim() - 2];
  if (a.shape().back() != inner) {
    fail<ValueError>(
        "matmul: shapes {} and {} do not fit: size {} is different from {}. The last "
        "axis of the first must match the second to last of the other.",
        a.shape(), b.shape(), a.shape().back(), inner);
  }
}

Shape batch_of(const Value& operand) {
  const Shape& shape = operand.shape();
  return {shape.begin(), shape.end() - std::min<size_t>(shape.size(), 2)};
}

enum Side { kLeft, kRight };

/// The sizes of `a @ b`, for operands that fit.
struct Product {
  Product(const Value& a, const Value& b);

  [[nodiscard]] int64_t terms() const { return total_work(count(shape), k); }
  /// The batch axes, less those of length 1 to stay within the limit on axes, and then
  /// (m, k, n).
  [[nodiscard]] Shape domain() const;
  /// An operand's strides over the domain.
  [[nodiscard]] Strides strides(const Value& operand, Side side) const;
  /// The result, given a node that has its elements in C order.
  [[nodiscard]] Value result(Ref<Node> node, Type type) const {
    return {std::move(node), type, Layout::dense(shape, size_of(type)), device};
  }

  Shape batch;
  int64_t m;
  int64_t k;
  int64_t n;
  Shape shape;  ///< Of the result. A vector operand gives it no axis.
  Device device;
};

Product::Product(const Value& a, const Value& b) : batch(batch_of(a)) {
  check_operands(a, b);
  if (b.ndim() > 2 && !broadcast_with(batch, batch_of(b))) {
    fail<ValueError>(
        "matmul: operands could not be broadcast together with shapes {} and {}. "
        "Before the last two axes, lengths must be equal or 1.",
        a.shape(), b.shape());
  }
  m = a.ndim() == 1 ? 1 : a.shape()[a.ndim() - 2];
  k = a.shape().back();
  n = b.ndim() == 1 ? 1 : b.shape().back();
  shape = batch;
  if (a.ndim() > 1) shape.push_back(m);
  if (b.ndim() > 1) shape.push_back(n);
  check_shape(shape, a.dtype.itemsize(), "matmul");
  device = common_device(a.device, b.device, "matmul");
}

Shape Product::domain() const {
  Shape domain;
  for (const int64_t extent : batch) {
    if (extent != 1) domain.push_back(extent);
  }
  for (const int64_t extent : {m, k, n}) domain.push_back(extent);
  return domain;
}

Strides Product::strides(const Value& operand, Side side) const {
  const Layout& layout = operand.layout;
  const auto from_end = [&](size_t place) -> int64_t {
    const size_t axis = layout.ndim() - place;
    return place > layout.ndim() || layout.shape[axis] == 1 ? 0 : layout.strides[axis];
  };
  Strides strides;
  for (size_t axis = 0; axis < batch.size(); ++axis) {
    if (batch[axis] != 1) strides.push_back(from_end(batch.size() - axis + 2));
  }
  const bool is_column = side == kRight && layout.ndim() == 1;
  if (side == kRight) strides.push_back(0);
  strides.push_back(from_end(is_column ? 1 : 2));
  strides.push_back(is_column ? 0 : from_end(1));
  if (side == kLeft) strides.push_back(0);
  return strides;
}

/// An operand over the domain.
Value spread(const Product& product, const Value& operand, Side side) {
  return operand.view(
      {product.domain(), product.strides(operand, side), operand.layout.offset});
}

Value unrolled(const Product& product, const Value& a, const Value& b) {
  const Type type = a.dtype.storage();
  const Value left = spread(product, a, kLeft);
  const Value right = spread(product, b, kRight);
  const size_t inner = left.ndim() - 2;
  const Order order = c_order(left.ndim() - 1);
  Value sum = constant(type, 0);
  for (int64_t i = 0; i < product.k; ++i) {
    const Value operands[] = {at_index(left, inner, i), at_index(right, inner, i),
                              std::move(sum)};
    sum = build({"multiply_add"_op, type, type}, operands, &order);
  }
  // Fused loops are as fast on one row, or on the contiguous columns of a matrix.
  const bool kernel_is_faster =
      product.m > 1 && product.k > 1 &&
      (product.n > 1 || left.layout.strides[inner - 1] != size_of(type));
  if (kernel_is_faster && sum.node->is_pending()) {
    sum.node->ensure_details().regions = {left.layout, right.layout};
  }
  return product.result(std::move(sum.node), type);
}

Value summed(const Product& product, const Value& a, const Value& b) {
  const Value terms =
      map("multiply"_op, spread(product, a, kLeft), spread(product, b, kRight));
  const Value sums = reduce("add"_op, terms, AxisSet{1} << (terms.ndim() - 2), false);
  return product.result(arrange(sums, c_order(sums.ndim())).node, a.dtype.storage());
}

Value product_node(const Product& product, Factor left, Factor right) {
  const Type type =
      complex_of(left.type()) == right.type() ? right.type() : left.type();
  auto draft = Node::draft(Kind::matmul, type, 2);
  draft->device = product.device;
  draft->settings = MatmulSettings{{left.is_conjugated, right.is_conjugated}};
  draft->shape = product.domain();
  draft->reduced = AxisSet{1} << (draft->shape.size() - 2);
  draft->size = count(product.shape);
  const int64_t parts = (1 + is_complex(left.type())) * (1 + is_complex(right.type()));
  draft->work = total_work(product.terms(), parts) / kKernelSpeedup;
  draft->ensure_details().origin = host.current_line();
  const Value operands[] = {trimmed(std::move(left.value), 2),
                            trimmed(std::move(right.value), 2)};
  for (const Side side : {kLeft, kRight}) {
    connect(draft->edges[side], operands[side]);
    draft->edges[side].strides = product.strides(operands[side], side);
  }
  return product.result(Node::attach(std::move(draft)), type);
}

enum class Method { unrolled, summed, kernel };

Method method_for_dots(const Product& product, const Value& a, const Value& b) {
  const bool on_gpu = effective(product.device) == Device::gpu;
  if (product.k <= kUnrolledDot) {
    const bool is_small = product.terms() < tuning.blas_work;
    return is_small && product.k > kChainedDepth && !on_gpu ? Method::kernel
                                                            : Method::unrolled;
  }
  const int64_t itemsize = a.dtype.itemsize();
  if (on_gpu || std::max(a.size(), b.size()) > kMostStoredBytes / itemsize)
    return Method::summed;
  // A fused sum can run across a batch whose vectors are strided.
  const bool are_contiguous =
      a.layout.strides.back() == itemsize &&
      b.layout.strides[b.ndim() == 1 ? 0 : b.ndim() - 2] == itemsize;
  return are_contiguous || count(product.shape) == 1 ? Method::kernel : Method::summed;
}

/// It never asks what is pending, so that a product rounds alike in any program.
Method method_for(const Product& product, const Value& a, const Value& b) {
  const int64_t m = product.m, k = product.k, n = product.n;
  if (m * n == 1) return method_for_dots(product, a, b);
  if (k > kChainedDepth) return Method::kernel;
  if (k == 1 || product.terms() < tuning.blas_work) return Method::unrolled;
  // The kernel is faster by itself. Fusion wins by storing neither a large result, as
  // in `exp(1j * (q @ r.T)).sum(1)`, nor a matrix whose elements are used only once.
  const bool fuses =
      (m == 1 || n == 1 || m >= kManyRows) && (n == 1 ? m : n) >= kLongRow;
  return fuses ? Method::unrolled : Method::kernel;
}

bool should_multiply_now(const Product& product, const Value& a, const Value& b) {
  const int64_t terms = product.terms();
  if (terms == 0 || terms > kTermsPerTinyElement * tuning.tiny_elements ||
      a.dtype.codec() || !is_ready_for_cpu(a, product.device) ||
      !is_ready_for_cpu(b, product.device)) {
    return false;
  }
  const Method method = method_for(product, a, b);
  return method == Method::kernel ||
         (product.k <= kChainedDepth && terms < tuning.blas_work);
}

Value multiplied_now(const Product& product, const Value& a, const Value& b,
                     MatmulSettings settings) {
  const Type type = a.dtype.storage();
  const Strides strides[] = {product.strides(a, kLeft), product.strides(b, kRight)};
  const ReadyOperand operands[] = {{first_byte(a), type, &strides[kLeft]},
                                   {first_byte(b), type, &strides[kRight]}};
  Ref<Node> node = Node::allocate(type, count(product.shape));
  multiply_now(product.domain(), std::span(operands), settings, node->data());
  ++counters.cpu_kernels;
  return product.result(std::move(node), type);
}

/// The operands have a machine type.
Value multiplied_later(const Product& product, const Value& a, const Value& b) {
  const Type type = a.dtype.storage();
  if (product.terms() == 0) {
    const Value zeros = repeated(type, 0, product.shape, product.device);
    return arrange(zeros, c_order(product.shape.size()));
  }
  // Kernels count the terms, which can be many more than any operand has elements.
  if (product.terms() == std::numeric_limits<int64_t>::max()) {
    fail<ValueError>(
        "matmul: shapes {} and {} have too many terms to count in 64 bits. Multiply "
        "smaller pieces.",
        a.shape(), b.shape());
  }
  const Method method = method_for(product, a, b);
  if (method == Method::unrolled) return unrolled(product, a, b);
  if (method == Method::summed) return summed(product, a, b);
  // The cast is for two real factors of a complex product.
  return cast(product_node(product, as_factor(a), as_factor(b)), type);
}

}  // namespace

Value matmul(const Value& a, const Value& b) {
  const Product product(a, b);
  const Recording recording;
  Value result =
      should_multiply_now(product, a, b)
          ? multiplied_now(product, a, b, {})
          : encoded(multiplied_later(product, decoded(a), decoded(b)), a.dtype);
  if (recording) {
    const Value operands[] = {a, b};
    recording.report({Kind::matmul, operands, result});
  }
  return result;
}

Value conjugate_matmul(const Value& a, const Value& b) {
  if (!is_complex(a.dtype.compute())) return matmul(a, b);
  const Product product(a, b);
  if (!Recorder::listening() && should_multiply_now(product, a, b)) {
    return multiplied_now(product, a, b, {.conjugates = {true, false}});
  }
  return matmul(map("conjugate"_op, a), b);
}

void roll_up_product(Node& node) {
  if (node.kind != Kind::map || !node.details || node.details->regions.empty()) return;
  // A huge result may never fit, and has to stay sliceable.
  if (node.readers != 0 || node.device == Device::gpu ||
      node.computed_on == Device::gpu || is_huge(node)) {
    return;
  }
  auto draft = Node::draft(Kind::matmul, node.type, 2);
  for (const Side side : {kLeft, kRight}) {
    Node& source = *node.edges[side].source;
    if (source.is_pending() && 2 * source.size > node.size) return;
    const Layout& operand = node.details->regions[side];
    draft->edges[side] = {&source, node.type, operand.offset, operand.strides};
  }
  node.shape = node.details->regions[kLeft].shape;
  node.reduced = AxisSet{1} << (node.shape.size() - 2);
  node.op = {};
  node.settings = MatmulSettings{};
  node.become(std::move(draft));
}

}  // namespace cx
