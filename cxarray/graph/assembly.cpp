#include "cxarray/graph/assembly.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <vector>

#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"
#include "cxarray/graph/at_hand.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"

namespace cx {
namespace {

/// Nothing fuses with a join, and a small one takes longer to plan than to copy. Ready
/// parts are joined at once up to so many bytes for each element of a tiny array.
constexpr int64_t kBytesJoinedAtOnce = 64;
/// A shorter line is not worth a loop of its own.
constexpr int64_t kShortestLine = 8;

/// Makes input `i` of a join or an update place `source` at `region`.
void place(Node& draft, size_t i, const Value& source, const Layout& region) {
  const Order order = copy_order(region, source.dtype.itemsize());
  connect(draft.edges[i], source);
  draft.edges[i].strides = compact(source.layout.strides, region.shape, order);
  draft.ensure_details().regions.push_back(
      {compact(region.shape, region.shape, order),
       compact(region.strides, region.shape, order), region.offset});
}

template <size_t kItemSize>
void copy_line(const std::byte* from, int64_t from_stride, std::byte* to,
               int64_t to_stride, int64_t count) {
  if (from_stride == kItemSize && to_stride == kItemSize) {
    std::memcpy(to, from, count * kItemSize);
    return;
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, kItemSize);
  }
}

/// Copies a ready part to its region of a result that is dense in `order`.
void copy_part(const Value& part, const Layout& region, const Order& order,
               std::byte* result) {
  constexpr std::array kByItemSize{copy_line<1>, copy_line<2>, copy_line<4>,
                                   copy_line<8>, copy_line<kMaxItemSize>};
  const auto copy = kByItemSize[std::countr_zero<uint64_t>(part.dtype.itemsize())];
  const Shape& shape = region.shape;
  const Strides& strides = part.layout.strides;
  const size_t line = shape[order.back()] >= kShortestLine
                          ? order.back()
                          : std::ranges::max_element(shape) - shape.begin();
  const auto visit = [&](const auto& self, size_t depth, const std::byte* from,
                         std::byte* to) -> void {
    if (depth == order.size())
      return copy(from, strides[line], to, region.strides[line], shape[line]);
    const size_t axis = order[depth];
    for (int64_t i = 0; i < (axis == line ? 1 : shape[axis]); ++i) {
      self(self, depth + 1, from + i * strides[axis], to + i * region.strides[axis]);
    }
  };
  visit(visit, 0, first_byte(part), result + region.offset);
}

/// Calls `visit` with each part that has elements, and its region of the `joined`.
void for_each_region(std::span<const Value> parts, size_t axis, Layout joined,
                     const auto& visit) {
  for (const Value& part : parts) {
    if (part.size() == 0) continue;
    joined.shape[axis] = part.shape()[axis];
    visit(part, joined);
    joined.offset += joined.shape[axis] * joined.strides[axis];
  }
}

Value join(std::span<const Value> parts, size_t axis) {
  const DType dtype = parts[0].dtype;
  const Shape shape = joined_shape(parts, axis, "concatenate");
  check_shape(shape, dtype.itemsize(), "concatenate");
  Device device = Device::automatic;
  for (const Value& part : parts) {
    if (part.dtype != dtype) {
      fail<TypeError>("concatenate: {} and {} differ. Convert one with .astype().",
                      dtype, part.dtype);
    }
    device = common_device(device, part.device, "concatenate");
  }
  const Order order = joined_order(parts);
  if (count(shape) == 0) {
    return whole(Node::allocate(dtype.storage(), 0), dtype, shape, order, device);
  }

  Layout layout = Layout::dense(shape, dtype.itemsize(), order);
  const int64_t nbytes = count(shape) * dtype.itemsize();
  const auto is_ready = [&](const Value& part) {
    return is_ready_for_cpu(part, device);
  };
  if (nbytes <= kBytesJoinedAtOnce * tuning.tiny_elements &&
      std::ranges::all_of(parts, is_ready)) {
    Ref<Node> node = Node::allocate(dtype.storage(), count(shape));
    for_each_region(parts, axis, layout, [&](const Value& part, const Layout& region) {
      copy_part(part, region, order, node->data());
    });
    ++counters.cpu_kernels;
    counters.bytes_copied += nbytes;
    return {std::move(node), dtype, std::move(layout), device};
  }

  const auto filled = [](const Value& part) { return part.size() != 0; };
  auto draft = Node::draft(Kind::join, dtype.storage(),
                           std::count_if(parts.begin(), parts.end(), filled));
  draft->device = device;
  draft->size = draft->work = count(shape);
  size_t input = 0;
  for_each_region(parts, axis, layout, [&](const Value& part, const Layout& region) {
    place(*draft, input++, part, region);
  });
  return {Node::attach(std::move(draft)), dtype, std::move(layout), device};
}

Value rotate(const Value& value, Shape shifts) {
  const Shape& shape = value.shape();
  const Order order = copy_order(value.layout, value.dtype.itemsize());
  bool moves = false;
  for (size_t axis = 0; axis < shape.size() && value.size() != 0; ++axis) {
    shifts[axis] %= shape[axis];
    if (shifts[axis] < 0) shifts[axis] += shape[axis];
    moves |= shifts[axis] != 0;
  }
  if (!moves) return arrange(value, order);

  auto draft = Node::draft(Kind::roll, value.dtype.storage(), 1);
  draft->device = value.device;
  draft->shape = compact(shape, shape, order);
  draft->size = value.size();
  draft->ensure_details().shifts = compact(shifts, shape, order);
  connect(draft->edges[0], value);
  draft->edges[0].strides = compact(value.layout.strides, shape, order);
  return whole(Node::attach(std::move(draft)), value.dtype, shape, order, value.device);
}

std::unique_ptr<Node> draft_update(Node& base, const Layout& region,
                                   const Value& source) {
  auto draft = Node::draft(Kind::update, base.type, 2);
  place(*draft, 0, source, region);
  draft->edges[1].source = &base;
  draft->edges[1].type = source.dtype.storage();
  return draft;
}

/// It keeps its elements in C order, since of two at one place the later counts.
std::unique_ptr<Node> draft_scatter(Node& base, Type type, const Layout& region,
                                    const Value& source, const Value& offsets,
                                    std::shared_ptr<const Attachment> combiner) {
  const Shape& shape = region.shape;
  const Order order = c_order(shape.size());
  auto draft = Node::draft(Kind::update, base.type, 3);
  connect(draft->edges[0], source);
  draft->edges[0].strides = compact(source.layout.strides, shape, order);
  draft->edges[1].source = &base;
  draft->edges[1].type = type;
  connect(draft->edges[2], offsets);
  draft->edges[2].strides = compact(offsets.layout.strides, shape, order);
  draft->ensure_details().attachment = std::move(combiner);
  draft->details->regions.push_back({compact(shape, shape, order),
                                     compact(region.strides, shape, order),
                                     region.offset});
  return draft;
}

/// Gives an update other inputs, which `source` makes of its own.
void redraft(Node& update, Node& base, const auto& source) {
  const Layout& region = update.details->regions[0];
  const auto input = [&](size_t i) {
    return source(input_of(update, i, update.device));
  };
  if (!update.is_scatter()) return update.become(draft_update(base, region, input(0)));
  update.become(draft_scatter(base, update.edges[1].type, region, input(0), input(2),
                              update.attachment()));
}

Ref<Node> attach_update(std::unique_ptr<Node> draft, const Ref<Node>& base,
                        std::span<const Value> inputs) {
  const Recording recording;
  draft->device = inputs[0].device;
  draft->size = base->size;
  draft->work = inputs[0].size();
  Ref<Node> node = Node::attach(std::move(draft));
  if (recording) {
    std::vector<Value> operands(inputs.begin(), inputs.end());
    operands.insert(operands.begin() + 1, bytes_of(base));
    Value result{node, Type::uint8, operands[1].layout};
    recording.report({Kind::update, operands, result});
  }
  return node;
}

}  // namespace

