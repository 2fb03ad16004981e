#pragma once

// Moving lanes, above all between complex numbers in memory and their two planes.

#include "cxarray/backend/cpu/simd/lanes.h"

namespace cx::cpu::CX_ISA {

/// Lane i is lane `source(i)` of `a` followed by `b`.
template <auto source, typename T>
CX_INLINE Pack<T> shuffle(Pack<T> a, Pack<T> b) {
  return []<int... Lane>(auto x, auto y, std::integer_sequence<int, Lane...>) {
    return Pack<T>(__builtin_shufflevector(x, y, source(Lane, kLanes<T>)...));
  }(a.vector, b.vector, std::make_integer_sequence<int, kLanes<T>>{});
}

/// Takes every other lane of each `Within` of `a`, and then of those of `b`.
template <int Within, int Part>
constexpr int every_other(int lane, int lanes) {
  const int source = 2 * (lane % Within) + Part;
  return lane - lane % Within + source % Within + source / Within * lanes;
}

template <int Half>
constexpr int both_halves(int lane, int lanes) {
  return (Half + lane / (lanes / 2) * 2) * lanes / 2 + lane % (lanes / 2);
}

template <int Half>
constexpr int by_turns(int lane, int lanes) {
  return Half * lanes / 2 + lane / 2 + lane % 2 * lanes;
}

/// The first or the second lane of each pair, from `a` and then `b`.
template <int Part, typename T>
CX_INLINE Pack<T> part_of_pairs(Pack<T> a, Pack<T> b) {
  // AVX2 is slow to move single lanes between the halves of a register.
  if constexpr (kRegisterBytes == 32) {
    return shuffle<every_other<kLanes<T> / 2, Part>>(shuffle<both_halves<0>>(a, b),
                                                     shuffle<both_halves<1>>(a, b));
  } else {
    return shuffle<every_other<kLanes<T>, Part>>(a, b);
  }
}

}  // namespace cx::cpu::CX_ISA
