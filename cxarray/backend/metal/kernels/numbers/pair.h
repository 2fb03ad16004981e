#pragma once

// Arithmetic on a bare pair of floats, which has 48 bits but little range, and no
// infinities. With u = 2^-24, each result is within a few u^2 of the true one.

#include "cxarray/backend/metal/kernels/numbers/single.h"
#include "cxarray/scalar/extended.h"

namespace cx {
namespace scalar {

/// Its high part is the float nearest to the sum, so a number has just one form.
using Pair = Extended<float>;

inline Pair operator-(Pair x) { return {-x.high, -x.low}; }

/// Adds the low parts with their own error term, or a cancellation would lose them.
inline Pair operator+(Pair a, Pair b) {
  const Pair highs = two_sum(a.high, b.high);
  const Pair lows = two_sum(a.low, b.low);
  const Pair sum = ordered_two_sum(highs.high, highs.low + lows.high);
  return ordered_two_sum(sum.high, sum.low + lows.low);
}

inline Pair operator-(Pair a, Pair b) { return a + -b; }

/// Fusing the cross terms would gain half a bit, but `a * b` must equal `b * a`.
inline Pair operator*(Pair a, Pair b) {
  const Pair highs = two_product(a.high, b.high);
  const float cross = a.high * b.low + a.low * b.high;
  return ordered_two_sum(highs.high, fma(a.low, b.low, highs.low) + cross);
}

inline Pair mul_add(Pair a, Pair b, Pair c) { return a * b + c; }

/// Long division. Its third digit makes a quotient exact if a pair can hold it.
inline Pair operator/(Pair a, Pair b) {
  const float first = a.high / b.high;
  const Pair rest =
      two_sum(fma(-first, b.high, a.high), a.low) - two_product(first, b.low);
  const float second = rest.high / b.high;
  const float last = fma(-second, b.low, fma(-second, b.high, rest.high) + rest.low);
  const Pair leading = ordered_two_sum(first, second);
  return ordered_two_sum(leading.high, leading.low + last / b.high);
}

inline Pair sqrt(Pair x) {
  const float root = sqrt(x.high);
  const float rest = fma(-root, root, x.high) + x.low;
  return ordered_two_sum(root, rest / (root + root));
}

/// `a + b` and its rounding error, which is exact.
inline Extended<Pair> two_sum(Pair a, Pair b) {
  const Pair highs = two_sum(a.high, b.high);
  const Pair lows = two_sum(a.low, b.low);
  const Pair middle = two_sum(highs.low, lows.high);
  const Pair sum = ordered_two_sum(highs.high, middle.high);
  const Pair low = two_sum(sum.low, lows.low);
  return {ordered_two_sum(sum.high, low.high), two_sum(middle.low, low.low)};
}

/// `a * b` and its rounding error, which together are within a few u^3.
inline Extended<Pair> two_product(Pair a, Pair b) {
  const Pair highs = two_product(a.high, b.high);
  const Pair left = two_product(a.high, b.low);
  const Pair right = two_product(a.low, b.high);
  const Pair cross = two_sum(left.high, right.high);
  const Pair middle = two_sum(highs.low, cross.high);
  const float error =
      fma(a.low, b.low, (left.low + right.low) + (cross.low + middle.low));
  return {ordered_two_sum(highs.high, middle.high), Pair{error, 0.0f}};
}

}  // namespace scalar
}  // namespace cx
