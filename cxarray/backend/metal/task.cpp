#include "cxarray/backend/metal/task.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "cxarray/core/counters.h"

namespace cx::metal {
namespace {

constexpr int64_t kSlotAlignment = 64;

/// A fence, and its turn in the queue.
struct Ticket {
  std::shared_ptr<Fence> fence;
  int64_t turn = 0;
};

Ticket enqueue_in_turn(Gpu& gpu, const Dispatch& dispatch) {
  static std::mutex mutex;
  static int64_t turns = 0;
  const std::lock_guard lock(mutex);
  return {gpu.enqueue(dispatch), ++turns};
}

/// The latest fence of any task that has ended. Threads queue work in one order and get
/// the graph lock back in another, and a buffer must never trade its fence for an
/// earlier one.
const std::shared_ptr<Fence>& latest_fence(const Ticket& ticket) {
  static Ticket& latest = *new Ticket;
  if (ticket.turn > latest.turn) latest = ticket;
  return latest.fence;
}

class GpuTask final : public Task {
 public:
  GpuTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline, const Geometry& geometry,
          int64_t totals_bytes, const Arguments& arguments)
      : gpu_(gpu),
        pipeline_(std::move(pipeline)),
        geometry_(geometry),
        group_(std::bit_floor<uint64_t>(
            std::min<int64_t>(pipeline_->max_threads(), msl::kGroupThreads))),
        pass_(geometry.first_pass(group_)),
        inputs_(arguments.inputs.size()),
        words_(msl::kGridWords + 2 * arguments.scalars.size()) {
    for (size_t i = 0; i < arguments.scalars.size(); ++i) {
      std::memcpy(&words_[msl::kGridWords + 2 * i], &arguments.scalars[i],
                  sizeof(Scalar));
    }
    const Traversal& traversal = geometry.traversal();
    for (size_t i = 0; i < inputs_; ++i) bind(arguments.inputs[i], traversal.inputs[i]);
    for (const Access& index : traversal.indices) words_.push_back(index.offset);
    for (size_t i = 0; i < arguments.outputs.size(); ++i) {
      bind(arguments.outputs[i], traversal.outputs[i]);
    }
    words_.insert(words_.end(), geometry.axes().begin(), geometry.axes().end());

    if (const int64_t totals = geometry.scratch_totals(group_)) {
      scratch_ = Buffer::allocate(totals * totals_bytes);
      slots_.push_back(gpu.map(*scratch_));
    } else if (totals_bytes != 0) {
      slots_.push_back(
          {slots_.back().mapping, 0});  // Unused, but Metal wants it bound.
    }
  }

  ~GpuTask() override {
    if (!ticket_.fence) return;
    const std::shared_ptr<Fence>& latest = latest_fence(ticket_);
    for (size_t i = 0; i < arrays_.size(); ++i) {
      if (i >= inputs_) arrays_[i].buffer->written_until(ticket_.fence);
      arrays_[i].buffer->used_until(latest);
    }
    if (scratch_) scratch_->used_until(latest);
  }

  bool advance() override {
    if (!ticket_.fence) copy_in();
    const int64_t threads = std::min<int64_t>(
        pass_.threads - pass_.first, geometry_.dispatch_threads(pass_, group_));
    std::memcpy(words_.data(), &pass_, sizeof pass_);
    if (fence) after_.push_back(fence);
    ticket_ = enqueue_in_turn(gpu_, {.pipeline = pipeline_,
                                     .constants = std::as_bytes(std::span(words_)),
                                     .buffers = slots_,
                                     .groups = divide_up(threads, group_),
                                     .threads = group_,
                                     .work = threads * geometry_.thread_work(pass_),
                                     .after = after_});
    fence = ticket_.fence;
    after_.clear();

    pass_.first += threads;
    if (pass_.first < pass_.threads) return false;
    if (const auto next = geometry_.next_pass(pass_, group_)) {
      pass_ = *next;
      return false;
    }
    copy_out();
    return true;
  }

 private:
  /// The GPU can map only the pool's pages, so a copy stands in for any other memory.
  struct Array {
    Ref<Buffer> buffer;
    std::byte* original =
        nullptr;                ///< If it is a copy: what its Access is relative to.
    std::byte* copy = nullptr;  ///< The same place in the copy, less `shift`.
    int64_t shift = 0;
  };

  /// Binds the next array near where its extent begins, so that offsets stay small.
  void bind(const Binding& binding, const Access& access) {
    const Extent& extent = geometry_.extents()[arrays_.size()];
    int64_t start = (binding.offset + extent.begin) & -kSlotAlignment;
    const int64_t shift = binding.offset - start;
    words_.push_back(shift + access.offset);

    Array array{binding.buffer};
    if (!binding.buffer->block()) {
      array.buffer = Buffer::allocate(shift + extent.end);
      array.original = binding.buffer->host() + binding.offset;
      array.copy = array.buffer->host();
      array.shift = shift;
      counters.bytes_copied += extent.end - extent.begin;
      start = 0;
    }
    slots_.push_back(gpu_.map(*array.buffer));
    slots_.back().offset += start;
    if (array.buffer->last_write()) after_.push_back(array.buffer->last_write());
    arrays_.push_back(std::move(array));
  }

  void copy_in() {
    for (size_t i = 0; i < inputs_; ++i) {
      const auto& [buffer, original, copy, shift] = arrays_[i];
      const auto [begin, end, itemsize] = geometry_.extents()[i];
      if (original) std::memcpy(copy + (shift + begin), original + begin, end - begin);
    }
  }

  /// The bytes between the elements are not ours to write.
  void copy_out() {
    const Traversal& traversal = geometry_.traversal();
    for (size_t i = inputs_; i < arrays_.size(); ++i) {
      const Array& array = arrays_[i];
      if (!array.original) continue;
      fence->wait();
      if (std::string failure = fence->failure(); !failure.empty()) {
        throw RuntimeError(std::move(failure));
      }
      const Access& access = traversal.outputs[i - inputs_];
      Layout runs{traversal.domain, access.strides, access.offset};
      int64_t bytes = geometry_.extents()[i].itemsize;
      if (runs.ndim() != 0 && runs.strides.back() == bytes) {
        bytes *= std::exchange(runs.shape.back(), 1);
      }
      runs.for_each_offset([&](int64_t offset) {
        std::memcpy(array.original + offset, array.copy + (array.shift + offset),
                    bytes);
      });
    }
  }

  Gpu& gpu_;
  std::shared_ptr<const Pipeline> pipeline_;
  const Geometry& geometry_;
  int64_t group_;
  msl::Grid pass_;
  size_t inputs_;
  std::vector<int64_t> words_;
  std::vector<Array> arrays_;  ///< The inputs, then the outputs.
  Ref<Buffer> scratch_;
  std::vector<Slot> slots_;
  std::vector<std::shared_ptr<Fence>> after_;  ///< What the next dispatch depends on.
  Ticket ticket_;
};

}  // namespace

std::unique_ptr<Task> start_task(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
                                 const Geometry& geometry, int64_t totals_bytes,
                                 const Arguments& arguments) {
  return std::make_unique<GpuTask>(gpu, std::move(pipeline), geometry, totals_bytes,
                                   arguments);
}

}  // namespace cx::metal
