#pragma once

// The transform of a group, in place, by decimation in frequency.

#include "cxarray/backend/cpu/simd/fft_terms.h"
#include "cxarray/core/cache_line.h"

namespace cx::cpu::CX_ISA::fft {

inline constexpr double kRootOfHalf = 0.70710678118654752440;

/// A run of this size takes all its passes while it is in the first-level cache.
inline constexpr int64_t kCachedRunBytes = 16 << 10;

/// The twiddles of a butterfly of radix 8 need more than 16 registers.
inline constexpr int kLargestEvenRadix = kRegisters > 16 ? 8 : 4;

/// Butterflies go through so many bytes while one of the input arrives, and one of the
/// output. Fetching any faster would stall them.
inline constexpr int64_t kBytesPerFetchedByte = 8;

/// Fetches as much as can arrive during a butterfly.
template <typename T, int Radix>
CX_INLINE void fetch_some(FftLookahead& ahead) {
  constexpr int64_t kBytes =
      (Radix > 2 ? Radix : 2) * sizeof(Term<T>) / kBytesPerFetchedByte;
  if (ahead.next >= ahead.end) return;
  CX_UNROLL for (int64_t i = 0; i < kBytes; i += kCacheLine) {
    const uintptr_t input = ahead.next + i;
    __builtin_prefetch(reinterpret_cast<const void*>(input), 0, 2);
    __builtin_prefetch(reinterpret_cast<const void*>(input + ahead.to_output), 0, 2);
  }
  ahead.next += kBytes;
}

/// Those of butterfly j of a run, where j is not 0. See FftPass.
template <typename T>
CX_INLINE const std::byte* twiddles_of(const std::byte* roots, int64_t radix,
                                       int64_t j) {
  return roots + (j * (radix - 1) + 1) * 2 * sizeof(T);
}

/// One butterfly's terms, and the twiddles that follow it.
template <typename T, bool Twiddled>
struct Legs {
  static constexpr bool kInPlace = true;

  Term<T>* first;
  int64_t span;
  const std::byte* twiddles;

