#include "cxarray/runtime/plans.h"

#include <pthread.h>

#include "cxarray/core/cache.h"
#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/builder.h"

namespace cx {
namespace {

/// A plan weighs the words of its key and kPlanWeight more.
constexpr int64_t kCachedWords = 1 << 18;
constexpr int64_t kPlanWeight = 256;

Cache<std::shared_ptr<CompiledPlan>>& cache() {
  static auto& instance = *new Cache<std::shared_ptr<CompiledPlan>>(kCachedWords);
  return instance;
}

/// Part of each key, since a child cannot run its parent's plans for the GPU.
int64_t forks = 0;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { ++forks; });

CompiledCall compile(const Kernel& kernel, Backend& backend) {
  const Program& program = kernel.program;
  int64_t bytes_out = 0;
  for (size_t i = 0; i < program.outputs.size(); ++i)
    bytes_out += size_of(program.output_type(i));
  return {
      .executable = backend.compile(kernel),
      .work = kernel.work(),
      .bytes_copied = kernel.family == Kernel::Family::fused && program.only_copies()
                          ? total_work(count(kernel.domain), bytes_out)
                          : 0};
}

CompiledStep compile(const Step& step, std::optional<Obstacle> fallback) {
  CompiledStep compiled{{}, fallback ? Device::cpu : step.device, std::move(fallback)};
  for (const Call& call : step.calls) {
    // The CPU cannot take a user's kernel, so `run` fails one that would fall back.
    const Device device =
        call.kernel.family == Kernel::Family::custom ? Device::gpu : compiled.device;
    compiled.calls.push_back(compile(call.kernel, backend_for(device)));
  }
  return compiled;
}

/// Returns false if it gave up the graph lock.
bool prepare_step(const Step& step, CompiledStep& compiled) {
  for (size_t i = 0; i < step.calls.size(); ++i) {
    const std::shared_ptr<const Executable> executable = compiled.calls[i].executable;
    if (!executable->is_prepared()) {
      host.check_interrupt();
      const int compiles = [&] {
        const Unlocked unlocked;
        return executable->prepare();
      }();
      counters.compiles += compiles;
      return false;
    }
    if (executable->refusal().empty()) continue;
    compiled = compile(
        step, Obstacle{format("the kernel \"{}\" did not compile. {}",
                              step.calls[i].kernel.label(), executable->refusal()),
                       true});
    break;
  }
  return true;
}

}  // namespace

std::shared_ptr<CompiledPlan> plan_for(const Subgraph& graph) {
  static auto& words = *new std::vector<int64_t>;
  words.assign({forks});
  graph.write_key(words);
  const std::string_view key(reinterpret_cast<const char*>(words.data()),
                             words.size() * sizeof(int64_t));
  if (const auto* known = cache().find(key)) return *known;

  ++counters.plans;
  auto made = std::make_shared<CompiledPlan>();
  made->plan = plan_on_devices(graph);
  for (const Step& step : made->plan.steps) {
    made->steps.push_back(compile(step, obstacle_to(step)));
  }
  return cache().insert(key, std::move(made), kPlanWeight + std::ssize(words));
}

bool prepare(CompiledPlan& plan) {
  for (size_t i = 0; !plan.prepared && i < plan.steps.size(); ++i) {
    if (!prepare_step(plan.plan.steps[i], plan.steps[i])) return false;
  }
  plan.prepared = true;
  return true;
}

std::shared_ptr<CompiledPlan> with_fallback(const CompiledPlan& plan, size_t step,
                                            Obstacle obstacle) {
  auto copy = std::make_shared<CompiledPlan>(plan);
  copy->steps[step] = compile(plan.plan.steps[step], std::move(obstacle));
  return copy;
}

void clear_caches() {
  cache().clear();
  clear_compiled_kernels();
}

int64_t cached_plans() { return cache().size(); }

}  // namespace cx
