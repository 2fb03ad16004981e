#pragma once

// Comparisons, classification, logic and extremes.

#include "cxarray/scalar/boolean.h"
#include "cxarray/scalar/kinds.h"

namespace cx {
namespace scalar {

// Classification

template <typename R>
CX_INLINE IfReal<R, MaskOf<R>> nonzero(R x) {
  return x != R(0);
}

template <typename R>
CX_INLINE MaskOf<R> nonzero(Complex<R> z) {
  return nonzero(z.re) || nonzero(z.im);
}

/// The result of a test on booleans, real numbers or complex numbers.
template <typename T>
using TruthOf = decltype(nonzero(T()));

template <typename R>
CX_INLINE IfInteger<R, MaskOf<R>> isnan(R) {
  return MaskOf<R>(false);
}

template <typename R>
CX_INLINE IfFloat<R, MaskOf<R>> isnan(R x) {
  return x != x;
}

template <typename R>
CX_INLINE MaskOf<R> isnan(Complex<R> z) {
  return isnan(z.re) || isnan(z.im);
}

template <typename R>
CX_INLINE IfInteger<R, MaskOf<R>> isinf(R) {
  return MaskOf<R>(false);
}

template <typename R>
CX_INLINE IfFloat<R, MaskOf<R>> isinf(R x) {
  return abs(x) == Traits<R>::infinity();
}

template <typename R>
CX_INLINE MaskOf<R> isinf(Complex<R> z) {
  return isinf(z.re) || isinf(z.im);
}

template <typename R>
CX_INLINE IfInteger<R, MaskOf<R>> isfinite(R) {
  return MaskOf<R>(true);
}

template <typename R>
CX_INLINE IfFloat<R, MaskOf<R>> isfinite(R x) {
  return abs(x) < Traits<R>::infinity();
}

template <typename R>
CX_INLINE MaskOf<R> isfinite(Complex<R> z) {
  return isfinite(z.re) && isfinite(z.im);
}

// Logic

template <typename T>
CX_INLINE TruthOf<T> logical_and(T a, T b) {
  return nonzero(a) && nonzero(b);
}

template <typename T>
CX_INLINE TruthOf<T> logical_or(T a, T b) {
  return nonzero(a) || nonzero(b);
}

template <typename T>
CX_INLINE TruthOf<T> logical_xor(T a, T b) {
  return nonzero(a) != nonzero(b);
}

template <typename T>
CX_INLINE TruthOf<T> logical_not(T x) {
  return !nonzero(x);
}

// Comparisons

template <typename R>
CX_INLINE IfReal<R, MaskOf<R>> equal(R a, R b) {
  return a == b;
}

template <typename R>
CX_INLINE MaskOf<R> equal(Complex<R> a, Complex<R> b) {
  return a.re == b.re && a.im == b.im;
}

template <typename R>
CX_INLINE IfReal<R, MaskOf<R>> less(R a, R b) {
  return a < b;
}

/// A NaN in any part leaves the numbers unordered.
template <typename R>
CX_INLINE MaskOf<R> less(Complex<R> a, Complex<R> b) {
  const MaskOf<R> ordered = a.im == a.im && b.im == b.im;
  return (a.re < b.re && ordered) || (a.re == b.re && a.im < b.im);
}

template <typename R>
CX_INLINE IfReal<R, MaskOf<R>> less_equal(R a, R b) {
  return a <= b;
}

template <typename R>
CX_INLINE MaskOf<R> less_equal(Complex<R> a, Complex<R> b) {
  const MaskOf<R> ordered = a.im == a.im && b.im == b.im;
  return (a.re < b.re && ordered) || (a.re == b.re && a.im <= b.im);
}

template <typename T>
CX_INLINE TruthOf<T> not_equal(T a, T b) {
  return !equal(a, b);
}

template <typename T>
CX_INLINE TruthOf<T> greater(T a, T b) {
  return less(b, a);
}

template <typename T>
CX_INLINE TruthOf<T> greater_equal(T a, T b) {
  return less_equal(b, a);
}

// Extremes. Between 0.0 and -0.0, NumPy takes the second of two real numbers and the
// first of two complex ones.

template <typename R>
CX_INLINE IfReal<R> maximum(R a, R b) {
  return where(isnan(a), a, larger(b, a));
}

template <typename R>
CX_INLINE Complex<R> maximum(Complex<R> a, Complex<R> b) {
  return where(isnan(a) || less_equal(b, a), a, b);
}

template <typename R>
CX_INLINE IfReal<R> minimum(R a, R b) {
  return where(isnan(a), a, smaller(b, a));
}

template <typename R>
CX_INLINE Complex<R> minimum(Complex<R> a, Complex<R> b) {
  return where(isnan(a) || less_equal(a, b), a, b);
}

template <typename R>
CX_INLINE IfReal<R> fmax(R a, R b) {
  return where(isnan(b), a, larger(b, a));
}

template <typename R>
CX_INLINE Complex<R> fmax(Complex<R> a, Complex<R> b) {
  return where(isnan(b) || less_equal(b, a), a, b);
}

template <typename R>
CX_INLINE IfReal<R> fmin(R a, R b) {
  return where(isnan(b), a, smaller(b, a));
}

template <typename R>
CX_INLINE Complex<R> fmin(Complex<R> a, Complex<R> b) {
  return where(isnan(b) || less_equal(a, b), a, b);
}

/// A zero that ties with a bound keeps its sign, as in NumPy with scalar bounds.
template <typename T>
CX_INLINE T clip(T x, T low, T high) {
  return minimum(high, maximum(low, x));
}

/// The order of NumPy's clip, in which distinct real parts hide an imaginary NaN.
template <typename R>
CX_INLINE MaskOf<R> precedes(Complex<R> a, Complex<R> b) {
  return a.re < b.re || (a.re == b.re && a.im < b.im);
}

template <typename R>
CX_INLINE Complex<R> clip(Complex<R> z, Complex<R> low, Complex<R> high) {
  const Complex<R> raised = where(isnan(z) || precedes(low, z), z, low);
  return where(isnan(raised) || precedes(raised, high), raised, high);
}

}  // namespace scalar
}  // namespace cx
