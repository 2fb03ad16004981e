#pragma once

// The thin layer for double-single: a pair of floats with an exponent of its own.

#include "cxarray/backend/metal/kernels/numbers/pair.h"
#include "cxarray/backend/metal/kernels/numbers/soft_double.h"

namespace cx {
namespace scalar {

/// The exponent of infinity and NaN. Zero has its negative, so that a sum aligns all
/// three as it does other numbers.
CX_CONSTANT int kSpecialExponent = 1 << 24;

/// Whether `x` is finite and nonzero.
inline bool is_ordinary(float x) {
  return binade_of(x) > -kFloatBias && binade_of(x) <= kFloatBias;
}

/// The fields of `x * 2^exponent`.
///
/// Pairs lose the sign of a zero and turn an infinity into NaN. So where `x` is not
/// ordinary the result is `special`: what the same operation gives on the high parts.
inline msl::Unpacked normalize(Pair x, int exponent, float special) {
  if (!is_ordinary(x.high)) {
    return {special, 0.0f, special == 0.0f ? -kSpecialExponent : +kSpecialExponent};
  }
  const int binade = binade_of(x.high);
  return {flip_sign(significand_of(x.high), x.high), x.low * power_of_two(-binade),
          exponent + binade};
}

/// The number `(high + low) * 2^exponent`, where `abs(high)` is in [1, 2) and is the
/// float nearest to the sum. Zero, infinity and NaN are in `high` alone.
///
/// Within a body nothing overflows or underflows. `canonical` sees to that at its end.
struct DoubleSingle {
  float high;
  float low;
  int exponent;

  DoubleSingle() = default;
  explicit DoubleSingle(msl::Unpacked x)
      : high(x.high), low(x.low), exponent(x.exponent) {}
  explicit DoubleSingle(Pair x) : DoubleSingle(normalize(x, 0, x.high)) {}
  explicit DoubleSingle(float x) : DoubleSingle(Pair{x, 0.0f}) {}
  /// For an integer that a float holds.
  explicit DoubleSingle(int x) : DoubleSingle(float(x)) {}
};

inline DoubleSingle with_fields(float high, float low, int exponent) {
  return DoubleSingle(msl::Unpacked{high, low, exponent});
}

/// It has no `Bits`. The ops that need them run on a SoftDouble.
template <>
struct Traits<DoubleSingle> {
  using Mask = bool;
  using Integer = Wrapping<int>;
  template <typename Other>
  using With = typename NumberFor<Other>::Type;

  static CX_CONSTANT int width = 64;
  static CX_CONSTANT bool is_float = true;
  static CX_CONSTANT bool is_signed = true;
  static CX_CONSTANT int digits = 48;
  static CX_CONSTANT int min_exponent = -1022;
  static CX_CONSTANT int max_exponent = 1023;

