// LU, Cholesky and QR through LAPACK. Infinities and NaNs simply spread through them.

#include <functional>

#include "cxarray/backend/cpu/linalg/solver.h"

namespace cx::cpu::linalg {
namespace {

using namespace routine_option;

/// `solve`, `inv`, `det`, `slogdet` and `lu_factor`.
template <typename T>
class Lu final : public Solver {
 public:
  explicit Lu(const Problem& problem)
      : routine_(problem.settings.routine),
        m_(problem.m),
        n_(problem.n),
        columns_(routine_ == Routine::inv ? n_ : problem.k),
        lu_(m_, n_),
        swaps_(problem.least()),
        x_(n_, columns_) {}

  void run(const Item& item) noexcept override {
    // A matrix that is broadcast is factored once.
    if (std::exchange(factored_, item.inputs[0].data) != item.inputs[0].data) {
      lu_.load(item.inputs[0]);
      status_ = lapack_.getrf(m_, n_, lu_.data(), m_, swaps_.data());
    }
    if (routine_ == Routine::lu_factor) return store_factors(item);
    if (routine_ == Routine::solve || routine_ == Routine::inv) return solve(item);
    Determinant<T> determinant;
    for (int i = 0; i < n_; ++i)
      determinant.multiply(swaps_(i) == i + 1 ? lu_(i, i) : -lu_(i, i));
    determinant.store(item, routine_, status_ != 0);
  }

 private:
  void store_factors(const Item& item) const {
    lu_.store(item.results[0]);
    for (int i = 0; i < swaps_.rows(); ++i) item.results[1].set(i, swaps_(i) - 1);
    item.results[2].set(0, status_);
  }

  void solve(const Item& item) const {
    if (routine_ == Routine::inv) {
      x_.fill(0);
      for (int i = 0; i < n_; ++i) x_(i, i) = 1;
    } else {
      x_.load(item.inputs[1]);
    }
    if (status_ == 0)
      lapack_.getrs('N', n_, columns_, lu_.data(), n_, swaps_.data(), x_.data(), n_);
    x_.store(item.results[0]);
    item.results[1].set(0, status_);
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  Routine routine_;
  int m_;
  int n_;
  int columns_;
  Dense<T> lu_;
  Dense<int> swaps_;  ///< Counted from 1.
  Dense<T> x_;
  const std::byte* factored_ = nullptr;
  int status_ = 0;
};

/// `lu_solve` and `solve_triangular`.
template <typename T>
class Substitution final : public Solver {
 public:
  explicit Substitution(const Problem& problem)
      : problem_(problem),
        a_(problem.n, problem.n),
        swaps_(problem.n),
        x_(problem.n, problem.k) {}

  void run(const Item& item) noexcept override {
    if (std::exchange(loaded_, item.inputs[0].data) != item.inputs[0].data)
      a_.load(item.inputs[0]);
    x_.load(item.inputs[1]);
    const bool is_lu = problem_.settings.routine == Routine::lu_solve;
    item.results[1].set(0, is_lu ? solve_lu(item.inputs[2]) : solve_triangle());
    x_.store(item.results[0]);
  }

 private:
  [[nodiscard]] int solve_lu(Input swaps) const {
    const int n = problem_.n;
    for (int i = 0; i < n; ++i) {
      const int row = swaps.at<int32_t>(i);
      if (row < 0 || row >= n) return i + 1;
      swaps_(i) = row + 1;
    }
    return lapack_.getrs(problem_.has(kTransposed) ? 'T' : 'N', n, problem_.k,
                         a_.data(), n, swaps_.data(), x_.data(), n);
  }

  [[nodiscard]] int solve_triangle() const {
    const int n = problem_.n;
    return lapack_.trtrs(problem_.has(kLower) ? 'L' : 'U', 'N',
                         problem_.has(kUnitDiagonal) ? 'U' : 'N', n, problem_.k,
                         a_.data(), n, x_.data(), n);
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  Problem problem_;
  Dense<T> a_;
  Dense<int> swaps_;
  Dense<T> x_;
  const std::byte* loaded_ = nullptr;
};

template <typename T>
class Cholesky final : public Solver {
 public:
  explicit Cholesky(const Problem& problem) : n_(problem.n), a_(n_, n_) {}

  void run(const Item& item) noexcept override {
    a_.load(item.inputs[0]);
    item.results[1].set(0, lapack_.potrf('L', n_, a_.data(), n_));
    a_.store(item.results[0], n_, n_, std::greater_equal());
  }

 private:
  const Lapack<T>& lapack_ = Lapack<T>::get();
  int n_;
  Dense<T> a_;
};

/// `qr` and `householder`.
template <typename T>
class Qr final : public Solver {
 public:
  explicit Qr(const Problem& problem)
      : problem_(problem),
        inner_(problem.has(kComplete) ? problem.m : problem.least()),
        a_(problem.m, problem.has(kVectors) ? std::max(problem.n, inner_) : problem.n),
        factors_(problem.least()) {
    const int least = problem.has(kVectors) ? wanted_for_q() : 0;
    work_ = queried_workspace<T>([&](T* work, int length) { reflect(work, length); },
                                 std::max(least, problem.n));
  }

  void run(const Item& item) noexcept override {
    a_.load(item.inputs[0], problem_.m, problem_.n);
    reflect(work_.data(), work_.rows());
    if (problem_.settings.routine == Routine::householder) {
      a_.store(item.results[0]);
      return factors_.store(item.results[1]);
    }
    a_.store(item.results[0], inner_, problem_.n, std::less_equal());
    if (!problem_.has(kVectors)) return;
    form_q(work_.data(), work_.rows());
    a_.store(item.results[1], problem_.m, inner_);
  }

 private:
  void reflect(T* work, int length) const {
    const int m = problem_.m;
    lapack_.geqrf(m, problem_.n, a_.data(), m, factors_.data(), work, length);
  }

  void form_q(T* work, int length) const {
    const int m = problem_.m;
    lapack_.ungqr(m, inner_, problem_.least(), a_.data(), m, factors_.data(), work,
                  length);
  }

  [[nodiscard]] int wanted_for_q() const {
    T wanted{};
    form_q(&wanted, kQuery);
    return int(std::real(wanted));
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  Problem problem_;
  int inner_;  ///< The columns of Q, and the rows of R.
  Dense<T> a_;
  Dense<T> factors_;
  Dense<T> work_;
};

}  // namespace

std::unique_ptr<Solver> direct_solver(const Problem& problem) {
  switch (problem.settings.routine) {
    case Routine::cholesky:
      return make_solver<Cholesky>(problem);
    case Routine::lu_solve:
    case Routine::solve_triangular:
      return make_solver<Substitution>(problem);
    case Routine::qr:
    case Routine::householder:
      return make_solver<Qr>(problem);
    default:
      return make_solver<Lu>(problem);
  }
}

}  // namespace cx::cpu::linalg
