#pragma once

#include <cstddef>
#include <cstdint>

#include "cxarray/core/type.h"

namespace cx::cpu {

/// Elements of an array, in rows and columns, and where they are in a tile's planes.
struct Rectangle {
  std::byte* memory;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;     ///< In bytes of `memory`.
  int64_t column_stride;  ///< In bytes of `memory`.
  int64_t pitch;          ///< Elements from one row to the next in the planes.
};

/// Moves a rectangle, and touches no other byte on either side. Only a complex type
/// uses `imag`.
using Transfer = void (*)(const Rectangle& rectangle, std::byte* real, std::byte* imag);

/// The data movement of one instruction set.
struct Transfers {
  Transfer (*load)(Type type);
  /// A streaming store bypasses the cache. Call `fence` before another thread reads.
  Transfer (*store)(Type type, bool streaming);
  void (*fence)();
};

}  // namespace cx::cpu
