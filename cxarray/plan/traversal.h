#pragma once

#include <vector>

#include "cxarray/plan/kernel.h"

namespace cx {

/// A fused kernel's domain and accesses, with the axes arranged to suit a backend.
struct Traversal {
  /// Moves the reduced axes to one end, and otherwise keeps their order.
  Traversal(const Kernel& kernel, bool reduced_first);

  /// Joins neighbouring axes that every access steps through evenly.
  void merge_axes();

  template <typename Visit>
  void for_each_access(Visit visit) {
    for (std::vector<Access>* accesses : {&inputs, &indices, &outputs}) {
      for (Access& access : *accesses) visit(access);
    }
  }

  Shape domain;
  AxisSet reduced = 0;
  std::vector<Access> inputs;
  std::vector<Access> indices;
  std::vector<Access> outputs;
};

/// The elements of the reduced axes at the end of the domain, which are neighbours in
/// memory.
int64_t reduced_run(const Kernel& kernel);

}  // namespace cx
