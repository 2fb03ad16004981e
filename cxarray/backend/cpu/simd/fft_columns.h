#pragma once

// Moves *columns*, which are complex lines that lie side by side, between memory and
// groups. A term is then a stretch of a row, so the first pass can read memory itself
// and the last can write it. A radix of 1 only moves them.

#include "cxarray/backend/cpu/simd/fft_butterflies.h"

namespace cx::cpu::CX_ISA::fft {

/// No more, since rows that are a power of two apart compete for one set of the cache.
inline constexpr int64_t kRowsAhead = 8;

/// The legs of a butterfly that reads memory.
template <typename T, bool Twiddled, bool Swapped>
struct Entering : Legs<T, Twiddled> {
  static constexpr bool kInPlace = false;

  const std::byte* row;
  int64_t step;

  CX_INLINE Term<T> operator[](int64_t leg) const {
    return load_pairs<T>(row + leg * step).swapped_if(Swapped);
  }
};

/// The legs of a butterfly that writes memory.
template <typename T, bool Swapped>
struct Leaving {
  static constexpr bool kInPlace = false;

  const Term<T>* first;
  std::byte* row;
  int64_t step;
  Pack<T> scale;

  CX_INLINE Term<T> operator[](int64_t leg) const { return get(first + leg); }
  CX_INLINE void set_sum(Term<T> term) const { set(0, term); }
  CX_INLINE void set(int64_t leg, Term<T> term) const {
    store_pairs(row + leg * step, (term * scale).swapped_if(Swapped));
  }
};

/// Some whole groups of a block, from line `first` on.
template <typename T>
struct Columns {
  CX_INLINE Columns(const FftBlock& block, int64_t first, int64_t groups)
      : start(block.line.start + block.offsets[first]),
        step(block.line.step),
        swapped(block.line.swapped),
        length(block.words / 2),
        width(groups * sizeof(Term<T>)),
        pitch(block.pitch / sizeof(Term<T>)),
        group(terms<T>(block.groups) + first / kLanes<T> * pitch) {}

  /// Fetches what a later butterfly will need, where the hardware would not guess it.
  template <int Radix, bool Write>
  CX_INLINE static void fetch(const std::byte* row, int64_t lead, int64_t leg_step) {
    uintptr_t address = reinterpret_cast<uintptr_t>(row) + lead;
    CX_UNROLL for (int leg = 0; leg < Radix; ++leg, address += leg_step) {
      CX_UNROLL for (size_t i = 0; i < sizeof(Term<T>); i += kCacheLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(address + i), Write);
      }
    }
  }
  CX_INLINE int64_t lead(int radix) const {
    return (kRowsAhead + radix - 1) / radix * step;
  }

  std::byte* start;
  int64_t step;
  bool swapped;
  int64_t length;
  int64_t width;  ///< The bytes of a row.
  int64_t pitch;  ///< Terms from one group to the next.
  Term<T>* group;
};

template <typename T, int Radix, bool Swapped, bool Twiddled>
CX_INLINE void enter_row(const Columns<T>& columns, int64_t j, int64_t lead,
                         const std::byte* roots) {
  const int64_t span = columns.length / Radix;
  const int64_t step = span * columns.step;
  const std::byte* row = columns.start + j * columns.step;
  const std::byte* const end = row + columns.width;
  const std::byte* const twiddles =
      Twiddled ? twiddles_of<T>(roots, Radix, j) : nullptr;
  Term<T>* to = columns.group + j;
  do {
    columns.template fetch<Radix, false>(row, lead, step);
    const Entering<T, Twiddled, Swapped> legs{{to, span, twiddles}, row, step};
    butterfly<T, Radix>(legs, Radix, roots);
    to += columns.pitch;
    row += sizeof(Term<T>);
  } while (row != end);
}

template <typename T, int Radix, bool Swapped>
[[gnu::noinline]] void enter(const Columns<T> columns, const std::byte* roots) {
  const int64_t lead = columns.lead(Radix);
  enter_row<T, Radix, Swapped, false>(columns, 0, lead, roots);
  for (int64_t j = 1; j < columns.length / Radix; ++j)
    enter_row<T, Radix, Swapped, Radix != 1>(columns, j, lead, roots);
}

template <typename T, int Radix, bool Swapped>
[[gnu::noinline]] void leave(const Columns<T> columns, const int32_t* order,
                             double scale) {
  const int64_t count = columns.length / Radix;
  const int64_t step = count * columns.step;
  const int64_t lead = columns.lead(Radix);
  const Pack<T> factor(scale);
  for (int64_t k = 0; k < count; ++k) {
    std::byte* row = columns.start + k * columns.step;
    const std::byte* const end = row + columns.width;
    const Term<T>* from = columns.group + order[k];
    do {
      columns.template fetch<Radix, true>(row, lead, step);
      butterfly<T, Radix>(Leaving<T, Swapped>{from, row, step, factor}, Radix, nullptr);
      from += columns.pitch;
      row += sizeof(Term<T>);
    } while (row != end);
  }
}

/// Calls `run<Radix, Swapped>()` for the radix if it is listed, and says whether it
/// was.
template <int... Radix, typename Run>
CX_INLINE bool dispatch(int64_t radix, bool swapped, Run run) {
  const auto call = [&]<int Chosen> {
    swapped ? run.template operator()<Chosen, true>()
            : run.template operator()<Chosen, false>();
    return true;
  };
  return ((radix == Radix && call.template operator()<Radix>()) || ...);
}

template <typename T, int... Radix>
CX_INLINE bool enter_by(const Columns<T>& columns, int64_t radix,
                        const std::byte* roots) {
  return dispatch<Radix...>(radix, columns.swapped, [&]<int Chosen, bool Swapped> {
    enter<T, Chosen, Swapped>(columns, roots);
  });
}

template <typename T, int... Radix>
CX_INLINE bool leave_by(const Columns<T>& columns, int64_t radix, const int32_t* order,
                        double scale) {
  return dispatch<Radix...>(radix, columns.swapped, [&]<int Chosen, bool Swapped> {
    leave<T, Chosen, Swapped>(columns, order, scale);
  });
}

/// Does a pass on every group of a block.
template <typename T>
void run_pass(const FftPass& pass, const FftBlock& block) {
  FftLookahead nothing;
  for (int64_t i = 0; i * kLanes<T> < block.lines; ++i) {
    Term<T>* const group = terms<T>(block.groups + i * block.pitch);
    run_pass(pass, group, group + block.words / 2, nothing);
  }
}

template <typename T>
void load_columns(const FftBlock& block, const FftPass& first) {
  const Columns<T> columns(block, 0, block.lines / kLanes<T>);
  if (enter_by<T, 4, 3, 5, kLargestEvenRadix>(columns, first.radix, first.roots))
    return;
  enter_by<T, 1>(columns, 1, nullptr);
  run_pass<T>(first, block);
}

template <typename T>
void store_columns(const FftBlock& block, const FftPass& last, const int32_t* order,
                   double scale) {
  const Columns<T> columns(block, 0, block.lines / kLanes<T>);
  if (leave_by<T, 4, 8, 2>(columns, last.radix, order, scale)) return;
  run_pass<T>(last, block);
  leave_by<T, 1>(columns, 1, order, scale);
}

}  // namespace cx::cpu::CX_ISA::fft
