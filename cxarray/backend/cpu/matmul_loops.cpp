// Products through our own SIMD loops: cuts blocks into pieces that stay in cache, and
// those into tiles that stay in registers.

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/matmul_blocks.h"
#include "cxarray/backend/cpu/product_loops.h"
#include "cxarray/backend/cpu/scratch.h"
#include "cxarray/core/layout.h"

namespace cx::cpu {
namespace {

/// What a piece reads over and over should fit in this part of the first-level cache.
constexpr int64_t kResidentBytes = 16 << 10;
constexpr int64_t kPieceRows = 128;
constexpr int64_t kPieceRowBytes = 1024;  ///< Of the right operand.
constexpr int64_t kPieceDepth = 128;
/// Terms are added in sequence within a piece, so its depth bounds the rounding error.
constexpr int64_t kMostDepth = 1024;
/// Hardware prefetchers follow about this many rows at once.
constexpr int64_t kStreamedRows = 8;
/// A copy of a piece pays for itself when so many rows multiply it.
constexpr int64_t kRowsWorthCopy = 96;
/// Summing across lanes costs about as much as this many terms.
constexpr int64_t kLeastDot = 12;
/// In the units of the split.
constexpr double kCostPerProduct = 128;

/// How far each operand moves from one tile to the next along some axis.
struct Motion {
  int64_t count;
  int64_t a;
  int64_t b;
  int64_t out;
};

/// `count` tiles of `size` rows or columns each, from `first` on.
struct Band {
  int64_t first;
  int64_t size;
  int64_t count;
};

/// The whole tiles along an axis, and then the rest.
std::array<Band, 2> bands(int64_t extent, int64_t size) {
  const int64_t rest = extent % size;
  return {Band{0, size, extent / size}, Band{extent - rest, rest, rest != 0}};
}

class LoopMultiplier final : public Multiplier {
 public:
  LoopMultiplier(const Matrix& a, const Matrix& b, int64_t batch)
      : kernels_(instruction_set().product_loops().find(a.type, b.type)),
        tile_columns_((kernels_.narrowest << (ProductKernels::kWidths - 1)) /
                      b.itemsize()),
        tile_rows_(2 * b.columns > tile_columns_ ? kernels_.most_wide_rows
                                                 : ProductKernels::kMostRows),
        takes_dots_(kernels_.dots && b.columns == 1 && a.columns >= kLeastDot &&
                    a.has_contiguous_rows()) {
    const int64_t itemsize = b.itemsize();
    columns_ = std::min(b.columns, kPieceRowBytes / itemsize);
    depth_ =
        std::clamp(kResidentBytes / (columns_ * itemsize), kPieceDepth, kMostDepth);
    copies_right_ = !b.has_contiguous_rows() ||
                    (a.rows >= kRowsWorthCopy && b.columns > tile_columns_ &&
                     b.rows > kStreamedRows);
    if (takes_dots_) {
      depth_ = kResidentBytes / itemsize;
      copies_right_ = is_complex(b.type) || b.row_stride != itemsize;
    } else if (a.rows <= tile_rows_ && !copies_right_ && b.columns > columns_) {
      // The right operand is read just once, and the result is what stays in cache.
      columns_ = std::min(b.columns, kResidentBytes / itemsize / a.rows);
      depth_ = kStreamedRows;
    }
    depth_ = std::min(depth_, b.rows);
    // Rows a power of two apart would compete for a few sets of the cache.
    pitch_ = columns_ * itemsize;
    if (columns_ > tile_columns_) pitch_ = padded(pitch_);

    const double elements =
        1.0 * a.rows * a.columns + 1.0 * b.rows * b.columns + 1.0 * a.rows * b.columns;
    const double fitting =
        kResidentBytes / (elements * std::max(a.itemsize(), itemsize));
    products_ =
        takes_dots_ ? 1 : static_cast<int64_t>(std::clamp<double>(fitting, 1, batch));
  }

  void describe(MatmulShape& shape) const override {
    shape.call_cost = kCostPerProduct;
  }

  void reserve(const MatmulSplit& /*split*/, int workers) override {
    if (!copies_right_) return;
    for (int i = 0; i < workers; ++i)
      scratch_.emplace_back(products_ * depth_ * pitch_);
  }

