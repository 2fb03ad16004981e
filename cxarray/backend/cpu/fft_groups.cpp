#include "cxarray/backend/cpu/fft_groups.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cxarray/backend/cpu/fft_line.h"
#include "cxarray/backend/cpu/thread_pool.h"
#include "cxarray/backend/fourier.h"

namespace cx::cpu::fft {
namespace {

/// A block of short lines grows to this, to spread the cost of its calls.
constexpr int64_t kSmallBlockBytes = 8 << 10;
/// A block of interleaved lines widens to so many bytes of each row, to make the most
/// of each visit to memory, while its scratch stays within the second limit.
constexpr int64_t kWideRowBytes = 256;
constexpr int64_t kWideBlockBytes = 600 << 10;

/// A long convolution is a multiple of this, so that it splits into whole groups.
constexpr int64_t kConvolutionUnit = 64;
constexpr int64_t kLongConvolution = 2048;

/// The next block, if this one is without gaps at both ends. A wrong guess is harmless.
FftLookahead lookahead(const FftBlock& from, const FftBlock& to, int64_t word_bytes) {
  const auto bytes = [&](const FftBlock& block) {
    const int64_t line = block.words * word_bytes;
    const bool gapless = block.line.step == 2 * word_bytes && block.lines > 1 &&
                         block.offsets[1] - block.offsets[0] == line;
    return gapless ? block.lines * line : 0;
  };
  if (bytes(from) == 0 || bytes(to) == 0) return {};
  const uintptr_t input = uintptr_t(from.line.start + from.offsets[0]) + bytes(from);
  const uintptr_t output = uintptr_t(to.line.start + to.offsets[0]) + bytes(to);
  return {input, input + bytes(from), output - input};
}

}  // namespace

int64_t Transform::padded() const {
  if (is_smooth(inner())) return inner();
  const int64_t least = inner() + needed() - 1;
  const int64_t unit = least < kLongConvolution ? 1 : kConvolutionUnit;
  return unit * fourier::smooth_length(divide_up(least, unit));
}

int64_t GroupTransform::group_bytes(const FftPrecision& loops,
                                    const Transform& transform) {
  const int64_t padded = transform.padded();
  const bool has_spare = transform.form != Form::complex || padded != transform.n;
  // The extra term takes a Hermitian line's last, and staggers groups in the cache.
  return (has_spare ? 2 : 1) * (padded + 1) * loops.term_bytes();
}

GroupTransform::GroupTransform(const FftPrecision& loops, const Transform& transform,
                               int64_t lines, bool interleaved)
    : loops_(loops),
      transform_(transform),
      padded_(transform.padded()),
      pitch_(group_bytes(loops, transform)),
      passes_(loops, padded_) {
  groups_ = std::max<int64_t>(kSmallBlockBytes / pitch_, 1);
  if (interleaved) {
    const int64_t wide =
        std::min(kWideRowBytes / loops.term_bytes(), kWideBlockBytes / pitch_);
    groups_ = std::max({groups_, wide, kFftCacheLine / loops.term_bytes()});
  }
  // The width has no effect on the results, so it may leave a block for each thread.
  const int64_t share = divide_up(lines, loops.lanes * thread_count());
  groups_ = int64_t(
      std::bit_floor(uint64_t(std::min({groups_, share, kMostLines / loops.lanes}))));

  if (padded_ != transform.inner()) {
    convolution_ = cached_convolution(loops, transform);
    order_ = passes_.natural_order;
  } else {
    order_ = transform.is_odd_real() ? passes_.real_order : passes_.order;
  }
  if (transform.is_folded())
    folding_ = FoldingRoots(loops, transform.inner(), transform.inner() / 2 + 1);
}

void GroupTransform::run(const Block& block, std::byte* scratch,
                         const Twiddles* twiddles, int64_t column) const {
  const auto [n, form, inverse, scale] = transform_;
  std::byte* const main = scratch;
  std::byte* const spare = scratch + (padded_ + 1) * loops_.term_bytes();
  FftBlock from{block.from, block.from_offsets, block.lines, 2 * n, main, pitch_};
  FftBlock to{block.to, block.to_offsets, block.lines, 2 * n, main, pitch_};
  const int32_t* order = order_;
  if (form == Form::complex) {
    from.line.swapped ^= inverse;
    to.line.swapped ^= inverse;
  } else {
    const bool to_real = form == Form::to_real;
    (to_real ? from : to).words = 2 * (n / 2 + 1);
    (to_real ? to : from).words = n;
    if (to_real || n % 2 == 1) from.groups = spare;
    if (to_real && n % 2 == 0) {
      to.line.swapped = true;
    } else {
      to.groups = spare;
      order = passes_.natural_order;
    }
  }

  loops_.load(from);
  FftLookahead ahead = lookahead(from, to, loops_.word_bytes);
  for (int64_t i = 0; i * loops_.lanes < block.lines; ++i) {
    run_group(main + i * pitch_, spare + i * pitch_, ahead);
    if (!twiddles) continue;
    const int64_t group = column / loops_.lanes + i;
    loops_.twiddle(to.groups + i * pitch_, to.words / 2,
                   twiddles->factors + group * twiddles->pitch, twiddles->fine);
  }
  loops_.store(to, order, scale);
}

void GroupTransform::run_group(std::byte* main, std::byte* spare,
                               FftLookahead& ahead) const {
  if (transform_.form == Form::complex) return run_inner(main, spare, ahead);
  const FftFolding folding = transform_.folding();
  if (transform_.is_odd_real()) {
    const int64_t n = transform_.n;
    loops_.begin_odd(n, folding.to_real, folding.conjugate, spare, main);
    run_inner(main, spare, ahead);
    loops_.end_odd(n, folding.to_real, folding.conjugate, main, order_, spare);
  } else if (folding.to_real) {
    loops_.fold(folding, spare, passes_.natural_order, main, folding_.roots);
    run_inner(main, spare, ahead);
  } else {
    run_inner(main, spare, ahead);
    loops_.fold(folding, main, order_, spare, folding_.roots);
  }
}

/// Transforms the complex terms in `main`, and leaves them there, in `order_`.
void GroupTransform::run_inner(std::byte* main, std::byte* spare,
                               FftLookahead& ahead) const {
  if (!convolution_.chirp) {
    if (passes_.first)
      loops_.transform(passes_.first, main, transform_.is_odd_real(), ahead);
    return;
  }
  const int64_t n = transform_.inner();
  const int32_t* order = passes_.order;
  loops_.modulate(main, passes_.natural_order, main, n, convolution_.chirp, false,
                  false);
  std::memset(main + n * loops_.term_bytes(), 0, (padded_ - n) * loops_.term_bytes());
  loops_.transform(passes_.first, main, false, ahead);
  loops_.modulate(main, order, spare, padded_, convolution_.filter, false, true);
  loops_.transform(passes_.first, spare, false, ahead);
  loops_.modulate(spare, order, main, transform_.needed(), convolution_.chirp, true,
                  false);
}

}  // namespace cx::cpu::fft
