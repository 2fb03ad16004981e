#pragma once

// An index that is still pending cannot be checked at the call. Kernels clamp it, a
// reduction beside them finds the worst one, and each node that depends on the index
// carries the check until a read looks at its outcome.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cxarray/core/ref.h"

namespace cx {

struct Node;

/// Names an indexed axis, for an error.
struct IndexedAxis {
  std::string caller;
  int64_t axis;
  int64_t extent;

  [[nodiscard]] std::string complaint(int64_t index) const;
};

struct IndexCheck {
  ~IndexCheck();

  /// The largest index as a uint64, after negative ones have had the extent added. Null
  /// once the outcome is known.
  Ref<Node> worst;
  IndexedAxis where;
  std::string origin;        ///< The user's line.
  std::exception_ptr error;  ///< Set if it has failed.
  uint64_t last_merge = 0;   ///< The latest call of `merged` that kept it.

  /// `worst` must no longer be pending or in flight.
  void conclude();
};

/// Oldest first. A list never changes, so nodes share it.
using IndexChecks = std::shared_ptr<const std::vector<std::shared_ptr<IndexCheck>>>;

/// Those of any list that have not passed, up to the first that has failed. Null if
/// there are none.
IndexChecks merged(std::span<const IndexChecks> lists);

}  // namespace cx
