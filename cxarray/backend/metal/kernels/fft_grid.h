#pragma once

// The constants of a pass of an FFT: `FftPass`, and then the axes that number its
// pieces, as `Places` reads them. Both the host and the kernels read this file.
//
// A pass transforms pieces of lines. The elements of a line have indices, and those of
// a piece have positions. A line that fits in a tile is one piece.

namespace cx {
namespace msl {

enum {
  kTileBytes = 32768,  ///< All of a threadgroup's memory.
  kLargestRadix = 13,
  kMostStages = 8,
  kUnitRoots = kMostStages * kLargestRadix,  ///< In a table of stages.
};

/// How memory holds the complex line that is transformed.
enum {
  kComplexLine,
  kRealLine,   ///< Without the imaginary parts.
  kRealPairs,  ///< Neighbours of a real line make one complex number.
  kHalfLine,   ///< Up to the middle, since the rest are their conjugates.
  /// As the half spectrum of the real line whose `kRealPairs` have this spectrum.
  kFoldedLine,
  kFilterLine,  ///< Not at all. It is ones, for `count` either side of index 0.
};

/// What multiplies an element as it is loaded or stored.
enum {
  kNoTwist,
  kTwiddleTwist,  ///< The root for its term times its piece's `kTurn`.
  kChirpTwist,    ///< Bluestein's factor for its index.
};

/// What `Places` finds for a piece: where its line is, and its first index there.
enum { kSourceLine, kTargetLine, kSourceIndex, kTargetIndex, kTurn, kPiecePlaces };

/// Where a pass loads or stores.
struct FftSide {
  long offset;  ///< Of the first line, in bytes.
  long step;    ///< From one element in memory to the next, in bytes.
  long stride;  ///< From one position to the next, in indices.
  long count;   ///< Indices from here on load as zero and are not stored.
  long period;  ///< The whole length of a half, folded or filter line.
  int form;
  int twist;
  int conjugates;
  /// So many neighbouring threads go along a piece. With none, they go across the tile.
  int team;
};

/// A table of the roots for each turn and term. With `bits`, a root is the product of
/// two entries. The fine ones come first, for the low bits of a turn, and are less one
/// so that their rounding hardly shows. Then comes a row of terms for each of the high
/// bits.
struct Twiddles {
  int terms;
  int bits;
  int turn_step;  ///< Among the fine entries, which lie as threads will read them.
  int term_step;
};

struct FftPass {
  FftSide source;
  FftSide target;
  Twiddles twiddles;
  long first;   ///< Of the pieces in this dispatch, within its pass.
  long pieces;  ///< In the whole pass.
  /// Of the roots that chirps and folds take: twice the length of the complex line.
  long half_order;
  int rank;
  int length;      ///< Of a piece.
  int width_bits;  ///< A tile has 2 to this power of pieces.
  int in_place;    ///< Whether the source is in the target's buffer.
  int convolves;   ///< Whether it multiplies by the filter and transforms again.
  int half_bits;   ///< Of the `Roots` of that order.
  int has_chirps;  ///< Whether a table holds Bluestein's factors.
  /// 2 to this power neighbouring pieces go through a stage of the next axis together.
  /// A piece's place among them is then its term for the twiddle.
  int cross_bits;
  int stages;
  int radices[kMostStages];
  float factor[2];  ///< These add up to what multiplies the results.
};

enum { kFftPassWords = sizeof(FftPass) / sizeof(long) };

}  // namespace msl
}  // namespace cx
