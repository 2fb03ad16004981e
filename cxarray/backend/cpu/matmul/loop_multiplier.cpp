// Products through our own SIMD loops: cuts blocks into pieces that stay in cache, and
// those into tiles that stay in registers.

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/matmul/blocks.h"
#include "cxarray/backend/cpu/matmul/loops.h"
#include "cxarray/backend/cpu/scratch.h"
#include "cxarray/core/layout.h"
#include "cxarray/ops/product.h"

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
constexpr int64_t kRowsWorthCopy = 48;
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
      : kernels_(instruction_set().product_loops().find(a.type, b.type,
                                                        a.columns <= kChainedDepth)),
        takes_dots_(kernels_.dots && b.columns == 1 && a.columns >= kLeastDot &&
                    (a.has_contiguous_rows() || a.rows == 1)) {
    takes_dots_ ? plan_dots(a, b, batch) : plan_tiles(a, b, batch);
  }

  void describe(MatmulShape& shape) const override {
    shape.call_cost = kCostPerProduct;
  }

  void reserve(const MatmulSplit& /*split*/, int workers) override {
    if (scratch_bytes_ == 0) return;
    for (int i = 0; i < workers; ++i) scratch_.emplace_back(scratch_bytes_);
  }

  void multiply(const BlockRun& run, int worker) const override {
    std::byte* const scratch = scratch_.empty() ? nullptr : scratch_[worker].data();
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
  void plan_dots(const Matrix& a, const Matrix& b, int64_t batch) {
    columns_ = 1;
    depth_ = std::min(kResidentBytes / b.itemsize(), b.rows);
    copies_left_ = !a.has_contiguous_rows();
    copies_right_ = a.type != b.type || b.row_stride != b.itemsize();
    if (copies_left_ || copies_right_)
      scratch_bytes_ = 2 * padded(depth_ * b.itemsize());
    products_ = a.rows == 1 && scratch_bytes_ == 0 ? batch : 1;
  }

  void plan_tiles(const Matrix& a, const Matrix& b, int64_t batch) {
    const int64_t itemsize = b.itemsize();
    tile_columns_ = (kernels_.narrowest << (ProductKernels::kWidths - 1)) / itemsize;
    tile_rows_ = 2 * b.columns > tile_columns_ ? kernels_.most_wide_rows
                                               : ProductKernels::kMostRows;
    // With few terms the time goes into writing the result, which wants long rows.
    const int64_t row_bytes =
        b.rows <= kStreamedRows ? kResidentBytes / 2 : kPieceRowBytes;
    columns_ = std::min(b.columns, row_bytes / itemsize);
    depth_ =
        std::clamp(kResidentBytes / (columns_ * itemsize), kPieceDepth, kMostDepth);
    copies_right_ =
        !b.has_contiguous_rows() ||
        (a.rows >= kRowsWorthCopy && b.columns > tile_columns_ &&
         b.rows > kStreamedRows && b.rows * columns_ > kResidentBytes / itemsize);
    if (a.rows <= tile_rows_ && !copies_right_ && b.columns > columns_) {
      // The right operand is read just once, and the result is what stays in cache.
      columns_ = std::min(b.columns, kResidentBytes / itemsize / a.rows);
      depth_ = kStreamedRows;
    }
    depth_ = std::min(depth_, b.rows);

    const double elements =
        1.0 * a.rows * a.columns + 1.0 * b.rows * b.columns + 1.0 * a.rows * b.columns;
    const double fitting =
        kResidentBytes / (elements * std::max(a.itemsize(), itemsize));
    products_ = static_cast<int64_t>(std::clamp<double>(fitting, 1, batch));
    if (!copies_right_) return;
    pitch_ = std::min(columns_, tile_columns_) * itemsize;
    copy_bytes_ = divide_up(columns_, tile_columns_) * depth_ * pitch_;
    scratch_bytes_ = products_ * copy_bytes_;
  }

  void by_dots(const BlockRun& piece, std::byte* scratch) const {
    Matrix a = piece.a.first;
    Matrix b = piece.b.first;
    const int64_t a_bytes = a.columns * a.itemsize();
    if (copies_left_) {
      const Matrix copy = a.placed_at(scratch + scratch_bytes_ / 2, a_bytes);
      copy_matrices({a}, {copy}, 1);
      a = copy;
    }
    if (copies_right_) {
      const int64_t parts = b.itemsize() / a.itemsize();
      const Matrix planes{b.data, a.type, parts, b.rows, a.itemsize(), b.row_stride};
      copy_matrices({planes}, {planes.placed_at(scratch, a_bytes)}, 1);
      b.data = scratch;
    }
    // Either a matrix meets one vector, or each product is one dot.
    const bool is_batch = piece.count > 1;
    kernels_.dots({.a = a.data,
                   .a_step = is_batch ? piece.a.step : a.row_stride,
                   .b = b.data,
                   .b_step = is_batch ? piece.b.step : 0,
                   .out = piece.out.first.data,
                   .out_step = is_batch ? piece.out.step : piece.out.first.row_stride,
                   .count = is_batch ? piece.count : a.rows,
                   .a_bytes = a_bytes,
                   .conjugates_a = a.is_conjugated,
                   .conjugates_b = b.is_conjugated,
                   .accumulates = piece.accumulates});
  }

  /// Copies the right operands in strips, each as wide as a tile and contiguous. Rows
  /// that lie a power of two apart would compete for a few sets of the cache.
  Stack in_strips(const Stack& b, int64_t count, std::byte* scratch) const {
    const bool is_shared = b.step == 0;
    const Stack copies{b.first.placed_at(scratch, pitch_), is_shared ? 0 : copy_bytes_};
    for (int64_t column = 0; column < b.first.columns; column += tile_columns_) {
      const Matrix strip = b.first.block(
          0, column, b.first.rows, std::min(tile_columns_, b.first.columns - column));
      copy_matrices({strip, b.step}, {strip.placed_at(scratch, pitch_), copies.step},
                    is_shared ? 1 : count);
      scratch += depth_ * pitch_;
    }
    return copies;
  }

  void by_tiles(BlockRun piece, std::byte* scratch) const {
    if (copies_right_) piece.b = in_strips(piece.b, piece.count, scratch);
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
    // From one column of the right operand to the next, in steps of a whole tile.
    const int64_t column_step = piece.b.first.itemsize() * (copies_right_ ? depth_ : 1);
    const Matrix b = piece.b.first.moved(columns.first * column_step)
                         .block(0, 0, a.columns, columns.size);
    const Matrix out =
        piece.out.first.block(rows.first, columns.first, a.rows, b.columns);
    const int64_t row_bytes = b.columns * b.itemsize();
    const auto loop =
        kernels_.tiles[a.rows - 1]
                      [std::bit_width<uint64_t>((row_bytes - 1) / kernels_.narrowest)];

    // The loop itself takes the axis with the most tiles.
    Motion outer{piece.count, piece.a.step, piece.b.step, piece.out.step};
    Motion middle{columns.count, 0, b.columns * column_step,
                  out.columns * out.itemsize()};
    Motion inner{rows.count, a.rows * a.row_stride, 0, out.rows * out.row_stride};
    const bool writes_rows =
        a.columns <= kStreamedRows && middle.count >= kStreamedRows;
    if (middle.count > inner.count || writes_rows) std::swap(middle, inner);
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
  bool takes_dots_;
  bool copies_left_ = false;
  bool copies_right_ = false;
  int64_t tile_columns_ = 0;
  int64_t tile_rows_ = 0;
  // The most in one piece.
  int64_t products_ = 0;
  int64_t columns_ = 0;
  int64_t depth_ = 0;
  int64_t pitch_ = 0;       ///< Between the rows of a strip.
  int64_t copy_bytes_ = 0;  ///< In the strips of one product.
  int64_t scratch_bytes_ = 0;
  std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Multiplier> loop_multiplier(const Matrix& a, const Matrix& b,
                                            int64_t batch) {
  return std::make_unique<LoopMultiplier>(a, b, batch);
}

}  // namespace cx::cpu
