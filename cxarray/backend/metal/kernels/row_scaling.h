#pragma once

// A tile scales each row of a float64 operand by a power of two, and multiplies bare
// pairs, at half the cost of a WideSum. Other types pass through unchanged.

#include "cxarray/backend/metal/kernels/dot_products.h"

namespace cx {
namespace msl {

enum {
  /// The exponent that a row's largest element gets. No sum of a tile then overflows.
  kScaledExponent = 48,
  /// Rows whose exponents spread no further lose no digit of any product.
  kHarmlessSpread = 80,
  /// With any spread, what a tile's sum loses to underflow is under 2^-58. That is
  /// below the last digit of a sum with this exponent.
  kTrustedExponent = -8,
};

/// The range of those of a row's nonzero parts.
struct Exponents {
  int least;
  int largest;
};

inline Exponents no_exponents() {
  return {+scalar::kSpecialExponent, -scalar::kSpecialExponent};
}

inline Exponents unite(Exponents a, Exponents b) {
  return {scalar::smaller(a.least, b.least), scalar::larger(a.largest, b.largest)};
}

template <typename T>
Exponents exponents_of(T) {
  return no_exponents();
}

inline Exponents exponents_of(Unpacked x) {
  if (x.high == 0.0f) return no_exponents();
  return {x.exponent, x.exponent};
}

inline Exponents exponents_of(Complex<Unpacked> z) {
  return unite(exponents_of(z.re), exponents_of(z.im));
}

template <typename T>
T to_scaled(T term, Exponents) {
  return term;
}

inline Pair to_scaled(Unpacked x, Exponents row) {
  return times_power({x.high, x.low},
                     scalar::alignment(x.exponent + kScaledExponent, row.largest));
}

inline Complex<Pair> to_scaled(Complex<Unpacked> z, Exponents row) {
  return {to_scaled(z.re, row), to_scaled(z.im, row)};
}

template <typename Element>
using ScaledOf = decltype(to_scaled(TermOf<Element>(), Exponents()));

/// Whether the sum for two scaled rows is as accurate as a WideSum would be.
template <typename Sum>
bool is_trusted(Sum, Exponents, Exponents) {
  return true;
}

inline bool is_trusted(Carried<Pair> sum, Exponents a, Exponents b) {
  if (scalar::larger(a.largest, b.largest) == scalar::kSpecialExponent) return false;
  const int spread = scalar::larger(a.largest - a.least, b.largest - b.least);
  return spread <= kHarmlessSpread ||
         scalar::binade_of(sum.settled.high + sum.run.high) >= kTrustedExponent;
}

inline bool is_trusted(Complex<Carried<Pair>> sum, Exponents a, Exponents b) {
  return is_trusted(sum.re, a, b) && is_trusted(sum.im, a, b);
}

template <typename Sum>
auto unscaled_total(Sum sum, Exponents, Exponents) -> decltype(total_of(sum)) {
  return total_of(sum);
}

inline Unpacked unscaled_total(Carried<Pair> sum, Exponents a, Exponents b) {
  return scaled_total(sum, a.largest + b.largest - 2 * kScaledExponent);
}

inline Complex<Unpacked> unscaled_total(Complex<Carried<Pair>> sum, Exponents a,
                                        Exponents b) {
  return {unscaled_total(sum.re, a, b), unscaled_total(sum.im, a, b)};
}

}  // namespace msl
}  // namespace cx
