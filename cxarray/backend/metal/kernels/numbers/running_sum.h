#pragma once

// A sum of many float64 terms. Rounding errors of one sign would pile up in a
// double-single, so the total keeps a third float, whatever order it is taken in.

#include "cxarray/backend/metal/kernels/numbers/splitting.h"
#include "cxarray/backend/metal/kernels/shuffle.h"

namespace cx {
namespace msl {

/// The number `leading + lowest * 2^leading.exponent`. It cannot overflow.
struct RunningSum {
  Unpacked leading;
  float lowest;
};

inline RunningSum start_sum(scalar::DoubleSingle x) {
  return {{x.high, x.low, x.exponent}, 0.0f};
}

inline RunningSum add_sums(RunningSum a, RunningSum b) {
  using scalar::Pair;
  const int exponent = scalar::larger(a.leading.exponent, b.leading.exponent);
  const float a_factor = scalar::alignment(a.leading.exponent, exponent);
  const float b_factor = scalar::alignment(b.leading.exponent, exponent);
  const Pair x = {a.leading.high * a_factor, a.leading.low * a_factor};
  const Pair y = {b.leading.high * b_factor, b.leading.low * b_factor};

  const scalar::Extended<Pair> sum = scalar::two_sum(x, y);
  const float carry = sum.low.high + (a.lowest * a_factor + b.lowest * b_factor);
  const Pair tail = scalar::two_sum(sum.high.low, carry);
  const Pair head = scalar::two_sum(sum.high.high, tail.high);
  if (!scalar::is_ordinary(head.high)) {
    const float special = head.high == 0.0f ? 0.0f : x.high + y.high;
    return start_sum(scalar::DoubleSingle(special));
  }
  const Unpacked leading = scalar::normalize(head, exponent, 0.0f);
  return {leading, tail.low * scalar::power_of_two(exponent - leading.exponent)};
}

/// A sum starts from +0, so it is never -0.
inline scalar::DoubleSingle end_sum(RunningSum x) {
  return scalar::canonical(scalar::DoubleSingle(x.leading) +
                           scalar::DoubleSingle(0.0f));
}

inline RunningSum shuffle_down(RunningSum x, ushort delta) {
  return {shuffle_down(x.leading, delta), shuffle_down(x.lowest, delta)};
}

inline Complex<RunningSum> start_sum(Complex<scalar::DoubleSingle> z) {
  return {start_sum(z.re), start_sum(z.im)};
}

inline Complex<RunningSum> add_sums(Complex<RunningSum> a, Complex<RunningSum> b) {
  return {add_sums(a.re, b.re), add_sums(a.im, b.im)};
}

inline Complex<scalar::DoubleSingle> end_sum(Complex<RunningSum> z) {
  return {end_sum(z.re), end_sum(z.im)};
}

}  // namespace msl
}  // namespace cx
