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

/// Each comment lists the results, where r is the lesser of m and n. A status is an
/// int32, which is zero on success. After a failure the other results mean nothing.
enum class Routine : uint8_t {
  solve,     ///< x (n, k), status. A zero pivot fails.
  inv,       ///< inverse (n, n), status. A zero pivot fails.
  det,       ///< determinant.
  slogdet,   ///< sign, and the real logarithm of the magnitude.
  cholesky,  ///< L (n, n), status. It reads the lower triangle, and zeroes L's upper.
  /// L and U together (m, n), the int32 row that each row swapped with (r), status.
  /// A zero pivot sets the status, but the factors are good.
  lu_factor,
  /// x (n, k), status. It takes the factors, b and the swaps. A swap out of range
  /// fails.
  lu_solve,
  solve_triangular,  ///< x (n, k), status. A zero on the diagonal fails.
  qr,                ///< R (r, n), and with kVectors Q (m, r).
  householder,       ///< R above the reflectors (m, n), and their factors (r).
  /// Real values (n), with kVectors the vectors (n, n), status. It reads the lower
  /// triangle.
  eigh,
  eig,  ///< Complex values (n), with kVectors complex vectors (n, n), status.
  svd,  ///< Real values (r), with kVectors U (m, r) and Vh (r, n), status.
  /// x (n, k), real residuals (k), int32 rank, real singular values (r), status. It
  /// takes a, b and a float64 cutoff, which is the first of m.
  lstsq,
  schur,  ///< T (n, n), Z (n, n), complex eigenvalues (n), status.
  /// T (n, n), Z (n, n), the int32 number of chosen eigenvalues, which now lead,
  /// status. It takes T, Z and an int32 for each eigenvalue, which chooses it unless it
  /// is zero.
  reorder_schur,
};

/// The bits of `LinalgSettings::options`.
namespace routine_option {
inline constexpr uint8_t kVectors = 1;
inline constexpr uint8_t kComplete = 2;  ///< Q, U and Vh are square, and R has m rows.
inline constexpr uint8_t kLower = 4;     ///< Of `solve_triangular`.
inline constexpr uint8_t kUnitDiagonal = 8;  ///< Of `solve_triangular`.
inline constexpr uint8_t kTransposed = 16;   ///< Of `lu_solve`.
}  // namespace routine_option

/// The status with which eigh, eig, svd, lstsq and schur refuse an infinity or a NaN.
inline constexpr int32_t kNotFinite = -1;

/// What a routine takes.
struct Signature {
  enum class Second : uint8_t { none, any_columns, square };

  std::string_view name;
  bool square = true;            ///< Whether the first input must be.
  Second second = Second::none;  ///< It has the type of the first.
  std::optional<Type> third{};   ///< It has m elements.
  uint8_t options = 0;           ///< The bits that it knows.

  [[nodiscard]] size_t inputs() const {
    return size_t{1} + (second != Second::none) + third.has_value();
  }
};

inline constexpr size_t kMostRoutineInputs = 3;
inline constexpr size_t kMostRoutineResults = 5;

const Signature& signature_of(Routine routine);
std::string_view name_of(Routine routine);
std::optional<Routine> find_routine(std::string_view name);

struct MatrixSizes {
  int64_t m;
  int64_t n;
  int64_t k;  ///< 1 if there is no such input.
};

/// Whether LAPACK's 32-bit integers can count the elements of each matrix, and of the
/// workspace.
bool fits_lapack(LinalgSettings settings, MatrixSizes sizes);

/// Roughly the work for one matrix, in fused additions. The sizes must fit LAPACK.
int64_t routine_work(Routine routine, MatrixSizes sizes);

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
