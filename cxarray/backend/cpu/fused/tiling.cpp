#include "cxarray/backend/cpu/fused/tiling.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "cxarray/core/cache_line.h"
#include "cxarray/core/options.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

constexpr int64_t kBlock = 512;
/// Rows as long as this are added one at a time, and shorter ones by halves.
constexpr int64_t kLongRow = 64;
/// Folding a run of fewer elements costs more than transposing it.
constexpr int64_t kShortRun = 12;
/// The bytes that a tile takes from each place in a transposed operand.
constexpr int64_t kLongestRun = 128;
constexpr int64_t kShortestRun = 32;
/// What those runs must leave of a tile for its last axes.
constexpr int64_t kLeastRow = 16;
/// Long rows repay a tile that is so many times larger, though it outgrows the cache.
constexpr int64_t kTransposedGrowth = 4;
/// Copying this much takes as long as it does to start an instruction on a tile.
constexpr int64_t kCallBytes = 384;
/// Extents that are multiples of this fill whole vectors of any floating type.
constexpr int64_t kVectorElements = 16;

int64_t tiles_along(const Tiling& tiling, size_t axis) {
  return (tiling.domain[axis] - 1) / tiling.tile[axis] + 1;
}

/// Whether a tile would use much less of the cache lines that it touches than a pass
/// along the array's own fastest axis does.
bool wastes_lines(const Access& access, const Shape& tile) {
  int64_t least = kCacheLine;
  int64_t run = 0;
  int64_t runs = 1;
  for (size_t axis = 0; axis < tile.size(); ++axis) {
    const int64_t stride = std::abs(access.strides[axis]);
    if (stride >= kCacheLine) {
      runs *= tile[axis];
    } else if (stride != 0) {
      least = std::min(least, stride);
      run += stride * (tile[axis] - 1);
    }
  }
  return 2 * runs * std::max(run + least, kCacheLine) > 3 * count(tile) * least;
}

/// The least tile that takes runs of `bytes` from each access. They take turns to
/// double their runs, so that each has a share if `elements` are too few for them all.
Shape sides_for(const std::vector<const Access*>& accesses, const Shape& domain,
                int64_t bytes, int64_t elements) {
  Shape sides(domain.size(), 1);
  for (int64_t run = 2; run <= bytes; run *= 2) {
    for (const Access* access : accesses) {
      Shape grown = sides;
      for (size_t axis = 0; axis < domain.size(); ++axis) {
        const int64_t stride = std::abs(access->strides[axis]);
        if (stride == 0) continue;
        grown[axis] = std::clamp(divide_up(run, stride), sides[axis], domain[axis]);
      }
      if (count(grown) <= elements) sides = grown;
    }
  }
  return sides;
}

/// Several rows of a slice or a broadcast must be copied into a plane, but one is read
/// where it lies. This gives one row of the tile if that repays the further calls.
Shape rows_or_row(const Program& program, const Tiling& tiling) {
  const Shape& tile = tiling.tile;
  if (tile.size() < 2) return tile;
  const size_t last = tile.size() - 1;
  Shape row(tile.size(), 1);
  row[last] = tile[last];
  int64_t saved = 0;  // Bytes for each element.
  for (const Instruction& instruction : program.instructions) {
    if (instruction.code != Code::load) continue;
    const Access& access = tiling.inputs[instruction.args[0]];
    if (wastes_lines(access, row)) return tile;
    const int64_t size = size_of(instruction.type);
    const int64_t step = access.strides[last];
    const bool in_place = step == 0 || step == size;
    if (in_place && access.strides[last - 1] != step * row[last]) saved += size;
  }
  return saved * row[last] >= kCallBytes * std::ssize(program.instructions) ? row
                                                                            : tile;
}

/// Whether the order in which it reduces shows in how a result is rounded.
bool rounds(const Kernel& kernel) {
  const Program& program = kernel.program;
  return std::ranges::any_of(program.outputs, [&](const Output& output) {
    return output.reduces && is_inexact(program.instructions[output.value].type) &&
           info(output.op).max_ulp != 0;
  });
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
    // A tile of whole vectors is computed in place, which is worth a quarter of it.
    const int64_t inner = count(tile) / tile[axis];
    const int64_t spare = room % (kVectorElements / std::gcd(inner, kVectorElements));
    if (spare <= room / 4) room -= spare;
    tile[axis] = room;
    return;
  }
}

}  // namespace

int64_t count_along(const Shape& shape, AxisSet axes) {
  int64_t product = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(axes, axis)) product *= shape[axis];
  }
  return product;
}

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
    if (reduced == 0) tile = rows_or_row(kernel.program, *this);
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

/// Gives the tile the axes along which such operands are fastest.
void Tiling::suit_transposed_operand(int64_t elements) {
  std::vector<const Access*> transposed;
  for_each_access([&](const Access& access) {
    if (wastes_lines(access, tile)) transposed.push_back(&access);
  });
  if (transposed.empty()) return;
  const int64_t most = std::min(kTransposedGrowth * elements, kMaxTileElements);
  // Whole rows matter more than long runs, since they keep the other operands dense.
  for (int64_t run = kLongestRun; run >= kShortestRun; run /= 2) {
    tile = sides_for(transposed, domain, run, elements / kLeastRow);
    if (count(tile) / tile.back() <= most / domain.back()) {
      tile.back() = domain.back();
      return fill(tile, domain, std::max(elements, count(tile)));
    }
  }
  tile = sides_for(transposed, domain, kLongestRun, elements / kLeastRow);
  fill(tile, domain, most);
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
