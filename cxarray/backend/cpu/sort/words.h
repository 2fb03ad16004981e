#pragma once

// How the elements of a line become the words that a quicksort orders, and come back.
//
// A real element that is sorted for its value is one word. Otherwise a word holds the
// element's position in its low bits, which makes the sort stable, and above that as
// much of its key as fits. Words that tie on that much are packed afresh with the rest.

#include <algorithm>

#include "cxarray/backend/cpu/sort/loops.h"
#include "cxarray/backend/cpu/sort/sorter.h"

namespace cx::cpu {

struct WordLine {
  const std::byte* input;
  int64_t input_stride;
  std::byte* output;
  int64_t output_stride;
  int64_t length;
  void* words;  ///< They may be the output.
  const SortLoops* loops;
  int position_bits;

  [[nodiscard]] int64_t position_mask() const {
    return (int64_t{1} << position_bits) - 1;
  }
};

/// What a pass has learnt about some elements.
struct Survey {
  __uint128_t least = ~__uint128_t{0};  ///< Of their keys, if words hold positions.
  __uint128_t most = 0;
  Oddities oddities{};  ///< If words hold values.

  void include(const Survey& other) {
    least = std::min(least, other.least);
    most = std::max(most, other.most);
    oddities.nan |= other.oddities.nan;
    oddities.negative_zero |= other.oddities.negative_zero;
  }
};

/// Where the next zero and the next NaN belong.
struct OddPlaces {
  int64_t zero;
  int64_t nan;
};

/// The passes that depend on the type of the elements.
struct WordCode {
  int64_t word_size;
  /// Makes words of values. For positions it only looks, and `pack` makes the words.
  Survey (*load)(const WordLine& line, Span span);
  void (*unload)(const WordLine& line, Span span);

  /// Null unless words hold positions. Puts `(key - least) >> shift` above each.
  using Pack = void (*)(const WordLine& line, Span span, __uint128_t least, int shift);
  Pack pack = nullptr;
  /// `load` and `pack` for the elements that some words already name.
  Survey (*survey)(const WordLine& line, Span span) = nullptr;
  Pack repack = nullptr;

  /// Null unless words hold floats. After a sort, this copies the zeros and NaN of the
  /// input over those of the output, in their first order. The spans come in turn.
  void (*restore)(const WordLine& line, Span span, OddPlaces& next) = nullptr;
};

const WordCode& word_code(Type type, bool gives_positions);

}  // namespace cx::cpu
