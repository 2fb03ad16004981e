#pragma once

// Conversion between float and the bits of a float16. It avoids `half`, whose
// subnormals Metal may flush. They are all normal as floats.

#include "cxarray/backend/metal/kernels/numbers/single.h"

namespace cx {
namespace scalar {

CX_CONSTANT int kHalfDroppedBits = 13;    ///< Of a float's fraction.
CX_CONSTANT int kHalfUnitExponent = -24;  ///< Of the least subnormal.
CX_CONSTANT uint kHalfSign = 0x8000u;
CX_CONSTANT uint kHalfInfinity = 0x7c00u;
CX_CONSTANT uint kHalfNan = 0x7e00u;
CX_CONSTANT uint kHalfSmallestNormal = 0x0400u;
/// The difference of the biases, in a float's exponent field.
CX_CONSTANT uint kHalfRebias = (127u - 15u) << 23;

inline float decode_float16(Wrapping<ushort> bits) {
  const uint sign = uint(bits.value) & kHalfSign;
  const uint size = uint(bits.value) ^ sign;
  uint widened = (size << kHalfDroppedBits) + kHalfRebias;
  if (size >= kHalfInfinity) widened |= kFloatInfinity;
  if (size < kHalfSmallestNormal) {
    widened = as_type<uint>(float(size) * power_of_two(kHalfUnitExponent));
  }
  return as_type<float>(widened | (sign << 16));
}

/// Rounds to nearest, ties to even.
inline Wrapping<ushort> encode_float16(float x) {
  const uint size = as_type<uint>(abs(x));
  const uint kept = size >> kHalfDroppedBits;
  uint narrowed;
  if (size > kFloatInfinity) {
    narrowed = kHalfNan | (kept & (kHalfSmallestNormal - 1));
  } else if (size < (kHalfSmallestNormal << kHalfDroppedBits) + kHalfRebias) {
    narrowed = uint(rint(abs(x) * power_of_two(-kHalfUnitExponent)));
  } else {
    const uint nudge = (1u << (kHalfDroppedBits - 1)) - 1 + (kept & 1);
    narrowed =
        smaller<uint>((size + nudge - kHalfRebias) >> kHalfDroppedBits, kHalfInfinity);
  }
  return Wrapping<ushort>(narrowed | ((as_type<uint>(x) >> 16) & kHalfSign));
}

}  // namespace scalar
}  // namespace cx
