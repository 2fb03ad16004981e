#pragma once

// Without hardware FMA, the bodies that lean on an exact fma would call the C library
// several times a lane. These overloads replace the common ones with a single call.

#include "cxarray/backend/cpu/simd/floating.h"
#include "cxarray/scalar/trigonometric.h"

#if !CX_HAS_FMA

namespace cx::cpu::CX_ISA {

namespace libm {

#define CX_FROM_LIBM(name)             \
  template <Floating T, int N>         \
  Pack<T, N> name##_of(Pack<T, N> x) { \
    CX_RETURN_EACH_LANE(name, x)       \
  }

CX_FROM_LIBM(exp)
CX_FROM_LIBM(sin)
CX_FROM_LIBM(cos)
CX_FROM_LIBM(tan)

#undef CX_FROM_LIBM

/// Where the body must serve after all: glibc reduces some huge doubles with errors of
/// thousands of ulp.
template <Floating T, int N>
CX_INLINE Mask<T, N> distrusted(Pack<T, N> angle) {
  return abs(angle) > Pack<T, N>(0x1p26);
}

}  // namespace libm

/// Unfused, the body would miss e by an ulp at 1.
template <Floating T, int N>
Pack<T, N> exp(Pack<T, N> x) {
  return libm::exp_of(x);
}

template <Floating T, int N>
scalar::Complex<Pack<T, N>> sincos(Pack<T, N> x) {
  const scalar::Complex<Pack<T, N>> unit = {libm::cos_of(x), libm::sin_of(x)};
  const Mask<T, N> huge = libm::distrusted(x);
  return any(huge) ? where(huge, scalar::sincos(x), unit) : unit;
}

template <Floating T, int N>
Pack<T, N> sin(Pack<T, N> x) {
  return any(libm::distrusted(x)) ? sincos(x).im : libm::sin_of(x);
}

template <Floating T, int N>
Pack<T, N> cos(Pack<T, N> x) {
  return any(libm::distrusted(x)) ? sincos(x).re : libm::cos_of(x);
}

template <Floating T, int N>
Pack<T, N> tan(Pack<T, N> x) {
  const Pack<T, N> tangent = libm::tan_of(x);
  const Mask<T, N> huge = libm::distrusted(x);
  return any(huge) ? where(huge, scalar::tan(x), tangent) : tangent;
}

template <Floating T, int N>
Pack<T, N> power(Pack<T, N> x, Pack<T, N> y) {
  CX_RETURN_EACH_LANE(pow, x, y)
}

}  // namespace cx::cpu::CX_ISA

#endif
