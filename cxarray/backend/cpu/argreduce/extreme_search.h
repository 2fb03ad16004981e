#pragma once

#include <cstddef>
#include <cstdint>

#include "cxarray/core/type.h"

namespace cx::cpu {

/// Asks where each of some lines has its first NaN, or else its first greatest or least
/// element. Complex numbers go by real part, then imaginary part.
struct ExtremeSearch {
  Type type;
  bool wants_least;
  const std::byte* first;
  int64_t length;
  int64_t along;  ///< In bytes.
  int64_t lines;
  int64_t across;
  int64_t* positions;  ///< One for each line.
};

}  // namespace cx::cpu
