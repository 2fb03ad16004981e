#pragma once

#include "cxarray/backend/cpu/fft/tables.h"
#include "cxarray/ops/settings.h"

namespace cx::cpu::fft {

using Form = FftSettings::Form;

/// What is done to each line along one axis.
struct Transform {
  int64_t n;
  Form form = Form::complex;
  bool inverse = false;
  double scale = 1;

  [[nodiscard]] bool is_folded() const { return form != Form::complex && n % 2 == 0; }
  [[nodiscard]] bool is_odd_real() const { return form != Form::complex && n % 2 == 1; }
  /// The length of the complex transform inside, and how many of its terms are needed.
  [[nodiscard]] int64_t inner() const { return is_folded() ? n / 2 : n; }
  [[nodiscard]] int64_t needed() const { return is_odd_real() ? n / 2 + 1 : inner(); }
  [[nodiscard]] FftFolding folding() const {
    const bool to_real = form == Form::to_real;
    return {n / 2, to_real, inverse != to_real};
  }
  /// The length that the butterflies see: `inner`, or that of Bluestein's convolution.
  [[nodiscard]] int64_t padded() const;
};

/// The tables of Bluestein's algorithm. See line.h.
struct Convolution {
  Ref<Buffer> table;
  std::byte* chirp = nullptr;
  std::byte* filter = nullptr;  ///< The spectrum of the chirp's conjugate, normalised.
};

/// The lines that a thread transforms together, and their places.
struct LineBlock {
  static constexpr int64_t kMostLines = 128;
  /// A block of short lines grows to this, to spread the cost of its calls.
  static constexpr int64_t kSmallBytes = 8 << 10;

  FftLine from;
  FftLine to;
  int64_t lines;
  int64_t from_offsets[kMostLines];
  int64_t to_offsets[kMostLines];
};

/// Transforms a block of lines at a time, each in a lane of its own, from start to end
/// in scratch memory. Make it and destroy it under the graph lock.
class GroupTransform {
 public:
  /// It is `interleaved` if neighbouring lines share cache lines.
  GroupTransform(const FftPrecision& loops, const Transform& transform, int64_t lines,
                 bool interleaved);

  /// The scratch that one group would need.
  static int64_t group_bytes(const FftPrecision& loops, const Transform& transform);

  [[nodiscard]] int64_t block_lines() const { return groups_ * loops_.lanes; }
  [[nodiscard]] int64_t scratch_bytes() const { return groups_ * pitch_; }

  /// Reads every line before it writes any. Given `twiddles`, it multiplies the results
  /// by those of the columns from `column` on.
  void run(const LineBlock& block, std::byte* scratch, FftLookahead& ahead,
           const Twiddles* twiddles = nullptr, int64_t column = 0) const;

 private:
  void run_group(std::byte* main, std::byte* spare, FftLookahead& ahead) const;
  void run_inner(std::byte* main, FftLookahead& ahead) const;

  const FftPrecision& loops_;
  Transform transform_;
  int64_t padded_;
  int64_t groups_;
  int64_t pitch_;
  Passes passes_;
  const int32_t* order_ = nullptr;  ///< Of the inner transform's result.
  FoldingRoots folding_;
  Convolution convolution_;
  Ref<Buffer> filter_table_;
  const std::byte* filter_ = nullptr;  ///< In digit-reversed order.
};

}  // namespace cx::cpu::fft
