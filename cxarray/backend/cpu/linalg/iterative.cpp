// Eigenvalues and singular values through LAPACK.
//
// None of these hands LAPACK a matrix with an infinity or a NaN. It might loop without
// end, or print a complaint about its arguments.

#include "cxarray/backend/cpu/linalg/solver.h"

namespace cx::cpu::linalg {
namespace {

using namespace routine_option;

/// For an array that LAPACK will not touch.
template <typename T>
T* unused() {
  static T element;
  return &element;
}

/// Fills the results of a routine that did not run, and gives its status.
template <typename... T>
int refuse(const Dense<T>&... results) {
  (results.fill(not_a_number<T>()), ...);
  return kNotFinite;
}

template <typename T>
class Eigh final : public Solver {
 public:
  explicit Eigh(const Problem& problem)
      : n_(problem.n), vectors_(problem.has(kVectors)), a_(n_, n_), values_(n_) {
    double reals = 0;
    int integers = 0;
    work_ = queried_workspace<T>([&](T* work, int length) {
      call(work, length, &reals, kQuery, &integers, kQuery);
    });
    reals_ = Dense<double>(int64_t(reals));
    integers_ = Dense<int>(integers);
  }

  void run(const Item& item) noexcept override {
    const Input a = item.inputs[0];
    for_each_element(n_, n_, [&](int64_t row, int64_t column) {
      const T element = row < column ? T(0) : a.at<T>(row, column);
      a_(row, column) = row == column ? T(std::real(element)) : element;
    });
    item.results[1 + vectors_].set(0, decompose());
    values_.store(item.results[0]);
    if (vectors_) a_.store(item.results[1]);
  }

 private:
  [[nodiscard]] int decompose() const {
    if (n_ == 1 || a_.all_finite()) {
      return call(work_.data(), work_.rows(), reals_.data(), reals_.rows(),
                  integers_.data(), integers_.rows());
    }
    const int status = refuse(values_, a_);
    // Two rows take no iteration, so NumPy has no failure to report.
    return n_ == 2 ? 0 : status;
  }

  int call(T* work, int length, [[maybe_unused]] double* reals,
           [[maybe_unused]] int real_length, int* integers, int integer_length) const {
    const auto with = [&](auto... more) {
      return lapack_.heevd(vectors_ ? 'V' : 'N', 'L', n_, a_.data(), n_, values_.data(),
                           work, length, more..., integers, integer_length);
    };
    if constexpr (kIsComplex<T>) {
      return with(reals, real_length);
    } else {
      return with();
    }
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  int n_;
  bool vectors_;
  Dense<T> a_;
  Dense<double> values_;
  Dense<T> work_;
  Dense<double> reals_;
  Dense<int> integers_;
};

/// Eigenvalues as LAPACK gives them. A real routine gives all the real parts, and then
/// all the imaginary ones.
template <typename T>
struct Eigenvalues : Dense<T> {
  explicit Eigenvalues(int n) : Dense<T>(n, kIsComplex<T> ? 1 : 2) {}

  [[nodiscard]] T* imaginary_parts() const { return &(*this)(0, 1); }

  void store(Result result) const {
    for (int i = 0; i < this->rows(); ++i) {
      ComplexDouble value = (*this)(i);
      if constexpr (!kIsComplex<T>) value.imag(imaginary_parts()[i]);
      result.set(i, value);
    }
  }
};

template <typename T>
class Eig final : public Solver {
 public:
  explicit Eig(const Problem& problem)
      : n_(problem.n),
        has_vectors_(problem.has(kVectors)),
        a_(n_, n_),
        values_(n_),
        vectors_(n_, has_vectors_ ? n_ : 0),
        reals_(2 * n_),
        work_(queried_workspace<T>([&](T* work, int length) { call(work, length); })) {}

  void run(const Item& item) noexcept override {
    a_.load(item.inputs[0]);
    const int status = a_.all_finite() ? call(work_.data(), work_.rows()) : kNotFinite;
    if (status != 0) refuse(values_, vectors_);
    item.results[1 + has_vectors_].set(0, status);
    values_.store(item.results[0]);
    if (!has_vectors_) return;
    write_result(item.results[1], n_, n_,
                 [&](int64_t row, int64_t column) { return component(row, column); });
  }

 private:
  /// A real routine puts the two parts of a conjugate pair's vector in adjacent
  /// columns.
  [[nodiscard]] ComplexDouble component(int64_t row, int64_t column) const {
    if constexpr (!kIsComplex<T>) {
      const double imag = values_.imaginary_parts()[column];
      if (imag > 0 && column + 1 < n_)
        return {vectors_(row, column), vectors_(row, column + 1)};
      if (imag < 0 && column > 0)
        return {vectors_(row, column - 1), -vectors_(row, column)};
    }
    return vectors_(row, column);
  }

