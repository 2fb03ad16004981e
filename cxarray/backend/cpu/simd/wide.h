#pragma once

// Packs and masks that span several registers.
//
// A processor looks too short a way ahead to overlap one long formula with the next.
// Each operation here goes to both halves in turn, so a body that is given a wide pack
// becomes independent chains, side by side. No lane's result changes.

#include "cxarray/backend/cpu/simd/float16.h"
#include "cxarray/backend/cpu/simd/floating.h"

namespace cx::cpu::CX_ISA {

template <typename T, int N>
  requires IsWide<sizeof(T), N>
struct Pack<T, N> {
  using Element = T;
  using Half = Pack<T, N / 2>;
  static constexpr int lanes = N;

  Half low;
  Half high;

  Pack() = default;
  CX_INLINE Pack(Half first, Half second) : low(first), high(second) {}

  template <typename U>
    requires std::is_arithmetic_v<U> || std::is_enum_v<U>
  CX_INLINE explicit Pack(U value) : low(value), high(value) {}

  template <typename U>
  CX_INLINE explicit Pack(Pack<U, N> other)
      : low(half_of<0>(other)), high(half_of<1>(other)) {}

  CX_INLINE static Pack load(const std::byte* source) {
    return {Half::load(source), Half::load(source + sizeof(Half))};
  }

  CX_INLINE void store(std::byte* target) const {
    low.store(target);
    high.store(target + sizeof(Half));
  }
};

template <size_t Width, int N>
  requires IsWide<Width, N>
struct LaneMask<Width, N> {
  using Half = LaneMask<Width, N / 2>;

  Half low;
  Half high;

  LaneMask() = default;
  CX_INLINE LaneMask(Half first, Half second) : low(first), high(second) {}
  CX_INLINE explicit LaneMask(bool value) : low(value), high(value) {}
  template <size_t Other>
  CX_INLINE LaneMask(LaneMask<Other, N> other)
      : low(half_of<0>(other)), high(half_of<1>(other)) {}
};

// Halving and joining

namespace native {

template <int Which, typename T, int N>
CX_INLINE Vector<T, N / 2> half_of(Vector<T, N> v) {
  // Compilers move the halves of a short vector through the integer registers.
  const auto whole = to_register<T>(v);
  constexpr int kCount = sizeof(v) > 16 ? N / 2 : 16 / sizeof(T);
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) CX_INLINE_LAMBDA {
    return from_register<Vector<T, N / 2>>(
        __builtin_shufflevector(whole, decltype(whole){}, (Which * N / 2 + Lane)...));
  }(std::make_integer_sequence<int, kCount>());
}

template <typename T, int N>
CX_INLINE Vector<T, 2 * N> join(Vector<T, N> low, Vector<T, N> high) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) CX_INLINE_LAMBDA {
    return __builtin_shufflevector(low, high, Lane...);
  }(std::make_integer_sequence<int, 2 * N>());
}

}  // namespace native

template <int Which, typename T, int N>
CX_INLINE Pack<T, N / 2> half_of(Pack<T, N> x) {
  if constexpr (IsWide<sizeof(T), N>) {
    return Which == 0 ? x.low : x.high;
  } else {
    return Pack<T, N / 2>(native::half_of<Which, T, N>(x.vector));
  }
}

template <int Which, size_t Width, int N>
CX_INLINE LaneMask<Width, N / 2> half_of(LaneMask<Width, N> mask) {
  if constexpr (IsWide<Width, N>) {
    return Which == 0 ? mask.low : mask.high;
  } else {
    return LaneMask<Width, N / 2>::from_state(
        native::half_of<Which, Signed<Width>, N>(mask.state));
  }
}

template <int Which, typename R>
CX_INLINE auto half_of(scalar::Complex<R> z) {
  return scalar::Complex<decltype(half_of<0>(z.re))>{half_of<Which>(z.re),
                                                     half_of<Which>(z.im)};
}

