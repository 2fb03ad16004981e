#pragma once

#include <cstddef>
#include <cstdint>

namespace cx::cpu {

/// Floats that NumPy takes for equal to others whose bits differ.
struct Oddities {
  bool nan = false;
  bool negative_zero = false;
};

/// The vector loops of a quicksort of signed integers, which are called words.
template <typename Word>
struct WordLoops {
  static constexpr int kFewestInNetwork = 16;
  static constexpr int kMostNetworks = 5;
  static constexpr int kColumns = 64;

  /// The most words that a network takes.
  int64_t few;
  /// Number `i` sorts exactly `kFewestInNetwork << i` words.
  void (*networks[kMostNetworks])(Word* words);
  /// Sorts at least the first `columns` of some rows of kColumns.
  void (*sort_columns)(Word* words, int rows, int columns);
  /// Moves the words below `pivot` to the front, and counts them. `count >= few`.
  int64_t (*split)(Word* words, int64_t count, Word pivot);

  bool (*is_sorted)(const Word* words, int64_t count);

  /// Gives each float of a word's size its own word, in order. -0 comes just before +0,
  /// and every NaN after infinity. The two may be the same memory.
  Oddities (*encode)(const std::byte* floats, Word* words, int64_t count);
  void (*decode)(Word* words, int64_t count);
};

/// The vector forms of the first passes of an argsort, on the keys of keys.h.
/// Elements are dense, and `count` is a positive multiple of kStep.
struct KeyLoops {
  static constexpr int64_t kStep = 8;

  /// Widens the bounds to take in the keys.
  void (*survey)(const std::byte* elements, int64_t count, uint64_t& least,
                 uint64_t& most);
  /// Word `i` is `(key - least) >> shift << position_bits | (first + i)`.
  void (*pack)(const std::byte* elements, int64_t* words, int64_t count, uint64_t least,
               int shift, int position_bits, int64_t first);
};

struct SortLoops {
  WordLoops<int32_t> narrow;
  WordLoops<int64_t> wide;
  KeyLoops integer_keys[2];  ///< Signed ones of 4 and of 8 bytes.
  KeyLoops float_keys[2];

  template <typename Word>
  [[nodiscard]] const WordLoops<Word>& of() const {
    if constexpr (sizeof(Word) == 4) {
      return narrow;
    } else {
      return wide;
    }
  }
};

}  // namespace cx::cpu
