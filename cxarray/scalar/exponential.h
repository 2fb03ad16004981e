#pragma once

#include "cxarray/scalar/coefficients.h"
#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

/// The number `2^exponent * (1 + head + tail)`, with `abs(head) < 0.36` and a smaller
/// tail. Callers add the parts in the order that suits their own cancellation.
template <typename R>
struct ExpParts {
  Rounded<R> exponent;
  R head;
  R tail;
};

/// Limits an argument to where its exponential, even times any finite number, has
/// overflowed or underflowed. Keeps NaN.
template <typename R>
CX_INLINE R clamp_exp_argument(R x) {
  const R limit = R(float(2 * (Traits<R>::max_exponent + 1)));
  return smaller(larger(x, -limit), limit);
}

/// `exp(x + correction)` for a clamped `x` and a correction near its last digit.
template <typename R>
CX_INLINE ExpParts<R> exp_parts(R x, R correction) {
  using C = Constants<R>;
  const Rounded<R> k = round_product(x, C::log2_e());
  const R head = mul_add(k.value, -C::ln2_high(), x);  // Exact.
  const R rest = mul_add(k.value, -C::ln2_low(), correction);
  const R r = head + rest;
  return {k, head, mul_add(r * r, C::exp_polynomial(r), rest)};
}

/// `x * 2^k` for `x` between 1/4 and 2.
template <typename R>
CX_INLINE R apply_exponent(R x, Rounded<R> k) {
  const R safe = R(float(Traits<R>::max_exponent - 3));
  // Where both forms apply they are exact, so the choice does not show in any lane.
  if (CX_LIKELY(all(abs(k.value) <= safe))) return scale_normal(x, k.integer);
  return scale(x, k.value);
}

/// `exp(x)` with its exponent apart, for a product that is finite though `exp(x)` is
/// not. The significand is between 0.7 and 1.42, even for infinite `x`.
template <typename R>
CX_INLINE Split<R> split_exp(R x) {
  const ExpParts<R> parts = exp_parts(clamp_exp_argument(x), R(0.0f));
  return {R(1.0f) + (parts.head + parts.tail), parts.exponent.value};
}

template <typename R>
CX_INLINE R exp(R x) {
  const ExpParts<R> parts = exp_parts(clamp_exp_argument(x), R(0.0f));
  return apply_exponent(R(1.0f) + (parts.head + parts.tail), parts.exponent);
}

/// `exp(x) / 2`, which stays finite a little further than `exp(x)`.
template <typename R>
CX_INLINE R halved_exp(R x) {
  const ExpParts<R> parts = exp_parts(clamp_exp_argument(x), R(0.0f));
  const R halved = mul_add(parts.head + parts.tail, R(0.5f), R(0.5f));
  return apply_exponent(halved, parts.exponent);
}

template <typename R>
CX_INLINE R exp2(R x) {
  const R clamped = clamp_exp_argument(x);
  const Rounded<R> k = round_product(clamped, R(1.0f));
  const R r = clamped - k.value;
  return apply_exponent(mul_add(r, Constants<R>::exp2_polynomial(r), R(1.0f)), k);
}

template <typename R>
CX_INLINE R expm1(R x) {
  // Below -64 the result rounds to -1.
  const R clamped = smaller(larger(x, R(-64.0f)), Constants<R>::exp_overflow());
  const ExpParts<R> parts = exp_parts(clamped, R(0.0f));
  // Work at half size, since 2^exponent can overflow where the result does not.
  const R unit = scale_normal(R(0.5f), parts.exponent.integer);
  const R halved = mul_add(unit, parts.tail, mul_add(unit, parts.head, unit - R(0.5f)));
  return where(abs(x) < Traits<R>::epsilon() * R(0.25f), x, halved + halved);
}

}  // namespace scalar
}  // namespace cx
