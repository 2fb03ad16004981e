#pragma once

// The SIMD loops of the FFT.
//
// Most work on a *group*: as many lines as a register has lanes, one in each, so that
// lines never mix. A *term* of a group is a register of real parts and one of imaginary
// parts. A *word* is a float or a double, and a table's roots are pairs of words.

#include <cstddef>
#include <cstdint>

namespace cx::cpu {

/// The largest prime that has a butterfly. Beyond it, a convolution is quicker.
inline constexpr int64_t kLargestRadix = 97;

/// Which of a group's lines, or of a line's neighbouring elements, a lane holds. In
/// this order no word crosses 16 bytes as pairs are split, which x86 would be slow to
/// do.
[[gnu::always_inline]] constexpr int fft_item_in(int lane, int lanes, int word_bytes) {
  const int pairs = 8 / word_bytes;
  return lane / pairs % 2 * (lanes / 2) + lane / (2 * pairs) * pairs + lane % pairs;
}

/// Splits each run of `radix * span` terms into `radix` runs, in place.
struct FftPass {
  int64_t radix;
  int64_t span;  ///< 1 in the last pass.
  /// Powers 0 to `radix - 1` of the root of order `radix`, and then for each j from 1
  /// to `span - 1`, powers j, 2 j, ... `(radix - 1) j` of that of order `radix * span`.
  const std::byte* roots;
};

/// A line in memory, at any alignment. A real one is read as pairs of neighbours.
struct FftLine {
  std::byte* start = nullptr;
  int64_t step = 0;  ///< Bytes from one pair of words to the next.
  int64_t part = 0;  ///< Bytes from the first word of a pair to the second.
  /// The two change places in transit. Doing so at both ends inverts a transform.
  bool swapped = false;
};

/// Lines that fill one group or several.
struct FftBlock {
  FftLine line;
  const int64_t* offsets;  ///< Of each line from `line`.
  int64_t lines;
  int64_t words;  ///< In each line.
  std::byte* groups;
  int64_t pitch;  ///< Bytes from one group to the next.
};

/// What dense lines need, to be each a group. See rows.h.
struct FftRows {
  const FftPass* first;
  const FftPass* end;
  const int32_t* order;
  const std::byte* twiddles;
  double scale;
};

/// Bluestein's algorithm for a group. See line.h.
struct FftConvolution {
  const FftPass* first;
  const FftPass* end;
  int64_t given;  ///< The terms of the input, and then those of the result.
  int64_t needed;
  const std::byte* chirp;
  const std::byte* filter;  ///< In digit-reversed order.
};

/// Memory that will be wanted soon. Butterflies fetch it a little at a time, so that
/// the wait overlaps their arithmetic.
struct FftLookahead {
  uintptr_t next = 0;
  uintptr_t end = 0;
  uintptr_t to_output = 0;  ///< From an address of the input.
};

/// A transform of even length on real data, by way of a complex one of `half` of it.
struct FftFolding {
  int64_t half;
  bool to_real;    ///< Its complex terms come out swapped, ready for an inverse.
  bool conjugate;  ///< Whether the Hermitian side stands for its conjugate.
};

/// Where there is an `order`, term k of the group is at position `order[k]`.
struct FftPrecision {
  int64_t word_bytes;
  int64_t lanes;
  /// Whether there are registers enough for the twiddles of a butterfly of radix 8.
  bool prefers_eights;

  void (*load)(const FftBlock& block);
  void (*store)(const FftBlock& block, const int32_t* order, double scale);
  /// These two take whole groups of complex lines that lie side by side, and do a pass
  /// on the way. It rounds as it does in `transform`.
  void (*load_columns)(const FftBlock& block, const FftPass& first);
  void (*store_columns)(const FftBlock& block, const FftPass& last,
                        const int32_t* order, double scale);

  /// Takes `length` terms through a range of the passes. All of them leave the terms in
  /// digit-reversed order.
  void (*transform)(const FftPass* first, const FftPass* end, std::byte* group,
                    int64_t length, FftLookahead& ahead);
  /// Does every pass on real terms, where every radix is odd. It skips the results
  /// whose first nonzero digit is past half of its radix.
  void (*transform_real)(const FftPass* first, const FftPass* end, std::byte* group,
                         FftLookahead& ahead);
  /// Multiplies position `a * fine + b` by `factors[b]`, and if a is not 0, by
  /// `factors[fine + a - 1]`. Those are terms too.
  void (*twiddle)(std::byte* group, int64_t count, const std::byte* factors,
                  int64_t fine);
  /// Transforms by Bluestein's algorithm, and leaves the terms in natural order.
  void (*convolve)(const FftConvolution& convolution, std::byte* group,
                   FftLookahead& ahead);
  /// Goes between `half` complex terms and `half + 1` Hermitian ones. Root k - 1 is
  /// `-i exp(-pi i k / half)`.
  void (*fold)(const FftFolding& folding, const std::byte* from, const int32_t* order,
               std::byte* to, const std::byte* roots);

  /// Makes the n terms whose transform `end_odd` needs, from n real words or, if
  /// `to_real`, from `n / 2 + 1` terms. The new ones have no imaginary part.
  void (*begin_odd)(int64_t n, bool to_real, bool conjugate, const std::byte* from,
                    std::byte* to);
  /// A negative position is the complement of where the term's conjugate is.
  void (*end_odd)(int64_t n, bool to_real, bool conjugate, const std::byte* from,
                  const int32_t* order, std::byte* to);

  // These work along one line, of which they fill the lanes with neighbours.

  void (*transform_rows)(const FftBlock& from, const FftBlock& to, const FftRows& rows,
                         FftLookahead& ahead);
  /// Writes `count` products. If `real`, only the first word of each pair is read.
  void (*modulate_line)(FftLine from, bool real, FftLine to, int64_t count,
                        const std::byte* roots, double scale);
  /// Does `count` terms of `fold` after term `first`, with their mirror images, and
  /// term 0 if that is `first`. Each root is multiplied by the one at `shift`.
  void (*fold_line)(const FftFolding& folding, FftLine from, FftLine to, int64_t first,
                    int64_t count, const std::byte* roots, const std::byte* shift,
                    double scale);

  [[nodiscard]] int64_t pair_bytes() const { return 2 * word_bytes; }
  [[nodiscard]] int64_t term_bytes() const { return lanes * pair_bytes(); }
};

struct FftLoops {
  FftPrecision floats;
  FftPrecision doubles;
};

}  // namespace cx::cpu