  static DoubleSingle highest() { return with_fields(1.0f, -power_of_two(-53), 1024); }
  static DoubleSingle lowest() { return with_fields(-1.0f, power_of_two(-53), 1024); }
  static DoubleSingle smallest_normal() {
    return with_fields(1.0f, 0.0f, min_exponent);
  }
  static DoubleSingle epsilon() { return with_fields(1.0f, 0.0f, 1 - digits); }
  static DoubleSingle infinity() { return DoubleSingle(Traits<float>::infinity()); }
  static DoubleSingle nan() { return DoubleSingle(Traits<float>::nan()); }
};

inline Pair pair_of(DoubleSingle x) { return {x.high, x.low}; }

/// The factor that takes a significand to an exponent no less than its own. It is zero
/// if they are far apart.
inline float alignment(int from, int to) {
  return power_of_two(larger(from - to, -kFloatBias));
}

/// `x / 2^exponent`, for an exponent no less than that of `x`.
inline Pair aligned(DoubleSingle x, int exponent) {
  const float factor = alignment(x.exponent, exponent);
  return {x.high * factor, x.low * factor};
}

/// The bare pair, if `x` is in its range. A larger number gives a huge one.
inline Pair to_pair(DoubleSingle x) {
  return aligned(with_fields(x.high, x.low, smaller(x.exponent, kFloatBias - 1)), 0);
}

// Signs

inline bool signbit(DoubleSingle x) { return signbit(x.high); }

inline DoubleSingle flip_sign(DoubleSingle x, DoubleSingle y) {
  return with_fields(flip_sign(x.high, y.high), flip_sign(x.low, y.high), x.exponent);
}

inline DoubleSingle operator-(DoubleSingle x) {
  return flip_sign(x, with_fields(-1.0f, 0.0f, 0));
}

inline DoubleSingle abs(DoubleSingle x) { return flip_sign(x, x); }

inline DoubleSingle copysign(DoubleSingle x, DoubleSingle y) {
  return flip_sign(abs(x), y);
}

// Comparisons

inline bool operator==(DoubleSingle a, DoubleSingle b) {
  return a.high == b.high && a.low == b.low && a.exponent == b.exponent;
}

inline bool operator<(DoubleSingle a, DoubleSingle b) {
  const int exponent = larger(a.exponent, b.exponent);
  const Pair x = aligned(a, exponent);
  const Pair y = aligned(b, exponent);
  return x.high < y.high || (x.high == y.high && x.low < y.low);
}

inline bool operator!=(DoubleSingle a, DoubleSingle b) { return !(a == b); }
inline bool operator<=(DoubleSingle a, DoubleSingle b) { return a < b || a == b; }
inline bool operator>(DoubleSingle a, DoubleSingle b) { return b < a; }
inline bool operator>=(DoubleSingle a, DoubleSingle b) { return b <= a; }

// Arithmetic

inline DoubleSingle operator+(DoubleSingle a, DoubleSingle b) {
  const int exponent = larger(a.exponent, b.exponent);
  const Pair x = aligned(a, exponent);
  const Pair y = aligned(b, exponent);
  return DoubleSingle(normalize(x + y, exponent, x.high + y.high));
}

inline DoubleSingle operator-(DoubleSingle a, DoubleSingle b) { return a + -b; }

inline DoubleSingle operator*(DoubleSingle a, DoubleSingle b) {
  const Pair product = pair_of(a) * pair_of(b);
  return DoubleSingle(normalize(product, a.exponent + b.exponent, a.high * b.high));
}

inline DoubleSingle operator/(DoubleSingle a, DoubleSingle b) {
  const Pair ratio = pair_of(a) / pair_of(b);
  return DoubleSingle(normalize(ratio, a.exponent - b.exponent, a.high / b.high));
}

inline DoubleSingle sqrt(DoubleSingle x) {
  const int halved = x.exponent >> 1;
  const Pair square = aligned(with_fields(x.high, x.low, x.exponent & 1), 0);
  return DoubleSingle(normalize(sqrt(square), halved, sqrt(square.high)));
}

inline DoubleSingle mul_add(DoubleSingle a, DoubleSingle b, DoubleSingle c) {
  return a * b + c;
}

// The forms in extended.h need correctly rounded arithmetic. These reach about 70 bits.

inline Extended<DoubleSingle> normalize(Extended<Pair> x, int exponent, float special) {
  const DoubleSingle high = DoubleSingle(normalize(x.high, exponent, special));
  return {high, DoubleSingle(normalize(x.low, exponent, 0.0f))};
}

inline Extended<DoubleSingle> two_sum(DoubleSingle a, DoubleSingle b) {
  // Aligning a far smaller term would flush its digits.
  const int gap = 64;
  const bool are_ordinary = is_ordinary(a.high) && is_ordinary(b.high);
  if (are_ordinary && a.exponent > b.exponent + gap) return {a, b};
  if (are_ordinary && b.exponent > a.exponent + gap) return {b, a};
  const int exponent = larger(a.exponent, b.exponent);
  const Pair x = aligned(a, exponent);
  const Pair y = aligned(b, exponent);
  return normalize(two_sum(x, y), exponent, x.high + y.high);
}

inline Extended<DoubleSingle> ordered_two_sum(DoubleSingle a, DoubleSingle b) {
  return two_sum(a, b);
}

inline Extended<DoubleSingle> two_product(DoubleSingle a, DoubleSingle b) {
  const Extended<Pair> product = two_product(pair_of(a), pair_of(b));
  return normalize(product, a.exponent + b.exponent, a.high * b.high);
}

inline DoubleSingle fma(DoubleSingle a, DoubleSingle b, DoubleSingle c) {
  const Extended<DoubleSingle> product = two_product(a, b);
  return (product.high + c) + product.low;
}

// Exponents

/// Whether `x` is just short of the power of two that its high part stands for.
inline bool falls_short(DoubleSingle x) {
  return abs(x.high) == 1.0f && flip_sign(x.low, x.high) < 0.0f;
}

inline DoubleSingle exponent_of(DoubleSingle x) {
  return DoubleSingle(is_ordinary(x.high) ? x.exponent - int(falls_short(x)) : 0);
}

inline DoubleSingle scale_normal(DoubleSingle x, Wrapping<int> n) {
  return with_fields(x.high, x.low, x.exponent + (is_ordinary(x.high) ? n.value : 0));
}

inline DoubleSingle significand_of(DoubleSingle x) {
  return scale_normal(abs(x), Wrapping<int>(int(falls_short(x)) - x.exponent));
}

inline DoubleSingle scale(DoubleSingle x, DoubleSingle n) {
  return scale_normal(
      x, Wrapping<int>(bounded_integer(to_pair(n).high, 2 * kDoubleReach)));
}

inline Split<DoubleSingle> split_normal(DoubleSingle x, DoubleSingle lower) {
  const DoubleSingle significand = with_fields(x.high, x.low, 0);
  const int halves = int(significand >= scale_normal(lower, Wrapping<int>(1)));
  return {scale_normal(x, Wrapping<int>(-halves - x.exponent)),
          DoubleSingle(x.exponent + halves)};
}

/// The products that `round_product` takes are below this, so that a float holds them.
CX_CONSTANT int kRoundingReach = 1 << 24;

inline Rounded<DoubleSingle> round_product(DoubleSingle a, DoubleSingle b) {
  const Pair product = to_pair(a) * to_pair(b);
  const float near = rint(product.high);
  const float whole = near + rint((product.high - near) + product.low);
  return {DoubleSingle(whole), Wrapping<int>(bounded_integer(whole, kRoundingReach))};
}

}  // namespace scalar
}  // namespace cx
