#include "cxarray/backend/metal/task.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "cxarray/core/counters.h"
#include "cxarray/core/pool.h"
#include "cxarray/plan/access.h"

namespace cx::metal {
namespace {

constexpr int64_t kSlotAlignment = 64;
/// An extent this many times larger than its elements is copied element by element.
constexpr int64_t kSparse = 16;

/// The latest fence of any task that has ended. Threads queue work in one order and get
/// the graph lock back in another, and a buffer must never trade its fence for an
/// earlier one.
const std::shared_ptr<Fence>& latest_fence(const std::shared_ptr<Fence>& fence,
                                           int64_t turn) {
  static auto& latest = *new std::shared_ptr<Fence>;
  static int64_t latest_turn = 0;
  if (turn > latest_turn) {
    latest = fence;
    latest_turn = turn;
  }
  return latest;
}

/// Calls `copy(offset, nbytes)` for the elements alone, or else for the whole extent.
void for_each_run(const Extent& extent, bool elements_alone, auto copy) {
  if (!extent.elements || !elements_alone)
    return copy(extent.begin, extent.end - extent.begin);
  Layout runs = *extent.elements;
  int64_t nbytes = extent.itemsize;
  if (runs.ndim() != 0 && runs.strides.back() == nbytes)
    nbytes *= std::exchange(runs.shape.back(), 1);
  runs.for_each_offset([&](int64_t offset) { copy(offset, nbytes); });
}

/// Another thread may have written the other bytes meanwhile.
void copy_changes(std::byte* to, const std::byte* before, const std::byte* after,
                  int64_t nbytes) {
  constexpr int64_t kRun = 256;
  for (int64_t begin = 0; begin < nbytes; begin += kRun) {
    const int64_t end = std::min(begin + kRun, nbytes);
    if (std::memcmp(before + begin, after + begin, end - begin) == 0) continue;
    for (int64_t i = begin; i < end; ++i) {
      if (after[i] != before[i]) to[i] = after[i];
    }
  }
}

}  // namespace

Extent extent_of(const Access& access, const Shape& domain, int64_t itemsize) {
  Extent extent{access.offset, access.offset + itemsize, itemsize};
  Layout elements{domain, access.strides, access.offset};
  for (size_t axis = 0; axis < domain.size(); ++axis) {
    const Wrap wrap = wrap_on(access, domain, axis);
    const auto at = [&](int64_t index) {
      index = std::clamp<int64_t>(index, 0, domain[axis] - 1);
      return index * access.strides[axis] + (index >= wrap.from ? wrap.jump : 0);
    };
    const auto [low, high] =
        std::minmax({at(0), at(wrap.from - 1), at(wrap.from), at(domain[axis] - 1)});
    extent.begin += low;
    extent.end += high;
    if (access.strides[axis] == 0) elements.shape[axis] = 1;
  }
  if (access.wraps.empty()) extent.elements = std::move(elements);
  return extent;
}

Extent extent_of(const Binding& binding) {
  return {-binding.offset, binding.buffer->size() - binding.offset, 1};
}

GpuTask::~GpuTask() {
  if (turn_ == 0) return;
  const std::shared_ptr<Fence>& latest = latest_fence(fence, turn_);
  for (const auto& [buffer, use] : arrays_) {
    if (use != Use::read) buffer->written_until(fence);
    buffer->used_until(latest);
  }
}

GpuTask::Bound GpuTask::bind(const Binding& binding, const Extent& extent, Use use) {
  int64_t start = (binding.offset + extent.begin) & -kSlotAlignment;
  const int64_t shift = binding.offset - start;
  Ref<Buffer> buffer = binding.buffer;
  if (!buffer->block()) {
    buffer = Buffer::allocate(shift + extent.end);
    copies_.push_back(
        {binding.buffer->host() + binding.offset, buffer->host(), shift, extent, use});
    if (use == Use::update && !extent.elements)
      copies_.back().before = Buffer::allocate(extent.end - extent.begin);
    counters.bytes_copied += extent.elements ? extent.elements->size() * extent.itemsize
                                             : extent.end - extent.begin;
    start = 0;
  }
  Slot slot = gpu_.map(*buffer);
  slot.offset += start;
  if (buffer->last_write()) after_.push_back(buffer->last_write());
  arrays_.push_back({std::move(buffer), use});
  return {std::move(slot), shift};
}

Slot GpuTask::scratch(int64_t nbytes) {
  // No one reads it on the host, so it carries no failure.
  arrays_.push_back({allocate_queued(nbytes), Use::read});
  return gpu_.map(*arrays_.back().buffer);
}

void GpuTask::enqueue(Dispatch dispatch) {
  static std::mutex mutex;
  static int64_t turns = 0;
  if (fence) after_.push_back(fence);
  dispatch.after = after_;
  const std::lock_guard lock(mutex);
  fence = gpu_.enqueue(dispatch);
  turn_ = ++turns;
  after_.clear();
}

bool GpuTask::advance() {
  if (turn_ == 0) copy_in();
  if (!queue_next()) return false;
  copy_out();
  return true;
}

void GpuTask::copy_in() {
  for (const Copy& copy : copies_) {
    const Extent& extent = copy.extent;
    if (copy.use == Use::write && extent.elements) continue;
    const bool sparse =
        extent.elements && (extent.end - extent.begin) / kSparse >
                               extent.elements->size() * extent.itemsize;
    for_each_run(extent, sparse, [&](int64_t offset, int64_t nbytes) {
      std::memcpy(copy.bytes + (copy.shift + offset), copy.original + offset, nbytes);
    });
    if (copy.before) {
      std::memcpy(copy.before->host(), copy.bytes + (copy.shift + extent.begin),
                  extent.end - extent.begin);
    }
  }
}

/// The bytes between the elements are not ours to write.
void GpuTask::copy_out() {
  for (const Copy& copy : copies_) {
    if (copy.use == Use::read) continue;
    fence->wait();
    if (std::string failure = fence->failure(); !failure.empty())
      throw RuntimeError(std::move(failure));
    for_each_run(copy.extent, true, [&](int64_t offset, int64_t nbytes) {
      const std::byte* after = copy.bytes + (copy.shift + offset);
      if (copy.before) {
        copy_changes(copy.original + offset, copy.before->host(), after, nbytes);
      } else {
        std::memcpy(copy.original + offset, after, nbytes);
      }
    });
  }
}

}  // namespace cx::metal
