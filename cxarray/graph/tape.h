#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "cxarray/graph/recorder.h"

namespace cx {

/// Records what is computed from some arguments, and runs it backwards.
///
/// It holds every Value that it hears of, so flushing and buffer reuse cannot change
/// them. The complex convention is PyTorch's: the gradient of |z|^2 is 2z.
class Tape final : public Recorder {
 public:
  /// Returns `argument` under a fresh identity, whose uses the tape follows.
  Value watch(const Value& argument);

  void record(const Record& record) override;

  /// The cotangent of each watched argument, given that of `result`. Raises TypeError
  /// if the path between them crosses an op with no derivative.
  [[nodiscard]] std::vector<Value> vjp(const Value& result,
                                       const Value& cotangent) const;

  struct Entry {
    Kind kind;
    std::vector<Value> operands;
    Value result;
    Op op;
    AxisSet axes;
    Shape shifts;
    Layout region;
  };

 private:
  std::vector<Value> arguments_;
  std::vector<Entry> entries_;
  std::unordered_set<const Node*> traced_;
};

}  // namespace cx
