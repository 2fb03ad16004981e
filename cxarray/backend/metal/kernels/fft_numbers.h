#pragma once

// The numbers that an FFT computes with: floats, or bare pairs of them.

#include "cxarray/backend/metal/kernels/numbers/splitting.h"
#include "cxarray/backend/metal/kernels/types.h"

namespace cx {
namespace msl {
namespace fft {

using scalar::Pair;

/// Unlike a Complex, it is aligned so that one access moves it.
template <typename Real>
struct alignas(2 * sizeof(Real)) Number {
  Real re;
  Real im;
};

template <typename Real>
Number<Real> operator+(Number<Real> a, Number<Real> b) {
  return {a.re + b.re, a.im + b.im};
}

template <typename Real>
Number<Real> operator-(Number<Real> a, Number<Real> b) {
  return {a.re - b.re, a.im - b.im};
}

template <typename Real>
Number<Real> operator*(Number<Real> a, Number<Real> b) {
  return {scalar::mul_add(a.re, b.re, -(a.im * b.im)),
          scalar::mul_add(a.re, b.im, a.im * b.re)};
}

template <typename Real>
Number<Real> scaled(Number<Real> z, Real factor) {
  return {z.re * factor, z.im * factor};
}

template <typename Real>
Number<Real> add_scaled(Number<Real> sum, Number<Real> z, Real factor) {
  return {scalar::mul_add(z.re, factor, sum.re), scalar::mul_add(z.im, factor, sum.im)};
}

/// `-x`, but never -0, which would otherwise fill the inverse of a real spectrum.
inline float opposite(float x) { return 0.0f - x; }
inline Pair opposite(Pair x) { return {opposite(x.high), opposite(x.low)}; }

template <typename Real>
Number<Real> conjugate(Number<Real> z) {
  return {z.re, opposite(z.im)};
}

template <typename Real>
Number<Real> times_minus_i(Number<Real> z) {
  return {z.im, -z.re};
}

/// A precision. `Part` is as memory holds a `Real`. If it scales, a piece is computed
/// relative to its peak, which is the largest `exponent_field` of its parts.
struct Single {
  using Part = float;
  using Real = float;
  enum { kScales = 0 };

  static Part one() { return 1.0f; }
  static Real from_floats(float high, float) { return high; }
  static uint exponent_field(Part) { return 0; }
  static Real load_unscaled(Part x) { return x; }
  static Real load(Part x, uint) { return x; }
  static Part store(Real x, uint) { return x; }
};

struct Double {
  using Part = Binary64;
  using Real = Pair;
  enum {
    kScales = 1,
    kSpecialField = 2 * scalar::kDoubleBias + 1,
    /// A peak becomes 2 to this power. That leaves room above for a tile's sums, and
    /// below for the low parts of far smaller elements.
    kPeakExponent = 64,
  };

  static Part one() { return {scalar::kDoubleOne}; }
  static Real from_floats(float high, float low) { return {high, low}; }

  static uint exponent_field(Part x) {
    return uint(x.bits >> scalar::kDoubleFractionBits) & uint(kSpecialField);
  }

  static int exponent_of(uint peak) {
    return int(peak) - scalar::kDoubleBias - int(kPeakExponent);
  }

  /// For a number that needs no scaling.
  static Real load_unscaled(Part x) {
    return scalar::aligned(scalar::split(scalar::SoftDouble(x)), 0);
  }

  static Real load(Part x, uint peak) {
    if (peak == uint(kSpecialField)) return {};
    return scalar::aligned(scalar::split(scalar::SoftDouble(x)), exponent_of(peak));
  }

  /// Every result of a piece depends on its infinity or NaN.
  static Part store(Real x, uint peak) {
    if (peak == uint(kSpecialField)) return {scalar::kDoubleNan};
    const Unpacked fields = scalar::normalize(x, exponent_of(peak), x.high);
    return {scalar::join(scalar::DoubleSingle(fields)).bits};
  }
};

/// The roots of unity of some order. With `bits`, root `a * 2^bits + b` is the product
/// of two entries. The table starts with those for b, less one so that their rounding
/// hardly shows, and goes on with those for a.
template <typename Real>
struct Roots {
  const device Number<Real>* table;
  uint bits;
};

template <typename Real, typename Index>
Number<Real> root_at(Roots<Real> roots, Index k) {
  const uint fine_count = 1u << roots.bits;
  const Number<Real> coarse = roots.table[fine_count + uint(k >> roots.bits)];
  if (roots.bits == 0) return coarse;
  const Number<Real> fine = roots.table[uint(k) & (fine_count - 1)];
  return coarse + coarse * fine;
}

}  // namespace fft
}  // namespace msl
}  // namespace cx
