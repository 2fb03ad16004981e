#pragma once

// Loops over the true elements of a mask, which is first packed into bits.

#include <cstddef>
#include <cstdint>
#include <span>

namespace cx::cpu {

inline constexpr int64_t kWordBits = 64;

/// Counts the bytes that are not zero. Unless `words` is null, it also sets a bit there
/// for each, and clears the rest of the last word.
int64_t pack_mask(const std::byte* mask, int64_t count, uint64_t* words);

/// Lists the set bits, counting the first bit as `first`.
void list_bits(std::span<const uint64_t> words, int64_t first, int64_t* positions);

/// Turns ascending flat positions, which are in the last of `indices`, into an index
/// for each axis of a shape.
void unravel(std::span<const int64_t> shape, std::span<int64_t* const> indices,
             int64_t count);

/// Items of `size` bytes: in a table one for each bit, and outside it one for each set
/// bit. The two do not overlap.
struct MaskedItems {
  std::byte* table;
  int64_t table_stride;
  std::byte* chosen;
  int64_t chosen_stride;
  int64_t size;
};

/// Copies out of the table.
void compress(std::span<const uint64_t> words, const MaskedItems& items);
/// Copies into it.
void expand(std::span<const uint64_t> words, const MaskedItems& items);

}  // namespace cx::cpu
