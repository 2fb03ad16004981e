// QR and the Hermitian eigenproblem on small matrices, with inline reflections.
//
// LAPACK would spend most of its time on calls of BLAS, some of which take one lock for
// all threads. The reflectors follow its conventions, so that signs are the same. A
// matrix whose squares could overflow or underflow is left to it.

#include "cxarray/backend/cpu/linalg/solver.h"

namespace cx::cpu::linalg {
namespace {

using namespace routine_option;

constexpr int kLargest = 8;
/// A magnitude up to this, and down to its reciprocal, can be squared.
constexpr double kSafe = 0x1p450;

template <typename T>
using Column = std::array<T, kLargest>;
template <typename T>
using Columns = std::array<Column<T>, kLargest>;

/// The unitary matrix `I - factor * outer(v, conj(v))`, on the rows from `first` to
/// `end`.
template <typename T>
struct Reflector {
  /// Becomes the one whose adjoint leaves only a real number in the first of those rows
  /// of `x`, and puts that there. Returns false if `x` is too small for it.
  [[nodiscard]] bool clear_below(Column<T>& x, int first_row, int end_row) {
    first = first_row;
    end = end_row;
    const T top = x[first];
    double size = std::abs(std::imag(top));
    double squares = std::norm(top);
    for (int i = first + 1; i < end; ++i) {
      size += sum_of_parts(x[i]);
      squares += std::norm(x[i]);
    }
    factor = 0;
    if (size == 0) return true;
    if (size < 1 / kSafe) return false;
    const double image = -std::copysign(std::sqrt(squares), std::real(top));
    const T difference = top - image;
    const T scale = conjugate(difference) / std::norm(difference);
    factor = -difference / image;
    v[first] = 1;
    for (int i = first + 1; i < end; ++i) v[i] = times(x[i], scale);
    x[first] = image;
    return true;
  }

  /// The sum of `conj(v) * x`.
  [[nodiscard]] T project(const Column<T>& x) const {
    T sum = x[first];
    for (int i = first + 1; i < end; ++i) sum += times(conjugate(v[i]), x[i]);
    return sum;
  }

  void apply(Column<T>& x, bool adjoint = false) const {
    if (factor == T(0)) return;
    const T weight = times(adjoint ? conjugate(factor) : factor, project(x));
    for (int i = first; i < end; ++i) x[i] -= times(weight, v[i]);
  }

  /// Replaces those rows and columns of a Hermitian `a` with those of `adjoint @ a @
  /// self`.
  void transform(Columns<T>& a) const {
    if (factor == T(0)) return;
    Column<T> w;
    for (int i = first; i < end; ++i) w[i] = times(factor, conjugate(project(a[i])));
    const T overlap = 0.5 * times(factor, conjugate(project(w)));
    for (int i = first; i < end; ++i) w[i] -= times(overlap, v[i]);
    for (int j = first; j < end; ++j) {
      for (int i = first; i < end; ++i)
        a[j][i] -= times(v[i], conjugate(w[j])) + times(w[i], conjugate(v[j]));
    }
  }

  Column<T> v;
  T factor;
  int first;
  int end;
};

template <typename T>
class alignas(kSolverAlignment) SmallQr final : public Solver {
 public:
  explicit SmallQr(const Problem& problem)
      : problem_(problem), general_(direct_solver(problem)) {}

  void run(const Item& item) noexcept override {
    if (!reflect(item.inputs[0])) return general_->run(item);
    const int m = problem_.m, n = problem_.n, steps = problem_.least();
    const int inner = problem_.has(kComplete) ? m : steps;
    for (int row = 0; row < inner; ++row) {
      for (int column = 0; column < n; ++column)
        item.results[0].set(row * n + column, row <= column ? a_[column][row] : T(0));
    }
    if (!problem_.has(kVectors)) return;
    for (int column = 0; column < inner; ++column) {
      Column<T> q{};
      q[column] = 1;
      for (int i = std::min(column, steps - 1); i >= 0; --i) reflectors_[i].apply(q);
      for (int row = 0; row < m; ++row)
        item.results[1].set(row * inner + column, q[row]);
    }
  }

