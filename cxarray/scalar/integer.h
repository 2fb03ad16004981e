#pragma once

// The bodies for integers. They wrap as NumPy's do, and no operand makes them trap.

#include "cxarray/scalar/kinds.h"

namespace cx {
namespace scalar {

template <typename R>
CX_INLINE IfInteger<R, MaskOf<R>> is_negative(R x) {
  return Traits<R>::is_signed ? x < R(0) : MaskOf<R>(false);
}

template <typename R>
CX_INLINE IfInteger<R> absolute(R x) {
  return larger(x, Traits<R>::is_signed ? R(-x) : R(x));
}

template <typename R>
CX_INLINE IfInteger<R> sign(R x) {
  return smaller(Traits<R>::is_signed ? larger(x, R(-1)) : R(x), R(1));
}

template <typename R>
CX_INLINE IfInteger<R> multiply_add(R a, R b, R c) {
  return a * b + c;
}

template <typename R>
CX_INLINE IfInteger<R> floor(R x) {
  return x;
}

template <typename R>
CX_INLINE IfInteger<R> ceil(R x) {
  return x;
}

template <typename R>
CX_INLINE IfInteger<R> trunc(R x) {
  return x;
}

/// Reads the exponent as unsigned, so a negative one gives a meaningless result.
template <typename R>
CX_INLINE R integer_power(R base, R exponent) {
  using Bits = BitsOf<R>;
  R result = R(1);
  for (Bits rest = Bits(exponent); any(rest != Bits(0)); rest = rest >> 1) {
    result = where(test_bit(rest, 0), R(result * base), result);
    base = base * base;
  }
  return result;
}

// Division

/// Replaces a divisor that would trap by 1, which leaves NumPy's remainder of 0.
template <typename R>
CX_INLINE R safe_divisor(R a, R b) {
  const MaskOf<R> overflows = is_negative(b) && b == R(-1) && a == Traits<R>::lowest();
  return where(b == R(0) || overflows, R(1), b);
}

template <typename R>
CX_INLINE IfInteger<R> fmod(R a, R b) {
  const R divisor = safe_divisor(a, b);
  return a - a / divisor * divisor;
}

/// Whether truncating a quotient, which left `rest`, rounded it up.
template <typename R>
CX_INLINE MaskOf<R> rounded_up(R rest, R divisor) {
  return rest != R(0) && is_negative(R(rest ^ divisor));
}

template <typename R>
CX_INLINE IfInteger<R> remainder(R a, R b) {
  const R rest = fmod(a, b);
  return where(rounded_up(rest, b), R(rest + b), rest);
}

template <typename R>
CX_INLINE IfInteger<R> floor_divide(R a, R b) {
  const R divisor = safe_divisor(a, b);
  const R truncated = a / divisor;
  const R rest = a - truncated * divisor;
  const R floored = where(rounded_up(rest, b), R(truncated - R(1)), truncated);
  return where(b == R(0), R(0), floored);
}

/// NumPy converts `1.0 / x`, so zero gives what casting an infinity does.
template <typename R>
CX_INLINE IfInteger<R> reciprocal(R x) {
  const R of_zero = Traits<R>::width >= 32 ? Traits<R>::lowest() : R(0);
  return where(absolute(x) == R(1), x, where(x == R(0), of_zero, R(0)));
}

/// Unlike `absolute`, this is right for the lowest integer too.
template <typename R>
CX_INLINE BitsOf<R> unsigned_absolute(R x) {
  return BitsOf<R>(absolute(x));
}

template <typename Bits>
CX_COLD Bits unsigned_gcd(Bits a, Bits b) {
  while (any(b != Bits(0))) {
    const Bits rest = fmod(a, b);
    a = where(b == Bits(0), a, b);
    b = rest;
  }
  return a;
}

template <typename R>
CX_INLINE R gcd(R a, R b) {
  return R(unsigned_gcd(unsigned_absolute(a), unsigned_absolute(b)));
}

template <typename R>
CX_INLINE R lcm(R a, R b) {
  const BitsOf<R> x = unsigned_absolute(a);
  const BitsOf<R> y = unsigned_absolute(b);
  return R(floor_divide(x, unsigned_gcd(x, y)) * y);
}

// Bits

template <typename R>
CX_INLINE IfInteger<R> bitwise_and(R a, R b) {
  return a & b;
}

template <typename R>
CX_INLINE IfInteger<R> bitwise_or(R a, R b) {
  return a | b;
}

template <typename R>
CX_INLINE IfInteger<R> bitwise_xor(R a, R b) {
  return a ^ b;
}

template <typename R>
CX_INLINE IfInteger<R> invert(R x) {
  return ~x;
}

// These shift by the count modulo the width. A backend may overload them for speed.

template <typename R>
CX_INLINE R shift_up(R x, R count) {
  return x << (count & R(Traits<R>::width - 1));
}

template <typename R>
CX_INLINE R shift_down(R x, R count) {
  return x >> (count & R(Traits<R>::width - 1));
}

/// A negative count is out of range too.
template <typename R>
CX_INLINE MaskOf<R> is_shift_count(R count) {
  return R(count & R(-Traits<R>::width)) == R(0);
}

template <typename R>
CX_INLINE R left_shift(R x, R count) {
  return where(is_shift_count(count), shift_up(x, count), R(0));
}

template <typename R>
CX_INLINE R right_shift(R x, R count) {
  const R emptied = where(is_negative(x), R(-1), R(0));
  return where(is_shift_count(count), shift_down(x, count), emptied);
}

/// Adds neighbouring fields of 1, 2, 4 and more bits.
template <typename R>
CX_INLINE LanesOf<unsigned char, R> bitwise_count(R x) {
  using Bits = BitsOf<R>;
  const Bits pairs = Bits(0x3333333333333333ul);
  Bits count = unsigned_absolute(x);
  count = count - ((count >> 1) & Bits(0x5555555555555555ul));
  count = (count & pairs) + ((count >> 2) & pairs);
  count = (count + (count >> 4)) & Bits(0x0f0f0f0f0f0f0f0ful);
  for (int field = 8; field < Traits<R>::width; field *= 2) {
    count = count + (count >> field);
  }
  return LanesOf<unsigned char, R>(count);
}

}  // namespace scalar
}  // namespace cx
