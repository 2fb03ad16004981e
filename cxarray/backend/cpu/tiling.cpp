#include "cxarray/backend/cpu/tiling.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>

#include "cxarray/core/options.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

constexpr int64_t kBlock = 512;
/// Rows as long as this are added one at a time, and shorter ones by halves.
constexpr int64_t kLongRow = 64;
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

/// Whether the order in which it reduces shows in how a result is rounded.
bool rounds(const Kernel& kernel) {
  const Program& program = kernel.program;
  return std::ranges::any_of(program.outputs, [&](const Output& output) {
    return output.reduces && is_inexact(program.instructions[output.value].type) &&
           info(output.op).max_ulp != 0;
  });
}

int64_t count_along(const Shape& shape, AxisSet axes) {
  int64_t product = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(axes, axis)) product *= shape[axis];
  }
  return product;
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

bool reduces_rows(const Kernel& kernel) {
  const int64_t run = reduced_run(kernel);
  return kernel.is_ordered() || (run < kShortRun && run < count(kernel.domain));
}

Tiling::Tiling(const Kernel& kernel, int64_t tile_elements)
    : Traversal(kernel, cpu::reduces_rows(kernel)),
      reduces_rows(cpu::reduces_rows(kernel)) {
  const int64_t elements =
      std::min({tile_elements, tuning.tile_elements, kMaxTileElements});
  if (!rounds(kernel)) merge_axes();
  if (rounds(kernel) || has_long_rows()) {
    fit_blocks(elements);
  } else {
    tile = Shape(domain.size(), 1);
    fill(tile, domain, elements);
    if (kernel.family != Kernel::Family::scatter) suit_transposed_operand(elements);
    block = count_along(tile, reduced);
  }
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
  for_each_access(
      [&](const Access& access) { line_strides.push_back(line_stride(access)); });
}

/// Where several axes are reduced, a tile can have only one such row.
bool Tiling::has_long_rows() const {
  return reduces_rows && reduced != 0 &&
         count_along(domain, ~reduced) >=
             (std::has_single_bit(reduced) ? kLongRow : kBlock);
}

/// A result does not depend on what else its tile keeps, so only the block is fixed.
void Tiling::fit_blocks(int64_t elements) {
  tile = Shape(domain.size(), 1);
  fill(tile, domain, std::min(kBlock, tuning.tile_elements));
  Shape bounds = domain;
  const bool long_rows = has_long_rows();
  for (size_t axis = 0; axis < domain.size(); ++axis) {
    if (long_rows || !has_axis(reduced, axis)) tile[axis] = 1;
    if (has_axis(reduced, axis)) bounds[axis] = tile[axis];
  }
  block = count(tile);
  const bool in_pieces = block < count_along(domain, reduced);
  if (reduces_rows || !in_pieces) {
    const int64_t least = long_rows || !reduces_rows ? 1 : count(bounds);
    fill(tile, bounds, std::max(elements, least));
  }
  // Only along the first reduced axis is every block but the very last a whole one.
  const size_t first = std::countr_zero(reduced);
  if (!in_pieces || count_along(tile, reduced & (reduced - 1)) <
                        count_along(domain, reduced & (reduced - 1))) {
    return;
  }
  const int64_t blocks = std::clamp<int64_t>(elements / count(tile), 1, kMostBlocks);
  tile[first] =
      std::min<int64_t>(tile[first] * std::bit_floor<uint64_t>(blocks), domain[first]);
}

std::optional<int64_t> Tiling::line_stride(const Access& access) const {
  for (size_t i = 1; i < spanned.size(); ++i) {
    const size_t inner = spanned[i];
    if (tile[inner] < domain[inner] ||
        access.strides[spanned[i - 1]] != access.strides[inner] * domain[inner]) {
      return std::nullopt;
    }
  }
  return spanned.empty() ? 0 : access.strides[spanned.back()];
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