Shape joined_shape(std::span<const Value> parts, size_t axis, std::string_view caller) {
  Shape shape = parts[0].shape();
  int64_t total = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].ndim() == shape.size()) shape[axis] = parts[i].shape()[axis];
    if (parts[i].shape() != shape) {
      fail<ValueError>(
          "{}: all the input array dimensions except for axis {} must match exactly, "
          "but array 0 has shape {} and array {} has shape {}.",
          caller, axis, parts[0].shape(), i, parts[i].shape());
    }
    if (__builtin_add_overflow(total, shape[axis], &total)) {
      fail<ValueError>("{}: the result would have more than 2**63 elements.", caller);
    }
  }
  shape[axis] = total;
  return shape;
}

Order joined_order(std::span<const Value> parts) {
  // An axis moves outwards past those that every part finds faster, and a part in
  // which either has length 1 has no say.
  Order order = c_order(parts[0].ndim());
  for (size_t i = 1; i < order.size(); ++i) {
    size_t place = i;
    for (size_t j = i; j-- > 0;) {
      bool moves = false;
      bool stays = false;
      for (const Value& part : parts) {
        const auto& [shape, strides, offset] = part.layout;
        if (shape[order[i]] == 1 || shape[order[j]] == 1) continue;
        (std::abs(strides[order[i]]) > std::abs(strides[order[j]]) ? moves : stays) =
            true;
      }
      if (stays) break;
      if (moves) place = j;
    }
    std::rotate(order.begin() + place, order.begin() + i, order.begin() + i + 1);
  }
  return order;
}

