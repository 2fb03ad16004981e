#pragma once

// A gather is a load of a fused kernel, from wherever one of its values says.

#include "cxarray/backend/metal/kernels/access.h"

namespace cx {
namespace msl {

/// In bytes from the start of a table's buffer.
struct TableBounds {
  long origin;  ///< What the table's place is relative to.
  long last;    ///< Where the last element that fits would start.
};

template <typename T, bool Aligned>
struct Table {
  const device uchar* bytes;
  long start;  ///< Of the element for an offset of zero.
  long last;
};

/// `slot` is where the constants hold its bounds, as if they were a scalar.
template <typename T, bool Aligned>
Table<T, Aligned> open_table(constant long* words, int slot, const device uchar* bytes,
                             ulong place) {
  const TableBounds bounds = read_scalar<TableBounds>(words, slot);
  return {bytes, bounds.origin + long(place), bounds.last};
}

/// The graph clamps every index, but a failed command buffer leaves garbage in what it
/// wrote, and that may be the offsets.
template <typename T, bool Aligned>
T gather_element(Table<T, Aligned> table, long offset) {
  const ulong wanted = ulong(table.start) + ulong(offset);
  const ulong position = wanted <= ulong(table.last) ? wanted : 0;
  return read_element<T, Aligned>(
      table.bytes + (Aligned ? position & ~ulong(alignof(T) - 1) : position));
}

}  // namespace msl
}  // namespace cx
