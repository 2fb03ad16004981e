#pragma once

#include "cxarray/scalar/coefficients.h"
#include "cxarray/scalar/exponential.h"
#include "cxarray/scalar/logarithm.h"
#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

template <typename R>
CX_INLINE R sinh(R x) {
  const R size = abs(x);
  const R z = x * x;
  const R series = mul_add(size * z, Constants<R>::sinh_polynomial(z), size);
  const R growing = halved_exp(size);
  return flip_sign(where(size < R(1.0f), series, growing - R(0.25f) / growing), x);
}

template <typename R>
CX_INLINE R cosh(R x) {
  const R growing = halved_exp(abs(x));
  return growing + R(0.25f) / growing;
}

template <typename R>
CX_INLINE R tanh(R x) {
  // Beyond 32 the result rounds to 1.
  const R size = smaller(abs(x), R(32.0f));
  const R z = size * size;
  const R series = mul_add(size * z, Constants<R>::tanh_polynomial(z), size);
  const R saturating = R(1.0f) - R(2.0f) / (exp(size + size) + R(1.0f));
  return flip_sign(where(size < R(0.625f), series, saturating), x);
}

/// Where arcsinh and arccosh both round to `log(2 x)`, which needs no square.
template <typename R>
CX_INLINE MaskOf<R> dwarfs_one(R x) {
  return x > R(4.0f) / Traits<R>::epsilon();
}

template <typename R>
CX_INLINE R arcsinh(R x) {
  const R size = abs(x);
  const MaskOf<R> large = dwarfs_one(size);
  // a + sqrt(a^2 + 1) - 1, without the cancellation.
  const R excess = size + x * x / (R(1.0f) + sqrt(mul_add(x, x, R(1.0f))));
  return flip_sign(
      scaled_log1p(where(large, size, excess), where(large, R(1.0f), R(0.0f))), x);
}

template <typename R>
CX_INLINE R arccosh(R x) {
  const MaskOf<R> large = dwarfs_one(x);
  const R t = where(x < R(1.0f), Traits<R>::nan(), x - R(1.0f));
  const R excess = t + sqrt(mul_add(t, t, t + t));
  return scaled_log1p(where(large, t, excess), where(large, R(1.0f), R(0.0f)));
}

template <typename R>
CX_INLINE R arctanh(R x) {
  // This is log1p(2 a / (1 - a)) / 2. For small a, the quotient is more accurate as
  // a + a^2 / (1 - a), whose leading term is exact.
  const R size = abs(x);
  const MaskOf<R> small = size < R(0.5f);
  const R ratio =
      where(small, size, R(0.0f)) + where(small, x * x, size) / (R(1.0f) - size);
  return flip_sign(R(0.5f) * scaled_log1p(ratio + ratio, R(0.0f)), x);
}

}  // namespace scalar
}  // namespace cx
