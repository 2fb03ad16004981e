#pragma once

// Threefry on whole registers of 32-bit words. The body would fill half of each.

#include "cxarray/backend/cpu/simd/shuffles.h"
#include "cxarray/backend/cpu/simd/wide.h"
#include "cxarray/scalar/threefry.h"

namespace cx::cpu::CX_ISA {

// Words stay within their 16 bytes, where shuffles are cheapest. That reorders the
// lanes, and join_words puts them back.
inline constexpr int kNearWords = 4;

/// The low or the high word of each lane.
template <int Part, int N>
CX_INLINE Pack<uint32_t, N> word_of(Pack<uint64_t, N> x) {
  if constexpr (IsWide<sizeof(uint32_t), N>) {
    return {word_of<Part>(x.low), word_of<Part>(x.high)};
  } else {
    // x86 can take words from two registers at once only as floats.
    return to_bits(shuffle<every_other<kNearWords, Part>>(regroup<float>(x.low),
                                                          regroup<float>(x.high)));
  }
}

template <int N>
CX_INLINE Pack<uint64_t, N> join_words(Pack<uint32_t, N> low, Pack<uint32_t, N> high) {
  if constexpr (IsWide<sizeof(uint32_t), N>) {
    return {join_words(low.low, high.low), join_words(low.high, high.high)};
  } else {
    return {regroup<uint64_t>(shuffle<zipped<kNearWords, 0>>(low, high)),
            regroup<uint64_t>(shuffle<zipped<kNearWords, 1>>(low, high))};
  }
}

template <int N>
  requires IsWide<sizeof(uint64_t), N>
CX_INLINE Pack<uint64_t, N> threefry(Pack<uint64_t, N> counter, Pack<uint64_t, N> key) {
  const auto x = scalar::threefry_words<Pack<uint32_t, N>>(
      {word_of<0>(counter), word_of<1>(counter)}, word_of<0>(key), word_of<1>(key));
  return join_words(x.first, x.second);
}

}  // namespace cx::cpu::CX_ISA
