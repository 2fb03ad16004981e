#pragma once

#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

/// The unevaluated sum `high + low`, which carries about twice the digits of R.
template <typename R>
struct Extended {
  R high;
  R low;
};

/// `a + b`, exactly.
template <typename R>
CX_INLINE Extended<R> two_sum(R a, R b) {
  const R sum = a + b;
  const R from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// `a + b`, exactly, provided that `a` is zero or at least as large as `b`.
template <typename R>
CX_INLINE Extended<R> ordered_two_sum(R a, R b) {
  const R sum = a + b;
  return {sum, b - (sum - a)};
}

/// `a * b`, exactly, unless it overflows or the low part underflows.
template <typename R>
CX_INLINE Extended<R> two_product(R a, R b) {
  const R product = a * b;
  return {product, fma(a, b, -product)};
}

}  // namespace scalar
}  // namespace cx
