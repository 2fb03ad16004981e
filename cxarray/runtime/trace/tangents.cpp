#include "cxarray/runtime/trace/tangents.h"

#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/matmul.h"
#include "cxarray/graph/partials.h"
#include "cxarray/graph/reduction.h"

namespace cx {

Value Tangents::watch(const Value& primal, const Value& tangent) {
  require_differentiable(primal.dtype);
  return with_tangent(fresh(primal), tangent);
}

Value Tangents::adopt(const Value& primal, const Value& tangent) {
  return with_tangent(adopted(primal), tangent);
}

Value Tangents::with_tangent(Value primal, const Value& tangent) {
  drop_forgotten();
  const Place place(primal);
  attach(place.identity, place.arranged(tangent));
  return primal;
}

DType Tangents::part(const Value& followed) const {
  return part_of(shadow(followed.node->identity).dtype());
}

std::optional<Value> Tangents::tangent_of(const Value& value) const {
  if (!follows(value)) return std::nullopt;
  require_parts(value, part(value));
  return Place(value).on(shadow(value.node->identity).read());
}

Value Tangents::tangent_or_zeros(const Value& value) const {
  return follows(value) ? *tangent_of(value) : Place(value).zeros();
}

bool Tangents::takes(const Record& record) const {
  if (!attends(record)) return false;
  for (const Value& operand : record.operands) {
    if (follows(operand)) require_parts(operand, part(operand));
  }
  if (!is_inexact(record.result.dtype.compute())) return false;
  require_differentiable(record.result.dtype);
  return true;
}

std::optional<Value> Tangents::tangent_of(const Record& record) const {
  const std::span<const Value> operands = record.operands;
  const Operation operation(record);
  std::optional<Value> sum;
  const auto add = [&](const std::optional<Value>& term) {
    if (!term) return;
    const Value fitted = cast(*term, record.result.dtype);
    sum = sum ? map("add"_op, *sum, fitted) : fitted;
  };

  if (record.kind == Kind::map) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (const auto v = tangent_of(operands[i]))
        add(push_forward(map_partial(record.op, operands, record.result, i), *v));
    }
  } else if (record.kind == Kind::reduce) {
    const Value& x = operands[0];
    const Value y = with_reduced_axes(record.result, record.axes, x.ndim());
    Value terms =
        *push_forward(reduce_partial(record.op, x, y, record.axes), *tangent_of(x));
    add(reduce("add"_op, terms, record.axes, operation.keepdims));
  } else if (record.kind == Kind::matmul) {
    if (const auto v = tangent_of(operands[0])) add(matmul(*v, operands[1]));
    if (const auto v = tangent_of(operands[1])) add(matmul(operands[0], *v));
  } else {
    std::vector<Value> tangents;
    for (const Value& operand : operands) tangents.push_back(tangent_or_zeros(operand));
    add(operation.apply(tangents));
  }
  return sum;
}

void Tangents::record(const Record& record) {
  drop_forgotten();
  if (!takes(record)) return;
  if (const auto tangent = tangent_of(record)) with_tangent(record.result, *tangent);
}

Recorder::Interest Tangents::takes(const Write& write) const {
  if (!attends(write)) return Interest::none;
  const DType unit = part(follows(write.target) ? write.target : write.source);
  require_parts(write.target, unit);
  require_parts(write.source, unit);
  return follows(write.target) ? Interest::in_place : Interest::anew;
}

void Tangents::before_write(const Write& write) {
  drop_forgotten();
  const Place target(write.target);
  const Array all = prepare(write, [&] { return target.flat().zeros(); });
  all.view(target.layout, target.dtype)
      .on(target.device)
      .write(tangent_or_zeros(write.source));
}

}  // namespace cx
