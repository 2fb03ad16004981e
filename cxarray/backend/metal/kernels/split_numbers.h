#pragma once

// The scalar bodies for every type, with float64 arithmetic in double-single.
//
// `to_split` rounds a number to double-single. `to_number` of a canonical one is exact,
// and `to_split` then gives it back.

#include "cxarray/backend/metal/kernels/numbers.h"
#include "cxarray/backend/metal/kernels/numbers/running_sum.h"
#include "cxarray/backend/metal/kernels/numbers/split_overloads.h"

namespace cx {
namespace msl {

using scalar::DoubleSingle;

inline DoubleSingle to_split(SoftDouble x) { return scalar::split(x); }

inline DoubleSingle to_split(Unpacked x) { return DoubleSingle(x); }

template <typename T>
inline Complex<DoubleSingle> to_split(Complex<T> z) {
  return {to_split(z.re), to_split(z.im)};
}

inline SoftDouble to_number(DoubleSingle x) { return scalar::join(x); }

inline Complex<SoftDouble> to_number(Complex<DoubleSingle> z) {
  return {to_number(z.re), to_number(z.im)};
}

inline Unpacked to_unpacked(DoubleSingle x) { return {x.high, x.low, x.exponent}; }

inline Complex<Unpacked> to_unpacked(Complex<DoubleSingle> z) {
  return {to_unpacked(z.re), to_unpacked(z.im)};
}

}  // namespace msl
}  // namespace cx
