#pragma once

// The exact operations on floating packs.

#include "cxarray/backend/cpu/simd/mask.h"
#include "cxarray/backend/cpu/simd/traits.h"

namespace cx::cpu::CX_ISA {
namespace native {

template <Floating T>
struct Format {
  using Word = Unsigned<sizeof(T)>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Word sign = Word{1} << (8 * sizeof(T) - 1);
  static constexpr Word fraction = (Word{1} << fraction_bits) - 1;

  /// From here up, every number is whole.
  static constexpr T whole = T(Word{1} << fraction_bits);
  /// Adding this rounds a small number, and leaves it in the low bits of the sum.
  static constexpr T shifter = T(1.5) * whole;
};

template <typename T, int N>
CX_INLINE auto in(Pack<T, N> x) {
  return to_register<T>(x.vector);
}

template <typename T, int N, typename Register>
CX_INLINE Pack<T, N> out(Register r) {
  return Pack<T, N>(from_register<Vector<T, N>>(r));
}

/// Applies a function of one element, for want of an instruction.
template <typename T, int N, typename Function, typename... Rest>
CX_INLINE Pack<T, N> each_lane(Function function, Pack<T, N> first, Rest... rest) {
  Vector<T, N> result{};
  for (int i = 0; i < N; ++i) result[i] = function(first[i], rest[i]...);
  return Pack<T, N>(result);
}

}  // namespace native

// Returns the intrinsic `name` for a Pack<T, N>.
#ifdef __SSE2__
#define CX_RETURN_FLOATING(name, ...)                                         \
  if constexpr (sizeof(T) == 4) {                                             \
    CX_RETURN_X86(sizeof(T) * N, (native::out<T, N>), name##_ps, __VA_ARGS__) \
  } else {                                                                    \
    CX_RETURN_X86(sizeof(T) * N, (native::out<T, N>), name##_pd, __VA_ARGS__) \
  }
#elif defined(__aarch64__)
#define CX_RETURN_FLOATING(name, ...)                  \
  if constexpr (sizeof(T) == 4) {                      \
    return native::out<T, N>(name##_f32(__VA_ARGS__)); \
  } else {                                             \
    return native::out<T, N>(name##_f64(__VA_ARGS__)); \
  }
#endif

// Returns the C library's `name` of each lane of a Pack<T, N>.
#define CX_RETURN_EACH_LANE(name, ...)                                            \
  if constexpr (sizeof(T) == 4) {                                                 \
    return native::each_lane([](auto... v) { return __builtin_##name##f(v...); }, \
                             __VA_ARGS__);                                        \
  } else {                                                                        \
    return native::each_lane([](auto... v) { return __builtin_##name(v...); },    \
                             __VA_ARGS__);                                        \
  }

// Signs

namespace native {

/// GCC builds an integer constant anew in each turn of a loop that is short of
/// registers, where it would read a floating one from memory.
template <Floating T, int N>
CX_INLINE Pack<T, N> keep_bits(Pack<T, N> x, Pack<T, N> kept) {
#ifdef __SSE2__
  CX_RETURN_FLOATING(and, in(x), in(kept))
#else
  return bit_cast<T>(to_bits(x) & to_bits(kept));
#endif
}

}  // namespace native

template <Floating T, int N>
CX_INLINE Pack<T, N> abs(Pack<T, N> x) {
  return native::keep_bits(x, bit_cast<T>(~to_bits(Pack<T, N>(-0.0))));
}

template <Floating T, int N>
CX_INLINE Pack<T, N> flip_sign(Pack<T, N> x, Pack<T, N> y) {
  return bit_cast<T>(to_bits(x) ^ to_bits(native::keep_bits(y, Pack<T, N>(-0.0))));
}

template <Floating T, int N>
CX_INLINE Pack<T, N> copysign(Pack<T, N> x, Pack<T, N> y) {
  return flip_sign(abs(x), y);
}

template <Floating T, int N>
CX_INLINE Mask<T, N> signbit(Pack<T, N> x) {
#if CX_VECTOR_BYTES > 16
  const auto bits = bit_cast<Signed<sizeof(T)>>(x);
  return bits < decltype(bits)(0);
#else
  // SSE2 cannot compare 64-bit integers.
  return flip_sign(Pack<T, N>(1), x) < Pack<T, N>(0);
#endif
}

template <size_t Width, Floating T, int N>
CX_INLINE Pack<T, N> negate_where(LaneMask<Width, N> mask, Pack<T, N> x) {
#if CX_VECTOR_BYTES == 64
  const auto sign = native::in(Pack<T, N>(-0.0));
  CX_RETURN_FLOATING(mask_xor, native::in(x), mask.state, native::in(x), sign)
#else
  return flip_sign(x, Pack<T, N>(native::Vector<T, N>(Mask<T, N>(mask).state)));
#endif
}

// Arithmetic

template <Floating T, int N>
CX_INLINE Pack<T, N> smaller(Pack<T, N> a, Pack<T, N> b) {
#ifdef __SSE2__
  CX_RETURN_FLOATING(min, native::in(b), native::in(a))
#else
  return where(b < a, b, a);
#endif
}

template <Floating T, int N>
CX_INLINE Pack<T, N> larger(Pack<T, N> a, Pack<T, N> b) {
#ifdef __SSE2__
  CX_RETURN_FLOATING(max, native::in(b), native::in(a))
#else
  return where(b > a, b, a);
#endif
}

template <Floating T, int N>
CX_INLINE Pack<T, N> fma(Pack<T, N> a, Pack<T, N> b, Pack<T, N> c) {
#if CX_VECTOR_BYTES > 16
  CX_RETURN_FLOATING(fmadd, native::in(a), native::in(b), native::in(c))
#elif defined(__aarch64__)
  CX_RETURN_FLOATING(vfmaq, native::in(c), native::in(a), native::in(b))
#else
  CX_RETURN_EACH_LANE(fma, a, b, c)
#endif
}

template <Floating T, int N>
CX_INLINE Pack<T, N> mul_add(Pack<T, N> a, Pack<T, N> b, Pack<T, N> c) {
#if CX_HAS_FMA
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

template <Floating T, int N>
CX_INLINE Pack<T, N> sqrt(Pack<T, N> x){
#ifdef __SSE2__
    CX_RETURN_FLOATING(sqrt, native::in(x))
#elif defined(__aarch64__)
    CX_RETURN_FLOATING(vsqrtq, native::in(x))
#else
    CX_RETURN_EACH_LANE(sqrt, x)
#endif
}

// Rounding

#if CX_VECTOR_BYTES == 64
#define CX_ROUND(mode, neon) \
  CX_RETURN_FLOATING(roundscale, native::in(x), mode | _MM_FROUND_NO_EXC)
#elif CX_VECTOR_BYTES == 32
#define CX_ROUND(mode, neon) \
  CX_RETURN_FLOATING(round, native::in(x), mode | _MM_FROUND_NO_EXC)
#elif defined(__aarch64__)
#define CX_ROUND(mode, neon) CX_RETURN_FLOATING(neon, native::in(x))
#endif

template <Floating T, int N>
CX_INLINE Pack<T, N> rint(Pack<T, N> x) {
#ifdef CX_ROUND
  CX_ROUND(_MM_FROUND_TO_NEAREST_INT, vrndnq)
#else
  const Pack<T, N> whole(native::Format<T>::whole);
  return where(abs(x) < whole, copysign((abs(x) + whole) - whole, x), x);
#endif
}

template <Floating T, int N>
CX_INLINE Pack<T, N> floor(Pack<T, N> x) {
#ifdef CX_ROUND
  CX_ROUND(_MM_FROUND_TO_NEG_INF, vrndmq)
#else
  const Pack<T, N> nearest = rint(x);
  return where(nearest > x, nearest - Pack<T, N>(1), nearest);
#endif
}

template <Floating T, int N>
CX_INLINE Pack<T, N> ceil(Pack<T, N> x) {
#ifdef CX_ROUND
  CX_ROUND(_MM_FROUND_TO_POS_INF, vrndpq)
#else
  return -floor(-x);
#endif
}

template <Floating T, int N>
CX_INLINE Pack<T, N> trunc(Pack<T, N> x) {
#ifdef CX_ROUND
  CX_ROUND(_MM_FROUND_TO_ZERO, vrndq)
#else
  return flip_sign(floor(abs(x)), x);
#endif
}

#undef CX_ROUND

template <Floating T, int N>
CX_INLINE scalar::Rounded<Pack<T, N>> round_product(Pack<T, N> a, Pack<T, N> b) {
  using Integer = Signed<sizeof(T)>;
  const Pack<T, N> shifter(native::Format<T>::shifter);
  const Pack<T, N> shifted = mul_add(a, b, shifter);
  return {shifted - shifter, bit_cast<Integer>(shifted) - bit_cast<Integer>(shifter)};
}

// Exponents

template <Floating T, int N>
CX_INLINE Pack<T, N> scale_normal(Pack<T, N> x, Pack<Signed<sizeof(T)>, N> n) {
  return bit_cast<T>(to_bits(x) + (to_bits(n) << native::Format<T>::fraction_bits));
}

template <Floating T, int N>
CX_INLINE scalar::Split<Pack<T, N>> split_normal(Pack<T, N> x, Pack<T, N> lower) {
  using R = Pack<T, N>;
  using Format = native::Format<T>;
  // The offset carries into the exponent field just where the significand must halve.
  const auto bits = to_bits(x) + (to_bits(R(1)) - to_bits(lower));
  const R significand =
      bit_cast<T>((bits & decltype(bits)(Format::fraction)) + to_bits(lower));
  const R field =
      bit_cast<T>((bits >> Format::fraction_bits) | to_bits(R(Format::whole)));
  return {significand, field - R(Format::whole + Format::bias)};
}

#if CX_VECTOR_BYTES == 64

template <Floating T, int N>
CX_INLINE Pack<T, N> exponent_of(Pack<T, N> x) {
  CX_RETURN_FLOATING(getexp, native::in(x))
}

template <Floating T, int N>
CX_INLINE Pack<T, N> significand_of(Pack<T, N> x) {
  CX_RETURN_FLOATING(getmant, native::in(x), _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero)
}

template <Floating T, int N>
CX_INLINE Pack<T, N> scale(Pack<T, N> x, Pack<T, N> n) {
  CX_RETURN_FLOATING(scalef, native::in(x), native::in(n))
}

#else

namespace native {

template <Floating T, int N>
CX_INLINE scalar::Split<Pack<T, N>> split(Pack<T, N> x) {
  using R = Pack<T, N>;
  const R size = abs(x);
  const auto subnormal = size < scalar::Traits<R>::smallest_normal();
  const auto parts =
      split_normal(size * where(subnormal, R(Format<T>::whole), R(1)), R(1));
  return {parts.significand,
          parts.exponent - where(subnormal, R(Format<T>::fraction_bits), R(0))};
}

/// Limits a whole number to the exponents of normal numbers.
template <Floating T, int N>
CX_INLINE Pack<T, N> normal_exponent(Pack<T, N> n) {
  return smaller(larger(n, Pack<T, N>(1 - Format<T>::bias)),
                 Pack<T, N>(Format<T>::bias));
}

template <Floating T, int N>
CX_INLINE Pack<T, N> power_of_two(Pack<T, N> n) {
  const Pack<T, N> field = n + Pack<T, N>(Format<T>::shifter + Format<T>::bias);
  return bit_cast<T>(to_bits(field) << Format<T>::fraction_bits);
}

}  // namespace native

template <Floating T, int N>
CX_INLINE Pack<T, N> exponent_of(Pack<T, N> x) {
  return native::split(x).exponent;
}

template <Floating T, int N>
CX_INLINE Pack<T, N> significand_of(Pack<T, N> x) {
  return native::split(x).significand;
}

template <Floating T, int N>
CX_INLINE Pack<T, N> scale(Pack<T, N> x, Pack<T, N> n) {
  // Three factors span every finite ratio. The largest step comes last, so that an
  // earlier one rounds only if the result is zero anyway.
  const Pack<T, N> last = native::normal_exponent(n);
  const Pack<T, N> second = native::normal_exponent(n - last);
  const Pack<T, N> first = native::normal_exponent(n - last - second);
  return x * native::power_of_two(first) * native::power_of_two(second) *
         native::power_of_two(last);
}

#endif

#undef CX_RETURN_FLOATING

}  // namespace cx::cpu::CX_ISA
