#pragma once

#include <cstddef>
#include <cstdint>

#include "cxarray/core/type.h"

namespace cx::cpu {

/// For each of some values, counts the elements of a sorted vector that go before it,
/// or with `right` that do not go after it.
struct SortedSearch {
  Type type;
  bool right;
  const std::byte* table;
  int64_t length;  ///< At least 1.
  int64_t table_stride;
  const std::byte* values;
  int64_t count;
  int64_t value_stride;
  int64_t* places;
};

void search_sorted(const SortedSearch& search);

}  // namespace cx::cpu
