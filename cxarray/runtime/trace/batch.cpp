#include "cxarray/runtime/trace/batch.h"

#include <algorithm>

#include "cxarray/core/error.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/matmul.h"

namespace cx {

void Batch::stop() {
  for (const Identity identity : finish()) seal(identity);
}

Value Batch::watch(const Value& all) {
  if (all.ndim() == 0 || all.shape()[0] != size_) {
    fail<ValueError>("vmap: the shape {} does not start with the batch size {}.",
                     all.shape(), size_);
  }
  Value first = without_axis(all, 0);
  Value one = fresh(size_ == 0 ? Place(first).stand_in() : first);
  keep(one, all);
  return one;
}

void Batch::keep(const Value& one, const Value& all) {
  drop_forgotten();
  const Place place(one);
  Order order{0};
  for (const uint8_t axis : place.order()) order.push_back(axis + 1);
  attach(place.identity, arrange(all, order));
}

Layout Batch::batched(Layout layout, int64_t stride) const {
  layout.shape.insert(0, size_);
  layout.strides.insert(0, stride);
  check_shape(layout.shape, kMaxItemSize, "vmap");
  return layout;
}

Value Batch::gathered(const Value& value) const {
  if (!follows(value)) return value.view(batched(value.layout, 0));
  return Place(value)
      .on(shadow(value.node->identity).read())
      .view(batched(value.layout, value.node->nbytes()));
}

Value Batch::whole(Value value) {
  for (size_t i = running().size(); i-- > 0;) {
    const auto* batch = dynamic_cast<const Batch*>(running()[i]);
    if (batch && batch->attends({&value, 1})) value = batch->gathered(value);
  }
  return value;
}

Value Batch::aligned(const Value& value, size_t ndim) const {
  if (!follows(value)) return value;
  Value all = gathered(value);
  while (all.ndim() <= ndim) all = with_axis(std::move(all), 1);
  return all;
}

Value Batch::product(const Value& a, const Value& b) const {
  // Many vectors with one matrix are a single product of matrices.
  if (a.ndim() == 1 && b.ndim() <= 2 && !follows(b)) return matmul(gathered(a), b);
  if (b.ndim() == 1 && a.ndim() <= 2 && !follows(a))
    return matmul(gathered(b), a.view(a.layout.permuted(f_order(a.ndim()))));

  const Value left = a.ndim() == 1 ? with_axis(a, 0) : a;
  const Value right = b.ndim() == 1 ? with_axis(b, 1) : b;
  const size_t ndim = std::max(left.ndim(), right.ndim());
  Value result = matmul(aligned(left, ndim), aligned(right, ndim));
  if (a.ndim() == 1) result = without_axis(result, result.ndim() - 2);
  if (b.ndim() == 1) result = without_axis(result, result.ndim() - 1);
  return result;
}

Value Batch::result_of(const Record& record) const {
  if (record.kind == Kind::matmul)
    return product(record.operands[0], record.operands[1]);
  std::vector<Value> operands;
  for (const Value& operand : record.operands) {
    operands.push_back(record.kind == Kind::map ? aligned(operand, record.result.ndim())
                                                : gathered(operand));
  }
  Operation operation(record);
  operation.axes <<= 1;
  operation.shifts.insert(0, 0);
  return operation.apply(operands);
}

void Batch::record(const Record& record) {
  drop_forgotten();
  if (takes(record)) keep(record.result, result_of(record));
}

Recorder::Interest Batch::takes(const Write& write) const {
  if (!attends(write)) return Interest::none;
  return follows(write.target) ? Interest::in_place : Interest::anew;
}

void Batch::before_write(const Write& write) {
  drop_forgotten();
  const Place target(write.target);
  const Array all = prepare(write, [&] {
    const Value row = target.flat().on(write.target);
    return arrange(row.view(batched(row.layout, 0)), c_order(2));
  });
  all.view(batched(target.layout, target.nbytes), target.dtype)
      .on(target.device)
      .write(gathered(write.source));
}

}  // namespace cx
