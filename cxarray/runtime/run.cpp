#include "cxarray/runtime/run.h"

#include "cxarray/runtime/launch.h"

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

}  // namespace

void run(const Subgraph& graph, const std::shared_ptr<CompiledPlan>& plan) {
  if (!prepare(*plan)) return;
  note_fused_work(graph, plan->plan);
  std::vector<Ref<Node>> results;
  for (size_t step = 0; step < plan->plan.steps.size(); ++step) {
    const auto launch = std::make_shared<Launch>(graph, plan, step);
    results.clear();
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
      if (edge.source->state != State::failed) continue;
      node->set_failed(edge.source->details->error);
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
