#pragma once

// What replaces a scalar body for float. These bodies count on subnormal numbers in
// between, so on the GPU normal operands could give a normal result that is wrong.

#include "cxarray/backend/metal/kernels/numbers/float16.h"
#include "cxarray/backend/metal/kernels/numbers/single.h"

// A call on a float finds only what precedes it. So the layer comes before the bodies,
// and arctan2 before its callers.
#include "cxarray/scalar/remainder.h"
#include "cxarray/scalar/trigonometric.h"

namespace cx {
namespace scalar {

/// From 2 to this power on, no difference of two floats is subnormal.
CX_CONSTANT int kSafeExponent = -100;

/// The factor that takes a normal `x` up to where it is safe.
inline float lift_for(float x) {
  return binade_of(x) < kSafeExponent ? power_of_two(32) : 1.0f;
}

inline float arctan2(float y, float x) {
  const float lift = lift_for(larger(abs(x), abs(y)));
  return arctan2<float>(y * lift, x * lift);
}

/// `fmod(a, b) * lift`, for the `lift_for(b)`.
inline float lifted_fmod(float a, float b, float lift) {
  // The lifted divisor is a multiple of `b`, and what it leaves is small enough to
  // lift.
  if (lift != 1.0f) a = fmod<float>(a, b * lift) * lift;
  return fmod<float>(a, b * lift);
}

inline float fmod(float a, float b) {
  const float lift = lift_for(b);
  return lifted_fmod(a, b, lift) / lift;
}

inline float remainder(float a, float b) {
  const float lift = lift_for(b);
  return remainder<float>(lifted_fmod(a, b, lift), b * lift) / lift;
}

inline float floor_divide(float a, float b) {
  // A dividend too large to lift has an infinite quotient anyway.
  const float lift = isfinite(a * lift_for(b)) ? lift_for(b) : 1.0f;
  return floor_divide<float>(a * lift, b * lift);
}

}  // namespace scalar
}  // namespace cx

#include "cxarray/scalar/complex_exponential.h"

namespace cx {
namespace scalar {

/// A huge inverse power comes from a tiny product, of which a part may have flushed.
inline Complex<float> power(Complex<float> z, Complex<float> exponent) {
  const Complex<float> result = power<float>(z, exponent);
  const bool is_huge =
      isfinite(result) && binade_of(longer_part(result)) >= -kSafeExponent;
  if (is_huge && exponent.re < -1.0f) return polar_power(z, exponent);
  return result;
}

}  // namespace scalar
}  // namespace cx
