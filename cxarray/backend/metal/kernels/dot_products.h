#pragma once

// Sums of products, for every type. Complex numbers go part by part.
//
//     to_term(element)         an element as it is multiplied, which a total is too
//     empty_sum(term)          zero, in the type that sums products of such terms
//     add_product(sum, a, b)
//     settle(sum)              call it after each short run of products
//     total_of(sum)
//     add_totals(a, b)
//     to_element(total)
//
// The error of a floating sum is relative to the sum of the products' magnitudes. It
// depends on the length of a run, and not on how many runs there are.

#include "cxarray/backend/metal/kernels/numbers/splitting.h"
#include "cxarray/backend/metal/kernels/shuffle.h"

namespace cx {
namespace msl {

using scalar::DoubleSingle;
using scalar::Pair;

// Integers. Signed ones have the same bits as unsigned ones, and narrow ones are the
// low bits of a uint.

inline uint to_term(uchar x) { return x; }
inline uint to_term(ushort x) { return x; }
inline uint to_term(uint x) { return x; }
inline ulong to_term(ulong x) { return x; }

inline uint add_product(uint sum, uint a, uint b) { return sum + a * b; }
inline ulong add_product(ulong sum, ulong a, ulong b) { return sum + a * b; }

template <typename T>
T empty_sum(T) {
  return {};
}

template <typename T>
T settle(T sum) {
  return sum;
}

template <typename T>
T total_of(T sum) {
  return sum;
}

template <typename T>
T add_totals(T a, T b) {
  return a + b;
}

template <typename T>
T to_element(T total) {
  return total;
}

// Booleans

struct Truth {
  uchar value;
};

inline Truth to_term(Truth x) { return {uchar(x.value != 0)}; }

inline Truth add_totals(Truth a, Truth b) { return {uchar(a.value | b.value)}; }

inline Truth add_product(Truth sum, Truth a, Truth b) {
  return {uchar(sum.value | (a.value & b.value))};
}

inline Truth shuffle_down(Truth x, ushort delta) {
  return {shuffle_down(x.value, delta)};
}

// float32

/// Products go into `run`. Settling moves that into `settled`, and starts the next run
/// from the rounding error, so that none is lost.
template <typename T>
struct Carried {
  T settled;
  T run;
};

inline bool is_finite(float x) { return scalar::binade_of(x) <= scalar::kFloatBias; }

inline float to_term(float x) { return x; }

inline float negated(float x) { return -x; }

inline Carried<float> empty_sum(float) { return {}; }

inline Carried<float> add_product(Carried<float> sum, float a, float b) {
  return {sum.settled, metal::fma(a, b, sum.run)};
}

inline Carried<float> settle(Carried<float> sum) {
  const Pair exact = scalar::two_sum(sum.settled, sum.run);
  return {exact.high, is_finite(exact.low) ? exact.low : 0.0f};
}

inline float total_of(Carried<float> sum) { return sum.settled + sum.run; }

// Bare pairs

inline Carried<Pair> empty_sum(Pair) { return {}; }

/// It is not normalised.
inline Pair rough_product(Pair a, Pair b) {
  const Pair highs = scalar::two_product(a.high, b.high);
  return {highs.high, metal::fma(a.high, b.low, metal::fma(a.low, b.high, highs.low))};
}

/// The high parts add exactly. The low part only gathers errors until it is settled.
inline Carried<Pair> add_to_run(Carried<Pair> sum, Pair x) {
  const Pair highs = scalar::two_sum(sum.run.high, x.high);
  return {sum.settled, {highs.high, sum.run.low + (highs.low + x.low)}};
}

inline Carried<Pair> add_product(Carried<Pair> sum, Pair a, Pair b) {
  return add_to_run(sum, rough_product(a, b));
}

inline Carried<Pair> settle(Carried<Pair> sum) {
  // Pairs would turn an infinity into NaN.
  const float plain = sum.settled.high + sum.run.high;
  if (!is_finite(plain)) return {{plain, 0.0f}, {0.0f, 0.0f}};
  const scalar::Extended<Pair> exact =
      scalar::two_sum(sum.settled, scalar::two_sum(sum.run.high, sum.run.low));
  return {exact.high, exact.low};
}

/// `sum * 2^exponent`.
inline Unpacked scaled_total(Carried<Pair> sum, int exponent) {
  const Carried<Pair> last = settle(sum);
  return scalar::normalize(last.settled + last.run, exponent, last.settled.high);
}

// float64 over its whole range

/// A bare sum in units of its largest product so far.
struct WideSum {
  Carried<Pair> bare;
  int exponent;
};

inline Unpacked to_term(Binary64 x) {
  const DoubleSingle value = scalar::split(scalar::SoftDouble(x));
  return {value.high, value.low, value.exponent};
}

inline Unpacked negated(Unpacked x) { return {-x.high, -x.low, x.exponent}; }

inline WideSum empty_sum(Unpacked) { return {{}, -scalar::kSpecialExponent}; }

inline Pair times_power(Pair x, float power) { return {x.high * power, x.low * power}; }

inline WideSum add_product(WideSum sum, Unpacked a, Unpacked b) {
  // All infinite products have one exponent, so that none is ever scaled by zero.
  const int own =
      scalar::smaller(a.exponent + b.exponent, scalar::kSpecialExponent / 2);
  const int exponent = scalar::larger(own, sum.exponent);
  const float shrink = scalar::alignment(sum.exponent, exponent);
  const Carried<Pair> earlier = {times_power(sum.bare.settled, shrink),
                                 times_power(sum.bare.run, shrink)};
  const Pair product = rough_product({a.high, a.low}, {b.high, b.low});
  return {add_to_run(earlier, times_power(product, scalar::alignment(own, exponent))),
          exponent};
}

inline WideSum settle(WideSum sum) { return {settle(sum.bare), sum.exponent}; }

inline Unpacked total_of(WideSum sum) { return scaled_total(sum.bare, sum.exponent); }

inline Unpacked add_totals(Unpacked a, Unpacked b) {
  const DoubleSingle sum = DoubleSingle(a) + DoubleSingle(b);
  return {sum.high, sum.low, sum.exponent};
}

inline Binary64 to_element(Unpacked total) {
  return {scalar::join(DoubleSingle(total)).bits};
}

// Complex numbers. One factor of a product may be real.

inline Pair negated(Pair x) { return -x; }

inline Complex<float> to_term(Complex<float> z) { return z; }

inline Complex<Unpacked> to_term(Complex<Binary64> z) {
  return {to_term(z.re), to_term(z.im)};
}

template <typename T>
T conjugate_if(bool, T x) {
  return x;
}

template <typename T>
Complex<T> conjugate_if(bool conjugates, Complex<T> z) {
  if (conjugates) z.im = negated(z.im);
  return z;
}

template <typename T>
auto empty_sum(Complex<T> z) -> Complex<decltype(empty_sum(z.re))> {
  return {empty_sum(z.re), empty_sum(z.im)};
}

template <typename Sum, typename T>
Complex<Sum> add_product(Complex<Sum> sum, T a, Complex<T> b) {
  return {add_product(sum.re, a, b.re), add_product(sum.im, a, b.im)};
}

template <typename Sum, typename T>
Complex<Sum> add_product(Complex<Sum> sum, Complex<T> a, T b) {
  return add_product(sum, b, a);
}

template <typename Sum, typename T>
Complex<Sum> add_product(Complex<Sum> sum, Complex<T> a, Complex<T> b) {
  return add_product(add_product(sum, a.re, b), a.im, Complex<T>{negated(b.im), b.re});
}

template <typename Sum>
Complex<Sum> settle(Complex<Sum> sum) {
  return {settle(sum.re), settle(sum.im)};
}

template <typename Sum>
auto total_of(Complex<Sum> sum) -> Complex<decltype(total_of(sum.re))> {
  return {total_of(sum.re), total_of(sum.im)};
}

template <typename T>
Complex<T> add_totals(Complex<T> a, Complex<T> b) {
  return {add_totals(a.re, b.re), add_totals(a.im, b.im)};
}

inline Complex<Binary64> to_element(Complex<Unpacked> total) {
  return {to_element(total.re), to_element(total.im)};
}

template <typename Element>
using TermOf = decltype(to_term(Element()));

template <typename Term>
using SumOf = decltype(empty_sum(Term()));

}  // namespace msl
}  // namespace cx
