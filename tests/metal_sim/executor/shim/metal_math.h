#pragma once

#define INFINITY __builtin_inff()
#define HUGE_VALF INFINITY
#define NAN __builtin_nanf("")
#define FLT_MAX 3.40282347e+38f
#define MAXFLOAT FLT_MAX
#define FLT_MIN 1.17549435e-38f
#define FLT_EPSILON 1.19209290e-7f
#define FLT_MANT_DIG 24
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX
#define M_E_F 2.71828183f
#define M_LN2_F 0.693147181f
#define M_PI_F 3.14159265f
#define M_SQRT2_F 1.41421356f

namespace __sim {

/// A subnormal number has 0, as zero does.
inline int biased_exponent(float x) { return as_type<uint>(x) >> 23 & 0xff; }

inline float with_biased_exponent(float x, int exponent) {
  return as_type<float>((as_type<uint>(x) & 0x807fffffu) | uint(exponent) << 23);
}

}  // namespace __sim

namespace metal {

#define SIM_EXACT(name, builtin)                    \
  inline float name(float x) { return builtin(x); } \
  inline half name(half x) { return half(builtin(float(x))); }

SIM_EXACT(abs, __builtin_fabsf)
SIM_EXACT(fabs, __builtin_fabsf)
SIM_EXACT(floor, __builtin_floorf)
SIM_EXACT(ceil, __builtin_ceilf)
SIM_EXACT(trunc, __builtin_truncf)
SIM_EXACT(rint, __builtin_rintf)
SIM_EXACT(round, __builtin_roundf)
SIM_EXACT(sqrt, __builtin_sqrtf)

inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

#define SIM_FLOATING(T)                                                   \
  inline bool isnan(T x) { return x != x; }                               \
  inline bool isinf(T x) { return fabs(x) == INFINITY; }                  \
  inline bool isfinite(T x) { return fabs(x) < INFINITY; }                \
  inline bool signbit(T x) { return as_type<int>(float(x)) < 0; }         \
  inline T copysign(T x, T y) { return T(__builtin_copysignf(x, y)); }    \
  inline T fmin(T x, T y) { return y < x || x != x ? y : x; }             \
  inline T fmax(T x, T y) { return x < y || x != x ? y : x; }             \
  inline T min(T x, T y) { return fmin(x, y); }                           \
  inline T max(T x, T y) { return fmax(x, y); }                           \
  inline T clamp(T x, T low, T high) { return fmin(fmax(x, low), high); } \
  inline T select(T a, T b, bool take_b) { return take_b ? b : a; }

SIM_FLOATING(float)
SIM_FLOATING(half)

inline bool isnormal(float x) { return isfinite(x) && __sim::biased_exponent(x) != 0; }

inline float ldexp(float x, int power) {
  if (!isnormal(x)) return x * 2.0f;  // Flushes a subnormal.
  const long exponent = long(__sim::biased_exponent(x)) + power;
  if (exponent <= 0) return copysign(0.0f, x);
  if (exponent >= 0xff) return copysign(INFINITY, x);
  return __sim::with_biased_exponent(x, int(exponent));
}

inline float frexp(float x, thread int& exponent) {
  exponent = isnormal(x) ? __sim::biased_exponent(x) - 126 : 0;
  return isnormal(x) ? __sim::with_biased_exponent(x, 126) : x * 2.0f;
}

inline int ilogb(float x) {
  if (isnormal(x)) return __sim::biased_exponent(x) - 127;
  return isfinite(x) ? FP_ILOGB0 : INT_MAX;
}

// Metal has these, so their names can clash with ours, but only a Mac knows their bits.
#define SIM_INEXACT(name) \
  float name(float) __attribute__((unavailable("Metal's result is not exact")));
#define SIM_INEXACT_BINARY(name)                          \
  float name(float, float)                                \
      __attribute__((unavailable("Metal's result is not " \
                                 "exact")));

// clang-format off
SIM_INEXACT(acos) SIM_INEXACT(acosh) SIM_INEXACT(asin) SIM_INEXACT(asinh)
SIM_INEXACT(atan) SIM_INEXACT(atanh) SIM_INEXACT(cos) SIM_INEXACT(cosh)
SIM_INEXACT(cospi) SIM_INEXACT(exp) SIM_INEXACT(exp2) SIM_INEXACT(exp10)
SIM_INEXACT(log) SIM_INEXACT(log2) SIM_INEXACT(log10) SIM_INEXACT(rsqrt)
SIM_INEXACT(sin) SIM_INEXACT(sinh) SIM_INEXACT(sinpi) SIM_INEXACT(tan)
SIM_INEXACT(tanh) SIM_INEXACT(tanpi)
SIM_INEXACT_BINARY(atan2) SIM_INEXACT_BINARY(pow) SIM_INEXACT_BINARY(powr)
    // clang-format on

    namespace precise {
  using metal::fma;
  using metal::fmax;
  using metal::fmin;
  using metal::sqrt;
}  // namespace precise

#define SIM_EACH_LANE(name, ...)                                \
  template <typename T, int N>                                  \
  __sim::Vector<T, N> name(__VA_ARGS__) {                       \
    __sim::Vector<T, N> result;                                 \
    for (int i = 0; i < N; ++i) result[i] = SIM_LANE_OF_##name; \
    return result;                                              \
  }
#define SIM_LANE_OF_abs abs(a[i])
#define SIM_LANE_OF_min min(a[i], b[i])
#define SIM_LANE_OF_max max(a[i], b[i])
#define SIM_LANE_OF_fma fma(a[i], b[i], c[i])
#define SIM_LANE_OF_select select(a[i], b[i], c[i])

SIM_EACH_LANE(abs, __sim::Vector<T, N> a)
SIM_EACH_LANE(min, __sim::Vector<T, N> a, __sim::Vector<T, N> b)
SIM_EACH_LANE(max, __sim::Vector<T, N> a, __sim::Vector<T, N> b)
SIM_EACH_LANE(fma, __sim::Vector<T, N> a, __sim::Vector<T, N> b, __sim::Vector<T, N> c)
SIM_EACH_LANE(select, __sim::Vector<T, N> a, __sim::Vector<T, N> b,
              __sim::Vector<bool, N> c)

inline bool any(bool x) { return x; }
inline bool all(bool x) { return x; }

template <int N>
bool any(__sim::Vector<bool, N> x) {
  for (int i = 0; i < N; ++i) {
    if (x[i]) return true;
  }
  return false;
}

template <int N>
bool all(__sim::Vector<bool, N> x) {
  return !any(!x);
}

}  // namespace metal
