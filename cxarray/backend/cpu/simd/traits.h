#pragma once

#include <limits>

#include "cxarray/backend/cpu/simd/mask.h"
#include "cxarray/scalar/traits.h"

namespace cx::scalar {

template <typename T, int N>
struct Traits<cpu::CX_ISA::Pack<T, N>> {
  template <typename U>
  using With = cpu::CX_ISA::Pack<U, N>;
  using Mask = cpu::CX_ISA::Mask<T, N>;
  using Integer = With<cpu::CX_ISA::Signed<sizeof(T)>>;
  using Bits = With<cpu::CX_ISA::Unsigned<sizeof(T)>>;

 private:
  using R = With<T>;
  using Limits = std::numeric_limits<T>;

  // As a template argument, a limit is never a call in an unoptimised build.
  template <cpu::CX_ISA::Unsigned<sizeof(T)> Pattern>
  CX_INLINE static R repeat() {
    return from_bits(Bits(Pattern));
  }

  static consteval auto pattern(T value) {
    return __builtin_bit_cast(cpu::CX_ISA::Unsigned<sizeof(T)>, value);
  }

 public:
  static constexpr int width = 8 * sizeof(T);
  static constexpr bool is_float = std::is_floating_point_v<T>;
  static constexpr bool is_signed = std::is_signed_v<T>;
  static constexpr int digits = Limits::digits;
  static constexpr int min_exponent = Limits::min_exponent - 1;
  static constexpr int max_exponent = Limits::max_exponent - 1;

  CX_INLINE static R lowest() { return repeat<pattern(Limits::lowest())>(); }
  CX_INLINE static R highest() { return repeat<pattern(Limits::max())>(); }
  CX_INLINE static R smallest_normal() { return repeat<pattern(Limits::min())>(); }
  CX_INLINE static R epsilon() { return repeat<pattern(Limits::epsilon())>(); }
  CX_INLINE static R infinity() { return repeat<pattern(Limits::infinity())>(); }
  CX_INLINE static R nan() { return repeat<pattern(Limits::quiet_NaN())>(); }

  CX_INLINE static R from_bits(Bits bits) { return cpu::CX_ISA::bit_cast<T>(bits); }

  CX_INLINE static R from_binary64(uint64_t bits) {
    return R(__builtin_bit_cast(double, bits));
  }
};

}  // namespace cx::scalar
