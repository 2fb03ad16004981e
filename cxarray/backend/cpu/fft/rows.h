#pragma once

// The transform of dense complex lines, each as a group of its own.
//
// A line is read as a matrix whose rows are one register wide. Its columns are
// transformed as a group, and one more pass twiddles and transforms its rows. So the
// scratch is no larger than the line, and memory is read and written in order.

#include "cxarray/backend/cpu/fft/groups.h"

namespace cx::cpu::fft {

/// Make it and destroy it under the graph lock.
class RowTransform {
 public:
  /// Whether it can take that length, which must be smooth.
  static bool suits(const FftPrecision& loops, int64_t n) {
    return n % loops.lanes == 0 && n >= loops.lanes * loops.lanes;
  }

  RowTransform(const FftPrecision& loops, const Transform& transform);

  [[nodiscard]] int64_t block_lines() const { return block_lines_; }
  [[nodiscard]] int64_t scratch_bytes() const { return block_lines_ * line_bytes_; }

  /// Reads every line before it writes any.
  void run(const LineBlock& block, std::byte* scratch, FftLookahead& ahead) const;

 private:
  const FftPrecision& loops_;
  Transform transform_;
  int64_t line_bytes_;
  int64_t block_lines_;
  Passes passes_;
  Ref<Buffer> table_;
  const std::byte* twiddles_;
};

}  // namespace cx::cpu::fft
