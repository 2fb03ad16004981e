#pragma once

// How a thread finds the elements of a line.

#include "cxarray/backend/metal/kernels/access.h"
#include "cxarray/backend/metal/kernels/line_grid.h"

namespace cx {
namespace msl {

inline Lines lines_of(constant long* words) {
  return *reinterpret_cast<constant Lines*>(words);
}

template <typename Pass>
Pass pass_of(constant long* words) {
  return *reinterpret_cast<constant Pass*>(words + kPassStart);
}

template <typename Index>
Index least(Index a, Index b) {
  return a < b ? a : b;
}

/// Byte offsets in each array. `Index` is unsigned, so a negative step wraps round.
template <typename Index>
struct Line {
  Places<Index, kLineArrays, false> start;
  Index steps[kLineArrays];
};

/// Lines are numbered in C order over the other axes.
template <typename Index>
Line<Index> locate_line(constant long* words, Lines lines, Index number) {
  Line<Index> line;
  for (int i = 0; i < kLineArrays; ++i) {
    line.start.at[i] = Index(lines.offsets[i]);
    line.steps[i] = Index(lines.steps[i]);
  }
  line.start = move_along(line.start, words + kAxesStart, int(lines.rank), number);
  return line;
}

template <int Array, typename Index>
Index offset_in(Line<Index> line, Index position) {
  return line.start.at[Array] + position * line.steps[Array];
}

}  // namespace msl
}  // namespace cx
