#include "cxarray/runtime/plans.h"

#include "cxarray/core/cache.h"
#include "cxarray/core/counters.h"
#include "cxarray/graph/builder.h"
#include "cxarray/runtime/devices.h"

namespace cx {
namespace {

/// A plan weighs the words of its key and kPlanWeight more.
constexpr int64_t kCachedWords = 1 << 18;
constexpr int64_t kPlanWeight = 256;

Cache<std::shared_ptr<const CompiledPlan>>& cache() {
  static auto& instance = *new Cache<std::shared_ptr<const CompiledPlan>>(kCachedWords);
  return instance;
}

CompiledCall compile(const Kernel& kernel, Device device) {
  Backend& backend = backend_for(kernel, device);
  const Program& program = kernel.program;
  int64_t elements = 1;  // The domain of a product can pass 2^63.
  for (const int64_t extent : kernel.domain) elements = total_work(elements, extent);
  int64_t bytes_out = 0;
  for (const Output& output : program.outputs) {
    bytes_out += size_of(program.instructions[output.value].type);
  }
  return {.executable = backend.compile(kernel),
          .device = backend.device(),
          .work = total_work(elements, std::max<int64_t>(program.work(), 1)),
          .bytes_copied = program.only_copies() ? total_work(elements, bytes_out) : 0};
}

}  // namespace

std::shared_ptr<const CompiledPlan> plan_for(const Subgraph& graph) {
  static auto& words = *new std::vector<int64_t>;
  words.assign({static_cast<int64_t>(options().device)});
  graph.write_key(words);
  const std::string_view key(reinterpret_cast<const char*>(words.data()),
                             words.size() * sizeof(int64_t));
  if (const auto* known = cache().find(key)) return *known;

  ++counters.plans;
  auto made = std::make_shared<CompiledPlan>();
  made->plan = make_plan(graph, common_limits());
  for (const Step& step : made->plan.steps) {
    auto& calls = made->calls.emplace_back();
    for (const Call& call : step.calls)
      calls.push_back(compile(call.kernel, step.device));
  }
  return cache().insert(key, std::move(made), kPlanWeight + std::ssize(words));
}

void clear_caches() {
  cache().clear();
  clear_compiled_kernels();
}

int64_t cached_plans() { return cache().size(); }

}  // namespace cx
