#pragma once

// What every family of kernels goes by when it sizes its indices and its dispatches.

#include <algorithm>
#include <bit>
#include <string>

#include "cxarray/backend/metal/gpu.h"
#include "cxarray/backend/metal/kernels/grid.h"
#include "cxarray/core/options.h"

namespace cx::metal {

/// In one dispatch, since positions in a grid have 32 bits.
inline constexpr int64_t kMostThreads = int64_t{1} << 31;
/// A dispatch with fewer threads takes as long as if it had this many.
inline constexpr int64_t kConcurrentThreads = 1 << 14;
/// How many times dearer an operation is in double-single.
inline constexpr int64_t kDoubleWork = 32;

/// Whether counting to `largest` takes 64 bits. A narrow index keeps one of its 32 to
/// spare, so that a sum of two cannot wrap.
inline bool needs_wide_index(int64_t largest) {
  return largest >= std::min(tuning.gpu_index_limit, int64_t{1} << 31);
}

/// The members of a generated struct that say how to reach elements.
inline std::string index_declarations(bool wide, bool aligned) {
  return format("  using Index = {};\n  enum { kAligned = {} };\n",
                wide ? "ulong" : "uint", int{aligned});
}

/// The threads in each group of a pipeline: a power of two.
inline int64_t group_threads(const Pipeline& pipeline) {
  return std::bit_floor<uint64_t>(
      std::min<int64_t>(pipeline.max_threads(), msl::kGroupThreads));
}

/// The most groups that one dispatch may have, which is at least one.
inline int64_t affordable_groups(int64_t batch_work, int64_t group,
                                 int64_t thread_work) {
  return std::clamp(batch_work / thread_work, group, kMostThreads) / group;
}

}  // namespace cx::metal
