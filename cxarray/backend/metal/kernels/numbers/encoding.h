#pragma once

// The IEEE formats, taken apart and put together with integer operations.

#include "cxarray/backend/metal/kernels/numbers/single.h"

// For a long function that has many callers, or that few numbers reach.
#define CX_OUT_OF_LINE inline __attribute__((noinline))

namespace cx {
namespace scalar {

CX_CONSTANT int kDoubleFractionBits = 52;
CX_CONSTANT int kDoubleBias = 1023;
CX_CONSTANT ulong kDoubleSign = 0x8000000000000000ul;
CX_CONSTANT ulong kDoubleInfinity = 0x7ff0000000000000ul;
CX_CONSTANT ulong kDoubleNan = 0x7ff8000000000000ul;
CX_CONSTANT ulong kDoubleOne = 0x3ff0000000000000ul;
CX_CONSTANT ulong kDoubleFraction = 0x000ffffffffffffful;
/// How many more bits of fraction a double has than a float.
CX_CONSTANT int kExtraFractionBits = kDoubleFractionBits - kFloatFractionBits;

/// The positive number `significand * 2^exponent`. If bits were cut from it, at least
/// 55 remain and the last is set, which is enough to round it correctly.
struct Magnitude {
  ulong significand;
  int exponent;
};

inline int leading_zeros(ulong x) {
  const uint high = uint(x >> 32);
  return high != 0 ? int(metal::clz(high)) : 32 + int(metal::clz(uint(x)));
}

/// Moves the leading bit to the top of the significand.
inline Magnitude justify(Magnitude x) {
  const int shift = leading_zeros(x.significand);
  return {x.significand << shift, x.exponent - shift};
}

/// Reads the bits, less the sign, of a finite nonzero number. The result is justified.
template <int FractionBits, int Bias>
inline Magnitude decode_magnitude(ulong bits) {
  // A subnormal has the exponent of field 1, and no implicit bit.
  const int field = larger(int(bits >> FractionBits), 1);
  const ulong significand = bits - (ulong(field - 1) << FractionBits);
  return justify({significand, field - Bias - FractionBits});
}

/// The bits of the nearest number, which may be zero, subnormal or infinite.
template <int FractionBits, int Bias>
inline ulong encode_magnitude(Magnitude unjustified) {
  const Magnitude x = justify(unjustified);
  const int binade = x.exponent + 63;
  if (binade > Bias) return ulong(2 * Bias + 1) << FractionBits;
  const int field = larger(binade + Bias, 1);
  const int dropped = field - Bias - FractionBits - x.exponent;
  if (dropped > 64) return 0;

  const ulong kept = (x.significand >> 1) >> (dropped - 1);
  const ulong rest = x.significand << (64 - dropped);
  const bool rounds_up = (rest | (kept & 1)) > (1ul << 63);
  // The implicit bit, and any carry, add to the exponent field.
  return (ulong(field - 1) << FractionBits) + kept + ulong(rounds_up);
}

inline Magnitude decode_double(ulong bits) {
  return decode_magnitude<kDoubleFractionBits, kDoubleBias>(bits & ~kDoubleSign);
}

inline ulong encode_double(Magnitude x) {
  return encode_magnitude<kDoubleFractionBits, kDoubleBias>(x);
}

// Conversions. They keep subnormal floats, and make a NaN quiet as processors do.

inline ulong widen_to_double(float x) {
  const ulong sign = ulong(as_type<uint>(x) & kFloatSign) << 32;
  const ulong size = as_type<uint>(abs(x));
  const ulong shifted = size << kExtraFractionBits;
  if (size == 0) return sign;
  if (size == kFloatInfinity) return sign | kDoubleInfinity;
  if (size > kFloatInfinity) return sign | kDoubleNan | shifted;
  if (size > kFloatFraction) {
    return sign | (shifted + (ulong(kDoubleBias - kFloatBias) << kDoubleFractionBits));
  }
  return sign | encode_double(decode_magnitude<kFloatFractionBits, kFloatBias>(size));
}

inline float narrow_to_float(ulong bits) {
  const ulong size = bits & ~kDoubleSign;
  ulong narrowed = 0;
  if (size > kDoubleInfinity) {
    narrowed = kFloatNan | ((size & kDoubleFraction) >> kExtraFractionBits);
  } else if (size != 0) {
    narrowed = encode_magnitude<kFloatFractionBits, kFloatBias>(decode_double(size));
  }
  return as_type<float>(uint(narrowed) | (uint(bits >> 32) & kFloatSign));
}

template <typename T>
inline ulong integer_to_double(T x) {
  if (x == T(0)) return 0;
  const bool is_positive = x > T(0);
  const ulong size = encode_double({is_positive ? ulong(x) : 0ul - ulong(x), 0});
  return is_positive ? size : size | kDoubleSign;
}

/// Truncates a double that is in range.
inline long double_to_integer(ulong bits) {
  if ((bits & ~kDoubleSign) < kDoubleOne) return 0;
  const Magnitude x = decode_double(bits);
  const ulong size = x.significand >> -x.exponent;
  return long(bits < kDoubleSign ? size : 0ul - size);
}

}  // namespace scalar
}  // namespace cx
