#pragma once

// The float64 and complex types of a user's kernel, and conversions.
//
// They are laid out as in memory. Unlike the aggregates of kernels/types.h they have
// constructors, or `float64{1}` would be the number whose bits are 1. None converts
// implicitly to a narrower type.

#include "cxarray/backend/metal/kernels/split_numbers.h"

namespace cx {

struct float64;
template <typename R>
struct Complex;

namespace user {

enum Precision { kInteger, kSingle, kDouble };

/// It has no members for a type that is not a number, which then matches no overload.
template <typename T>
struct Kind {};

#define CX_BUILT_IN(T, Held, level)                          \
  template <>                                                \
  struct Kind<T> {                                           \
    using BuiltIn = T;                                       \
    using Number = Held;                                     \
    enum { precision = level, is_complex = 0, is_ours = 0 }; \
  };                                                         \
  inline Held exact(T x) { return Held(x); }
#define CX_INTEGER(T) CX_BUILT_IN(T, scalar::Wrapping<T>, kInteger)
CX_BUILT_IN(bool, bool, kInteger)
CX_INTEGER(char)
CX_INTEGER(uchar)
CX_INTEGER(short)
CX_INTEGER(ushort)
CX_INTEGER(int)
CX_INTEGER(uint)
CX_INTEGER(long)
CX_INTEGER(ulong)
CX_BUILT_IN(half, float, kSingle)
CX_BUILT_IN(float, float, kSingle)
#undef CX_INTEGER
#undef CX_BUILT_IN

template <>
struct Kind<float64> {
  using Number = scalar::SoftDouble;
  enum { precision = kDouble, is_complex = 0, is_ours = 1 };
};

template <typename R>
struct Kind<Complex<R>> {
  using Number = scalar::Complex<typename Kind<R>::Number>;
  enum { precision = Kind<R>::precision, is_complex = 1, is_ours = 1 };
};

template <bool Condition, typename T = void>
struct Only {};
template <typename T>
struct Only<true, T> {
  using Type = T;
};

/// Requires that a T is real, and that an R is at least as wide.
template <typename T, typename R>
using IfFits = typename Only<!Kind<T>::is_complex &&
                             int(Kind<T>::precision) <= int(Kind<R>::precision)>::Type;

}  // namespace user

// Metal constructs a threadgroup variable only with a constructor that is marked so.

struct float64 {
  ulong bits;

  float64() = default;
  float64() threadgroup {}
  template <typename T, typename = typename user::Kind<T>::BuiltIn>
  float64(T x)
      : bits(scalar::cast(user::exact(x), scalar::Target<scalar::SoftDouble>()).bits) {}
  explicit float64(scalar::SoftDouble x) : bits(x.bits) {}
};

template <typename R>
struct Complex {
  R real;
  R imag;

  Complex() = default;
  Complex() threadgroup {}
  Complex(R real_part, R imag_part) : real(real_part), imag(imag_part) {}
  template <typename T, typename = user::IfFits<T, R>>
  Complex(T x) : real(R(x)), imag(R(0.0f)) {}
  template <typename T, typename = user::IfFits<T, R>>
  Complex(Complex<T> z) : real(R(z.real)), imag(R(z.imag)) {}
};

using complex64 = Complex<float>;
using complex128 = Complex<float64>;

namespace user {

// `exact` gives what the scalar bodies take, with every bit. `rounded` gives what they
// do arithmetic on. `result` turns either back.

inline scalar::SoftDouble exact(float64 x) { return scalar::with_bits(x.bits); }

template <typename R>
typename Kind<Complex<R>>::Number exact(Complex<R> z) {
  return {exact(z.real), exact(z.imag)};
}

inline float rounded(float x) { return x; }
inline scalar::DoubleSingle rounded(float64 x) { return msl::to_split(exact(x)); }
inline scalar::Complex<float> rounded(complex64 z) { return exact(z); }
inline scalar::Complex<scalar::DoubleSingle> rounded(complex128 z) {
  return msl::to_split(exact(z));
}

template <typename T>
T result(scalar::Wrapping<T> x) {
  return x.value;
}
inline bool result(bool x) { return x; }
inline float result(float x) { return x; }
inline float64 result(scalar::SoftDouble x) { return float64(x); }
inline float64 result(scalar::DoubleSingle x) {
  return float64(scalar::join(scalar::canonical(x)));
}
inline complex64 result(scalar::Complex<float> z) { return complex64(z.re, z.im); }
template <typename R>
complex128 result(scalar::Complex<R> z) {
  return complex128(result(z.re), result(z.im));
}

template <typename To, typename T>
To convert(T x, scalar::Target<To>) {
  return To(
      result(scalar::cast(exact(x), scalar::Target<typename Kind<To>::Number>())));
}

/// Going through a float would round twice.
inline half convert(float64 x, scalar::Target<half>) {
  return as_type<half>(scalar::encode_float16(exact(x)).value);
}

template <bool IsComplex, bool IsDouble>
struct Floating {
  using Type = float;
};
template <>
struct Floating<false, true> {
  using Type = float64;
};
template <bool IsDouble>
struct Floating<true, IsDouble> {
  using Type = Complex<typename Floating<false, IsDouble>::Type>;
};

/// The type in which two numbers meet. An integer takes its partner's precision, as in
/// C, and two integers make a float64, as in NumPy.
template <typename A, typename B = A>
using Common = typename Floating<(Kind<A>::is_complex + Kind<B>::is_complex > 0),
                                 (int(Kind<A>::precision) == kDouble ||
                                  int(Kind<B>::precision) == kDouble ||
                                  Kind<A>::precision + Kind<B>::precision == 0)>::Type;

/// Leaves operators on built-in types alone.
template <typename A, typename B, typename Result = Common<A, B>>
using IfOurs = typename Only<(Kind<A>::is_ours + Kind<B>::is_ours > 0), Result>::Type;

}  // namespace user

/// Converts as `astype` does, but takes no complex number to a real one.
template <typename To, typename T>
To cast(T x) {
  return user::convert(x, scalar::Target<To>());
}

}  // namespace cx
