#pragma once

// The cached tables of the CPU's FFT. Each needs the graph lock, and keeps its bytes
// alive for as long as it lasts.

#include <complex>
#include <string>

#include "cxarray/backend/cpu/fft/loops.h"
#include "cxarray/core/buffer.h"

namespace cx::cpu::fft {

/// Whether butterflies alone can transform that length.
bool is_smooth(int64_t n);

/// Names a table apart from those of other precisions and instruction sets.
std::string table_name(const FftPrecision& loops, std::string_view name);

/// Rounds entry k of a table of roots.
void write_root(const FftPrecision& loops, std::byte* table, int64_t k,
                std::complex<double> root);

/// The passes for a smooth length, and where they leave the terms.
struct Passes {
  Passes(const FftPrecision& loops, int64_t n);

  Ref<Buffer> table;
  const FftPass* first = nullptr;
  const FftPass* end = nullptr;
  const int32_t* order = nullptr;
  const int32_t* inverse_order = nullptr;
  const int32_t* real_order = nullptr;     ///< For `end_odd`.
  const int32_t* natural_order = nullptr;  ///< From 0 to n, and so one longer.
};

/// The roots that `fold` takes: the first `fine`, and for each run of so many, the
/// `shift` that gives them from those.
struct FoldingRoots {
  FoldingRoots() = default;
  FoldingRoots(const FftPrecision& loops, int64_t half, int64_t fine);

  Ref<Buffer> table;
  const std::byte* roots = nullptr;
  const std::byte* shifts = nullptr;
};

/// What `twiddle` takes for each group of columns, when a line is read as a matrix. A
/// long line has two short tables in place of one as large as itself.
struct Twiddles {
  /// The transforms of `real` columns are in natural order, and the others are not.
  Twiddles(const FftPrecision& loops, int64_t rows, int64_t columns, bool real);

  Ref<Buffer> table;
  const std::byte* factors;
  int64_t fine;
  int64_t pitch;  ///< Bytes from one group's to the next's.
};

/// For each square of a RowTransform, the terms that twiddle its columns but the first.
Ref<Buffer> row_twiddles(const FftPrecision& loops, int64_t n);

}  // namespace cx::cpu::fft
