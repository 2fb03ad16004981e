#pragma once

// How an FFT becomes passes over memory.

#include <array>
#include <string>
#include <vector>

#include "cxarray/backend/metal/kernels/fft_grid.h"
#include "cxarray/plan/kernel.h"

namespace cx::metal {

struct FftSchedule {
  /// The input may be the output, so only the first pass that loads data reads it.
  /// `relay` is the output unless that is the input, and else the scratch.
  enum Memory : uint8_t { input, output, scratch, spare, relay, filter, none };

  /// Bluestein's, once transformed.
  struct Filter {
    std::string key;  ///< All that its bytes depend on.
    int64_t nbytes;
  };

  struct Pass {
    /// Less what depends on the launch: the buffers' offsets, the size of a team that
    /// goes along its piece, and where a dispatch starts.
    msl::FftPass constants;
    std::vector<int64_t> axes;  ///< As kernels/access.h reads them.
    Memory source;
    Memory target;
    int64_t turns;  ///< Of its twiddles, or zero if it takes none.
    size_t filter;  ///< The one that it writes, or convolves with.
  };

  explicit FftSchedule(const Kernel& kernel);

  std::vector<Pass> passes;
  std::vector<Filter> filters;
  std::array<int64_t, none> scratch_bytes{};
};

/// Whether a length has a prime factor that no stage takes.
bool needs_convolution(int64_t n);

}  // namespace cx::metal
