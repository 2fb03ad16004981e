#include "cxarray/ops/op.h"

namespace cx {
namespace {

consteval bool names_are_distinct() {
  for (size_t row = 0; row < kOpCount; ++row) {
    for (size_t earlier = 0; earlier < row; ++earlier) {
      if (op_table()[earlier].name == op_table()[row].name) return false;
    }
  }
  return true;
}

static_assert(names_are_distinct(), "two rows of the op table share a name");

}  // namespace

std::optional<Op> find_op(std::string_view name) {
  for (size_t row = 0; row < kOpCount; ++row) {
    if (op_table()[row].name == name) return Op(row);
  }
  return std::nullopt;
}

}  // namespace cx
