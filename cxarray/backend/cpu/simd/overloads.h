#pragma once

// Overloads of scalar helpers, for what an instruction set lacks.

#include "cxarray/backend/cpu/simd/pack.h"
#include "cxarray/scalar/cast.h"

namespace cx::cpu::CX_ISA {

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

#ifdef __SSE2__

template <typename To, Floating T, int N>
  requires(sizeof(typename To::Element) == 8)
CX_INLINE To truncate_signed(Pack<T, N> x) {
  using R = Pack<double, N>;
  const R reach(native::Format<double>::whole / 2);
  if (!CX_LIKELY(all(abs(R(x)) < reach))) return scalar::truncate_signed<To>(x);
  return round_product(trunc(R(x)), R(1)).integer;
}

#endif
#endif

}  // namespace cx::cpu::CX_ISA
