// The steps of an FFT that come before and after its butterflies.

#include "cxarray/backend/cpu/simd/fft_convolution.h"
#include "cxarray/backend/cpu/simd/fft_rows.h"
#include "cxarray/backend/cpu/simd/fft_transfer.h"

namespace cx::cpu::CX_ISA {
namespace fft {
namespace {

template <typename T>
void twiddle(std::byte* group, int64_t count, const std::byte* table, int64_t fine) {
  const Term<T>* const factors = terms<T>(table);
  const auto multiply = [&](int64_t k, Term<T> factor) {
    Term<T>* term = terms<T>(group) + k;
    put(term, get(term) * factor);
  };
  for (int64_t k = 1; k < fine && k < count; ++k) multiply(k, get(factors + k));
  for (int64_t k = fine, row = fine; k < count; ++row) {
    const Term<T> coarse = get(factors + row);
    for (int64_t i = 0; i < fine && k < count; ++i, ++k)
      multiply(k, coarse * get(factors + i));
  }
}

/// The arithmetic of `fold`, which replaces terms k and `half - k`.
template <typename T>
class Folder {
 public:
  CX_INLINE Folder(const FftFolding& folding, double scale)
      : to_real_(folding.to_real),
        sign_(folding.conjugate ? -1 : 1),
        scale_(scale),
        half_scale_(scale / 2) {}

  /// For k = 0, where the Hermitian side is real and the complex side has one term.
  CX_INLINE void ends(Term<T>& first, Term<T>& last) const {
    const Pack<T> a = first.re;
    const Pack<T> b = to_real_ ? last.re : first.im;
    last = {(a - b) * scale_, Pack<T>(0)};
    first = to_real_ ? Term<T>{a - b, a + b} : Term<T>{(a + b) * scale_, Pack<T>(0)};
  }

  CX_INLINE void operator()(Term<T>& low, Term<T>& high, Term<T> root) const {
    if (to_real_) {
      low.im *= sign_;
      high.im *= sign_;
      root.im = -root.im;
    }
    const Term<T> even{low.re + high.re, low.im - high.im};
    const Term<T> odd = Term<T>{low.re - high.re, low.im + high.im} * root;
    low = even + odd;
    high = {even.re - odd.re, odd.im - even.im};
    low = finished(low);
    high = finished(high);
  }

 private:
  CX_INLINE Term<T> finished(Term<T> term) const {
    if (to_real_) return {term.im, term.re};
    return {term.re * half_scale_, term.im * (half_scale_ * sign_)};
  }

