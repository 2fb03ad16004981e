#include "cxarray/runtime/trace/place.h"

#include <bit>

#include "cxarray/graph/assembly.h"
#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/matmul.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"

namespace cx {

Place::Place(const Value& value)
    : identity(value.node->identity),
      nbytes(value.node->nbytes()),
      dtype(value.dtype),
      layout(value.layout),
      device(value.device) {}

Place Place::flat() const {
  Place all = *this;
  if (nbytes % all.dtype.itemsize() != 0) all.dtype = part_of(dtype);
  if (nbytes % all.dtype.itemsize() != 0) all.dtype = Type::uint8;
  all.layout = Layout::dense({nbytes / all.dtype.itemsize()}, all.dtype.itemsize());
  return all;
}

Value Place::zeros() const {
  // A registered dtype, such as one with an offset, may have other bits for zero.
  return dtype.codec() ? repeated(dtype, 0, shape(), device) : stand_in();
}

Value Place::stand_in() const {
  constexpr std::byte kZero[kMaxItemSize]{};
  Value value = scalar(dtype, kZero);
  value.layout = *value.layout.broadcast(shape());
  value.device = device;
  return value;
}

Value Place::arranged(const Value& value) const {
  Value fitted = cast(value, dtype);
  fitted.layout = *fitted.layout.broadcast(shape());
  fitted.device = device;
  return on(arrange(fitted, order()));
}

DType part_of(DType dtype) { return stored_part(dtype).value_or(dtype); }

Operation::Operation(const Record& record)
    : kind(record.kind),
      op(record.op),
      axes(record.axes),
      keepdims(record.result.ndim() == record.operands[0].ndim()),
      dtype(record.result.dtype),
      shifts(record.shifts ? *record.shifts : Shape{}) {}

bool Operation::covers(Kind kind) {
  return kind == Kind::map || kind == Kind::cast || kind == Kind::roll ||
         kind == Kind::reduce || kind == Kind::matmul || kind == Kind::join;
}

Value Operation::apply(std::span<const Value> operands) const {
  switch (kind) {
    case Kind::map:
      return map(op, operands);
    case Kind::cast:
      return cast(operands[0], dtype);
    case Kind::roll:
      return roll(operands[0], shifts);
    case Kind::reduce:
      return reduce(op, operands[0], axes, keepdims);
    case Kind::matmul:
      return matmul(operands[0], operands[1]);
    default:
      return concatenate(operands, std::countr_zero(axes));
  }
}

Value with_reduced_axes(Value value, AxisSet axes, size_t ndim) {
  for (size_t axis = 0; value.ndim() < ndim; ++axis) {
    if (has_axis(axes, axis)) value = with_axis(std::move(value), axis);
  }
  return value;
}

}  // namespace cx
