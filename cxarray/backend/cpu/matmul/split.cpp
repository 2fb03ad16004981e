#include "cxarray/backend/cpu/matmul/split.h"

#include <algorithm>

#include "cxarray/backend/cpu/library.h"
#include "cxarray/backend/cpu/matmul/blas.h"
#include "cxarray/core/layout.h"
#include "cxarray/core/options.h"

namespace cx::cpu {
namespace {

// Costs count float32 multiply-adds within BLAS: some 30 billion a second on one core.
constexpr double kCostPerByte = 1;  ///< To bring an operand in, or a result out.
constexpr double kCostPerRepeatedByte = 4;  ///< To copy it for another chunk.
/// An integer takes two instructions at best, and some sizes have no SIMD multiply.
constexpr double kCostPerIntegerTerm = 4;
constexpr double kCostPerFusedAddition = 2;
/// How much longer than an ordinary chunk one may be. This makes it about 35 ms.
constexpr double kLongestChunk = 2048;

/// Cutting one chunk in two may add this fraction to the cost, divided by the number of
/// chunks so far. So only large products spread over many threads.
constexpr double kTolerance = 1.0 / 9;
/// But nearly every machine has a second core.
constexpr double kFirstTolerance = 1.0 / 4;
/// A chunk that would take more rounds than this is worth a cut at a fixed tolerance,
/// until there is one for every thread.
constexpr double kManyRounds = 8;
constexpr double kLongTolerance = 1.0 / 32;
/// Partial results cost an extra pass, so k is cut only if it is this many times
/// longer.
constexpr int64_t kSpanBias = 8;
/// But a vector times a matrix reads at memory speed only in rows about this long.
constexpr int64_t kLongRowBytes = 16 << 10;
constexpr int64_t kLeastSpan = 64;
constexpr double kMaxPartialElements = 1 << 20;
constexpr double kMaxPackedElements = 1 << 18;
/// BLAS kernels are fastest on extents that are multiples of this.
constexpr int64_t kRegisterBlock = 16;

int64_t halved(int64_t extent) {
  const int64_t half = divide_up(extent, 2);
  if (half < 2 * kRegisterBlock) return half;
  return divide_up(half, kRegisterBlock) * kRegisterBlock;
}

/// In floating point, since broadcast operands can make these overflow an int64.
double block_cost(Type type, double rows, double depth, double columns) {
  const double itemsize = static_cast<double>(size_of(type));
  const double per_term = is_inexact(type)
                              ? itemsize / sizeof(float) * (is_complex(type) ? 2 : 1)
                              : kCostPerIntegerTerm;
  const double moved = rows * depth + depth * columns + rows * columns;
  return per_term * rows * depth * columns + kCostPerByte * itemsize * moved;
}

double area(int64_t a, int64_t b) { return static_cast<double>(a) * b; }

}  // namespace

MatmulSplit::MatmulSplit(const MatmulShape& shape)
    : rows(shape.m), columns(shape.n), span(shape.k) {
  const double ordinary = kCostPerFusedAddition * tuning.chunk_work;
  const double longest = kLongestChunk * ordinary;
  const auto cost = [&](int64_t k) { return block_cost(shape.type, rows, k, columns); };
  const auto longer_side = [&]() -> int64_t& {
    return rows >= columns ? rows : columns;
  };
  // BLAS could not step from one row of the result to the next, in real numbers.
  if (shape.n > Blas::kMaxIndex / 2) rows = 1;

  // Make chunks for threads to share, while that is cheap. A cut across the longest
  // extent repeats the least movement of data.
  const double results = shape.batch * area(shape.m, shape.n);
  double count = shape.batch;
  for (double partials = results; cost(span) > ordinary; count *= 2) {
    const bool keeps_rows_long = rows == 1 && span >= kLeastSpan &&
                                 columns <= kLongRowBytes / size_of(shape.type);
    const bool cuts_k = (keeps_rows_long || span / kSpanBias >= longer_side()) &&
                        2 * partials <= kMaxPartialElements;
    int64_t& extent = cuts_k ? span : longer_side();
    const double repeated = kCostPerRepeatedByte * size_of(shape.type) *
                            area(rows, columns) * span / extent;
    const bool is_long =
        count < kMostLibraryWorkers && cost(span) > kManyRounds * longest;
    const double tolerance =
        count == 1 ? kFirstTolerance
                   : std::max(kTolerance / count, is_long ? kLongTolerance : 0);
    if (extent == 1 || repeated > cost(span) * tolerance) break;
    extent = halved(extent);
    if (cuts_k) partials *= 2;
  }

  // Whatever it costs, keep each chunk short and its packed blocks small.
  for (depth = span;;) {
    int64_t* extent = nullptr;
    if (shape.packs_left && area(rows, depth) > kMaxPackedElements) {
      extent = depth >= rows ? &depth : &rows;
    } else if (shape.packs_right && area(depth, columns) > kMaxPackedElements) {
      extent = depth >= columns ? &depth : &columns;
    } else if (shape.packs_result && area(rows, columns) > kMaxPackedElements) {
      extent = &longer_side();
    } else if (cost(depth) > longest ||
               std::max({rows, depth, columns}) > Blas::kMaxIndex) {
      extent = depth >= longer_side() ? &depth : &longer_side();
    }
    if (!extent || *extent == 1) break;
    *extent = halved(*extent);
  }

  const double fitting = ordinary / (cost(depth) + shape.call_cost);
  products = static_cast<int64_t>(std::clamp<double>(fitting, 1, shape.batch));

  runs = divide_up(shape.batch, products);
  row_blocks = divide_up(shape.m, rows);
  column_blocks = divide_up(shape.n, columns);
  spans = divide_up(shape.k, span);
  rounds = divide_up(span, depth);
}

}  // namespace cx::cpu
