#pragma once

// What the routines of linear algebra share: their operands, results and workspace.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <numbers>

#include "cxarray/backend/cpu/linalg/lapack.h"
#include "cxarray/core/buffer.h"
#include "cxarray/core/element.h"
#include "cxarray/ops/routines.h"

namespace cx::cpu::linalg {

/// What the matrices of a batch have in common.
struct Problem {
  LinalgSettings settings;
  Type type;
  int m;
  int n;
  int k;

  [[nodiscard]] bool has(uint8_t option) const { return settings.options & option; }
  [[nodiscard]] int least() const { return std::min(m, n); }
};

/// `double` or `ComplexDouble`, as an array in single precision holds it.
template <typename T>
using Single = std::conditional_t<kIsComplex<T>, std::complex<float>, float>;

/// An input matrix, at any address and with any strides.
struct Input {
  const std::byte* data;
  int64_t row_stride;
  int64_t column_stride;
  bool is_single;

  template <typename T>
  [[nodiscard, gnu::always_inline]] T at(int64_t row, int64_t column = 0) const {
    const std::byte* element = data + row * row_stride + column * column_stride;
    if constexpr (!std::is_integral_v<T>) {
      if (is_single) return T(read_element<Single<T>>(element));
    }
    return read_element<T>(element);
  }
};

/// A result for one matrix, in C order.
struct Result {
  std::byte* data;
  bool is_single;

  template <typename T>
  [[gnu::always_inline]] void set(int64_t index, T value) const {
    if constexpr (!std::is_integral_v<T>) {
      if (is_single)
        return write_element(data + index * sizeof(Single<T>), Single<T>(value));
    }
    write_element(data + index * sizeof(T), value);
  }
};

/// One member of the batch.
struct Item {
  std::array<Input, kMostRoutineInputs> inputs;
  std::array<Result, kMostRoutineResults> results;
};

/// Runs a routine on one thread, in a workspace of its own. Make it and destroy it
/// under the graph lock.
class Solver {
 public:
  virtual ~Solver() = default;
  /// Writes every element of every result, even if it fails.
  virtual void run(const Item& item) noexcept = 0;
};

/// Of a Solver that holds its workspace itself, so that threads share no cache line.
inline constexpr size_t kSolverAlignment = 128;

/// Each is null unless it has inline code for the routine, and for matrices of this
/// size.
std::unique_ptr<Solver> small_eliminating_solver(const Problem& problem);
std::unique_ptr<Solver> small_reflecting_solver(const Problem& problem);
/// For the routines up to `householder`, which take a fixed number of steps.
std::unique_ptr<Solver> direct_solver(const Problem& problem);
/// For the others.
std::unique_ptr<Solver> iterative_solver(const Problem& problem);

template <template <typename> class Kind>
std::unique_ptr<Solver> make_solver(const Problem& problem) {
  if (is_complex(problem.type)) return std::make_unique<Kind<ComplexDouble>>(problem);
  return std::make_unique<Kind<double>>(problem);
}

template <typename T>
T not_a_number() {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  if constexpr (kIsComplex<T>) {
    return {kNan, kNan};
  } else {
    return kNan;
  }
}

inline bool is_finite(double x) { return std::isfinite(x); }
inline bool is_finite(ComplexDouble z) {
  return is_finite(z.real()) && is_finite(z.imag());
}

inline double conjugate(double x) { return x; }
inline ComplexDouble conjugate(ComplexDouble z) { return std::conj(z); }

/// The magnitude by which LAPACK chooses pivots.
inline double sum_of_parts(double x) { return std::abs(x); }
inline double sum_of_parts(ComplexDouble z) {
  return std::abs(z.real()) + std::abs(z.imag());
}

/// The plain formula, without the recovery of infinities that `std::complex` attempts.
inline double times(double a, double b) { return a * b; }
inline ComplexDouble times(ComplexDouble a, ComplexDouble b) {
  return {a.real() * b.real() - a.imag() * b.imag(),
          a.real() * b.imag() + a.imag() * b.real()};
}

/// Visits a matrix in strips of columns, so that a transposing copy stays in the cache.
[[gnu::always_inline]] inline void for_each_element(int64_t rows, int64_t columns,
                                                    auto visit) {
  constexpr int64_t kStrip = 8;
  int64_t left = 0;
  for (; left + kStrip <= columns; left += kStrip) {
    for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < kStrip; ++i) visit(row, left + i);
    }
  }
  for (; left < columns; ++left) {
    for (int64_t row = 0; row < rows; ++row) visit(row, left);
  }
}

/// Sets a result of `rows` by `columns` to `element(row, column)`. A result may alias
/// anything as far as the compiler knows, so `element` should capture by value.
void write_result(Result result, int64_t rows, int64_t columns, auto element) {
  const auto write = [&](auto is_single) {
    for_each_element(columns, rows, [=](int64_t column, int64_t row) {
      Result{result.data, is_single}.set(row * columns + column, element(row, column));
    });
  };
  result.is_single ? write(std::true_type()) : write(std::false_type());
}

