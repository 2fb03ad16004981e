#pragma once

#include "cxarray/scalar/coefficients.h"
#include "cxarray/scalar/exponential.h"
#include "cxarray/scalar/extended.h"
#include "cxarray/scalar/logarithm.h"
#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

/// The logarithm of a positive finite number, with about 11 extra bits: as many as an
/// exponential near overflow loses.
template <typename R>
CX_INLINE Extended<R> extended_log(R x) {
  using C = Constants<R>;
  const Split<R> parts = split_for_log(x);

  // s + s_low = f / (2 + f).
  const R f = parts.significand - R(1.0f);
  const Extended<R> divisor = ordered_two_sum(R(2.0f), f);
  const R inverse = R(1.0f) / divisor.high;
  const R s = f * inverse;
  const R s_low = mul_add(-s, divisor.low, fma(-s, divisor.high, f)) * inverse;

  // The series is 2 s + s^3 (2 / 3 + s^2 P(s^2)). s_low enters through its derivative.
  const Extended<R> square = two_product(s, s);
  const R z = square.high;
  const Extended<R> cube = two_product(z, s);
  const Extended<R> factor =
      ordered_two_sum(C::two_thirds_high(), z * C::extended_log_polynomial(z));
  const Extended<R> cubic = two_product(cube.high, factor.high);
  R low = mul_add(cube.high, factor.low + C::two_thirds_low(), cubic.low);
  low = mul_add(mul_add(square.low, s, cube.low), factor.high, low);
  low = mul_add(s_low + s_low, mul_add(z, z, z) + R(1.0f), low);

  const Extended<R> series = ordered_two_sum(s + s, cubic.high);
  const Extended<R> total =
      ordered_two_sum(parts.exponent * C::ln2_high(), series.high);
  low = mul_add(parts.exponent, C::ln2_low(), (low + series.low) + total.low);
  return ordered_two_sum(total.high, low);
}

/// Turns `size`, which is `abs(x)^y` where both are finite and nonzero, into C's `pow`.
template <typename R>
CX_COLD R signed_or_special_power(R x, R y, R size) {
  const R infinity = Traits<R>::infinity();
  const R base = abs(x);
  const MaskOf<R> limit = base == R(0.0f) || base == infinity || abs(y) == infinity;
  const MaskOf<R> grows = (base > R(1.0f)) == (y > R(0.0f));
  const MaskOf<R> whole = rint(y) == y;
  const MaskOf<R> odd = whole && rint(y * R(0.5f)) != y * R(0.5f);
  const MaskOf<R> undefined = x != x || y != y || (x < R(0.0f) && !whole && !limit);
  const MaskOf<R> one = y == R(0.0f) || x == R(1.0f) || (base == R(1.0f) && limit);
  R result = where(limit, where(grows, infinity, R(0.0f)), size);
  result = negate_where(odd && signbit(x), result);
  return where(one, R(1.0f), where(undefined, Traits<R>::nan(), result));
}

/// `x^y` for floating types.
template <typename R>
CX_INLINE R power(R x, R y) {
  const Extended<R> logarithm = extended_log(abs(x));
  const Extended<R> product = two_product(y, logarithm.high);
  const R clamped = clamp_exp_argument(product.high);
  const R low = mul_add(y, logarithm.low, product.low);
  const ExpParts<R> parts =
      exp_parts(clamped, where(clamped == product.high, low, R(0.0f)));
  // With a single rounding here, a result that is representable comes out exact.
  const Extended<R> sum = ordered_two_sum(R(1.0f), parts.head);
  const R size = apply_exponent(sum.high + (sum.low + parts.tail), parts.exponent);

  const R infinity = Traits<R>::infinity();
  const MaskOf<R> plain = x > R(0.0f) && x < infinity && abs(y) < infinity;
  if (CX_LIKELY(all(plain))) return size;
  return where(plain, size, signed_or_special_power(x, y, size));
}

template <typename R>
CX_INLINE R cbrt(R x) {
  using C = Constants<R>;
  // abs(x) = cube * 8^thirds, with the cube between 1 and 8.
  const R exponent = exponent_of(x);
  const R significand = significand_of(x);
  const Rounded<R> thirds = round_product(exponent - R(1.0f), C::third());
  const R spare = mul_add(thirds.value, R(-3.0f), exponent);
  const MaskOf<R> none = spare == R(0.0f);
  const MaskOf<R> one = spare == R(1.0f);
  const R cube = significand * where(none, R(1.0f), where(one, R(2.0f), R(4.0f)));
  const R guess = C::cbrt_polynomial(significand - R(1.5f)) *
                  where(none, R(1.0f), where(one, C::cbrt2(), C::cbrt4()));

  // One Newton step, on a residual accurate enough to make exact roots exact.
  const Extended<R> square = two_product(guess, guess);
  const R residual = mul_add(square.low, guess, fma(square.high, guess, -cube));
  const R root = guess - residual / (R(3.0f) * square.high);
  const MaskOf<R> ordinary = x != R(0.0f) && abs(x) < Traits<R>::infinity();
  return where(ordinary, flip_sign(scale_normal(root, thirds.integer), x), x);
}

/// hypot where a square overflows or underflows, or an operand is not finite.
template <typename R>
CX_COLD R scaled_hypot(R longer, R shorter) {
  const R infinity = Traits<R>::infinity();
  const R exponent = exponent_of(longer);
  const R a = scale(longer, -exponent);
  const R b = scale(shorter, -exponent);
  const R length = scale(sqrt(mul_add(a, a, b * b)), exponent);
  return where(longer == infinity || shorter == infinity, infinity,
               where(longer > R(0.0f), length, longer + shorter));
}

template <typename R>
CX_INLINE R hypot(R x, R y) {
  // The opposite orders carry a NaN in either operand into one of the two.
  const R longer = larger(abs(x), abs(y));
  const R shorter = smaller(abs(y), abs(x));
  const R square = mul_add(longer, longer, shorter * shorter);
  const R safe = Traits<R>::smallest_normal() / Traits<R>::epsilon();
  const MaskOf<R> plain =
      (square >= safe || longer == R(0.0f)) && square <= Traits<R>::highest();
  const R length = sqrt(square);
  if (CX_LIKELY(all(plain))) return length;
  return where(plain, length, scaled_hypot(longer, shorter));
}

}  // namespace scalar
}  // namespace cx
