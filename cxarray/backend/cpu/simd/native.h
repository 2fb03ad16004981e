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

#define CX_INLINE_LAMBDA __attribute__((always_inline))
#define CX_UNROLL _Pragma("GCC unroll 16")

namespace cx::cpu::CX_ISA {

inline constexpr int kRegisterBytes = CX_VECTOR_BYTES;

#if CX_VECTOR_BYTES == 64 || defined(__aarch64__)
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

/// How many elements of type T fill a register.
template <typename T>
inline constexpr int kLanes = kRegisterBytes / sizeof(T);

/// Whether N lanes of Width bytes take more than one register: see wide.h.
template <size_t Width, int N>
concept IsWide = (Width * N > kRegisterBytes);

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

// As in core/element.h, of which the linker would keep one copy for all the sets.

template <typename T>
CX_INLINE T read(const std::byte* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
CX_INLINE void write(std::byte* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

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

#if CX_VECTOR_BYTES > 16

// One instruction for each conversion that GCC 12 would take apart.
#define CX_CONVERT(From, To, name, Element)                                      \
  template <int N>                                                               \
  CX_INLINE Vector<To, N> convert_directly(Vector<From, N> v, From, To) {        \
    CX_RETURN_X86(N * (sizeof(To) > sizeof(From) ? sizeof(To) : sizeof(From)),   \
                  (from_register<Vector<To, N>>), name, to_register<Element>(v)) \
  }
#define CX_WIDEN(from, to)                                                  \
  CX_CONVERT(int##from##_t, int##to##_t, cvtepi##from##_epi##to, long long) \
  CX_CONVERT(uint##from##_t, int##to##_t, cvtepu##from##_epi##to, long long)
#if CX_VECTOR_BYTES == 64
#define CX_NARROW(from, to)                                                 \
  CX_CONVERT(int##from##_t, int##to##_t, cvtepi##from##_epi##to, long long) \
  CX_CONVERT(uint##from##_t, int##to##_t, cvtepi##from##_epi##to, long long)
#else
#define CX_NARROW(from, to)
#endif
#define CX_RESIZE(narrow, wide) CX_WIDEN(narrow, wide) CX_NARROW(wide, narrow)

CX_CONVERT(float, double, cvtps_pd, float)
CX_CONVERT(int32_t, double, cvtepi32_pd, long long)
CX_RESIZE(8, 16)
CX_RESIZE(8, 32)
CX_RESIZE(8, 64)
CX_RESIZE(16, 32)
CX_RESIZE(16, 64)
CX_RESIZE(32, 64)

#undef CX_CONVERT
#undef CX_WIDEN
#undef CX_NARROW
#undef CX_RESIZE

#endif

/// Any pair of types without an exact overload above.
template <int N, typename V, typename From, typename To>
void convert_directly(V, From, To) = delete;

/// Converts lanes as static_cast does.
///
/// GCC goes lane by lane unless the width changes by at most a factor of two, so wider
/// gaps are crossed in steps, none of which rounds.
template <typename To, typename From, int N>
CX_INLINE Vector<To, N> convert(Vector<From, N> v) {
  constexpr size_t from = sizeof(From);
  constexpr size_t to = sizeof(To);
  // The sign of an integer result does not affect its bits.
  using Target = std::conditional_t<Floating<To>, To, Signed<to>>;
  if constexpr (requires { convert_directly<N>(v, From{}, Target{}); }) {
    return Vector<To, N>(convert_directly<N>(v, From{}, Target{}));
  } else if constexpr ((Floating<To> && from < 4) || (Floating<From> && to < 4)) {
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

/// Converts lanes that are all ones or all zeros to another width.
template <size_t To, size_t From, int N>
CX_INLINE Vector<Signed<To>, N> resize_mask(Vector<Signed<From>, N> v) {
#ifdef __SSE2__
  // A saturating pack keeps such lanes, whatever their width.
  if constexpr (To < From) {
    using Narrower = Vector<Signed<From / 2>, N>;
    const auto words = to_register<long long>(v);
    const __m128i low = __builtin_shufflevector(words, words, 0, 1);
    __m128i high = low;
    if constexpr (sizeof(v) == 32) high = __builtin_shufflevector(words, words, 2, 3);
    return resize_mask<To, From / 2, N>(
        from_register<Narrower>(_mm_packs_epi16(low, high)));
  }
#endif
  return convert<Signed<To>, Signed<From>, N>(v);
}

}  // namespace native
}  // namespace cx::cpu::CX_ISA
