#pragma once

// The SIMD loops for the matrix products that BLAS lacks or is slow at. They take any
// alignment, and touch no byte outside their operands.

#include <cstddef>
#include <cstdint>

#include "cxarray/core/type.h"

namespace cx::cpu {

/// One operand of a run of tiles. Distances are in bytes.
struct TileRows {
  std::byte* data;
  int64_t row_stride;
  int64_t step;  ///< From one tile to the next.
};

/// Products `out = a @ b` of one shape, each of which fits in registers. The rows of
/// `b` and of `out` are contiguous.
struct TileRun {
  TileRows a;
  TileRows b;
  TileRows out;
  int64_t a_column_stride;
  int64_t count;
  int64_t depth;
  int64_t b_row_bytes;
  bool conjugates_a;
  bool conjugates_b;
  bool accumulates;  ///< Add to `out`.
};

/// Dot products of contiguous vectors. A step is zero for a vector that all share.
struct DotRun {
  const std::byte* a;
  int64_t a_step;
  const std::byte* b;  ///< If it alone is complex, its real and then imaginary parts.
  int64_t b_step;
  std::byte* out;
  int64_t out_step;
  int64_t count;
  int64_t a_bytes;
  bool conjugates_a;
  bool conjugates_b;
  bool accumulates;  ///< Add to `out`.
};

/// The loops for one pair of operand types.
struct ProductKernels {
  static constexpr int kMostRows = 4;
  static constexpr int kWidths = 3;

  int64_t most_wide_rows;  ///< In a tile of the last width.
  /// A row of `b` in a tile of width `w` has at most `narrowest << w` bytes, and unless
  /// `w` is zero, more than half as many.
  int64_t narrowest;
  void (*tiles[kMostRows][kWidths])(const TileRun& run);  ///< By rows less one.
  void (*dots)(const DotRun& run);  ///< Null if only the left operand is complex.
};

struct ProductLoops {
  /// The types are the same, or one is the complex type of the other. The tiles for
  /// a product that `is_chained` round as `multiply_add` does.
  const ProductKernels& (*find)(Type left, Type right, bool is_chained);
  /// Up to so many times `tuning.blas_work`, a product is faster here than in BLAS.
  int64_t reach;
};

}  // namespace cx::cpu
