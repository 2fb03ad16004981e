#include "cxarray/runtime/launch.h"

#include <pthread.h>

#include <chrono>
#include <cstring>
#include <shared_mutex>

#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"
#include "cxarray/core/host.h"
#include "cxarray/core/pool.h"
#include "cxarray/runtime/waiting.h"

namespace cx {
namespace {

/// Held, shared, while a kernel runs without the graph lock. A fork waits for it, so
/// that the child finds every launch between two slices and can take it up.
std::shared_mutex& fork_gate() {
  static auto& gate = *new std::shared_mutex;
  return gate;
}

bool is_stopped = false;  ///< The gate guards it.

[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { fork_gate().lock(); }, [] { fork_gate().unlock(); },
                   [] { new (&fork_gate()) std::shared_mutex; });

Ref<Buffer> allocate_on(Device device, int64_t nbytes) {
  return device == Device::gpu ? allocate_queued(nbytes) : Buffer::allocate(nbytes);
}

Ref<Buffer> buffer_of(Node& node) {
  if (node.buffer) return node.buffer;
  Ref<Buffer> buffer = Buffer::allocate(node.nbytes());
  std::memcpy(buffer->host(), node.immediate, node.nbytes());
  return buffer;
}

Arguments bind_inputs(const Subgraph& graph, const Call& call) {
  Arguments arguments;
  arguments.inputs.reserve(call.inputs.size());
  for (const auto [vertex, window, type, is_table] : call.inputs) {
    arguments.inputs.push_back({buffer_of(graph.node(vertex)),
                                window < 0 ? 0 : graph.windows()[window].offset});
  }
  arguments.scalars = scalars_of(call, graph);
  return arguments;
}

/// A task takes its scratch from the heap, which cannot ask the pool for room.
std::unique_ptr<Task> start_task(const Executable& executable,
                                 const Arguments& arguments) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      return executable.start(arguments);
    } catch (const std::bad_alloc&) {
      release_pool();
    }
  }
  fail<MemoryError>(
      "Unable to allocate working memory for an operation. Free some arrays, or work "
      "on a part at a time.");
}

/// The same error, with the line that recorded the node if it knows one.
std::exception_ptr with_origin(const std::exception_ptr& error, const Node& node) {
  if (!node.details || node.details->origin.empty()) return error;
  try {
    std::rethrow_exception(error);
  } catch (const RuntimeError& cause) {
    return std::make_exception_ptr(
        RuntimeError(cause.what() + ran_later(node.details->origin)));
  } catch (...) {
    return error;
  }
}

}  // namespace

void stop_launches() {
  const std::lock_guard no_slices(fork_gate());
  is_stopped = true;
}

Launch::Launch(const Subgraph& graph, std::shared_ptr<const CompiledPlan> plan,
               size_t step_index)
    : plan_(std::move(plan)), step_(step_index), timed_(kernel_log.profiles > 0) {
  results_.reserve(step().results.size());
  for (size_t i = 0; i < step().results.size(); ++i) {
    const Node& node = graph.node(step().results[i].vertex);
    if (node.kind == Kind::update) {
      results_.push_back({node.edges[1].source->buffer, node.nbytes(),
                          node.details->regions[0].offset});
    } else {
      results_.push_back({may_reuse(graph, i)
                              ? nullptr
                              : allocate_on(compiled().device, node.nbytes()),
                          node.nbytes()});
    }
  }
  int64_t room = tuning.chunk_work;
  jobs_.reserve(step().calls.size());
  for (size_t i = 0; i < step().calls.size(); ++i) {
    jobs_.push_back({bind_inputs(graph, step().calls[i]), nullptr});
    if (brief_) room -= compiled().calls[i].work;
    brief_ = room >= 0;
  }
}

bool Launch::may_reuse(const Subgraph& graph, size_t result) const {
  const auto& [vertex, donors] = step().results[result];
  return std::ranges::any_of(donors, [&, &node = graph.node(vertex)](uint32_t input) {
    const Node& donor = graph.node(step().calls[0].inputs[input].vertex);
    return donor.handles == 0 && donor.nbytes() == node.nbytes();
  });
}

void Launch::find_buffer(size_t index) {
  Result& result = results_[index];
  for (const uint32_t input : step().results[index].donors) {
    const auto& [buffer, offset] = jobs_[0].arguments.inputs[input];
    if (buffer->unique() && !buffer->shared() && buffer->size() == result.nbytes &&
        offset == 0) {
      result.buffer = buffer;
      return;
    }
  }
  result.buffer = allocate_on(compiled().device, result.nbytes);
}

