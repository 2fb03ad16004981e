#pragma once

// Without hardware FMA, the bodies that lean on an exact fma would call the C library
// several times a lane. These overloads replace the common ones with a single call.

#include "cxarray/backend/cpu/simd/floating.h"

#if !CX_HAS_FMA

namespace cx::cpu::CX_ISA {

#define CX_FROM_LIBM(name)        \
  template <Floating T, int N>    \
  Pack<T, N> name(Pack<T, N> x) { \
    CX_RETURN_EACH_LANE(name, x)  \
  }

CX_FROM_LIBM(exp)  // Unfused, ours would miss e by an ulp at 1.
CX_FROM_LIBM(sin)
CX_FROM_LIBM(cos)
CX_FROM_LIBM(tan)

#undef CX_FROM_LIBM

template <Floating T, int N>
scalar::Complex<Pack<T, N>> sincos(Pack<T, N> x) {
  return {cos(x), sin(x)};
}

template <Floating T, int N>
Pack<T, N> power(Pack<T, N> x, Pack<T, N> y) {
  CX_RETURN_EACH_LANE(pow, x, y)
}

}  // namespace cx::cpu::CX_ISA

#endif