 private:
  [[nodiscard]] bool reflect(Input a) {
    const int m = problem_.m, n = problem_.n;
    double size = 0;
    for (int column = 0; column < n; ++column) {
      for (int row = 0; row < m; ++row)
        size += sum_of_parts(a_[column][row] = a.at<T>(row, column));
    }
    if (!(size < kSafe)) return false;
    for (int i = 0; i < problem_.least(); ++i) {
      if (!reflectors_[i].clear_below(a_[i], i, m)) return false;
      for (int column = i + 1; column < n; ++column)
        reflectors_[i].apply(a_[column], true);
    }
    return true;
  }

  Problem problem_;
  std::unique_ptr<Solver> general_;
  Columns<T> a_;
  std::array<Reflector<T>, kLargest> reflectors_;
};

/// Reduces to a real tridiagonal matrix, on which LAPACK iterates.
template <typename T>
class alignas(kSolverAlignment) SmallEigh final : public Solver {
 public:
  explicit SmallEigh(const Problem& problem)
      : n_(problem.n),
        has_vectors_(problem.has(kVectors)),
        general_(iterative_solver(problem)) {}

  void run(const Item& item) noexcept override {
    if (!reduce(item.inputs[0])) return general_->run(item);
    const int n = n_;
    double diagonal[kLargest], below[kLargest], work[2 * kLargest];
    double vectors[kLargest * kLargest];
    for (int i = 0; i < n; ++i) diagonal[i] = std::real(a_[i][i]);
    for (int i = 0; i + 1 < n; ++i) below[i] = std::real(a_[i][i + 1]);
    const int status = has_vectors_
                           ? lapack_.steqr('I', n, diagonal, below, vectors, n, work)
                           : lapack_.sterf(n, diagonal, below);
    item.results[1 + has_vectors_].set(0, status);
    for (int i = 0; i < n; ++i) item.results[0].set(i, diagonal[i]);
    if (!has_vectors_) return;
    for (int column = 0; column < n; ++column) {
      Column<T> x;
      for (int row = 0; row < n; ++row) x[row] = vectors[row + column * n];
      for (int i = n - 2; i >= 0; --i) reflectors_[i].apply(x);
      for (int row = 0; row < n; ++row) item.results[1].set(row * n + column, x[row]);
    }
  }

 private:
  [[nodiscard]] bool reduce(Input a) {
    double size = 0;
    for (int column = 0; column < n_; ++column) {
      size += sum_of_parts(a_[column][column] = std::real(a.at<T>(column, column)));
      for (int row = column + 1; row < n_; ++row) {
        size += sum_of_parts(a_[column][row] = a.at<T>(row, column));
        a_[row][column] = conjugate(a_[column][row]);
      }
    }
    if (!(size < kSafe && size > 1 / kSafe)) return false;
    for (int i = 0; i + 1 < n_; ++i) {
      if (!reflectors_[i].clear_below(a_[i], i + 1, n_)) return false;
      reflectors_[i].transform(a_);
    }
    return true;
  }

  const Lapack<double>& lapack_ = Lapack<double>::get();
  int n_;
  bool has_vectors_;
  std::unique_ptr<Solver> general_;
  Columns<T> a_;
  std::array<Reflector<T>, kLargest> reflectors_;
};

}  // namespace

std::unique_ptr<Solver> small_reflecting_solver(const Problem& problem) {
  if (std::max(problem.m, problem.n) > kLargest) return nullptr;
  if (problem.settings.routine == Routine::qr) return make_solver<SmallQr>(problem);
  if (problem.settings.routine == Routine::eigh) return make_solver<SmallEigh>(problem);
  return nullptr;
}

}  // namespace cx::cpu::linalg
