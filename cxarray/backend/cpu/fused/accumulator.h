#pragma once

#include "cxarray/backend/cpu/fused/bytecode.h"
#include "cxarray/backend/cpu/fused/tiling.h"
#include "cxarray/backend/cpu/scratch.h"

namespace cx::cpu {

/// Reduces one result over consecutive tiles, pairwise unless its op needs them in
/// order.
///
/// Every `Parts` that it takes must be readable for a vector past its end.
class Accumulator {
 public:
  /// Blocks that are combined with each other before the tree begins.
  static constexpr int64_t kRun = kMostBlocks;

  Accumulator(const Bytecode::Result& result, const Tiling& tiling, int worker);

  void add_tile(Parts values, const Tile& tile);
  /// Adds what another accumulator made of kRun times a power of two tiles, or of the
  /// last ones. The total has the same bits as if this one had taken those tiles.
  void add_part(Parts values, int64_t elements);

  /// The total so far, good until the next call. The accumulator starts afresh.
  [[nodiscard]] Parts take(int64_t elements);

 private:
  void add_row(Parts values, int64_t elements);
  /// A run has room for what these two add, since it starts where a tile does.
  void add_rows(Parts values, int64_t rows, int64_t columns);
  void add_blocks(Parts values, int64_t elements);
  void close_run();
  void end_run(int64_t elements);

  Parts halve_rows(Parts values, int64_t rows, int64_t columns);
  void fold_columns(Parts to, Parts values, int64_t rows, int64_t columns);
  void combine(Parts to, Parts a, Parts b, int64_t elements, size_t b_mask = kVarying);
  void copy(Parts to, Parts from, int64_t elements) const;

  const Bytecode::Result& result_;
  int64_t element_bytes_;  ///< In one plane.
  int64_t block_;
  /// There is one total, so `run_` lists a run's blocks, to fold them together.
  bool lists_blocks_;
  bool multiplies_singly_;
  Scratch scratch_;
  Parts spare_[2];
  Parts run_;
  SmallVector<Parts, 16>
      levels_;        ///< Level `i` holds 2^i runs, if `runs_` has bit `i`.
  int64_t rows_ = 0;  ///< In `run_`.
  uint64_t runs_ = 0;
};

}  // namespace cx::cpu