Value concatenate(std::span<const Value> parts, size_t axis) {
  const Recording recording;
  Value result = join(parts, axis);
  if (recording)
    recording.report({Kind::join, parts, result, Op{}, AxisSet{1} << axis});
  return result;
}

Value roll(const Value& value, const Shape& shifts) {
  const Recording recording;
  Value result = rotate(value, shifts);
  if (recording) recording.report({Kind::roll, {&value, 1}, result, Op{}, 0, &shifts});
  return result;
}

Value bytes_of(const Ref<Node>& node) {
  return {node, Type::uint8, Layout::dense({node->nbytes()}, 1)};
}

Ref<Node> update(const Ref<Node>& base, const Layout& region, const Value& source) {
  return attach_update(draft_update(*base, region, source), base, {&source, 1});
}

Ref<Node> scatter(const Ref<Node>& base, DType dtype, const Places& places,
                  const Value& source, std::shared_ptr<const Attachment> combiner) {
  auto draft = draft_scatter(*base, dtype.storage(), places.rest, source,
                             places.offsets, std::move(combiner));
  draft->aligned = places.aligned;
  const Value inputs[] = {source, places.offsets};
  return attach_update(std::move(draft), base, inputs);
}

bool recast_as_join(Node& update) {
  const Layout& region = update.details->regions[0];
  const Edge& source = update.edges[0];
  const Ref<Node> base(update.edges[1].source);
  const int64_t itemsize = size_of(source.type);
  if (update.is_scatter() || region.ndim() == 0 || region.strides.back() != itemsize)
    return false;

  // The gaps: before the region, between its runs along each axis, and after it.
  std::vector<Layout> gaps;
  const auto add_gap = [&](Layout outer, int64_t offset, int64_t bytes) {
    outer.shape.push_back(bytes / itemsize);
    outer.strides.push_back(itemsize);
    outer.offset = offset;
    if (bytes != 0) gaps.push_back(std::move(outer));
    return bytes >= 0 && bytes % itemsize == 0;
  };
  bool nested = add_gap({}, 0, region.offset);
  Layout outer = region;
  int64_t run = itemsize;
  while (outer.ndim() != 0) {
    const int64_t stride = outer.strides.back();
    const int64_t between = --outer.shape.back();
    nested &= add_gap(outer, region.offset + run, stride - run);
    run += between * stride;
    outer.shape.pop_back();
    outer.strides.pop_back();
  }
  nested &= add_gap({}, region.offset + run, base->nbytes() - region.offset - run);
  if (!nested) return false;

  auto draft = Node::draft(Kind::join, update.type, 1 + gaps.size());
  place(*draft, 0, input_of(update, 0, update.device), region);
  for (size_t i = 0; i < gaps.size(); ++i) {
    place(*draft, 1 + i, {base, source.type, gaps[i]}, gaps[i]);
  }
  update.become(std::move(draft));
  return true;
}

std::vector<Ref<Node>> detach_sources(Node& update) {
  const Recording unheard;
  std::vector<Ref<Node>> copies;
  redraft(update, *update.edges[1].source, [&](const Value& source) {
    const Value copy = fresh_copy(source);
    copies.push_back(copy.node);
    return copy;
  });
  return copies;
}

void replace_base(Node& update, const Ref<Node>& base) {
  redraft(update, *base, std::identity());
}

}  // namespace cx
