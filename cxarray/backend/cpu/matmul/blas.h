#pragma once

#include <climits>
#include <cstdint>

#include "cxarray/backend/cpu/matmul/blocks.h"

namespace cx::cpu {

/// The platform's BLAS for one floating or complex type: OpenBLAS, kept to the calling
/// thread, or Accelerate. Several threads may use it at once.
class Blas {
 public:
  /// The most for an extent, and for a stride in elements.
  static constexpr int64_t kMaxIndex = INT_MAX;

  /// Loads the library on first use, under the graph lock. Raises RuntimeError.
  static const Blas& of(Type type);

  /// Whether BLAS can read any block of `matrix` where it lies, conjugated if it says
  /// so.
  [[nodiscard]] bool accepts(const Matrix& matrix) const;

  /// Sets `out` to `a @ b`, or adds that to it. All three must be acceptable, with no
  /// extent past kMaxIndex, and the rows of `out` must be contiguous.
  void multiply(const Matrix& a, const Matrix& b, const Matrix& out,
                bool accumulate) const;

 private:
  explicit Blas(Type type);

  template <typename T>
  void multiply_as(const Matrix& a, const Matrix& b, const Matrix& out,
                   bool accumulate) const;

  Type type_;
  void* dot_;
  void* gemv_;
  void* gemm_;
};

}  // namespace cx::cpu
