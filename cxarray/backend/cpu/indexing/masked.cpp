#include "cxarray/backend/cpu/indexing/masked.h"

#include <algorithm>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cxarray/core/element.h"

namespace cx::cpu {
namespace {

typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint64_t Halves __attribute__((vector_size(16)));

constexpr int64_t kLanes = sizeof(Bytes);
constexpr uint64_t kAllBits = ~uint64_t{0};
/// A byte can count the zeros that its lane meets in so many words.
constexpr int64_t kWordsPerTally = UINT8_MAX / (kWordBits / kLanes);

/// A bit for each lane, which is all ones or all zeros.
uint64_t bits_of(Bytes lanes) {
#ifdef __SSE2__
  return _mm_movemask_epi8(__m128i(lanes));
#else
  // The top byte of the product is the sum of the bytes.
  constexpr uint64_t kBitOfByte = 0x8040201008040201;
  constexpr uint64_t kEachByte = 0x0101010101010101;
  const Halves picked = Halves(lanes) & kBitOfByte;
  return (picked[0] * kEachByte >> 56) | (picked[1] * kEachByte >> 56 << 8);
#endif
}

int64_t sum_of(Bytes lanes) {
  constexpr uint64_t kLowBytes = 0x00ff00ff00ff00ff;
  constexpr uint64_t kEachPair = 0x0001000100010001;
  const Halves pairs = (Halves(lanes) & kLowBytes) + (Halves(lanes) >> 8 & kLowBytes);
  return (pairs[0] + pairs[1]) * kEachPair >> 48;
}

/// It reads each byte once, so the count fits the bits even if another library writes.
template <bool Packs>
int64_t pack_words(const std::byte* mask, int64_t count, uint64_t* words) {
  int64_t zeros = 0;
  for (int64_t first = 0; first < count; first += kWordsPerTally) {
    Bytes tally{};
    for (int64_t i = first; i < std::min(count, first + kWordsPerTally); ++i) {
      uint64_t clear = 0;
      Bytes found{};
#pragma GCC unroll 4
      for (int64_t bit = 0; bit < kWordBits; bit += kLanes) {
        const auto is_zero =
            Bytes(read_element<Bytes>(mask + i * kWordBits + bit) == 0);
        found += is_zero;
        if (Packs) clear |= bits_of(is_zero) << bit;
      }
      tally -= found;
      if (Packs) words[i] = ~clear;
    }
    zeros += sum_of(tally);
  }
  return count * kWordBits - zeros;
}

/// Calls `one(bit)` for each set bit, but `all(first, count)` for a run of full words.
[[gnu::always_inline]] inline void each_bit(std::span<const uint64_t> words, auto one,
                                            auto all) {
  for (size_t i = 0; i < words.size();) {
    const int64_t first = i * kWordBits;
    uint64_t word = words[i++];
    if (word == kAllBits) {
      while (i < words.size() && words[i] == kAllBits) ++i;
      all(first, i * kWordBits - first);
      continue;
    }
    for (; word != 0; word &= word - 1) one(first + std::countr_zero(word));
  }
}

/// A `Size` of zero stands for any.
template <bool Expands, int64_t Size>
void move_items(std::span<const uint64_t> words, const MaskedItems items) {
  const int64_t size = Size != 0 ? Size : items.size;
  std::byte* chosen = items.chosen;
  const auto move = [&](int64_t bit, int64_t bytes, int64_t count) {
    std::byte* place = items.table + bit * items.table_stride;
    Expands ? std::memcpy(place, chosen, bytes) : std::memcpy(chosen, place, bytes);
    chosen += count * items.chosen_stride;
  };
  const auto one = [&](int64_t bit) { move(bit, size, 1); };
  each_bit(words, one, [&](int64_t first, int64_t count) {
    if (items.table_stride == size && items.chosen_stride == size)
      return move(first, count * size, count);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) one(first + i);
  });
}

template <bool Expands>
void move_by_size(std::span<const uint64_t> words, const MaskedItems& items) {
  switch (items.size) {
    case 1:
      return move_items<Expands, 1>(words, items);
    case 2:
      return move_items<Expands, 2>(words, items);
    case 4:
      return move_items<Expands, 4>(words, items);
    case 8:
      return move_items<Expands, 8>(words, items);
    case 16:
      return move_items<Expands, 16>(words, items);
    default:
      return move_items<Expands, 0>(words, items);
  }
}

}  // namespace

int64_t pack_mask(const std::byte* mask, int64_t count, uint64_t* words) {
  const int64_t whole = count / kWordBits;
  const auto pack = words ? pack_words<true> : pack_words<false>;
  const int64_t total = pack(mask, whole, words);
  if (count % kWordBits == 0) return total;
  std::byte last[kWordBits] = {};
  std::memcpy(last, mask + whole * kWordBits, count % kWordBits);
  return total + pack(last, 1, words ? words + whole : nullptr);
}

void list_bits(std::span<const uint64_t> words, int64_t first, int64_t* positions) {
  const auto one = [&](int64_t bit) { *positions++ = first + bit; };
  each_bit(words, one, [&](int64_t start, int64_t count) {
    Halves pair = Halves{0, 1} + uint64_t(first + start);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i += 2, pair += 2, positions += 2)
      std::memcpy(positions, &pair, sizeof pair);
  });
}

void unravel(std::span<const int64_t> shape, std::span<int64_t* const> indices,
             int64_t count) {
  const size_t last = shape.size() - 1;
  const int64_t length = shape[last];
  int64_t* const columns = indices[last];
  for (int64_t first = 0, end = 0; first < count; first = end) {
    int64_t row = columns[first] / length;
    const int64_t start = row * length;
    for (; end < count && columns[end] < start + length; ++end) columns[end] -= start;
    for (size_t axis = last - 1; axis > 0; row /= shape[axis--])
      std::fill(indices[axis] + first, indices[axis] + end, row % shape[axis]);
    std::fill(indices[0] + first, indices[0] + end, row);
  }
}

void compress(std::span<const uint64_t> words, const MaskedItems& items) {
  move_by_size<false>(words, items);
}

void expand(std::span<const uint64_t> words, const MaskedItems& items) {
  move_by_size<true>(words, items);
}

}  // namespace cx::cpu
