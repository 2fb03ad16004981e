#pragma once

// Runs threadgroups, one after another, on one OS thread.

#include <deque>

#include "../checker/outline.h"
#include "fiber.h"
#include "memory.h"
#include "module.h"
#include "random.h"

namespace metal_sim {

struct Grid {
  const Function& function;
  std::span<const Binding> buffers;
  Size threadgroups;
  Size threads_per_group;
  const Observer& observer;
};

struct Hook {
  const char* name;
  void* function;
};

/// What kernels call: those of shim/entry.h, and those of instrument.h.
std::span<const Hook> hooks();

class Worker {
 public:
  /// That of the calling OS thread. It keeps its stacks between dispatches.
  static Worker& current();

  /// Each of these raises a Fault.
  void prepare(const Grid& grid);
  void run_threadgroup(uint64_t index, uint64_t seed);

 private:
  friend struct Hooks;

  enum class State { at_barrier, at_simd_barrier, sharing, finished, faulted };
  using Positions = std::array<Size, kPositions.size()>;

  struct Thread {
    Fiber fiber;
    State state = State::finished;
    int line = 0;                ///< Of the call that it waits in.
    bool orders_memory = false;  ///< Whether that is a barrier for threadgroup memory.
    uint32_t bits = 0;           ///< What it shares.
  };

  /// What the lanes of a SIMD-group last shared.
  struct Exchange {
    uint32_t active;
    std::array<uint32_t, kSimdWidth> bits;
  };

  void place(int thread, Positions& positions) const;
  [[noreturn]] static void run_in_turn();
  [[noreturn]] static void run_one();
  void run_cooperatively();
  void resume(Thread& thread);
  void wait(State state, int line);
  void release_simdgroup(int simdgroup);
  void release_threadgroup();
  [[nodiscard]] std::string name_of(int thread) const;

  Memory memory_;
  Random random_{0};
  Code* code_ = nullptr;
  Entry entry_ = nullptr;
  Positions positions_{};  ///< Only those that all of a threadgroup has in common.
  int thread_count_ = 0;

  std::deque<Thread> threads_;
  std::vector<int> ready_;
  std::array<Exchange, kMaxThreadsPerGroup / kSimdWidth> exchanges_{};
  Thread* running_ = nullptr;
  int running_index_ = 0;  ///< In the threadgroup. A plain loop has one Thread for all.
  std::string fault_;
};

}  // namespace metal_sim
