// Drives cxarray's Metal host code without the rest of the backend. The argument names
// a scenario, and test_metal_runtime.py runs each in a process of its own.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "cxarray/backend/metal/gpu.h"
#include "cxarray/backend/metal/queue.h"
#include "cxarray/core/options.h"
#include "tests/metal_sim/runtime/control.h"

#define CHECK(condition) ((condition) ? void() : driver::stop(__LINE__, #condition))

namespace driver {

using namespace cx;
using namespace cx::metal;
using Fences = std::vector<std::shared_ptr<Fence>>;

constexpr int64_t kLength = 64;
constexpr int64_t kBatch = Queue::kBatchDispatches;
constexpr const char* kSource = R"(#pragma METAL fp contract(off)
#include <metal_stdlib>
[[kernel]] void add(constant uint& amount [[buffer(0)]],
                    const device uint* in [[buffer(1)]],
                    device uint* out [[buffer(2)]],
                    uint position [[thread_position_in_grid]]) {
  out[position] = in[position] + amount;
}
)";

[[noreturn]] void stop(int line, const char* condition) {
  std::fprintf(stderr, "host_driver.cpp:%d: %s is false\n", line, condition);
  _exit(1);
}

template <typename Signature>
Signature* control(const char* name) {
  void* library = dlopen(std::getenv("CXARRAY_METAL_LIBRARY"), RTLD_NOW);
  return reinterpret_cast<Signature*>(dlsym(library, name));
}

void inject(const char* fault, int64_t value) {
  CHECK(control<bool(const char*, int64_t*)>("metal_sim_swap_fault")(fault, &value));
}

metal_sim::runtime::Counts seen() {
  metal_sim::runtime::Counts counts;
  control<void(decltype(&counts))>("metal_sim_counts")(&counts);
  return counts;
}

/// The message of the Kind that `body` raises, or nothing.
template <typename Kind>
std::string raised(auto body) {
  try {
    body();
  } catch (const Kind& error) {
    return error.what();
  }
  return {};
}

bool has(const std::string& text, const char* part) {
  return text.find(part) != text.npos;
}

Gpu& gpu() {
  const Gpu::Discovery found = Gpu::discover();
  if (!found.gpu) stop(__LINE__, found.reason.c_str());
  return *found.gpu;
}

/// Starts as zeros.
struct Vector {
  Vector() { std::fill_n(buffer->host(), buffer->size(), std::byte{0}); }

  /// It does not wait.
  [[nodiscard]] bool holds(uint32_t value) const {
    const auto* data = reinterpret_cast<const uint32_t*>(buffer->address());
    return std::count(data, data + kLength, value) == kLength;
  }

  Ref<Buffer> buffer = Buffer::allocate(kLength * sizeof(uint32_t));
  Slot slot = gpu().map(*buffer);
};

struct Adder {
  std::shared_ptr<Fence> operator()(const Vector& in, uint32_t amount,
                                    const Vector& out, const Fences& after = {}) const {
    const Slot slots[] = {in.slot, out.slot};
    return gpu().enqueue({.pipeline = pipeline,
                          .constants = std::as_bytes(std::span(&amount, 1)),
                          .buffers = slots,
                          .groups = kLength / kSimdWidth,
                          .threads = kSimdWidth,
                          .work = work,
                          .after = after});
  }

  std::shared_ptr<const Pipeline> pipeline = gpu().compile(kSource, "add");
  int64_t work = 1;
};