  void multiply(const BlockRun& run, int worker) const override {
    std::byte* const scratch = copies_right_ ? scratch_[worker].data() : nullptr;
    const int64_t k = run.b.first.rows, n = run.b.first.columns;
    for (int64_t i = 0; i < run.count; i += products_) {
      for (int64_t column = 0; column < n; column += columns_) {
        for (int64_t inner = 0; inner < k; inner += depth_) {
          const int64_t m = run.a.first.rows;
          const int64_t columns = std::min(columns_, n - column);
          const int64_t depth = std::min(depth_, k - inner);
          const BlockRun piece{
              {run.a.at(i).block(0, inner, m, depth), run.a.step},
              {run.b.at(i).block(inner, column, depth, columns), run.b.step},
              {run.out.at(i).block(0, column, m, columns), run.out.step},
              std::min(products_, run.count - i),
              run.accumulates || inner > 0};
          takes_dots_ ? by_dots(piece, scratch) : by_tiles(piece, scratch);
        }
      }
    }
  }

 private:
  void by_dots(const BlockRun& piece, std::byte* scratch) const {
    const Matrix& a = piece.a.first;
    const Matrix& b = piece.b.first;
    const int64_t row_bytes = a.columns * a.itemsize();
    if (scratch) {
      const int64_t parts = b.itemsize() / a.itemsize();
      const Matrix planes{b.data, a.type, parts, b.rows, a.itemsize(), b.row_stride};
      copy_matrices({planes}, {planes.placed_at(scratch, row_bytes)}, 1);
      if (b.is_conjugated) negate(scratch + row_bytes, a.type, b.rows, 1);
    }
    kernels_.dots({a.data, a.rows, a.row_stride, row_bytes, scratch ? scratch : b.data,
                   piece.out.first.data, piece.accumulates});
  }

  void by_tiles(BlockRun piece, std::byte* scratch) const {
    if (scratch) {
      const bool is_shared = piece.b.step == 0;
      const Stack copies{piece.b.first.placed_at(scratch, pitch_),
                         is_shared ? 0 : depth_ * pitch_};
      copy_matrices(piece.b, copies, is_shared ? 1 : piece.count);
      piece.b = copies;
    }
    const int64_t m = piece.a.first.rows;
    const int64_t most = kPieceRows / tile_rows_ * tile_rows_;
    for (int64_t row = 0; row < m; row += most) {
      for (const Band& columns : bands(piece.b.first.columns, tile_columns_)) {
        for (Band rows : bands(std::min(most, m - row), tile_rows_)) {
          rows.first += row;
          if (rows.count != 0 && columns.count != 0) run_tiles(piece, rows, columns);
        }
      }
    }
  }

  void run_tiles(const BlockRun& piece, const Band& rows, const Band& columns) const {
    const Matrix a =
        piece.a.first.block(rows.first, 0, rows.size, piece.a.first.columns);
    const Matrix b = piece.b.first.block(0, columns.first, a.columns, columns.size);
    const Matrix out =
        piece.out.first.block(rows.first, columns.first, a.rows, b.columns);
    const int64_t row_bytes = b.columns * b.itemsize();
    const auto loop =
        kernels_.tiles[a.rows - 1]
                      [std::bit_width<uint64_t>((row_bytes - 1) / kernels_.narrowest)];

    // The loop itself takes the axis with the most tiles.
    Motion outer{piece.count, piece.a.step, piece.b.step, piece.out.step};
    Motion middle{columns.count, 0, row_bytes, out.columns * out.itemsize()};
    Motion inner{rows.count, a.rows * a.row_stride, 0, out.rows * out.row_stride};
    if (middle.count > inner.count) std::swap(middle, inner);
    if (outer.count > inner.count) std::swap(outer, inner);
    for (int64_t i = 0; i < outer.count; ++i) {
      for (int64_t j = 0; j < middle.count; ++j) {
        loop({.a = {a.data + i * outer.a + j * middle.a, a.row_stride, inner.a},
              .b = {b.data + i * outer.b + j * middle.b, b.row_stride, inner.b},
              .out = {out.data + i * outer.out + j * middle.out, out.row_stride,
                      inner.out},
              .a_column_stride = a.column_stride,
              .count = inner.count,
              .depth = a.columns,
              .b_row_bytes = row_bytes,
              .conjugates_a = a.is_conjugated,
              .conjugates_b = b.is_conjugated,
              .accumulates = piece.accumulates});
      }
    }
  }

  const ProductKernels& kernels_;
  int64_t tile_columns_;
  int64_t tile_rows_;
  bool takes_dots_;
  bool copies_right_;
  // The most in one piece.
  int64_t products_;
  int64_t columns_;
  int64_t depth_;
  int64_t pitch_;  ///< Between the rows of its copy.
  std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Multiplier> loop_multiplier(const Matrix& a, const Matrix& b,
                                            int64_t batch) {
  return std::make_unique<LoopMultiplier>(a, b, batch);
}

}  // namespace cx::cpu
