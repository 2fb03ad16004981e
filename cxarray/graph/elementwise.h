#pragma once

// Operations that compute each element on its own.
//
// Nothing in the graph promotes: the caller casts operands to the op's loop first.

#include <initializer_list>
#include <span>

#include "cxarray/graph/value.h"
#include "cxarray/ops/op.h"

namespace cx {

/// Applies a row of the op table. The operands broadcast, and the result takes the
/// memory order that NumPy would give it. Raises ValueError if they do not
/// broadcast, and TypeError if their dtypes are not one of the row's loops.
Value map(Op op, std::span<const Value> operands);

template <std::same_as<Value>... Rest>
Value map(Op op, const Value& first, const Rest&... rest) {
  const Value operands[] = {first, rest...};
  return map(op, std::span<const Value>(operands));
}

/// Converts as NumPy's unsafe casting does, so complex to real keeps the real part.
/// If the dtype is already right, the result is `value` itself.
Value cast(const Value& value, DType dtype);

/// The same elements, whole and dense in `order`. It shares the node where it can.
Value arrange(const Value& value, const Order& order);

/// The same elements in a node that no other value has, or will come to have.
Value fresh_copy(const Value& value);

/// Views of the parts of a complex value.
Value real_part(const Value& value);
Value imag_part(const Value& value);

/// NumPy's float16: a uint16 that computes in float32 and rounds after every op.
DType float16();

}  // namespace cx
