#pragma once

// The first stages of the bodies that run in a StagedMap. Where every lane `suits` it,
// `quick` gives the same bits as `general`.

#include "cxarray/backend/cpu/simd/wide.h"
#include "cxarray/scalar/logarithm.h"
#include "cxarray/scalar/trigonometric.h"

namespace cx::cpu::CX_ISA {

struct LogarithmStage {
  template <typename R>
  CX_INLINE static bool suits(R x) {
    return all(scalar::is_positive_normal(x));
  }

  template <typename R>
  CX_INLINE static scalar::LogArgument<R> quick(R x) {
    return log_argument(split_normal(x, scalar::Constants<R>::sqrt_half()));
  }

  template <typename R>
  CX_INLINE static scalar::LogArgument<R> general(R x) {
    return log_argument(scalar::split_for_log(x));
  }
};

/// A ReducedAngle of either sign. Every step of the body's sincos is odd or even in the
/// angle, so this gives the same bits without taking the sign off and putting it back.
template <typename R>
struct SignedAngle {
  R quadrant;  ///< In its two lowest bits.
  R rest;
};

struct AngleStage {
  template <typename R>
  CX_INLINE static scalar::MaskOf<R> is_huge(R x) {
    return abs(x) > scalar::Constants<R>::moderate_angle();
  }

  template <typename R>
  CX_INLINE static bool suits(R x) {
    return !any(is_huge(x));
  }

  template <typename R>
  CX_INLINE static SignedAngle<R> quick(R x) {
    using C = scalar::Constants<R>;
    const R shifter(native::Format<typename R::Element>::shifter);
    const R shifted = fma(x, C::two_over_pi(), shifter);
    const R quadrants = shifted - shifter;
    R rest = fma(quadrants, -C::half_pi_high(), x);
    rest = fma(quadrants, -C::half_pi_low(), rest);
    return {shifted, fma(quadrants, -C::half_pi_lowest(), rest)};
  }

  template <typename R>
  CX_INLINE static SignedAngle<R> general(R x) {
    const SignedAngle<R> moderate = quick(x);
    if (suits(x)) return moderate;
    const scalar::ReducedAngle<R> size = scalar::reduce_angle(abs(x));
    const R quadrant =
        bit_cast<typename R::Element>(where(signbit(x), -size.quadrant, size.quadrant));
    return {where(is_huge(x), quadrant, moderate.quadrant),
            where(is_huge(x), flip_sign(size.rest, x), moderate.rest)};
  }
};

template <typename R>
CX_INLINE scalar::Complex<R> cis(SignedAngle<R> angle) {
  using C = scalar::Constants<R>;
  using T = typename R::Element;
  const R z = angle.rest * angle.rest;
  // The cube of either zero is +0, so that the sine keeps its sign.
  const R sine = fma(fma(angle.rest, z, R(0)), C::sin_polynomial(z), angle.rest);
  const R cosine = fma(z, C::cos_polynomial(z), R(1));
  const R quarter_turn = bit_cast<T>(to_bits(angle.quadrant) << (8 * sizeof(T) - 1));
  const R half_turn = bit_cast<T>(to_bits(angle.quadrant) << (8 * sizeof(T) - 2));
  const scalar::MaskOf<R> swapped = signbit(quarter_turn);
  return {flip_sign(where(swapped, -sine, cosine), half_turn),
          flip_sign(where(swapped, cosine, sine), half_turn)};
}

template <typename R>
CX_INLINE R sin(SignedAngle<R> angle) {
  return cis(angle).im;
}

template <typename R>
CX_INLINE R cos(SignedAngle<R> angle) {
  return cis(angle).re;
}

}  // namespace cx::cpu::CX_ISA
