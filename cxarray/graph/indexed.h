#pragma once

// Reading and writing at places that other arrays give.
//
// With k index arrays, position p stands for `table[index0[p], ..., index<k-1>[p], p]`.
// The indices and the table's remaining axes all broadcast together.

#include <span>
#include <vector>

#include "cxarray/graph/value.h"

namespace cx {

struct Indices {
  std::vector<Value> arrays;  ///< Of integers. A negative one counts from the end.
  Shape axes;                 ///< What an error calls the axis of each.
  std::string caller;
  /// Otherwise one that is out of range picks some element, and is no error.
  bool checked = true;
};

/// Where indices point in a table.
struct Places {
  Layout rest;    ///< The table less its indexed axes, broadcast to the shape of all.
  Value offsets;  ///< The bytes that the indices add to that, as int64 in that shape.
  bool aligned;   ///< Whether they all keep an element as aligned as it was.
};

/// Raises IndexError if the shapes do not broadcast, or an index that is already known
/// is out of range.
Places locate(const Layout& table, DType dtype, const Indices& indices);

/// The result is in C order. It fuses into its readers, and the table is stored.
Value gather(const Value& table, const Indices& indices);

}  // namespace cx
