#include "cxarray/graph/linalg.h"

#include <algorithm>

#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/sources.h"
#include "cxarray/graph/trimmed.h"

namespace cx {
namespace {

Shape batch_of(const Value& operand) {
  return Shape(operand.shape().begin(), operand.shape().end() - 2);
}

int64_t rows_of(const Value& operand) { return operand.shape()[operand.ndim() - 2]; }

void check_types(const Signature& signature, std::span<const Value> operands) {
  if (operands.size() != signature.inputs()) {
    fail<TypeError>("{}: it takes {} operands, not {}.", signature.name,
                    signature.inputs(), operands.size());
  }
  const DType first = operands[0].dtype;
  if (first.codec() || !is_inexact(first.storage())) {
    fail<TypeError>("{}: not supported for {}. Convert with .astype(cx.float64).",
                    signature.name, first);
  }
  for (size_t i = 1; i < operands.size(); ++i) {
    const DType wanted = i == 1 ? first : DType(*signature.third);
    if (operands[i].dtype == wanted) continue;
    fail<TypeError>("{}: operand {} must be {}, not {}. Convert it with .astype().",
                    signature.name, i, wanted, operands[i].dtype);
  }
}

MatrixSizes checked_sizes(const Signature& signature, std::span<const Value> operands) {
  for (const Value& operand : operands) {
    if (operand.ndim() >= 2) continue;
    fail<ValueError>("{}: an operand of shape {} needs at least two axes.",
                     signature.name, operand.shape());
  }
  const Shape& first = operands[0].shape();
  const MatrixSizes sizes{rows_of(operands[0]), first.back(),
                          operands.size() > 1 ? operands[1].shape().back() : 1};
  if (signature.square && sizes.m != sizes.n)
    fail<ValueError>("{}: matrices of shape {} are not square.", signature.name, first);
  const bool both_square = signature.second == Signature::Second::square;
  for (size_t i = 1; i < operands.size(); ++i) {
    const int64_t columns = i == 2 ? 1 : (both_square ? sizes.n : sizes.k);
    if (rows_of(operands[i]) == sizes.m && operands[i].shape().back() == columns)
      continue;
    fail<ValueError>("{}: shapes {} and {} do not fit. The second must end in {}.",
                     signature.name, first, operands[i].shape(),
                     Shape{sizes.m, columns});
  }
  return sizes;
}

/// Strides over the batch axes that are longer than 1, and then m, n and k.
Strides strides_over(const Value& operand, const Shape& batch, bool is_first) {
  Shape shape = batch;
  shape.push_back(rows_of(operand));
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
  const Signature& signature = signature_of(settings.routine);
  const std::string_view caller = signature.name;
  if (settings.options & ~signature.options)
    fail<ValueError>("{}: it has no options {}.", caller, int(settings.options));
  check_types(signature, operands);
  const MatrixSizes sizes = checked_sizes(signature, operands);
  const Value& first = operands[0];
  Shape batch = batch_of(first);
  Device device = first.device;
  for (const Value& operand : operands.subspan(1)) {
    if (!broadcast_with(batch, batch_of(operand))) {
      fail<ValueError>(
          "{}: operands could not be broadcast together with shapes {} and {}. Before "
          "the last two axes, lengths must be equal or 1.",
          caller, first.shape(), operand.shape());
    }
    device = common_device(device, operand.device, caller);
  }
  const Type type = first.dtype.storage();
  const auto shape_of = [&](const PackedResult& result) {
    Shape shape = batch;
    for (const int64_t extent : result.core) shape.push_back(extent);
    return shape;
  };
  if (!fits_lapack(settings, sizes)) {
    fail<ValueError>(
        "{}: matrices of {} by {}{} are too large for LAPACK, which counts their "
        "elements and its workspace in 32 bits. Split the problem into blocks.",
        caller, sizes.m, sizes.n,
        sizes.k > 1 ? format(", with {} right-hand sides,", sizes.k) : "");
  }
  const bool is_empty = std::ranges::count(operands, 0, &Value::size) != 0;
  std::vector<Value> results;
  for (const PackedResult& result : results_of(settings, type, sizes, 0).results) {
    // Room for all the results together, so that their sizes cannot overflow.
    check_shape(shape_of(result), 8 * kMaxItemSize, caller);
    if (is_empty) results.push_back(repeated(result.type, 0, shape_of(result), device));
  }
  if (is_empty) return results;
  const PackedResults packed = results_of(settings, type, sizes, count(batch));

  const Recording recording;
  auto draft = Node::draft(Kind::linalg, Type::uint8, operands.size());
  draft->device = device;
  draft->settings = settings;
  draft->shape = compact(batch, batch, c_order(batch.size()));
  for (const int64_t extent : {sizes.m, sizes.n, sizes.k})
    draft->shape.push_back(extent);
  draft->size = packed.nbytes;
  draft->work = total_work(count(batch), routine_work(settings.routine, sizes));
  draft->ensure_details().origin = host.current_line();
  std::vector<Value> stored;  // A draft does not keep its inputs alive.
  for (size_t i = 0; i < operands.size(); ++i) {
    connect(draft->edges[i], stored.emplace_back(trimmed(operands[i])));
    draft->edges[i].strides = strides_over(stored[i], batch, i == 0);
  }
  Value bytes = whole(Node::attach(std::move(draft)), Type::uint8, {packed.nbytes},
                      c_order(1), device);
  if (recording) {
    recording.report({Kind::linalg, operands, bytes});
  }

  for (const PackedResult& result : packed.results) {
    Layout layout = Layout::dense(shape_of(result), size_of(result.type));
    layout.offset = result.offset;
    results.push_back({bytes.node, result.type, std::move(layout), device});
  }
  return results;
}

}  // namespace cx
