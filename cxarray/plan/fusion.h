#pragma once

// Decides which vertices are stored, and pushes views through all the others.

#include <vector>

#include "cxarray/plan/estimate.h"
#include "cxarray/plan/kernel.h"

namespace cx {

/// The loop that a stored vertex is computed in.
struct Loop {
  Shape domain;
  AxisSet reduced = 0;
  int32_t stage = 0;
};

/// An edge as one loop sees it.
struct Read {
  uint32_t vertex;
  int32_t window;  ///< For a ready vertex. `access` is then relative to it.
  Type type;
  uint32_t loop;
  Access access;
  bool is_table = false;  ///< Only memory can serve it, as for the table of a gather.
  int32_t instance = -1;  ///< What computes it, unless the vertex is stored.
};

/// An elementwise vertex, computed on the spot at one Access.
struct Instance {
  uint32_t vertex;
  Access access;
  uint32_t first_read;  ///< One for each of the node's inputs.
};

struct Fusion {
  struct Vertex {
    bool stored = false;
    /// Of a stored vertex: its Instance if it is elementwise, else its first Read.
    uint32_t start = 0;
    /// Of one that is not: its Instances, and the elements that they compute.
    uint32_t first_instance = 0;
    uint32_t instances = 0;
    int64_t elements = 0;
  };

  std::vector<Vertex> vertices;
  std::vector<Loop> loops;
  std::vector<Read> reads;
  std::vector<Instance> instances;
};

/// Stores the roots, what `estimates` says to, and whatever else is dearer to
/// recompute than to store or cannot be reached by an index map.
Fusion fuse(const Subgraph& graph, const std::vector<Estimate>& estimates);

/// The Access to the elements of `type` that a read shows, whole or one part each.
/// There is none if it reinterprets their bytes in any other way.
std::optional<Access> whole_elements(const Read& read, Type type);

}  // namespace cx
