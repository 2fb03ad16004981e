#pragma once

// Overloads of scalar helpers, for what an instruction set lacks.

#include "cxarray/backend/cpu/simd/pack.h"
#include "cxarray/scalar/cast.h"

namespace cx::cpu::CX_ISA {

/// The quotient of lanes that hold at most `Width` bits, by a floating division. That
/// truncates to the exact quotient while the significand has two bits to spare.
template <int Width, Integral T, int N>
CX_INLINE Pack<T, N> short_quotient(Pack<T, N> a, Pack<T, N> b) {
  if constexpr (sizeof(T) == 8) {
    using R = Pack<double, N>;
    const R shifter(native::Format<double>::shifter);
    const R x = bit_cast<double>(to_bits(a) + to_bits(shifter)) - shifter;
    const R y = bit_cast<double>(to_bits(b) + to_bits(shifter)) - shifter;
    return bit_cast<T>(to_bits(trunc(x / y) + shifter) - to_bits(shifter));
  } else if constexpr (sizeof(T) == 4 && Width <= 16) {
    using R = Pack<float, N>;
    const R ratio = R(bit_cast<int32_t>(a)) / R(bit_cast<int32_t>(b));
    return bit_cast<T>(Pack<int32_t, N>(ratio));
  } else {
    // Widen the even lanes and the odd lanes apart, which takes no shuffle.
    constexpr int shift = 8 * sizeof(T);
    using Wide = Pack<std::conditional_t<std::is_signed_v<T>, Signed<2 * sizeof(T)>,
                                         Unsigned<2 * sizeof(T)>>,
                      N / 2>;
    const Wide x{typename Wide::Vector(a.vector)};
    const Wide y{typename Wide::Vector(b.vector)};
    const Wide even = short_quotient<Width>(x << shift >> shift, y << shift >> shift);
    const Wide odd = short_quotient<Width>(x >> shift, y >> shift);
    const Wide both = (even & Wide(Unsigned<sizeof(T)>(-1))) | (odd << shift);
    return Pack<T, N>(native::Vector<T, N>(both.vector));
  }
}

template <Integral T, int N>
CX_INLINE Pack<T, N> quotient(Pack<T, N> a, Pack<T, N> b) {
  if constexpr (sizeof(T) == 8) {
    using Bits = Pack<uint64_t, N>;
    const Bits offset(std::is_signed_v<T> ? uint64_t{1} << 50 : 0);
    const Bits excess = ((to_bits(a) + offset) | (to_bits(b) + offset)) >> 51;
    if (any(excess != Bits(0))) return a / b;
  }
  return short_quotient<8 * sizeof(T)>(a, b);
}

// Before AVX-512, x86 shifts narrow lanes only by a count that they all share.
#if defined(__SSE2__) && CX_VECTOR_BYTES < 64

template <Integral T, int N>
  requires(sizeof(T) < 4)
CX_INLINE Pack<T, N> shift_up(Pack<T, N> x, Pack<T, N> count) {
#pragma GCC unroll 4
  for (int bit = 0; bit < 2 + int{sizeof(T)}; ++bit) {
    x = where(test_bit(count, bit), x << (1 << bit), x);
  }
  return x;
}

template <Integral T, int N>
  requires(sizeof(T) < 4)
CX_INLINE Pack<T, N> shift_down(Pack<T, N> x, Pack<T, N> count) {
#pragma GCC unroll 4
  for (int bit = 0; bit < 2 + int{sizeof(T)}; ++bit) {
    x = where(test_bit(count, bit), x >> (1 << bit), x);
  }
  return x;
}

#endif

// Only AVX-512 converts 64-bit lanes. Elsewhere compilers go lane by lane, or round
// twice on the way to float.
#if CX_VECTOR_BYTES < 64

template <Integral T, int N>
  requires(sizeof(T) == 8)
CX_INLINE Pack<double, N> round_integer(Pack<T, N> x, scalar::Target<Pack<double, N>>) {
#ifdef __SSE2__
  using R = Pack<double, N>;
  using Bits = Pack<uint64_t, N>;
  // Each half becomes the fraction of a power of two. Only the last sum rounds.
  constexpr uint64_t bias = std::is_signed_v<T> ? uint64_t{1} << 63 : 0;
  const Bits bits = to_bits(x) ^ Bits(bias);
  const R high = bit_cast<double>((bits >> 32) | to_bits(R(0x1p84)));
  const R low = bit_cast<double>((bits & Bits(0xffffffff)) | to_bits(R(0x1p52)));
  return (high - R(0x1p84 + double(bias) + 0x1p52)) + low;
#else
  return Pack<double, N>(x);
#endif
}

template <Integral T, int N>
  requires(sizeof(T) == 8)
CX_INLINE Pack<float, N> round_integer(Pack<T, N> x, scalar::Target<Pack<float, N>>) {
  using R = Pack<T, N>;
  using Wide = Pack<double, N>;
  // Rounding a long integer to odd makes it exact as a double.
  const R dropped(0x7ff);
  const R odd = (x | ((x & dropped) + dropped)) & ~dropped;
  const Wide nearest = round_integer(x, scalar::Target<Wide>());
  const Wide exact = round_integer(odd, scalar::Target<Wide>());
  return Pack<float, N>(where(abs(nearest) < Wide(0x1p53), nearest, exact));
}

#endif

#if !CX_HAS_FMA

/// Correcting a product with the inverse would need a fused residual.
template <Floating T, int N>
CX_INLINE scalar::Complex<Pack<T, N>> divide_parts(scalar::Complex<Pack<T, N>> z,
                                                   Pack<T, N> y) {
  return {z.re / y, z.im / y};
}

#endif

}  // namespace cx::cpu::CX_ISA