  int call(T* work, int length) const {
    const char job = has_vectors_ ? 'V' : 'N';
    if constexpr (kIsComplex<T>) {
      return lapack_.geev('N', job, n_, a_.data(), n_, values_.data(), unused<T>(), 1,
                          vectors_.data(), n_, work, length, reals_.data());
    } else {
      return lapack_.geev('N', job, n_, a_.data(), n_, values_.data(),
                          values_.imaginary_parts(), unused<T>(), 1, vectors_.data(),
                          n_, work, length);
    }
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  int n_;
  bool has_vectors_;
  Dense<T> a_;
  Eigenvalues<T> values_;
  Dense<T> vectors_;
  Dense<double> reals_;
  Dense<T> work_;
};

template <typename T>
class Svd final : public Solver {
 public:
  explicit Svd(const Problem& problem)
      : m_(problem.m),
        n_(problem.n),
        job_(!problem.has(kVectors) ? 'N' : (problem.has(kComplete) ? 'A' : 'S')),
        a_(m_, n_),
        values_(problem.least()),
        left_(m_, job_ == 'N' ? 0 : (job_ == 'A' ? m_ : problem.least())),
        right_(job_ == 'A' ? n_ : problem.least(), job_ == 'N' ? 0 : n_),
        reals_(real_workspace()),
        integers_(8 * problem.least()),
        work_(queried_workspace<T>([&](T* work, int length) { call(work, length); })) {}

  void run(const Item& item) noexcept override {
    a_.load(item.inputs[0]);
    item.results[job_ == 'N' ? 1 : 3].set(0, decompose());
    values_.store(item.results[0]);
    if (job_ == 'N') return;
    left_.store(item.results[1]);
    right_.store(item.results[2]);
  }

 private:
  [[nodiscard]] int decompose() const {
    if (a_.all_finite()) return call(work_.data(), work_.rows());
    const int status = refuse(values_, left_, right_);
    // NumPy fails for a NaN, and gives NaNs for an infinity.
    return std::ranges::any_of(a_, [](T x) { return x != x; }) ? status : 0;
  }

  /// The query does not report it. These are the lengths that zgesdd documents.
  [[nodiscard]] int64_t real_workspace() const {
    if (!kIsComplex<T>) return 0;
    const int64_t least = std::min(m_, n_), most = std::max(m_, n_);
    if (job_ == 'N') return 7 * least;
    return least * std::max(5 * least + 7, 2 * most + 2 * least + 1);
  }

  int call(T* work, int length) const {
    const auto with = [&](auto... more) {
      return lapack_.gesdd(job_, m_, n_, a_.data(), m_, values_.data(), left_.data(),
                           m_, right_.data(), right_.rows(), work, length, more...,
                           integers_.data());
    };
    if constexpr (kIsComplex<T>) {
      return with(reals_.data());
    } else {
      return with();
    }
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  int m_;
  int n_;
  char job_;
  Dense<T> a_;
  Dense<double> values_;
  Dense<T> left_;
  Dense<T> right_;
  Dense<double> reals_;
  Dense<int> integers_;
  Dense<T> work_;
};

template <typename T>
class LeastSquares final : public Solver {
 public:
  explicit LeastSquares(const Problem& problem)
      : m_(problem.m),
        n_(problem.n),
        k_(problem.k),
        a_(m_, n_),
        x_(std::max(m_, n_), k_),
        values_(problem.least()) {
    double reals = 0;
    int integers = 0;
    work_ = queried_workspace<T>(
        [&](T* work, int length) { call(0, work, length, &reals, &integers); });
    reals_ = Dense<double>(int64_t(reals));
    integers_ = Dense<int>(integers);
  }

  void run(const Item& item) noexcept override {
    a_.load(item.inputs[0]);
    x_.fill(0);
    x_.load(item.inputs[1], m_, k_);
    rank_ = 0;
    const int status = a_.all_finite()
                           ? call(item.inputs[2].at<double>(0), work_.data(),
                                  work_.rows(), reals_.data(), integers_.data())
                           : refuse(x_, values_);
    x_.store(item.results[0], n_, k_);
    // At full rank, the rows below the solution hold the residual, rotated.
    for (int column = 0; column < k_; ++column) {
      double sum = 0;
      for (int row = n_; row < m_; ++row) sum += std::norm(x_(row, column));
      item.results[1].set(column, sum);
    }
    item.results[2].set(0, rank_);
    values_.store(item.results[3]);
    item.results[4].set(0, status);
  }

