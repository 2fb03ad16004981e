#pragma once

namespace metal {

template <typename T, int N>
using vec = __sim::Vector<T, N>;
template <typename T, int N>
using packed_vec = __sim::Vector<T, N, true>;

template <typename A, typename B>
struct is_same {
  static constant constexpr bool value = __sim::Same<A, B>::value;
};
template <typename A, typename B>
constant constexpr bool is_same_v = is_same<A, B>::value;

template <bool Condition, typename T = void>
struct enable_if : __sim::Enable<Condition, T> {};
template <bool Condition, typename T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <bool Condition, typename A, typename B>
struct conditional : __sim::Pick<Condition, B, A> {};
template <bool Condition, typename A, typename B>
using conditional_t = typename conditional<Condition, A, B>::type;

template <typename T>
struct numeric_limits {
  static_assert(__is_integral(T), "only integers and float have limits here");
  static constant constexpr bool is_signed = T(-1) < T(0);
  static constant constexpr int digits = 8 * sizeof(T) - is_signed;
  static constexpr T max() { return T(~0ul >> (64 - digits)); }
  static constexpr T min() { return T(~max()); }
  static constexpr T lowest() { return min(); }
};

template <>
struct numeric_limits<float> {
  static constant constexpr bool is_signed = true;
  static constant constexpr int digits = 24;
  static constexpr float max() { return FLT_MAX; }
  static constexpr float min() { return FLT_MIN; }
  static constexpr float lowest() { return -FLT_MAX; }
  static constexpr float epsilon() { return FLT_EPSILON; }
  static constexpr float infinity() { return INFINITY; }
  static constexpr float quiet_NaN() { return NAN; }
};

}  // namespace metal
