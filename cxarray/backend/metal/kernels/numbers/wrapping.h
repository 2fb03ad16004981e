#pragma once

// The thin layer for integers.

#include "cxarray/backend/metal/kernels/numbers/masks.h"

namespace cx {
namespace scalar {

/// The integer types of one size. `Word` is unsigned, and too wide to be promoted.
template <int Bytes>
struct IntegersOfSize;

template <>
struct IntegersOfSize<1> {
  using Signed = char;
  using Unsigned = uchar;
  using Word = uint;
};

template <>
struct IntegersOfSize<2> {
  using Signed = short;
  using Unsigned = ushort;
  using Word = uint;
};

template <>
struct IntegersOfSize<4> {
  using Signed = int;
  using Unsigned = uint;
  using Word = uint;
};

template <>
struct IntegersOfSize<8> {
  using Signed = long;
  using Unsigned = ulong;
  using Word = ulong;
};

/// An integer that wraps. A built-in one would widen to `int`, whose overflow is
/// undefined.
template <typename T>
struct Wrapping {
  T value;

  Wrapping() = default;
  template <typename From>
  explicit Wrapping(From x) : value(T(x)) {}
  template <typename From>
  explicit Wrapping(Wrapping<From> x) : value(T(x.value)) {}

  explicit operator float() const { return float(value); }
};

/// The number type that stands for the built-in type T.
template <typename T>
struct NumberFor {
  using Type = Wrapping<T>;
};

template <>
struct NumberFor<float> {
  using Type = float;
};

template <typename T>
struct Traits<Wrapping<T>> {
  using Mask = bool;
  using Integer = Wrapping<typename IntegersOfSize<sizeof(T)>::Signed>;
  using Bits = Wrapping<typename IntegersOfSize<sizeof(T)>::Unsigned>;
  template <typename Other>
  using With = typename NumberFor<Other>::Type;

  static CX_CONSTANT int width = 8 * int(sizeof(T));
  static CX_CONSTANT bool is_float = false;
  static CX_CONSTANT bool is_signed = T(-1) < T(1);
  static CX_CONSTANT int digits = is_signed ? width - 1 : width;

  static Wrapping<T> highest() { return Wrapping<T>(~0ul >> (64 - digits)); }
  static Wrapping<T> lowest() { return Wrapping<T>(~highest().value); }
  static Wrapping<T> from_bits(Bits bits) { return Wrapping<T>(bits); }
};

template <typename T>
inline typename IntegersOfSize<sizeof(T)>::Word to_word(Wrapping<T> x) {
  using Word = typename IntegersOfSize<sizeof(T)>::Word;
  return Word(x.value);
}

#define CX_WRAPPING_OPERATOR(symbol)                                 \
  template <typename T>                                              \
  inline Wrapping<T> operator symbol(Wrapping<T> a, Wrapping<T> b) { \
    return Wrapping<T>(to_word(a) symbol to_word(b));                \
  }
CX_WRAPPING_OPERATOR(+)
CX_WRAPPING_OPERATOR(-)
CX_WRAPPING_OPERATOR(*)
CX_WRAPPING_OPERATOR(&)
CX_WRAPPING_OPERATOR(|)
CX_WRAPPING_OPERATOR(^)
#undef CX_WRAPPING_OPERATOR

#define CX_WRAPPING_COMPARISON(symbol)                        \
  template <typename T>                                       \
  inline bool operator symbol(Wrapping<T> a, Wrapping<T> b) { \
    return a.value symbol b.value;                            \
  }
CX_WRAPPING_COMPARISON(==)
CX_WRAPPING_COMPARISON(!=)
CX_WRAPPING_COMPARISON(<)
CX_WRAPPING_COMPARISON(<=)
CX_WRAPPING_COMPARISON(>)
CX_WRAPPING_COMPARISON(>=)
#undef CX_WRAPPING_COMPARISON

template <typename T>
inline Wrapping<T> operator-(Wrapping<T> x) {
  return Wrapping<T>(0) - x;
}

template <typename T>
inline Wrapping<T> operator~(Wrapping<T> x) {
  return Wrapping<T>(~to_word(x));
}

template <typename T>
inline Wrapping<T> operator/(Wrapping<T> a, Wrapping<T> b) {
  return Wrapping<T>(a.value / b.value);
}

template <typename T>
inline Wrapping<T> operator%(Wrapping<T> a, Wrapping<T> b) {
  return Wrapping<T>(a.value % b.value);
}

template <typename T>
inline Wrapping<T> operator<<(Wrapping<T> x, int count) {
  return Wrapping<T>(to_word(x) << count);
}

template <typename T>
inline Wrapping<T> operator>>(Wrapping<T> x, int count) {
  return Wrapping<T>(x.value >> count);
}

template <typename T>
inline Wrapping<T> operator<<(Wrapping<T> x, Wrapping<T> count) {
  return x << int(count.value);
}

template <typename T>
inline Wrapping<T> operator>>(Wrapping<T> x, Wrapping<T> count) {
  return x >> int(count.value);
}

template <typename T>
inline bool test_bit(Wrapping<T> x, int index) {
  return ((to_word(x) >> index) & 1) != 0;
}

}  // namespace scalar
}  // namespace cx
