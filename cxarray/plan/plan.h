#pragma once

#include <functional>
#include <vector>

#include "cxarray/plan/kernel.h"
#include "cxarray/plan/subgraph.h"

namespace cx {

/// A kernel, and where in a Subgraph its arguments are found.
struct Call {
  struct Input {
    uint32_t vertex;
    int32_t window;  ///< Gives the offset to bind, if the vertex was ready.
    Type type;
    bool is_table = false;  ///< Of a gather, which may read any part of it.

    friend bool operator==(const Input&, const Input&) = default;
  };

  Kernel kernel;
  std::vector<Input> inputs;
  std::vector<uint32_t> scalars;  ///< Windows.
  std::vector<uint32_t> results;  ///< For each output, which of its Step's it fills.
};

/// The values of a call's scalars in a subgraph that has its plan's key.
std::vector<Scalar> scalars_of(const Call& call, const Subgraph& graph);

/// Calls that make some vertices ready. Only a join takes more than one.
struct Step {
  struct Result {
    uint32_t vertex;
    /// Inputs that the step's only call reads just as it writes this vertex, so that it
    /// may take over the buffer of one that nothing else needs.
    std::vector<uint32_t> donors;
  };

  std::vector<Call> calls;
  std::vector<Result> results;
  std::vector<uint32_t> fused;  ///< The vertices that it computes and does not store.
  Device device = Device::cpu;
};

/// How to evaluate every Subgraph that has one key.
struct Plan {
  struct Fused {
    uint32_t vertex;
    int64_t elements;
  };

  std::vector<Step> steps;
  std::vector<Fused> fused;  ///< What it computes without storing.
};

/// What the planner needs to know of the devices.
struct Target {
  Limits limits;
  /// Asked of a step that either device could run.
  std::function<bool(const Step&)> suits_gpu;
};

/// Plans a subgraph that is not blocked. An update must be its only root, and have a
/// ready base. The output of an update is relative to its region's offset.
Plan make_plan(const Subgraph& graph, const Target& target);

}  // namespace cx
