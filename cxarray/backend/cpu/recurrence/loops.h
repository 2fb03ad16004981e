#pragma once

#include <cstddef>
#include <cstdint>

#include "cxarray/core/type.h"

namespace cx::cpu {

/// A piece of each of some lines of `h = a * h + b`.
struct RecurrenceBlock {
  struct Operand {
    std::byte* first;
    int64_t along;  ///< In bytes.
    int64_t across;
  };

  Operand a;
  Operand b;
  Operand h;  ///< It may be `a` or `b`.
  int64_t length;
  int64_t lines;
  bool continues;  ///< Whether `h` has an element before each piece.
};

struct RecurrenceLoops {
  /// It rounds as the ops multiply and add do, whatever the strides are.
  using Solve = void (*)(const RecurrenceBlock& block);
  /// Lines that do not lie side by side go this many at a time. Each is three streams
  /// from memory, so more would only thrash the cache.
  static constexpr int kLinesAtOnce = 4;

  Solve (*find)(Type type);
};

}  // namespace cx::cpu
