#pragma once

// The arithmetic of real numbers that takes a few instructions.

#include "cxarray/scalar/coefficients.h"
#include "cxarray/scalar/kinds.h"

namespace cx {
namespace scalar {

template <typename T>
CX_INLINE T copy(T x) {
  return x;
}

template <typename R>
CX_INLINE IfReal<R> add(R a, R b) {
  return a + b;
}

template <typename R>
CX_INLINE IfReal<R> subtract(R a, R b) {
  return a - b;
}

template <typename R>
CX_INLINE IfReal<R> multiply(R a, R b) {
  return a * b;
}

template <typename R>
CX_INLINE IfReal<R> square(R x) {
  return x * x;
}

template <typename R>
CX_INLINE IfReal<R> negative(R x) {
  return -x;
}

template <typename R>
CX_INLINE IfReal<R> conjugate(R x) {
  return x;
}

template <typename R>
CX_INLINE IfFloat<R> multiply_add(R a, R b, R c) {
  return mul_add(a, b, c);
}

template <typename R>
CX_INLINE IfFloat<R> divide(R a, R b) {
  return a / b;
}

template <typename R>
CX_INLINE IfFloat<R> reciprocal(R x) {
  return R(1.0f) / x;
}

template <typename R>
CX_INLINE IfFloat<R> absolute(R x) {
  return abs(x);
}

template <typename R>
CX_INLINE IfFloat<R> sign(R x) {
  // The sum passes NaN on, and makes either zero positive.
  return where(abs(x) > R(0.0f), copysign(R(1.0f), x), x + R(0.0f));
}

template <typename R>
CX_INLINE R heaviside(R x, R at_zero) {
  const R step = where(x > R(0.0f), R(1.0f), where(x < R(0.0f), R(0.0f), x));
  return where(x == R(0.0f), at_zero, step);
}

// These factors are quotients of rounded numbers, as NumPy's are.

template <typename R>
CX_INLINE R deg2rad(R x) {
  return x * (Constants<R>::pi() / R(180.0f));
}

template <typename R>
CX_INLINE R rad2deg(R x) {
  return x * (R(180.0f) / Constants<R>::pi());
}

}  // namespace scalar
}  // namespace cx
