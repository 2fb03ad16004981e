#pragma once

#include "cxarray/runtime/trace/cotangent.h"
#include "cxarray/runtime/trace/replay.h"

namespace cx {

/// One pass backwards over a Tape. The complex convention is PyTorch's: the gradient of
/// |z|^2 is 2z.
class Sweep {
 public:
  Sweep(const std::deque<Tape::Entry>& entries, bool has_regions)
      : entries_(entries), has_regions_(has_regions) {}

  /// Adds to the cotangent at a window. The two broadcast, and repeats are summed.
  void add(Place window, Value g);

  /// The cotangent at a window so far, unless nothing has reached its node.
  [[nodiscard]] std::optional<Value> read(const Place& window);

  /// Call it before the step for a region's last entry, and for outer regions first.
  void enter(const Tape::Region& region);

  /// Passes the cotangents of an entry's results to its operands.
  void step(const Tape::Entry& entry);

 private:
  using Use = Tape::Use;

  void add(const Use& operand, const std::optional<Value>& g);
  void accumulate(const Place& window, Value g);
  /// Those that the derivative does not need show zeros.
  [[nodiscard]] std::vector<Value> values_of(const std::vector<Use>& uses) const;

  void through(const Tape::Entry& entry, const Value& g);
  void through_matmul(const Tape::Entry& entry, std::span<const Value> operands,
                      Value g);
  void through_update(const Tape::Entry& entry);
  void through_rule(const Tape::Entry& entry);

  const std::deque<Tape::Entry>& entries_;
  bool has_regions_;
  std::unordered_map<Identity, Cotangent> cotangents_;
  std::unordered_set<Identity> changed_;  ///< Since a region was last entered.
  Replayed replayed_;
};

}  // namespace cx
