#include "worker.h"

#include <algorithm>

namespace metal_sim {
namespace {

constexpr int kInGrid = *position_index("thread_position_in_grid");
constexpr int kInGroup = *position_index("thread_position_in_threadgroup");
constexpr int kGroup = *position_index("threadgroup_position_in_grid");
constexpr int kGridSize = *position_index("threads_per_grid");
constexpr int kGroupSize = *position_index("threads_per_threadgroup");
constexpr int kGroupCount = *position_index("threadgroups_per_grid");
constexpr int kIndex = *position_index("thread_index_in_threadgroup");
constexpr int kLane = *position_index("thread_index_in_simdgroup");
constexpr int kSimdgroup = *position_index("simdgroup_index_in_threadgroup");
constexpr int kSimdgroupCount = *position_index("simdgroups_per_threadgroup");
constexpr int kLaneCount = *position_index("threads_per_simdgroup");

/// Every access to memory reads it, and so it avoids the general way to find one.
[[gnu::tls_model("initial-exec")]] thread_local Worker* active = nullptr;

Size unravel(uint64_t index, const Size& extents) {
  if (index < extents[0]) return {static_cast<uint32_t>(index), 0, 0};
  const uint64_t row = index / extents[0];
  return {static_cast<uint32_t>(index % extents[0]),
          static_cast<uint32_t>(row % extents[1]),
          static_cast<uint32_t>(row / extents[1])};
}

/// Subnormal operands and results are zero while it lives, and nothing traps. The
/// caller's exception flags come back as they were.
class GpuArithmetic {
 public:
  GpuArithmetic() { set(kFlushing); }
  GpuArithmetic(const GpuArithmetic&) = delete;
  ~GpuArithmetic() { set(saved_); }

 private:
#if defined(__x86_64__)
  using Mode = unsigned;
  static constexpr Mode kFlushing = 0x9fc0;  // FTZ, DAZ and every exception masked.
  static Mode get() { return __builtin_ia32_stmxcsr(); }
  static void set(Mode mode) { __builtin_ia32_ldmxcsr(mode); }
#else
  struct Mode {
    uint64_t control;
    uint64_t status;
  };
  static constexpr Mode kFlushing = {1 << 24, 0};  // FZ.
  static Mode get() {
    Mode mode;
    asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(mode.control), "=r"(mode.status));
    return mode;
  }
  static void set(Mode mode) {
    asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(mode.control), "r"(mode.status));
  }
#endif

  Mode saved_ = get();
};

}  // namespace

/// These run on a kernel's fiber, under frames that no exception can cross.
struct Hooks {
  using State = Worker::State;

  /// Abandons the fiber if `action` raises.
  template <typename Action>
  static auto guarded(Action action) {
    try {
      return action();
    } catch (const std::exception& fault) {
      active->fault_ = fault.what();
    }
    active->wait(State::faulted, 0);
    __builtin_unreachable();
  }

  static void fail(const char* reason) {
    guarded([&] { throw Fault(reason); });
  }

  static void* access(uint64_t address, uint64_t size, uint32_t alignment, int flags) {
    return guarded([&] {
      return active->memory_.access(address, size, alignment, flags,
                                    active->running_index_);
    });
  }

  static uint64_t variable(int index, uint64_t size) {
    return guarded([&] { return active->memory_.variable(index, size); });
  }

  static void divide(int64_t dividend, int64_t divisor, int signed_bits) {
    if (divisor == 0) fail("divides an integer by zero");
    if (divisor == -1 && signed_bits > 0 &&
        dividend == INT64_MIN >> (64 - signed_bits)) {
      fail("divides the lowest integer by -1");
    }
  }

  static void trap() {
    fail("subscripts an array out of its bounds, or leaves a function with no result");
  }

  static void barrier(int is_threadgroup_wide, int orders_memory, int line) {
    active->running_->orders_memory = orders_memory != 0;
    active->wait(is_threadgroup_wide ? State::at_barrier : State::at_simd_barrier,
                 line);
  }

  static const Worker::Exchange& exchange() {
    return active->exchanges_[active->running_index_ / kSimdWidth];
  }

  static uint32_t share(uint32_t bits, int line) {
    active->running_->bits = bits;
    active->wait(State::sharing, line);
    return exchange().active;
  }

  static uint32_t peek(uint32_t lane) {
    return lane < kSimdWidth ? exchange().bits[lane] : kPoison;
  }

  static uint32_t lane() { return active->running_index_ % kSimdWidth; }
  static uint32_t random() { return static_cast<uint32_t>(active->random_.next()); }
};

std::span<const Hook> hooks() {
  static const Hook all[] = {
      {"sim_hook_access", reinterpret_cast<void*>(Hooks::access)},
      {"sim_hook_variable", reinterpret_cast<void*>(Hooks::variable)},
      {"sim_hook_divide", reinterpret_cast<void*>(Hooks::divide)},
      {"sim_hook_trap", reinterpret_cast<void*>(Hooks::trap)},
      {"sim_hook_barrier", reinterpret_cast<void*>(Hooks::barrier)},
      {"sim_hook_share", reinterpret_cast<void*>(Hooks::share)},
      {"sim_hook_peek", reinterpret_cast<void*>(Hooks::peek)},
      {"sim_hook_lane", reinterpret_cast<void*>(Hooks::lane)},
      {"sim_hook_random", reinterpret_cast<void*>(Hooks::random)}};
  return all;
}

Worker& Worker::current() {
  // On the heap, since the space for fast thread-local variables is small.
  thread_local const auto worker = std::make_unique<Worker>();
  active = worker.get();
  return *worker;
}

