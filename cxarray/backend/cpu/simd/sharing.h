#pragma once

// Which ops and types can use the same loop. This only saves code and build time.

#include <initializer_list>
#include <string_view>

#include "cxarray/backend/cpu/simd/tables.h"
#include "cxarray/ops/op.h"

namespace cx::cpu::CX_ISA {

/// The first op that computes the same as `op` for a type.
consteval Op shared_op(Op op, Type type) {
  if (!is_inexact(type)) {
    if (op == "fmax"_op) return "maximum"_op;
    if (op == "fmin"_op) return "minimum"_op;
  }
  size_t row = 0;
  while (op_table()[row].body != info(op).body) ++row;
  return Op(row);
}

consteval bool has_body_among(Op op, std::initializer_list<std::string_view> bodies) {
  for (const std::string_view body : bodies) {
    if (info(op).body == body) return true;
  }
  return false;
}

/// The type whose loop for an op gives the same bits as that of `type`.
consteval Type shared_type(Op op, Type type) {
  const bool same_bits =
      is_signed(type) &&
      has_body_among(op, {"add",          "any_power",  "bitwise_and", "bitwise_or",
                          "bitwise_xor",  "ceil",       "conjugate",   "copy",
                          "equal",        "floor",      "invert",      "isfinite",
                          "isinf",        "isnan",      "left_shift",  "logical_and",
                          "logical_not",  "logical_or", "logical_xor", "multiply",
                          "multiply_add", "negative",   "not_equal",   "square",
                          "subtract",     "trunc",      "where"});
  return same_bits ? unsigned_of(type) : type;
}

}  // namespace cx::cpu::CX_ISA
