#pragma once

#define CHAR_BIT 8
#define SHRT_MAX 32767
#define SHRT_MIN (-SHRT_MAX - 1)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define LONG_MAX 0x7fffffffffffffffl
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xfffffffffffffffful

namespace metal {

// Overloads, not templates, so that mixed arguments are ambiguous, as in Metal.
#define SIM_INTEGER(T, Unsigned, Wide)                                             \
  inline T abs(T x) { return x < 0 ? T(-x) : x; }                                  \
  inline T min(T x, T y) { return y < x ? y : x; }                                 \
  inline T max(T x, T y) { return x < y ? y : x; }                                 \
  inline T clamp(T x, T low, T high) { return min(max(x, low), high); }            \
  inline T select(T a, T b, bool take_b) { return take_b ? b : a; }                \
  inline T clz(T x) { return T(__builtin_clzg(Unsigned(x), int(8 * sizeof(T)))); } \
  inline T ctz(T x) { return T(__builtin_ctzg(Unsigned(x), int(8 * sizeof(T)))); } \
  inline T popcount(T x) { return T(__builtin_popcountg(Unsigned(x))); }           \
  inline T mulhi(T x, T y) { return T(Wide(x) * Wide(y) >> 8 * sizeof(T)); }       \
  inline T reverse_bits(T x) {                                                     \
    return T(__builtin_bitreverse64(Unsigned(x)) >> (64 - 8 * sizeof(T)));         \
  }

SIM_INTEGER(char, uchar, int)
SIM_INTEGER(int8_t, uchar, int)
SIM_INTEGER(uchar, uchar, uint)
SIM_INTEGER(short, ushort, int)
SIM_INTEGER(ushort, ushort, uint)
SIM_INTEGER(int, uint, long)
SIM_INTEGER(uint, uint, ulong)
SIM_INTEGER(long, ulong, __int128_t)
SIM_INTEGER(ulong, ulong, __uint128_t)

inline bool select(bool a, bool b, bool take_b) { return take_b ? b : a; }

}  // namespace metal
