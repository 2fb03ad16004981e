#pragma once

// A GPU thread has one lane, so a mask is a `bool`.

#include <metal_stdlib>

#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

inline bool any(bool mask) { return mask; }

inline bool all(bool mask) { return mask; }

template <typename T>
inline T where(bool mask, T a, T b) {
  return mask ? a : b;
}

/// Settles the tie between the overload above and that of traits.h.
template <typename R>
inline Complex<R> where(bool mask, Complex<R> a, Complex<R> b) {
  return mask ? a : b;
}

template <typename R>
inline R smaller(R a, R b) {
  return b < a ? b : a;
}

template <typename R>
inline R larger(R a, R b) {
  return b > a ? b : a;
}

}  // namespace scalar
}  // namespace cx
