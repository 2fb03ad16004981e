#pragma once

// Return types that limit an overload to one kind of operand. A boolean is a mask.

#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

template <bool Condition, typename Result>
struct Enable {};

template <typename Result>
struct Enable<true, Result> {
  using Type = Result;
};

template <bool Condition, typename Result>
using If = typename Enable<Condition, Result>::Type;

template <typename A, typename B>
struct EnableSame {};

template <typename A>
struct EnableSame<A, A> {
  using Type = A;
};

/// Only a mask compares to give its own type.
template <typename M>
using IfBoolean = typename EnableSame<M, decltype(M() == M())>::Type;

/// An integer or a floating type.
template <typename R, typename Result = R>
using IfReal = If<(Traits<R>::digits > 1), Result>;

template <typename R, typename Result = R>
using IfInteger = If<(Traits<R>::digits > 1 && !Traits<R>::is_float), Result>;

template <typename R, typename Result = R>
using IfFloat = If<Traits<R>::is_float, Result>;

/// As many lanes as R has, of the built-in type T.
template <typename T, typename R>
using LanesOf = typename Traits<R>::template With<T>;

}  // namespace scalar
}  // namespace cx
