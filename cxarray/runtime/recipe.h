#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cxarray/graph/value.h"
#include "cxarray/ops/op.h"

namespace cx {

/// An elementwise function that was called once, and can be repeated without it.
///
/// A user's function thus fails when it is handed over, or never, and no Python runs
/// in the middle of an operation.
class Recipe {
 public:
  using Function = std::function<Value(std::span<const Value>)>;

  /// Calls `function` on stand-ins. Raises TypeError unless it is elementwise and gives
  /// the dtype `result`. Errors begin with `name`.
  Recipe(std::string name, const Function& function, std::span<const DType> parameters,
         DType result);

  /// Builds the function's graph on operands of the parameters' dtypes, which
  /// broadcast.
  Value operator()(std::span<const Value> operands) const;

 private:
  class Tracer;

  /// A constant, or else some bytes of each element of an operand or a step's result.
  struct Term {
    std::optional<Value> constant;
    size_t source;  ///< The operands come first, and then the steps.
    DType dtype;
    int64_t offset;

    [[nodiscard]] Value among(std::span<const Value> sources) const;
  };

  struct Step {
    std::optional<Op> op;  ///< A cast has none.
    std::vector<Term> operands;
    DType dtype;
  };

  std::string name_;
  std::vector<Step> steps_;
  std::optional<Term> result_;
};

}  // namespace cx
