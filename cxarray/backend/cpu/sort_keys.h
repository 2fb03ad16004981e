#pragma once

// Unsigned integers that compare as NumPy sorts the elements that they stand for.

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "cxarray/scalar/traits.h"

namespace cx::cpu {

/// `key` maps an element to its key, and `element` is the inverse. Floats are `kLossy`:
/// all zeros have one key, and so have all NaN.
template <typename T>
struct SortKeys {
  using Element = T;
  using Key = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  static constexpr bool kLossy = false;
  static constexpr Key kLowest = static_cast<Key>(std::numeric_limits<T>::min());

  static Key key(T x) { return static_cast<Key>(x) - kLowest; }
  static T element(Key key) { return static_cast<T>(key + kLowest); }
};

template <>
struct SortKeys<bool> : SortKeys<uint8_t> {
  static Key key(uint8_t byte) { return byte != 0; }
};

template <std::floating_point T>
struct SortKeys<T> {
  using Key = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  using Element = Key;
  static constexpr bool kLossy = true;
  static constexpr Key kSign = Key{1} << (8 * sizeof(T) - 1);
  static constexpr Key kInfinity =
      std::bit_cast<Key>(std::numeric_limits<T>::infinity());
  static constexpr Key kZero = kSign;
  static constexpr Key kNan = kZero + kInfinity + 1;

  // Signs are as good as random, so these negate with a mask and not with a branch.
  static Key key(Key bits) {
    const Key magnitude = bits & ~kSign;
    const Key negative = -Key{bits >= kSign};
    return magnitude > kInfinity ? kNan : kZero + ((magnitude ^ negative) - negative);
  }
  static Key element(Key key) {
    const Key negative = -Key{key < kZero};
    return (((key - kZero) ^ negative) - negative) | (negative & kSign);
  }
};

/// By real part and then imaginary part. After those come `x + NaN j` by `x`, then
/// `NaN + y j` by `y`. There is no inverse.
template <typename R>
struct SortKeys<scalar::Complex<R>> {
  using Part = SortKeys<R>;
  using Element = scalar::Complex<typename Part::Element>;
  using Key = std::conditional_t<sizeof(R) == 8, __uint128_t, uint64_t>;

  static Key key(Element z) {
    const auto join = [](Key high, Key low) { return high << 8 * sizeof(R) | low; };
    const auto re = Part::key(z.re);
    const auto im = Part::key(z.im);
    if (re == Part::kNan) return join(Part::kNan + 1, im);
    return im == Part::kNan ? join(Part::kNan, re) : join(re, im);
  }
};

}  // namespace cx::cpu
