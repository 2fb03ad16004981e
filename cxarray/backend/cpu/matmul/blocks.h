#pragma once

// The blocks into which a matmul kernel is cut, and the ways to multiply them.

#include <cstddef>
#include <memory>

#include "cxarray/backend/cpu/matmul/split.h"
#include "cxarray/core/type.h"

namespace cx::cpu {

/// A matrix at any address, with any strides in bytes.
struct Matrix {
  std::byte* data;
  Type type;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
  bool is_conjugated = false;  ///< It stands for the conjugate of what is in memory.

  [[nodiscard]] int64_t itemsize() const { return size_of(type); }
  [[nodiscard]] bool has_contiguous_rows() const {
    return columns == 1 || column_stride == itemsize();
  }
  [[nodiscard]] Matrix transposed() const {
    return {data, type, columns, rows, column_stride, row_stride, is_conjugated};
  }
  [[nodiscard]] Matrix moved(int64_t bytes) const {
    return {data + bytes, type,          rows,         columns,
            row_stride,   column_stride, is_conjugated};
  }
  [[nodiscard]] Matrix block(int64_t row, int64_t column, int64_t block_rows,
                             int64_t block_columns) const {
    Matrix block = moved(row * row_stride + column * column_stride);
    block.rows = block_rows;
    block.columns = block_columns;
    return block;
  }
  /// The real (0) or imaginary (1) parts that are in memory.
  [[nodiscard]] Matrix part(int index) const {
    const Type real = real_of(type);
    return {
        data + index * size_of(real), real, rows, columns, row_stride, column_stride};
  }
  /// A matrix of this shape and type, with contiguous rows `pitch` bytes apart.
  [[nodiscard]] Matrix placed_at(std::byte* address, int64_t pitch) const {
    return {address, type, rows, columns, pitch, itemsize(), is_conjugated};
  }
};

/// Matrices of one layout, `step` bytes apart.
struct Stack {
  Matrix first;
  int64_t step = 0;

  [[nodiscard]] Matrix at(int64_t index) const { return first.moved(index * step); }
};

/// Copies the bytes of `count` matrices to ones with contiguous rows.
void copy_matrices(const Stack& from, const Stack& to, int64_t count);

/// Negates `count` aligned numbers of a floating type, `step` numbers apart.
void negate(std::byte* data, Type type, int64_t count, int64_t step);

/// `count` products `out = a @ b`. The rows of `out` are contiguous.
struct BlockRun {
  Stack a;
  Stack b;
  Stack out;
  int64_t count;
  bool accumulates;  ///< Add to `out`.
};

/// One way to compute the products of a kernel.
class Multiplier {
 public:
  virtual ~Multiplier() = default;

  /// Tells the split which blocks it copies, and what a call costs.
  virtual void describe(MatmulShape& shape) const = 0;
  /// Allocates scratch for each worker, under the graph lock.
  virtual void reserve(const MatmulSplit& split, int workers) = 0;
  virtual void multiply(const BlockRun& run, int worker) const = 0;
};

/// `a` and `b` are the first whole operands. `batch_stride_bits` has every bit that is
/// set in one of their batch strides, which tells whether the others are as aligned.
std::unique_ptr<Multiplier> blas_multiplier(const Matrix& a, const Matrix& b,
                                            int64_t batch_stride_bits);

/// Our own SIMD loops, which take every type. `batch` counts the products.
std::unique_ptr<Multiplier> loop_multiplier(const Matrix& a, const Matrix& b,
                                            int64_t batch);

}  // namespace cx::cpu
