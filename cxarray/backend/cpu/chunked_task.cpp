#include "cxarray/backend/cpu/chunked_task.h"

#include <algorithm>
#include <chrono>

#include "cxarray/backend/cpu/thread_pool.h"

namespace cx::cpu {

ChunkedTask::ChunkedTask(int64_t chunks, int max_workers)
    : chunks_(chunks), workers_(1), slice_microseconds_(tuning.slice_microseconds) {
  if (chunks > 1) {
    workers_ =
        static_cast<int>(std::min<int64_t>({chunks, max_workers, thread_count()}));
  }
}

bool ChunkedTask::advance() {
  if (chunks_ == 1) {
    run_chunk(0, 0);
    return end_round();
  }

  using Clock = std::chrono::steady_clock;
  const auto began = Clock::now();
  const auto has_time = [&] {
    const auto spent = Clock::now() - began;
    return spent / std::chrono::microseconds(1) < slice_microseconds_;
  };
  do {
    // A chunk that is taken is run, so those below `next_` are done once all return.
    share_out(workers_, [&](int worker) {
      do {
        const int64_t chunk = next_.fetch_add(1, std::memory_order_relaxed);
        if (chunk >= chunks_) return;
        run_chunk(chunk, worker);
      } while (has_time());
    });
    if (next_.load(std::memory_order_relaxed) >= chunks_ && end_round()) return true;
  } while (has_time());
  return false;
}

/// Returns whether that round was the last.
bool ChunkedTask::end_round() {
  if (next_round()) {
    next_.store(0, std::memory_order_relaxed);
    return false;
  }
  finish();
  return true;
}

}  // namespace cx::cpu
