#include "cxarray/graph/linalg.h"

#include <algorithm>

#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/recorder.h"

namespace cx {
namespace {

Shape batch_of(const Value& operand) {
  return Shape(operand.shape().begin(), operand.shape().end() - 2);
}

/// Strides over the batch axes that are longer than 1, and then m, n and k.
Strides strides_over(const Value& operand, const Shape& batch, bool is_first) {
  Shape shape = batch;
  shape.push_back(operand.shape()[operand.ndim() - 2]);
  shape.push_back(operand.shape().back());
  const Strides all = operand.layout.broadcast(shape)->strides;
  Strides strides = compact(all, batch, c_order(batch.size()));
  const int64_t across = shape.back() == 1 ? 0 : all.back();
  strides.push_back(all[batch.size()]);
  strides.push_back(is_first ? across : 0);
  strides.push_back(is_first ? 0 : across);
  return strides;
}

}  // namespace

std::vector<Value> linalg(LinalgSettings settings, std::span<const Value> operands) {
  const std::string_view caller = name_of(settings.routine);
  const Value& first = operands[0];
  MatrixSizes sizes{first.shape()[first.ndim() - 2], first.shape().back(), 1};
  Shape batch = batch_of(first);
  Device device = first.device;
  for (const Value& operand : operands.subspan(1)) {
    if (!broadcast_with(batch, batch_of(operand))) {
      fail<ValueError>(
          "{}: operands could not be broadcast together with shapes {} and {}. Before "
          "the last two axes, lengths must be equal or 1.",
          caller, first.shape(), operand.shape());
    }
    sizes.k = std::max(sizes.k, operand.shape().back());
    device = common_device(device, operand.device, caller);
  }
  const Type type = first.dtype.storage();
  const auto shape_of = [&](const PackedResult& result) {
    Shape shape = batch;
    for (const int64_t extent : result.core) shape.push_back(extent);
    return shape;
  };
  // Room for all the results together, so that their sizes cannot overflow.
  for (const PackedResult& result : results_of(settings, type, sizes, 0).results)
    check_shape(shape_of(result), 8 * size_of(result.type), caller);
  const PackedResults packed = results_of(settings, type, sizes, count(batch));

  const Recording recording;
  auto draft = Node::draft(Kind::linalg, Type::uint8, operands.size());
  draft->device = device;
  draft->settings = settings;
  draft->shape = compact(batch, batch, c_order(batch.size()));
  for (const int64_t extent : {sizes.m, sizes.n, sizes.k})
    draft->shape.push_back(extent);
  draft->size = packed.nbytes;
  draft->work = total_work(first.size(), std::min(sizes.m, sizes.n) + sizes.k);
  draft->ensure_details().origin = host.current_line();
  for (size_t i = 0; i < operands.size(); ++i) {
    connect(draft->edges[i], operands[i]);
    draft->edges[i].strides = strides_over(operands[i], batch, i == 0);
  }
  Value bytes = whole(Node::attach(std::move(draft)), Type::uint8, {packed.nbytes},
                      c_order(1), device);
  if (recording) recording.report({Kind::linalg, operands, bytes});

  std::vector<Value> results;
  for (const PackedResult& result : packed.results) {
    Layout layout = Layout::dense(shape_of(result), size_of(result.type));
    layout.offset = result.offset;
    results.push_back({bytes.node, result.type, std::move(layout), device});
  }
  return results;
}

}  // namespace cx
