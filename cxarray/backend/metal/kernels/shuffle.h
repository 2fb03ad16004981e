#pragma once

// `shuffle_down(x, delta)` gives the `x` of the lane `delta` further on in the SIMD
// group. Metal's own function takes no 64-bit integer and no struct.

#include "cxarray/backend/metal/kernels/types.h"

namespace cx {
namespace msl {

/// For integers of at most 32 bits.
template <typename T>
inline T shuffle_down(T x, ushort delta) {
  return T(metal::simd_shuffle_down(uint(x), delta));
}

inline float shuffle_down(float x, ushort delta) {
  return as_type<float>(shuffle_down(as_type<uint>(x), delta));
}

inline ulong shuffle_down(ulong x, ushort delta) {
  const ulong high = shuffle_down(uint(x >> 32), delta);
  const ulong low = shuffle_down(uint(x), delta);
  return (high << 32) | low;
}

inline long shuffle_down(long x, ushort delta) {
  return long(shuffle_down(ulong(x), delta));
}

inline Binary64 shuffle_down(Binary64 x, ushort delta) {
  return {shuffle_down(x.bits, delta)};
}

inline Unpacked shuffle_down(Unpacked x, ushort delta) {
  return {shuffle_down(x.high, delta), shuffle_down(x.low, delta),
          shuffle_down(x.exponent, delta)};
}

template <typename T>
inline Complex<T> shuffle_down(Complex<T> z, ushort delta) {
  return {shuffle_down(z.re, delta), shuffle_down(z.im, delta)};
}

}  // namespace msl
}  // namespace cx
