#include "cxarray/plan/placement.h"

#include <algorithm>

#include "cxarray/ops/op.h"

namespace cx {
namespace {

template <typename Test>
bool touches(const Node& node, Test test) {
  return (node.kind != Kind::update && test(node.type)) ||
         std::ranges::any_of(node.inputs(), test, &Edge::type);
}

}  // namespace

bool is_portable(const Node& node) {
  switch (node.kind) {
    case Kind::map:
      if (node.op == "copy"_op || node.op == "where"_op) return true;
      [[fallthrough]];
    case Kind::cast:
    case Kind::reduce:
    case Kind::matmul:
    case Kind::scan:
    case Kind::sort:
    case Kind::argsort:
    case Kind::argreduce:
    case Kind::recurrence:
    case Kind::fft:
    case Kind::linalg:
      return !touches(node, is_inexact);
    case Kind::update:
      return !node.attachment() || !touches(node, is_inexact);
    default:
      return true;
  }
}

Device required_device(const Node& node) {
  if (is_portable(node)) return Device::automatic;
  if (node.computed_on != Device::automatic) return node.computed_on;
  if (node.device != Device::automatic) return node.device;
  const auto is_double = [](Type type) { return real_of(type) == Type::float64; };
  return touches(node, is_double) ? Device::cpu : Device::automatic;
}

Device wanted_device(const Node& node) {
  const Device required = required_device(node);
  return required == Device::automatic ? node.device : required;
}

void place(Step& step, const Subgraph& graph, const Target& target) {
  Device& device = step.device;
  device = Device::automatic;
  for (const Step::Result& result : step.results) {
    if (device == Device::automatic) device = wanted_device(graph.node(result.vertex));
  }
  if (device != Device::automatic) return;
  for (const uint32_t vertex : step.fused) {
    const Device required = required_device(graph.node(vertex));
    if (required != Device::automatic && device != Device::cpu) device = required;
  }
  if (device != Device::automatic) return;
  device = target.suits_gpu(step) ? Device::gpu : Device::cpu;
}

std::vector<uint32_t> misplaced(const Plan& plan, const Subgraph& graph) {
  std::vector<uint32_t> vertices;
  std::vector<Device> chosen(graph.vertices().size(), Device::automatic);
  for (const Step& step : plan.steps) {
    for (const uint32_t vertex : step.fused) {
      const Node& node = graph.node(vertex);
      if (is_portable(node)) continue;
      Device& device = chosen[vertex];
      if (device == Device::automatic) device = required_device(node);
      if (device == Device::automatic) device = step.device;
      if (device != step.device) vertices.push_back(vertex);
    }
  }
  return vertices;
}

}  // namespace cx
