// Matrix products, in three forms. matmul.cpp defines `Product`, and chooses the form.
//
// Tiles and blocks may cut k into parts. Each part then leaves its totals in the
// scratch, and `merge_parts` adds them as a tree.

#include "cxarray/backend/metal/kernels/matrices.h"
#include "cxarray/backend/metal/kernels/row_scaling.h"

// An array stays in registers only if every subscript is a constant.
#define CX_UNROLLED _Pragma("clang loop unroll(full)")

namespace cx {
namespace msl {

template <typename Product>
using TotalOf = TermOf<typename Product::Element>;

template <typename Product, typename Element, typename Index>
TermOf<Element> read_term(Matrix<Index> matrix, Index row, Index column) {
  const Element element = read_entry<Element, Product::kAligned>(matrix, row, column);
  return conjugate_if(matrix.conjugates, to_term(element));
}

/// In the whole batch.
template <typename Index>
Index count_results(MatrixThread self, ProductPass pass) {
  return Index(matrices_of(self).count) * Index(pass.rows[kFirst]) *
         Index(pass.rows[kSecond]);
}

template <typename Index>
Index result_number(ProductPass pass, Index matrix, Index row, Index column) {
  return matrix * Index(pass.rows[kFirst]) * Index(pass.rows[kSecond]) +
         row * Index(pass.result_steps[kFirst]) +
         column * Index(pass.result_steps[kSecond]);
}

template <typename Product, typename Index>
void deliver(MatrixThread self, device TotalOf<Product>* scratch, Index part,
             Index result, TotalOf<Product> total) {
  using Element = typename Product::Element;
  const ProductPass pass = matrix_pass_of<ProductPass>(self);
  if (pass.parts == 1) {
    results_at<Element>(self, 0)[result] = Element(to_element(total));
  } else {
    scratch[part * count_results<Index>(self, pass) + result] = total;
  }
}

/// Which tile or block, of which part of which product.
template <typename Index>
struct Piece {
  Index blocks[kOperands];
  Index part;
  Index matrix;
};

/// Neighbours take the same part of k, and so share what they read.
template <typename Index>
Piece<Index> locate_piece(ProductPass pass, Index number) {
  const Index strip = number / Index(pass.blocks[kSecond]);
  const Index layer = strip / Index(pass.blocks[kFirst]);
  const Index matrix = layer / Index(pass.parts);
  return {{strip - layer * Index(pass.blocks[kFirst]),
           number - strip * Index(pass.blocks[kSecond])},
          layer - matrix * Index(pass.parts),
          matrix};
}

// Tiles. A group brings kDepth columns of both operands at a time into threadgroup
// memory, and each thread keeps the sums of kBlock by kBlock results in registers.

/// A thread's share in reading one row of a tile.
template <typename Index>
struct Feeder {
  Matrix<Index> matrix;
  Index origin;  ///< The tile's first row.
  uint row;      ///< Within the tile.
  bool exists;   ///< Whether the matrix has that row.
  uint turn;     ///< It reads every `sharers`th column, from this one on.
  uint sharers;
};

/// Neighbouring threads read neighbouring memory, whichever way that runs.
template <typename Product, int Operand, typename Index>
Feeder<Index> make_feeder(MatrixThread self, ProductPass pass, Piece<Index> piece) {
  const uint rows = uint(Product::kBlock) << uint(pass.side_shift[Operand]);
  const uint sharers = self.threads / rows;
  const bool along_k = pass.runs_along_k[Operand] != 0;
  const uint row = along_k ? self.local / sharers : self.local % rows;
  const Index origin = piece.blocks[Operand] * rows;
  return {locate_matrix<Operand>(self, piece.matrix),
          origin,
          row,
          origin + row < Index(pass.rows[Operand]),
          along_k ? self.local % sharers : self.local / rows,
          sharers};
}

template <typename Product, typename Element, typename Index>
void survey_row(Feeder<Index> feeder, Index begin, Index end,
                threadgroup Exponents* surveys) {
  Exponents seen = no_exponents();
  for (Index i = begin + feeder.turn; feeder.exists && i < end; i += feeder.sharers) {
    seen = unite(seen, exponents_of(read_term<Product, Element>(
                           feeder.matrix, feeder.origin + feeder.row, i)));
  }
  surveys[feeder.row * feeder.sharers + feeder.turn] = seen;
}

template <typename Product>
Exponents surveyed(threadgroup Exponents* surveys, uint row, uint sharers) {
  Exponents seen = no_exponents();
  for (uint turn = 0; Product::kScales && turn < sharers; ++turn) {
    seen = unite(seen, surveys[row * sharers + turn]);
  }
  return seen;
}

/// Zeros stand for whatever is past the edge.
template <typename Product, typename Element, typename Index>
void feed_tile(Feeder<Index> feeder, Exponents exponents, Index begin, Index end,
               threadgroup ScaledOf<Element>* tile) {
  for (uint i = feeder.turn; i < Product::kDepth; i += feeder.sharers) {
    ScaledOf<Element> term = {};
    if (feeder.exists && begin + i < end) {
      term = to_scaled(read_term<Product, Element>(
                           feeder.matrix, feeder.origin + feeder.row, begin + i),
                       exponents);
    }
    tile[i * Product::kPitch + feeder.row] = term;
  }
}

/// One result straight from memory, for when scaling has failed it.
template <typename Product, typename Index>
CX_OUT_OF_LINE TotalOf<Product> unscaled_dot(Matrix<Index> a, Matrix<Index> b,
                                             Index row, Index column, Index begin,
                                             Index end) {
  auto sum = empty_sum(TotalOf<Product>());
  for (Index i = begin; i < end; ++i) {
    sum = add_product(sum, read_term<Product, typename Product::First>(a, row, i),
                      read_term<Product, typename Product::Second>(b, column, i));
    if ((i + 1) % Product::kRun == 0) sum = settle(sum);
  }
  return total_of(sum);
}

template <typename Sum, int Rows, int Columns>
struct Block {
  Sum sums[Rows][Columns];
};

template <int Rows, int Columns, typename Term>
Block<SumOf<Term>, Rows, Columns> empty_block() {
  Block<SumOf<Term>, Rows, Columns> block;
  CX_UNROLLED for (int i = 0; i < Rows * Columns; ++i) {
    block.sums[i / Columns][i % Columns] = empty_sum(Term());
  }
  return block;
}

template <typename Sum, int Rows, int Columns>
Block<Sum, Rows, Columns> settle_block(Block<Sum, Rows, Columns> block) {
  CX_UNROLLED for (int i = 0; i < Rows * Columns; ++i) {
    block.sums[i / Columns][i % Columns] = settle(block.sums[i / Columns][i % Columns]);
  }
  return block;
}

template <typename Product>
void multiply_tiles(MatrixThread self, device TotalOf<Product>* scratch,
                    threadgroup ScaledOf<typename Product::First>* a_tile,
                    threadgroup ScaledOf<typename Product::Second>* b_tile,
                    threadgroup Exponents* a_surveys,
                    threadgroup Exponents* b_surveys) {
  using Index = typename Product::Index;
  using First = typename Product::First;
  using Second = typename Product::Second;
  enum { kBlock = Product::kBlock };
  const ProductPass pass = matrix_pass_of<ProductPass>(self);
  const Piece<Index> piece = locate_piece(pass, group_of<Index>(self));
  const Index begin = piece.part * Index(pass.span);
  const Index end = scalar::smaller<Index>(begin + Index(pass.span), Index(pass.k));
  const Feeder<Index> a = make_feeder<Product, kFirst>(self, pass, piece);
  const Feeder<Index> b = make_feeder<Product, kSecond>(self, pass, piece);

  if (Product::kScales) {
    survey_row<Product, First>(a, begin, end, a_surveys);
    survey_row<Product, Second>(b, begin, end, b_surveys);
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  }
  const Exponents a_exponents = surveyed<Product>(a_surveys, a.row, a.sharers);
  const Exponents b_exponents = surveyed<Product>(b_surveys, b.row, b.sharers);

  const uint shift = uint(pass.side_shift[kSecond]);
  const uint top = (self.local >> shift) * kBlock;
  const uint left = (self.local & ((1u << shift) - 1)) * kBlock;
  const bool has_results = a.origin + top < Index(pass.rows[kFirst]) &&
                           b.origin + left < Index(pass.rows[kSecond]);
  auto block = empty_block<kBlock, kBlock, ScaledOf<typename Product::Element>>();
  for (Index start = begin; start < end; start += Product::kDepth) {
    feed_tile<Product, First>(a, a_exponents, start, end, a_tile);
    feed_tile<Product, Second>(b, b_exponents, start, end, b_tile);
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
    for (uint i = 0; has_results && i < Product::kDepth; ++i) {
      ScaledOf<Second> b_terms[kBlock];
      CX_UNROLLED for (uint c = 0; c < kBlock; ++c) {
        b_terms[c] = b_tile[i * Product::kPitch + left + c];
      }
      CX_UNROLLED for (uint r = 0; r < kBlock; ++r) {
        const ScaledOf<First> a_term = a_tile[i * Product::kPitch + top + r];
        CX_UNROLLED for (uint c = 0; c < kBlock; ++c) {
          block.sums[r][c] = add_product(block.sums[r][c], a_term, b_terms[c]);
        }
      }
    }
    if ((start + Product::kDepth) % Product::kRun == 0) block = settle_block(block);
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  }

  CX_UNROLLED for (uint i = 0; i < kBlock * kBlock; ++i) {
    const uint r = i / kBlock;
    const uint c = i % kBlock;
    const Index row = a.origin + top + r;
    const Index column = b.origin + left + c;
    if (row >= Index(pass.rows[kFirst]) || column >= Index(pass.rows[kSecond]))
      continue;
    const Exponents of_row = surveyed<Product>(a_surveys, top + r, a.sharers);
    const Exponents of_column = surveyed<Product>(b_surveys, left + c, b.sharers);
    TotalOf<Product> total = unscaled_total(block.sums[r][c], of_row, of_column);
    if (!is_trusted(block.sums[r][c], of_row, of_column)) {
      total = unscaled_dot<Product>(a.matrix, b.matrix, row, column, begin, end);
    }
    deliver<Product>(self, scratch, piece.part,
                     result_number(pass, piece.matrix, row, column), total);
  }
}

// Blocks, for products with few columns, which memory bounds. A thread sums kBlock by
// kColumns results straight from the operands. Rows, lanes and parts all interleave, so
// that neighbouring threads read neighbouring memory.

/// Leaves in the first of each `lanes` the sum of them all. Every thread must come.
template <typename Total>
Total add_lanes(Total total, uint lanes) {
  for (uint distance = lanes / 2; distance > 0; distance /= 2) {
    total = add_totals(total, shuffle_down(total, ushort(distance)));
  }
  return total;
}

template <typename Product>
void multiply_blocks(MatrixThread self, device TotalOf<Product>* scratch) {
  using Index = typename Product::Index;
  using First = typename Product::First;
  using Second = typename Product::Second;
  enum { kRows = Product::kBlock, kColumns = Product::kColumns };
  const ProductPass pass = matrix_pass_of<ProductPass>(self);
  const Index m = Index(pass.rows[kFirst]);
  const Index n = Index(pass.rows[kSecond]);
  const uint lanes = 1u << uint(pass.lane_shift);
  const uint lane = self.local & (lanes - 1);
  const Index position = group_of<Index>(self) * self.threads + self.local;
  const Piece<Index> piece = locate_piece(pass, position >> uint(pass.lane_shift));
  const bool is_idle = piece.matrix >= Index(matrices_of(self).count);
  const Matrix<Index> a = locate_matrix<kFirst>(self, piece.matrix);
  const Matrix<Index> b = locate_matrix<kSecond>(self, piece.matrix);
  const Index left = piece.blocks[kSecond] * kColumns;

  auto block = empty_block<kRows, kColumns, TotalOf<Product>>();
  const Index end = is_idle ? 0 : Index(pass.k);
  uint taken = 0;
  for (Index i = piece.part * lanes + lane; i < end; i += Index(pass.parts) * lanes) {
    TermOf<Second> b_terms[kColumns] = {};
    CX_UNROLLED for (uint c = 0; c < kColumns; ++c) {
      if (left + c < n) b_terms[c] = read_term<Product, Second>(b, left + c, i);
    }
    CX_UNROLLED for (uint r = 0; r < kRows; ++r) {
      const Index row = piece.blocks[kFirst] + r * Index(pass.blocks[kFirst]);
      if (row >= m) continue;
      const TermOf<First> a_term = read_term<Product, First>(a, row, i);
      CX_UNROLLED for (uint c = 0; c < kColumns; ++c) {
        block.sums[r][c] = add_product(block.sums[r][c], a_term, b_terms[c]);
      }
    }
    if (++taken % Product::kRun == 0) block = settle_block(block);
  }

  CX_UNROLLED for (uint i = 0; i < kRows * kColumns; ++i) {
    const uint r = i / kColumns;
    const uint c = i % kColumns;
    if (r >= m || c >= n) continue;  // All threads agree on this.
    const TotalOf<Product> total = add_lanes(total_of(block.sums[r][c]), lanes);
    const Index row = piece.blocks[kFirst] + r * Index(pass.blocks[kFirst]);
    if (is_idle || lane != 0 || row >= m || left + c >= n) continue;
    deliver<Product>(self, scratch, piece.part,
                     result_number(pass, piece.matrix, row, left + c), total);
  }
}

/// Each thread writes over the first total that it reads, which no other reads.
template <typename Product>
void merge_parts(MatrixThread self, device TotalOf<Product>* scratch) {
  using Index = typename Product::Index;
  const ProductPass pass = matrix_pass_of<ProductPass>(self);
  const Index results = count_results<Index>(self, pass);
  const Index position = group_of<Index>(self) * self.threads + self.local;
  const Index step = Index(pass.parts) * results;
  if (position >= step) return;
  TotalOf<Product> total = scratch[position];
  for (Index i = position + step; i < Index(pass.earlier_parts) * results; i += step) {
    const TotalOf<Product> next = scratch[i];
    total = add_totals(total, next);
  }
  const Index part = position / results;
  deliver<Product>(self, scratch, part, position - part * results, total);
}

// Small matrices. A group takes several products, with a thread for each element, so
// that a dense batch is read and written in order, and each element is converted once.

inline uint quotient(uint x, SmallDivisor divisor) {
  return (x * uint(divisor.reciprocal)) >> kReciprocalBits;
}

template <typename Product, typename Element, int Operand>
void stage_small(MatrixThread self, ProductPass pass, typename Product::Index number,
                 uint member, threadgroup TermOf<Element>* staged) {
  using Index = typename Product::Index;
  const Matrix<Index> matrix = locate_matrix<Operand>(self, number);
  const uint k = uint(pass.k);
  const bool along_k = pass.runs_along_k[Operand] != 0;
  for (uint i = member; i < uint(pass.rows[Operand]) * k; i += uint(pass.team.size)) {
    const uint slow = quotient(i, pass.fast_axes[Operand]);
    const uint fast = i - slow * uint(pass.fast_axes[Operand].size);
    const uint row = along_k ? slow : fast;
    const uint column = along_k ? fast : slow;
    staged[row * k + column] =
        read_term<Product, Element>(matrix, Index(row), Index(column));
  }
}

template <typename Product>
void multiply_small(MatrixThread self,
                    threadgroup TermOf<typename Product::First>* a_staged,
                    threadgroup TermOf<typename Product::Second>* b_staged) {
  using Index = typename Product::Index;
  using First = typename Product::First;
  using Second = typename Product::Second;
  using Element = typename Product::Element;
  const ProductPass pass = matrix_pass_of<ProductPass>(self);
  const uint m = uint(pass.rows[kFirst]);
  const uint n = uint(pass.rows[kSecond]);
  const uint k = uint(pass.k);
  const uint team = quotient(self.local, pass.team);
  const uint member = self.local - team * uint(pass.team.size);
  const Index number = group_of<Index>(self) * Index(pass.teams) + team;
  const bool works = team < uint(pass.teams) && number < Index(matrices_of(self).count);
  if (works) {
    a_staged += team * m * k;
    b_staged += team * n * k;
    stage_small<Product, First, kFirst>(self, pass, number, member, a_staged);
    stage_small<Product, Second, kSecond>(self, pass, number, member, b_staged);
  }
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);

  for (uint result = member; works && result < m * n; result += uint(pass.team.size)) {
    const uint row = quotient(result, pass.result_columns);
    const uint column = result - row * n;
    auto sum = empty_sum(TotalOf<Product>());
    for (uint i = 0; i < k; ++i) {
      const TermOf<First> a_term = a_staged[row * k + i];
      const TermOf<Second> b_term = b_staged[column * k + i];
      sum = add_product(sum, a_term, b_term);
    }
    results_at<Element>(self, 0)[number * (m * n) + result] =
        Element(to_element(total_of(sum)));
  }
}

}  // namespace msl
}  // namespace cx
