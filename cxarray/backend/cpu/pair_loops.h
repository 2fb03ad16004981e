#pragma once

// Loops for complex values that stay as they lie in memory: one plane of pairs, real
// part first. A few cheap ops take less time like this than splitting their operands
// into two planes and merging the result. They give the same bits.

#include "cxarray/backend/cpu/loops.h"

namespace cx::cpu {

/// Each takes a complex type.
struct PairLoops {
  /// Every complex operand or result of the loop is one plane. Null for most ops.
  MapLoop (*map)(Op op, Type type);
  /// From pairs to two planes, and back. The result must not be the operand's memory.
  MapLoop (*split)(Type type);
  MapLoop (*merge)(Type type);
};

}  // namespace cx::cpu
