#pragma once

// Moves lines between memory and the lanes of groups.

#include "cxarray/backend/cpu/simd/fft_columns.h"

namespace cx::cpu::CX_ISA::fft {

template <typename T, bool Store>
class Transfer {
 public:
  CX_INLINE Transfer(const FftBlock& block, const int32_t* order, double scale)
      : line_(block.line),
        words_(block.words),
        pitch_(block.pitch / kRegisterBytes),
        order_(order),
        scale_(T(scale)) {}

  CX_INLINE void run(const FftBlock& block) const {
    const bool has_pairs = line_.part == kWord && words_ % 2 == 0;
    auto* group = reinterpret_cast<Pack<T>*>(block.groups);
    for (int64_t done = 0; done < block.lines;) {
      const int64_t* offsets = block.offsets + done;
      const int64_t left = block.lines - done;
      const int64_t lines = left < N ? left : N;
      std::byte* const start = line_.start + offsets[0];
      int64_t groups = 0;
      if (has_pairs && (groups = spaced_groups(offsets, left, 2 * kWord))) {
        complex_columns(Columns<T>(block, done, groups));
      } else if ((groups = spaced_groups(offsets, left, kWord))) {
        real_columns(start, group, groups);
      } else {
        groups = 1;
        // Spare lanes repeat the last line, and are stored before it is.
        std::byte* starts[N];
        CX_UNROLL for (int i = 0; i < N; ++i) {
          starts[lane_of<T>(i)] = line_.start + offsets[i < lines ? i : lines - 1];
        }
        const bool dense = is_dense<T>(line_) && words_ >= N;
        scattered(starts, group, dense ? rows(starts, group) : 0);
      }
      done += groups * N;
      group += groups * pitch_;
    }
  }

 private:
  static constexpr int N = kLanes<T>;
  static constexpr int64_t kWord = sizeof(T);

  /// How many whole groups the first lines make, for as long as they have that spacing.
  CX_INLINE static int64_t spaced_groups(const int64_t* offsets, int64_t lines,
                                         int64_t spacing) {
    int64_t count = 1;
    while (count < lines && offsets[count] == offsets[count - 1] + spacing) ++count;
    return count / N;
  }

  /// The register of a group that holds one word of a pair.
  CX_INLINE int64_t slot(int64_t pair, int64_t part) const {
    return 2 * (Store ? order_[pair] : pair) + (part ^ line_.swapped);
  }

  CX_INLINE void complex_columns(const Columns<T>& columns) const {
    if constexpr (Store) {
      leave_by<T, 1>(columns, 1, order_, scale_);
    } else {
      enter_by<T, 1>(columns, 1, nullptr);
    }
  }

  CX_INLINE void real_columns(std::byte* start, Pack<T>* group, int64_t groups) const {
    for (int64_t word = 0; word < words_; ++word) {
      std::byte* row = start + (word >> 1) * line_.step + (word & 1) * line_.part;
      Pack<T>* pack = group + slot(word >> 1, word & 1);
      for (int64_t i = 0; i < groups; ++i, pack += pitch_, row += kRegisterBytes) {
        if constexpr (Store) {
          const Pack<T> words = *pack * Pack<T>(scale_);
          shuffle<lane_of<T>>(words, words).store(row);
        } else {
          const Pack<T> words = Pack<T>::load(row);
          pack->vector = shuffle<item_in<T>>(words, words).vector;
        }
      }
    }
  }

  /// Moves whole squares of dense lines, and returns how many words that covers.
  CX_INLINE int64_t rows(std::byte* const (&starts)[N], Pack<T>* group) const {
    // The last square overlaps the one before.
    const int64_t last = words_ / 2 - N / 2;
    for (int64_t pair = 0;; pair = pair + N / 2 < last ? pair + N / 2 : last) {
      Pack<T> square[N];
      if constexpr (Store) {
        CX_UNROLL for (int i = 0; i < N; ++i) square[i] =
            group[slot(pair + i / 2, i % 2)] * Pack<T>(scale_);
        transpose<T>(square);
        CX_UNROLL for (int i = N - 1; i >= 0; --i) {
          square[lane_of<T>(i)].store(starts[lane_of<T>(i)] + pair * 2 * kWord);
        }
      } else {
        CX_UNROLL for (int i = 0; i < N; ++i) square[i] =
            Pack<T>::load(starts[i] + pair * 2 * kWord);
        transpose<T>(square);
        CX_UNROLL for (int i = 0; i < N; ++i) group[slot(pair, i % 2) + i / 2 * 2]
            .vector = square[i].vector;
      }
      if (pair == last) return words_ / 2 * 2;
    }
  }

  /// Moves the words from `first` on, one at a time.
  CX_INLINE void scattered(std::byte* const (&starts)[N], Pack<T>* group,
                           int64_t first) const {
    for (int64_t word = first; word < words_; ++word) {
      const int64_t at = (word >> 1) * line_.step + (word & 1) * line_.part;
      Pack<T>& pack = group[slot(word >> 1, word & 1)];
      if constexpr (Store) {
        const Pack<T> words = pack * Pack<T>(scale_);
        CX_UNROLL for (int i = N - 1; i >= 0; --i) {
          const T one = words[lane_of<T>(i)];
          __builtin_memcpy(starts[lane_of<T>(i)] + at, &one, kWord);
        }
      } else {
        pack.vector = gather(starts, at, std::make_integer_sequence<int, N>{});
      }
    }
  }

  template <int... Lane>
  CX_INLINE static auto gather(std::byte* const (&starts)[N], int64_t at,
                               std::integer_sequence<int, Lane...>) {
    return typename Pack<T>::Vector{read<T>(starts[Lane] + at)...};
  }

  FftLine line_;
  int64_t words_;
  int64_t pitch_;  ///< In registers.
  const int32_t* order_;
  T scale_;
};

template <typename T>
void load(const FftBlock& block) {
  Transfer<T, false>(block, nullptr, 1).run(block);
}

template <typename T>
void store(const FftBlock& block, const int32_t* order, double scale) {
  Transfer<T, true>(block, order, scale).run(block);
}

}  // namespace cx::cpu::CX_ISA::fft
