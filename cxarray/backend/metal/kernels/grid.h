#pragma once

// Read by both the host and the kernels, to both of which a long has 64 bits.

namespace cx {
namespace msl {

/// The start of a fused kernel's constants. The words after it hold each scalar (two
/// words), each array's first offset, and then the axes, as `Places` reads them.
struct Grid {
  long first;      ///< Of the threads in this dispatch, within its pass.
  long threads;    ///< In the whole pass.
  long kept_rank;  ///< The axes that are not reduced come first.
  long reduced_rank;
  long kept;        ///< How many results a reduction has.
  long length;      ///< How many elements or partial totals make each of them.
  long parts;       ///< How many partial totals this pass leaves for each.
  long lanes;       ///< The threads that share a part of a row: a power of two.
  long begin;       ///< An ordered reduction takes `span` elements from here.
  long span;        ///< The elements in a part of a row.
  long source;      ///< Where the scratch holds the totals that it takes up, or -1.
  long target;      ///< Where the scratch takes its totals, or -1 if they are final.
  long width_bits;  ///< A tile of a map is 2 to this power elements wide.
  long zero;        ///< Always, which the compiler cannot know.
};

enum {
  kGridWords = sizeof(Grid) / sizeof(long),
  kSimdLanes = 32,
  kLineBytes = 64,      ///< Neighbouring threads should use so much memory together.
  kGroupThreads = 256,  ///< At most.
  kBanks = 32,          ///< Of threadgroup memory.
  /// A thread adds so many elements in turn, and then adds those sums pairwise.
  kSerialRun = 8,
  kPairwiseLevels = 10,
  kLongestRun = kSerialRun << (kPairwiseLevels - 1),
};

}  // namespace msl
}  // namespace cx
