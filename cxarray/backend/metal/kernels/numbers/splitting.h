#pragma once

// Conversion between IEEE doubles and double-single.

#include "cxarray/backend/metal/kernels/numbers/double_single.h"

namespace cx {
namespace scalar {

/// The pair nearest to `1.fraction * 2^exponent`, given the bits of a double.
inline DoubleSingle split_fraction(ulong bits, int exponent) {
  // The low part is signed, so a set top bit in it rounds the high part up.
  const int spare = 32 - kExtraFractionBits;
  const int rest = as_type<int>(uint(bits) << spare) >> spare;
  const uint leading = uint(bits >> kExtraFractionBits) & kFloatFraction;
  const float high = as_type<float>(kFloatOne + leading + uint(rest < 0));
  const float low = float(rest) * power_of_two(-kDoubleFractionBits);
  return DoubleSingle(normalize(ordered_two_sum(high, low), exponent, high));
}

CX_OUT_OF_LINE DoubleSingle split_subnormal(SoftDouble x) {
  return split_fraction(significand_of(x).bits, decode_double(x.bits).exponent + 63);
}

/// The nearest double-single. It keeps at least 49 of the 53 bits.
inline DoubleSingle split(SoftDouble x) {
  const int binade = binade_of(x);
  DoubleSingle size = split_fraction(x.bits, binade);
  if (binade > kDoubleBias) {
    size = abs(x).bits == kDoubleInfinity ? Traits<DoubleSingle>::infinity()
                                          : Traits<DoubleSingle>::nan();
  } else if (binade == -kDoubleBias) {
    size = abs(x).bits == 0 ? DoubleSingle(0.0f) : split_subnormal(x);
  }
  return negate_where(signbit(x), size);
}

/// The exponent of the last bit that a normal double keeps of `x.high + x.low`.
inline int last_place(DoubleSingle x) {
  return -kDoubleFractionBits - int(falls_short(x));
}

/// Whether `x` is safe from overflow and underflow.
inline bool is_normal_double(DoubleSingle x) {
  return x.exponent > 1 - kDoubleBias && x.exponent <= kDoubleBias;
}

/// The bits of the double nearest to a positive number, whatever its exponent.
CX_OUT_OF_LINE ulong join_extreme(DoubleSingle x) {
  const int point = 61;
  const float low = x.low * power_of_two(point);
  const ulong high = ulong(x.high * power_of_two(point));
  const ulong significand = (high + ulong(long(floor(low)))) | ulong(floor(low) != low);
  return encode_double({significand, x.exponent - point});
}

/// The nearest double.
inline SoftDouble join(DoubleSingle x) {
  const DoubleSingle size = abs(x);
  ulong bits;
  if (is_normal_double(x)) {
    // The bits of doubles count in last places, even across a power of two.
    const ulong field = ulong(x.exponent + kDoubleBias) << kDoubleFractionBits;
    const ulong leading = as_type<uint>(size.high) & kFloatFraction;
    const int places = int(rint(size.low * power_of_two(-last_place(x))));
    bits = (field | (leading << kExtraFractionBits)) + ulong(long(places));
  } else {
    bits = is_ordinary(x.high) ? join_extreme(size) : widen_to_double(size.high);
  }
  return negate_where(signbit(x), with_bits(bits));
}

/// Rounds `x` as storing and loading it would. Every op ends with this, so that its
/// result is the same whether or not the next op is fused with it.
inline DoubleSingle canonical(DoubleSingle x) {
  if (is_normal_double(x)) {
    const float places = rint(x.low * power_of_two(-last_place(x)));
    return with_fields(x.high, places * power_of_two(last_place(x)), x.exponent);
  }
  if (is_ordinary(x.high)) return copysign(split(with_bits(join_extreme(abs(x)))), x);
  // The sign and payload of a computed NaN are up to the compiler.
  return where(x.high == x.high, x, Traits<DoubleSingle>::nan());
}

inline Complex<DoubleSingle> canonical(Complex<DoubleSingle> z) {
  return {canonical(z.re), canonical(z.im)};
}

inline DoubleSingle floor(DoubleSingle x) { return split(floor(join(x))); }
inline DoubleSingle rint(DoubleSingle x) { return split(rint(join(x))); }

}  // namespace scalar
}  // namespace cx
