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

  /// The most words that a network takes.
  int64_t few;
  /// Number `i` sorts exactly `kFewestInNetwork << i` words.
  void (*networks[kMostNetworks])(Word* words);
  /// Moves the words below `pivot` to the front, and counts them. `count >= few`.
  int64_t (*split)(Word* words, int64_t count, Word pivot);

  /// Gives each float of a word's size its own word, in order. -0 comes just before +0,
  /// and every NaN after infinity. The two may be the same memory.
  Oddities (*encode)(const std::byte* floats, Word* words, int64_t count);
  void (*decode)(Word* words, int64_t count);
};

struct SortLoops {
  WordLoops<int32_t> narrow;
  WordLoops<int64_t> wide;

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
