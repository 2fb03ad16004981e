#include "cxarray/backend/cpu/fft/groups.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cxarray/backend/cpu/fft/line.h"
#include "cxarray/backend/fourier.h"
#include "cxarray/core/cache_line.h"

namespace cx::cpu::fft {
namespace {

/// A block of interleaved lines widens to so many bytes of each row, to make the most
/// of each visit to memory, while its scratch stays within the second limit.
constexpr int64_t kWideRowBytes = 256;
constexpr int64_t kWideBlockBytes = 600 << 10;
/// Blocks stay narrow enough to leave so many, for threads to share.
constexpr int64_t kSeveralBlocks = 4;

/// A convolution is a multiple of any register's lanes, so that it suits a
/// RowTransform, unless it is short. A long one also splits into whole groups.
constexpr int64_t kShortConvolution = 256;
constexpr int64_t kConvolutionUnit = 16;
constexpr int64_t kLongConvolution = 2048;
constexpr int64_t kLongConvolutionUnit = 64;

/// Whether a block is whole groups of complex lines that lie side by side.
bool is_columns(const FftPrecision& loops, const FftBlock& block) {
  if ((block.lines & (loops.lanes - 1)) != 0) return false;
  for (int64_t i = 1; i < block.lines; ++i) {
    if (block.offsets[i] != block.offsets[i - 1] + loops.pair_bytes()) return false;
  }
  return true;
}

/// Puts the filter's roots where the passes leave the terms.
Ref<Buffer> reordered_filter(const FftPrecision& loops, const Transform& transform,
                             const Passes& passes, const std::byte* filter) {
  const int64_t length = transform.padded();
  const int64_t pair = loops.pair_bytes();
  const auto name =
      table_name(loops, transform.is_odd_real() ? "half filter" : "filter");
  return fourier::table(name, transform.inner(), length * pair, [&](std::byte* to) {
    for (int64_t k = 0; k < length; ++k)
      std::memcpy(to + passes.order[k] * pair, filter + k * pair, pair);
  });
}

}  // namespace

int64_t Transform::padded() const {
  if (is_smooth(inner())) return inner();
  const int64_t least = inner() + needed() - 1;
  const int64_t unit = least < kShortConvolution  ? 1
                       : least < kLongConvolution ? kConvolutionUnit
                                                  : kLongConvolutionUnit;
  return unit * fourier::smooth_length(divide_up(least, unit));
}

int64_t GroupTransform::group_bytes(const FftPrecision& loops,
                                    const Transform& transform) {
  // An extra term takes a Hermitian line's last, and staggers groups in the cache.
  const int64_t spare = transform.form == Form::complex ? 0 : transform.inner() + 1;
  return (transform.padded() + 1 + spare) * loops.term_bytes();
}

GroupTransform::GroupTransform(const FftPrecision& loops, const Transform& transform,
                               int64_t lines, bool interleaved)
    : loops_(loops),
      transform_(transform),
      padded_(transform.padded()),
      pitch_(group_bytes(loops, transform)),
      passes_(loops, padded_) {
  groups_ = std::max<int64_t>(LineBlock::kSmallBytes / pitch_, 1);
  if (interleaved) {
    const int64_t wide =
        std::min(kWideRowBytes / loops.term_bytes(), kWideBlockBytes / pitch_);
    groups_ = std::max({groups_, wide, kCacheLine / loops.term_bytes()});
  }
  // The width decides which passes fuse, and so the bits of a NaN. Threads have no say.
  const int64_t share = divide_up(lines, loops.lanes * kSeveralBlocks);
  groups_ = int64_t(std::bit_floor(
      uint64_t(std::min({groups_, share, LineBlock::kMostLines / loops.lanes}))));

  if (padded_ != transform.inner()) {
    convolution_ = cached_convolution(loops, transform);
    filter_table_ = reordered_filter(loops, transform, passes_, convolution_.filter);
    filter_ = filter_table_->host();
    order_ = passes_.natural_order;
  } else {
    order_ = transform.is_odd_real() ? passes_.real_order : passes_.order;
  }
  if (transform.is_folded())
    folding_ = FoldingRoots(loops, transform.inner(), transform.inner() / 2 + 1);
}

void GroupTransform::run(const LineBlock& block, std::byte* scratch,
                         FftLookahead& ahead, const Twiddles* twiddles,
                         int64_t column) const {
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

  // Columns take their first pass as they are loaded, and their last as they are
  // stored.
  const bool is_plain = form == Form::complex && !convolution_.chirp;
  const FftPass* first = passes_.first;
  const FftPass* end = passes_.end;
  if (is_plain && first < end && !twiddles && is_columns(loops_, to)) --end;
  if (is_plain && first < end && is_columns(loops_, from)) {
    loops_.load_columns(from, *first++);
  } else {
    loops_.load(from);
  }
  for (int64_t i = 0; i * loops_.lanes < block.lines; ++i) {
    if (is_plain) {
      loops_.transform(first, end, main + i * pitch_, n, ahead);
    } else {
      run_group(main + i * pitch_, spare + i * pitch_, ahead);
    }
    if (!twiddles) continue;
    const int64_t group = column / loops_.lanes + i;
    loops_.twiddle(to.groups + i * pitch_, to.words / 2,
                   twiddles->factors + group * twiddles->pitch, twiddles->fine);
  }
  if (end != passes_.end) return loops_.store_columns(to, *end, order, scale);
  loops_.store(to, order, scale);
}

void GroupTransform::run_group(std::byte* main, std::byte* spare,
                               FftLookahead& ahead) const {
  if (transform_.form == Form::complex) return run_inner(main, ahead);
  const FftFolding folding = transform_.folding();
  if (transform_.is_odd_real()) {
    const int64_t n = transform_.n;
    loops_.begin_odd(n, folding.to_real, folding.conjugate, spare, main);
    run_inner(main, ahead);
    loops_.end_odd(n, folding.to_real, folding.conjugate, main, order_, spare);
  } else if (folding.to_real) {
    loops_.fold(folding, spare, passes_.natural_order, main, folding_.roots);
    run_inner(main, ahead);
  } else {
    run_inner(main, ahead);
    loops_.fold(folding, main, order_, spare, folding_.roots);
  }
}

/// Transforms the complex terms in `main`, and leaves them there, in `order_`.
void GroupTransform::run_inner(std::byte* main, FftLookahead& ahead) const {
  const FftPass* const first = passes_.first;
  const FftPass* const end = passes_.end;
  if (filter_) {
    loops_.convolve({first, end, transform_.inner(), transform_.needed(),
                     convolution_.chirp, filter_},
                    main, ahead);
  } else if (transform_.is_odd_real()) {
    loops_.transform_real(first, end, main, ahead);
  } else {
    loops_.transform(first, end, main, padded_, ahead);
  }
}

}  // namespace cx::cpu::fft
