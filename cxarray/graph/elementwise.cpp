#include "cxarray/graph/elementwise.h"

#include <vector>

#include "cxarray/core/error.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/codec.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/rewrites.h"
#include "cxarray/graph/sources.h"

namespace cx {
namespace {

/// Whether a codec's dtype has an op that its compute type lacks.
bool has_loop_anyway(Op op, DType dtype) {
  return dtype.codec() &&
         (op == "float_power"_op || dtype.codec()->own_ops.contains(op));
}

/// The dtype of the op's loop, once the operands are known to fit it.
DType checked_loop(Op op, std::span<const Value> operands) {
  const OpInfo& row = info(op);
  if (operands.size() != row.arity) {
    fail<TypeError>("{}: takes {} operands, but got {}.", row.name, int{row.arity},
                    operands.size());
  }
  const DType loop = operands[leading_operand(row)].dtype;
  bool fits = contains(row.types, loop.compute()) || has_loop_anyway(op, loop);
  for (size_t i = 0; i < operands.size(); ++i) {
    const Role role = row.operands[i];
    fits &= operands[i].dtype ==
            (role == Role::same ? loop : DType(type_in(role, loop.compute())));
  }
  if (!fits) {
    std::string dtypes;
    for (const Value& operand : operands) dtypes += format(" {}", operand.dtype);
    fail<TypeError>("{}: not supported for the dtypes{}. Convert with .astype() first.",
                    row.name, dtypes);
  }
  return loop;
}

Value map_through_codec(Op op, DType loop, std::span<const Value> operands) {
  std::vector<Value> inner;
  for (const Value& operand : operands) {
    inner.push_back(operand.bitcast(operand.dtype.storage()));
  }
  if (op == "copy"_op || op == "where"_op) return map(op, inner).bitcast(loop);

  const Codec& codec = *loop.codec();
  const OpInfo& row = info(op);
  const bool gives_part = row.result == Role::real && is_complex(loop.compute());
  const bool gives_loop =
      row.result == Role::same || (row.result == Role::real && !gives_part);
  if (const auto own = codec.own_ops.find(op); own != codec.own_ops.end()) {
    const Value result = own->second(inner);
    return gives_loop ? result.bitcast(loop) : result;
  }
  require_computable(loop, row.name);
  if (op == "nextafter"_op || op == "spacing"_op) {
    fail<TypeError>(
        "{}: the steps of {} are not those of {}. Give register_dtype this op in "
        "`overrides`.",
        row.name, loop, DType(loop.compute()));
  }

  const Type wide = is_complex(loop.compute()) ? Type::complex128 : Type::float64;
  for (size_t i = 0; i < operands.size(); ++i) {
    inner[i] = op == "float_power"_op ? cast(operands[i], wide) : decoded(operands[i]);
  }
  const Value result = map(op, inner);
  if (gives_part && codec.part) return cast(result, *codec.part);
  return gives_loop ? encoded(result, loop) : result;
}

Value map_unrecorded(Op op, std::span<const Value> operands) {
  const OpInfo& row = info(op);
  const DType loop = checked_loop(op, operands);
  if (loop.codec()) return map_through_codec(op, loop, operands);
  if (auto result = rewrite(op, operands)) return *std::move(result);
  const Type type = loop.storage();
  return build({op, type, type_in(row.result, type)}, operands);
}

Value cast_unrecorded(const Value& value, DType dtype) {
  if (value.dtype.codec()) return cast(decoded(value), dtype);
  const Type from = value.dtype.storage();
  const Type to = dtype.compute();
  if (is_complex(from) && !is_complex(to)) {
    if (to == Type::boolean) {
      return map("not_equal"_op, value, constant(from, 0));
    }
    const Value real = real_part(value);
    return dtype == real.dtype ? map("copy"_op, real) : cast(real, dtype);
  }
  if (dtype.codec()) return encoded(value, dtype);
  return build({Op{}, from, to, true}, {&value, 1});
}

Value copy(const Value& value, const Order& order, bool unique) {
  const Recording recording;
  const Type type = value.dtype.storage();
  Value result = build({"copy"_op, type, type}, {&value, 1}, &order, unique);
  result.dtype = value.dtype;
  if (recording) recording.report({Kind::map, {&value, 1}, result, "copy"_op});
  return result;
}

}  // namespace

Value map(Op op, std::span<const Value> operands) {
  const Recording recording;
  Value result = map_unrecorded(op, operands);
  if (recording) recording.report({Kind::map, operands, result, op});
  return result;
}

Value cast(const Value& value, DType dtype) {
  if (value.dtype == dtype) return value;
  const Recording recording;
  Value result = cast_unrecorded(value, dtype);
  if (recording) recording.report({Kind::cast, {&value, 1}, result});
  return result;
}

Value arrange(const Value& value, const Order& order) {
  if (value.is_whole() && !value.node->is_shared()) {
    const int64_t itemsize = value.dtype.itemsize();
    if (value.layout.permuted(order).is_c_contiguous(itemsize)) {
      return value.view(Layout::dense(value.shape(), itemsize, order));
    }
  }
  return copy(value, order, false);
}

Value fresh_copy(const Value& value) {
  return copy(value, copy_order(value.layout, value.dtype.itemsize()), true);
}

Value real_part(const Value& value) {
  if (const auto part = stored_part(value.dtype)) return value.bitcast(*part);
  const Type type = value.dtype.compute();
  return is_complex(type) ? real_part(cast(value, type)) : value;
}

Value imag_part(const Value& value) {
  Value part = real_part(value);
  part.layout.offset += part.dtype.itemsize();
  return part;
}

}  // namespace cx
