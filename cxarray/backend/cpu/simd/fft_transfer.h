#pragma once

// Moves lines between memory and the lanes of groups.

#include "cxarray/backend/cpu/simd/fft_terms.h"

namespace cx::cpu::CX_ISA::fft {

/// Rows this far apart defeat the hardware's prefetchers.
inline constexpr int64_t kFarStep = 2048;
inline constexpr int64_t kRowsAhead = 6;

/// Where `Width` is less than 16 bytes, it interleaves within each 16, as x86 does in
/// one instruction. Otherwise it exchanges blocks of `Width` lanes.
template <int Width, int Within, int Half>
constexpr int exchanged(int lane, int lanes) {
  if (Width >= Within)
    return lane & Width ? lanes + lane - Width + Half * Width : lane + Half * Width;
  const int place = lane % Within;
  return lane - place + Half * Within / 2 + place / 2 + place % 2 * lanes;
}

template <typename T, int Width = kLanes<T> / 2>
CX_INLINE void transpose(Pack<T> (&rows)[kLanes<T>]) {
  constexpr int kWithin = 16 / sizeof(T);
  CX_UNROLL for (int i = 0; i < kLanes<T>; ++i) {
    if (i & Width) continue;
    const Pack<T> a = rows[i];
    const Pack<T> b = rows[i + Width];
    rows[i] = shuffle<exchanged<Width, kWithin, 0>>(a, b);
    rows[i + Width] = shuffle<exchanged<Width, kWithin, 1>>(a, b);
  }
  if constexpr (Width > 1) transpose<T, Width / 2>(rows);
}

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
        complex_columns(start, group, groups);
      } else if ((groups = spaced_groups(offsets, left, kWord))) {
        real_columns(start, group, groups);
      } else {
        groups = 1;
        const bool dense = is_dense<T>(line_) && words_ >= N;
        const int64_t moved = dense ? rows(offsets, lines, group) : 0;
        if (moved < words_) scattered(offsets, lines, group, moved);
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

  CX_INLINE void complex_columns(std::byte* row, Pack<T>* group, int64_t groups) const {
    const int64_t bytes = groups * sizeof(Term<T>);
    const int64_t pairs = words_ / 2;
    const int64_t fetching = line_.step >= kFarStep ? pairs - kRowsAhead : 0;
    for (int64_t pair = 0; pair < pairs; ++pair, row += line_.step) {
      Pack<T>* re = group + slot(pair, 0);
      Pack<T>* im = group + slot(pair, 1);
      for (int64_t i = 0; i < bytes; i += sizeof(Term<T>)) {
        if (pair < fetching)
          __builtin_prefetch(row + kRowsAhead * line_.step + i, Store);
        if constexpr (Store) {
          store_pairs(row + i, Term<T>{*re, *im} * Pack<T>(scale_));
        } else {
          const Term<T> term = load_pairs<T>(row + i);
          re->vector = term.re.vector;
          im->vector = term.im.vector;
        }
        re += pitch_;
        im += pitch_;
      }
    }
  }

  CX_INLINE void real_columns(std::byte* start, Pack<T>* group, int64_t groups) const {
    for (int64_t word = 0; word < words_; ++word) {
      std::byte* row = start + (word >> 1) * line_.step + (word & 1) * line_.part;
      Pack<T>* pack = group + slot(word >> 1, word & 1);
      for (int64_t i = 0; i < groups; ++i, pack += pitch_, row += kRegisterBytes) {
        if constexpr (Store) {
          (*pack * Pack<T>(scale_)).store(row);
        } else {
          pack->vector = Pack<T>::load(row).vector;
        }
      }
    }
  }

  /// Moves whole squares of dense lines, and returns how many words that covers.
  CX_INLINE int64_t rows(const int64_t* offsets, int64_t lines, Pack<T>* group) const {
    // Spare lanes repeat the last line, and are stored before it is.
    std::byte* starts[N];
    CX_UNROLL for (int i = 0; i < N; ++i) starts[i] =
        line_.start + offsets[i < lines ? i : lines - 1];
    // The last square overlaps the one before.
    const int64_t last = words_ / 2 - N / 2;
    for (int64_t pair = 0;; pair = pair + N / 2 < last ? pair + N / 2 : last) {
      Pack<T> square[N];
      if constexpr (Store) {
        CX_UNROLL for (int i = 0; i < N; ++i) square[i] =
            group[slot(pair + i / 2, i % 2)] * Pack<T>(scale_);
        transpose<T>(square);
        CX_UNROLL for (int i = N - 1; i >= 0; --i) square[i].store(starts[i] +
                                                                   pair * 2 * kWord);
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
  CX_INLINE void scattered(const int64_t* offsets, int64_t lines, Pack<T>* group,
                           int64_t first) const {
    for (int64_t word = first; word < words_; ++word) {
      std::byte* row = line_.start + (word >> 1) * line_.step + (word & 1) * line_.part;
      Pack<T>& pack = group[slot(word >> 1, word & 1)];
      auto* lanes = reinterpret_cast<std::byte*>(&pack);
      // Stale bytes in a spare lane could be subnormal, and so slow.
      pack.vector = (Store ? pack * Pack<T>(scale_) : Pack<T>(0)).vector;
      for (int64_t i = 0; i < lines; ++i) {
        if constexpr (Store) {
          __builtin_memcpy(row + offsets[i], lanes + i * kWord, kWord);
        } else {
          __builtin_memcpy(lanes + i * kWord, row + offsets[i], kWord);
        }
      }
    }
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
