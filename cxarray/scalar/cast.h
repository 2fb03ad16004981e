#pragma once

// Conversion between machine types. `cast(x, Target<To>())` gives a To.

#include "cxarray/scalar/comparison.h"
#include "cxarray/scalar/kinds.h"

namespace cx {
namespace scalar {

/// Names the result of a cast, so that overloads can tell its kind.
template <typename To>
struct Target {};

/// Truncates to a signed type of 32 or 64 bits. What does not fit, NaN included, gives
/// the lowest integer on every device, as it does in NumPy on x86-64.
template <typename To, typename R>
CX_INLINE To truncate_signed(R x) {
  const R limit = R(float(1ul << Traits<To>::digits));
  return To(where(abs(x) < limit, x, -limit));
}

template <typename To, typename R>
CX_INLINE If<(Traits<To>::width < 32), To> truncate_to(R x) {
  return To(truncate_signed<LanesOf<int, R>>(x));
}

/// A negative number wraps into an unsigned type.
template <typename To, typename R>
CX_INLINE If<(Traits<To>::width >= 32), To> truncate_to(R x) {
  using Integer = IntegerOf<To>;
  if (Traits<To>::is_signed) return To(truncate_signed<Integer>(x));
  const R middle = R(float(1ul << Traits<Integer>::digits));
  const MaskOf<R> upper = x >= middle;
  const Integer low = truncate_signed<Integer>(where(upper, x - middle, x));
  return To(low ^ where(upper, Traits<Integer>::lowest(), Integer(0)));
}

template <typename M, typename T>
CX_INLINE IfBoolean<M> cast(T x, Target<M>) {
  return M(nonzero(x));
}

template <typename To, typename M, typename = IfBoolean<M>>
CX_INLINE IfReal<To> cast(M x, Target<To>) {
  return where(x, To(1), To(0));
}

template <typename To, typename R>
CX_INLINE IfInteger<R, IfInteger<To>> cast(R x, Target<To>) {
  return To(x);
}

template <typename To, typename R>
CX_INLINE IfFloat<R, IfInteger<To>> cast(R x, Target<To>) {
  return truncate_to<To>(x);
}

template <typename To, typename R>
CX_INLINE IfFloat<R, IfFloat<To>> cast(R x, Target<To>) {
  return To(x);
}

/// Rounds an integer to a floating type. A backend may overload it for speed.
template <typename To, typename R>
CX_INLINE To round_integer(R x, Target<To>) {
  return To(x);
}

template <typename To, typename R>
CX_INLINE IfInteger<R, IfFloat<To>> cast(R x, Target<To> target) {
  return round_integer(x, target);
}

template <typename To, typename T>
CX_INLINE Complex<To> cast(T x, Target<Complex<To>>) {
  return {cast(x, Target<To>()), To(0.0f)};
}

template <typename To, typename R>
CX_INLINE Complex<To> cast(Complex<R> z, Target<Complex<To>>) {
  return {To(z.re), To(z.im)};
}

}  // namespace scalar
}  // namespace cx
