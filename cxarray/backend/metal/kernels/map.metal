// The elementwise kernels. source.cpp says what `Fused` and `Arrays` hold.

#include "cxarray/backend/metal/kernels/access.h"

namespace cx {
namespace msl {

/// One thread for each element, in the order of the outputs, so that neighbouring
/// threads touch neighbouring memory.
template <typename Fused, typename Arrays>
void map_elements(constant long* words, Arrays arrays, uint thread_index) {
  using Index = typename Fused::Index;
  const Grid grid = grid_of(words);
  const Index position = Index(grid.first) + thread_index;
  if (position >= Index(grid.threads)) return;
  Fused::visit(words, arrays, locate_kept<Fused>(words, grid, position));
}

/// The padding spreads a column over the banks.
inline uint tile_cell(uint x, uint y, uint width_bits) {
  const uint cell = (y << width_bits) + x;
  return cell + cell / kBanks;
}

/// For inputs that run down the second axis while the outputs run across the first. A
/// group stages a tile of those inputs column by column, and then computes it row by
/// row.
template <typename Fused, typename Arrays>
void map_tiles(constant long* words, Arrays arrays,
               threadgroup typename Fused::Staged* tile, uint group, uint local,
               uint threads) {
  using Index = typename Fused::Index;
  using Place = typename Fused::Place;
  const Grid grid = grid_of(words);
  const uint elements = 1u << uint(Fused::kTileBits);
  const uint width_bits = uint(grid.width_bits);
  const uint height_bits = uint(Fused::kTileBits) - width_bits;
  const Place first = locate_first<Fused>(words);
  constant long* across = kept_axes<Fused>(words);
  constant long* down = across + axis_words(first);
  const Index width = Index(across[0]);
  const Index height = Index(down[0]);

  const Index tiles_across = ((width - 1) >> width_bits) + 1;
  const Index tiles_down = ((height - 1) >> height_bits) + 1;
  const Index number = Index(grid.first) / threads + group;
  const Index strip = number / tiles_across;
  const Index layer = strip / tiles_down;
  const Index left = (number - strip * tiles_across) << width_bits;
  const Index top = (strip - layer * tiles_down) << height_bits;
  const Place origin =
      move_along(first, down + axis_words(first), int(grid.kept_rank) - 2, layer);

  for (uint i = local; i < elements; i += threads) {
    const uint x = i >> height_bits;
    const uint y = i - (x << height_bits);
    if (left + x >= width || top + y >= height) continue;
    const Place row = move_along(origin, down, 1, top + y);
    tile[tile_cell(x, y, width_bits)] =
        Fused::stage(arrays, move_along(row, across, 1, left + x));
  }
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  for (uint i = local; i < elements; i += threads) {
    const uint y = i >> width_bits;
    const uint x = i - (y << width_bits);
    if (left + x >= width || top + y >= height) continue;
    const Place row = move_along(origin, down, 1, top + y);
    const typename Fused::Staged staged = tile[tile_cell(x, y, width_bits)];
    Fused::visit(words, arrays, move_along(row, across, 1, left + x), staged);
  }
}

}  // namespace msl
}  // namespace cx
