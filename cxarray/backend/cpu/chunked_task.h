#pragma once

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>

#include "cxarray/backend/backend.h"

namespace cx::cpu {

/// How long one `Task::advance` works. It reads the tuning, so make it under the graph
/// lock.
class TimeSlice {
 public:
  /// Gives a function that says whether a slice that starts now has time left.
  [[nodiscard]] auto start() const {
    using Clock = std::chrono::steady_clock;
    return [began = Clock::now(), limit = microseconds_] {
      return (Clock::now() - began) / std::chrono::microseconds(1) < limit;
    };
  }

 private:
  int64_t microseconds_ = tuning.slice_microseconds;
};

/// A Task made of independent chunks, which the thread pool shares out.
///
/// It stops only between chunks, so each must be short. Results must not depend on
/// which thread runs a chunk, or on how many threads there are. Each thread starts on
/// its own run of consecutive chunks, so that it finds in its cache what it wrote in
/// the last kernel, and then helps the others.
class ChunkedTask : public Task {
 public:
  /// Reads `options().threads` and the tuning, so make it under the graph lock.
  explicit ChunkedTask(int64_t chunks, int max_workers = INT_MAX);

  bool advance() final;

 protected:
  /// The most threads that will run chunks at once. Never more than the chunks.
  [[nodiscard]] int workers() const { return workers_; }

  /// `worker` is below `workers()`, and no two threads have the same one at once.
  virtual void run_chunk(int64_t chunk, int worker) noexcept = 0;
  /// Asked on one thread when every chunk has run. If true, they all run again.
  virtual bool next_round() noexcept { return false; }
  /// Runs once, on one thread, after the last chunk.
  virtual void finish() noexcept {}

 private:
  /// The chunks that one worker starts on.
  struct Share {
    [[nodiscard]] bool is_spent() const {
      return next.load(std::memory_order_relaxed) >= end;
    }

    std::atomic<int64_t> next;
    int64_t end;
    std::byte apart[112];  ///< Keeps each on a cache line of its own.
  };

  void deal();
  bool end_round();

  int64_t chunks_;
  int workers_;
  TimeSlice slice_;
  std::unique_ptr<Share[]> shares_;
};

}  // namespace cx::cpu
