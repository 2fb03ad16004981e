#pragma once

#include "cxarray/scalar/coefficients.h"
#include "cxarray/scalar/exponential.h"
#include "cxarray/scalar/extended.h"
#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

template <typename R>
CX_INLINE MaskOf<R> is_positive_normal(R x) {
  return x >= Traits<R>::smallest_normal() && x <= Traits<R>::highest();
}

/// split_for_log of anything but a positive normal number.
template <typename R>
CX_COLD Split<R> split_unusual_for_log(R x) {
  const R infinity = Traits<R>::infinity();
  const Split<R> parts =
      split_normal(x * (R(1.0f) / Traits<R>::epsilon()), Constants<R>::sqrt_half());
  const MaskOf<R> subnormal = x > R(0.0f) && x < infinity;
  const R special =
      where(x == R(0.0f), -infinity, where(x > R(0.0f), infinity, Traits<R>::nan()));
  return {where(subnormal, parts.significand, R(1.0f)),
          where(subnormal, parts.exponent - R(float(Traits<R>::digits - 1)), special)};
}

/// Splits `x` so that the significand is between sqrt(1/2) and sqrt(2).
///
/// Where the logarithm is infinite or NaN, so is the exponent, and the significand
/// is 1. The formulas for ordinary numbers then give the special values too.
template <typename R>
CX_INLINE Split<R> split_for_log(R x) {
  const Split<R> parts = split_normal(x, Constants<R>::sqrt_half());
  const MaskOf<R> normal = is_positive_normal(x);
  if (CX_LIKELY(all(normal))) return parts;
  const Split<R> unusual = split_unusual_for_log(x);
  return {where(normal, parts.significand, unusual.significand),
          where(normal, parts.exponent, unusual.exponent)};
}

/// The number `(1 + f) * 2^exponent` from split_for_log, with `s = f / (2 + f)`.
template <typename R>
struct LogArgument {
  R exponent;
  R f;
  R s;
};

template <typename R>
CX_INLINE LogArgument<R> log_argument(Split<R> parts) {
  const R f = parts.significand - R(1.0f);
  return {parts.exponent, f, f / (R(2.0f) + f)};
}

/// `log(1 + f) - f`.
template <typename R>
CX_INLINE R log_tail(LogArgument<R> x) {
  // The logarithm is 2 s + s^3 P(s^2). Writing 2 s as f - f^2 / 2 + s f^2 / 2 keeps the
  // rounding of s out of the two leading terms.
  const R z = x.s * x.s;
  const R quadratic = R(0.5f) * x.f * x.f;
  return mul_add(x.s, mul_add(z, Constants<R>::log_polynomial(z), quadratic),
                 -quadratic);
}

/// The logarithm, plus a correction near its last digit.
template <typename R>
CX_INLINE R corrected_log(LogArgument<R> x, R correction) {
  using C = Constants<R>;
  const R tail = log_tail(x) + mul_add(x.exponent, C::ln2_low(), correction);
  return mul_add(x.exponent, C::ln2_high(), x.f + tail);
}

template <typename R>
CX_INLINE R log_of_split(Split<R> parts, R correction) {
  return corrected_log(log_argument(parts), correction);
}

template <typename R>
CX_INLINE R log(LogArgument<R> x) {
  return corrected_log(x, R(0.0f));
}

template <typename R>
CX_INLINE R log2(LogArgument<R> x) {
  using C = Constants<R>;
  const R tail = mul_add(log_tail(x), C::log2_e(), x.f * C::log2_e_low());
  return x.exponent + mul_add(x.f, C::log2_e_high(), tail);
}

template <typename R>
CX_INLINE R log10(LogArgument<R> x) {
  using C = Constants<R>;
  const R low = mul_add(x.exponent, C::log10_2_low(), x.f * C::log10_e_low());
  const R tail = mul_add(log_tail(x), C::log10_e(), low);
  return mul_add(x.exponent, C::log10_2_high(), mul_add(x.f, C::log10_e_high(), tail));
}

template <typename R>
CX_INLINE R log(R x) {
  return log(log_argument(split_for_log(x)));
}

template <typename R>
CX_INLINE R log2(R x) {
  return log2(log_argument(split_for_log(x)));
}

template <typename R>
CX_INLINE R log10(R x) {
  return log10(log_argument(split_for_log(x)));
}

/// `log((1 + x) * 2^doublings)`.
template <typename R>
CX_INLINE R scaled_log1p(R x, R doublings) {
  const R sum = R(1.0f) + x;
  const Split<R> parts = split_for_log(sum);
  // What the sum rounded away enters through the derivative. That quotient is NaN at
  // -1 and at infinity, where no correction is wanted.
  const R lost = (x - (sum - R(1.0f))) / sum;
  return log_of_split(Split<R>{parts.significand, parts.exponent + doublings},
                      where(lost == lost, lost, R(0.0f)));
}

template <typename R>
CX_INLINE R log1p(R x) {
  return where(x == R(0.0f), x, scaled_log1p(x, R(0.0f)));
}

/// `-abs(x - y)`, but zero for equal infinities. An exponential would magnify the
/// rounding of a wide gap, so that comes too.
template <typename R>
CX_INLINE Extended<R> negative_gap(R x, R y) {
  const Extended<R> gap = two_sum(smaller(y, x), -larger(x, y));
  return {where(x == y, R(0.0f), gap.high),
          where(abs(gap.low) < R(1.0f), gap.low, R(0.0f))};
}

template <typename R>
CX_INLINE R logaddexp(R x, R y) {
  const Extended<R> gap = negative_gap(x, y);
  const R ratio = exp(gap.high);
  return larger(x, y) + log1p(mul_add(ratio, gap.low, ratio));
}

template <typename R>
CX_INLINE R logaddexp2(R x, R y) {
  using C = Constants<R>;
  const Extended<R> gap = negative_gap(x, y);
  const R ratio = exp2(gap.high);
  const R excess = log1p(mul_add(ratio, gap.low * C::ln2(), ratio));
  return where(x == y, x + R(1.0f), mul_add(excess, C::log2_e(), larger(x, y)));
}

}  // namespace scalar
}  // namespace cx
