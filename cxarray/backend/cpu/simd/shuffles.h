#pragma once

// Moving lanes, above all between complex numbers in memory and their two planes.

#include "cxarray/backend/cpu/simd/lanes.h"

namespace cx::cpu::CX_ISA {

template <typename V>
inline constexpr int kLanesOf = sizeof(V) / sizeof(V{}[0]);

template <auto source, typename V, int... Lane>
CX_INLINE auto pick(V a, V b, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(a, b, source(Lane, kLanesOf<V>)...);
}

/// Lane i is lane `source(i, lanes)` of `a` followed by `b`.
template <auto source, typename V>
CX_INLINE V pick(V a, V b) {
  return pick<source>(a, b, std::make_integer_sequence<int, kLanesOf<V>>());
}

template <auto source, typename T>
CX_INLINE Pack<T> shuffle(Pack<T> a, Pack<T> b) {
  return Pack<T>(pick<source>(a.vector, b.vector));
}

constexpr int backwards(int lane, int lanes) { return lanes - 1 - lane; }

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

/// Takes turns between `a` and `b`, in one half of each `Within` lanes.
template <int Within, int Half>
constexpr int zipped(int lane, int lanes) {
  const int place = lane % Within;
  return lane - place + Half * Within / 2 + place / 2 + place % 2 * lanes;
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