template <typename T, int N>
CX_INLINE Pack<T, 2 * N> join(Pack<T, N> low, Pack<T, N> high) {
  if constexpr (IsWide<sizeof(T), 2 * N>) {
    return {low, high};
  } else {
    return Pack<T, 2 * N>(native::join<T, N>(low.vector, high.vector));
  }
}

template <typename R>
CX_INLINE auto join(scalar::Complex<R> low, scalar::Complex<R> high) {
  return scalar::Complex<decltype(join(low.re, high.re))>{join(low.re, high.re),
                                                          join(low.im, high.im)};
}

/// Converts a wide pack to one that fits a register.
template <typename To, typename From, int N>
CX_INLINE Pack<To, N> narrowed(Pack<From, N> x) {
  return join(Pack<To, N / 2>(x.low), Pack<To, N / 2>(x.high));
}

/// The same truth values in lanes of half the width.
template <size_t Width, int N>
CX_INLINE LaneMask<Width / 2, N> narrowed(LaneMask<Width, N> mask) {
  using Result = LaneMask<Width / 2, N>;
  if constexpr (IsWide<Width / 2, N>) {
    return {narrowed(mask.low), narrowed(mask.high)};
  } else {
#if CX_VECTOR_BYTES == 32
    const __m256i quarters =
        _mm256_packs_epi16(__m256i(mask.low.state), __m256i(mask.high.state));
    return Result::from_state(
        typename Result::State(_mm256_permute4x64_epi64(quarters, 0b11'01'10'00)));
#else
    using Half = LaneMask<Width / 2, N / 2>;
    return Result::from_state(native::join<Signed<Width / 2>, N / 2>(
        Half(mask.low).state, Half(mask.high).state));
#endif
  }
}

// The functions that touch a register. The rest of the layer is made from them.

#define CX_UNARY_BY_HALVES(Kind, name)      \
  template <Kind T, int N>                  \
    requires IsWide<sizeof(T), N>           \
  CX_INLINE Pack<T, N> name(Pack<T, N> x) { \
    return {name(x.low), name(x.high)};     \
  }

#define CX_BINARY_BY_HALVES(Kind, Result, name)             \
  template <Kind T, int N>                                  \
    requires IsWide<sizeof(T), N>                           \
  CX_INLINE Result<T, N> name(Pack<T, N> a, Pack<T, N> b) { \
    return {name(a.low, b.low), name(a.high, b.high)};      \
  }

#define CX_SHIFT_BY_HALVES(name)                       \
  template <Integral T, int N>                         \
    requires IsWide<sizeof(T), N>                      \
  CX_INLINE Pack<T, N> name(Pack<T, N> x, int count) { \
    return {name(x.low, count), name(x.high, count)};  \
  }

#define CX_LOGIC_BY_HALVES(name)                                                  \
  template <size_t Width, size_t Other, int N>                                    \
    requires IsWide<Width, N>                                                     \
  CX_INLINE LaneMask<Width, N> name(LaneMask<Width, N> a, LaneMask<Other, N> b) { \
    return {name(a.low, half_of<0>(b)), name(a.high, half_of<1>(b))};             \
  }

CX_UNARY_BY_HALVES(typename, operator-)
CX_UNARY_BY_HALVES(Integral, operator~)
CX_UNARY_BY_HALVES(Floating, abs)
CX_UNARY_BY_HALVES(Floating, sqrt)
CX_UNARY_BY_HALVES(Floating, rint)
CX_UNARY_BY_HALVES(Floating, floor)
CX_UNARY_BY_HALVES(Floating, ceil)
CX_UNARY_BY_HALVES(Floating, trunc)
CX_UNARY_BY_HALVES(Floating, exponent_of)
CX_UNARY_BY_HALVES(Floating, significand_of)

CX_BINARY_BY_HALVES(typename, Pack, operator+)
CX_BINARY_BY_HALVES(typename, Pack, operator-)
CX_BINARY_BY_HALVES(typename, Pack, operator*)
CX_BINARY_BY_HALVES(typename, Pack, operator/)
CX_BINARY_BY_HALVES(Integral, Pack, operator%)
CX_BINARY_BY_HALVES(Integral, Pack, operator&)
CX_BINARY_BY_HALVES(Integral, Pack, operator|)
CX_BINARY_BY_HALVES(Integral, Pack, operator^)
CX_BINARY_BY_HALVES(Integral, Pack, operator<<)
CX_BINARY_BY_HALVES(Integral, Pack, operator>>)
CX_BINARY_BY_HALVES(Integral, Pack, smaller)
CX_BINARY_BY_HALVES(Integral, Pack, larger)
CX_BINARY_BY_HALVES(Floating, Pack, smaller)
CX_BINARY_BY_HALVES(Floating, Pack, larger)
CX_BINARY_BY_HALVES(Floating, Pack, flip_sign)
CX_BINARY_BY_HALVES(Floating, Pack, scale)
CX_BINARY_BY_HALVES(typename, Mask, operator==)
CX_BINARY_BY_HALVES(typename, Mask, operator!=)
CX_BINARY_BY_HALVES(typename, Mask, operator<)
CX_BINARY_BY_HALVES(typename, Mask, operator<=)
CX_BINARY_BY_HALVES(typename, Mask, operator>)
CX_BINARY_BY_HALVES(typename, Mask, operator>=)

CX_SHIFT_BY_HALVES(operator<<)
CX_SHIFT_BY_HALVES(operator>>)

CX_LOGIC_BY_HALVES(operator&&)
CX_LOGIC_BY_HALVES(operator||)
CX_LOGIC_BY_HALVES(operator==)
CX_LOGIC_BY_HALVES(operator!=)

#undef CX_UNARY_BY_HALVES
#undef CX_BINARY_BY_HALVES
#undef CX_SHIFT_BY_HALVES
#undef CX_LOGIC_BY_HALVES

template <Floating T, int N>
  requires IsWide<sizeof(T), N>
CX_INLINE Pack<T, N> fma(Pack<T, N> a, Pack<T, N> b, Pack<T, N> c) {
  return {fma(a.low, b.low, c.low), fma(a.high, b.high, c.high)};
}

template <size_t Width, typename T, int N>
  requires IsWide<sizeof(T), N>
CX_INLINE Pack<T, N> where(LaneMask<Width, N> mask, Pack<T, N> a, Pack<T, N> b) {
  return {where(half_of<0>(mask), a.low, b.low),
          where(half_of<1>(mask), a.high, b.high)};
}

template <size_t Width, Floating T, int N>
  requires IsWide<sizeof(T), N>
CX_INLINE Pack<T, N> negate_where(LaneMask<Width, N> mask, Pack<T, N> x) {
  return {negate_where(half_of<0>(mask), x.low),
          negate_where(half_of<1>(mask), x.high)};
}

template <size_t Width, int N>
  requires IsWide<Width, N>
CX_INLINE LaneMask<Width, N> operator!(LaneMask<Width, N> mask) {
  return {!mask.low, !mask.high};
}

template <size_t Width, int N>
  requires IsWide<Width, N>
CX_INLINE bool any(LaneMask<Width, N> mask) {
  return any(mask.low || mask.high);
}

template <size_t Width, int N>
  requires IsWide<Width, N>
CX_INLINE bool all(LaneMask<Width, N> mask) {
  return all(mask.low && mask.high);
}

template <size_t Width, int N>
  requires IsWide<1, N>
CX_INLINE Pack<uint8_t, N> to_bytes(LaneMask<Width, N> mask) {
  return {to_bytes(mask.low), to_bytes(mask.high)};
}

template <int N>
  requires IsWide<sizeof(float), N>
CX_INLINE Pack<float, N> decode_float16(Pack<uint16_t, N> bits) {
  return {decode_float16(half_of<0>(bits)), decode_float16(half_of<1>(bits))};
}

template <int N>
  requires IsWide<sizeof(float), N>
CX_INLINE Pack<uint16_t, N> encode_float16(Pack<float, N> x) {
  return join(encode_float16(x.low), encode_float16(x.high));
}

}  // namespace cx::cpu::CX_ISA