  bool to_real_;
  Pack<T> sign_;
  Pack<T> scale_;
  Pack<T> half_scale_;
};

template <typename T>
void fold(const FftFolding& folding, const std::byte* from, const int32_t* order,
          std::byte* to, const std::byte* roots) {
  const Folder<T> folder(folding, 1);
  const int64_t half = folding.half;
  const auto input = [&](int64_t k) { return get(terms<T>(from) + order[k]); };
  Term<T> first = input(0);
  Term<T> last = input(folding.to_real ? half : 0);
  folder.ends(first, last);
  put(terms<T>(to), first);
  if (!folding.to_real) put(terms<T>(to) + half, last);
  for (int64_t k = 1; 2 * k <= half; ++k) {
    Term<T> low = input(k);
    Term<T> high = input(half - k);
    folder(low, high, Term<T>::root(roots, k - 1));
    put(terms<T>(to) + half - k, high);
    put(terms<T>(to) + k, low);
  }
}

// Hartley's transform turns the way to real data into one from real data: with
// `h[k] = Re X[k] - Im X[k]` and Y the transform of h, `x[j] = Re Y[j] - Im Y[j]`.

template <typename T>
void begin_odd(int64_t n, bool to_real, bool conjugate, const std::byte* from,
               std::byte* to) {
  const auto* words = reinterpret_cast<const Pack<T>*>(from);
  const auto set = [&](int64_t k, Pack<T> re) {
    put(terms<T>(to) + k, {re, Pack<T>(0)});
  };
  for (int64_t k = 0; k < (to_real ? 1 : n); ++k) set(k, words[k]);
  for (int64_t k = 1; to_real && 2 * k < n; ++k) {
    set(conjugate ? n - k : k, words[2 * k] - words[2 * k + 1]);
    set(conjugate ? k : n - k, words[2 * k] + words[2 * k + 1]);
  }
}

template <typename T>
void end_odd(int64_t n, bool to_real, bool conjugate, const std::byte* from,
             const int32_t* order, std::byte* to) {
  auto* words = reinterpret_cast<Pack<T>*>(to);
  put(terms<T>(to), {get(terms<T>(from)).re, Pack<T>(0)});
  for (int64_t k = 1; 2 * k < n; ++k) {
    const int64_t at = order[k];
    Term<T> term = get(terms<T>(from) + (at < 0 ? ~at : at));
    term.im *= Pack<T>((at < 0) != (conjugate && !to_real) ? -1 : 1);
    if (to_real) {
      words[k].vector = (term.re - term.im).vector;
      words[n - k].vector = (term.re + term.im).vector;
    } else {
      put(terms<T>(to) + k, term);
    }
  }
}

template <typename T>
CX_INLINE Term<T> reversed(Term<T> term) {
  return {shuffle<backwards>(term.re, term.re), shuffle<backwards>(term.im, term.im)};
}

/// Neighbouring elements of one line, from k upwards or downwards, as the lanes of a
/// term. There may be fewer than lanes.
template <typename T, bool Downwards = false>
struct Stretch {
  static constexpr int N = kLanes<T>;
  static constexpr int64_t kWord = sizeof(T);

  std::byte* start;
  FftLine line;
  int64_t count;

  CX_INLINE Stretch(FftLine whole, int64_t k, int64_t most)
      : start(whole.start + k * whole.step), line(whole), count(most < N ? most : N) {}

  CX_INLINE Term<T> read(bool real = false) const {
    if (is_whole() && !real)
      return in_order(load_pairs<T>(lowest())).swapped_if(line.swapped);
    const Pack<T> re = gather(start, stride(), count);
    const Pack<T> im = real ? Pack<T>(0) : gather(start + line.part, stride(), count);
    return Term<T>{re, im}.swapped_if(line.swapped);
  }

  CX_INLINE void write(Term<T> term) const {
    term = term.swapped_if(line.swapped);
    if (is_whole()) return store_pairs(lowest(), in_order(term));
    scatter(start, stride(), count, term.re);
    scatter(start + line.part, stride(), count, term.im);
  }

 private:
  CX_INLINE bool is_whole() const { return count == N && is_dense<T>(line); }
  CX_INLINE int64_t stride() const { return Downwards ? -line.step : line.step; }
  CX_INLINE std::byte* lowest() const {
    return start - (Downwards ? (N - 1) * 2 * kWord : 0);
  }
  CX_INLINE static Term<T> in_order(Term<T> term) {
    return Downwards ? reversed(term) : term;
  }

