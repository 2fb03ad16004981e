#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "cxarray/runtime/plans.h"

namespace cx {

/// One step of a plan, bound to buffers. Any thread can run it, and it can stop and go
/// on.
///
/// It holds buffers and never nodes. So once its results have let go of their inputs,
/// a buffer that it alone owns is free to be overwritten.
class Launch {
 public:
  /// Binds the step's inputs, and allocates each result that cannot hope for a buffer
  /// of theirs. If that raises MemoryError, the graph is as it was.
  Launch(const Subgraph& graph, std::shared_ptr<const CompiledPlan> plan, size_t step);
  ~Launch() { end_jobs(); }

  /// Lets the device reach the buffers that it has so far. Raises MemoryError.
  void map_buffers() const;

  /// Runs it to the end, or queues it all. After an interrupt or a MemoryError, call it
  /// again.
  void finish();

  /// Once it has finished, makes one of its in-flight results ready or failed.
  void deliver(Node& node);

 private:
  struct Result {
    Ref<Buffer> buffer;
    int64_t nbytes;
    int64_t offset = 0;
  };
  struct Job {
    Arguments arguments;
    std::unique_ptr<Task> task;
    double seconds = 0;
  };

  [[nodiscard]] const Step& step() const { return plan_->plan.steps[step_]; }
  [[nodiscard]] const CompiledStep& compiled() const { return plan_->steps[step_]; }
  [[nodiscard]] bool may_reuse(const Subgraph& graph, size_t result) const;
  void find_buffer(size_t result);
  void for_each_buffer(auto visit) const;
  void wait_for_gpu() const;
  void start();
  void advance();
  void account();
  void end_jobs();

  std::shared_ptr<const CompiledPlan> plan_;
  size_t step_;
  std::vector<Result> results_;
  std::vector<Job> jobs_;  ///< One for each call, until it has finished.
  bool brief_ = true;      ///< Not worth giving up the graph lock for.
  bool timed_;
  bool started_ = false;

  std::mutex running_;  ///< Guards the tasks, `next_job_` and `error_` until `done_`.
  size_t next_job_ = 0;
  std::exception_ptr error_;
  std::atomic<bool> done_ = false;
};

/// Waits for the slices that are running, and lets no other start. Call it before the
/// process exits: OpenBLAS then ends its threads and frees its buffers, in use or not.
void stop_launches();

}  // namespace cx
