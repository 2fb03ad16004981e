#pragma once

// The derivatives of the ops, and the one rule that turns them into a cotangent.

#include <optional>
#include <span>

#include "cxarray/graph/value.h"

namespace cx {

/// How a result f varies with one operand z. For a real z, only the sum counts.
///
/// Each factor broadcasts against the operands, and is zero if absent. A boolean one
/// selects, so it gives zero even for a cotangent that is not finite.
struct Partial {
  std::optional<Value> a{};  ///< df/dz
  std::optional<Value> b{};  ///< df/dconj(z)
};

/// For operand `i` of a map, where it and the result are both floating or complex.
/// Raises TypeError if the op has no derivative.
Partial map_partial(Op op, std::span<const Value> operands, const Value& result,
                    size_t i);

/// The same for a reduction, whose `result` has kept the reduced axes.
Partial reduce_partial(Op op, const Value& operand, const Value& result, AxisSet axes);

/// `conj(a) g + b conj(g)`, or nothing if both factors are absent. The caller casts it
/// to the operand's dtype, which takes the real part for a real operand.
std::optional<Value> pull_back(const Partial& partial, const Value& g);

/// The complex conjugate. A real value is its own.
Value conjugated(const Value& value);

}  // namespace cx
