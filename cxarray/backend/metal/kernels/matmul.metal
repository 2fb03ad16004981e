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

/// Neighbours in memory, which one access moves.
template <typename T, int Count>
struct Adjacent {
  T at[Count];
};

template <typename Product, int Count, typename Index>
void deliver_adjacent(MatrixThread self, device TotalOf<Product>* scratch, Index part,
                      Index first, Adjacent<TotalOf<Product>, Count> totals) {
  using Element = typename Product::Element;
  const ProductPass pass = matrix_pass_of<ProductPass>(self);
  if (pass.parts != 1) {
    *reinterpret_cast<device Adjacent<TotalOf<Product>, Count>*>(
        scratch + (part * count_results<Index>(self, pass) + first)) = totals;
    return;
  }
  Adjacent<Element, Count> elements;
  CX_UNROLLED for (int i = 0; i < Count; ++i) {
    elements.at[i] = Element(to_element(totals.at[i]));
  }
  *reinterpret_cast<device Adjacent<Element, Count>*>(results_at<Element>(self, 0) +
                                                      first) = elements;
}

template <typename Product, typename Index>
void deliver(MatrixThread self, device TotalOf<Product>* scratch, Index part,
             Index result, TotalOf<Product> total) {
  const Adjacent<TotalOf<Product>, 1> alone = {{total}};
  deliver_adjacent<Product, 1>(self, scratch, part, result, alone);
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

/// A thread's share in reading an operand's tile.
template <typename Index>
struct Feeder {
  Matrix<Index> matrix;
  Index origin;  ///< The tile's first row.
  Index end;     ///< The matrix has no row from here on.
  uint rows;     ///< In the tile.
  uint first_row;
  uint row_step;
  uint turn;  ///< It reads every `sharers`th column of its rows, from this one on.
  uint sharers;
};

/// Neighbouring threads read neighbouring memory, whichever way that runs.
template <typename Product, int Operand, typename Index>
Feeder<Index> make_feeder(MatrixThread self, ProductPass pass, Piece<Index> piece) {
  const uint rows = uint(Product::kBlock) << uint(pass.side_shift[Operand]);
  const bool along_k = pass.runs_along_k[Operand] != 0;
  const uint sharers = along_k ? uint(Product::kDepth) : self.threads / rows;
  return {locate_matrix<Operand>(self, piece.matrix),
          piece.blocks[Operand] * rows,
          Index(pass.rows[Operand]),
          rows,
          along_k ? self.local / sharers : self.local % rows,
          self.threads / sharers,
          along_k ? self.local % sharers : self.local / rows,
          sharers};
}

template <typename Product, typename Element, typename Index>
void survey_rows(Feeder<Index> feeder, Index begin, Index end,
                 threadgroup Exponents* surveys) {
  for (uint row = feeder.first_row; row < feeder.rows; row += feeder.row_step) {
    const bool exists = feeder.origin + row < feeder.end;
    Exponents seen = no_exponents();
    for (Index i = begin + feeder.turn; exists && i < end; i += feeder.sharers) {
      seen = unite(seen, exponents_of(read_term<Product, Element>(
                             feeder.matrix, feeder.origin + row, i)));
    }
    surveys[row * feeder.sharers + feeder.turn] = seen;
  }
}

/// The first sharer of each row takes in what the others have seen.
template <typename Index>
void unite_surveys(Feeder<Index> feeder, threadgroup Exponents* surveys) {
  if (feeder.turn != 0) return;
  for (uint row = feeder.first_row; row < feeder.rows; row += feeder.row_step) {
    Exponents seen = no_exponents();
    for (uint turn = 0; turn < feeder.sharers; ++turn) {
      seen = unite(seen, surveys[row * feeder.sharers + turn]);
    }
    surveys[row * feeder.sharers] = seen;
  }
}

template <typename Product>
Exponents surveyed(threadgroup Exponents* surveys, uint row, uint sharers) {
  if (!Product::kScales) return no_exponents();
  return surveys[row * sharers];
}

/// Zeros stand for whatever is past the edge.
template <typename Product, typename Element, typename Index>
void feed_tile(Feeder<Index> feeder, threadgroup Exponents* surveys, Index begin,
               Index end, threadgroup ScaledOf<Element>* tile) {
  for (uint row = feeder.first_row; row < feeder.rows; row += feeder.row_step) {
    const Exponents exponents = surveyed<Product>(surveys, row, feeder.sharers);
    for (uint i = feeder.turn; i < Product::kDepth; i += feeder.sharers) {
      ScaledOf<Element> term = {};
      if (feeder.origin + row < feeder.end && begin + i < end) {
        term = to_scaled(
            read_term<Product, Element>(feeder.matrix, feeder.origin + row, begin + i),
            exponents);
      }
      tile[i * Product::kPitch + row] = term;
    }
  }
}

/// From a thread's first column to its column `c`. Threads take `kAdjacent` columns in
/// turn, so that they store neighbouring memory. The group is 2^`shift` threads wide.
template <typename Product>
uint column_offset(uint c, uint shift) {
  const uint within = c % uint(Product::kAdjacent);
  return ((c - within) << shift) + within;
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
  enum { kBlock = Product::kBlock, kAdjacent = Product::kAdjacent };
  const ProductPass pass = matrix_pass_of<ProductPass>(self);
  const Piece<Index> piece = locate_piece(pass, group_of<Index>(self));
  const Index begin = piece.part * Index(pass.span);
  const Index end = scalar::smaller<Index>(begin + Index(pass.span), Index(pass.k));
  const Feeder<Index> a = make_feeder<Product, kFirst>(self, pass, piece);
  const Feeder<Index> b = make_feeder<Product, kSecond>(self, pass, piece);

  if (Product::kScales) {
    survey_rows<Product, First>(a, begin, end, a_surveys);
    survey_rows<Product, Second>(b, begin, end, b_surveys);
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
    unite_surveys(a, a_surveys);
    unite_surveys(b, b_surveys);
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  }

  const uint shift = uint(pass.side_shift[kSecond]);
  const uint top = (self.local >> shift) * kBlock;
  const uint left = (self.local & ((1u << shift) - 1)) * kAdjacent;
  const bool has_results = a.origin + top < a.end && b.origin + left < b.end;
  auto block = empty_block<kBlock, kBlock, ScaledOf<typename Product::Element>>();
  for (Index start = begin; start < end; start += Product::kDepth) {
    feed_tile<Product, First>(a, a_surveys, start, end, a_tile);
    feed_tile<Product, Second>(b, b_surveys, start, end, b_tile);
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
    for (uint i = 0; has_results && i < Product::kDepth; ++i) {
      ScaledOf<Second> b_terms[kBlock];
      CX_UNROLLED for (uint c = 0; c < kBlock; ++c) {
        b_terms[c] =
            b_tile[i * Product::kPitch + left + column_offset<Product>(c, shift)];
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

  CX_UNROLLED for (uint i = 0; i < kBlock * kBlock; i += kAdjacent) {
    const uint r = i / kBlock;
    const uint c = i % kBlock;
    const uint first = left + column_offset<Product>(c, shift);
    const Index row = a.origin + top + r;
    const Index column = b.origin + first;
    if (row >= a.end || column >= b.end) continue;
    const Index result = result_number(pass, piece.matrix, row, column);
    const bool is_whole = column + kAdjacent <= b.end;
    const Exponents of_row = surveyed<Product>(a_surveys, top + r, a.sharers);
    Adjacent<TotalOf<Product>, kAdjacent> totals = {};
    CX_UNROLLED for (uint j = 0; j < kAdjacent; ++j) {
      if (column + j >= b.end) continue;
      const Exponents of_column = surveyed<Product>(b_surveys, first + j, b.sharers);
      totals.at[j] = unscaled_total(block.sums[r][c + j], of_row, of_column);
      if (!is_trusted(block.sums[r][c + j], of_row, of_column)) {
        totals.at[j] =
            unscaled_dot<Product>(a.matrix, b.matrix, row, column + j, begin, end);
      }
      if (!is_whole)
        deliver<Product>(self, scratch, piece.part, result + j, totals.at[j]);
    }
    if (is_whole)
      deliver_adjacent<Product, kAdjacent>(self, scratch, piece.part, result, totals);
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
