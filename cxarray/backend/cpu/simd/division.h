#pragma once

// Overloads of the bodies that divide integers and complex numbers.

#include "cxarray/backend/cpu/simd/wide.h"
#include "cxarray/scalar/complex_arithmetic.h"
#include "cxarray/scalar/integer.h"

namespace cx::cpu::CX_ISA {

// Integers

/// The most bits of an integer that floating arithmetic divides.
inline constexpr int kShortBits = 51;

/// Adding this to a short integer of type T makes it unsigned.
template <Integral T>
inline constexpr uint64_t kOffset =
    uint64_t{std::is_signed_v<T>}
    << (sizeof(T) == 8 ? kShortBits - 1 : 8 * sizeof(T) - 1);

/// `floor(a / b)` in the low bits, from lanes that each hold a T plus its offset.
template <Integral T, Integral U, int N>
CX_INLINE Pack<U, N> divide_offset(Pack<U, N> a, Pack<U, N> b) {
  if constexpr (sizeof(U) == 8 || (sizeof(U) == 4 && sizeof(T) < 4)) {
    using F = std::conditional_t<sizeof(U) == 8, double, float>;
    using R = Pack<F, N>;
    const R whole(native::Format<F>::whole);
    const R x = bit_cast<F>(a | to_bits(whole)) - (whole + R(kOffset<T>));
    const R y = bit_cast<F>(b | to_bits(whole)) - (whole + R(kOffset<T>));
    // The dividends that share a quotient lie evenly about that multiple of `y`, once
    // shifted. None is then near enough to a tie for the inverse's error to matter.
    const R shift = mul_add(y, R(-0.5), flip_sign(R(0.5), y));
    return to_bits(round_product(x + shift, R(1) / y).integer);
  } else {
    // Widen the even lanes and the odd lanes apart, which takes no shuffle.
    constexpr int kWidth = 8 * sizeof(U);
    using Pair = Unsigned<2 * sizeof(U)>;
    const Pack<Pair> x = regroup<Pair>(a);
    const Pack<Pair> y = regroup<Pair>(b);
    const Pack<Pair> first(U(-1));
    const Pack<Pair> even = divide_offset<T>(x & first, y & first);
    const Pack<Pair> odd = divide_offset<T>(x >> kWidth, y >> kWidth);
    return regroup<U>((even & first) | (odd << kWidth));
  }
}

template <Integral T, int N>
CX_INLINE auto with_offset(Pack<T, N> x) {
  return to_bits(x + Pack<T, N>(kOffset<T>));
}

template <Integral T, int N>
CX_INLINE bool are_short(Pack<T, N> a, Pack<T, N> b) {
  if constexpr (sizeof(T) == 8) {
    return all((with_offset(a) | with_offset(b)) >> kShortBits == Pack<uint64_t, N>(0));
  } else {
    return true;
  }
}

/// The floored quotient of short integers. A zero divisor gives arbitrary bits.
template <Integral T, int N>
CX_INLINE Pack<T, N> short_quotient(Pack<T, N> a, Pack<T, N> b) {
  return bit_cast<T>(divide_offset<T>(with_offset(a), with_offset(b)));
}

template <Integral T, int N>
CX_INLINE Pack<T, N> fmod(Pack<T, N> a, Pack<T, N> b) {
  const auto x = scalar::unsigned_absolute(a);
  const auto y = scalar::unsigned_absolute(b);
  if (!are_short(x, y)) return scalar::fmod(a, b);
  const Pack<T, N> rest(x - short_quotient(x, y) * y);
  return where(b == Pack<T, N>(0), b, where(scalar::is_negative(a), -rest, rest));
}

template <Integral T, int N>
CX_INLINE Pack<T, N> floor_divide(Pack<T, N> a, Pack<T, N> b) {
  if (!are_short(a, b)) return scalar::floor_divide(a, b);
  return where(b == Pack<T, N>(0), b, short_quotient(a, b));
}

template <Integral T, int N>
CX_INLINE Pack<T, N> remainder(Pack<T, N> a, Pack<T, N> b) {
  if (!are_short(a, b)) return scalar::remainder(a, b);
  return where(b == Pack<T, N>(0), b, a - short_quotient(a, b) * b);
}

// Complex numbers

/// A division takes longer the wider its register, and a product does not.
#if CX_VECTOR_BYTES < 64
template <Floating T, int N>
CX_INLINE scalar::Complex<Pack<T, N>> divide_parts(scalar::Complex<Pack<T, N>> z,
                                                   Pack<T, N> y) {
  return {z.re / y, z.im / y};
}
#endif

/// Whether dividing the parts of `z` by a size from `least` to `most` stays far from
/// the limits, and meets no zero whose sign would take care.
template <typename R>
CX_INLINE scalar::MaskOf<R> divides_plainly(scalar::Complex<R> z, R least, R most) {
  const scalar::IntegerOf<R> reach(scalar::Traits<R>::max_exponent / 2 - 1);
  return smaller(smaller(abs(z.re), abs(z.im)), least) > scale_normal(R(1), -reach) &&
         abs(z.re) + abs(z.im) + most < scale_normal(R(1), reach);
}

/// Away from the axes, the divisor serves as its own direction.
template <Floating T, int N>
CX_INLINE scalar::Complex<Pack<T, N>> divide(scalar::Complex<Pack<T, N>> a,
                                             scalar::Complex<Pack<T, N>> b) {
  const auto top = times_conjugate(a, b);
  const auto bottom = times_conjugate(b, b).re;
  const auto plain = divides_plainly(top, b.im * b.im, bottom);
  if (CX_LIKELY(all(plain))) return divide_parts(top, bottom);
  return where(plain, divide_parts(top, bottom), scalar::divide(a, b));
}

/// The body gives a plain lane the same bits.
template <Floating T, int N>
CX_INLINE scalar::Complex<Pack<T, N>> reciprocal(scalar::Complex<Pack<T, N>> z) {
  const auto bottom = times_conjugate(z, z).re;
  if (!CX_LIKELY(all(divides_plainly(z, bottom, bottom)))) return scalar::reciprocal(z);
  return divide_parts(conjugate(z), bottom);
}

#if CX_HAS_FMA && defined(__SSE2__)

/// Here a second division of doubles costs more than correcting a product with the
/// inverse, which rounds just as the division would.
template <int N>
CX_INLINE scalar::Complex<Pack<double, N>> divide_real(
    scalar::Complex<Pack<double, N>> z, Pack<double, N> x) {
  using R = Pack<double, N>;
  if (!CX_LIKELY(all(divides_plainly(z, abs(x), abs(x)))))
    return scalar::divide_real(z, x);
  const R inverse = R(1) / x;
  const scalar::Complex<R> estimate = {z.re * inverse, z.im * inverse};
  return {fma(fma(-estimate.re, x, z.re), inverse, estimate.re),
          fma(fma(-estimate.im, x, z.im), inverse, estimate.im)};
}

#endif

}  // namespace cx::cpu::CX_ISA
