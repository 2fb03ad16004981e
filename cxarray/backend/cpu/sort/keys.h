#pragma once

// Unsigned integers that compare as NumPy sorts the elements that they stand for.

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "cxarray/scalar/traits.h"

namespace cx::cpu {

/// `key` maps an element to its key. All zeros have one key, and so have all NaN. Only
/// integers have the inverse, `element`.
template <typename T>
struct SortKeys {
  using Element = T;
  using Key = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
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
  static constexpr Key kSign = Key{1} << (8 * sizeof(T) - 1);
  static constexpr Key kInfinity =
      std::bit_cast<Key>(std::numeric_limits<T>::infinity());
  static constexpr Key kZero = kSign;
  static constexpr Key kNan = kZero + kInfinity + 1;

  // Signs are as good as random, so it negates with a mask and not with a branch.
  static Key key(Key bits) {
    const Key magnitude = bits & ~kSign;
    const Key negative = -Key{bits >= kSign};
    return magnitude > kInfinity ? kNan : kZero + ((magnitude ^ negative) - negative);
  }
};

/// By real part and then imaginary part. After those come `x + NaN j` by `x`, then
/// `NaN + y j` by `y`.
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

/// `Entry<T>::value` for the C++ type T of each machine type, in the order of Type.
template <template <typename> typename Entry>
inline constexpr std::array kByType{Entry<bool>::value,
                                    Entry<int8_t>::value,
                                    Entry<int16_t>::value,
                                    Entry<int32_t>::value,
                                    Entry<int64_t>::value,
                                    Entry<uint8_t>::value,
                                    Entry<uint16_t>::value,
                                    Entry<uint32_t>::value,
                                    Entry<uint64_t>::value,
                                    Entry<float>::value,
                                    Entry<double>::value,
                                    Entry<scalar::Complex<float>>::value,
                                    Entry<scalar::Complex<double>>::value};

}  // namespace cx::cpu
