#pragma once

#include <cstddef>
#include <cstdint>

#include "cxarray/core/type.h"
#include "cxarray/ops/row.h"

namespace cx::cpu {

/// The widest vector of any instruction set. No loop touches more of a plane at once.
inline constexpr size_t kVectorBytes = 64;

/// A run of real elements. A complex value takes two planes, real part first.
///
/// The element at byte offset `i` is at `data + (i & mask)`. So a mask of zero makes
/// the plane uniform: kVectorBytes of one repeated element stand for any number.
/// `data` need not be aligned. A boolean is a byte: any nonzero one reads as true,
/// and true is written as 1.
struct Plane {
  std::byte* data;
  size_t mask;
};

inline constexpr size_t kVarying = ~size_t{0};

/// Applies one op to `count` elements.
///
/// `slots` indexes `planes`: the result's planes first, then each operand's. The
/// count is rounded up to whole vectors, so every plane must extend to a multiple of
/// kVectorBytes. A result's mask is ignored. It may be the same memory as an operand
/// with elements of its size, since each vector is read before it is written.
using MapLoop = void (*)(const Plane* planes, const uint16_t* slots, size_t count);

/// The slots of a loop whose planes are listed as it takes them.
inline constexpr uint16_t kSlotsInOrder[2 * (kMaxArity + 1)] = {0, 1, 2, 3, 4, 5, 6, 7};
/// Those of up to three real values, in a list that has two planes for each.
inline constexpr uint16_t kRealSlots[] = {0, 2, 4};

/// Combines each of `rows` consecutive runs of `columns >= 1` elements into one.
///
/// `slots` holds the result's planes, then the operand's, which is not uniform. It
/// may read kVectorBytes past the last run, and writes exactly `rows` elements. The
/// order of combination depends on `columns` and the instruction set alone.
using FoldLoop = void (*)(const Plane* planes, const uint16_t* slots, size_t rows,
                          size_t columns);

/// Combines `rows >= 1` consecutive runs of `columns` elements with a row of totals,
/// one after another.
///
/// `slots` is as for a binary MapLoop: the new totals, the old ones and the rows. None
/// is uniform. It may read kVectorBytes past each, and writes whole vectors.
using RowsLoop = FoldLoop;

/// The arithmetic of one instruction set. A lookup gives null where there is no loop.
struct Loops {
  MapLoop (*map)(Op op, Type loop);
  MapLoop (*cast)(Type from, Type to);  ///< Every pair but complex to not complex.
  FoldLoop (*fold)(Op op, Type loop);   ///< Every reorderable op.
  RowsLoop (*rows)(Op op, Type loop);   ///< The same, on real types.
};

}  // namespace cx::cpu