  CX_INLINE Term<T> operator[](int64_t leg) const { return get(first + leg * span); }
  CX_INLINE void set_sum(Term<T> term) const { put(first, term); }
  CX_INLINE void set(int64_t leg, Term<T> term) const {
    if constexpr (Twiddled) term = term * Term<T>::root(twiddles, leg - 1);
    put(first + leg * span, term);
  }
};

template <typename T, typename Legs>
CX_INLINE void butterfly_2(Legs x) {
  const Term<T> a = x[0];
  const Term<T> b = x[1];
  x.set_sum(a + b);
  x.set(1, a - b);
}

/// Writes the transform of four terms to every `step`th leg.
template <typename T, typename Legs>
CX_INLINE void butterfly_4(Legs x, int step, Term<T> a, Term<T> b, Term<T> c,
                           Term<T> d) {
  x.set_sum((a + c) + (b + d));
  x.set(2 * step, (a + c) - (b + d));
  x.set(step, (a - c).minus_i(b - d));
  x.set(3 * step, (a - c).plus_i(b - d));
}

template <typename T, typename Legs>
CX_INLINE void butterfly_8(Legs x) {
  const auto evens = [&]() CX_INLINE_LAMBDA {
    butterfly_4(x, 2, x[0] + x[4], x[1] + x[5], x[2] + x[6], x[3] + x[7]);
  };
  // Where the inputs outlast those, the differences need not take up registers.
  if constexpr (!Legs::kInPlace) evens();
  const Term<T> d0 = x[0] - x[4];
  const Term<T> d1 = x[1] - x[5];
  const Term<T> d2 = x[2] - x[6];
  const Term<T> d3 = x[3] - x[7];
  if constexpr (Legs::kInPlace) evens();

  // The odd outputs are a transform of the differences, turned by eighths.
  const Pack<T> scale(kRootOfHalf);
  const Term<T> first = (d1 - d3).minus_i(d1 + d3);
  const Term<T> third = (d1 - d3).plus_i(d1 + d3);
  x.set(1, d0.minus_i(d2).plus_product(first, scale));
  x.set(5, d0.minus_i(d2).plus_product(first, -scale));
  x.set(3, d0.plus_i(d2).plus_product(third, -scale));
  x.set(7, d0.plus_i(d2).plus_product(third, scale));
}

/// As four transforms of four, twiddled, and four more. Only a row of 16 lanes needs
/// it.
template <typename T, typename Outer>
CX_INLINE void butterfly_16(Outer x) {
  constexpr T kCosine = 0.92387953251128675613;
  constexpr T kSine = 0.38268343236508977173;
  constexpr T kHalf = kRootOfHalf;
  constexpr T kRoots[3][6] = {{kCosine, -kSine, kHalf, -kHalf, kSine, -kCosine},
                              {kHalf, -kHalf, 0, -1, -kHalf, -kHalf},
                              {kSine, -kCosine, -kHalf, -kHalf, -kCosine, kSine}};
  Term<T> parts[16];
  butterfly_4(Legs<T, false>{parts, 4, nullptr}, 1, x[0], x[4], x[8], x[12]);
  CX_UNROLL for (int j = 1; j < 4; ++j) {
    const auto* roots = reinterpret_cast<const std::byte*>(kRoots[j - 1]);
    butterfly_4(Legs<T, true>{parts + j, 4, roots}, 1, x[j], x[j + 4], x[j + 8],
                x[j + 12]);
  }
  CX_UNROLL for (int k = 0; k < 4; ++k) {
    Term<T>* const part = parts + 4 * k;
    const Legs<T, false> legs{part, 1, nullptr};
    butterfly_4(legs, 1, legs[0], legs[1], legs[2], legs[3]);
    CX_UNROLL for (int i = 0; i < 4; ++i) x.set(k + 4 * i, legs[i]);
  }
}

/// Outputs k and `Radix - k` share their products with the cosines and the sines.
template <typename T, int Radix, typename Legs>
CX_INLINE void butterfly_odd(Legs x, const std::byte* roots) {
  constexpr int kHalf = Radix / 2;
  const Term<T> first = x[0];
  Term<T> total = first;
  Term<T> sums[kHalf];
  Term<T> differences[kHalf];
  CX_UNROLL for (int j = 0; j < kHalf; ++j) {
    sums[j] = x[j + 1] + x[Radix - 1 - j];
    differences[j] = x[j + 1] - x[Radix - 1 - j];
    total = total + sums[j];
  }
  x.set_sum(total);
  CX_UNROLL for (int k = 1; k <= kHalf; ++k) {
    Term<T> even = first.plus_product(sums[0], Term<T>::root(roots, k).re);
    Term<T> odd = differences[0] * Term<T>::root(roots, k).im;
    CX_UNROLL for (int j = 1; j < kHalf; ++j) {
      const auto root = Term<T>::root(roots, (j + 1) * k % Radix);
      even = even.plus_product(sums[j], root.re);
      odd = odd.plus_product(differences[j], root.im);
    }
    x.set(k, even.plus_i(odd));
    x.set(Radix - k, even.minus_i(odd));
  }
}

/// The same for any odd radix. Two values of k at a time hide the latency of the sums.
template <typename T, typename Legs>
CX_INLINE void butterfly_any(Legs x, int64_t radix, const std::byte* roots) {
  const int64_t half = radix / 2;
  const Term<T> first = x[0];
  Term<T> total = first;
  Term<T> sums[kLargestRadix / 2];
  Term<T> differences[kLargestRadix / 2];
  for (int64_t j = 0; j < half; ++j) {
    const Term<T> sum = x[j + 1] + x[radix - 1 - j];
    put(sums + j, sum);
    put(differences + j, x[j + 1] - x[radix - 1 - j]);
    total = total + sum;
  }
  x.set_sum(total);
  const Term<T> zero{Pack<T>(0), Pack<T>(0)};
  for (int64_t k = 1; k <= half; k += 2) {
    Term<T> even[] = {first, first};
    Term<T> odd[] = {zero, zero};
    int64_t power[] = {0, 0};
    for (int64_t j = 0; j < half; ++j) {
      CX_UNROLL for (int i = 0; i < 2; ++i) {
        power[i] += k + i;
        power[i] -= power[i] >= radix ? radix : 0;
        const auto root = Term<T>::root(roots, power[i]);
        even[i] = even[i].plus_product(get(sums + j), root.re);
        odd[i] = odd[i].plus_product(get(differences + j), root.im);
      }
    }
    CX_UNROLL for (int i = 0; i < 2; ++i) {
      if (k + i > half) break;
      x.set(k + i, even[i].plus_i(odd[i]));
      x.set(radix - k - i, even[i].minus_i(odd[i]));
    }
  }
}

/// A `Radix` of 0 stands for the one given at run time.
template <typename T, int Radix, typename Legs>
CX_INLINE void butterfly(Legs x, int64_t radix, const std::byte* roots) {
  if constexpr (Radix == 0) {
    butterfly_any<T>(x, radix, roots);
  } else if constexpr (Radix == 1) {
    x.set_sum(x[0]);
  } else if constexpr (Radix == 2) {
    butterfly_2<T>(x);
  } else if constexpr (Radix == 4) {
    butterfly_4(x, 1, x[0], x[1], x[2], x[3]);
  } else if constexpr (Radix == 8) {
    butterfly_8<T>(x);
  } else if constexpr (Radix == 16) {
    butterfly_16<T>(x);
  } else {
    butterfly_odd<T, Radix>(x, roots);
  }
}

template <typename T, int Radix>
[[gnu::noinline]] void split_runs(const FftPass& pass, Term<T>* run, Term<T>* end,
                                  FftLookahead& lookahead) {
  const int64_t radix = Radix == 0 ? pass.radix : Radix;
  const int64_t span = pass.span;
  const std::byte* const roots = pass.roots;
  FftLookahead ahead = lookahead;
  for (; Radix != 0 && span == 1 && run < end; run += radix) {
    fetch_some<T, Radix>(ahead);
    butterfly<T, Radix>(Legs<T, false>{run, 1, nullptr}, radix, roots);
  }
  for (; run < end; run += radix * span) {
    fetch_some<T, Radix>(ahead);
    butterfly<T, Radix>(Legs<T, false>{run, span, nullptr}, radix, roots);
    for (int64_t j = 1; j < span; ++j) {
      fetch_some<T, Radix>(ahead);
      const std::byte* const twiddles = twiddles_of<T>(roots, radix, j);
      butterfly<T, Radix>(Legs<T, true>{run + j, span, twiddles}, radix, roots);
    }
  }
  lookahead.next = ahead.next;
}

template <typename T>
void run_pass(const FftPass& pass, Term<T>* begin, Term<T>* end, FftLookahead& ahead) {
  switch (pass.radix) {
    case 2:
      return split_runs<T, 2>(pass, begin, end, ahead);
    case 3:
      return split_runs<T, 3>(pass, begin, end, ahead);
    case 4:
      return split_runs<T, 4>(pass, begin, end, ahead);
    case 5:
      return split_runs<T, 5>(pass, begin, end, ahead);
    case 7:
      return split_runs<T, 7>(pass, begin, end, ahead);
    case 8:
      return split_runs<T, 8>(pass, begin, end, ahead);
    default:
      return split_runs<T, 0>(pass, begin, end, ahead);
  }
}

/// Takes the runs from `run` to `end` through the passes from `pass` to `stop`.
template <typename T>
void descend(const FftPass* pass, const FftPass* stop, Term<T>* run, Term<T>* end,
             FftLookahead& ahead) {
  constexpr int64_t kCachedTerms = kCachedRunBytes / sizeof(Term<T>);
  if (end - run <= kCachedTerms || stop - pass <= 1) {
    for (; pass < stop; ++pass) run_pass(*pass, run, end, ahead);
    return;
  }
  for (const int64_t length = pass->radix * pass->span; run < end; run += length) {
    run_pass(*pass, run, run + length, ahead);
    descend(pass + 1, stop, run, run + length, ahead);
  }
}

template <typename T>
void transform(const FftPass* first, const FftPass* end, std::byte* group,
               int64_t length, FftLookahead& ahead) {
  descend(first, end, terms<T>(group), terms<T>(group) + length, ahead);
}

template <typename T>
void transform_real(const FftPass* pass, const FftPass* end, std::byte* group,
                    FftLookahead& ahead) {
  Term<T>* const run = terms<T>(group);
  // The first run stays real, and the later half would mirror the earlier.
  for (; pass < end; ++pass) {
    const int64_t span = pass->span;
    run_pass(*pass, run, run + pass->radix * span, ahead);
    descend(pass + 1, end, run + span, run + (pass->radix / 2 + 1) * span, ahead);
  }
}

}  // namespace cx::cpu::CX_ISA::fft
