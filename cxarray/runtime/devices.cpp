#include "cxarray/runtime/devices.h"

#include <algorithm>
#include <functional>

#include "cxarray/backend/cpu/backend.h"
#include "cxarray/backend/fourier.h"
#include "cxarray/backend/metal/backend.h"
#include "cxarray/backend/metal/gpu.h"
#include "cxarray/core/error.h"
#include "cxarray/plan/estimate.h"
#include "cxarray/plan/placement.h"
#include "cxarray/runtime/warnings.h"

namespace cx {
namespace {

using metal::Gpu;

/// It outlasts the GPU in a forked child.
std::string& found_name() {
  static auto& name = *new std::string;
  return name;
}

Gpu::Discovery discover() {
  Gpu::Discovery found = Gpu::discover();
  if (found.gpu && found_name().empty()) found_name() = found.gpu->name();
  return found;
}

/// The GPU would work on a copy of another library's memory.
bool reads_borrowed(const Subgraph& graph) {
  return std::ranges::any_of(graph.vertices(), &Node::is_borrowed,
                             &Subgraph::Vertex::node);
}

bool wins_toss(const Step& step) {
  const Kernel& kernel = step.calls[0].kernel;
  const std::string key =
      format("{} {} {} {}", tuning.placement_seed, step.results[0].vertex,
             kernel.domain, kernel.program.key());
  return std::hash<std::string>()(key) % 2 == 0;
}

/// Whichever device computes a few elements of a node that rounds has to compute the
/// rest, so a glimpse goes where the whole would.
int64_t least_work_for_gpu(const Step& step, const Subgraph& graph) {
  const Node& result = graph.node(step.results[0].vertex);
  const auto is_free = [&](uint32_t vertex) { return is_portable(graph.node(vertex)); };
  if (!is_glimpse(result) || std::ranges::all_of(step.fused, is_free))
    return tuning.gpu_work;
  return tuning.gpu_work / (result.edges[0].source->size / result.size);
}

bool is_worth_dispatching(const Step& step, const Subgraph& graph) {
  int64_t room = least_work_for_gpu(step, graph);
  for (const Call& call : step.calls) {
    if (call.kernel.is_ordered()) return false;
    if (room > 0) room -= call.kernel.work();
  }
  return room <= 0;
}

/// A program with no large kernel never opens the GPU.
bool suits_gpu(const Step& step, const Subgraph& graph) {
  const Kernel& kernel = step.calls[0].kernel;
  // The GPU's order of combining could make a running sum of positive numbers fall.
  if (kernel.family == Kernel::Family::scan && is_inexact(kernel.type)) return false;
  // Linear algebra computes in double precision, whatever its operands are.
  if (kernel.family == Kernel::Family::linalg) return false;
  if (!metal::backend().lacks(kernel).empty()) return false;
  if (tuning.placement_seed != 0
          ? !wins_toss(step)
          : !is_worth_dispatching(step, graph) || reads_borrowed(graph)) {
    return false;
  }
  const Gpu::Discovery found = discover();
  if (found.is_surprise) queue_warning(fallback_warning(found.reason));
  return found.gpu != nullptr;
}

}  // namespace

void require_device(Device device) {
  if (device != Device::gpu || !found_name().empty()) return;
  const Gpu::Discovery found = discover();
  if (found.gpu) return;
  fail<RuntimeError>("The device 'gpu' is not available: {}. Use 'cpu' or 'auto'.",
                     found.reason);
}

std::string gpu_name() {
  require_device(Device::gpu);
  return found_name();
}

Plan plan_on_devices(const Subgraph& graph) {
  Target target{cpu::backend().limits(),
                [&](const Step& step) { return suits_gpu(step, graph); }};
  Plan plan = make_plan(graph, target);
  if (std::ranges::count(plan.steps, Device::gpu, &Step::device) == 0) return plan;
  // These are the tighter, so the CPU can still take any kernel that falls back.
  target.limits = metal::backend().limits();
  return make_plan(graph, target);
}

std::optional<Obstacle> obstacle_to(const Step& step) {
  if (step.device != Device::gpu) return std::nullopt;
  if (Gpu::Discovery found = discover(); !found.gpu) {
    return Obstacle{std::move(found.reason), true};
  }
  std::string lack = metal::backend().lacks(step.calls[0].kernel);
  if (lack.empty()) return std::nullopt;
  return Obstacle{std::move(lack), false};
}

Backend& backend_for(Device device) {
  return device == Device::gpu ? metal::backend() : cpu::backend();
}

void clear_compiled_kernels() {
  cpu::backend().clear_cache();
  metal::backend().clear_cache();
  fourier::forget_tables();
}

}  // namespace cx
