#pragma once

// The constants of the kernels that work on batches of matrices: `Matrices`, then a
// pass, then the batch axes as `Places` reads them. Both the host and the kernels read
// this file.

namespace cx {
namespace msl {

enum { kFirst, kSecond, kOperands };

/// Offsets and steps are in bytes.
struct Matrices {
  long first_group;  ///< Of this dispatch, within its pass.
  long count;        ///< In the batch.
  long rank;         ///< How many axes the batch has.
  long output;       ///< The offset of the results.
  long offsets[kOperands];
  long row_steps[kOperands];
  long column_steps[kOperands];
  long conjugates[kOperands];
};

/// A size of at most 256, by which a multiplication divides a number below 256.
struct SmallDivisor {
  long size;
  long reciprocal;  ///< Rounded up, in units of 2^-kReciprocalBits.
};

/// The second operand of a product comes transposed, so that each operand's rows run
/// along k.
struct ProductPass {
  long rows[kOperands];  ///< m and n.
  long k;
  long result_steps[kOperands];  ///< From row to row of each operand, in elements.
  long runs_along_k[kOperands];  ///< Whether memory does, rather than across the rows.
  long blocks[kOperands];        ///< Into how many tiles or blocks the rows are cut.
  long parts;                    ///< How many totals this pass leaves for each result.

  // Tiles
  long span;                   ///< Of k, in each part.
  long side_shift[kOperands];  ///< A group is 2 to this power threads high, and wide.

  // Blocks
  long lane_shift;  ///< 2 to this power threads share a part.

  // Merges
  long earlier_parts;

  // Small matrices
  long teams;                         ///< In a group. Each takes one product.
  SmallDivisor team;                  ///< Its threads.
  SmallDivisor fast_axes[kOperands];  ///< The extent along which memory runs.
  SmallDivisor result_columns;
};

struct FactorPass {
  long n;
  long teams;          ///< In a group. Each has n threads, and takes one matrix.
  long sides;          ///< How many right-hand sides a matrix has.
  long span;           ///< How many of them one team takes.
  long parts;          ///< How many teams therefore factor each matrix.
  long is_variant;     ///< Whether it is inv rather than solve, or slogdet than det.
  long second_result;  ///< Its offset from the first.
};

enum {
  kMatrixPassStart = sizeof(Matrices) / sizeof(long),
  kBatchAxesStart = kMatrixPassStart + sizeof(ProductPass) / sizeof(long),
  kReciprocalBits = 16,
  kTileSideThreads = 16,  ///< At most.
  kLongestTileSpan = 1 << 14,
  kLargestFactored = 32,
  /// The elements of all the matrices that a group factors, which fill 24 KB if they
  /// are complex.
  kFactoredElements = kLargestFactored * kLargestFactored,
};

}  // namespace msl
}  // namespace cx
