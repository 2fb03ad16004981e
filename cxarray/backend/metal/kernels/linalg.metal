// Factorisations of small matrices, in double-single whatever the elements are.
// linalg.cpp defines `Factors`.
//
// A team of n threads holds a matrix in threadgroup memory. Nothing overflows or
// underflows before it is stored, and no loop's length depends on the data.

#include "cxarray/backend/metal/kernels/matrices.h"
#include "cxarray/backend/metal/kernels/split_numbers.h"

namespace cx {
namespace msl {

// Real and complex numbers alike

inline DoubleSingle widened(float x) { return to_split(SoftDouble(x)); }

inline DoubleSingle widened(Binary64 x) { return to_split(SoftDouble(x)); }

template <typename T>
Complex<DoubleSingle> widened(Complex<T> z) {
  return {widened(z.re), widened(z.im)};
}

inline void store(device float* to, DoubleSingle x) { *to = float(to_number(x)); }

inline void store(device Binary64* to, DoubleSingle x) {
  *to = to_stored(to_number(x));
}

template <typename T>
void store(device Complex<T>* to, Complex<DoubleSingle> z) {
  store(&to->re, z.re);
  store(&to->im, z.im);
}

/// A number of the same type as the first argument.
inline DoubleSingle like(DoubleSingle, DoubleSingle re, DoubleSingle) { return re; }

inline Complex<DoubleSingle> like(Complex<DoubleSingle>, DoubleSingle re,
                                  DoubleSingle im) {
  return {re, im};
}

template <typename Number>
Number from_real(DoubleSingle x) {
  return like(Number(), x, DoubleSingle(0.0f));
}

/// What fills a result that has failed.
template <typename Number>
Number not_a_number() {
  const DoubleSingle nan = scalar::Traits<DoubleSingle>::nan();
  return like(Number(), nan, nan);
}

inline DoubleSingle real_part(DoubleSingle x) { return x; }
inline DoubleSingle real_part(Complex<DoubleSingle> z) { return z.re; }

inline DoubleSingle conjugated(DoubleSingle x) { return x; }
inline Complex<DoubleSingle> conjugated(Complex<DoubleSingle> z) {
  return scalar::conjugate(z);
}

/// The size by which LAPACK chooses a pivot.
inline DoubleSingle pivot_size(DoubleSingle x) { return scalar::abs(x); }
inline DoubleSingle pivot_size(Complex<DoubleSingle> z) {
  return scalar::abs(z.re) + scalar::abs(z.im);
}

inline DoubleSingle modulus(DoubleSingle x) { return scalar::abs(x); }
inline DoubleSingle modulus(Complex<DoubleSingle> z) {
  return scalar::sqrt(z.re * z.re + z.im * z.im);
}

/// As in NumPy, that of a real NaN is 1.
inline DoubleSingle direction(DoubleSingle x) {
  return DoubleSingle(x.high < 0.0f ? -1.0f : 1.0f);
}
inline Complex<DoubleSingle> direction(Complex<DoubleSingle> z) {
  return scalar::divide_parts(z, modulus(z));
}

inline DoubleSingle over(DoubleSingle a, DoubleSingle b) { return a / b; }
inline Complex<DoubleSingle> over(Complex<DoubleSingle> a, DoubleSingle b) {
  return scalar::divide_parts(a, b);
}
/// It is exactly 1 if they are equal, so that a repeated row cancels.
inline Complex<DoubleSingle> over(Complex<DoubleSingle> a, Complex<DoubleSingle> b) {
  const Complex<DoubleSingle> d = scalar::quick_direction(b);
  return over(scalar::times_conjugate(a, d), scalar::times_conjugate(b, d).re);
}

template <typename Number>
Number minus_product(Number x, Number a, Number b) {
  return scalar::subtract(x, scalar::multiply(a, b));
}

inline bool is_short(DoubleSingle x) { return x.low == 0.0f; }
inline bool is_short(Complex<DoubleSingle> z) {
  return is_short(z.re) && is_short(z.im);
}

/// `difference`, unless the rounding of a quotient and a product could explain it.
inline DoubleSingle significant(DoubleSingle difference, DoubleSingle from) {
  const bool is_noise =
      scalar::is_ordinary(difference.high) &&
      difference.exponent <= from.exponent - (scalar::Traits<DoubleSingle>::digits - 1);
  return scalar::where(is_noise, DoubleSingle(0.0f), difference);
}
inline Complex<DoubleSingle> significant(Complex<DoubleSingle> difference,
                                         Complex<DoubleSingle> from) {
  return {significant(difference.re, from.re), significant(difference.im, from.im)};
}

/// `x - multiplier * y`. In IEEE arithmetic 2 - (1 / 3) * 6 is zero, which is how
/// LAPACK finds a matrix singular. A pair would keep the multiplier's rounding error
/// instead.
///
/// That is dropped only if the matrix `is_simple`. Any other may be just short of
/// singular on purpose, as in inverse iteration, where the error serves as a pivot.
template <typename Number>
Number eliminate(Number x, Number multiplier, Number y, bool is_simple) {
  const Number difference = minus_product(x, multiplier, y);
  if (!is_simple || is_short(multiplier)) return difference;
  return significant(difference, x);
}

/// Whether at least half of the digits have gone, which is rare.
inline bool has_cancelled(DoubleSingle difference, DoubleSingle from) {
  return difference.exponent < from.exponent - scalar::Traits<DoubleSingle>::digits / 2;
}
inline bool has_cancelled(Complex<DoubleSingle> difference,
                          Complex<DoubleSingle> from) {
  return has_cancelled(difference.re, from.re) || has_cancelled(difference.im, from.im);
}

/// Of a number that may be far outside the range of float64.
inline DoubleSingle wide_log(DoubleSingle x) {
  if (!scalar::is_ordinary(x.high)) return x;
  return scalar::log_of_split(
      scalar::split_normal(x, scalar::Constants<DoubleSingle>::sqrt_half()),
      DoubleSingle(0.0f));
}

// Teams

template <typename Factors>
struct Team {
  threadgroup typename Factors::Held* entries;  ///< Column by column.
  threadgroup uchar* origins;  ///< Which row of the input each row was.
  uint n;
  uint member;
  bool works;  ///< An idle thread only attends the barriers.
  typename Factors::Index matrix;
  typename Factors::Index part;
};

template <typename Factors>
typename Factors::Number entry(Team<Factors> team, uint row, uint column) {
  const typename Factors::Held held = team.entries[column * team.n + row];
  return to_split(held);
}

template <typename Factors>
void set_entry(Team<Factors> team, uint row, uint column, typename Factors::Number x) {
  team.entries[column * team.n + row] = to_unpacked(x);
}

inline void meet() { metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup); }

template <typename Factors, typename Index>
typename Factors::Number read_number(Matrix<Index> matrix, Index row, Index column) {
  return widened(
      read_entry<typename Factors::Element, Factors::kAligned>(matrix, row, column));
}

/// Finds a thread's team, and loads its matrix.
template <typename Factors>
Team<Factors> join_team(MatrixThread self, threadgroup typename Factors::Held* entries,
                        threadgroup uchar* origins) {
  using Index = typename Factors::Index;
  const FactorPass pass = matrix_pass_of<FactorPass>(self);
  const uint n = uint(pass.n);
  const uint place = self.local / n;
  const Index number = group_of<Index>(self) * Index(pass.teams) + place;
  const Index matrix = number / Index(pass.parts);
  const bool works =
      place < uint(pass.teams) && matrix < Index(matrices_of(self).count);
  const uint first_row = works ? place * n : 0;
  const Team<Factors> team = {entries + first_row * n,
                              origins + first_row,
                              n,
                              self.local - place * n,
                              works,
                              matrix,
                              number - matrix * Index(pass.parts)};
  if (works) {
    const Matrix<Index> a = locate_matrix<kFirst>(self, matrix);
    for (uint row = 0; row < n; ++row) {
      set_entry(team, row, team.member,
                read_number<Factors>(a, Index(row), Index(team.member)));
    }
    team.origins[team.member] = uchar(team.member);
  }
  meet();
  return team;
}

/// Whether every entry is exact in a float, as small integers are. Such a matrix is
/// hardly ever within rounding of a singular one without being singular. Every thread
/// must come.
template <typename Factors>
bool has_short_entries(Team<Factors> team, bool skips_upper) {
  bool all_short = true;
  for (uint column = 0; team.works && column < team.n; ++column) {
    for (uint row = skips_upper ? column : 0; row < team.n; ++row) {
      all_short = all_short && is_short(entry(team, row, column));
    }
  }
  meet();
  return all_short;
}

// LU

struct Pivots {
  int status;  ///< One more than the first column whose pivot is zero, or zero.
  bool is_odd;
};

/// The first of the largest. As in LAPACK, a NaN neither beats a number nor loses to
/// one.
template <typename Factors>
uint find_pivot(Team<Factors> team, uint column) {
  uint best = column;
  DoubleSingle largest = pivot_size(entry(team, column, column));
  for (uint row = column + 1; row < team.n; ++row) {
    const DoubleSingle size = pivot_size(entry(team, row, column));
    if (size > largest) {
      best = row;
      largest = size;
    }
  }
  return best;
}

/// Subtracts a multiple of row `j` from a thread's own. Column `j` keeps the
/// multiplier.
template <typename Factors>
void reduce_row(Team<Factors> team, uint j, bool is_simple) {
  using Number = typename Factors::Number;
  const uint own = team.member;
  const Number pivot = entry(team, j, j);
  const Number leading = entry(team, own, j);
  const Number multiplier = over(leading, pivot);
  set_entry(team, own, j, multiplier);
  for (uint c = j + 1; c < team.n; ++c) {
    const Number x = entry(team, own, c);
    const Number y = entry(team, j, c);
    Number difference = eliminate(x, multiplier, y, is_simple);
    if (has_cancelled(difference, x) && pivot_size(difference).high != 0.0f) {
      // A repeated column leaves exactly zero if the other quotient is taken first.
      const Number ratio = over(y, pivot);
      if (is_short(ratio)) difference = minus_product(x, ratio, leading);
    }
    set_entry(team, own, c, difference);
  }
}

/// Leaves L below the diagonal, and U on and above it.
template <typename Factors>
Pivots factor_lu(Team<Factors> team) {
  using Number = typename Factors::Number;
  const uint own = team.member;
  const bool is_simple = has_short_entries(team, false);
  Pivots pivots = {0, false};
  for (uint j = 0; j < team.n; ++j) {
    const uint best = team.works ? find_pivot(team, j) : j;
    meet();
    if (best != j) {
      const Number upper = entry(team, j, own);
      set_entry(team, j, own, entry(team, best, own));
      set_entry(team, best, own, upper);
      pivots.is_odd = !pivots.is_odd;
      if (own == 0) {
        const uchar origin = team.origins[j];
        team.origins[j] = team.origins[best];
        team.origins[best] = origin;
      }
    }
    meet();
    if (team.works && pivots.status == 0) {
      if (pivot_size(entry(team, j, j)).high == 0.0f) {
        pivots.status = int(j) + 1;
      } else if (own > j) {
        reduce_row(team, j, is_simple);
      }
    }
    meet();
  }
  return pivots;
}

template <typename Factors>
void report_status(MatrixThread self, Team<Factors> team, int status) {
  if (team.member != 0 || team.part != 0) return;
  const long offset = matrix_pass_of<FactorPass>(self).second_result;
  results_at<int>(self, offset)[team.matrix] = status;
}

/// `solve` and `inv`. Each thread substitutes for right-hand sides of its own.
template <typename Factors>
void solve_systems(MatrixThread self, Team<Factors> team) {
  using Index = typename Factors::Index;
  using Number = typename Factors::Number;
  const int status = factor_lu(team).status;
  if (!team.works) return;
  report_status(self, team, status);

  const FactorPass pass = matrix_pass_of<FactorPass>(self);
  const uint n = team.n;
  const Index sides = Index(pass.sides);
  const Matrix<Index> b = locate_matrix<kSecond>(self, team.matrix);
  device typename Factors::Element* results =
      results_at<typename Factors::Element>(self, 0) + team.matrix * n * sides;
  const Index begin = team.part * Index(pass.span);
  const Index end = scalar::smaller<Index>(begin + Index(pass.span), sides);
  for (Index side = begin + team.member; side < end; side += n) {
    Number x[kLargestFactored];
    for (uint i = 0; i < n; ++i) {
      const Index origin = team.origins[i];
      Number rest = from_real<Number>(DoubleSingle(int(origin == side)));
      if (pass.is_variant == 0) rest = read_number<Factors>(b, origin, side);
      for (uint c = 0; c < i; ++c) rest = minus_product(rest, entry(team, i, c), x[c]);
      x[i] = rest;
    }
    for (uint i = n; i-- > 0;) {
      Number rest = x[i];
      for (uint c = i + 1; c < n; ++c) {
        rest = minus_product(rest, entry(team, i, c), x[c]);
      }
      x[i] = over(rest, entry(team, i, i));
      if (status != 0) x[i] = not_a_number<Number>();
      store(results + (i * sides + side), x[i]);
    }
  }
}

/// `det` and `slogdet`.
template <typename Factors>
void find_determinants(MatrixThread self, Team<Factors> team) {
  using Number = typename Factors::Number;
  const Pivots pivots = factor_lu(team);
  if (!team.works || team.member != 0) return;

  const FactorPass pass = matrix_pass_of<FactorPass>(self);
  const bool is_logarithmic = pass.is_variant != 0;
  Number product = {};
  DoubleSingle size = DoubleSingle(1.0f);
  for (uint i = 0; i < team.n; ++i) {
    Number factor = entry(team, i, i);
    if (is_logarithmic) {
      size = size * modulus(factor);
      factor = direction(factor);
    }
    if (i != 0) factor = scalar::multiply(product, factor);
    product = factor;
  }
  if (pivots.is_odd) product = scalar::negative(product);

  if (is_logarithmic) {
    DoubleSingle logarithm = wide_log(size);
    if (pivots.status != 0) logarithm = -scalar::Traits<DoubleSingle>::infinity();
    store(results_at<typename Factors::Real>(self, pass.second_result) + team.matrix,
          logarithm);
  }
  if (pivots.status != 0) product = from_real<Number>(DoubleSingle(0.0f));
  store(results_at<typename Factors::Element>(self, 0) + team.matrix, product);
}

/// Each thread computes a row of L, and stores a column. A NaN spreads and does not
/// fail, as in NumPy.
template <typename Factors>
void factor_cholesky(MatrixThread self, Team<Factors> team) {
  using Number = typename Factors::Number;
  const uint own = team.member;
  const bool is_simple = has_short_entries(team, true);
  int status = 0;
  DoubleSingle own_root = DoubleSingle(0.0f);
  for (uint j = 0; j < team.n; ++j) {
    if (team.works && own >= j) {
      Number rest = entry(team, own, j);
      for (uint c = 0; c < j; ++c) {
        rest = eliminate(rest, entry(team, own, c), conjugated(entry(team, j, c)),
                         is_simple);
      }
      set_entry(team, own, j, rest);
    }
    meet();
    if (team.works) {
      const DoubleSingle square = real_part(entry(team, j, j));
      if (status == 0 && square.high <= 0.0f) status = int(j) + 1;
      const DoubleSingle root = scalar::sqrt(square);
      if (own == j) own_root = root;
      if (own > j) set_entry(team, own, j, over(entry(team, own, j), root));
    }
    meet();
  }
  if (!team.works) return;
  report_status(self, team, status);

  device typename Factors::Element* results =
      results_at<typename Factors::Element>(self, 0) + team.matrix * (team.n * team.n);
  for (uint row = 0; row < team.n; ++row) {
    Number x = from_real<Number>(scalar::where(row == own, own_root, DoubleSingle(0)));
    if (row > own) x = entry(team, row, own);
    if (status != 0) x = not_a_number<Number>();
    store(results + (row * team.n + own), x);
  }
}

}  // namespace msl
}  // namespace cx
