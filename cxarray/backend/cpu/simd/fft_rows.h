#pragma once

// The transform of dense lines that are each a group. See cpu/fft/rows.h.

#include "cxarray/backend/cpu/simd/fft_columns.h"

namespace cx::cpu::CX_ISA::fft {

/// Loads lines through the first pass of their columns.
template <typename T, int Radix, bool Swapped>
[[gnu::noinline]] void enter_down(const FftBlock& from, const std::byte* roots,
                                  FftLookahead& lookahead) {
  const int64_t span = from.words / (2 * kLanes<T> * Radix);
  const int64_t step = span * sizeof(Term<T>);
  Term<T>* to = terms<T>(from.groups);
  FftLookahead ahead = lookahead;
  for (int64_t line = 0; line < from.lines; ++line, to += Radix * span) {
    const std::byte* row = from.line.start + from.offsets[line];
    butterfly<T, Radix>(Entering<T, false, Swapped>{{to, span, nullptr}, row, step},
                        Radix, roots);
    for (int64_t j = 1; j < span; ++j) {
      fetch_some<T, Radix>(ahead);
      const std::byte* const twiddles = twiddles_of<T>(roots, Radix, j);
      row += sizeof(Term<T>);
      butterfly<T, Radix>(
          Entering<T, true, Swapped>{{to + j, span, twiddles}, row, step}, Radix,
          roots);
    }
  }
  lookahead.next = ahead.next;
}

/// Transposes squares of the transformed columns, and twiddles and transforms their
/// rows.
template <typename T, bool Swapped>
[[gnu::noinline]] void leave_across(const FftBlock& to, const FftRows& rows,
                                    FftLookahead& lookahead) {
  constexpr int N = kLanes<T>;
  constexpr int64_t kPair = 2 * sizeof(T);
  const int64_t length = to.words / (2 * N);
  const int64_t step = length * kPair;
  const int64_t last = length - N;
  const int32_t* const order = rows.order;
  const Pack<T> scale(rows.scale);
  FftLookahead ahead = lookahead;

  for (int64_t line = 0; line < to.lines; ++line) {
    const Term<T>* const group = terms<T>(to.groups) + line * length;
    std::byte* const start = to.line.start + to.offsets[line];
    const Term<T>* twiddle = terms<T>(rows.twiddles);
    // The last square overlaps the one before.
    for (int64_t k = 0;; k = k + N < last ? k + N : last) {
      fetch_some<T, 3 * N>(ahead);  // This takes as long as three passes.
      Pack<T> re[N];
      Pack<T> im[N];
      CX_UNROLL for (int i = 0; i < N; ++i) {
        re[lane_of<T>(i)].vector = group[order[k + i]].re.vector;
      }
      transpose<T>(re);
      CX_UNROLL for (int i = 0; i < N; ++i) {
        im[lane_of<T>(i)].vector = group[order[k + i]].im.vector;
      }
      transpose<T>(im);
      Term<T> legs[N];
      CX_UNROLL for (int i = 0; i < N; ++i) {
        const Term<T> term{re[lane_of<T>(i)], im[lane_of<T>(i)]};
        put(legs + i, i == 0 ? term : term * get(twiddle++));
      }
      butterfly<T, N>(Leaving<T, Swapped>{legs, start + k * kPair, step, scale}, N,
                      nullptr);
      if (k == last) break;
    }
  }
  lookahead.next = ahead.next;
}

template <typename T>
void transform_rows(const FftBlock& from, const FftBlock& to, const FftRows& rows,
                    FftLookahead& ahead) {
  const FftPass* pass = rows.first;
  const auto enter = [&]<int Radix, bool Swapped> {
    enter_down<T, Radix, Swapped>(from, pass->roots, ahead);
  };
  if (dispatch<4, 3, 5, kLargestEvenRadix>(pass->radix, from.line.swapped, enter)) {
    ++pass;
  } else {
    dispatch<1>(1, from.line.swapped, enter);
  }
  descend(pass, rows.end, terms<T>(from.groups),
          terms<T>(from.groups + from.lines * from.pitch), ahead);
  if (to.line.swapped) return leave_across<T, true>(to, rows, ahead);
  leave_across<T, false>(to, rows, ahead);
}

}  // namespace cx::cpu::CX_ISA::fft
