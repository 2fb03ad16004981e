#pragma once

// Maps `h -> factor * h + term`, which compose associatively.
//
// A product of many factors leaves the range of any float long before `h` does, so
// maps of float32 too are kept in double-single, for the sake of its own exponent.

#include "cxarray/backend/metal/kernels/split_numbers.h"

namespace cx {
namespace msl {

/// `Kept` is Unpacked, or a Complex of that.
template <typename Kept>
struct Affine {
  Kept factor;
  Kept term;
};

// Between elements and double-single

inline DoubleSingle widen(float x) { return DoubleSingle(x); }
inline DoubleSingle widen(Binary64 x) { return to_split(to_number(x)); }

template <typename T>
Complex<DoubleSingle> widen(Complex<T> z) {
  return {widen(z.re), widen(z.im)};
}

/// Rounds to the type of the second argument.
inline float narrow(DoubleSingle x, float) {
  return scalar::scale(x.high, float(x.exponent));
}

inline Binary64 narrow(DoubleSingle x, Binary64) { return to_stored(to_number(x)); }

template <typename T>
Complex<T> narrow(Complex<DoubleSingle> z, Complex<T> like) {
  return {narrow(z.re, like.re), narrow(z.im, like.im)};
}

// Products of any number of factors

/// A product whose exponent passes this, either way, has made every `h` overflow or
/// vanish, which no later factor undoes. It is pinned, so that its exponent cannot
/// wrap. It stays finite and nonzero, so an `h` of zero or infinity stays what it is.
CX_CONSTANT int kLostExponent = 1 << 20;
CX_CONSTANT int kPinnedExponent = 4 * kLostExponent;

inline int leading_exponent(DoubleSingle x) { return x.exponent; }

inline int leading_exponent(Complex<DoubleSingle> z) {
  return scalar::larger(z.re.exponent, z.im.exponent);
}

inline bool is_lost(int exponent) {
  return exponent > kLostExponent || exponent < -kLostExponent;
}

inline DoubleSingle pinned(DoubleSingle x, int exponent) {
  if (scalar::is_ordinary(x.high)) x.exponent = exponent;
  return x;
}

inline Complex<DoubleSingle> pinned(Complex<DoubleSingle> z, int exponent) {
  return {pinned(z.re, exponent), pinned(z.im, exponent)};
}

template <typename Wide>
Wide chain_factors(Wide earlier, Wide later) {
  const Wide product = scalar::multiply(later, earlier);
  int exponent = leading_exponent(earlier);
  if (!is_lost(exponent)) exponent = leading_exponent(product);
  if (!is_lost(exponent)) return product;
  return pinned(product, exponent > 0 ? +kPinnedExponent : -kPinnedExponent);
}

// Maps

template <typename Number>
Number next_state(Number a, Number h, Number b) {
  return scalar::add(scalar::multiply(a, h), b);
}

inline Binary64 next_state(Binary64 a, Binary64 h, Binary64 b) {
  return narrow(next_state(widen(a), widen(h), widen(b)), h);
}

inline Complex<Binary64> next_state(Complex<Binary64> a, Complex<Binary64> h,
                                    Complex<Binary64> b) {
  return narrow(next_state(widen(a), widen(h), widen(b)), h);
}

/// It overflows and underflows where a float64 does.
template <typename Kept>
Kept apply_map(Affine<Kept> map, Kept h) {
  return to_unpacked(scalar::canonical(
      next_state(to_split(map.factor), to_split(h), to_split(map.term))));
}

template <typename Kept>
Affine<Kept> chain_maps(Affine<Kept> earlier, Affine<Kept> later) {
  return {to_unpacked(chain_factors(to_split(earlier.factor), to_split(later.factor))),
          apply_map(later, earlier.term)};
}

}  // namespace msl
}  // namespace cx
