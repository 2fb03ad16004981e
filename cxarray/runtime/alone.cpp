#include "cxarray/runtime/alone.h"

#include "cxarray/backend/cpu/fused/tiling.h"
#include "cxarray/backend/cpu/fused/tiny.h"
#include "cxarray/core/counters.h"
#include "cxarray/ops/op.h"
#include "cxarray/plan/kernel.h"
#include "cxarray/runtime/pass.h"

namespace cx {
namespace {

/// Whether a plan would run it on one thread of the CPU.
bool is_brief(const Node& node) {
  if (node.size > tuning.chunk_work || tuning.tiny_elements == 0 ||
      tuning.failing_kernels > 0 || node.device == Device::gpu ||
      node.computed_on == Device::gpu) {
    return false;
  }
  int64_t bytes = size_of(node.type);
  for (const Edge& edge : node.inputs()) bytes += size_of(edge.type);
  const int64_t work = node.work + node.size * bytes / 2;
  const bool may_leave = node.device == Device::automatic &&
                         (work >= tuning.gpu_work || tuning.placement_seed != 0);
  return work <= tuning.chunk_work && !may_leave;
}

bool is_tiny_total(const Node& node) {
  return node.kind == Kind::reduce && node.size == 1 &&
         count(node.shape) <= std::min(kMaxTinyElements, tuning.tile_elements) &&
         is_reorderable(node.op, node.type);
}

/// As its kernel would have.
std::string label_of(const Node& node) {
  if (node.kind == Kind::cast) return "cast";
  return std::string(info(node.op).name) + (node.kind == Kind::reduce ? ".reduce" : "");
}

Elementwise step_of(const Node& node) {
  if (node.kind == Kind::cast) return {Op{}, node.edges[0].type, node.type, true};
  return {node.op, node.edges[leading_operand(info(node.op))].type, node.type};
}

/// That of an input which nothing else needs, or else a new one.
Ref<Buffer> buffer_for(const Node& node) {
  for (const Edge& edge : node.inputs()) {
    const Node& source = *edge.source;
    if (node.is_elementwise() && cpu::is_line(node.shape, edge.strides) &&
        source.handles == 0 && source.readers == 1 && source.buffer &&
        source.buffer->unique() && !source.is_shared() && edge.offset == 0 &&
        source.nbytes() == node.nbytes() && edge.strides.back() == size_of(node.type) &&
        size_of(edge.type) == size_of(node.type)) {
      return source.buffer;
    }
  }
  return Buffer::allocate(node.nbytes());
}

}  // namespace

bool compute_alone(Node& node) {
  const bool folds = is_tiny_total(node);
  if ((!folds && node.kind != Kind::map && node.kind != Kind::cast) || !is_brief(node))
    return false;
  const bool copies = node.kind == Kind::map && node.op == "copy"_op;
  const bool copies_tile = copies && node.size <= cpu::kMaxTileElements;
  ReadyOperand operands[kMaxArity];
  for (uint32_t i = 0; i < node.input_count; ++i) {
    const Edge& edge = node.edges[i];
    if (!edge.source->is_on_host() ||
        !(copies_tile || cpu::is_line(node.shape, edge.strides)))
      return false;
    operands[i] = {edge.source->data() + edge.offset, edge.type, &edge.strides};
  }
  Ref<Buffer> result = buffer_for(node);

  const std::string label = kernel_log.profiles > 0 ? label_of(node) : std::string();
  run_pass(
      {.label = label.c_str(), .elements = count(node.shape), .chunks = 1, .work = 0},
      [&](int64_t) {
        if (folds) {
          cpu::fold_tiny(node.op, operands[0], count(node.shape), result->host());
        } else if (copies_tile) {
          cpu::copy_tile(node.shape, operands[0], result->host());
        } else {
          cpu::compute_lines(step_of(node), node.shape, {operands, node.input_count},
                             result->host());
        }
      });
  if (copies && !node.edges[0].source->is_scalar()) {
    counters.bytes_copied += node.nbytes();
  }
  node.set_ready(std::move(result));
  return true;
}

}  // namespace cx
