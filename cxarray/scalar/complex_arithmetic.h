#pragma once

// Complex arithmetic and magnitudes. Nothing but a product overflows in between.

#include "cxarray/scalar/comparison.h"
#include "cxarray/scalar/power.h"
#include "cxarray/scalar/trigonometric.h"

namespace cx {
namespace scalar {

template <typename R>
CX_INLINE Complex<R> make_complex(R re, R im) {
  return {re, im};
}

template <typename R>
CX_INLINE Complex<R> add(Complex<R> a, Complex<R> b) {
  return {a.re + b.re, a.im + b.im};
}

template <typename R>
CX_INLINE Complex<R> subtract(Complex<R> a, Complex<R> b) {
  return {a.re - b.re, a.im - b.im};
}

template <typename R>
CX_INLINE Complex<R> negative(Complex<R> z) {
  return {-z.re, -z.im};
}

template <typename R>
CX_INLINE Complex<R> conjugate(Complex<R> z) {
  return {z.re, -z.im};
}

template <typename R>
CX_INLINE Complex<R> rint(Complex<R> z) {
  return {rint(z.re), rint(z.im)};
}

/// Fuses the same products as NumPy's vector loops, and so gives the same bits.
template <typename R>
CX_INLINE Complex<R> multiply(Complex<R> a, Complex<R> b) {
  return {mul_add(a.re, b.re, -(a.im * b.im)), mul_add(a.re, b.im, a.im * b.re)};
}

template <typename R>
CX_INLINE Complex<R> square(Complex<R> z) {
  return multiply(z, z);
}

template <typename R>
CX_INLINE Complex<R> multiply_add(Complex<R> a, Complex<R> b, Complex<R> c) {
  return {mul_add(a.re, b.re, mul_add(-a.im, b.im, c.re)),
          mul_add(a.re, b.im, mul_add(a.im, b.re, c.im))};
}

/// `z * 2^n`.
template <typename R>
CX_INLINE Complex<R> scale(Complex<R> z, R n) {
  return {scale(z.re, n), scale(z.im, n)};
}

// Magnitude and direction

template <typename R>
CX_INLINE R absolute(Complex<R> z) {
  return hypot(z.re, z.im);
}

template <typename R>
CX_INLINE R abs2(Complex<R> z) {
  return where(isinf(z), Traits<R>::infinity(), mul_add(z.re, z.re, z.im * z.im));
}

template <typename R>
CX_INLINE R angle(Complex<R> z) {
  return arctan2(z.im, z.re);
}

/// The even power of two that moves `z` clear of overflow or of the subnormal numbers,
/// so that its parts can be added without loss. It is zero for all but extreme numbers.
template <typename R>
CX_INLINE R rescue_exponent(Complex<R> z) {
  const R size = abs(z.re) + abs(z.im);
  const R tiny = Traits<R>::smallest_normal() / Traits<R>::epsilon();
  const R raise = where(size < tiny, R(float(2 * Traits<R>::digits)), R(0.0f));
  return where(size > Traits<R>::highest() * R(0.25f), R(-2.0f), raise);
}

template <typename R>
CX_INLINE Complex<R> sign(Complex<R> z) {
  const Complex<R> w = scale(z, rescue_exponent(z));
  const R length = absolute(w);
  // One infinite part sets the direction, whatever the other is. Two leave it open.
  const Complex<R> axis = {where(isinf(z.re), copysign(R(1.0f), z.re), R(0.0f)),
                           where(isinf(z.im), copysign(R(1.0f), z.im), R(0.0f))};
  const MaskOf<R> on_axis = isinf(z.re) != isinf(z.im) || length == R(0.0f);
  return where(on_axis, axis, Complex<R>{w.re / length, w.im / length});
}

template <typename R>
CX_INLINE Complex<R> sqrt_in_range(Complex<R> z, R length) {
  const R major = sqrt((abs(z.re) + length) * R(0.5f));
  const R minor = abs(z.im) / (major + major);
  const MaskOf<R> left = z.re < R(0.0f);
  return {where(left, minor, major), copysign(where(left, major, minor), z.im)};
}

template <typename R>
CX_COLD Complex<R> careful_sqrt(Complex<R> z) {
  const R exponent = rescue_exponent(z);
  const Complex<R> w = scale(z, exponent);
  const Complex<R> root = scale(sqrt_in_range(w, absolute(w)), exponent * R(-0.5f));
  return where(nonzero(z) && !isinf(z.im), root, Complex<R>{abs(z.im), z.im});
}

template <typename R>
CX_INLINE Complex<R> sqrt(Complex<R> z) {
  const R norm = mul_add(z.re, z.re, z.im * z.im);
  const Complex<R> root = sqrt_in_range(z, sqrt(norm));
  const MaskOf<R> plain = norm >= Traits<R>::smallest_normal() / Traits<R>::epsilon() &&
                          norm <= Traits<R>::highest();
  if (CX_LIKELY(all(plain))) return root;
  return where(plain, root, careful_sqrt(z));
}

// Division
//
// a / b is (a conj(d)) / (b conj(d)) for any d in the direction of b or -b, and the
// denominator is then real. NumPy takes the d whose longer part is 1 (Smith's method).
// Any d whose longer part is positive gives the same signed zeros.

/// `a * conj(d)`. Unfused, so that its imaginary part cancels to zero when `a` is `d`.
template <typename R>
CX_INLINE Complex<R> times_conjugate(Complex<R> a, Complex<R> d) {
  return {a.re * d.re + a.im * d.im, a.im * d.re - a.re * d.im};
}

template <typename R>
CX_INLINE R longer_part(Complex<R> z) {
  return where(abs(z.re) >= abs(z.im), z.re, z.im);
}

/// Smith's d, which overflows in no product.
template <typename R>
CX_INLINE Complex<R> bounded_direction(Complex<R> b) {
  const MaskOf<R> flat = abs(b.re) >= abs(b.im);
  const R slope = where(flat, b.im, b.re) / where(flat, b.re, b.im);
  return {where(flat, R(1.0f), slope), where(flat, slope, R(1.0f))};
}

/// A d that takes no division. It is 1 for a real `b`, so no product then rounds.
template <typename R>
CX_INLINE Complex<R> quick_direction(Complex<R> b) {
  const R longer = longer_part(b);
  return {where(b.im == R(0.0f), R(1.0f), flip_sign(b.re, longer)),
          flip_sign(b.im, longer)};
}

/// Whether products and quotients of two numbers of such a size are far from the
/// limits.
template <typename R>
CX_INLINE MaskOf<R> is_moderate(R size) {
  const IntegerOf<R> reach = IntegerOf<R>(Traits<R>::max_exponent * 3 / 8);
  return size > scale_normal(R(1.0f), -reach) && size < scale_normal(R(1.0f), reach);
}

/// `x / y` from `inverse = 1 / y`. The correction makes a representable quotient exact.
template <typename R>
CX_INLINE R divide_by_inverse(R x, R y, R inverse) {
  const R estimate = x * inverse;
  return copysign(mul_add(mul_add(-estimate, y, x), inverse, estimate), estimate);
}

/// Divides both parts by a moderate number, at the cost of one division.
template <typename R>
CX_INLINE Complex<R> divide_parts(Complex<R> z, R y) {
  const R inverse = R(1.0f) / y;
  return {divide_by_inverse(z.re, y, inverse), divide_by_inverse(z.im, y, inverse)};
}

template <typename R>
CX_INLINE Complex<R> divide_real(Complex<R> z, R x) {
  // NumPy's products with the divisor's imaginary zero show in the signs of zeros, and
  // turn an infinite part into a NaN in the other. It ignores the sign of a zero
  // divisor.
  const R zero = copysign(R(0.0f), x);
  const Complex<R> mixed = {z.re + z.im * zero, z.im - z.re * zero};
  const Complex<R> dividend = where(x == R(0.0f), z, mixed);
  const R divisor = x + R(0.0f);
  return {dividend.re / divisor, dividend.im / divisor};
}

template <typename R>
CX_COLD Complex<R> careful_divide(Complex<R> a, Complex<R> b) {
  // On an axis nothing is summed, and scaling could only cost a tiny part its digits.
  const MaskOf<R> oblique = nonzero(b.re) && nonzero(b.im);
  const R a_exponent = where(oblique, rescue_exponent(a), R(0.0f));
  const R b_exponent = where(oblique, rescue_exponent(b), R(0.0f));
  const Complex<R> d = bounded_direction(b);
  const Complex<R> top = where(nonzero(b), times_conjugate(scale(a, a_exponent), d), a);
  const R bottom =
      where(nonzero(b), times_conjugate(scale(b, b_exponent), d).re, R(0.0f));
  return scale(Complex<R>{top.re / bottom, top.im / bottom}, b_exponent - a_exponent);
}

template <typename R>
CX_INLINE Complex<R> divide(Complex<R> a, Complex<R> b) {
  const Complex<R> d = quick_direction(b);
  const Complex<R> ratio =
      divide_parts(times_conjugate(a, d), times_conjugate(b, d).re);
  const R a_size = abs(a.re) + abs(a.im);
  const MaskOf<R> plain =
      (is_moderate(a_size) || a_size == R(0.0f)) && is_moderate(abs(b.re) + abs(b.im));
  if (CX_LIKELY(all(plain))) return ratio;
  return where(plain, ratio, careful_divide(a, b));
}

/// Unlike `1 / z`, NumPy's reciprocal of zero is NaN in both parts.
template <typename R>
CX_COLD Complex<R> careful_reciprocal(Complex<R> z) {
  const R exponent = rescue_exponent(z);
  const Complex<R> d = bounded_direction(z);
  const R bottom = times_conjugate(scale(z, exponent), d).re;
  return scale(Complex<R>{d.re / bottom, -d.im / bottom}, exponent);
}

template <typename R>
CX_INLINE Complex<R> reciprocal(Complex<R> z) {
  const Complex<R> d = quick_direction(z);
  const Complex<R> ratio = divide_parts(conjugate(d), times_conjugate(z, d).re);
  const MaskOf<R> plain = is_moderate(abs(z.re) + abs(z.im));
  if (CX_LIKELY(all(plain))) return ratio;
  return where(plain, ratio, careful_reciprocal(z));
}

}  // namespace scalar
}  // namespace cx
