#pragma once

// The scalar bodies on Metal's thin layer, for everything but double-single.
//
// `to_number` turns a stored element into the type that bodies take, and `to_stored`
// turns it back. Neither changes a bit. A boolean is a `bool` there, and needs neither.

#include "cxarray/backend/metal/kernels/numbers/single_overloads.h"
#include "cxarray/backend/metal/kernels/numbers/soft_arithmetic.h"
#include "cxarray/backend/metal/kernels/shuffle.h"
#include "cxarray/backend/metal/kernels/types.h"
#include "cxarray/scalar/bodies.h"

namespace cx {
namespace msl {

using scalar::SoftDouble;
using scalar::Target;
using scalar::Wrapping;

template <typename T>
inline Wrapping<T> to_number(T x) {
  return Wrapping<T>(x);
}

inline float to_number(float x) { return x; }

inline SoftDouble to_number(Binary64 x) { return SoftDouble(x); }

inline Complex<float> to_number(Complex<float> z) { return z; }

inline Complex<SoftDouble> to_number(Complex<Binary64> z) {
  return {SoftDouble(z.re), SoftDouble(z.im)};
}

template <typename T>
inline T to_stored(Wrapping<T> x) {
  return x.value;
}

inline float to_stored(float x) { return x; }

inline Binary64 to_stored(SoftDouble x) { return {x.bits}; }

inline Complex<float> to_stored(Complex<float> z) { return z; }

inline Complex<Binary64> to_stored(Complex<SoftDouble> z) {
  return {to_stored(z.re), to_stored(z.im)};
}

}  // namespace msl
}  // namespace cx
