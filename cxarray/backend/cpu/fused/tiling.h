#pragma once

// How a fused kernel's domain is cut into tiles that stay in the first-level cache.

#include <optional>

#include "cxarray/plan/traversal.h"

namespace cx::cpu {

/// No tile has more elements, so none spans more than kMaxSpans - 1 axes.
inline constexpr int64_t kMaxTileElements = 4096;
inline constexpr size_t kMaxSpans = 13;
inline constexpr int64_t kMostBlocks = 8;

/// The product of the extents of some axes.
int64_t count_along(const Shape& shape, AxisSet axes);

/// Whether a kernel's tiles have their reduced axes first.
bool reduces_rows(const Kernel& kernel);

/// A kernel with its axes in the order of a tile's planes, and merged where they can
/// be.
///
/// The reduced axes are all first or all last. A floating sum adds up blocks that
/// follow from its shape alone, so that it has the same bits whatever is fused into it.
/// A tile has a power of two of them, at most kMostBlocks.
struct Tiling : Traversal {
  /// `tile_elements` is what suits its program.
  Tiling(const Kernel& kernel, int64_t tile_elements);

  bool reduces_rows;  ///< The reduced axes come first.
  Shape tile;         ///< The extents of a whole tile.
  Order spanned;      ///< The axes on which those are above 1.
  Order stepped;  ///< The axes with several tiles, as they are visited: reduced last.
  int64_t kept_tiles = 1;
  int64_t reduced_tiles = 1;  ///< Consecutive tiles that reduce to the same elements.
  int64_t kept_elements = 1;  ///< What a whole tile reduces to.
  int64_t block = 1;          ///< How many elements a block reduces to one.
  /// For the inputs, the indices and the outputs in turn: the stride from each element
  /// of a tile to the next, if there is just one. Wraps aside.
  std::vector<std::optional<int64_t>> line_strides;

 private:
  [[nodiscard]] bool has_long_rows() const;
  void fit_blocks(int64_t elements);
  void suit_transposed_operand(int64_t elements);
  [[nodiscard]] std::optional<int64_t> line_stride(const Access& access) const;
};

/// A place in a Tiling. Moving it allocates nothing.
class Tile {
 public:
  explicit Tile(const Tiling& tiling)
      : tiling(tiling), origin(tiling.domain.size()), extent(tiling.tile) {}

  void seek(int64_t index);
  void next();

  const Tiling& tiling;
  Shape origin;
  Shape extent;
  int64_t elements = 0;
  int64_t kept_elements = 0;

 private:
  void measure();
};

}  // namespace cx::cpu
