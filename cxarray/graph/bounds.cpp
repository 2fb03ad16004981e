#include "cxarray/graph/bounds.h"

#include <limits>
#include <utility>

#include "cxarray/core/element.h"
#include "cxarray/graph/rewrites.h"

namespace cx {
namespace {

template <typename T>
void widen(Bounds& bounds, const std::byte* data, const Layout& layout) {
  Layout rows = layout.permuted(copy_order(layout, sizeof(T)));
  for (size_t axis = 0; axis < rows.ndim(); ++axis) {
    if (rows.strides[axis] == 0) rows.shape[axis] = 1;
  }
  const int64_t stride = rows.ndim() ? rows.strides.back() : 0;
  const int64_t length = rows.ndim() ? std::exchange(rows.shape.back(), 1) : 1;
  rows.for_each_offset([&](int64_t offset) {
    auto [least, most] = bounds;
    const auto at = [&](int64_t i) -> int64_t {
      return read_element<T>(data + offset + i * stride);
    };
    // Taking two at a time halves the chains of comparisons.
    const int64_t half = length / 2;
    for (int64_t i = 0; i < length - half; ++i) {
      least = std::min(least, std::min(at(i), at(i + half)));
      most = std::max(most, std::max(at(i), at(i + half)));
    }
    bounds = {least, most};
  });
}

Bounds exact_bounds(Node& node, Type type, const Layout& layout) {
  using Limits = std::numeric_limits<int64_t>;
  constexpr void (*kWiden[])(Bounds&, const std::byte*, const Layout&) = {
      widen<int8_t>,  widen<int16_t>,  widen<int32_t>,  widen<int64_t>,
      widen<uint8_t>, widen<uint16_t>, widen<uint32_t>, widen<int64_t>};
  Bounds bounds{Limits::max(), Limits::min()};
  kWiden[int(type) - int(Type::int8)](
      bounds, node.buffer ? node.buffer->address() : node.immediate, layout);
  return bounds;
}

}  // namespace

Bounds bounds_of(const Value& index, int64_t extent) {
  constexpr int64_t kLargeShare = 4;
  Node& node = *index.node;
  if (node.buffer && shows_elements(index) && !node.is_shared()) {
    const bool is_known = node.details && node.details->bounds;
    if (!is_known && index.size() >= node.size / kLargeShare) {
      node.ensure_details().bounds =
          exact_bounds(node, node.type, Layout::dense({node.size}, size_of(node.type)));
    }
    if (node.details && node.details->bounds) {
      const Bounds all = *node.details->bounds;
      if ((all.least >= -extent && all.most < extent) || index.is_whole()) return all;
    }
  }
  return exact_bounds(node, index.dtype.storage(), index.layout);
}

}  // namespace cx
