#pragma once

// Complex circular and hyperbolic functions, and their inverses. Special values follow
// Annex G of C99, and the sign of a zero picks the side of a branch cut.

#include "cxarray/scalar/complex_arithmetic.h"
#include "cxarray/scalar/complex_exponential.h"
#include "cxarray/scalar/hyperbolic.h"

namespace cx {
namespace scalar {

/// `i conj(z)`. For an odd function that is real on the real axis, exchanging the parts
/// of its argument and of its result turns circular into hyperbolic, and back.
template <typename R>
CX_INLINE Complex<R> exchange(Complex<R> z) {
  return {z.im, z.re};
}

/// `cosh(x) weights.re + i sinh(x) weights.im`, for weights no larger than 1.
template <typename R>
CX_COLD Complex<R> weigh_hyperbolic(R x, Complex<R> weights) {
  const R even = cosh(x);
  Complex<R> w = {even * weights.re, sinh(x) * weights.im};
  const MaskOf<R> plain = isfinite(even) && isfinite(weights.re);
  if (CX_LIKELY(all(plain))) return w;

  Split<R> size = split_exp(abs(x));
  size.exponent = size.exponent - R(1.0f);
  const Complex<R> signed_weights = {weights.re, flip_sign(weights.im, x)};
  w = where(isinf(even), stretch(signed_weights, size), w);
  // A zero factor wins over a NaN.
  w.re = where(weights.re == R(0.0f), weights.re, w.re);
  w.im = where(weights.im == R(0.0f) && isnan(x), weights.im, w.im);
  w.im = where(x == R(0.0f) && isnan(weights.im), x, w.im);
  return w;
}

// Where the angle is undefined, Annex G leaves the signs open. These are NumPy's.

template <typename R>
CX_INLINE Complex<R> cosh(Complex<R> z) {
  const R x = where(isfinite(z.im), z.re, abs(z.re));
  const Complex<R> w = weigh_hyperbolic(x, cis(z.im));
  return {where(isinf(x) && !isfinite(z.im), x, w.re), w.im};
}

template <typename R>
CX_INLINE Complex<R> sinh(Complex<R> z) {
  const Complex<R> w = exchange(weigh_hyperbolic(z.re, exchange(cis(z.im))));
  return {where(isinf(z.re) && !isfinite(z.im), Traits<R>::infinity(), w.re), w.im};
}

template <typename R>
CX_COLD Complex<R> tanh(Complex<R> z) {
  // From here on, the real part rounds to 1.
  const R saturated = R(float(Traits<R>::digits / 2));
  const Complex<R> unit = cis(z.im);
  const R odd = sinh(copysign(smaller(abs(z.re), saturated), z.re));
  const R even = sqrt(mul_add(odd, odd, R(1.0f)));
  // cosh(2 x) + cos(2 y) would cancel near the poles. Half of it is this sum of
  // squares.
  const R bottom = mul_add(odd, odd, unit.re * unit.re);
  const R top = unit.re * unit.im;
  Complex<R> w = {odd * even / bottom, top / bottom};

  const MaskOf<R> far = abs(z.re) >= saturated;
  if (CX_LIKELY(!any(far || !isfinite(z)))) return w;
  const R decay = exp(-abs(z.re));
  // At infinity the Array API gives the zero the sign of y, where C99 takes sin(2 y).
  const MaskOf<R> vanishes = z.im == R(0.0f) || isinf(z.re);
  w.re = where((far && isfinite(z.im)) || isinf(z.re), copysign(R(1.0f), z.re), w.re);
  w.im = where(far, R(4.0f) * top * decay * decay, w.im);
  return {where(z.re == R(0.0f), z.re, w.re),
          where(vanishes, copysign(R(0.0f), z.im), w.im)};
}

template <typename R>
CX_INLINE Complex<R> cos(Complex<R> z) {
  return cosh(Complex<R>{-z.im, z.re});
}

template <typename R>
CX_INLINE Complex<R> sin(Complex<R> z) {
  return exchange(sinh(exchange(z)));
}

template <typename R>
CX_INLINE Complex<R> tan(Complex<R> z) {
  return exchange(tanh(exchange(z)));
}

// Inverses

/// Where adding 1 no longer matters, or a part is infinite.
template <typename R>
CX_INLINE MaskOf<R> is_remote(Complex<R> z) {
  return dwarfs_one(abs(z.re)) || dwarfs_one(abs(z.im));
}

/// `arcsin(z)` is `arctan2(z.re, run) + i height`, and `arccos(z)` is
/// `arctan2(run, z.re) - i height`.
template <typename R>
struct ArcParts {
  R run;
  R height;
};

/// Kahan's formulas in `sqrt(1 - z)` and `sqrt(1 + z)`, whose terms never cancel.
template <typename R>
CX_COLD ArcParts<R> arc_parts(Complex<R> z) {
  const Complex<R> below = sqrt(Complex<R>{R(1.0f) - z.re, -z.im});
  const Complex<R> above = sqrt(Complex<R>{R(1.0f) + z.re, z.im});
  const R run = mul_add(below.re, above.re, -(below.im * above.im));
  const R height = arcsinh(mul_add(below.re, above.im, -(below.im * above.re)));
  const MaskOf<R> remote = is_remote(z);
  if (CX_LIKELY(!any(remote || z.re == R(0.0f)))) return {run, height};
  // On the imaginary axis any positive run will do, even if the other part is NaN.
  return {where(z.re == R(0.0f), R(1.0f), where(remote, abs(z.im), run)),
          where(remote, copysign(log(z).re + Constants<R>::ln2(), z.im), height)};
}

template <typename R>
CX_INLINE Complex<R> arcsin(Complex<R> z) {
  const ArcParts<R> parts = arc_parts(z);
  return {arctan2(z.re, parts.run), parts.height};
}

template <typename R>
CX_INLINE Complex<R> arccos(Complex<R> z) {
  const ArcParts<R> parts = arc_parts(z);
  return {arctan2(parts.run, z.re), -parts.height};
}

template <typename R>
CX_INLINE Complex<R> arcsinh(Complex<R> z) {
  return exchange(arcsin(exchange(z)));
}

template <typename R>
CX_INLINE Complex<R> arccosh(Complex<R> z) {
  const Complex<R> w = arccos(z);
  return {abs(w.im), copysign(w.re, z.im)};
}

/// Mends `w = arctanh(z)` where a square in its formula leaves the range.
template <typename R>
CX_COLD Complex<R> careful_arctanh(Complex<R> z, Complex<R> w, MaskOf<R> at_pole) {
  const R pole = R(0.5f) * (Constants<R>::ln2() - log(abs(z.im)));
  const R faint = where(isinf(z), R(0.0f), careful_reciprocal(z).re);
  const R quarter_turn = where(isnan(z.im), z.im, Constants<R>::half_pi());
  const R re = where(is_remote(z), faint, where(at_pole, pole, w.re));
  return {where(z.re == R(0.0f), z.re, copysign(re, z.re)),
          where(is_remote(z) && (isinf(z.im) || !isnan(z.re)),
                copysign(quarter_turn, z.im), w.im)};
}

template <typename R>
CX_COLD Complex<R> arctanh(Complex<R> z) {
  const R x = abs(z.re);
  const R gap = R(1.0f) - x;
  const R y2 = z.im * z.im;
  const R re = R(0.25f) * log1p(R(4.0f) * x / mul_add(gap, gap, y2));
  const R im = R(0.5f) * arctan2(z.im + z.im, mul_add(gap, R(1.0f) + x, -y2));
  const Complex<R> w = {copysign(re, z.re), im};
  const MaskOf<R> at_pole = gap == R(0.0f) && abs(z.im) < Traits<R>::epsilon();
  if (CX_LIKELY(!any(at_pole || is_remote(z) || isnan(z.im)))) return w;
  return careful_arctanh(z, w, at_pole);
}

template <typename R>
CX_INLINE Complex<R> arctan(Complex<R> z) {
  return exchange(arctanh(exchange(z)));
}

}  // namespace scalar
}  // namespace cx
