#pragma once

// Comparisons, and what can be done with their results.

#include "cxarray/backend/cpu/simd/lanes.h"

namespace cx::cpu::CX_ISA {

#if CX_VECTOR_BYTES == 64

/// One truth value for each of N lanes of Width bytes, as the low bits of a mask
/// register. The bits above N are arbitrary.
template <size_t Width, int N>
struct LaneMask {
  using State = std::conditional_t<N == 64, __mmask64, Unsigned<(N + 7) / 8>>;
  static constexpr State kEveryLane = State(~uint64_t{0} >> (64 - N));

  State state;

  LaneMask() = default;
  CX_INLINE explicit LaneMask(bool value) : state(value ? kEveryLane : 0) {}
  template <size_t Other>
  CX_INLINE LaneMask(LaneMask<Other, N> other) : state(other.state) {}

  CX_INLINE static LaneMask from_state(State state) {
    LaneMask mask;
    mask.state = state;
    return mask;
  }
};

template <size_t Width, int N>
CX_INLINE bool any(LaneMask<Width, N> mask) {
  return (mask.state & mask.kEveryLane) != 0;
}

template <size_t Width, typename T, int N>
CX_INLINE Pack<T, N> where(LaneMask<Width, N> mask, Pack<T, N> a, Pack<T, N> b) {
  using Element = std::conditional_t<Floating<T>, T, long long>;
  using Vector = native::Vector<T, N>;
  const auto x = native::to_register<Element>(a.vector);
  const auto y = native::to_register<Element>(b.vector);
#define CX_BLEND(type)                                                       \
  CX_RETURN_X86(sizeof(x), native::from_register<Vector>, mask_blend_##type, \
                mask.state, y, x)
  return Pack<T, N>([&]() CX_INLINE_LAMBDA {
    if constexpr (std::is_same_v<T, float>) {
      CX_BLEND(ps)
    } else if constexpr (std::is_same_v<T, double>) {
      CX_BLEND(pd)
    } else if constexpr (sizeof(T) == 1) {
      CX_BLEND(epi8)
    } else if constexpr (sizeof(T) == 2) {
      CX_BLEND(epi16)
    } else if constexpr (sizeof(T) == 4) {
      CX_BLEND(epi32)
    } else {
      CX_BLEND(epi64)
    }
  }());
#undef CX_BLEND
}

namespace native {

template <int FloatPredicate, int IntegerPredicate, typename T, int N>
CX_INLINE LaneMask<sizeof(T), N> compare(Pack<T, N> a, Pack<T, N> b) {
  using Element = std::conditional_t<Floating<T>, T, long long>;
  using Result = LaneMask<sizeof(T), N>;
  constexpr int predicate = Floating<T> ? FloatPredicate : IntegerPredicate;
  const auto x = to_register<Element>(a.vector);
  const auto y = to_register<Element>(b.vector);
#define CX_COMPARE(Lane, type)                                                       \
  if constexpr (std::is_same_v<T, Lane>) {                                           \
    CX_RETURN_X86(sizeof(x), Result::from_state, cmp_##type##_mask, x, y, predicate) \
  }
  CX_COMPARE(float, ps)
  CX_COMPARE(double, pd)
  CX_COMPARE(int8_t, epi8)
  CX_COMPARE(int16_t, epi16)
  CX_COMPARE(int32_t, epi32)
  CX_COMPARE(int64_t, epi64)
  CX_COMPARE(uint8_t, epu8)
  CX_COMPARE(uint16_t, epu16)
  CX_COMPARE(uint32_t, epu32)
  CX_COMPARE(uint64_t, epu64)
#undef CX_COMPARE
}

}  // namespace native

#define CX_COMPARISON(op, floating, integer)                                 \
  template <typename T, int N>                                               \
  CX_INLINE LaneMask<sizeof(T), N> operator op(Pack<T, N> a, Pack<T, N> b) { \
    return native::compare<floating, integer>(a, b);                         \
  }

#else

/// One truth value for each of N lanes of Width bytes, as all ones or all zeros.
template <size_t Width, int N>
struct LaneMask {
  using State = native::Vector<Signed<Width>, N>;

  State state;

  LaneMask() = default;
  CX_INLINE explicit LaneMask(bool value) : state(State{} - Signed<Width>(value)) {}
  template <size_t Other>
  CX_INLINE LaneMask(LaneMask<Other, N> other)
      : state(native::resize_mask<Width, Other, N>(other.state)) {}
  template <size_t Other>
    requires IsWide<Other, N>
  CX_INLINE LaneMask(LaneMask<Other, N> other) : LaneMask(narrowed(other)) {}

