#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "cxarray/graph/recorder.h"

namespace cx {

/// Records what is computed from some arguments, and runs it backwards.
///
/// It holds every Value that it follows, so flushing and buffer reuse cannot change
/// them. Integer and boolean results are constants. The complex convention is
/// PyTorch's: the gradient of |z|^2 is 2z.
class Tape final : public Recorder {
 public:
  /// Returns a snapshot of `argument` under a fresh identity, whose uses the tape
  /// follows. Raises TypeError unless it is floating or complex.
  Value watch(const Value& argument);

  /// Raises TypeError if an operation on a followed value reinterprets its bits, or
  /// touches memory that another library can change.
  void record(const Record& record) override;

  /// Raises TypeError for a followed value.
  void before_loan(const Value& value) override;

  /// The cotangent of each watched argument, given that of `result`, whose shape it
  /// has. Raises TypeError if the path between them crosses an op with no derivative.
  [[nodiscard]] std::vector<Value> vjp(const Value& result,
                                       const Value& cotangent) const;

 private:
  /// A Record that owns what it refers to.
  struct Entry {
    Kind kind;
    std::vector<Value> operands;
    Value result;
    Op op;
    AxisSet axes;
    Shape shifts;
    Layout region;
  };

  /// What is known of a node that depends on an argument.
  struct Trace {
    DType part;  ///< The node is a row of real numbers of this dtype.
    bool is_argument = false;
  };

  class Sweep;

  [[nodiscard]] bool follows(const Value& value) const {
    return traces_.contains(value.node.get());
  }
  void check(const Value& value) const;

  // Deques, since a sweep gives up the graph lock while it refers to their elements.
  std::deque<Value> arguments_;
  std::deque<Entry> entries_;
  std::unordered_map<const Node*, Trace> traces_;
};

}  // namespace cx