void Worker::prepare(const Grid& grid) {
  memory_.bind(grid.function, grid.buffers, grid.observer);
  code_ = grid.function.code.get();
  const Size& size = grid.threads_per_group;
  thread_count_ = static_cast<int>(size[0] * size[1] * size[2]);
  positions_[kGroupSize] = size;
  positions_[kGroupCount] = grid.threadgroups;
  for (int axis = 0; axis < 3; ++axis) {
    positions_[kGridSize][axis] = size[axis] * grid.threadgroups[axis];
  }
  positions_[kSimdgroupCount][0] = (thread_count_ + kSimdWidth - 1) / kSimdWidth;
  positions_[kLaneCount][0] = kSimdWidth;
  const int fibers = code_->kernel.is_cooperative ? thread_count_ : 1;
  while (std::ssize(threads_) < fibers) threads_.emplace_back();
}

void Worker::run_threadgroup(uint64_t index, uint64_t seed) {
  const Executable& executable = code_->executable();
  entry_ = executable.entry;
  memory_.start_threadgroup(executable.image);
  positions_[kGroup] = unravel(index, positions_[kGroupCount]);
  random_ = Random(seed + index);
  const GpuArithmetic arithmetic;
  if (code_->kernel.is_cooperative) return run_cooperatively();
  // Even a plain loop has a fiber, so that a fault can leave it.
  threads_[0].fiber.reset(run_in_turn);
  resume(threads_[0]);
  memory_.report_transfers();
}

void Worker::place(int thread, Positions& positions) const {
  const Size local = unravel(thread, positions_[kGroupSize]);
  for (int axis = 0; axis < 3; ++axis) {
    positions[kInGroup][axis] = local[axis];
    positions[kInGrid][axis] =
        positions_[kGroup][axis] * positions_[kGroupSize][axis] + local[axis];
  }
  positions[kIndex][0] = thread;
  positions[kLane][0] = thread % kSimdWidth;
  positions[kSimdgroup][0] = thread / kSimdWidth;
}

void Worker::run_in_turn() {
  Worker& worker = *active;
  Positions positions = worker.positions_;
  const Scramble order(worker.thread_count_, worker.random_);
  uint64_t thread = order[0];
  for (int done = 0; done < worker.thread_count_;
       ++done, thread = order.after(thread)) {
    worker.running_index_ = static_cast<int>(thread);
    worker.place(worker.running_index_, positions);
    worker.entry_(worker.memory_.arguments(), positions[0].data());
  }
  worker.wait(State::finished, 0);
  __builtin_unreachable();
}

void Worker::run_one() {
  Worker& worker = *active;
  Positions positions = worker.positions_;
  worker.place(worker.running_index_, positions);
  worker.entry_(worker.memory_.arguments(), positions[0].data());
  worker.wait(State::finished, 0);
  __builtin_unreachable();
}

void Worker::run_cooperatively() {
  ready_.clear();
  for (int i = 0; i < thread_count_; ++i) {
    threads_[i].fiber.reset(run_one);
    ready_.push_back(i);
  }
  while (!ready_.empty()) {
    while (!ready_.empty()) {
      std::swap(ready_[random_.below(ready_.size())], ready_.back());
      running_index_ = ready_.back();
      ready_.pop_back();
      resume(threads_[running_index_]);
    }
    for (int i = 0; i * kSimdWidth < thread_count_; ++i) release_simdgroup(i);
    if (ready_.empty()) release_threadgroup();
  }
}

void Worker::resume(Thread& thread) {
  running_ = &thread;
  thread.fiber.resume();
  if (thread.state == State::faulted)
    throw Fault(name_of(running_index_) + " " + fault_);
}

void Worker::wait(State state, int line) {
  running_->state = state;
  running_->line = line;
  running_->fiber.suspend();
}

/// Lanes that have finished, or gone on to a threadgroup barrier, are inactive.
void Worker::release_simdgroup(int simdgroup) {
  Exchange& exchange = exchanges_[simdgroup];
  exchange.active = 0;
  exchange.bits.fill(kPoison);
  const Thread* first = nullptr;
  const int begin = simdgroup * kSimdWidth;
  for (int i = begin; i < std::min(begin + kSimdWidth, thread_count_); ++i) {
    const Thread& thread = threads_[i];
    if (thread.state == State::finished || thread.state == State::at_barrier) continue;
    if (first == nullptr) first = &thread;
    if (thread.state != first->state || thread.line != first->line) {
      throw Fault(concat(name_of(i), " waits for its SIMD-group on line ", thread.line,
                         ", but another lane diverged to line ", first->line));
    }
    exchange.active |= 1u << (i - begin);
    exchange.bits[i - begin] = thread.bits;
    ready_.push_back(i);
  }
  if (first != nullptr && first->state == State::at_simd_barrier &&
      first->orders_memory) {
    memory_.order_simdgroup(simdgroup);
  }
}

void Worker::release_threadgroup() {
  memory_.report_transfers();
  const auto end = threads_.begin() + thread_count_;
  const auto first = std::find_if(threads_.begin(), end, [](const Thread& thread) {
    return thread.state == State::at_barrier;
  });
  if (first == end) return;
  for (int i = 0; i < thread_count_; ++i) {
    if (threads_[i].state != State::at_barrier || threads_[i].line != first->line) {
      throw Fault(
          concat(name_of(i), " diverged from the barrier on line ", first->line));
    }
    ready_.push_back(i);
  }
  if (first->orders_memory) memory_.order_threadgroup();
}

std::string Worker::name_of(int thread) const {
  const Size& group = positions_[kGroup];
  return concat("thread ", thread, " of threadgroup (", group[0], ", ", group[1], ", ",
                group[2], ")");
}

}  // namespace metal_sim
