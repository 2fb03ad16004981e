#pragma once

// The ops that take a floating-point number apart, or step through its neighbours.

#include "cxarray/scalar/comparison.h"
#include "cxarray/scalar/integer.h"
#include "cxarray/scalar/kinds.h"

namespace cx {
namespace scalar {

template <typename R>
CX_INLINE R modf_fraction(R x) {
  return copysign(where(isinf(x), R(0.0f), x - trunc(x)), x);
}

template <typename R>
CX_INLINE R frexp_mantissa(R x) {
  const R mantissa = copysign(significand_of(x) * R(0.5f), x);
  return where(isfinite(x) && nonzero(x), mantissa, x);
}

template <typename R>
CX_INLINE LanesOf<int, R> frexp_exponent(R x) {
  const R exponent = exponent_of(x) + R(1.0f);
  return LanesOf<int, R>(where(isfinite(x) && nonzero(x), exponent, R(0.0f)));
}

/// An exponent that rounds on conversion is far past overflow or underflow anyway.
template <typename R>
CX_INLINE R ldexp(R x, LanesOf<int, R> exponent) {
  return scale(x, R(exponent));
}

/// The bits of the next number after `x` in the direction of `y`, which differs from
/// it. `bits` and `toward` are their bits. R need only order as they do.
template <typename R, typename Bits>
CX_INLINE Bits step_toward(R x, R y, Bits bits, Bits toward) {
  const Bits sign_bit = Bits(Bits(1) << (Traits<Bits>::width - 1));
  const MaskOf<R> grows = (y > x) == (x > R(0));
  const Bits next = bits + where(grows, Bits(1), Bits(-1));
  return where(x == R(0), Bits((toward & sign_bit) | Bits(1)), next);
}

template <typename R>
CX_INLINE R nextafter(R x, R y) {
  const R next = from_bits<R>(step_toward(x, y, to_bits(x), to_bits(y)));
  return where(x < y || x > y, next, where(isnan(x), x, y));
}

/// Has the sign of `x`, except at -0.0. The bits after an infinity's are a NaN's.
template <typename R>
CX_INLINE R spacing(R x) {
  const R start = where(x == R(0.0f), R(0.0f), x);
  return from_bits<R>(to_bits(start) + BitsOf<R>(1)) - start;
}

// float16

/// Narrows by rounding to odd, which leaves the second rounding the only one felt.
template <typename R>
CX_INLINE If<Traits<R>::width == 64, LanesOf<unsigned short, R>> encode_float16(R x) {
  using Single = LanesOf<float, R>;
  using Bits = BitsOf<Single>;
  const Single nearest = Single(x);
  const R widened = R(nearest);
  const Bits excess = where(abs(widened) > abs(x), Bits(1), Bits(0));
  const Bits sticky = where(widened != x, Bits(1), Bits(0));
  return encode_float16(from_bits<Single>((to_bits(nearest) - excess) | sticky));
}

CX_CONSTANT int kFloat16FractionBits = 10;
CX_CONSTANT int kFloat16Infinity = 0x7c00;
CX_CONSTANT int kFloat16Nan = 0x7e00;

/// An integer that orders as a float16 does, and is beyond infinity's for a NaN.
template <typename Bits>
CX_INLINE IntegerOf<Bits> rank_float16(Bits bits) {
  using Integer = IntegerOf<Bits>;
  const Integer size = Integer(bits) & Traits<Integer>::highest();
  return where(Integer(bits) < Integer(0), Integer(-size), size);
}

/// Unlike `nextafter`, NumPy keeps the first of two equal float16 operands.
template <typename Bits>
CX_INLINE Bits nextafter_float16(Bits bits, Bits toward) {
  using Integer = IntegerOf<Bits>;
  const Integer x = rank_float16(bits);
  const Integer y = rank_float16(toward);
  const Bits next = where(x == y, bits, step_toward(x, y, bits, toward));
  const Integer size = larger(absolute(x), absolute(y));
  return where(size > Integer(kFloat16Infinity), Bits(kFloat16Nan), next);
}

/// Unlike `spacing`, NumPy measures a float16 toward positive infinity.
template <typename Bits>
CX_INLINE Bits spacing_float16(Bits bits) {
  using Integer = IntegerOf<Bits>;
  const Integer rank = rank_float16(bits);
  // The step has the exponent of whichever of its ends is nearer to zero.
  const Bits inner = Bits(where(rank < Integer(0), Integer(~rank), rank));
  const Bits field = larger(Bits(inner >> kFloat16FractionBits), Bits(1));
  const Bits normal = (field - Bits(kFloat16FractionBits)) << kFloat16FractionBits;
  const Bits subnormal = left_shift(Bits(1), Bits(field - Bits(1)));
  Bits step = where(field > Bits(kFloat16FractionBits), normal, subnormal);
  step = where(rank == Integer(kFloat16Infinity - 1), Bits(kFloat16Infinity), step);
  return where(absolute(rank) < Integer(kFloat16Infinity), step, Bits(kFloat16Nan));
}

}  // namespace scalar
}  // namespace cx
