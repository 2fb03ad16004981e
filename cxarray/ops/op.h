#pragma once

#include <cstddef>
#include <iterator>
#include <optional>
#include <span>
#include <string_view>

#include "cxarray/ops/row.h"

namespace cx {

namespace detail {

consteval OpInfo complete_row(uint8_t arity, std::string_view body, OpInfo row) {
  row.arity = arity;
  row.body = body;
  return row;
}

inline constexpr OpInfo kOpTable[] = {
#define CX_ROW(arity, body, ...) complete_row(arity, #body, __VA_ARGS__),
#include "cxarray/ops/table.h"
};

/// Never defined. The compiler quotes this name when it refuses a literal.
void no_op_has_this_name();

consteval Op op_named(std::string_view name) {
  for (size_t row = 0; row < std::size(kOpTable); ++row) {
    if (kOpTable[row].name == name) return Op(row);
  }
  no_op_has_this_name();
  return {};
}

}  // namespace detail

inline constexpr size_t kOpCount = std::size(detail::kOpTable);

/// Every row. An Op is an index into it.
constexpr std::span<const OpInfo> op_table() { return detail::kOpTable; }

constexpr const OpInfo& info(Op op) {
  return detail::kOpTable[static_cast<size_t>(op)];
}

std::optional<Op> find_op(std::string_view name);

/// The op with a name, as in `case "add"_op:`. An unknown name does not compile.
consteval Op operator""_op(const char* name, size_t length) {
  return detail::op_named({name, length});
}

}  // namespace cx
