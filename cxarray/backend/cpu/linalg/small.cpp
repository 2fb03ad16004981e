// Elimination on matrices so small that a call of LAPACK would cost more than the work.

#include "cxarray/backend/cpu/linalg/solver.h"

namespace cx::cpu::linalg {
namespace {

constexpr int kLargest = 12;
constexpr int kLargestComplexInverse = 8;
/// As a size: any up to kLargest, known only at run time.
constexpr int kAnySize = 0;

/// Divides many numbers by one. It takes no reciprocal, which could overflow, and which
/// would not leave an exact zero where a row repeats another.
template <typename T>
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(T x) : x_(x) {}
  [[nodiscard]] T divide(T numerator) const { return numerator / x_; }

 private:
  T x_;
};

/// Smith's method: the numerator and the divisor are both multiplied by the divisor's
/// conjugate over its larger part.
template <>
class Divisor<ComplexDouble> {
 public:
  Divisor() = default;
  explicit Divisor(ComplexDouble z) {
    const double larger = std::max(std::abs(z.real()), std::abs(z.imag()));
    real_ = z.real() / larger;
    imag_ = -z.imag() / larger;
    size_ = z.real() * real_ - z.imag() * imag_;
  }
  [[nodiscard]] ComplexDouble divide(ComplexDouble numerator) const {
    return times(numerator, {real_, imag_}) / size_;
  }

 private:
  double real_;
  double imag_;
  double size_;
};

/// `solve`, `inv`, `det` and `slogdet`, by LU with partial pivoting.
template <typename T, int kSize>
class alignas(kSolverAlignment) SmallLu final : public Solver {
 public:
  explicit SmallLu(const Problem& problem) : problem_(problem) {}

  void run(const Item& item) noexcept override {
    // A matrix that is broadcast is factored once.
    if (std::exchange(factored_, item.inputs[0].data) != item.inputs[0].data)
      factor(item.inputs[0]);
    const Routine routine = problem_.settings.routine;
    if (routine == Routine::det || routine == Routine::slogdet) {
      Determinant<T> determinant;
      determinant.multiply(swaps_ % 2 ? -1 : 1);
      for (int i = 0; i < size(); ++i) determinant.multiply(lu_[i][i]);
      return determinant.store(item, routine, status_ != 0);
    }
    item.results[1].set(0, status_);
    if (routine == Routine::inv) {
      return solve_columns<kSize>(item, 0, size(), size(),
                                  [](int row, int column) { return T(row == column); });
    }
    const Input b = item.inputs[1];
    const auto element = [&](int row, int column) { return b.at<T>(row, column); };
    const int k = problem_.k;
    int column = 0;
    for (; k - column >= kBlock; column += kBlock)
      solve_columns<kBlock>(item, column, kBlock, k, element);
    for (; column < k; ++column) solve_columns<1>(item, column, 1, k, element);
  }

 private:
  static constexpr int kRoom = kSize == kAnySize ? kLargest : kSize;
  /// Right-hand sides that are solved together.
  static constexpr int kBlock = 4;

  [[nodiscard]] int size() const { return kSize == kAnySize ? problem_.n : kSize; }

  void factor(Input a) {
    const int n = size();
    for (int row = 0; row < n; ++row) {
      rows_[row] = row;
      for (int column = 0; column < n; ++column)
        lu_[row][column] = a.at<T>(row, column);
    }
    status_ = swaps_ = 0;
#pragma GCC unroll 4
    for (int step = 0; step < n; ++step) {
      int pivot = step;
      double largest = sum_of_parts(lu_[step][step]);
      double total = largest;
      for (int row = step + 1; row < n; ++row) {
        const double magnitude = sum_of_parts(lu_[row][step]);
        pivot += (magnitude > largest) * (row - pivot);
        largest = std::max(largest, magnitude);
        total += magnitude;
      }
      // A NaN among zeros spreads, rather than making the matrix singular.
      if (total == 0 && status_ == 0) status_ = step + 1;
      // Swapping a row with itself costs less than a branch that cannot be predicted.
      swaps_ += pivot != step;
      std::swap(rows_[step], rows_[pivot]);
      for (int column = 0; column < n; ++column)
        std::swap(lu_[step][column], lu_[pivot][column]);

      const Divisor<T> divisor = pivots_[step] = Divisor<T>(lu_[step][step]);
      for (int row = step + 1; row < n; ++row) {
        const T multiplier = lu_[row][step] = divisor.divide(lu_[row][step]);
        for (int column = step + 1; column < n; ++column)
          lu_[row][column] -= times(multiplier, lu_[step][column]);
      }
    }
  }

