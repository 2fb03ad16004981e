#pragma once

// Floating remainders and floored quotients. They are exact over the whole range.

#include "cxarray/scalar/comparison.h"
#include "cxarray/scalar/kinds.h"

namespace cx {
namespace scalar {

/// The remainder of positive numbers whose quotient is below 2^(digits - 1).
template <typename R>
CX_INLINE R short_remainder(R a, R b) {
  // The rounded quotient is at most one too large, so the result fits either way.
  const R rest = fma(-floor(a / b), b, a);
  return where(rest < R(0.0f), rest + b, rest);
}

/// Long division of positive numbers, nearly a significand at a time.
template <typename R>
CX_COLD R long_remainder(R a, R b) {
  const MaskOf<R> valid = isfinite(a) && b > R(0.0f);
  const R reach = exponent_of(b) + R(Traits<R>::digits - 2);
  for (MaskOf<R> left = valid && a >= b; any(left); left = valid && a >= b) {
    const R multiple = scale(b, larger(exponent_of(a) - reach, R(0.0f)));
    a = where(left, short_remainder(a, multiple), a);
  }
  return where(valid, a, Traits<R>::nan());
}

template <typename R>
CX_INLINE IfFloat<R> fmod(R a, R b) {
  const R size = abs(a);
  const R divisor = abs(b);
  const MaskOf<R> is_short = size * Traits<R>::epsilon() < divisor && isfinite(b);
  // Both paths are exact, so they agree on a lane that could take either.
  const R rest =
      all(is_short) ? short_remainder(size, divisor) : long_remainder(size, divisor);
  return copysign(rest, a);
}

/// Whether `rest` is nonzero and on the other side of zero from `divisor`.
template <typename R>
CX_INLINE MaskOf<R> opposes(R rest, R divisor) {
  return flip_sign(rest, divisor) < R(0.0f);
}

template <typename R>
CX_INLINE IfFloat<R> remainder(R a, R b) {
  const R rest = fmod(a, b);
  return copysign(where(opposes(rest, b), rest + b, rest), b);
}

template <typename R>
CX_INLINE IfFloat<R> floor_divide(R a, R b) {
  const R rest = fmod(a, b);
  // This is whole but for its rounding error. NumPy settles a tie downward.
  const R estimate = (a - rest) / b - where(opposes(rest, b), R(1.0f), R(0.0f));
  const R below = floor(estimate);
  const R whole = where(estimate - below > R(0.5f), below + R(1.0f), below);
  const R by_zero = flip_sign(a * Traits<R>::infinity(), b);
  const R quotient = where(b == R(0.0f), by_zero, copysign(whole, flip_sign(a, b)));
  // With an infinity the Array API prefers floor(a / b), where Python gives NaN or -1.
  const MaskOf<R> unbounded = isinf(a) || isinf(b);
  return CX_LIKELY(!any(unbounded)) ? quotient : where(unbounded, a / b, quotient);
}

}  // namespace scalar
}  // namespace cx
