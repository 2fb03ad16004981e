#pragma once

// CX_COLD marks a rarely taken path, which stays out of its callers' loops.
#ifdef __METAL_VERSION__
#define CX_CONSTANT constant constexpr
#define CX_INLINE inline
#define CX_COLD
#define CX_LIKELY(condition) (condition)
#else
#define CX_CONSTANT constexpr
#define CX_INLINE inline __attribute__((always_inline))
#define CX_COLD __attribute__((noinline))
#define CX_LIKELY(condition) __builtin_expect(condition, true)
#endif

namespace cx {
namespace scalar {

/// What a backend says about each of its number types.
///
///     Mask            the result of a comparison
///     Integer, Bits   signed and unsigned lanes of the same width
///     With<T>         as many lanes of the built-in type T
///     width           bits per lane
///     is_float, is_signed
///     digits          significand bits, or an integer's value bits
///     lowest(), highest()                 the finite extremes
///     from_bits(bits)                     reinterprets Bits
///
/// Floating types add:
///
///     min_exponent, max_exponent          of normal numbers: -126 and 127 for float
///     smallest_normal(), epsilon(), infinity(), nan()
///     from_binary64(bits)                 the literal with this IEEE bit pattern
template <typename R>
struct Traits;

template <typename R>
using MaskOf = typename Traits<R>::Mask;
template <typename R>
using IntegerOf = typename Traits<R>::Integer;
template <typename R>
using BitsOf = typename Traits<R>::Bits;

template <typename R>
struct Complex {
  R re;
  R im;
};

/// A whole number, in both forms.
template <typename R>
struct Rounded {
  R value;
  IntegerOf<R> integer;
};

/// The number `significand * 2^exponent`.
template <typename R>
struct Split {
  R significand;
  R exponent;
};

template <typename R>
CX_INLINE R from_bits(BitsOf<R> bits) {
  return Traits<R>::from_bits(bits);
}

template <typename M, typename R>
CX_INLINE Complex<R> where(M mask, Complex<R> a, Complex<R> b) {
  return {where(mask, a.re, b.re), where(mask, a.im, b.im)};
}

}  // namespace scalar
}  // namespace cx