  /// Solves for `width` of the `k` columns. `kWidth` is that, or else kAnySize.
  template <int kWidth>
  void solve_columns(const Item& item, int first, int width, int64_t k, auto b) {
    if constexpr (kWidth != kAnySize) width = kWidth;
    const int n = size();
    T x[kRoom][kWidth == kAnySize ? kRoom : kWidth];
    const auto eliminate = [&](int row, int known) {
      const T factor = lu_[row][known];
      for (int i = 0; i < width; ++i) x[row][i] -= times(factor, x[known][i]);
    };
#pragma GCC unroll 4
    for (int row = 0; row < n; ++row) {
      for (int i = 0; i < width; ++i) x[row][i] = b(rows_[row], first + i);
      for (int known = 0; known < row; ++known) eliminate(row, known);
    }
    const Result result = item.results[0];
#pragma GCC unroll 4
    for (int row = n - 1; row >= 0; --row) {
      for (int known = n - 1; known > row; --known) eliminate(row, known);
      for (int i = 0; i < width; ++i) {
        x[row][i] = pivots_[row].divide(x[row][i]);
        result.set(row * k + first + i, x[row][i]);
      }
    }
  }

  Problem problem_;
  const std::byte* factored_ = nullptr;
  T lu_[kRoom][kRoom];
  Divisor<T> pivots_[kRoom];
  int rows_[kRoom];  ///< The row of the input that each row of the factors came from.
  int swaps_ = 0;
  int status_ = 0;
};

template <typename T, int kSize>
class alignas(kSolverAlignment) SmallCholesky final : public Solver {
 public:
  explicit SmallCholesky(const Problem& problem) : size_(problem.n) {}

  void run(const Item& item) noexcept override {
    const int n = kSize == kAnySize ? size_ : kSize;
    const Input a = item.inputs[0];
    const Result result = item.results[0];
    int status = 0;
#pragma GCC unroll 4
    for (int column = 0; column < n; ++column) {
      const auto reduced = [&](int row) {
        T sum = a.at<T>(row, column);
        for (int i = 0; i < column; ++i)
          sum -= times(lower_[row][i], conjugate(lower_[column][i]));
        return sum;
      };
      const double square = std::real(reduced(column));
      // As in NumPy, a NaN spreads and is no failure.
      if (square <= 0 && status == 0) status = column + 1;
      const double root = std::sqrt(square);
      result.set(column * n + column, T(root));
      for (int row = column + 1; row < n; ++row) {
        lower_[row][column] = reduced(row) / root;
        result.set(row * n + column, lower_[row][column]);
        result.set(column * n + row, T(0));
      }
    }
    item.results[1].set(0, status);
  }

 private:
  static constexpr int kRoom = kSize == kAnySize ? kLargest : kSize;

  int size_;
  T lower_[kRoom][kRoom];
};

template <template <typename, int> class Kind, typename T>
std::unique_ptr<Solver> of_size(const Problem& problem) {
  if (problem.n == 2) return std::make_unique<Kind<T, 2>>(problem);
  if (problem.n == 3) return std::make_unique<Kind<T, 3>>(problem);
  if (problem.n == 4) return std::make_unique<Kind<T, 4>>(problem);
  return std::make_unique<Kind<T, kAnySize>>(problem);
}

template <template <typename, int> class Kind>
std::unique_ptr<Solver> of_type(const Problem& problem) {
  return is_complex(problem.type) ? of_size<Kind, ComplexDouble>(problem)
                                  : of_size<Kind, double>(problem);
}

}  // namespace

std::unique_ptr<Solver> small_eliminating_solver(const Problem& problem) {
  const Routine routine = problem.settings.routine;
  const bool is_costly = routine == Routine::inv && is_complex(problem.type);
  const int largest = is_costly ? kLargestComplexInverse : kLargest;
  if (routine > Routine::cholesky || problem.n > largest) return nullptr;
  return routine == Routine::cholesky ? of_type<SmallCholesky>(problem)
                                      : of_type<SmallLu>(problem);
}

}  // namespace cx::cpu::linalg
