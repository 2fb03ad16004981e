#pragma once

#include <vector>

#include "cxarray/plan/subgraph.h"

namespace cx {

/// What it takes to compute a vertex on the spot, from whatever is stored beneath it.
struct Estimate {
  int64_t work = 0;      ///< For one element, loads included. An upper bound.
  int64_t longest = 0;   ///< The most elements that it reads from one stored array.
  int32_t depth = 0;     ///< The longest chain of elementwise nodes.
  int32_t stage = 0;     ///< The longest chain of other nodes, which end kernels.
  bool expands = false;  ///< Much larger than what it is made from.
  bool repeats = false;  ///< Part of it has been computed, and not stored, before.
  bool stored = false;   ///< However it is read.

  /// Whether loading it would be any less work than computing it.
  [[nodiscard]] bool gains_from_storing() const { return work > 1; }
};

/// Storing an element and loading it again, in fused additions.
inline constexpr int64_t kStoreWork = 6;

/// Whether a node only copies out a few elements of a pending one, as printing does.
bool is_glimpse(const Node& node);

/// One for each vertex.
std::vector<Estimate> estimate(const Subgraph& graph);

}  // namespace cx