  CX_INLINE static Pack<T> gather(const std::byte* from, int64_t step, int64_t count) {
    if (count == N && step == kWord) return in_lanes(Pack<T>::load(from));
    T words[N] = {};
    for (int64_t i = 0; i < count; ++i)
      __builtin_memcpy(words + i, from + i * step, kWord);
    return in_lanes(Pack<T>::load(words));
  }
  CX_INLINE static Pack<T> in_lanes(Pack<T> words) {
    return shuffle<item_in<T>>(words, words);
  }
  CX_INLINE static void scatter(std::byte* to, int64_t step, int64_t count,
                                Pack<T> pack) {
    T words[N];
    shuffle<lane_of<T>>(pack, pack).store(words);
    for (int64_t i = 0; i < count; ++i)
      __builtin_memcpy(to + i * step, words + i, kWord);
  }
};

// These two read whole terms of roots, so their tables end with a margin.

template <typename T>
void modulate_line(FftLine from, bool real, FftLine to, int64_t count,
                   const std::byte* roots, double scale) {
  constexpr int64_t kPair = 2 * sizeof(T);
  int64_t k = 0;
  if (is_dense<T>(from) && is_dense<T>(to) && !real) {
    for (; k + kLanes<T> <= count; k += kLanes<T>) {
      const Term<T> term =
          load_pairs<T>(from.start + k * kPair).swapped_if(from.swapped);
      const Term<T> product = term * load_pairs<T>(roots + k * kPair) * Pack<T>(scale);
      store_pairs(to.start + k * kPair, product.swapped_if(to.swapped));
    }
  }
  for (; k < count; k += kLanes<T>) {
    const Term<T> term = Stretch<T>(from, k, count - k).read(real);
    const Term<T> product = term * load_pairs<T>(roots + k * kPair);
    Stretch<T>(to, k, count - k).write(product * Pack<T>(scale));
  }
}

template <typename T>
void fold_line(const FftFolding& folding, FftLine from, FftLine to, int64_t first,
               int64_t count, const std::byte* roots, const std::byte* shift,
               double scale) {
  const Folder<T> folder(folding, scale);
  const int64_t half = folding.half;
  if (first == 0) {
    Term<T> low = Stretch<T>(from, 0, 1).read();
    Term<T> high = Stretch<T>(from, folding.to_real ? half : 0, 1).read();
    folder.ends(low, high);
    Stretch<T>(to, 0, 1).write(low);
    if (!folding.to_real) Stretch<T>(to, half, 1).write(high);
  }
  const Term<T> turn = Term<T>::root(shift, 0);
  int64_t i = 0;
  if (is_dense<T>(from) && is_dense<T>(to)) {
    constexpr int64_t kPair = 2 * sizeof(T);
    for (; i + kLanes<T> <= count; i += kLanes<T>) {
      const int64_t up = (first + 1 + i) * kPair;
      const int64_t down = (half - first - i - kLanes<T>)*kPair;
      Term<T> low = load_pairs<T>(from.start + up);
      Term<T> high = reversed(load_pairs<T>(from.start + down));
      folder(low, high, load_pairs<T>(roots + i * kPair) * turn);
      store_pairs(to.start + down, reversed(high));
      store_pairs(to.start + up, low);
    }
  }
  for (; i < count; i += kLanes<T>) {
    const int64_t k = first + 1 + i;
    Term<T> low = Stretch<T>(from, k, count - i).read();
    Term<T> high = Stretch<T, true>(from, half - k, count - i).read();
    folder(low, high, load_pairs<T>(roots + i * 2 * sizeof(T)) * turn);
    Stretch<T, true>(to, half - k, count - i).write(high);
    Stretch<T>(to, k, count - i).write(low);
  }
}

template <typename T>
constexpr FftPrecision kPrecision = {.word_bytes = sizeof(T),
                                     .lanes = kLanes<T>,
                                     .prefers_eights = kLargestEvenRadix == 8,
                                     .load = load<T>,
                                     .store = store<T>,
                                     .load_columns = load_columns<T>,
                                     .store_columns = store_columns<T>,
                                     .transform = transform<T>,
                                     .transform_real = transform_real<T>,
                                     .twiddle = twiddle<T>,
                                     .convolve = convolve<T>,
                                     .fold = fold<T>,
                                     .begin_odd = begin_odd<T>,
                                     .end_odd = end_odd<T>,
                                     .transform_rows = transform_rows<T>,
                                     .modulate_line = modulate_line<T>,
                                     .fold_line = fold_line<T>};

}  // namespace
}  // namespace fft

const FftLoops& fft_loops() {
  static constexpr FftLoops kLoops{fft::kPrecision<float>, fft::kPrecision<double>};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
