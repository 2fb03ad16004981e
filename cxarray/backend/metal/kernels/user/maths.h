#pragma once

// Operators and functions for a user's kernel, on the same bodies as the ufuncs.

#include "cxarray/backend/metal/kernels/user/types.h"

namespace cx {

#define CX_ASSIGNMENT(symbol, assign, space)       \
  template <typename B>                            \
  void operator assign(space float64& a, B b) {    \
    a = a symbol b;                                \
  }                                                \
  template <typename B>                            \
  void operator assign(space complex64& a, B b) {  \
    a = a symbol b;                                \
  }                                                \
  template <typename B>                            \
  void operator assign(space complex128& a, B b) { \
    a = a symbol b;                                \
  }

#define CX_ARITHMETIC(symbol, assign, body)                                      \
  template <typename A, typename B>                                              \
  user::IfOurs<A, B> operator symbol(A a, B b) {                                 \
    using T = user::Common<A, B>;                                                \
    return user::result(scalar::body(user::rounded(T(a)), user::rounded(T(b)))); \
  }                                                                              \
  CX_ASSIGNMENT(symbol, assign, thread)                                          \
  CX_ASSIGNMENT(symbol, assign, device)                                          \
  CX_ASSIGNMENT(symbol, assign, threadgroup)

#define CX_COMPARISON(symbol, body)                            \
  template <typename A, typename B>                            \
  user::IfOurs<A, B, bool> operator symbol(A a, B b) {         \
    using T = user::Common<A, B>;                              \
    return scalar::body(user::exact(T(a)), user::exact(T(b))); \
  }

// `form` is `exact` or `rounded`.
#define CX_UNARY(name, form)                             \
  template <typename T, typename F = user::Common<T>>    \
  auto name(T x) {                                       \
    return user::result(scalar::name(user::form(F(x)))); \
  }

#define CX_BINARY(name, form)                                              \
  template <typename A, typename B, typename F = user::Common<A, B>>       \
  F name(A a, B b) {                                                       \
    return user::result(scalar::name(user::form(F(a)), user::form(F(b)))); \
  }

// clang-format off
CX_ARITHMETIC(+, +=, add)
CX_ARITHMETIC(-, -=, subtract)
CX_ARITHMETIC(*, *=, multiply)
CX_ARITHMETIC(/, /=, divide)

CX_COMPARISON(==, equal)
CX_COMPARISON(!=, not_equal)
CX_COMPARISON(<, less)
CX_COMPARISON(<=, less_equal)
CX_COMPARISON(>, greater)
CX_COMPARISON(>=, greater_equal)

CX_UNARY(sqrt, rounded)
CX_UNARY(exp, rounded)
CX_UNARY(expm1, rounded)
CX_UNARY(log, rounded)
CX_UNARY(log1p, rounded)
CX_UNARY(sin, rounded)
CX_UNARY(cos, rounded)
CX_UNARY(tan, rounded)
CX_UNARY(arcsin, rounded)
CX_UNARY(arccos, rounded)
CX_UNARY(arctan, rounded)
CX_UNARY(sinh, rounded)
CX_UNARY(cosh, rounded)
CX_UNARY(tanh, rounded)
CX_UNARY(floor, exact)
CX_UNARY(ceil, exact)
CX_UNARY(rint, exact)
CX_UNARY(isnan, exact)
CX_UNARY(isinf, exact)
CX_UNARY(isfinite, exact)

CX_BINARY(power, rounded)
CX_BINARY(arctan2, rounded)
CX_BINARY(hypot, rounded)
CX_BINARY(minimum, exact)
CX_BINARY(maximum, exact)
// clang-format on

#undef CX_ASSIGNMENT
#undef CX_ARITHMETIC
#undef CX_COMPARISON
#undef CX_UNARY
#undef CX_BINARY

template <typename T>
user::IfOurs<T, T> operator-(T x) {
  return user::result(scalar::negative(user::exact(x)));
}

template <typename T, typename F = user::Common<T>>
F conj(T x) {
  return user::result(scalar::conjugate(user::exact(F(x))));
}

template <typename T, typename F = user::Common<T>>
F abs(T x) {
  return user::result(scalar::absolute(user::exact(F(x))));
}

template <typename R>
R abs(Complex<R> z) {
  return user::result(scalar::absolute(user::rounded(z)));
}

template <typename R>
R angle(Complex<R> z) {
  return user::result(scalar::angle(user::rounded(z)));
}

}  // namespace cx
