#pragma once

// Threefry-2x32 with 20 rounds, from Salmon, Moraes, Dror and Shaw, "Parallel random
// numbers: as easy as 1, 2, 3" (2011). It needs only 32-bit arithmetic, which is what
// SIMD units and GPUs are best at.

#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

template <typename W>
struct ThreefryState {
  W first;
  W second;
};

template <int Rotation, typename W>
CX_INLINE ThreefryState<W> threefry_round(ThreefryState<W> x) {
  const W sum = x.first + x.second;
  return {sum, ((x.second << Rotation) | (x.second >> (32 - Rotation))) ^ sum};
}

/// Four rounds, and then injection `Number` of the key.
template <int Number, typename W>
CX_INLINE ThreefryState<W> threefry_rounds(ThreefryState<W> x, W first_key,
                                           W second_key) {
  x = threefry_round<Number % 2 ? 13 : 17>(x);
  x = threefry_round<Number % 2 ? 15 : 29>(x);
  x = threefry_round<Number % 2 ? 26 : 16>(x);
  x = threefry_round<Number % 2 ? 6 : 24>(x);
  return {x.first + first_key, x.second + (second_key + W(Number))};
}

template <typename W>
CX_INLINE ThreefryState<W> threefry_words(ThreefryState<W> counter, W low, W high) {
  const W parity = low ^ high ^ W(0x1BD11BDAu);
  ThreefryState<W> x = {counter.first + low, counter.second + high};
  x = threefry_rounds<1>(x, high, parity);
  x = threefry_rounds<2>(x, parity, low);
  x = threefry_rounds<3>(x, low, high);
  x = threefry_rounds<4>(x, high, parity);
  return threefry_rounds<5>(x, parity, low);
}

/// The low half of each 64-bit word is its first.
template <typename R>
CX_INLINE R threefry(R counter, R key) {
  using W = LanesOf<unsigned, R>;
  const ThreefryState<W> start = {W(counter), W(counter >> 32)};
  const ThreefryState<W> x = threefry_words(start, W(key), W(key >> 32));
  return R(x.first) | (R(x.second) << 32);
}

}  // namespace scalar
}  // namespace cx
