#include "cxarray/backend/cpu/tiling.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "cxarray/core/options.h"

namespace cx::cpu {
namespace {

constexpr int64_t kFixedTile = 512;
/// Folding a run of fewer elements costs more than transposing it.
constexpr int64_t kShortRun = 12;
/// The side of a tile along the axis that a transposed operand finds fastest.
constexpr int64_t kTransposedSide = 16;
/// Extents that are multiples of this fill whole vectors of any floating type.
constexpr int64_t kVectorElements = 16;

int64_t tiles_along(const Tiling& tiling, size_t axis) {
  return (tiling.domain[axis] - 1) / tiling.tile[axis] + 1;
}

std::optional<size_t> fastest_axis(const Access& access) {
  std::optional<size_t> fastest;
  for (size_t axis = 0; axis < access.strides.size(); ++axis) {
    const int64_t stride = std::abs(access.strides[axis]);
    if (stride != 0 && (!fastest || stride <= std::abs(access.strides[*fastest]))) {
      fastest = axis;
    }
  }
  return fastest;
}

bool suits_rows(const Kernel& kernel) {
  const int64_t run = reduced_run(kernel);
  return kernel.is_ordered() || (run < kShortRun && run < count(kernel.domain));
}

/// Grows `tile` from the last axis outwards, up to `elements`.
void fill(Shape& tile, const Shape& domain, int64_t elements) {
  for (size_t axis = domain.size(); axis-- > 0;) {
    int64_t room = std::max(elements / (count(tile) / tile[axis]), tile[axis]);
    if (room >= domain[axis]) {
      tile[axis] = domain[axis];
      continue;
    }
    if (room > 2 * kVectorElements) room -= room % kVectorElements;
    tile[axis] = room;
    return;
  }
}

}  // namespace

Tiling::Tiling(const Kernel& kernel, int64_t tile_elements)
    : Traversal(kernel, suits_rows(kernel)), reduces_rows(suits_rows(kernel)) {
  const bool fixed = kernel.order_shows();
  const int64_t elements = std::min(
      {fixed ? kFixedTile : tile_elements, tuning.tile_elements, kMaxTileElements});
  if (!fixed) merge_axes();
  tile = Shape(domain.size(), 1);
  fill(tile, domain, elements);
  if (!fixed && kernel.family != Kernel::Family::scatter)
    suit_transposed_operand(elements);
  for (const bool reducing : {false, true}) {
    for (size_t axis = 0; axis < domain.size(); ++axis) {
      if (has_axis(reduced, axis) != reducing) continue;
      if (tile[axis] < domain[axis]) stepped.push_back(axis);
      (reducing ? reduced_tiles : kept_tiles) *= tiles_along(*this, axis);
      if (!reducing) kept_elements *= tile[axis];
    }
  }
  for (size_t axis = 0; axis < domain.size(); ++axis) {
    if (tile[axis] > 1) spanned.push_back(axis);
  }
}

/// An operand that is fastest along an axis outside the tile would use one element of
/// each cache line.
void Tiling::suit_transposed_operand(int64_t elements) {
  std::optional<size_t> missed;
  for_each_access([&](const Access& access) {
    const std::optional<size_t> axis = fastest_axis(access);
    if (axis && access.strides.back() != 0 &&
        tile[*axis] < std::min(domain[*axis], kTransposedSide / 2)) {
      missed = axis;
    }
  });
  if (!missed) return;
  tile = Shape(domain.size(), 1);
  tile[*missed] = std::min(domain[*missed], kTransposedSide);
  fill(tile, domain, elements);
}

void Tile::seek(int64_t index) {
  for (size_t i = tiling.stepped.size(); i-- > 0;) {
    const size_t axis = tiling.stepped[i];
    const int64_t tiles = tiles_along(tiling, axis);
    origin[axis] = index % tiles * tiling.tile[axis];
    index /= tiles;
  }
  measure();
}

void Tile::next() {
  for (size_t i = tiling.stepped.size(); i-- > 0;) {
    const size_t axis = tiling.stepped[i];
    origin[axis] += tiling.tile[axis];
    if (origin[axis] < tiling.domain[axis]) break;
    origin[axis] = 0;
  }
  measure();
}

void Tile::measure() {
  elements = kept_elements = 1;
  for (const size_t axis : tiling.spanned) {
    extent[axis] = std::min(tiling.tile[axis], tiling.domain[axis] - origin[axis]);
    elements *= extent[axis];
    if (!has_axis(tiling.reduced, axis)) kept_elements *= extent[axis];
  }
}

}  // namespace cx::cpu
