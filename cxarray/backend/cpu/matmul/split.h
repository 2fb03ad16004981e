#pragma once

#include <cstdint>

#include "cxarray/core/type.h"

namespace cx::cpu {

/// A batch of products of an (m, k) matrix and a (k, n) matrix.
struct MatmulShape {
  Type type;  ///< Of the result.
  int64_t batch;
  int64_t m;
  int64_t k;
  int64_t n;
  // Whether blocks of each pass through scratch that has to hold them whole.
  bool packs_left = false;
  bool packs_right = false;
  bool packs_result = false;
  double call_cost = 4096;  ///< For each block, in float32 multiply-adds within BLAS.
};

/// How products are cut into chunks. The thread count plays no part in it, and so none
/// in the result.
///
/// A chunk is one block of the result, for one span of k, in a run of products. With
/// several spans, each has a partial result of its own. A span is covered in rounds.
struct MatmulSplit {
  explicit MatmulSplit(const MatmulShape& shape);

  [[nodiscard]] int64_t chunks() const {
    return runs * spans * row_blocks * column_blocks;
  }

  // The most in one chunk.
  int64_t products;
  int64_t rows;
  int64_t columns;
  int64_t span;
  int64_t depth;  ///< The part of a span that one round covers.

  // How many of each there are.
  int64_t runs;
  int64_t row_blocks;
  int64_t column_blocks;
  int64_t spans;
  int64_t rounds;
};

}  // namespace cx::cpu
