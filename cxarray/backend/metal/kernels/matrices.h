#pragma once

// How a thread finds the elements of a batch of matrices.

#include "cxarray/backend/metal/kernels/access.h"
#include "cxarray/backend/metal/kernels/matrix_grid.h"

namespace cx {
namespace msl {

/// What every entry function passes on.
struct MatrixThread {
  constant long* words;
  const device uchar* first;
  const device uchar* second;
  device uchar* output;
  uint group;  ///< Within the dispatch.
  uint local;  ///< Within the group. It counts through each SIMD-group in turn.
  uint threads;
};

inline Matrices matrices_of(MatrixThread self) {
  return *reinterpret_cast<constant Matrices*>(self.words);
}

template <typename Pass>
Pass matrix_pass_of(MatrixThread self) {
  return *reinterpret_cast<constant Pass*>(self.words + kMatrixPassStart);
}

/// Within the pass.
template <typename Index>
Index group_of(MatrixThread self) {
  return Index(matrices_of(self).first_group) + self.group;
}

/// `Index` is unsigned, so a negative step wraps round.
template <typename Index>
struct Matrix {
  const device uchar* bytes;
  Index offset;
  Index row_step;
  Index column_step;
  bool conjugates;
};

/// Matrices are numbered in C order over the batch.
template <int Operand, typename Index>
Matrix<Index> locate_matrix(MatrixThread self, Index number) {
  const Matrices matrices = matrices_of(self);
  Places<Index, kOperands, false> places = {};
  places = move_along(places, self.words + kBatchAxesStart, int(matrices.rank), number);
  return {Operand == kFirst ? self.first : self.second,
          Index(matrices.offsets[Operand]) + places.at[Operand],
          Index(matrices.row_steps[Operand]), Index(matrices.column_steps[Operand]),
          matrices.conjugates[Operand] != 0};
}

template <typename T, bool Aligned, typename Index>
T read_entry(Matrix<Index> matrix, Index row, Index column) {
  const Index offset =
      matrix.offset + row * matrix.row_step + column * matrix.column_step;
  return read_element<T, Aligned>(matrix.bytes + offset);
}

/// The dense array of results that starts so many bytes into the output.
template <typename T>
device T* results_at(MatrixThread self, long offset) {
  return reinterpret_cast<device T*>(self.output + (matrices_of(self).output + offset));
}

}  // namespace msl
}  // namespace cx
