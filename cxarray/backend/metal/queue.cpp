#include "cxarray/backend/metal/queue.h"

#include <atomic>

#include "cxarray/backend/metal/api.h"
#include "cxarray/core/options.h"

namespace cx::metal {

/// The fence of one dispatch. A forked child never reaches the queue through it, since
/// the mutex may belong to a thread that the child does not have.
class Queue::Mark final : public Fence {
 public:
  Mark(Queue& queue, int64_t serial) : queue_(queue), serial_(serial) {}

  bool passed() override {
    if (ended_ || is_forked()) return true;
    queue_.poll();
    return ended_;
  }

  void wait() noexcept override {
    if (!ended_ && !is_forked()) queue_.wait(serial_);
  }

  std::string failure() override {
    if (ended_) return failure_;
    if (!is_forked()) return {};
    return "The GPU had not finished this array when the process forked. Call cx.eval "
           "on it before the fork.";
  }

  void end(std::string failure) {
    failure_ = std::move(failure);
    ended_ = true;
  }

 private:
  Queue& queue_;
  const int64_t serial_;
  std::atomic<bool> ended_ = false;
  std::string failure_;  ///< Constant once it has ended.
};

std::shared_ptr<Fence> Queue::enqueue(const Dispatch& dispatch) {
  const AutoreleasePool pool;
  Lock lock(mutex_);
  // The watchdog kills a command buffer that runs for too long.
  if (committed_ != opened_ &&
      dispatch.work > tuning.gpu_batch_work - batches_.back().work) {
    commit();
  }
  if (committed_ == opened_) open();

  // Whatever can throw comes before the dispatch is encoded.
  Batch& batch = batches_.back();
  const auto mark = std::make_shared<Mark>(*this, batch.serial);
  batch.resources.push_back(dispatch.pipeline);
  for (const Slot& slot : dispatch.buffers) batch.resources.push_back(slot.mapping);
  batch.entries.push_back({mark, {dispatch.after.begin(), dispatch.after.end()}});
  encode(dispatch);

  batch.work += dispatch.work;
  if (batch.work >= tuning.gpu_batch_work || batch.entries.size() >= kBatchDispatches) {
    commit();
  }
  finish_through(forks_ != 0 ? opened_ : committed_ - kRunningBatches, lock);
  return mark;
}

void Queue::prepare_for_fork() {
  const AutoreleasePool pool;
  Lock lock(mutex_);
  ++forks_;
  finish_through(opened_, lock);
}

void Queue::resume() {
  const Lock lock(mutex_);
  --forks_;
}

void Queue::poll() {
  const Lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  const AutoreleasePool pool;
  while (!batches_.empty() && batches_.front().serial <= committed_) {
    const int64_t status = api().status(batches_.front().commands.get());
    if (status != kStatusCompleted && status != kStatusError) return;
    retire_oldest();
  }
}

void Queue::wait(int64_t serial) {
  const AutoreleasePool pool;
  Lock lock(mutex_);
  finish_through(serial, lock);
}

void Queue::open() {
  Owned commands = Owned::retain(api().command_buffer(queue_.get()));
  const Id encoder = commands ? api().compute_encoder(commands.get()) : nullptr;
  if (!encoder) {
    fail<RuntimeError>(
        "Metal could not make a command buffer. Free some memory, or use "
        "device=\"cpu\".");
  }
  Batch& batch = batches_.emplace_back();
  batch.serial = ++opened_;
  batch.commands = std::move(commands);
  batch.encoder = Owned::retain(encoder);
}

void Queue::encode(const Dispatch& dispatch) {
  const Api& metal = api();
  const Id encoder = batches_.back().encoder.get();
  metal.set_pipeline(encoder,
                     static_cast<const PipelineState&>(*dispatch.pipeline).state.get());
  if (!dispatch.constants.empty()) {
    metal.set_bytes(encoder, dispatch.constants.data(), dispatch.constants.size(), 0);
  }
  uint64_t index = 1;
  for (const auto& [mapping, offset] : dispatch.buffers) {
    metal.set_buffer(encoder, static_cast<Owned*>(mapping.get())->get(), offset,
                     index++);
  }
  metal.dispatch(encoder, {static_cast<uint64_t>(dispatch.groups)},
                 {static_cast<uint64_t>(dispatch.threads)});
}

void Queue::commit() {
  Batch& batch = batches_.back();
  api().end_encoding(batch.encoder.get());
  batch.encoder = {};
  api().commit(batch.commands.get());
  committed_ = batch.serial;
}

void Queue::finish_through(int64_t serial, Lock& lock) {
  if (serial > committed_) commit();
  while (!batches_.empty() && batches_.front().serial <= serial) {
    // While the mutex is free, another thread may retire this batch.
    const int64_t oldest = batches_.front().serial;
    const Owned commands = Owned::retain(batches_.front().commands.get());
    lock.unlock();
    api().wait_until_completed(commands.get());
    lock.lock();
    if (!batches_.empty() && batches_.front().serial == oldest) retire_oldest();
  }
}

void Queue::retire_oldest() {
  const Id commands = batches_.front().commands.get();
  std::string batch_failure;
  if (api().status(commands) != kStatusCompleted) {
    batch_failure = format(
        "The GPU failed while it computed this array, or one that it depends on. Metal "
        "reported: \"{}\". Compute it again, with device=\"cpu\" if this recurs.",
        describe(api().error(commands)));
  }
  // The pool may unmap a buffer as soon as its fence passes, so let go of it first.
  const std::vector<Entry> entries = std::move(batches_.front().entries);
  batches_.pop_front();

  for (const auto& [mark, after] : entries) {
    std::string failure = batch_failure;
    for (const std::shared_ptr<Fence>& earlier : after) {
      if (earlier && failure.empty()) failure = earlier->failure();
    }
    mark->end(std::move(failure));
  }
}

}  // namespace cx::metal
