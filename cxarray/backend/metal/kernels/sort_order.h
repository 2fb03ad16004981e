#pragma once

// NumPy's order. Floating numbers are compared as integers, since Metal takes a
// subnormal for zero and has no float64.

#include "cxarray/backend/metal/kernels/types.h"

namespace cx {
namespace msl {

/// A float32 that no floating instruction touches.
struct Binary32 {
  uint bits;
};

/// Equal for both zeros, and all ones for any NaN.
template <typename Bits>
Bits rank_of_bits(Bits bits, Bits infinity) {
  const Bits sign = Bits(1) << (8 * sizeof(Bits) - 1);
  const Bits magnitude = bits & ~sign;
  if (magnitude > infinity) return ~Bits(0);
  return bits == magnitude ? sign + magnitude : sign - magnitude;
}

template <typename Integer>
Integer rank_of(Integer x) {
  return x;
}

inline uint rank_of(Binary32 x) { return rank_of_bits(x.bits, uint(0xff) << 23); }
inline ulong rank_of(Binary64 x) { return rank_of_bits(x.bits, ulong(0x7ff) << 52); }

template <typename T>
bool precedes(T a, T b) {
  return rank_of(a) < rank_of(b);
}

/// Numbers come first, then those whose imaginary part is NaN, then those whose real
/// part is, and then those with two.
template <typename T>
int nan_class(Complex<T> z) {
  return 2 * int(~rank_of(z.re) == 0) + int(~rank_of(z.im) == 0);
}

template <typename T>
bool precedes(Complex<T> a, Complex<T> b) {
  if (nan_class(a) != nan_class(b)) return nan_class(a) < nan_class(b);
  if (rank_of(a.re) != rank_of(b.re)) return precedes(a.re, b.re);
  return precedes(a.im, b.im);
}

}  // namespace msl
}  // namespace cx
