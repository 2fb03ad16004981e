#include "cxarray/runtime/run.h"

#include "cxarray/core/error.h"
#include "cxarray/plan/placement.h"
#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/launch.h"
#include "cxarray/runtime/warnings.h"

namespace cx {
namespace {

void note_fused_work(const Subgraph& graph, const Plan& plan) {
  // Reading a few elements at a time costs kernels, which a store would also save.
  const int64_t least = tuning.kernel_work / 4;
  for (const auto [vertex, elements] : plan.fused) {
    Node& node = graph.node(vertex);
    node.fused_elements +=
        std::min(std::max(elements, least), node.size - node.fused_elements);
  }
}

/// A user's kernel has no fallback. Left pending, it would stop every later flush.
template <typename Exception>
void fail_custom(Node& node, std::string_view reason) {
  Ref<Node>(&node)->set_failed(std::make_exception_ptr(
      Exception(format("metal_kernel: the GPU could not run the kernel: {}.{}", reason,
                       ran_later(node.details->origin)))));
}

/// Gives the GPU a step's inputs and results while the graph can still do without it.
/// If Metal refuses one, `plan` becomes a copy that has the step on the CPU, unless the
/// user asked for the GPU. An update has to run even then, or its array would be lost.
/// Returns null if it has failed the step instead.
std::shared_ptr<Launch> bind(const Subgraph& graph, std::shared_ptr<CompiledPlan>& plan,
                             size_t step) {
  auto launch = std::make_shared<Launch>(graph, plan, step);
  try {
    launch->map_buffers();
    return launch;
  } catch (const MemoryError&) {
    Node& result = graph.node(plan->plan.steps[step].results[0].vertex);
    if (result.kind == Kind::custom) {
      fail_custom<MemoryError>(
          result, "Metal refused one of its buffers. Free memory and call it again");
      return nullptr;
    }
    if (result.device == Device::gpu &&
        graph.vertices().back().node->kind != Kind::update)
      throw;
    plan = with_fallback(*plan, step, {"Metal refused one of its buffers", false});
    return std::make_shared<Launch>(graph, plan, step);
  }
}

/// Returns whether a step that falls back may run. If not, it has changed the graph.
bool clear_fallback(const Subgraph& graph, const Step& step, const Obstacle& obstacle) {
  if (Node& node = graph.node(step.results[0].vertex); node.kind == Kind::custom) {
    fail_custom<RuntimeError>(node, obstacle.reason);
    return false;
  }
  std::vector<Ref<Node>> nodes;
  for (const Step::Result& result : step.results) {
    if (graph.node(result.vertex).strict)
      nodes.emplace_back(&graph.node(result.vertex));
  }
  for (const Ref<Node>& node : nodes) {
    node->set_failed(std::make_exception_ptr(
        RuntimeError(format("The GPU could not compute this array: {}. Set "
                            "fallback=\"allow\" to use the CPU.",
                            obstacle.reason))));
  }
  if (!nodes.empty()) return false;

  // The CPU might give a node other bits than the GPU already has. So the GPU stores it
  // first, unless that is the very kernel that it cannot run.
  std::vector<uint32_t> vertices = step.fused;
  for (const Step::Result& result : step.results) {
    if (step.results.size() > 1) vertices.push_back(result.vertex);
  }
  for (const uint32_t vertex : vertices) {
    Node& node = graph.node(vertex);
    if (node.computed_on != Device::gpu || required_device(node) != Device::gpu)
      continue;
    settle(Ref<Node>(&node));
    return false;
  }
  if (obstacle.is_fault) queue_warning(fallback_warning(obstacle.reason));
  return !issue_warning();
}

}  // namespace

void run(const Subgraph& graph, std::shared_ptr<CompiledPlan> plan) {
  if (!prepare(*plan) || issue_warning()) return;
  note_fused_work(graph, plan->plan);
  for (size_t step = 0; step < plan->plan.steps.size(); ++step) {
    const std::shared_ptr<Launch> launch = bind(graph, plan, step);
    if (!launch) return;
    const std::optional<Obstacle>& obstacle = plan->steps[step].fallback;
    if (obstacle && !clear_fallback(graph, plan->plan.steps[step], *obstacle)) return;
    // These handles end with the step, so that the next may take their buffers.
    std::vector<Ref<Node>> results;
    for (const Step::Result& result : plan->plan.steps[step].results) {
      results.emplace_back(&graph.node(result.vertex));
    }
    for (const uint32_t vertex : plan->plan.steps[step].fused) {
      graph.node(vertex).computed_on = plan->steps[step].device;
    }
    for (uint32_t slot = 0; slot < results.size(); ++slot) {
      results[slot]->set_in_flight(launch, slot);
    }

    const uint64_t epoch = backlog.epoch;
    launch->finish();
    bool stale = backlog.epoch != epoch;
    for (const Ref<Node>& node : results) {
      if (node->state == State::in_flight) launch->deliver(*node);
      stale |= !node->is_ready();
    }
    if (stale) return;
  }
}

void unblock(const Subgraph& graph) {
  std::vector<Ref<Node>> nodes;
  for (const Subgraph::Vertex& vertex : graph.vertices()) {
    if (!vertex.node->is_ready()) nodes.emplace_back(vertex.node);
  }
  for (const Ref<Node>& node : nodes) {
    if (node->state == State::in_flight) land(node);
    for (const Edge& edge : node->inputs()) {
      std::exception_ptr error = edge.source->failure();
      if (!error) continue;
      node->set_failed(std::move(error));
      break;
    }
  }
}

void land(const Ref<Node>& node) {
  const std::shared_ptr<Launch> launch = node->launch;
  launch->finish();
  if (node->state == State::in_flight) launch->deliver(*node);
}

}  // namespace cx