void in_child(auto body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    body();
    _exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// Scenarios that real Metal can run.

void discover() {
  const auto [found, reason, is_surprise] = Gpu::discover();
  std::printf("%s: %s\n",
              found         ? "found"
              : is_surprise ? "surprise"
                            : "absent",
              (found ? found->name() : reason).c_str());
}

void dispatches_take_effect_in_order() {
  const Adder add;
  const Vector a, b;
  std::shared_ptr<Fence> fence;
  for (int i = 0; i < 5 * kBatch; ++i) {
    add(a, 1, b);
    fence = add(b, 2, a);
  }
  fence->wait();
  CHECK(fence->passed() && fence->failure().empty());
  CHECK(a.holds(15 * kBatch) && b.holds(15 * kBatch - 2));
}

void missing_kernel_is_named() {
  CHECK(has(raised<CompileError>([] { (void)gpu().compile(kSource, "sub"); }), "sub"));
}

void threads_share_the_queue() {
  const Adder add;
  const Vector vectors[4];
  std::vector<std::thread> threads;
  for (const Vector& vector : vectors) {
    threads.emplace_back([&] {
      for (uint32_t i = 1; i <= 400; ++i) {
        const auto fence = add(vector, 1, vector);
        if (i % 50 == 0) fence->wait();
        if (fence->passed()) CHECK(vector.holds(i));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Vector& vector : vectors) CHECK(vector.holds(400));
}

void child_has_the_results_but_no_gpu() {
  Adder add;
  Vector a;
  Gpu& device = gpu();
  const auto fence = add(a, 7, a);
  in_child([&] {
    CHECK(fence->passed() && fence->failure().empty() && a.holds(7));
    fence->wait();
    const auto [found, reason, is_surprise] = Gpu::discover();
    CHECK(!found && is_surprise && has(reason, "fork"));
    CHECK(has(raised<RuntimeError>([&] { (void)device.compile(kSource, "add"); }),
              "fork"));
    add.pipeline = nullptr;
    a.slot = {};
    a.buffer = {};
    release_pool();
    in_child([] {});
  });
  add(a, 1, a)->wait();
  CHECK(a.holds(8));
}

/// As the runtime's does, an older fork handler waits for a thread that enqueues.
void fork_waits_for_a_thread_that_enqueues() {
  static std::mutex gate;
  static std::atomic<bool> is_forking = false;
  pthread_atfork(
      [] {
        is_forking = true;
        gate.lock();
      },
      [] { gate.unlock(); }, nullptr);
  const Adder add;
  const Vector a;
  std::shared_ptr<Fence> fence;
  std::atomic<bool> has_gate = false;
  std::thread worker([&] {
    const std::lock_guard lock(gate);
    has_gate = true;
    while (!is_forking) std::this_thread::yield();
    fence = add(a, 3, a);
  });
  while (!has_gate) std::this_thread::yield();
  in_child([&] { CHECK(fence->passed() && fence->failure().empty() && a.holds(3)); });
  worker.join();
}

void exit_with_work_pending() {
  static const Adder add;
  static const Vector a;
  for (int i = 0; i < kBatch + 1; ++i) add(a, 1, a);
}

// Scenarios that need the stand-in.

void early_read_is_stale() {
  const Adder add;
  const Vector a;
  const auto before = seen();
  const auto first = add(a, 1, a);
  for (int i = 0; i < kBatch; ++i) add(a, 1, a);
  CHECK(!first->passed() && a.holds(0) && seen().waits == before.waits);
  first->wait();
  CHECK(first->passed() && a.holds(kBatch));
  CHECK(seen().command_buffers == before.command_buffers + 1);
}

void polling_sees_finished_work() {
  inject("finish_at_commit", 1);
  const Adder add;
  const Vector a;
  const auto before = seen();
  Fences fences;
  for (int i = 0; i < kBatch + 1; ++i) fences.push_back(add(a, 1, a));
  CHECK(fences.front()->passed() && !fences.back()->passed());
  CHECK(seen().waits == before.waits);
}

void work_bounds_a_batch() {
  tuning.gpu_batch_work = 100;
  Adder add;
  const Vector a;
  const int64_t before = seen().command_buffers;
  for (const auto& [work, commits] : {std::pair{60, 0}, {60, 1}, {40, 2}, {500, 3}}) {
    add.work = work;
    add(a, 1, a);
    CHECK(seen().command_buffers - before == commits);
  }
}

void work_in_flight_is_bounded() {
  tuning.gpu_batch_work = 1;
  const Adder add;
  const Vector a;
  for (int64_t i = 1; i <= 100; ++i) {
    add(a, 1, a);
    CHECK(a.holds(std::max<int64_t>(i - Queue::kRunningBatches, 0)));
  }
}

void failure_reaches_only_dependants() {
  const Adder add;
  const Vector a, b, c, d;
  tuning.gpu_batch_work = 1;
  inject("failed_command_buffer", 1);
  const auto failed = add(a, 1, a);
  tuning.gpu_batch_work = 100;
  const auto dependant = add(a, 1, b, {nullptr, failed});
  const auto bystander = add(c, 1, c);
  const auto indirect = add(b, 1, d, {bystander, dependant});
  indirect->wait();
  CHECK(has(failed->failure(), "GPU Timeout Error") && !a.holds(1) && !a.holds(0));
  CHECK(dependant->failure() == failed->failure());
  CHECK(indirect->failure() == failed->failure());
  CHECK(bystander->failure().empty() && c.holds(1));

  const auto late = add(a, 1, b, {failed});
  late->wait();
  CHECK(late->failure() == failed->failure());
}

void fences_do_not_chain() {
  const Adder add;
  const Vector a;
  auto fence = add(a, 1, a);
  const std::weak_ptr first = fence;
  for (int i = 0; i < (Queue::kRunningBatches + 1) * kBatch; ++i) {
    fence = add(a, 1, a, {fence});
  }
  CHECK(first.expired());
}

void resources_last_as_long_as_their_work() {
  (void)gpu();
  const int64_t before = seen().live_objects;
  std::weak_ptr<const Pipeline> pipeline;
  std::shared_ptr<Fence> fence;
  {
    const Adder add;
    const Vector a;
    pipeline = add.pipeline;
    fence = add(a, 1, a);
    a.buffer->written_until(fence);
  }
  CHECK(!pipeline.expired());
  release_pool();
  CHECK(fence->passed() && pipeline.expired() && seen().live_objects == before);
}

void compile_error_quotes_metal() {
  inject("compile_error", 1);
  CHECK(has(raised<CompileError>([] { const Adder add; }),
            "error: injected compile error"));
  CHECK(raised<CompileError>([] { const Adder add; }).empty());
}

void refused_buffer_is_a_memory_error() {
  inject("failed_allocation", 2);
  CHECK(has(raised<MemoryError>([] { const Vector a; }), "out of memory"));
  inject("max_buffer_length", 1 << 20);
  CHECK(raised<MemoryError>([] { const Vector a; }).empty());
  const Ref<Buffer> large = Buffer::allocate(2 << 20);
  CHECK(has(raised<MemoryError>([&] { (void)gpu().map(*large); }), "at most 1048576"));
}

void thread_limit_is_whole_simd_groups() {
  inject("max_threads", 400);
  CHECK(Adder{}.pipeline->max_threads() == 384);
}

}  // namespace driver

int main(int argc, char** argv) {
#define SCENARIO(name)  \
  {                     \
    #name, driver::name \
  }
  const std::map<std::string, void (*)()> scenarios = {
      SCENARIO(discover),
      SCENARIO(dispatches_take_effect_in_order),
      SCENARIO(missing_kernel_is_named),
      SCENARIO(threads_share_the_queue),
      SCENARIO(child_has_the_results_but_no_gpu),
      SCENARIO(fork_waits_for_a_thread_that_enqueues),
      SCENARIO(exit_with_work_pending),
      SCENARIO(early_read_is_stale),
      SCENARIO(polling_sees_finished_work),
      SCENARIO(work_bounds_a_batch),
      SCENARIO(work_in_flight_is_bounded),
      SCENARIO(failure_reaches_only_dependants),
      SCENARIO(fences_do_not_chain),
      SCENARIO(resources_last_as_long_as_their_work),
      SCENARIO(compile_error_quotes_metal),
      SCENARIO(refused_buffer_is_a_memory_error),
      SCENARIO(thread_limit_is_whole_simd_groups),
  };
  CHECK(argc == 2 && scenarios.contains(argv[1]));
  scenarios.at(argv[1])();
}
