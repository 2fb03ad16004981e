#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "cxarray/backend/metal/gpu.h"
#include "cxarray/backend/metal/objc.h"

namespace cx::metal {

/// What every Pipeline is. Likewise, a Slot's mapping points to an Owned MTLBuffer.
struct PipelineState final : Pipeline {
  PipelineState(Owned state, int64_t limit) : state(std::move(state)), limit(limit) {}
  [[nodiscard]] int64_t max_threads() const override { return limit; }

  Owned state;
  int64_t limit;
};

/// Gathers dispatches into command buffers. It must outlive its fences.
///
/// Metal may end independent command buffers in any order, but a Buffer remembers only
/// its last fence. So they are retired, and their fences pass, strictly in order.
class Queue {
 public:
  /// So that the GPU starts on a run of small kernels while the CPU encodes the rest.
  static constexpr size_t kBatchDispatches = 64;
  /// Enough committed command buffers to keep the GPU busy.
  static constexpr int64_t kRunningBatches = 3;

  explicit Queue(Owned queue) : queue_(std::move(queue)) {}

  std::shared_ptr<Fence> enqueue(const Dispatch& dispatch);

  /// Ends all work, and until `resume` makes `enqueue` wait for its own, so that a
  /// child inherits no unfinished fence. It leaves the mutex free, since another fork
  /// handler may yet wait for a thread that is about to enqueue.
  void prepare_for_fork();
  void resume();

 private:
  class Mark;
  using Lock = std::unique_lock<std::mutex>;

  /// A fence does not hold those that it follows, or a loop would chain them all.
  struct Entry {
    std::shared_ptr<Mark> mark;
    std::vector<std::shared_ptr<Fence>> after;
  };

  struct Batch {
    int64_t serial = 0;
    int64_t work = 0;
    Owned commands;
    Owned encoder;
    std::vector<Entry> entries;
    std::vector<std::shared_ptr<const void>> resources;
  };

  void poll();
  void wait(int64_t serial);

  // These need the mutex and an autorelease pool.
  void open();
  void encode(const Dispatch& dispatch);
  void commit();
  void finish_through(int64_t serial, Lock& lock);
  void retire_oldest();

  const Owned queue_;
  std::mutex mutex_;
  std::deque<Batch> batches_;  ///< Oldest first. Only the last can be open.
  int64_t opened_ = 0;         ///< The serial of the last to be opened.
  int64_t committed_ = 0;
  int forks_ = 0;  ///< Under way.
};

}  // namespace cx::metal