/// Workspace, as a column-major matrix or a vector.
template <typename T>
class Dense {
 public:
  Dense() = default;
  explicit Dense(int64_t rows, int64_t columns = 1)
      : buffer_(Buffer::allocate(std::max<int64_t>(rows * columns, 1) * sizeof(T))),
        data_(reinterpret_cast<T*>(buffer_->host())),
        rows_(int(rows)),
        columns_(int(columns)) {}

  [[nodiscard]] T* data() const { return data_; }
  /// Also LAPACK's leading dimension.
  [[nodiscard]] int rows() const { return rows_; }
  T& operator()(int64_t row, int64_t column = 0) const {
    return data_[row + column * rows_];
  }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + int64_t{rows_} * columns_; }

  void fill(T value) const { std::fill(begin(), end(), value); }
  [[nodiscard]] bool all_finite() const {
    return std::all_of(begin(), end(), [](T x) { return is_finite(x); });
  }

  /// Fills its first rows and columns.
  void load(Input input, int64_t rows, int64_t columns) const {
    const auto read = [&, to = data_, height = int64_t{rows_}](auto is_single) {
      const Input from{input.data, input.row_stride, input.column_stride, is_single};
      for_each_element(rows, columns, [=](int64_t row, int64_t column) {
        to[row + column * height] = from.at<T>(row, column);
      });
    };
    input.is_single ? read(std::true_type()) : read(std::false_type());
  }
  void load(Input input) const { load(input, rows_, columns_); }

  /// Writes out its first rows and columns, with zeros where `keeps(row, column)`
  /// fails.
  void store(Result result, int64_t rows, int64_t columns, auto keeps) const {
    write_result(
        result, rows, columns,
        [keeps, from = data_, height = int64_t{rows_}](int64_t row, int64_t column) {
          return keeps(row, column) ? from[row + column * height] : T(0);
        });
  }
  void store(Result result, int64_t rows, int64_t columns) const {
    store(result, rows, columns, [](int64_t, int64_t) { return true; });
  }
  void store(Result result) const { store(result, rows_, columns_); }

 private:
  Ref<Buffer> buffer_;
  T* data_ = nullptr;
  int rows_ = 0;
  int columns_ = 0;
};

/// The length of workspace that makes a routine only report, in its first element, the
/// length that it wants.
inline constexpr int kQuery = -1;

/// Workspace as long as `call(work, length)` asks for, and at least `least` long.
template <typename T>
Dense<T> queried_workspace(auto call, int least = 1) {
  T wanted{};
  call(&wanted, kQuery);
  return Dense<T>(std::max(int64_t(std::real(wanted)), int64_t{least}));
}

/// A product of pivots that keeps its exponent apart, so that it overflows or
/// underflows only if the determinant does.
template <typename T>
class Determinant {
 public:
  [[gnu::always_inline]] void multiply(T factor) {
    const T product = times(fraction_, factor);
    const double size = sum_of_parts(product);
    if (size > kLeast && size < 1 / kLeast) [[likely]] {
      fraction_ = product;
    } else {
      fraction_ = times(normalized(fraction_), normalized(factor));
    }
  }

  /// Writes the results of `det` or of `slogdet`.
  void store(const Item& item, Routine routine, bool is_singular) const {
    if (routine == Routine::det) {
      if (is_singular) return item.results[0].set(0, T(0));
      return item.results[0].set(0,
                                 exponent_ ? scaled(fraction_, exponent_) : fraction_);
    }
    const double magnitude = is_singular ? 0 : std::abs(fraction_);
    T sign = std::real(fraction_) < 0 ? -1 : 1;
    if constexpr (kIsComplex<T>) sign = fraction_ / magnitude;
    item.results[0].set(0, is_singular ? T(0) : sign);
    item.results[1].set(0, std::log(magnitude) + exponent_ * std::numbers::ln2);
  }

 private:
  static constexpr double kLeast = 0x1p-500;

  static T scaled(T x, int exponent) {
    if constexpr (kIsComplex<T>) {
      return {std::ldexp(x.real(), exponent), std::ldexp(x.imag(), exponent)};
    } else {
      return std::ldexp(x, exponent);
    }
  }

  /// Moves the exponent of `x` into the product's.
  T normalized(T x) {
    if (x == T(0) || !is_finite(x)) return x;
    const int exponent =
        std::ilogb(std::max(std::abs(std::real(x)), std::abs(std::imag(x))));
    exponent_ += exponent;
    return scaled(x, -exponent);
  }

  T fraction_ = 1;
  int exponent_ = 0;  ///< A matrix that fits LAPACK has too few rows to overflow it.
};

}  // namespace cx::cpu::linalg
