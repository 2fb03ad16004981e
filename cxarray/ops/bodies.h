#pragma once

// Each row of the op table with its scalar body, for a backend to instantiate.

#include <cstddef>
#include <utility>

#include "cxarray/ops/op.h"
#include "cxarray/scalar/bodies.h"

namespace cx::scalar {

/// `BodyOf<op>::apply(operands...)` calls the body of an op.
template <Op op>
struct BodyOf;

// The call is unqualified, so that it also finds a backend's own overloads.
#define CX_ROW(arity, body, ...)                                                \
  template <>                                                                   \
  struct BodyOf<detail::op_named(OpInfo(__VA_ARGS__).name)> {                   \
    CX_INLINE static auto apply(auto... operands) { return body(operands...); } \
  };
#include "cxarray/ops/table.h"

}  // namespace cx::scalar

namespace cx {

/// Calls `visitor.template operator()<op>()` for each op, in the order of the table.
template <typename Visitor>
constexpr void for_each_op(Visitor visitor) {
  [&]<size_t... Row>(std::index_sequence<Row...>) {
    (visitor.template operator()<Op(Row)>(), ...);
  }(std::make_index_sequence<kOpCount>());
}

}  // namespace cx
