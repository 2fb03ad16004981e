#pragma once

// The thin layer for float. The GPU takes a subnormal operand or result for zero.
//
// Only correctly rounded functions come from Metal, so every GPU gives the same bits.

#include "cxarray/backend/metal/kernels/numbers/wrapping.h"

namespace cx {
namespace scalar {

CX_CONSTANT int kFloatFractionBits = 23;
CX_CONSTANT int kFloatBias = 127;
CX_CONSTANT uint kFloatSign = 0x80000000u;
CX_CONSTANT uint kFloatInfinity = 0x7f800000u;
CX_CONSTANT uint kFloatNan = 0x7fc00000u;
CX_CONSTANT uint kFloatOne = 0x3f800000u;
CX_CONSTANT uint kFloatFraction = 0x007fffffu;

/// `2^n`, for `n` from -126 to 127. It is zero for -127.
inline float power_of_two(int n) {
  return as_type<float>(uint(n + kFloatBias) << kFloatFractionBits);
}

template <>
struct Traits<float> {
  using Mask = bool;
  using Integer = Wrapping<int>;
  using Bits = Wrapping<uint>;
  template <typename Other>
  using With = typename NumberFor<Other>::Type;

  static CX_CONSTANT int width = 32;
  static CX_CONSTANT bool is_float = true;
  static CX_CONSTANT bool is_signed = true;
  static CX_CONSTANT int digits = 24;
  static CX_CONSTANT int min_exponent = -126;
  static CX_CONSTANT int max_exponent = 127;

  static float from_bits(Bits bits) { return as_type<float>(bits.value); }
  static float highest() { return from_bits(Bits(kFloatInfinity - 1)); }
  static float lowest() { return -highest(); }
  static float smallest_normal() { return power_of_two(min_exponent); }
  static float epsilon() { return power_of_two(1 - digits); }
  static float infinity() { return from_bits(Bits(kFloatInfinity)); }
  static float nan() { return from_bits(Bits(kFloatNan)); }
};

inline Wrapping<uint> to_bits(float x) { return Wrapping<uint>(as_type<uint>(x)); }

inline float fma(float a, float b, float c) { return metal::fma(a, b, c); }
inline float mul_add(float a, float b, float c) { return metal::fma(a, b, c); }
inline float sqrt(float x) { return metal::precise::sqrt(x); }
inline float floor(float x) { return metal::floor(x); }
inline float ceil(float x) { return metal::ceil(x); }
inline float trunc(float x) { return metal::trunc(x); }
inline float rint(float x) { return metal::rint(x); }

// Signs

inline bool signbit(float x) { return as_type<int>(x) < 0; }

inline float abs(float x) { return as_type<float>(as_type<uint>(x) & ~kFloatSign); }

inline float flip_sign(float x, float y) {
  return as_type<float>(as_type<uint>(x) ^ (as_type<uint>(y) & kFloatSign));
}

inline float copysign(float x, float y) { return flip_sign(abs(x), y); }

template <typename R>
inline R negate_where(bool mask, R x) {
  return where(mask, -x, x);
}

// Exponents

/// The exponent field less its bias: -127 for zero, and 128 for infinity and NaN.
inline int binade_of(float x) {
  return int(as_type<uint>(abs(x)) >> kFloatFractionBits) - kFloatBias;
}

inline float exponent_of(float x) { return float(binade_of(x)); }

inline float significand_of(float x) {
  return as_type<float>((as_type<uint>(x) & kFloatFraction) | kFloatOne);
}

/// Limits a whole number to `reach` either side of zero. NaN gives `reach`.
inline int bounded_integer(float n, int reach) {
  return int(larger(float(-reach), smaller(float(reach), n)));
}

inline float scale(float x, float n) {
  // Three factors span every finite ratio.
  const int total = bounded_integer(n, 3 * (kFloatBias - 1));
  const int first = total / 3;
  const int second = (total - first) / 2;
  const int last = total - first - second;
  return x * power_of_two(first) * power_of_two(second) * power_of_two(last);
}

inline float scale_normal(float x, Wrapping<int> n) {
  return as_type<float>(as_type<uint>(x) + (uint(n.value) << kFloatFractionBits));
}

inline Split<float> split_normal(float x, float lower) {
  const float significand = significand_of(x);
  const bool halves = significand >= lower + lower;
  return {halves ? significand * 0.5f : significand, float(binade_of(x) + int(halves))};
}

inline Rounded<float> round_product(float a, float b) {
  // Adding this rounds a small number, and leaves it in the low bits of the sum.
  const float shifter = 1.5f * power_of_two(kFloatFractionBits);
  const float shifted = fma(a, b, shifter);
  return {shifted - shifter, Wrapping<int>(to_bits(shifted) - to_bits(shifter))};
}

}  // namespace scalar
}  // namespace cx
