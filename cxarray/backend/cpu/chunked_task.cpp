#include "cxarray/backend/cpu/chunked_task.h"

#include <algorithm>

#include "cxarray/backend/cpu/thread_pool.h"

namespace cx::cpu {

ChunkedTask::ChunkedTask(int64_t chunks, int max_workers)
    : chunks_(chunks), workers_(1) {
  if (chunks == 1) return;
  if (chunks > 1) {
    workers_ =
        static_cast<int>(std::min<int64_t>({chunks, max_workers, thread_count()}));
  }
  shares_ = std::make_unique<Share[]>(workers_);
  deal();
}

void ChunkedTask::deal() {
  const int64_t each = chunks_ / workers_;
  int64_t first = 0;
  for (int worker = 0; worker < workers_; ++worker) {
    shares_[worker].next.store(first, std::memory_order_relaxed);
    shares_[worker].end = first += each + (worker < chunks_ % workers_);
  }
}

bool ChunkedTask::advance() {
  if (chunks_ == 1) {
    run_chunk(0, 0);
    return end_round();
  }

  const auto has_time = slice_.start();
  const std::span shares(shares_.get(), workers_);
  do {
    // A chunk that is taken is run, so those below each `next` are done once all
    // return.
    share_out(workers_, [this, shares, has_time](int worker) {
      for (size_t turn = 0; turn < shares.size(); ++turn) {
        Share& share = shares[(worker + turn) % shares.size()];
        while (!share.is_spent()) {
          const int64_t chunk = share.next.fetch_add(1, std::memory_order_relaxed);
          if (chunk >= share.end) break;
          run_chunk(chunk, worker);
          if (!has_time()) return;
        }
      }
    });
    if (std::ranges::all_of(shares, &Share::is_spent) && end_round()) return true;
  } while (has_time());
  return false;
}

/// Returns whether that round was the last.
bool ChunkedTask::end_round() {
  if (next_round()) {
    if (shares_) deal();
    return false;
  }
  finish();
  return true;
}

}  // namespace cx::cpu
