#pragma once

#include <cstddef>
#include <cstdint>

#include "cxarray/core/type.h"

namespace cx::cpu {

/// Where the planes of one value start. Only a complex type uses `imag`.
struct Parts {
  std::byte* real;
  std::byte* imag;

  [[nodiscard]] Parts operator+(int64_t bytes) const {
    return {real + bytes, imag + bytes};
  }
};

/// Elements of an array, in rows and columns, and where they are in a tile's planes.
struct Rectangle {
  int64_t offset;  ///< Of the first element, in bytes of the array.
  int64_t first;   ///< Its index in the planes.
  int64_t rows;
  int64_t columns;
  int64_t row_stride;  ///< In bytes of the array.
  int64_t column_stride;
  int64_t pitch;  ///< Elements from one row to the next in the planes.
  /// If these are set, an element is at `offset` plus those of its row and its column.
  /// There are then at least four columns, `row_stride` means nothing, and
  /// `column_stride` may be kUneven.
  const int64_t* row_offsets = nullptr;
  const int64_t* column_offsets = nullptr;

  static constexpr int64_t kUneven = INT64_MIN;
};

/// Moves a rectangle, and writes no other byte. A load may read between a row's
/// elements.
using Transfer = void (*)(const Rectangle& rectangle, std::byte* array, Parts planes);

/// A result this large would push its inputs, and itself, out of the cache.
inline constexpr int64_t kStreamingBytes = 16 << 20;

/// The data movement of one instruction set.
struct Transfers {
  Transfer (*load)(Type type);
  /// A streaming store bypasses the cache. Call `fence` before another thread reads.
  Transfer (*store)(Type type, bool streaming);
  void (*fence)();
  /// The same for a complex type whose parts stay side by side, in the `real` plane.
  Transfer (*load_pairs)(Type type);
  Transfer (*store_pairs)(Type type, bool streaming);
};

}  // namespace cx::cpu
