#include "cxarray/backend/cpu/fft/rows.h"

#include <algorithm>

namespace cx::cpu::fft {

RowTransform::RowTransform(const FftPrecision& loops, const Transform& transform)
    : loops_(loops),
      transform_(transform),
      line_bytes_(transform.n * loops.pair_bytes()),
      block_lines_(std::clamp<int64_t>(LineBlock::kSmallBytes / line_bytes_, 1,
                                       LineBlock::kMostLines)),
      passes_(loops, transform.n / loops.lanes),
      table_(row_twiddles(loops, transform.n)),
      twiddles_(table_->host()) {}

void RowTransform::run(const LineBlock& block, std::byte* scratch,
                       FftLookahead& ahead) const {
  const int64_t words = 2 * transform_.n;
  FftBlock from{block.from, block.from_offsets, block.lines, words,
                scratch,    line_bytes_};
  FftBlock to{block.to, block.to_offsets, block.lines, words, scratch, line_bytes_};
  from.line.swapped ^= transform_.inverse;
  to.line.swapped ^= transform_.inverse;
  const FftRows rows{passes_.first, passes_.end, passes_.order, twiddles_,
                     transform_.scale};
  loops_.transform_rows(from, to, rows, ahead);
}

}  // namespace cx::cpu::fft
