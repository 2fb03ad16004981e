#pragma once

// The compiler's vector types, and the way between them and the intrinsics' registers.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "cxarray/scalar/traits.h"

#ifndef CX_ISA
#error "Define CX_ISA as baseline, avx2 or avx512."
#endif

#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512BW__) && \
    defined(__AVX512DQ__)
#define CX_VECTOR_BYTES 64
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define CX_VECTOR_BYTES 32
#else
#define CX_VECTOR_BYTES 16
#endif

#if CX_VECTOR_BYTES > 16
// GCC 12 warns about the deliberately undefined registers in its own intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if CX_VECTOR_BYTES > 16 || defined(__aarch64__)
#define CX_HAS_FMA 1
#else
#define CX_HAS_FMA 0
#endif

namespace cx::cpu::CX_ISA {

inline constexpr int kRegisterBytes = CX_VECTOR_BYTES;

/// How many elements of type T fill a register.
template <typename T>
inline constexpr int kLanes = kRegisterBytes / sizeof(T);

template <size_t Bytes>
using Unsigned = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<Bytes == 2, uint16_t,
                       std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

template <size_t Bytes>
using Signed = std::make_signed_t<Unsigned<Bytes>>;

template <typename T>
concept Floating = std::is_floating_point_v<T>;
template <typename T>
concept Integral = std::is_integral_v<T>;

namespace native {

// GCC ignores the attribute on an alias template.
template <typename T, int N>
struct VectorType {
  typedef T type __attribute__((vector_size(sizeof(T) * N)));
};

template <typename T, int N>
using Vector = typename VectorType<T, N>::type;

/// Views a vector as an intrinsic's operand, padded with zeros to at least 16 bytes.
template <typename Element, typename V>
CX_INLINE auto to_register(V v) {
  if constexpr (sizeof(V) >= 16) {
    return Vector<Element, sizeof(V) / sizeof(Element)>(v);
  } else {
    const Vector<uint64_t, 2> padded = {__builtin_bit_cast(Unsigned<sizeof(V)>, v), 0};
    return Vector<Element, 16 / sizeof(Element)>(padded);
  }
}

/// Undoes to_register.
template <typename V, typename Register>
CX_INLINE V from_register(Register r) {
  if constexpr (sizeof(V) >= 16) {
    return V(r);
  } else {
    using Word = Unsigned<sizeof(V)>;
    const Word low = Vector<Word, 16 / sizeof(Word)>(r)[0];
    return __builtin_bit_cast(V, low);
  }
}

// Returns the x86 intrinsic `name` for the register that holds `bytes`.
#if CX_VECTOR_BYTES == 64
#define CX_RETURN_X86(bytes, wrap, name, ...) \
  if constexpr ((bytes) == 64) {              \
    return wrap(_mm512_##name(__VA_ARGS__));  \
  } else if constexpr ((bytes) == 32) {       \
    return wrap(_mm256_##name(__VA_ARGS__));  \
  } else {                                    \
    return wrap(_mm_##name(__VA_ARGS__));     \
  }
#elif CX_VECTOR_BYTES == 32
#define CX_RETURN_X86(bytes, wrap, name, ...) \
  if constexpr ((bytes) == 32) {              \
    return wrap(_mm256_##name(__VA_ARGS__));  \
  } else {                                    \
    return wrap(_mm_##name(__VA_ARGS__));     \
  }
#else
#define CX_RETURN_X86(bytes, wrap, name, ...) return wrap(_mm_##name(__VA_ARGS__));
#endif

/// Converts lanes as static_cast does.
///
/// GCC goes lane by lane unless the width changes by at most a factor of two, so wider
/// gaps are crossed in steps, none of which rounds.
template <typename To, typename From, int N>
CX_INLINE Vector<To, N> convert(Vector<From, N> v) {
  constexpr size_t from = sizeof(From);
  constexpr size_t to = sizeof(To);
  if constexpr (Floating<To> && from < 4) {
    return convert<To, int32_t, N>(convert<int32_t, From, N>(v));
  } else if constexpr (Floating<From> && to < 4) {
    return convert<To, int32_t, N>(convert<int32_t, From, N>(v));
  } else if constexpr (to > 2 * from) {
    using Step = std::conditional_t<std::is_signed_v<From>, Signed<2 * from>,
                                    Unsigned<2 * from>>;
    return convert<To, Step, N>(convert<Step, From, N>(v));
  } else if constexpr (from > 2 * to) {
    using Step = Unsigned<from / 2>;
    return convert<To, Step, N>(convert<Step, From, N>(v));
  } else {
    return __builtin_convertvector(v, Vector<To, N>);
  }
}

}  // namespace native
}  // namespace cx::cpu::CX_ISA
