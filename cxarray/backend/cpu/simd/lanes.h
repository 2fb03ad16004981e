#pragma once

// Pack, and its arithmetic.

#include <utility>

#include "cxarray/backend/cpu/simd/native.h"

namespace cx::cpu::CX_ISA {

/// N lanes of a float, a double or a fixed-width integer, in at most one register.
/// wide.h has the packs that take more.
template <typename T, int N = kLanes<T>>
struct Pack {
  static_assert(N >= 2 && N <= kLanes<T>);

  using Element = T;
  using Vector = native::Vector<T, N>;
  static constexpr int lanes = N;

  Vector vector;

  Pack() = default;
  CX_INLINE explicit Pack(Vector v) : vector(v) {}

  /// Repeats a number. Subtracting zero, unlike adding it, keeps -0.0.
  template <typename U>
    requires std::is_arithmetic_v<U> || std::is_enum_v<U>
  CX_INLINE explicit Pack(U value) : vector(static_cast<T>(value) - Vector{}) {}

  /// Converts as static_cast does. A float that the integer type cannot hold gives
  /// whatever the hardware does.
  template <typename U>
  CX_INLINE explicit Pack(Pack<U, N> other)
      : vector(native::convert<T, U, N>(other.vector)) {}

  template <typename U>
    requires IsWide<sizeof(U), N>
  CX_INLINE explicit Pack(Pack<U, N> other) : Pack(narrowed<T>(other)) {}

  /// `source` need not be aligned.
  CX_INLINE static Pack load(const void* source) {
    Vector v;
    __builtin_memcpy(&v, source, sizeof(v));
    return Pack(v);
  }

  CX_INLINE void store(void* target) const {
    const Vector v = vector;
    __builtin_memcpy(target, &v, sizeof(v));
  }

  CX_INLINE T operator[](int lane) const { return vector[lane]; }
};

template <typename To, typename From, int N>
CX_INLINE Pack<To, N> bit_cast(Pack<From, N> x) {
  static_assert(sizeof(To) == sizeof(From));
  if constexpr (IsWide<sizeof(To), N>) {
    return {bit_cast<To>(x.low), bit_cast<To>(x.high)};
  } else {
    return Pack<To, N>(native::Vector<To, N>(x.vector));
  }
}

/// The bits of a whole register, in lanes of another width.
template <typename To, typename From>
CX_INLINE Pack<To> regroup(Pack<From> x) {
  return Pack<To>(typename Pack<To>::Vector(x.vector));
}

template <typename T, int N>
CX_INLINE Pack<Unsigned<sizeof(T)>, N> to_bits(Pack<T, N> x) {
  return bit_cast<Unsigned<sizeof(T)>>(x);
}

/// Keeps GCC from loading a value again at each use. That leaves a complex product
/// waiting on its loads.
template <typename T, int N>
CX_INLINE Pack<T, N> in_registers(Pack<T, N> x) {
#ifdef __AVX__
  if constexpr (IsWide<sizeof(T), N>) {
    return {in_registers(x.low), in_registers(x.high)};
  } else if constexpr (sizeof(x) >= 16) {
    asm("" : "+v"(x.vector));
  }
#endif
  return x;
}

namespace native {

/// Signed overflow is undefined even in a vector, so integers compute unsigned.
template <typename T, int N>
CX_INLINE auto wrapping(Pack<T, N> x) {
  if constexpr (Floating<T>) {
    return x.vector;
  } else {
    return to_bits(x).vector;
  }
}

template <int Distance, typename V, int... Lane>
CX_INLINE V swap_lanes(V v, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(v, v, (Lane ^ Distance)...);
}

}  // namespace native

#define CX_PACK_OPERATOR(Kind, op, left, right)                          \
  template <Kind T, int N>                                               \
  CX_INLINE Pack<T, N> operator op(Pack<T, N> a, Pack<T, N> b) {         \
    return Pack<T, N>(native::Vector<T, N>(left op right));              \
  }                                                                      \
  template <Kind T, int N>                                               \
  CX_INLINE Pack<T, N>& operator op## = (Pack<T, N> & a, Pack<T, N> b) { \
    return a = a op b;                                                   \
  }

CX_PACK_OPERATOR(typename, +, native::wrapping(a), native::wrapping(b))
CX_PACK_OPERATOR(typename, -, native::wrapping(a), native::wrapping(b))
CX_PACK_OPERATOR(typename, *, native::wrapping(a), native::wrapping(b))
CX_PACK_OPERATOR(typename, /, a.vector, b.vector)
CX_PACK_OPERATOR(Integral, %, a.vector, b.vector)
CX_PACK_OPERATOR(Integral, &, a.vector, b.vector)
CX_PACK_OPERATOR(Integral, |, a.vector, b.vector)
CX_PACK_OPERATOR(Integral, ^, a.vector, b.vector)
CX_PACK_OPERATOR(Integral, <<, native::wrapping(a), native::wrapping(b))
CX_PACK_OPERATOR(Integral, >>, a.vector, b.vector)

#undef CX_PACK_OPERATOR

template <typename T, int N>
CX_INLINE Pack<T, N> operator-(Pack<T, N> x) {
  return Pack<T, N>(native::Vector<T, N>(-native::wrapping(x)));
}

template <Integral T, int N>
CX_INLINE Pack<T, N> operator~(Pack<T, N> x) {
  return Pack<T, N>(~x.vector);
}

template <Integral T, int N>
CX_INLINE Pack<T, N> operator<<(Pack<T, N> x, int count) {
  return Pack<T, N>(native::Vector<T, N>(native::wrapping(x) << count));
}

template <Integral T, int N>
CX_INLINE Pack<T, N> operator>>(Pack<T, N> x, int count) {
  return Pack<T, N>(x.vector >> count);
}

/// Exchanges lane `i` with lane `i ^ Distance`: one step of a horizontal reduction.
template <int Distance, typename T, int N>
CX_INLINE Pack<T, N> swap_lanes(Pack<T, N> x) {
  return Pack<T, N>(
      native::swap_lanes<Distance>(x.vector, std::make_integer_sequence<int, N>{}));
}

/// The lanes 0, 1, ..., N - 1.
template <typename T, int N>
CX_INLINE Pack<T, N> lane_indices() {
  return []<int... Lane>(std::integer_sequence<int, Lane...>) {
    return Pack<T, N>(native::Vector<T, N>{static_cast<T>(Lane)...});
  }(std::make_integer_sequence<int, N>{});
}

}  // namespace cx::cpu::CX_ISA
