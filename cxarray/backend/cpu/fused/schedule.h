#pragma once

// How much of a fused kernel is computed at a time, and in what order. None of it has
// any effect on a result.

#include <optional>

#include "cxarray/backend/cpu/fused/bytecode.h"
#include "cxarray/backend/cpu/fused/tiling.h"

namespace cx::cpu {

int64_t tile_elements(const Bytecode& code);

/// How much of a tile to compute at a time, if memory is what a kernel waits for.
std::optional<int64_t> strip_elements(const Kernel& kernel);

/// How tiles are dealt into the chunks that threads take.
struct Chunks {
  Chunks(const Tiling& tiling, int64_t element_work, bool ordered);

  [[nodiscard]] int64_t turns() const { return passes * divide_up(count, passes); }
  /// The passes take turns, so that each finds in the cache what the last one read. A
  /// short one misses its last turn.
  [[nodiscard]] std::optional<int64_t> chunk_for(int64_t turn) const;

  bool ordered;
  int64_t parts;  ///< Chunks that reduce to the same elements.
  int64_t tiles;  ///< In one chunk.
  int64_t count;
  int64_t passes;  ///< Runs of chunks that each read all of some large input.
};

}  // namespace cx::cpu
