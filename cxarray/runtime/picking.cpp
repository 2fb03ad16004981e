#include "cxarray/runtime/picking.h"

#include "cxarray/backend/cpu/indexing/indexed.h"
#include "cxarray/core/counters.h"
#include "cxarray/core/element.h"
#include "cxarray/graph/at_hand.h"

namespace cx {
namespace {

/// A plan costs as much as moving several thousand elements.
int64_t most_elements() { return 64 * tuning.tiny_elements; }
/// Listing their places first costs several times as much as moving them.
int64_t most_listed() { return 16 * tuning.tiny_elements; }

Layout leading_axes(Layout layout, size_t axes) {
  layout.shape.resize(axes);
  layout.strides.resize(axes);
  return layout;
}

/// Calls `visit(first, step, count, offset, stride)` for lines of a layout that cover
/// it, along the longer of its last two axes. `first` and `step` count elements in C
/// order.
void for_each_line(Layout layout, auto visit) {
  while (layout.ndim() < 2) {
    layout.shape.insert(0, 1);
    layout.strides.insert(0, 0);
  }
  const size_t axis = layout.ndim() - 2;
  const int64_t rows = layout.shape[axis];
  const int64_t columns = layout.shape[axis + 1];
  const int64_t down = layout.strides[axis];
  const int64_t across = layout.strides[axis + 1];
  int64_t first = 0;
  leading_axes(std::move(layout), axis).for_each_offset([&](int64_t offset) {
    if (rows > columns) {
      for (int64_t i = 0; i < columns; ++i)
        visit(first + i, columns, rows, offset + i * across, down);
    } else {
      for (int64_t i = 0; i < rows; ++i)
        visit(first + i * columns, 1, columns, offset + i * down, across);
    }
    first += rows * columns;
  });
}

/// Adds the bytes that indices stand for. Returns false if one is out of range.
template <typename T>
bool add_offsets(const std::byte* data, Layout layout, int64_t extent, int64_t scale,
                 int64_t* offsets) {
  bool fits = true;
  for_each_line(std::move(layout),
                [=, &fits](int64_t first, int64_t step, int64_t count, int64_t offset,
                           int64_t stride) {
                  for (int64_t i = 0; i < count; ++i) {
                    const int64_t index = read_element<T>(data + offset + i * stride);
                    const int64_t position = index + (index >> 63 & extent);
                    if (uint64_t(position) >= uint64_t(extent)) [[unlikely]] {
                      fits = false;
                      return;
                    }
                    offsets[first + i * step] += position * scale;
                  }
                });
  return fits;
}

/// Whether int64 indices that lie side by side are all from 0 to below the extent.
bool are_positions(const std::byte* data, int64_t count, int64_t extent) {
  typedef uint64_t Pair __attribute__((vector_size(2 * sizeof(int64_t))));
  const uint64_t last = extent - 1;
  const auto odd = read_element<uint64_t>(data + (count - 1) * sizeof(int64_t));
  Pair signs{odd, last - odd};
#pragma GCC unroll 4
  for (int64_t i = 0; i + 1 < count; i += 2) {
    const auto pair = read_element<Pair>(data + i * sizeof(int64_t));
    signs |= pair | (last - pair);
  }
  return int64_t(signs[0] | signs[1]) >= 0;
}

cpu::Run run_in(const Value& table) {
  cpu::Run run{};
  run.table = first_byte(table);
  run.prefetches = cpu::is_far(table.node->nbytes());
  return run;
}

/// Points a run at indices, if they are few and can serve as they are.
bool aim(cpu::Run& run, const Value& table, const Value& index) {
  const Layout& layout = index.layout;
  if (index.dtype != Type::int64 || layout.ndim() != 1 || layout.shape[0] == 0 ||
      layout.shape[0] > most_elements() / run.row ||
      layout.strides[0] != sizeof(int64_t)) {
    return false;
  }
  // Another thread could yet change memory that is shared.
  if (!index.node->is_on_host() || index.node->is_shared()) return false;
  const std::byte* data = first_byte(index);
  run.positions = data;
  run.count = index.shape()[0];
  run.scale = table.layout.strides[0];
  return are_positions(data, run.count, table.shape()[0]);
}

/// The shape of the picked elements, if they are few and everything is at hand.
std::optional<Shape> small_shape(const Value& table, std::span<const Value> indices,
                                 Device device) {
  if (!is_at_hand_on(table, device)) return std::nullopt;
  std::optional<Shape> shape(std::in_place, table.shape().begin() + indices.size(),
                             table.shape().end());
  for (const Value& index : indices) {
    if (!index.node->is_on_host()) return std::nullopt;
    if (shape->empty()) {
      *shape = index.shape();
    } else if (!broadcast_with(*shape, index.shape())) {
      return std::nullopt;
    }
  }
  int64_t size = 1;
  for (const int64_t extent : *shape) {
    if (__builtin_mul_overflow(size, extent, &size)) return std::nullopt;
  }
  if (size == 0 || size > most_elements()) shape.reset();
  return shape;
}

/// Lists the places in `run`, and takes from `elements` the axes that become its rows.
/// The list lasts until the next call. Returns false for a bad index, or too many.
bool list_places(const Value& table, std::span<const Value> indices, Layout& elements,
                 cpu::Run& run) {
  const Layout& layout = table.layout;
  const Shape& shape = elements.shape;
  const Layout rest =
      *Layout{Shape(layout.shape.begin() + indices.size(), layout.shape.end()),
              Strides(layout.strides.begin() + indices.size(), layout.strides.end())}
           .broadcast(shape);
  const int64_t size = table.dtype.itemsize();
  size_t axes = shape.size();
  run.row_step = axes != 0 && elements.strides.back() != 0 ? size : 0;
  const auto is_in_row = [&](size_t axis) {
    const size_t from_end = shape.size() - axis;
    const auto is_constant = [&](const Value& index) {
      return index.ndim() < from_end || index.shape()[index.ndim() - from_end] == 1;
    };
    return shape[axis] == 1 || (rest.strides[axis] == run.row * size &&
                                elements.strides[axis] == run.row * run.row_step &&
                                std::ranges::all_of(indices, is_constant));
  };
  while (axes != 0 && is_in_row(axes - 1)) run.row *= shape[--axes];
  if (count(shape) / run.row > most_listed()) return false;

  static auto& room = *new std::vector<int64_t>;
  room.resize(std::max<size_t>(room.size(), count(shape) / run.row));
  for_each_line(leading_axes(rest, axes),
                [offsets = room.data()](int64_t first, int64_t step, int64_t count,
                                        int64_t offset, int64_t stride) {
#pragma GCC unroll 2
                  for (int64_t i = 0; i < count; ++i)
                    offsets[first + i * step] = offset + i * stride;
                });
  constexpr decltype(&add_offsets<int8_t>) kAddOffsets[] = {
      add_offsets<int8_t>,   add_offsets<int16_t>, add_offsets<int32_t>,
      add_offsets<int64_t>,  add_offsets<uint8_t>, add_offsets<uint16_t>,
      add_offsets<uint32_t>, add_offsets<int64_t>};
  for (size_t i = 0; i < indices.size(); ++i) {
    const Value& index = indices[i];
    const auto add = kAddOffsets[int(index.dtype.storage()) - int(Type::int8)];
    if (!add(index.node->data(), leading_axes(*index.layout.broadcast(shape), axes),
             layout.shape[i], layout.strides[i], room.data())) {
      return false;
    }
  }
  run.positions = room.data();
  run.scale = 1;
  elements = leading_axes(std::move(elements), axes);
  return true;
}

/// Runs a loop between the picked elements and as many at `data`.
bool move(cpu::RunLoop loop, const Value& table, std::span<const Value> indices,
          std::byte* data, Layout elements) {
  cpu::Run run = run_in(table);
  if (!list_places(table, indices, elements, run)) return false;
  if (auto line = elements.reshaped({elements.size()}, table.dtype.itemsize()))
    elements = *std::move(line);
  run.count = std::exchange(elements.shape.back(), 1);
  run.stride = elements.strides.back();
  elements.for_each_offset([&](int64_t offset) {
    run.elements = cpu::parts_of(data + offset, table.dtype.storage());
    loop(run);
    run.positions += run.count;
  });
  ++counters.cpu_kernels;
  return true;
}

}  // namespace

bool may_overwrite(const Value& target) {
  const Node& node = *target.node;
  return node.is_on_host() && target.is_only_snapshot() && node.readers == 0 &&
         node.identity == 0 && !node.is_shared() &&
         (!node.buffer || node.buffer->unique());
}

std::optional<Value> gather_at_once(const Value& table, std::span<const Value> indices,
                                    Device device) {
  const std::optional<Shape> shape = small_shape(table, indices, device);
  if (!shape) return std::nullopt;
  const Type type = table.dtype.storage();
  Value result{Node::allocate(type, count(*shape)), table.dtype,
               Layout::dense(*shape, size_of(type)), device};
  if (!move(cpu::take_loop(type, false), table, indices, result.node->data(),
            result.layout))
    return std::nullopt;
  return result;
}

bool scatter_at_once(const Array& target, std::span<const Value> indices,
                     const Value& updates, Op op, Device device) {
  const cpu::RunLoop loop = cpu::scatter_loop(op, target.dtype().storage());
  if (!loop || !updates.node->is_on_host()) return false;
  const Value table = target.read();
  const std::optional<Shape> shape = small_shape(table, indices, device);
  if (!shape || !may_overwrite(table)) return false;
  std::optional<Layout> elements = updates.layout.broadcast(*shape);
  if (!elements) return false;
  table.node->forget_contents();
  return move(loop, table, indices, updates.node->data(), *std::move(elements));
}

std::optional<Value> take_at_once(const Array& array, const Array& indices) {
  std::optional<Value> result;
  const Value index = indices.read();
  const Value table = array.read();
  const Device device = common_device(table.device, index.device, "indexing");
  if (!is_at_hand_on(table, device) || table.ndim() == 0) return result;
  const Type type = table.dtype.storage();
  cpu::Run run = run_in(table);
  for (size_t axis = table.ndim() - 1; axis > 0; run.row *= table.shape()[axis--]) {
    if (table.layout.strides[axis] != run.row * size_of(type)) return result;
  }
  if (run.row == 0 || !aim(run, table, index)) return result;
  result = Value{Node::allocate(type, run.count * run.row), table.dtype, table.layout,
                 device};
  Layout& layout = result->layout;
  layout.shape[0] = run.count;
  layout.strides[0] = run.stride = run.row * size_of(type);
  layout.offset = 0;
  run.elements = cpu::parts_of(result->node->data(), type);
  cpu::take_loop(type, false)(run);
  ++counters.cpu_kernels;
  return result;
}

bool put_at_once(const Array& target, const Array& indices, const Value& updates,
                 Op op) {
  const Value index = indices.read();
  const Value table = target.read();
  const Type type = table.dtype.storage();
  const cpu::RunLoop loop = cpu::scatter_loop(op, type);
  const Device device =
      common_device(common_device(table.device, index.device, "assignment"),
                    updates.device, "assignment");
  if (!loop || !is_at_hand_on(updates, device) || !may_overwrite(table) ||
      table.ndim() != 1 || (updates.ndim() != 0 && updates.shape() != index.shape())) {
    return false;
  }
  cpu::Run run = run_in(table);
  if (!aim(run, table, index)) return false;
  run.elements = cpu::parts_of(first_byte(updates), type);
  run.stride = updates.ndim() == 0 ? 0 : updates.layout.strides[0];
  table.node->forget_contents();
  loop(run);
  ++counters.cpu_kernels;
  return true;
}

}  // namespace cx
