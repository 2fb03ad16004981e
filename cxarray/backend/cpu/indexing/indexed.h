#pragma once

// Moves to and from elements at arbitrary places in a table.

#include "cxarray/backend/cpu/transfers.h"
#include "cxarray/core/element.h"
#include "cxarray/ops/row.h"

namespace cx::cpu {

/// Consecutive int64s. They may be a user's indices where they lie, and so unaligned.
class Int64s {
 public:
  Int64s(const void* first = nullptr) : first_(static_cast<const std::byte*>(first)) {}

  [[nodiscard]] const std::byte* address(int64_t i) const {
    return first_ + i * sizeof(int64_t);
  }
  int64_t operator[](int64_t i) const { return read_element<int64_t>(address(i)); }
  void operator+=(int64_t count) { first_ = address(count); }

 private:
  const std::byte* first_;
};

/// Loads a tile's planes from byte offsets.
using IndexedTransfer = void (*)(std::byte* array, Int64s offsets, int64_t count,
                                 Parts planes);

IndexedTransfer gather_loop(Type type);

/// Places in a table, and as many evenly spaced elements outside it.
struct Run {
  std::byte* table;
  Int64s positions;
  int64_t scale;  ///< The bytes from one position to the next.
  int64_t count;
  Parts elements;  ///< Planes, or what `parts_of` gives.
  int64_t stride;
  /// Each place is a row of so many neighbours. Outside the table they are `row_step`
  /// apart, which is their size or zero, and are not in planes.
  int64_t row = 1;
  int64_t row_step = 0;
  bool prefetches = false;

  [[nodiscard]] std::byte* place(int64_t i) const {
    return table + positions[i] * scale;
  }
};

/// Elements as an array holds them.
inline Parts parts_of(std::byte* first, Type type) {
  return {first, first + size_of(real_of(type))};
}

/// Whether a table outgrows a core's own caches, so that prefetching pays.
inline bool is_far(int64_t table_bytes) { return table_bytes > 768 << 10; }

/// Takes the places in order, so that of two writes to one the later counts.
using RunLoop = void (*)(const Run& run);

/// Copies from the table to elements that are dense. A streaming loop may bypass the
/// cache, as a streaming Transfer does.
RunLoop take_loop(Type type, bool streaming);

/// `place = op(place, element)`, or with "copy" just the element. Null for all but the
/// commonest ops.
RunLoop scatter_loop(Op op, Type type);

/// Two ways for threads to share a scatter, and yet keep each element's updates in
/// order. Neither takes a run with rows.
struct SharedScatter {
  /// Applies the updates of the pages that fall to one of two or more owners.
  void (*apply_own)(const Run& run, uint32_t owner, uint32_t owners);

  /// Writes the updates from `end` on, for another thread to apply. Gives the new end.
  std::byte* (*post)(const Run& run, std::byte* end);
  void (*apply_posted)(const std::byte* begin, const std::byte* end, bool prefetches);
  int64_t update_bytes;
};

/// For the ops that have a `scatter_loop`.
SharedScatter shared_scatter(Op op, Type type);

}  // namespace cx::cpu
