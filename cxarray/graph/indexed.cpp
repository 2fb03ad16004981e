#include "cxarray/graph/indexed.h"

#include <bit>
#include <numeric>

#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/bounds.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"
#include "cxarray/graph/trimmed.h"

namespace cx {
namespace {

/// Whether the host can read it with no wait, as it can while the GPU only reads it
/// too.
bool is_readable(const Node& node) {
  return node.is_ready() && !node.checks && !(node.buffer && node.buffer->last_write());
}

Value whole_number(int64_t number, Type type = Type::int64) {
  return scalar(type, &number);
}

Value wrapped(const Value& index, int64_t extent) {
  return map("where"_op, map("less"_op, index, whole_number(0)),
             map("add"_op, index, whole_number(extent)), index);
}

/// Few processors multiply vectors of int64.
Value times(const Value& position, int64_t stride) {
  const bool shifts = stride > 0 && std::has_single_bit<uint64_t>(stride);
  return shifts ? map("left_shift"_op, position,
                      whole_number(std::countr_zero<uint64_t>(stride)))
                : map("multiply"_op, position, whole_number(stride));
}

/// An int64 from 0 to below the extent, whatever the index holds.
Value position_of(const Value& index, IndexedAxis where, bool checked) {
  const int64_t extent = where.extent;
  if (extent == 0 && !is_readable(*index.node)) {
    fail<IndexError>("{}: every index is out of bounds for axis {} with size 0.",
                     where.caller, where.axis);
  }
  Value position = cast(index, Type::int64);
  const bool raises = checked || extent == 0;
  const bool has_bounds = index.node->details && index.node->details->bounds;
  if (is_readable(*index.node) && (raises || has_bounds)) {
    const auto [least, most] = bounds_of(index, extent);
    const bool fits = least >= -extent && most < extent;
    if (!fits && raises)
      throw IndexError(where.complaint(most >= extent ? most : least));
    // Another thread could yet change memory that is shared.
    if (fits && !index.node->is_shared())
      return least < 0 ? wrapped(position, extent) : position;
    checked = false;
  }

  const Value operands[] = {wrapped(position, extent).bitcast(Type::uint64),
                            whole_number(extent - 1, Type::uint64)};
  position = build({"minimum"_op, Type::uint64, Type::uint64}, operands, nullptr, true);
  if (checked) {
    const auto check = std::make_shared<IndexCheck>();
    check->worst =
        reduce("maximum"_op, operands[0], all_axes(index.ndim()), false).node;
    check->where = std::move(where);
    check->origin = host.current_line();
    IndexChecks& checks = position.node->checks;
    const IndexChecks both[] = {
        checks, std::make_shared<std::vector<std::shared_ptr<IndexCheck>>>(1, check)};
    checks = merged(both);
  }
  return position.bitcast(Type::int64);
}

}  // namespace

Places locate(const Layout& table, DType dtype, const Indices& indices) {
  const Recording unheard;
  const auto& [arrays, axes, caller, checked] = indices;
  const size_t count = arrays.size();
  Layout rest{Shape(table.shape.begin() + count, table.shape.end()),
              Strides(table.strides.begin() + count, table.strides.end()),
              table.offset};
  Shape all = rest.shape;
  bool fits = true;
  for (const Value& index : arrays) fits &= broadcast_with(all, index.shape());
  if (!fits) {
    std::string shapes;
    for (const Value& index : arrays) shapes += format(" {}", index.shape());
    fail<IndexError>(
        "{}: shape mismatch: indexing arrays with shapes{} could not be broadcast "
        "together, and with the remaining shape {}.",
        caller, shapes, rest.shape);
  }
  check_shape(all, std::max<int64_t>(dtype.itemsize(), sizeof(int64_t)), caller);

  // The strides' common factor goes on last, where a backend can take it into its loop.
  int64_t unit = 0;
  for (size_t i = 0; i < count; ++i) {
    const int64_t stride = table.strides[i];
    unit = stride < 0 ? -std::gcd(unit, stride) : std::gcd(unit, stride);
  }
  std::optional<Value> offsets;
  bool aligned = true;
  for (size_t i = 0; i < count; ++i) {
    if (arrays[i].size() == 0 || (cx::count(all) == 0 && !arrays[i].node->is_on_host()))
      continue;
    const Value position =
        position_of(arrays[i], {caller, axes[i], table.shape[i]}, checked);
    const int64_t stride = table.strides[i];
    const Value units = stride == unit ? position : times(position, stride / unit);
    offsets = offsets ? map("add"_op, *offsets, units) : units;
    aligned &= table.shape[i] == 1 ||
               table.strides[i] % size_of(real_of(dtype.storage())) == 0;
  }
  offsets = offsets ? times(*offsets, unit) : whole_number(0);
  offsets->layout = *offsets->layout.broadcast(all);
  return {*rest.broadcast(all), *std::move(offsets), aligned};
}

Value gather(const Value& table, const Indices& indices) {
  Device device = table.device;
  for (const Value& index : indices.arrays)
    device = common_device(device, index.device, indices.caller);
  const Value stored = trimmed(table);
  const auto [rest, offsets, aligned] = locate(stored.layout, table.dtype, indices);
  const Type type = table.dtype.storage();
  const Shape& shape = rest.shape;
  const Order order = c_order(shape.size());
  if (rest.size() == 0)
    return whole(Node::allocate(type, 0), table.dtype, shape, order, device);

  const Recording recording;
  auto draft = Node::draft(Kind::gather, type, 2);
  draft->device = device;
  draft->aligned = aligned;
  draft->shape = compact(shape, shape, order);
  draft->size = rest.size();
  draft->work = total_work(draft->size, kGatherWork);
  connect(draft->edges[0], offsets);
  draft->edges[0].strides = compact(offsets.layout.strides, shape, order);
  connect(draft->edges[1], stored);
  draft->edges[1].strides = compact(rest.strides, shape, order);
  Value result =
      whole(Node::attach(std::move(draft)), table.dtype, shape, order, device);
  if (recording) {
    std::vector<Value> operands{table};
    operands.insert(operands.end(), indices.arrays.begin(), indices.arrays.end());
    recording.report({Kind::gather, operands, result});
  }
  return result;
}

}  // namespace cx
