#pragma once

// Faster overloads for what no instruction does to a vector of integers.

#include "cxarray/backend/cpu/simd/pack.h"
#include "cxarray/scalar/cast.h"

namespace cx::cpu::CX_ISA {

/// Divides in floating point, which truncates to the exact quotient while the dividend
/// leaves two bits of the significand spare.
template <Integral T, int N>
CX_INLINE Pack<T, N> quotient(Pack<T, N> a, Pack<T, N> b) {
  using R = Pack<T, N>;
  if constexpr (sizeof(T) == 8) {
    using Real = Pack<double, N>;
    using Bits = Pack<uint64_t, N>;
    const Bits offset(std::is_signed_v<T> ? uint64_t{1} << 50 : 0);
    const Bits high = ((to_bits(a) + offset) | (to_bits(b) + offset)) >> 51;
    if (any(high != Bits(0))) return a / b;
    const Real shifter(native::Format<double>::shifter);
    const Real x = bit_cast<double>(to_bits(a) + to_bits(shifter)) - shifter;
    const Real y = bit_cast<double>(to_bits(b) + to_bits(shifter)) - shifter;
    return bit_cast<T>(to_bits(trunc(x / y) + shifter) - to_bits(shifter));
  } else if constexpr (using Real = std::conditional_t<sizeof(T) == 4, double, float>;
                       N <= kLanes<Real>) {
    return R(Pack<Real, N>(a) / Pack<Real, N>(b));
  } else {
    return a / b;
  }
}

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

}  // namespace cx::cpu::CX_ISA
