#pragma once

#include <atomic>
#include <climits>
#include <cstdint>

#include "cxarray/backend/backend.h"

namespace cx::cpu {

/// A Task made of independent chunks, which the thread pool shares out.
///
/// It stops only between chunks, so each must be short. Results must not depend on
/// which thread runs a chunk, or on how many threads there are.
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
  bool end_round();

  int64_t chunks_;
  int workers_;
  int64_t slice_microseconds_;
  std::atomic<int64_t> next_{0};
};

}  // namespace cx::cpu
