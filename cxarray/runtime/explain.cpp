#include "cxarray/runtime/explain.h"

#include "cxarray/ops/op.h"
#include "cxarray/runtime/devices.h"
#include "cxarray/runtime/run.h"

namespace cx {
namespace {

KernelReport report(const Kernel& kernel, Device device) {
  std::vector<std::string> ops;
  for (const Instruction& instruction : kernel.program.instructions) {
    if (instruction.code == Code::map) ops.emplace_back(info(instruction.op).name);
  }
  return {.device = device,
          .label = kernel.label(),
          .domain = kernel.domain,
          .listing = kernel.program.listing(),
          .source = device == Device::gpu
                        ? backend_for(device).compile(kernel)->source()
                        : "",
          .ops = std::move(ops),
          .loads = std::ssize(kernel.inputs),
          .stores = std::ssize(kernel.outputs)};
}

}  // namespace

std::vector<KernelReport> explain(std::span<const Value> values) {
  while (true) {
    std::vector<Node*> roots;
    for (const Value& value : values) {
      if (value.node->is_pending()) roots.push_back(value.node.get());
    }
    const Subgraph graph(roots);
    if (graph.is_blocked()) {
      unblock(graph);
      continue;
    }
    std::vector<KernelReport> reports;
    for (const Step& step : plan_on_devices(graph).steps) {
      const Device device = obstacle_to(step) ? Device::cpu : step.device;
      for (const Call& call : step.calls) {
        reports.push_back(report(call.kernel, device));
      }
    }
    return reports;
  }
}

}  // namespace cx
