#pragma once

// What replaces a scalar body, or a part of one, in double-single.

#include "cxarray/backend/metal/kernels/numbers.h"
#include "cxarray/backend/metal/kernels/numbers/pair_coefficients.h"
#include "cxarray/backend/metal/kernels/numbers/splitting.h"

namespace cx {
namespace scalar {

/// Correcting a product with the inverse would need a fused residual.
inline Complex<DoubleSingle> divide_parts(Complex<DoubleSingle> z, DoubleSingle y) {
  return {z.re / y, z.im / y};
}

/// The body recovers what `1 + x` lost by subtracting 1, which for a pair can round
/// too.
inline DoubleSingle scaled_log1p(DoubleSingle x, DoubleSingle doublings) {
  const Extended<DoubleSingle> sum = two_sum(DoubleSingle(1.0f), x);
  Split<DoubleSingle> parts = split_for_log(sum.high);
  parts.exponent = parts.exponent + doublings;
  return log_of_split(parts, where(nonzero(sum.low), sum.low / sum.high, sum.low));
}

// Angles. Huge ones are rare, and reducing them takes correctly rounded arithmetic.

CX_OUT_OF_LINE ReducedAngle<DoubleSingle> reduce_as_double(DoubleSingle angle) {
  const ReducedAngle<SoftDouble> reduced = reduce_angle(join(angle));
  return {Wrapping<int>(reduced.quadrant), split(reduced.rest)};
}

inline ReducedAngle<DoubleSingle> reduce_angle(DoubleSingle angle) {
  using C = Constants<DoubleSingle>;
  // A bare pair would flush a tiny angle.
  if (angle.exponent < -1) return {Wrapping<int>(0), angle};
  if (!(angle <= C::moderate_angle())) return reduce_as_double(angle);
  const Rounded<DoubleSingle> k = round_product(angle, C::two_over_pi());
  // Each step is exact for as long as its result is small enough for that to matter.
  Pair rest = to_pair(angle);
  for (int i = 0; i < kHalfPiPartCount; ++i) {
    rest = rest - two_product<float>(float(k.integer.value), kHalfPiParts[i]);
  }
  return {k.integer, DoubleSingle(rest)};
}

CX_OUT_OF_LINE Extended<DoubleSingle> reduce_huge_doublings(DoubleSingle y, bool huge) {
  const Extended<SoftDouble> angle = reduce_huge_doublings(join(y), huge);
  const DoubleSingle high = split(angle.high);
  return {high, split((angle.high - join(high)) + angle.low)};
}

// Exact results. In IEEE arithmetic a small error rounds away, but a pair holds
// 9 + 2^-45 as readily as 9, so these functions must drop it themselves.

/// `x` without its last digits, if they are no more than its likely error.
inline DoubleSingle drop_noise(DoubleSingle x) {
  const int kept_bits = 40;
  const float noise = power_of_two(-46) * abs(x.high);
  const float low = rint(x.low * power_of_two(kept_bits)) * power_of_two(-kept_bits);
  if (abs(x.low - low) > noise || !is_normal_double(x)) return x;
  return DoubleSingle(normalize(ordered_two_sum(x.high, low), x.exponent, x.high));
}

inline DoubleSingle power(DoubleSingle x, DoubleSingle y) {
  return drop_noise(power<DoubleSingle>(x, y));
}

inline DoubleSingle log10(DoubleSingle x) { return drop_noise(log10<DoubleSingle>(x)); }

inline DoubleSingle cbrt(DoubleSingle x) { return drop_noise(cbrt<DoubleSingle>(x)); }

}  // namespace scalar
}  // namespace cx
