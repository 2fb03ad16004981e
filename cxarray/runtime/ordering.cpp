#include "cxarray/runtime/ordering.h"

#include <bit>

#include "cxarray/backend/cpu/argreduce/extreme_search.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/sort/search.h"
#include "cxarray/backend/cpu/sort/sort.h"
#include "cxarray/backend/metal/gpu.h"
#include "cxarray/core/counters.h"
#include "cxarray/core/element.h"
#include "cxarray/graph/at_hand.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/opaque.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/sources.h"
#include "cxarray/ops/op.h"
#include "cxarray/plan/estimate.h"
#include "cxarray/runtime/pass.h"

namespace cx {
namespace {

// What runs at once, as multiples of the size of a tiny array.
constexpr int64_t kSortedAtOnce = 16;
constexpr int64_t kScannedAtOnce = 256;

/// The work of one step of a bisection.
constexpr int64_t kStepWork = 4;

/// The work for an element of a pending value and its two reductions, at a guess.
constexpr int64_t kComposedWork = 8;
/// A pending node of so many elements costs less to store than to think about.
constexpr int64_t kAlwaysStored = 1 << 16;
constexpr int64_t kSmallShare = 4;

Value result_at_once(Type type, const Shape& shape, const Order& order, Device device) {
  ++counters.cpu_kernels;
  return whole(Node::allocate(type, count(shape)), type, shape, order, device);
}

/// The lines along one axis of a vector or a matrix.
struct Across {
  Across(const Layout& layout, size_t axis)
      : count(layout.ndim() == 2 ? layout.shape[1 - axis] : 1),
        stride(layout.ndim() == 2 ? layout.strides[1 - axis] : 0) {}

  int64_t count;
  int64_t stride;
};

/// Searches the first `length` elements of each line of a vector or a matrix.
Value extremes_at_once(Op op, const Value& value, size_t axis, int64_t length) {
  const Across lines(value.layout, axis);
  const Shape shape = value.ndim() == 2 ? Shape{lines.count} : Shape{};
  Value result =
      result_at_once(Type::int64, shape, c_order(shape.size()), value.device);
  cpu::instruction_set().find_extremes(
      {value.dtype.storage(), op == "minimum"_op, first_byte(value), length,
       value.layout.strides[axis], lines.count, lines.stride,
       reinterpret_cast<int64_t*>(result.node->data())});
  return result;
}

bool is_bound_for_gpu(const Value& value) {
  const Device device = effective(value.device);
  if (device != Device::automatic) return device == Device::gpu;
  const Node& node = *value.node;
  if (node.is_ready()) return node.buffer && node.buffer->last_use();
  return value.size() >= tuning.gpu_work / kComposedWork &&
         real_of(value.dtype.storage()) != Type::float64 && metal::Gpu::discover().gpu;
}

/// Whether storing its node takes much memory that fusing would not.
bool should_stay_pending(const Value& value) {
  Node* node = value.node.get();
  if (!node->is_pending() || !node->is_elementwise()) return false;
  if (node->size <= kAlwaysStored) return false;
  if (is_huge(*node) || value.size() <= node->size / kSmallShare) return true;
  return estimate(Subgraph({&node, 1})).back().expands;
}

/// Copies if it must.
Value flattened(const Value& value) {
  const int64_t itemsize = value.dtype.itemsize();
  if (auto flat = value.layout.reshaped({value.size()}, itemsize))
    return value.view(*std::move(flat));
  return flattened(arrange(value, c_order(value.ndim())));
}

}  // namespace

Value put_in_order(const Value& value, size_t axis, bool gives_positions,
                   const Settings& settings) {
  const int64_t size = value.size();
  if (size < 2 || size > kSortedAtOnce * tuning.tiny_elements || value.ndim() > 2 ||
      !is_at_hand(value)) {
    return (gives_positions ? argsort : sort)(value, axis, settings);
  }
  const Type type = value.dtype.storage();
  Value result = result_at_once(gives_positions ? Type::int64 : type, value.shape(),
                                copy_order(value.layout, size_of(type)), value.device);
  const int64_t length = value.shape()[axis];
  const auto sorter = cpu::lone_sorter(
      {type, gives_positions, length, value.layout.strides[axis],
       result.layout.strides[axis], cpu::wanted_places(settings, length)});
  const Across from(value.layout, axis);
  const Across to(result.layout, axis);
  sorter->sort(
      {first_byte(value), from.stride, result.node->data(), to.stride, from.count});
  return result;
}

std::optional<Value> locate_extremes(Op op, const Value& value,
                                     std::optional<size_t> axis) {
  if (value.dtype.codec() || is_bound_for_gpu(value)) return std::nullopt;
  if (!axis && value.ndim() != 1) return locate_extremes(op, flattened(value), 0);
  const size_t along = axis.value_or(0);

  const int64_t at_once = kScannedAtOnce * tuning.tiny_elements;
  if (value.ndim() <= 2 && is_at_hand(value)) {
    if (value.size() <= at_once)
      return extremes_at_once(op, value, along, value.shape()[along]);
    // A mask is mostly asked for its first true element, and that often comes early.
    if (value.dtype == Type::boolean && value.ndim() == 1 && at_once > 0) {
      const bool first = *first_byte(value) != std::byte{0};
      Value early = extremes_at_once(op, value, 0, at_once);
      if (first == (op == "maximum"_op) ||
          read_element<int64_t>(early.node->data()) != 0)
        return early;
    }
  }
  if (should_stay_pending(value)) return std::nullopt;
  return arrange(without_axis(argreduce(op, value, along), along),
                 c_order(value.ndim() - 1));
}

bool is_worth_storing(const Value& values) {
  return tuning.tiny_elements > 0 &&
         values.size() <= std::max(values.node->size, kAlwaysStored);
}

std::optional<Value> search_at_once(const Value& table, const Value& values,
                                    bool right) {
  const int64_t levels = std::bit_width<uint64_t>(table.size());
  if (table.ndim() != 1 || levels == 0 || table.dtype != values.dtype ||
      table.dtype.codec() || !is_at_hand(table) || !is_at_hand(values) ||
      !is_worth_storing(values)) {
    return std::nullopt;
  }
  const auto flat = values.layout.reshaped({values.size()}, values.dtype.itemsize());
  if (!flat) return std::nullopt;
  Value result = uninitialized(Type::int64, values.shape(), c_order(values.ndim()));
  result.device = common_device(table.device, values.device, "search");
  const std::byte* sorted = first_byte(table);
  const std::byte* sought = first_byte(values);
  const int64_t stride = flat->strides[0];
  auto* places = reinterpret_cast<int64_t*>(result.node->data());
  const Type type = table.dtype.storage();
  run_in_ranges(
      "searchsorted", values.size(), kStepWork * levels,
      [&](int64_t first, int64_t count) {
        cpu::search_sorted({type, right, sorted, table.size(), table.layout.strides[0],
                            sought + first * stride, count, stride, places + first});
      });
  return result;
}

}  // namespace cx
