#pragma once

// Kernels that run with no plan, on all threads and open to interrupts.
//
// Unlike a Launch, a pass need not hold up a fork or the exit. No other thread can take
// it up, it calls no library, and without the lock it writes only its own new result.

#include <chrono>

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/core/counters.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/value.h"

namespace cx {

template <typename Body>
class Chunks final : public cpu::ChunkedTask {
 public:
  Chunks(int64_t count, const Body& body) : ChunkedTask(count), body_(body) {}

 private:
  void run_chunk(int64_t chunk, int /*worker*/) noexcept override { body_(chunk); }

  const Body& body_;
};

struct Pass {
  const char* label;
  int64_t elements;
  int64_t chunks;
  int64_t work;
  bool keeps_lock = false;  ///< So that nothing sees it half done.
};

void run_pass(const Pass& pass, const auto& body) {
  using Clock = std::chrono::steady_clock;
  const bool timed = kernel_log.profiles > 0;
  const Clock::time_point began = timed ? Clock::now() : Clock::time_point();
  if (pass.work <= tuning.chunk_work) {
    for (int64_t chunk = 0; chunk < pass.chunks; ++chunk) body(chunk);
  } else {
    Chunks task(pass.chunks, body);
    for (bool done = false; !done;) {
      if (pass.keeps_lock) {
        done = task.advance();
        continue;
      }
      host.check_interrupt();
      const Unlocked unlocked;
      done = task.advance();
    }
  }
  ++counters.cpu_kernels;
  if (!timed) return;
  KernelTotals& totals = kernel_log.totals[{Device::cpu, pass.label}];
  totals.calls += 1;
  totals.elements += pass.elements;
  totals.seconds += std::chrono::duration<double>(Clock::now() - began).count();
}

/// Calls `body(first, count)` for runs of elements that each take a chunk's work.
void run_in_ranges(const char* label, int64_t elements, int64_t element_work,
                   const auto& body) {
  const int64_t each = divide_up(tuning.chunk_work, element_work);
  run_pass({label, elements, divide_up(elements, each), elements * element_work},
           [&](int64_t chunk) {
             body(chunk * each, std::min(each, elements - chunk * each));
           });
}

}  // namespace cx
