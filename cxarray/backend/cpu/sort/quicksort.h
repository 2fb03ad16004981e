#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "cxarray/backend/cpu/sort/loops.h"
#include "cxarray/backend/cpu/sort/sorter.h"

namespace cx::cpu {

/// Words that splits have parted from the others, and what that says of them.
template <typename Word>
struct Range : Span {
  Word least = std::numeric_limits<Word>::min();
  Word most = std::numeric_limits<Word>::max();
  /// Some low bits. No split parts words that differ only there.
  Word tie_bits = 0;
  /// After so many more splits, each halves the gap from `least` to `most`. So no input
  /// can make the time quadratic.
  int patience = 2 * std::bit_width(static_cast<uint64_t>(count()));

  [[nodiscard]] bool is_tied() const { return (least | tie_bits) == most; }

  /// The two ranges that a split leaves.
  [[nodiscard]] std::pair<Range, Range> parted(Word pivot, int64_t below) const {
    const int64_t middle = first + below;
    return {{{first, middle}, least, pivot - 1, tie_bits, patience - 1},
            {{middle, end}, pivot, most, tie_bits, patience - 1}};
  }
};

/// The steps of a quicksort in an array of words.
template <typename Word>
class Quicksort {
 public:
  Quicksort(const WordLoops<Word>& loops, Word* words) : loops_(loops), words_(words) {}

  /// A pivot for a range of more than a few words that are not tied. It aims at the
  /// middle, or to leave the position `aim` among as few words as it can.
  [[nodiscard]] Word pivot(const Range<Word>& range, int64_t aim = -1) const {
    using Natural = std::make_unsigned_t<Word>;
    Word pivot;
    if (range.patience <= 0) {
      pivot = range.most - Word((Natural(range.most) - Natural(range.least)) / 2);
    } else if (range.count() < (aim < 0 ? kSampledToSort : kSampledToSelect)) {
      pivot = median_of_nine(range);
    } else {
      pivot = from_sample(range, aim < 0 ? range.count() / 2 : aim - range.first);
    }
    // Where the least word repeats, this parts its copies from the rest, and they tie.
    return std::clamp<Word>(pivot, range.least + range.tie_bits + 1, range.most) &
           ~range.tie_bits;
  }

  /// Returns how many words are below the pivot. It leaves sorted words sorted.
  int64_t split(Span span, Word pivot) const {
    if (!is_sorted(span)) return loops_.split(words_ + span.first, span.count(), pivot);
    const Word* first = words_ + span.first;
    return std::lower_bound(first, first + span.count(), pivot) - first;
  }

  /// By every bit.
  void sort(Range<Word> range) const {
    if (range.count() <= kInserted) return insert(words_ + range.first, range.count());
    range.tie_bits = 0;
    if (range.count() <= loops_.few || !is_sorted(range)) sort_within(range, range);
  }

 private:
  static constexpr int64_t kFewest = WordLoops<Word>::kFewestInNetwork;
  static constexpr int64_t kMostInNetwork = kFewest
                                            << (WordLoops<Word>::kMostNetworks - 1);
  static constexpr int64_t kInserted = 7;
  static constexpr int64_t kSample = 64;
  static constexpr int64_t kSampledToSort = 4096;
  static constexpr int64_t kSampledToSelect = 1024;

  [[nodiscard]] bool is_sorted(Span span) const {
    return loops_.is_sorted(words_ + span.first, span.count());
  }

  /// An insertion sort whose branches depend only on the count.
  static void insert(Word* words, int64_t count) {
    for (int64_t i = 1; i < count; ++i) {
      Word carried = words[i];
      for (int64_t j = 0; j < i; ++j) {
        const Word other = words[j];
        words[j] = other < carried ? other : carried;
        carried = other < carried ? carried : other;
      }
      words[i] = carried;
    }
  }

  /// The first of the networks that take so many words.
  static int network_for(int64_t count) {
    return std::bit_width(static_cast<uint64_t>(count - 1) / kFewest);
  }

  [[nodiscard]] Word median_of_nine(Span span) const {
    const auto median = [](Word a, Word b, Word c) {
      const Word low = a < b ? a : b;
      const Word high = a < b ? b : a;
      const Word capped = high < c ? high : c;
      return low < capped ? capped : low;
    };
    const int64_t step = (span.count() - 1) >> 3;
    const auto from = [&](int64_t i) {
      const Word* word = words_ + span.first + i * step;
      return median(word[0], word[3 * step], word[6 * step]);
    };
    return median(from(0), from(1), from(2));
  }

  [[nodiscard]] Word from_sample(Span span, int64_t rank) const {
    const int64_t size = std::min(kSample, loops_.few);
    const int64_t step = span.count() / size;
    Word sample[kSample];
    // The offsets vary, so that a period in the data cannot match the step.
    for (int64_t i = 0; i < size; ++i)
      sample[i] = words_[span.first + i * step + (i * 37 % kSample) * step / kSample];
    loops_.networks[network_for(size)](sample);
    // Erring towards the middle should leave the rank on the shorter side.
    const int64_t from_end = std::min(rank, span.count() - rank) / step;
    const int64_t index = std::min(from_end + from_end / 4 + 2, size / 2);
    return sample[2 * rank <= span.count() ? index : size - 1 - index];
  }

  void sort_within(Range<Word> range, Span whole) const {
    while (range.count() > loops_.few) {
      if (range.is_tied()) return;
      const Word at = pivot(range);
      const auto [below, above] =
          range.parted(at, loops_.split(words_ + range.first, range.count(), at));
      sort_within(below, whole);
      range = above;
    }
    if (range.count() > 1) sort_few(range, whole);
  }

  /// A network may take in neighbours, since it keeps each of them in its own range.
  void sort_few(Span span, Span whole) const {
    const int network = network_for(span.count());
    const int64_t size = kFewest << network;
    if (size <= whole.count())
      return loops_.networks[network](words_ + std::min(span.first, whole.end - size));
    Word padded[kMostInNetwork];
    for (int64_t i = 0; i < size; i += kFewest)
      std::fill_n(padded + i, kFewest, std::numeric_limits<Word>::max());
    std::copy_n(words_ + span.first, span.count(), padded);
    loops_.networks[network](padded);
    std::copy_n(padded, span.count(), words_ + span.first);
  }

  const WordLoops<Word>& loops_;
  Word* words_;
};

}  // namespace cx::cpu
