#pragma once

// The derivatives of the ops, and the one rule that makes tangents and cotangents of
// them.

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
  bool is_real = false;      ///< Then `a` is the conjugate of `b`, and is left out.
};

/// For operand `i` of a map, where it and the result are both floating or complex.
/// Raises TypeError if the op has no derivative.
Partial map_partial(Op op, std::span<const Value> operands, const Value& result,
                    size_t i);

/// The values that a derivative is computed from.
struct Needs {
  uint8_t operands = 0;  ///< A bit for each.
  bool result = false;

  [[nodiscard]] bool has_operand(size_t i) const {
    return i < kMaxArity && (operands >> i & 1);
  }
};

/// Those of `map_partial`. Any values of the right dtypes can stand for the others.
Needs map_needs(Op op, std::span<const Value> operands, const Value& result, size_t i);

/// Like `map_partial`, for a reduction, whose `result` has kept the reduced axes.
Partial reduce_partial(Op op, const Value& operand, const Value& result, AxisSet axes);

/// `conj(a) g + b conj(g)`, or nothing if both factors are absent. The caller casts it
/// to the operand's dtype, which takes the real part for a real operand.
std::optional<Value> pull_back(const Partial& partial, const Value& g);

/// `a v + b conj(v)`, likewise.
std::optional<Value> push_forward(const Partial& partial, const Value& v);

/// Whether a value is one real number, which no trace follows.
bool is_constant(const Value& value, double number);

/// The complex conjugate. A real value is its own.
Value conjugated(const Value& value);

}  // namespace cx
