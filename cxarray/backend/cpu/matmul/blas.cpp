#include "cxarray/backend/cpu/matmul/blas.h"

#include <complex>
#include <string>
#include <type_traits>

#include "cxarray/backend/cpu/library.h"

namespace cx::cpu {
namespace {

// The C interface, since Fortran compilers disagree on how `dot` returns its result.
constexpr int kRowMajor = 101;
constexpr int kPlain = 111;
constexpr int kTransposed = 112;
constexpr int kAdjoint = 113;
/// An extension of OpenBLAS, which Accelerate does not promise.
constexpr int kConjugated = 114;
#ifdef __APPLE__
constexpr bool kHasConjugated = false;
#else
constexpr bool kHasConjugated = true;
#endif

/// Whether a matrix is row-major as BLAS means it, with rows that do not overlap.
bool is_row_major(const Matrix& matrix, int64_t itemsize) {
  if (matrix.columns > 1 && matrix.column_stride != itemsize) return false;
  return matrix.rows == 1 || (matrix.row_stride % itemsize == 0 &&
                              matrix.row_stride / itemsize >= matrix.columns &&
                              matrix.row_stride / itemsize <= Blas::kMaxIndex);
}

/// An acceptable matrix as BLAS takes it: row-major, and perhaps to be transposed.
template <typename T>
struct Operand {
  explicit Operand(const Matrix& matrix) : data(reinterpret_cast<T*>(matrix.data)) {
    const bool conjugated = matrix.is_conjugated;
    const bool plain = conjugated ? !is_row_major(matrix.transposed(), sizeof(T))
                                  : is_row_major(matrix, sizeof(T));
    const Matrix stored = plain ? matrix : matrix.transposed();
    form =
        conjugated ? (plain ? kConjugated : kAdjoint) : (plain ? kPlain : kTransposed);
    rows = static_cast<int>(stored.rows);
    columns = static_cast<int>(stored.columns);
    leading = rows == 1 ? columns : static_cast<int>(stored.row_stride / sizeof(T));
  }

  /// From one element to the next, if it is a vector.
  [[nodiscard]] int increment() const { return columns == 1 ? leading : 1; }

  T* data;
  int form;
  int rows;
  int columns;
  int leading;
};

/// Calls a routine whose parameters have exactly the types of `arguments`.
template <typename Result = void, typename... Arguments>
Result call(void* routine, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(routine)(arguments...);
}

/// A real factor goes by value, and a complex one by address.
template <typename T>
auto factor(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return &value;
  }
}

}  // namespace

const Blas& Blas::of(Type type) {
  static const Blas by_type[] = {Blas(Type::float32), Blas(Type::float64),
                                 Blas(Type::complex64), Blas(Type::complex128)};
  return by_type[static_cast<int>(type) - static_cast<int>(Type::float32)];
}

Blas::Blas(Type type) : type_(type) {
  std::string stem = "cblas_";
  stem += "sdcz"[static_cast<int>(type) - static_cast<int>(Type::float32)];
  dot_ = library_routine(stem + (is_complex(type) ? "dotu_sub" : "dot"));
  gemv_ = library_routine(stem + "gemv");
  gemm_ = library_routine(stem + "gemm");
}

bool Blas::accepts(const Matrix& matrix) const {
  if (reinterpret_cast<uintptr_t>(matrix.data) % size_of(real_of(type_)) != 0)
    return false;
  if (is_row_major(matrix.transposed(), size_of(type_))) return true;
  return is_row_major(matrix, size_of(type_)) &&
         (kHasConjugated || !matrix.is_conjugated);
}

template <typename T>
void Blas::multiply_as(const Matrix& a, const Matrix& b, const Matrix& out,
                       bool accumulate) const {
  const T one(1);
  const int depth = static_cast<int>(a.columns);
  const Operand<T> result(out);

  // Only gemm can conjugate a vector.
  const bool is_vector = out.rows == 1 || out.columns == 1;
  const Matrix matrix_operand = out.columns == 1 ? a : b.transposed();
  const Matrix& vector_operand = out.columns == 1 ? b : a;
  const bool needs_gemm = vector_operand.is_conjugated ||
                          (matrix_operand.is_conjugated &&
                           (out.rows == out.columns || !accepts(matrix_operand)));

  if (!is_vector || needs_gemm) {
    const Operand<T> left(a), right(b);
    const T kept(accumulate ? 1 : 0);
    call(gemm_, kRowMajor, left.form, right.form, result.rows, result.columns, depth,
         factor(one), left.data, left.leading, right.data, right.leading, factor(kept),
         result.data, result.leading);
  } else if (out.rows > 1 || out.columns > 1) {
    const Operand<T> matrix(matrix_operand);
    const Operand<T> vector(vector_operand);
    // Some versions of gemv multiply the old result by zero, which keeps a NaN.
    const int64_t length = accumulate ? 0 : out.rows * out.columns;
    for (int64_t i = 0; i < length; ++i) result.data[i * result.increment()] = T(0);
    call(gemv_, kRowMajor, matrix.form, matrix.rows, matrix.columns, factor(one),
         matrix.data, matrix.leading, vector.data, vector.increment(), factor(one),
         result.data, result.increment());
  } else {
    const Operand<T> x(a), y(b);
    T sum;
    if constexpr (std::is_floating_point_v<T>) {
      sum = call<T>(dot_, depth, x.data, x.increment(), y.data, y.increment());
    } else {
      call(dot_, depth, x.data, x.increment(), y.data, y.increment(), &sum);
    }
    *result.data = accumulate ? *result.data + sum : sum;
  }
}

void Blas::multiply(const Matrix& a, const Matrix& b, const Matrix& out,
                    bool accumulate) const {
  const auto in_use = library_in_use();
  switch (type_) {
    case Type::float32:
      return multiply_as<float>(a, b, out, accumulate);
    case Type::float64:
      return multiply_as<double>(a, b, out, accumulate);
    case Type::complex64:
      return multiply_as<std::complex<float>>(a, b, out, accumulate);
    default:
      return multiply_as<std::complex<double>>(a, b, out, accumulate);
  }
}

}  // namespace cx::cpu
