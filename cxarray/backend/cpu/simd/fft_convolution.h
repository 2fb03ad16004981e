#pragma once

// The cyclic convolution of a group, in place.
//
// The passes in reverse, each with its twiddles first, transform digit-reversed terms
// into natural ones. So the spectrum is never reordered, and a run that fits the cache
// goes there and back without leaving it.

#include "cxarray/backend/cpu/simd/fft_butterflies.h"

namespace cx::cpu::CX_ISA::fft {

/// Multiplies term k by root k, with a swap of its parts before or after.
template <typename T, bool SwapBefore, bool SwapAfter>
void modulate(Term<T>* run, int64_t count, const std::byte* roots) {
  for (int64_t k = 0; k < count; ++k) {
    const Term<T> product =
        get(run + k).swapped_if(SwapBefore) * Term<T>::root(roots, k);
    put(run + k, product.swapped_if(SwapAfter));
  }
}

/// One butterfly's terms, and the twiddles that precede it.
template <typename T>
struct JoiningLegs : Legs<T, false> {
  CX_INLINE Term<T> operator[](int64_t leg) const {
    const Term<T> term = Legs<T, false>::operator[](leg);
    return leg == 0 ? term : term * Term<T>::root(this->twiddles, leg - 1);
  }
};

template <typename T, int Radix>
[[gnu::noinline]] void join_runs(const FftPass& pass, Term<T>* run, Term<T>* end,
                                 FftLookahead& lookahead) {
  const int64_t span = pass.span;
  const std::byte* const roots = pass.roots;
  FftLookahead ahead = lookahead;
  for (; run < end; run += Radix * span) {
    butterfly<T, Radix>(Legs<T, false>{run, span, nullptr}, Radix, roots);
    for (int64_t j = 1; j < span; ++j) {
      fetch_some<T, Radix>(ahead);
      const JoiningLegs<T> legs{{run + j, span, twiddles_of<T>(roots, Radix, j)}};
      butterfly<T, Radix>(legs, Radix, roots);
    }
  }
  lookahead.next = ahead.next;
}

/// A convolution's length has no prime factor above 5.
template <typename T>
void join_pass(const FftPass& pass, Term<T>* begin, Term<T>* end, FftLookahead& ahead) {
  if (pass.span == 1) return run_pass(pass, begin, end, ahead);
  if (pass.radix == 2) return join_runs<T, 2>(pass, begin, end, ahead);
  if (pass.radix == 3) return join_runs<T, 3>(pass, begin, end, ahead);
  if (pass.radix == 4) return join_runs<T, 4>(pass, begin, end, ahead);
  if (pass.radix == 5) return join_runs<T, 5>(pass, begin, end, ahead);
  join_runs<T, 8>(pass, begin, end, ahead);
}

/// Leaves the parts of the result swapped. `filter` starts at the position of `run`.
template <typename T>
void filter_runs(const FftPass* pass, const FftPass* stop, Term<T>* run, Term<T>* end,
                 const std::byte* filter, FftLookahead& ahead) {
  if (pass == stop) return modulate<T, false, true>(run, end - run, filter);
  // As many whole runs at a time as fit the cache, and at least one.
  const int64_t length = pass->radix * pass->span;
  const int64_t fitting = kCachedRunBytes / sizeof(Term<T>) / length * length;
  for (const int64_t most = fitting > 0 ? fitting : length; run < end;) {
    const int64_t count = end - run < most ? end - run : most;
    run_pass(*pass, run, run + count, ahead);
    filter_runs(pass + 1, stop, run, run + count, filter, ahead);
    join_pass(*pass, run, run + count, ahead);
    run += count;
    filter += count * 2 * sizeof(T);
  }
}

template <typename T>
void convolve(const FftConvolution& convolution, std::byte* group,
              FftLookahead& ahead) {
  const auto [first, end, given, needed, chirp, filter] = convolution;
  const int64_t length = first->radix * first->span;
  Term<T>* const run = terms<T>(group);
  modulate<T, false, false>(run, given, chirp);
  __builtin_memset(group + given * sizeof(Term<T>), 0,
                   (length - given) * sizeof(Term<T>));
  filter_runs(first, end, run, run + length, filter, ahead);
  modulate<T, true, false>(run, needed, chirp);
}

}  // namespace cx::cpu::CX_ISA::fft
