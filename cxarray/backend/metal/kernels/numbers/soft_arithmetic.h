#pragma once

// Correctly rounded arithmetic on a SoftDouble. It is much slower than double-single,
// and only remainders, `fma`, huge angles and the like come here.

#include "cxarray/backend/metal/kernels/numbers/soft_double.h"

namespace cx {
namespace scalar {

/// An unsigned integer of 128 bits.
struct Wide {
  ulong high;
  ulong low;
};

inline bool operator<(Wide a, Wide b) {
  return a.high < b.high || (a.high == b.high && a.low < b.low);
}

inline Wide operator+(Wide a, Wide b) {
  const ulong low = a.low + b.low;
  return {a.high + b.high + ulong(low < a.low), low};
}

inline Wide operator-(Wide a, Wide b) {
  return {a.high - b.high - ulong(a.low < b.low), a.low - b.low};
}

/// For factors below 2^63, whose cross terms add up without a carry.
inline Wide wide_product(ulong a, ulong b) {
  const ulong a_low = uint(a);
  const ulong b_low = uint(b);
  const ulong cross = (a >> 32) * b_low + (b >> 32) * a_low;
  return Wide{(a >> 32) * (b >> 32), a_low * b_low} + Wide{cross >> 32, cross << 32};
}

/// Shifts right, and sets the last bit if any that was set is lost.
inline Wide sticky_shift(Wide x, int count) {
  if (count >= 64) {
    x = Wide{0, x.high | ulong(x.low != 0)};
    count = smaller(count - 64, 63);
  }
  if (count == 0) return x;
  const ulong lost = x.low << (64 - count);
  return {x.high >> count,
          (x.high << (64 - count)) | (x.low >> count) | ulong(lost != 0)};
}

/// Rounds `x * 2^exponent`, which is not zero.
inline SoftDouble round_wide(ulong sign, Wide x, int exponent) {
  const int excess = 64 - leading_zeros(x.high);
  const Magnitude size = {sticky_shift(x, excess).low, exponent + excess};
  return with_bits(sign | encode_double(size));
}

/// A float of the same class and sign, on which the GPU can settle the special cases.
inline float stand_in(SoftDouble x) {
  return is_ordinary(x) ? negate_where(signbit(x), 1.0f) : narrow_to_float(x.bits);
}

CX_OUT_OF_LINE SoftDouble fma(SoftDouble a, SoftDouble b, SoftDouble c) {
  if (!is_ordinary(a) || !is_ordinary(b) || abs(c).bits >= kDoubleInfinity) {
    const float product = stand_in(a) * stand_in(b);
    if (product == 0.0f && is_ordinary(c)) return c;
    return SoftDouble(product + stand_in(c));
  }

  // Both terms leave their top bits clear, for the carry.
  const Magnitude x = decode_double(a.bits);
  const Magnitude y = decode_double(b.bits);
  const ulong sign = sign_of(a) ^ sign_of(b);
  Wide product = wide_product(x.significand >> 1, y.significand >> 1);
  const int product_exponent = x.exponent + y.exponent + 2;
  if (!is_ordinary(c)) return round_wide(sign, product, product_exponent);

  const Magnitude z = decode_double(c.bits);
  const int addend_exponent = z.exponent + 2 - 64;
  const int exponent = larger(product_exponent, addend_exponent);
  const Wide addend = sticky_shift({z.significand >> 2, 0}, exponent - addend_exponent);
  product = sticky_shift(product, exponent - product_exponent);
  if (sign == sign_of(c)) return round_wide(sign, product + addend, exponent);
  if (addend < product) return round_wide(sign, product - addend, exponent);
  if (product < addend) return round_wide(sign_of(c), addend - product, exponent);
  return with_bits(0);
}

inline SoftDouble mul_add(SoftDouble a, SoftDouble b, SoftDouble c) {
  return fma(a, b, c);
}

inline SoftDouble operator+(SoftDouble a, SoftDouble b) {
  return fma(a, with_bits(kDoubleOne), b);
}

inline SoftDouble operator-(SoftDouble a, SoftDouble b) { return a + -b; }

/// Adding -0 changes no product, not even a zero.
inline SoftDouble operator*(SoftDouble a, SoftDouble b) {
  return fma(a, b, with_bits(kDoubleSign));
}

CX_OUT_OF_LINE SoftDouble operator/(SoftDouble a, SoftDouble b) {
  if (!is_ordinary(a) || !is_ordinary(b)) return SoftDouble(stand_in(a) / stand_in(b));
  const Magnitude x = decode_double(a.bits);
  const Magnitude y = decode_double(b.bits);
  const ulong divisor = y.significand >> 1;
  const int steps = 56;  // The first may give a zero.
  ulong rest = x.significand >> 1;
  ulong digits = 0;
  for (int i = 0; i < steps; ++i) {
    const bool fits = rest >= divisor;
    digits = (digits << 1) | ulong(fits);
    rest = (fits ? rest - divisor : rest) << 1;
  }
  const Magnitude size = {digits | ulong(rest != 0),
                          x.exponent - y.exponent - (steps - 1)};
  return with_bits((sign_of(a) ^ sign_of(b)) | encode_double(size));
}

inline Rounded<SoftDouble> round_product(SoftDouble a, SoftDouble b) {
  // Adding this rounds a small number, and leaves it in the low bits of the sum.
  const SoftDouble shifter = SoftDouble(1.5f * power_of_two(kDoubleFractionBits));
  const SoftDouble shifted = fma(a, b, shifter);
  return {shifted - shifter, Wrapping<long>(shifted.bits - shifter.bits)};
}

}  // namespace scalar
}  // namespace cx