void Launch::for_each_buffer(auto visit) const {
  for (const Job& job : jobs_) {
    for (const Binding& input : job.arguments.inputs) visit(*input.buffer);
  }
  for (const Result& result : results_) {
    if (result.buffer) visit(*result.buffer);
  }
}

void Launch::map_buffers() const {
  if (compiled().device == Device::cpu) return;
  for_each_buffer(
      [&](const Buffer& buffer) { backend_for(compiled().device).map(buffer); });
  for (const CompiledCall& call : compiled().calls) call.executable->check_scratch();
}

/// Another thread may start the launch meanwhile.
void Launch::wait_for_gpu() const {
  std::vector<std::shared_ptr<Fence>> fences;
  for_each_buffer([&](const Buffer& buffer) {
    if (buffer.last_use()) fences.push_back(buffer.last_use());
  });
  for (const auto& fence : fences) wait_for(fence);
}

/// Everything that can fail for want of memory happens before any byte is written.
void Launch::start() {
  for (size_t i = 0; i < results_.size(); ++i) {
    if (!results_[i].buffer) find_buffer(i);
  }
  if (tuning.failing_kernels > 0) [[unlikely]] {
    --tuning.failing_kernels;
    fail<RuntimeError>("{}: the kernel failed, as `failing_kernels` asked.",
                       step().calls[0].kernel.label());
  }
  for (size_t i = 0; i < jobs_.size(); ++i) {
    auto& [arguments, task, seconds] = jobs_[i];
    arguments.outputs.clear();
    for (const uint32_t result : step().calls[i].results) {
      arguments.outputs.push_back({results_[result].buffer, results_[result].offset});
    }
    task = start_task(*compiled().calls[i].executable, arguments);
  }
}

void Launch::finish() {
  if (!started_ && compiled().device == Device::cpu) wait_for_gpu();
  if (!started_) {
    try {
      start();
    } catch (const MemoryError&) {
      throw;
    } catch (const Error&) {
      error_ = std::current_exception();
      done_ = true;
    }
    started_ = true;
  }
  while (!done_) {
    if (brief_) {
      advance();
      continue;
    }
    host.check_interrupt();
    const Unlocked unlocked;
    const std::shared_lock no_fork(fork_gate());
    const std::lock_guard alone(running_);
    if (!done_ && !is_stopped) advance();
  }
  if (!error_) account();
  end_jobs();
}

/// In order, so that the last to write a buffer leaves its fence there.
void Launch::end_jobs() {
  for (Job& job : jobs_) job.task.reset();
  jobs_.clear();
}

void Launch::advance() {
  using Clock = std::chrono::steady_clock;
  Job& job = jobs_[next_job_];
  const Clock::time_point began = timed_ ? Clock::now() : Clock::time_point();
  try {
    const bool ended = job.task->advance();
    const std::shared_ptr<Fence>& fence = job.task->fence;
    if (timed_ && fence) fence->wait();
    if (ended && ++next_job_ < jobs_.size()) jobs_[next_job_].task->fence = fence;
  } catch (const Error&) {
    error_ = std::current_exception();
  }
  if (timed_)
    job.seconds += std::chrono::duration<double>(Clock::now() - began).count();
  if (error_ || next_job_ == jobs_.size()) done_.store(true, std::memory_order_release);
}

void Launch::account() {
  const Device device = compiled().device;
  for (size_t i = 0; i < jobs_.size(); ++i) {
    const CompiledCall& call = compiled().calls[i];
    ++(device == Device::gpu ? counters.gpu_kernels : counters.cpu_kernels);
    counters.fallbacks += compiled().fallback.has_value();
    counters.bytes_copied += call.bytes_copied;
    if (!timed_) continue;
    const Kernel& kernel = step().calls[i].kernel;
    KernelTotals& totals = kernel_log.totals[{device, kernel.label()}];
    totals.calls += 1;
    totals.elements += count(kernel.domain);
    totals.seconds += jobs_[i].seconds;
  }
}

void Launch::deliver(Node& node) {
  if (error_) return node.set_failed(with_origin(error_, node));
  node.set_ready(std::move(results_[node.slot].buffer));
}

}  // namespace cx
