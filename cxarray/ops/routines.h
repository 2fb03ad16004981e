#pragma once

// The routines of linear algebra, and how each lays out its results.
//
// A routine works on each matrix of a batch. Its first input is m by n, and any other
// is m by k, or has m elements. It computes in double precision, as NumPy does, and
// rounds its results to the first input's.

#include <optional>
#include <string_view>
#include <vector>

#include "cxarray/core/layout.h"
#include "cxarray/core/type.h"
#include "cxarray/ops/settings.h"

namespace cx {

/// Each comment lists the results. A status is an int32, which is zero on success.
enum class Routine : uint8_t {
  solve,     ///< x (n, k), status. A zero pivot fails.
  inv,       ///< inverse (n, n), status. A zero pivot fails.
  det,       ///< determinant.
  slogdet,   ///< sign, and the real logarithm of the magnitude.
  cholesky,  ///< L (n, n), status. It reads the lower triangle, and zeroes L's upper.
};

std::string_view name_of(Routine routine);
std::optional<Routine> find_routine(std::string_view name);

struct MatrixSizes {
  int64_t m;
  int64_t n;
  int64_t k;  ///< 1 if there is no such input.
};

/// One result for the whole batch: dense, in C order, and with the batch axes first.
struct PackedResult {
  Type type;
  Shape core;      ///< Its shape for one matrix.
  int64_t offset;  ///< In the bytes that hold all the results. A multiple of 64.
};

struct PackedResults {
  std::vector<PackedResult> results;
  int64_t nbytes;
};

/// `type` is that of the first input, and `batch` is the number of matrices.
PackedResults results_of(LinalgSettings settings, Type type, MatrixSizes sizes,
                         int64_t batch);

}  // namespace cx
