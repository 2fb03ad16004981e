#pragma once

// Running sums of float64 for a scan. A reduction starts from +0, but a scan starts
// from its first element, so a sum of negative zeros stays negative.

#include "cxarray/backend/metal/kernels/split_numbers.h"

namespace cx {
namespace msl {

inline RunningSum add_signed_sums(RunningSum a, RunningSum b) {
  if (a.leading.high != 0.0f || b.leading.high != 0.0f) return add_sums(a, b);
  a.leading.high += b.leading.high;
  return a;
}

inline Binary64 end_signed_sum(RunningSum x) {
  if (x.leading.high != 0.0f) return to_stored(to_number(end_sum(x)));
  return {ulong(as_type<uint>(x.leading.high)) << 32};
}

inline Complex<RunningSum> add_signed_sums(Complex<RunningSum> a,
                                           Complex<RunningSum> b) {
  return {add_signed_sums(a.re, b.re), add_signed_sums(a.im, b.im)};
}

inline Complex<Binary64> end_signed_sum(Complex<RunningSum> z) {
  return {end_signed_sum(z.re), end_signed_sum(z.im)};
}

}  // namespace msl
}  // namespace cx
