#pragma once

// What a scatter and a plain gather have in common: each pairs the places in a table
// that its program computes with elements outside the table.

#include <optional>

#include "cxarray/backend/cpu/fused/interpreter.h"

namespace cx::cpu {

/// Splits such a kernel's work between the interpreter and a RunLoop.
struct Route {
  enum class Source : uint8_t { computed, input, scalar, output };

  /// With `shortcuts`, the loop takes over what it can: scaling the positions, reaching
  /// elements that are evenly spaced in memory, and stepping along rows.
  Route(const Kernel& kernel, const Lowerer& lower, bool shortcuts);

  Type type;                            ///< Of the elements.
  Source source = Source::computed;     ///< Where they are.
  uint32_t source_index = 0;            ///< Among the inputs or the scalars.
  std::optional<uint32_t> table_input;  ///< Of a gather.
  std::optional<uint32_t> scale_scalar;
  bool scale_is_shift = false;
  int64_t stride = 0;  ///< These three are as in a Run.
  int64_t row = 1;
  int64_t row_step = 0;
  /// Whether every tile has the same places but for a shift, as in `x[:, few]`.
  bool repeats = false;
  /// The input that is the positions as it stands, if nothing is left to interpret.
  std::optional<uint32_t> positions_input;
  int64_t work = 0;  ///< For one place.

  /// Its results are the positions and then, if they are computed, the elements.
  std::shared_ptr<const Bytecode> code;
  /// In C order. Its outputs are the table and then, unless computed, the elements.
  Tiling tiling;

 private:
  Tiling divide(Kernel kernel, const Lowerer& lower, bool shortcuts);
  bool reach(Kernel& kernel, Access elements, uint32_t offsets);
  uint32_t unscaled(const Kernel& kernel, uint32_t offsets);
};

/// Computes the Runs of tiles. Each thread has its own.
class alignas(128) Runs {
 public:
  Runs(const Route& route, const Operands& operands, const Arguments& arguments);

  /// Visits those of some tiles that exist.
  void for_each(int64_t first, int64_t tiles, auto visit) {
    int64_t left = std::min(tiles, route_.tiling.kept_tiles - first);
    if (route_.positions_input && left > 0) return visit(stretch(first, left));
    for (tile_.seek(first); left-- > 0; tile_.next()) visit(current());
  }

 private:
  Run current();
  [[nodiscard]] Run stretch(int64_t first, int64_t tiles) const;

  const Route& route_;
  Run common_{};
  Interpreter interpreter_;
  Tile tile_;
  Scratch offsets_;
  /// Where the places repeat, those of an earlier tile, and the table's offset for it.
  Run known_{};
  int64_t known_offset_ = 0;
};

}  // namespace cx::cpu
