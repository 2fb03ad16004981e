#pragma once

// Complex exponentials, logarithms and powers. Special values follow Annex G of C99.

#include "cxarray/scalar/complex_arithmetic.h"
#include "cxarray/scalar/exponential.h"
#include "cxarray/scalar/extended.h"
#include "cxarray/scalar/integer.h"
#include "cxarray/scalar/logarithm.h"
#include "cxarray/scalar/trigonometric.h"

namespace cx {
namespace scalar {

template <typename R>
CX_INLINE Complex<R> cis(R x) {
  return sincos(x);
}

/// `unit * size`, for a unit no larger than 1 and a size that may be out of range.
template <typename R>
CX_INLINE Complex<R> stretch(Complex<R> unit, Split<R> size) {
  // The lift keeps the digits of a subnormal part.
  const R lifted = size.significand / Traits<R>::epsilon();
  const R exponent = size.exponent - R(float(Traits<R>::digits - 1));
  return scale(Complex<R>{unit.re * lifted, unit.im * lifted}, exponent);
}

/// An exponential of `z` from its size and direction, even where one is undefined.
template <typename R>
CX_COLD Complex<R> careful_exp(Complex<R> z, Split<R> size, Complex<R> unit) {
  const Complex<R> w = stretch(unit, size);
  const Complex<R> limit =
      where(z.re < R(0.0f), Complex<R>{R(0.0f), copysign(R(0.0f), z.im)},
            Complex<R>{z.re, Traits<R>::nan()});
  return where(isinf(z.re) && !isfinite(z.im), limit,
               Complex<R>{w.re, where(z.im == R(0.0f), z.im, w.im)});
}

/// `exp(z)`, given `unit = cis(z.im)`.
template <typename R>
CX_INLINE Complex<R> exp_along(Complex<R> z, Complex<R> unit) {
  const R size = exp(z.re);
  const Complex<R> w = {size * unit.re, size * unit.im};
  const MaskOf<R> plain = size < Traits<R>::infinity() && isfinite(z.im);
  if (CX_LIKELY(all(plain))) return w;
  return where(plain, w, careful_exp(z, split_exp(z.re), unit));
}

template <typename R>
CX_INLINE Complex<R> exp(Complex<R> z) {
  return exp_along(z, cis(z.im));
}

/// `y * ln(2)` less whole turns, for the finite lanes that `huge` selects. As in
/// reduce_huge_angle, each lane uses a window of the chunks, but two words are enough
/// for an absolute error.
template <typename R>
CX_COLD Extended<R> reduce_huge_doublings(R y, MaskOf<R> huge) {
  using C = Constants<R>;
  const R window_top = R(float(Traits<R>::digits + 1));
  const R window_bottom = R(float(-Traits<R>::digits - 8 - kChunkBits));
  const R significand = copysign(significand_of(y), y);
  R exponent = exponent_of(y);
  R high = R(0.0f);
  R low = R(0.0f);
  for (int i = 0; i < kChunkCount; ++i) {
    exponent = exponent - R(float(kChunkBits));
    const MaskOf<R> active = huge && exponent < window_top && exponent > window_bottom;
    const R factor = where(active, scale(significand, exponent), R(0.0f));
    const Extended<R> product = two_product(factor, R(float(kTwoLn2OverPi[i])));
    const Extended<R> first = two_sum(high, drop_turns(product.high));
    const Extended<R> second = two_sum(first.high, drop_turns(product.low));
    high = drop_turns(second.high);
    low = low + (first.low + second.low);
  }
  const Extended<R> radians = two_product(high, C::half_pi_high());
  return {radians.high,
          radians.low + mul_add(high, C::half_pi_low(), low * C::half_pi())};
}

/// An angle equivalent to `y * ln(2)`, with an absolute error far below epsilon.
template <typename R>
CX_INLINE Extended<R> angle_of_doublings(R y) {
  using C = Constants<R>;
  const R high = y / C::log2_e_high();
  const R rest = mul_add(-high, C::log2_e_low(), fma(-high, C::log2_e_high(), y));
  const R low = rest * C::ln2();
  const MaskOf<R> huge = abs(y) > C::moderate_angle() && isfinite(y);
  if (CX_LIKELY(!any(huge))) return {high, low};
  const Extended<R> reduced = reduce_huge_doublings(y, huge);
  return {where(huge, reduced.high, high), where(huge, reduced.low, low)};
}

template <typename R>
CX_INLINE Complex<R> exp2(Complex<R> z) {
  const Extended<R> turn = angle_of_doublings(z.im);
  const Complex<R> unit = multiply(cis(turn.high), cis(turn.low));
  const R x = clamp_exp_argument(z.re * R(0.5f)) * R(2.0f);
  const R whole = rint(x);
  return careful_exp(z, Split<R>{exp2(x - whole), whole}, unit);
}

template <typename R>
CX_INLINE Complex<R> expm1(Complex<R> z) {
  const Complex<R> unit = cis(z.im);
  const Complex<R> w = exp_along(z, unit);
  // 1 - cos(y) == sin(y)^2 / (1 + cos(y)) keeps the digits where the cosine is near 1.
  const R versine = unit.im * unit.im / (R(1.0f) + unit.re);
  // Adding +0 turns the real part of -0 + 0i into the +0 that the Array API asks for.
  const R drop = where(z.im == R(0.0f), R(0.0f), -versine);
  const MaskOf<R> near_zero = abs(z.re) < R(1.0f) && unit.re > R(0.5f);
  return {where(near_zero, mul_add(expm1(z.re), unit.re, drop), w.re - R(1.0f)), w.im};
}

/// `log(abs(z))`, accurately near the unit circle.
template <typename R>
CX_INLINE R log_absolute(Complex<R> z) {
  const R size = abs(z.re) + abs(z.im);
  const MaskOf<R> plain = is_moderate(size);
  R exponent = R(0.0f);
  if (!CX_LIKELY(all(plain))) {
    const R longer = abs(longer_part(z));
    exponent =
        where(plain || !nonzero(z) || !isfinite(z), R(0.0f), exponent_of(longer));
    z = where(isinf(z), Complex<R>{Traits<R>::infinity(), R(0.0f)},
              scale(z, -exponent));
  }
  const Extended<R> re2 = two_product(z.re, z.re);
  const Extended<R> im2 = two_product(z.im, z.im);
  const Extended<R> norm = two_sum(re2.high, im2.high);
  // The low parts matter only near 1, where 2 - norm is close enough to 1 / norm.
  const R low = (norm.low + (re2.low + im2.low)) * (R(2.0f) - norm.high);
  const R correction = where(abs(norm.high - R(1.0f)) < R(0.75f), low, R(0.0f));
  Split<R> parts = split_for_log(norm.high);
  parts.exponent = mul_add(exponent, R(2.0f), parts.exponent);
  return R(0.5f) * log_of_split(parts, correction);
}

template <typename R>
CX_COLD Complex<R> log(Complex<R> z) {
  return {log_absolute(z), angle(z)};
}

template <typename R>
CX_INLINE Complex<R> log2(Complex<R> z) {
  const Complex<R> w = log(z);
  return {w.re * Constants<R>::log2_e(), w.im * Constants<R>::log2_e()};
}

template <typename R>
CX_INLINE Complex<R> log10(Complex<R> z) {
  const Complex<R> w = log(z);
  return {w.re * Constants<R>::log10_e(), w.im * Constants<R>::log10_e()};
}

template <typename R>
CX_INLINE Complex<R> log1p(Complex<R> z) {
  const Extended<R> sum = two_sum(R(1.0f), z.re);
  const Complex<R> w = log(Complex<R>{sum.high, z.im});
  // What the sum rounded away enters through the derivative, 1 / (1 + z).
  const R share = sum.low * sum.high / mul_add(sum.high, sum.high, z.im * z.im);
  return {where(isfinite(share), w.re + share, w.re), w.im};
}

/// `z^count` by squaring, for a whole count below 2^7 in the lanes that are `wanted`.
template <typename R>
CX_INLINE Complex<R> multiply_out(Complex<R> z, R count, MaskOf<R> wanted) {
  R rest = where(wanted, abs(count), R(0.0f));
  Complex<R> product = {R(1.0f), R(0.0f)};
  // Multiplying by 1 + 0j shows in signed zeros and infinities. NumPy skips that for
  // the first three powers.
  MaskOf<R> empty = count > R(0.0f) && count <= R(3.0f);
  while (any(rest > R(0.0f))) {
    const R halved = floor(rest * R(0.5f));
    const MaskOf<R> odd = rest != halved + halved;
    product = where(odd, where(empty, z, multiply(product, z)), product);
    empty = empty && !odd;
    z = square(z);
    rest = halved;
  }
  return product;
}

/// Replaces infinite parts by 1 and the others by 0 in an infinite number, and NaN
/// parts by 0 in any other, keeping their signs.
template <typename R>
CX_INLINE Complex<R> direction_of_limit(Complex<R> z) {
  const Complex<R> axis = {where(isinf(z.re), R(1.0f), R(0.0f)),
                           where(isinf(z.im), R(1.0f), R(0.0f))};
  return {copysign(where(isinf(z) || isnan(z.re), axis.re, z.re), z.re),
          copysign(where(isinf(z) || isnan(z.im), axis.im, z.im), z.im)};
}

/// `exp(exponent * log(z))`, with C's product: an infinite factor keeps it infinite.
template <typename R>
CX_COLD Complex<R> polar_power(Complex<R> z, Complex<R> exponent) {
  const Complex<R> logarithm = log(z);
  Complex<R> product = multiply(exponent, logarithm);
  const MaskOf<R> lost = isnan(product.re) && isnan(product.im);
  if (any(lost)) {
    const R infinity = Traits<R>::infinity();
    const Complex<R> way =
        multiply(direction_of_limit(exponent), direction_of_limit(logarithm));
    product = where(lost && (isinf(exponent) || isinf(logarithm)),
                    Complex<R>{way.re * infinity, way.im * infinity}, product);
  }
  return exp(product);
}

template <typename R>
CX_INLINE Complex<R> power(Complex<R> z, Complex<R> exponent) {
  const R count = exponent.re;
  MaskOf<R> whole =
      exponent.im == R(0.0f) && count == rint(count) && abs(count) < R(100.0f);
  Complex<R> result = multiply_out(z, count, whole);
  const MaskOf<R> inverted = whole && count < R(0.0f);
  if (any(inverted)) {
    // The positive power may leave the range although its inverse is meaningful.
    const MaskOf<R> in_range = isfinite(result) && nonzero(result);
    whole = whole && (in_range || !inverted || !isfinite(z));
    result = where(inverted, divide(Complex<R>{R(1.0f), R(0.0f)}, result), result);
  }
  if (!all(whole)) result = where(whole, result, polar_power(z, exponent));
  const R of_zero = where(count > R(0.0f), R(0.0f), Traits<R>::nan());
  return where(nonzero(z) || !nonzero(exponent), result, Complex<R>{of_zero, of_zero});
}

/// The body of the `power` ufunc: the real `power` takes floating types alone.
template <typename T>
CX_INLINE IfInteger<T> any_power(T base, T exponent) {
  return integer_power(base, exponent);
}

template <typename R>
CX_INLINE IfFloat<R> any_power(R base, R exponent) {
  return power(base, exponent);
}

template <typename R>
CX_INLINE Complex<R> any_power(Complex<R> base, Complex<R> exponent) {
  return power(base, exponent);
}

}  // namespace scalar
}  // namespace cx
