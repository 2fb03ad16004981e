#pragma once

// The thin layer for IEEE doubles, less the arithmetic: whatever only moves bits.

#include "cxarray/backend/metal/kernels/numbers/encoding.h"
#include "cxarray/backend/metal/kernels/types.h"

namespace cx {
namespace scalar {

/// An IEEE double, computed with integer operations. It serves the ops that must be
/// exact on all 53 bits, and gives the same results as the CPU.
struct SoftDouble {
  ulong bits;

  SoftDouble() = default;
  explicit SoftDouble(msl::Binary64 x) : bits(x.bits) {}
  explicit SoftDouble(float x) : bits(widen_to_double(x)) {}
  explicit SoftDouble(int x) : bits(integer_to_double(x)) {}
  template <typename T>
  explicit SoftDouble(Wrapping<T> x) : bits(integer_to_double(x.value)) {}

  explicit operator float() const { return narrow_to_float(bits); }
  explicit operator int() const { return int(double_to_integer(bits)); }
  explicit operator long() const { return double_to_integer(bits); }
};

inline SoftDouble with_bits(ulong bits) { return SoftDouble(msl::Binary64{bits}); }

template <>
struct Traits<SoftDouble> {
  using Mask = bool;
  using Integer = Wrapping<long>;
  using Bits = Wrapping<ulong>;
  template <typename Other>
  using With = typename NumberFor<Other>::Type;

  static CX_CONSTANT int width = 64;
  static CX_CONSTANT bool is_float = true;
  static CX_CONSTANT bool is_signed = true;
  static CX_CONSTANT int digits = 53;
  static CX_CONSTANT int min_exponent = -1022;
  static CX_CONSTANT int max_exponent = 1023;

  static SoftDouble from_bits(Bits bits) { return with_bits(bits.value); }
  static SoftDouble from_binary64(ulong bits) { return with_bits(bits); }
  static SoftDouble highest() { return with_bits(kDoubleInfinity - 1); }
  static SoftDouble lowest() { return with_bits(kDoubleSign | highest().bits); }
  static SoftDouble smallest_normal() { return with_bits(kDoubleFraction + 1); }
  static SoftDouble epsilon() { return SoftDouble(power_of_two(1 - digits)); }
  static SoftDouble infinity() { return with_bits(kDoubleInfinity); }
  static SoftDouble nan() { return with_bits(kDoubleNan); }
};

inline Wrapping<ulong> to_bits(SoftDouble x) { return Wrapping<ulong>(x.bits); }

// Signs

inline ulong sign_of(SoftDouble x) { return x.bits & kDoubleSign; }

inline bool signbit(SoftDouble x) { return sign_of(x) != 0; }

inline SoftDouble operator-(SoftDouble x) { return with_bits(x.bits ^ kDoubleSign); }

inline SoftDouble abs(SoftDouble x) { return with_bits(x.bits & ~kDoubleSign); }

inline SoftDouble flip_sign(SoftDouble x, SoftDouble y) {
  return with_bits(x.bits ^ sign_of(y));
}

inline SoftDouble copysign(SoftDouble x, SoftDouble y) { return flip_sign(abs(x), y); }

// Comparisons

/// Whether `x` is finite and nonzero.
inline bool is_ordinary(SoftDouble x) { return abs(x).bits - 1 < kDoubleInfinity - 1; }

inline bool are_ordered(SoftDouble a, SoftDouble b) {
  return abs(a).bits <= kDoubleInfinity && abs(b).bits <= kDoubleInfinity;
}

/// An integer that orders as `x` does, and is the same for both zeros.
inline long rank_of(SoftDouble x) {
  return negate_where(signbit(x), long(abs(x).bits));
}

inline bool operator==(SoftDouble a, SoftDouble b) {
  return are_ordered(a, b) && rank_of(a) == rank_of(b);
}

inline bool operator<(SoftDouble a, SoftDouble b) {
  return are_ordered(a, b) && rank_of(a) < rank_of(b);
}

inline bool operator<=(SoftDouble a, SoftDouble b) {
  return are_ordered(a, b) && rank_of(a) <= rank_of(b);
}

inline bool operator!=(SoftDouble a, SoftDouble b) { return !(a == b); }
inline bool operator>(SoftDouble a, SoftDouble b) { return b < a; }
inline bool operator>=(SoftDouble a, SoftDouble b) { return b <= a; }

// Rounding to whole numbers

/// The exponent field less its bias: -1023 for a subnormal, and 1024 for infinity.
inline int binade_of(SoftDouble x) {
  return int(abs(x).bits >> kDoubleFractionBits) - kDoubleBias;
}

/// The bits that stand for less than 1, in a number that is at least 1.
inline ulong fraction_mask(SoftDouble x) {
  return kDoubleFraction >> smaller<int>(binade_of(x), kDoubleFractionBits);
}

inline SoftDouble trunc(SoftDouble x) {
  return with_bits(binade_of(x) < 0 ? sign_of(x) : x.bits & ~fraction_mask(x));
}

inline SoftDouble round_away(SoftDouble x) {
  if (abs(x).bits == 0) return x;
  if (binade_of(x) < 0) return with_bits(sign_of(x) | kDoubleOne);
  return with_bits((x.bits + fraction_mask(x)) & ~fraction_mask(x));
}

inline SoftDouble floor(SoftDouble x) { return signbit(x) ? round_away(x) : trunc(x); }

inline SoftDouble ceil(SoftDouble x) { return signbit(x) ? trunc(x) : round_away(x); }

inline SoftDouble rint(SoftDouble x) {
  if (binade_of(x) < 0) return abs(x) > SoftDouble(0.5f) ? round_away(x) : trunc(x);
  const ulong mask = fraction_mask(x);
  // Between 1 and 2 the units' bit is implicit, but the exponent's last is set too.
  const bool is_odd = mask != 0 && (x.bits & (mask + 1)) != 0;
  return with_bits((x.bits + (mask >> 1) + ulong(is_odd)) & ~mask);
}

// Exponents

inline SoftDouble exponent_of(SoftDouble x) {
  return SoftDouble(is_ordinary(x) ? decode_double(x.bits).exponent + 63 : 0);
}

inline SoftDouble significand_of(SoftDouble x) {
  if (!is_ordinary(x)) return with_bits(kDoubleOne);
  const ulong digits = decode_double(x.bits).significand >> (63 - kDoubleFractionBits);
  return with_bits((digits & kDoubleFraction) | kDoubleOne);
}

/// Scaling any double by more than this overflows or underflows.
CX_CONSTANT int kDoubleReach = 4096;

inline SoftDouble scale(SoftDouble x, SoftDouble n) {
  if (!is_ordinary(x)) return x;
  Magnitude size = decode_double(x.bits);
  size.exponent += bounded_integer(narrow_to_float(n.bits), kDoubleReach);
  return with_bits(sign_of(x) | encode_double(size));
}

}  // namespace scalar
}  // namespace cx
