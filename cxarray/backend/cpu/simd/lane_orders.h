#pragma once

// The shuffles that bring strided elements into the order of a plane.
//
// x86 shuffles cheaply only within each 16-byte segment of a register, but it can load
// every segment from its own address.

#include "cxarray/backend/cpu/simd/shuffles.h"

namespace cx::cpu::CX_ISA {

inline constexpr int kSegmentBytes = 16;

constexpr int forwards(int lane, int) { return lane; }

/// Like `every_other`, but takes the pairs of each vector's `Within` lanes last first.
template <int Within, int Part>
constexpr int every_other_backwards(int lane, int lanes) {
  return every_other<Within, Part>(lane ^ (Within / 2 - 1), lanes);
}

/// A vector of `Bytes`, whose segments are `segment(0)`, `segment(1)` and so on.
template <int Bytes>
CX_INLINE auto join_segments(const auto& segment, int first = 0) {
  if constexpr (Bytes == kSegmentBytes) {
    return segment(first);
  } else {
    const auto low = join_segments<Bytes / 2>(segment, first);
    const auto high =
        join_segments<Bytes / 2>(segment, first + sizeof low / kSegmentBytes);
    constexpr int kBoth = 2 * sizeof low / sizeof low[0];
    return pick<forwards>(low, high, std::make_integer_sequence<int, kBoth>());
  }
}

/// Interleaves `Count` vectors, a power of two, within each `Within` lanes. If the two
/// are equal, that transposes each square.
template <int Within, typename V, int Count>
CX_INLINE void zip(V (&vectors)[Count]) {
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(Count); ++round) {
    V next[Count];
#pragma GCC unroll 8
    for (int i = 0; i < Count / 2; ++i) {
      next[2 * i] = pick<zipped<Within, 0>>(vectors[i], vectors[i + Count / 2]);
      next[2 * i + 1] = pick<zipped<Within, 1>>(vectors[i], vectors[i + Count / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) vectors[i] = next[i];
  }
}

/// Puts element i in lane `(3 * i + First) % lanes`. No two share one, as 3 is odd.
template <int First>
constexpr int to_thirds(int lane, int lanes) {
  while (lane % 3 != First) lane += lanes;
  return lane / 3;
}

/// Takes from `b` the lanes that stream `Stream` has in vector `Index` of three.
template <int Index, int Stream>
constexpr int third_of(int lane, int lanes) {
  return (Index * lanes + lane) % 3 == Stream ? lanes + lane : lane;
}

template <int Index, typename V>
CX_INLINE V blend_thirds(V a, V b, V c) {
  return pick<third_of<Index, 2>>(pick<third_of<Index, 1>>(a, b), c);
}

/// Makes the vectors, end to end, hold the first lane of each, then the second, and so
/// on.
template <typename V, int Count>
CX_INLINE void interleave(V (&vectors)[Count]) {
  if constexpr (Count == 3) {
    const V a = pick<to_thirds<0>>(vectors[0], vectors[0]);
    const V b = pick<to_thirds<1>>(vectors[1], vectors[1]);
    const V c = pick<to_thirds<2>>(vectors[2], vectors[2]);
    vectors[0] = blend_thirds<0>(a, b, c);
    vectors[1] = blend_thirds<1>(a, b, c);
    vectors[2] = blend_thirds<2>(a, b, c);
  } else {
    zip<kLanesOf<V>>(vectors);
  }
}

/// Loads every `Step`th element, by blending whole vectors and then sorting the lanes.
/// It reads no further than the element that would come next.
template <typename V, int Step>
class Spaced {
 public:
  CX_INLINE static V load(const std::byte* from) {
    const V mixed = blend<Step - 1>(from);
    return pick<lane_of>(mixed, mixed);
  }

 private:
  static constexpr int N = kLanesOf<V>;
  /// With an even step, each load starts a lane early, so that its elements meet no
  /// others.
  static constexpr int kOverlap = Step % 2 == 0;

  static constexpr int lane_of(int element, int) {
    return element * Step % N + element * Step / N * kOverlap;
  }

  template <int Load>
  static constexpr int lanes_of_load(int lane, int) {
    for (int element = 0; element < N; ++element) {
      if (element * Step / N == Load && lane_of(element, N) == lane) return N + lane;
    }
    return lane;
  }

  template <int Load>
  CX_INLINE static V blend(const std::byte* from) {
    const V last = read<V>(from + Load * (N - kOverlap) * sizeof last[0]);
    if constexpr (Load == 0) {
      return last;
    } else {
      return pick<lanes_of_load<Load>>(blend<Load - 1>(from), last);
    }
  }
};

}  // namespace cx::cpu::CX_ISA
