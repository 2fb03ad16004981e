#pragma once

#include "cxarray/scalar/coefficients.h"
#include "cxarray/scalar/extended.h"
#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

/// The angle `quadrant * pi / 2 + rest`, with `abs(rest)` at most a little over pi / 4.
/// Only the two low bits of the quadrant mean anything.
template <typename R>
struct ReducedAngle {
  IntegerOf<R> quadrant;
  R rest;
};

/// Drops whole turns from a number of quadrants, exactly.
template <typename R>
CX_INLINE R drop_turns(R quadrants) {
  return quadrants - R(4.0f) * rint(quadrants * R(0.25f));
}

/// Payne and Hanek's reduction, for the positive finite lanes that `huge` selects.
///
/// The angle is multiplied by 2 / pi one chunk at a time, exactly. Early chunks add
/// only whole turns and late ones nothing visible, so each lane uses a window of them.
/// The sum takes three words, since an angle can be within 2^-61 of a multiple of pi
/// / 2.
template <typename R>
CX_COLD ReducedAngle<R> reduce_huge_angle(R angle, MaskOf<R> huge) {
  using C = Constants<R>;
  const R window_top = R(float(Traits<R>::digits + 1));
  const R window_bottom = R(float(-2 * Traits<R>::digits - 16 - kChunkBits));
  const R significand = significand_of(angle);
  R exponent = exponent_of(angle);
  R high = R(0.0f);
  R middle = R(0.0f);
  R low = R(0.0f);
  for (int i = 0; i < kChunkCount && any(huge && exponent > window_bottom); ++i) {
    exponent = exponent - R(float(kChunkBits));
    const MaskOf<R> active = huge && exponent < window_top && exponent > window_bottom;
    if (!any(active)) continue;
    // Outside its window a lane adds zero, which changes none of its three words.
    const R factor =
        scale(where(active, significand, R(0.0f)), where(active, exponent, R(0.0f)));
    const Extended<R> product = two_product(factor, R(float(kTwoOverPi[i])));
    for (int part = 0; part < 2; ++part) {
      const R term = drop_turns(part == 0 ? product.high : product.low);
      const Extended<R> first = two_sum(high, term);
      const Extended<R> second = two_sum(middle, first.low);
      high = drop_turns(first.high);
      middle = second.high;
      low = low + second.low;
    }
  }
  const Rounded<R> quadrant = round_product(high, R(1.0f));
  const Extended<R> fraction = two_sum(high - quadrant.value, middle);
  const R tail =
      fma(fraction.high, C::half_pi_low(), (fraction.low + low) * C::half_pi());
  return {quadrant.integer, fma(fraction.high, C::half_pi_high(), tail)};
}

/// Reduces an angle that is not negative. An infinite one gives NaN.
template <typename R>
CX_INLINE ReducedAngle<R> reduce_angle(R angle) {
  using C = Constants<R>;
  const Rounded<R> k = round_product(angle, C::two_over_pi());
  // Each step is exact for as long as its result is small enough for that to matter.
  R rest = fma(k.value, -C::half_pi_high(), angle);
  rest = fma(k.value, -C::half_pi_low(), rest);
  rest = fma(k.value, -C::half_pi_lowest(), rest);
  const MaskOf<R> beyond = angle > C::moderate_angle();
  if (CX_LIKELY(!any(beyond))) return {k.integer, rest};
  const MaskOf<R> huge = beyond && angle < Traits<R>::infinity();
  const ReducedAngle<R> careful = reduce_huge_angle(angle, huge);
  return {where(huge, careful.quadrant, k.integer), where(huge, careful.rest, rest)};
}

/// `exp(i x)`: the cosine, then the sine.
template <typename R>
CX_INLINE Complex<R> sincos(R x) {
  using C = Constants<R>;
  const ReducedAngle<R> angle = reduce_angle(abs(x));
  const R z = angle.rest * angle.rest;
  const R sine = mul_add(angle.rest * z, C::sin_polynomial(z), angle.rest);
  const R cosine = mul_add(z, C::cos_polynomial(z), R(1.0f));
  const MaskOf<R> quarter_turn = test_bit(angle.quadrant, 0);
  const MaskOf<R> half_turn = test_bit(angle.quadrant, 1);
  return {negate_where(half_turn, where(quarter_turn, -sine, cosine)),
          flip_sign(negate_where(half_turn, where(quarter_turn, cosine, sine)), x)};
}