 private:
  int call(double cutoff, T* work, int length, [[maybe_unused]] double* reals,
           int* integers) {
    const auto with = [&](auto... more) {
      return lapack_.gelsd(m_, n_, k_, a_.data(), m_, x_.data(), x_.rows(),
                           values_.data(), cutoff, &rank_, work, length, more...,
                           integers);
    };
    if constexpr (kIsComplex<T>) {
      return with(reals);
    } else {
      return with();
    }
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  int m_;
  int n_;
  int k_;
  int rank_ = 0;
  Dense<T> a_;
  Dense<T> x_;
  Dense<double> values_;
  Dense<T> work_;
  Dense<double> reals_;
  Dense<int> integers_;
};

template <typename T>
class Schur final : public Solver {
 public:
  explicit Schur(const Problem& problem)
      : n_(problem.n),
        form_(n_, n_),
        vectors_(n_, n_),
        values_(n_),
        reals_(n_),
        work_(queried_workspace<T>([&](T* work, int length) { call(work, length); })) {}

  void run(const Item& item) noexcept override {
    form_.load(item.inputs[0]);
    const int status =
        form_.all_finite() ? call(work_.data(), work_.rows()) : kNotFinite;
    if (status != 0) refuse(form_, vectors_, values_);
    form_.store(item.results[0]);
    vectors_.store(item.results[1]);
    values_.store(item.results[2]);
    item.results[3].set(0, status);
  }

 private:
  int call(T* work, int length) const {
    void* const no_selector = nullptr;
    int selected = 0;
    if constexpr (kIsComplex<T>) {
      return lapack_.gees('V', 'N', no_selector, n_, form_.data(), n_, &selected,
                          values_.data(), vectors_.data(), n_, work, length,
                          reals_.data(), unused<int>());
    } else {
      return lapack_.gees('V', 'N', no_selector, n_, form_.data(), n_, &selected,
                          values_.data(), values_.imaginary_parts(), vectors_.data(),
                          n_, work, length, unused<int>());
    }
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  int n_;
  Dense<T> form_;
  Dense<T> vectors_;
  Eigenvalues<T> values_;
  Dense<double> reals_;
  Dense<T> work_;
};

template <typename T>
class ReorderSchur final : public Solver {
 public:
  explicit ReorderSchur(const Problem& problem)
      : n_(problem.n),
        form_(n_, n_),
        vectors_(n_, n_),
        values_(n_),
        chosen_(n_),
        work_(n_) {}

  void run(const Item& item) noexcept override {
    form_.load(item.inputs[0]);
    vectors_.load(item.inputs[1]);
    for (int i = 0; i < n_; ++i) chosen_(i) = item.inputs[2].at<int32_t>(i) != 0;
    int leading = 0;
    item.results[3].set(0, has_standard_blocks() ? call(leading) : 1);
    form_.store(item.results[0]);
    vectors_.store(item.results[1]);
    item.results[2].set(0, leading);
  }

 private:
  /// LAPACK trusts a real form to have only blocks of two rows, each with a complex
  /// pair.
  [[nodiscard]] bool has_standard_blocks() const {
    if constexpr (!kIsComplex<T>) {
      for (int i = 0; i + 1 < n_; ++i) {
        const double below = form_(i + 1, i), above = form_(i, i + 1);
        if (below == 0) continue;
        const bool is_alone = i == 0 || form_(i, i - 1) == 0;
        const bool is_pair = form_(i, i) == form_(i + 1, i + 1) && above != 0 &&
                             (above < 0) != (below < 0);
        if (!is_alone || !is_pair) return false;
      }
    }
    return form_.all_finite();
  }

  int call(int& leading) const {
    double condition = 0, separation = 0;
    if constexpr (kIsComplex<T>) {
      return lapack_.trsen('N', 'V', chosen_.data(), n_, form_.data(), n_,
                           vectors_.data(), n_, values_.data(), &leading, &condition,
                           &separation, work_.data(), n_);
    } else {
      int integer_work = 0;
      return lapack_.trsen('N', 'V', chosen_.data(), n_, form_.data(), n_,
                           vectors_.data(), n_, values_.data(),
                           values_.imaginary_parts(), &leading, &condition, &separation,
                           work_.data(), n_, &integer_work, 1);
    }
  }

  const Lapack<T>& lapack_ = Lapack<T>::get();
  int n_;
  Dense<T> form_;
  Dense<T> vectors_;
  Eigenvalues<T> values_;
  Dense<int> chosen_;
  Dense<T> work_;
};

}  // namespace

std::unique_ptr<Solver> iterative_solver(const Problem& problem) {
  switch (problem.settings.routine) {
    case Routine::eigh:
      return make_solver<Eigh>(problem);
    case Routine::eig:
      return make_solver<Eig>(problem);
    case Routine::svd:
      return make_solver<Svd>(problem);
    case Routine::lstsq:
      return make_solver<LeastSquares>(problem);
    case Routine::schur:
      return make_solver<Schur>(problem);
    default:
      return make_solver<ReorderSchur>(problem);
  }
}

}  // namespace cx::cpu::linalg