  CX_INLINE static LaneMask from_state(State state) {
    LaneMask mask;
    mask.state = state;
    return mask;
  }
};

template <size_t Width, int N>
CX_INLINE bool any(LaneMask<Width, N> mask) {
#ifdef __SSE2__
  const auto bytes = native::to_register<long long>(mask.state);
  CX_RETURN_X86(sizeof(bytes), bool, movemask_epi8, bytes)
#else
  const auto words = native::to_register<uint64_t>(mask.state);
  return (words[0] | words[1]) != 0;
#endif
}

template <size_t Width, typename T, int N>
CX_INLINE Pack<T, N> where(LaneMask<Width, N> mask, Pack<T, N> a, Pack<T, N> b) {
  using Vector = native::Vector<T, N>;
  const auto chosen = LaneMask<sizeof(T), N>(mask).state;
#if CX_VECTOR_BYTES == 32
  return Pack<T, N>(Vector(chosen < 0 ? a.vector : b.vector));
#else
  using Bits = decltype(chosen);
  return Pack<T, N>(Vector((chosen & Bits(a.vector)) | (~chosen & Bits(b.vector))));
#endif
}

#define CX_COMPARISON(op, floating, integer)                                 \
  template <typename T, int N>                                               \
  CX_INLINE LaneMask<sizeof(T), N> operator op(Pack<T, N> a, Pack<T, N> b) { \
    using Result = LaneMask<sizeof(T), N>;                                   \
    return Result::from_state(typename Result::State(a.vector op b.vector)); \
  }

#endif

CX_COMPARISON(==, _CMP_EQ_OQ, _MM_CMPINT_EQ)
CX_COMPARISON(!=, _CMP_NEQ_UQ, _MM_CMPINT_NE)
CX_COMPARISON(<, _CMP_LT_OQ, _MM_CMPINT_LT)
CX_COMPARISON(<=, _CMP_LE_OQ, _MM_CMPINT_LE)
CX_COMPARISON(>, _CMP_GT_OQ, _MM_CMPINT_NLE)
CX_COMPARISON(>=, _CMP_GE_OQ, _MM_CMPINT_NLT)

#undef CX_COMPARISON

/// What comparing two Pack<T, N> gives. It converts implicitly to any mask of N lanes.
template <typename T, int N = kLanes<T>>
using Mask = LaneMask<sizeof(T), N>;

#define CX_MASK_OPERATOR(op, expression)                               \
  template <size_t Width, size_t Other, int N>                         \
  CX_INLINE LaneMask<Width, N> operator op(LaneMask<Width, N> left,    \
                                           LaneMask<Other, N> right) { \
    const auto a = left.state;                                         \
    const auto b = LaneMask<Width, N>(right).state;                    \
    return LaneMask<Width, N>::from_state(expression);                 \
  }

CX_MASK_OPERATOR(&&, (a & b))
CX_MASK_OPERATOR(&, (a & b))
CX_MASK_OPERATOR(||, (a | b))
CX_MASK_OPERATOR(|, (a | b))
CX_MASK_OPERATOR(^, (a ^ b))
CX_MASK_OPERATOR(!=, (a ^ b))
CX_MASK_OPERATOR(==, ~(a ^ b))

#undef CX_MASK_OPERATOR

template <size_t Width, int N>
CX_INLINE LaneMask<Width, N> operator!(LaneMask<Width, N> mask) {
  return LaneMask<Width, N>::from_state(~mask.state);
}

template <size_t Width, int N>
CX_INLINE bool all(LaneMask<Width, N> mask) {
#if CX_VECTOR_BYTES == 32
  if constexpr (sizeof(mask) == 32)
    return _mm256_movemask_epi8(__m256i(mask.state)) == -1;
#endif
  return !any(!mask);
}

template <size_t Other, size_t Width, int N>
CX_INLINE LaneMask<Width, N> where(LaneMask<Other, N> mask, LaneMask<Width, N> a,
                                   LaneMask<Width, N> b) {
  return (a && mask) || (b && !mask);
}

/// Reads booleans: any nonzero byte is true.
template <int N>
CX_INLINE Mask<uint8_t, N> to_mask(Pack<uint8_t, N> bytes) {
  return bytes != Pack<uint8_t, N>(0);
}

/// Writes booleans, as 0 and 1.
template <size_t Width, int N>
CX_INLINE Pack<uint8_t, N> to_bytes(LaneMask<Width, N> mask) {
  using Bytes = Pack<uint8_t, N>;
#if CX_VECTOR_BYTES == 64
  return where(mask, Bytes(1), Bytes(0));
#else
  return Bytes(typename Bytes::Vector(Mask<uint8_t, N>(mask).state)) & Bytes(1);
#endif
}

template <Integral T, int N>
CX_INLINE Mask<T, N> test_bit(Pack<T, N> x, int index) {
  const Pack<T, N> bit(uint64_t{1} << index);
#if CX_VECTOR_BYTES == 64
  using Result = Mask<T, N>;
  if constexpr (sizeof(x) == 64 && sizeof(T) == 4) {
    return Result::from_state(
        _mm512_test_epi32_mask(__m512i(x.vector), __m512i(bit.vector)));
  } else if constexpr (sizeof(x) == 64 && sizeof(T) == 8) {
    return Result::from_state(
        _mm512_test_epi64_mask(__m512i(x.vector), __m512i(bit.vector)));
  }
#endif
  return (x & bit) == bit;
}

template <Integral T, int N>
CX_INLINE Pack<T, N> smaller(Pack<T, N> a, Pack<T, N> b) {
  return Pack<T, N>(b.vector < a.vector ? b.vector : a.vector);
}

template <Integral T, int N>
CX_INLINE Pack<T, N> larger(Pack<T, N> a, Pack<T, N> b) {
  return Pack<T, N>(b.vector > a.vector ? b.vector : a.vector);
}

}  // namespace cx::cpu::CX_ISA