template <typename R>
CX_INLINE R sin(R x) {
  return sincos(x).im;
}

template <typename R>
CX_INLINE R cos(R x) {
  return sincos(x).re;
}

template <typename R>
CX_INLINE R tan(R x) {
  const ReducedAngle<R> angle = reduce_angle(abs(x));
  const R z = angle.rest * angle.rest;
  const R tangent =
      mul_add(angle.rest * z, Constants<R>::tan_polynomial(z), angle.rest);
  return flip_sign(where(test_bit(angle.quadrant, 0), R(-1.0f) / tangent, tangent), x);
}

/// `octants * pi / 4 + head + tail`, for 0 to 4 octants.
template <typename R>
CX_INLINE R add_octants(R octants, R head, R tail) {
  using C = Constants<R>;
  const Extended<R> sum = ordered_two_sum(octants * C::quarter_pi_high(), head);
  return sum.high + (sum.low + mul_add(octants, C::quarter_pi_low(), tail));
}

/// `arcsin(size)` up to one half. Beyond that, where `steep` is set, `arccos(size)`.
template <typename R>
CX_INLINE Extended<R> arcsin_or_arccos(R size, MaskOf<R> steep) {
  // arccos(a) = 2 arcsin(sqrt((1 - a) / 2)), and the subtraction is exact.
  const R z = where(steep, mul_add(size, R(-0.5f), R(0.5f)), size * size);
  const R head = where(steep, R(2.0f) * sqrt(z), size);
  return {head, head * z * Constants<R>::arcsin_polynomial(z)};
}

template <typename R>
CX_INLINE R arcsin(R x) {
  const MaskOf<R> steep = abs(x) > R(0.5f);
  const Extended<R> angle = arcsin_or_arccos(abs(x), steep);
  const R size =
      add_octants(where(steep, R(2.0f), R(0.0f)), negate_where(steep, angle.high),
                  negate_where(steep, angle.low));
  return flip_sign(size, x);
}

template <typename R>
CX_INLINE R arccos(R x) {
  const MaskOf<R> steep = abs(x) > R(0.5f);
  const MaskOf<R> negative = x < R(0.0f);
  const Extended<R> angle = arcsin_or_arccos(abs(x), steep);
  const R octants = where(steep, where(negative, R(4.0f), R(0.0f)), R(2.0f));
  const MaskOf<R> subtract = steep == negative;
  return add_octants(octants, negate_where(subtract, angle.high),
                     negate_where(subtract, angle.low));
}

template <typename R>
CX_INLINE R arctan2(R y, R x) {
  // The opposite orders carry a NaN in either operand into one of the two.
  const R rise = smaller(abs(y), abs(x));
  const R run = larger(abs(x), abs(y));

  // Above a slope of one half, measure from the diagonal. The difference is then exact,
  // and shrinking large operands keeps their sum finite.
  const MaskOf<R> diagonal = rise >= R(0.5f) * run && rise > R(0.0f);
  const R shrink = where(run > R(1.0f), R(0.5f), R(1.0f));
  const R numerator = where(diagonal, (rise - run) * shrink, rise);
  const R denominator = where(diagonal, mul_add(rise, shrink, run * shrink), run);
  const R slope = where(rise == run, R(0.0f), numerator / denominator);

  // Reflect about the diagonal, then about the y axis.
  const MaskOf<R> steep = abs(y) > abs(x);
  const MaskOf<R> leftward = signbit(x);
  R octants = where(diagonal, R(1.0f), where(steep, R(2.0f), R(0.0f)));
  octants = where(leftward, R(4.0f) - octants, octants);
  const R t = negate_where(steep != leftward, slope);
  const R z = t * t;
  return flip_sign(add_octants(octants, t, t * z * Constants<R>::arctan_polynomial(z)),
                   y);
}

template <typename R>
CX_INLINE R arctan(R x) {
  return arctan2(x, R(1.0f));
}

}  // namespace scalar
}  // namespace cx
