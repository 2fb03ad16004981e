#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "cxarray/core/type.h"

namespace cx {

/// An elementwise operation: the index of its row in the op table.
enum class Op : uint16_t {};

inline constexpr size_t kMaxArity = 3;

/// A set of machine types, one bit each.
enum class Types : uint16_t {
  boolean = 0x0001,
  signed_integer = 0x001e,
  unsigned_integer = 0x01e0,
  integer = 0x01fe,
  floating = 0x0600,
  complex = 0x1800,
  inexact = 0x1e00,
  real = 0x07fe,
  number = 0x1ffe,
  all = 0x1fff,
};

constexpr Types operator|(Types a, Types b) {
  return Types(static_cast<uint16_t>(a) | static_cast<uint16_t>(b));
}
constexpr Types operator&(Types a, Types b) {
  return Types(static_cast<uint16_t>(a) & static_cast<uint16_t>(b));
}
constexpr Types only(Type t) { return Types(1u << static_cast<unsigned>(t)); }
constexpr bool contains(Types set, Type t) {
  return (static_cast<uint16_t>(set) & static_cast<uint16_t>(only(t))) != 0;
}

/// How the type of an operand or a result follows from the op's loop type.
enum class Role : uint8_t {
  same,
  real,
  complex,
  boolean,
  uint8,
  uint16,
  int32,
  float32
};

constexpr Type type_in(Role role, Type loop) {
  switch (role) {
    case Role::same:
      return loop;
    case Role::real:
      return real_of(loop);
    case Role::complex:
      return complex_of(loop);
    case Role::boolean:
      return Type::boolean;
    case Role::uint8:
      return Type::uint8;
    case Role::uint16:
      return Type::uint16;
    case Role::int32:
      return Type::int32;
    case Role::float32:
      return Type::float32;
  }
  return loop;
}

/// The work for one real element, in units of one fused addition.
enum class Cost : uint8_t {
  free = 0,
  cheap = 1,
  divide = 6,
  transcendental = 16,
  slow = 48
};

/// Everything about an op except its scalar body.
struct OpInfo {
  std::string_view name{};  ///< NumPy's, if `ufunc` is set.
  std::string_view doc{};
  Types types = Types::all;  ///< The loop types. At least one operand is Role::same.
  std::array<Role, kMaxArity> operands{};
  Role result = Role::same;
  Cost cost = Cost::cheap;
  float max_ulp = 0;         ///< For real results. 0 is exact, 0.5 correctly rounded.
  float complex_ulp = 0;     ///< Norm-wise, for complex operands or results.
  bool cancels = false;      ///< Near a cancellation the bound is absolute.
  bool reorderable = false;  ///< A reduction may combine elements in any order.
  bool ufunc = true;         ///< False for the rows that only the library uses.
  uint8_t arity = 0;         ///< Set by unary, binary and ternary.
  std::string_view body{};   ///< The function in cx::scalar, for generated source.
};

/// The first operand that has the loop type.
constexpr size_t leading_operand(const OpInfo& row) {
  size_t leader = 0;
  while (row.operands[leader] != Role::same) ++leader;
  return leader;
}

/// Whether the op can take its own result as its first operand, in the loop for `type`.
constexpr bool folds(const OpInfo& row, Type type) {
  return row.arity == 2 && contains(row.types, type) &&
         type_in(row.result, type) == type && type_in(row.operands[1], type) == type;
}

}  // namespace cx
