#include "cxarray/runtime/evaluate.h"

#include "cxarray/backend/cpu/fused/tiny.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/matmul/matmul.h"
#include "cxarray/backend/cpu/scan/line.h"
#include "cxarray/core/error.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/matmul.h"
#include "cxarray/graph/opaque.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/trimmed.h"
#include "cxarray/runtime/alone.h"
#include "cxarray/runtime/flush.h"
#include "cxarray/runtime/run.h"
#include "cxarray/runtime/update.h"
#include "cxarray/runtime/waiting.h"

namespace cx {
namespace {

void add_open(const IndexChecks& checks, std::vector<Ref<Node>>& nodes) {
  if (!checks) return;
  for (const auto& check : *checks) {
    if (check->worst) nodes.push_back(check->worst);
  }
}

/// Makes some progress, and returns false if there was none to make.
bool work_on(std::span<const Ref<Node>> nodes) {
  SmallVector<Node*, 8> roots;
  for (const Ref<Node>& node : nodes) {
    if (node->state == State::in_flight) {
      land(node);
      return true;
    }
    if (!node->is_pending()) continue;
    if (node->kind == Kind::update) {
      work_on_update(*node);
      return true;
    }
    roll_up_product(*node);
    roots.push_back(node.get());
  }
  if (roots.empty()) return false;
  if (roots.size() == 1 && compute_alone(*roots[0])) return true;
  const Subgraph graph({roots.data(), roots.size()});
  if (graph.is_blocked()) {
    unblock(graph);
  } else {
    run(graph, plan_for(graph));
  }
  return true;
}

}  // namespace

void start_runtime() {
  // If a pass were first to ask, a fork could leave the child a static half made.
  (void)cpu::instruction_set();
  compute_now = cpu::compute_tiny;
  scan_now = cpu::scan_tiny;
  multiply_now = cpu::multiply_small;
}

void settle(std::span<const Ref<Node>> nodes) {
  try {
    while (work_on(nodes)) {
    }
  } catch (const MemoryError&) {
    throw;
  } catch (...) {
    // The user has stopped this work, so unrelated operations must not take it up.
    set_backlog_aside();
    throw;
  }
}

void conclude(const IndexChecks& checks) {
  if (!checks) return;
  std::vector<Ref<Node>> nodes;
  add_open(checks, nodes);
  settle(nodes);
  for (const Ref<Node>& node : nodes) {
    if (node->buffer) wait_for(node->buffer->last_use());
  }
  for (const auto& check : *checks) check->conclude();
}

void confirm(Node& node) {
  const IndexChecks checks = node.checks;
  conclude(checks);
  node.checks = merged({&checks, 1});
  if (node.checks) std::rethrow_exception(node.checks->front()->error);
}

void evaluate(std::span<const Value> values) {
  if (values.size() == 1) {
    Node& node = *values[0].node;
    if (node.is_pending()) compute_alone(node);
    if (node.is_on_host()) return;
  }
  std::vector<Ref<Node>> nodes;
  for (const Value& value : values) {
    if (!value.node->is_on_host()) nodes.push_back(value.node);
  }
  // With the checks among the roots, one kernel can do both.
  const size_t asked = nodes.size();
  for (size_t i = 0; i < asked; ++i) add_open(nodes[i]->checks, nodes);
  settle(nodes);
  for (const Ref<Node>& node : std::span(nodes).first(asked)) {
    if (node->checks) confirm(*node);
    if (node->state == State::failed) std::rethrow_exception(node->details->error);
    if (node->is_on_host()) continue;
    wait_for(node->buffer->last_use());
    (void)node->data();  // Raises if the GPU failed.
  }
}

Value computed(Value value) {
  Recorder::announce_read(value);
  if (value.node->is_on_host()) return value;
  value = trimmed(std::move(value));
  evaluate({&value, 1});
  return value;
}

}  // namespace cx
