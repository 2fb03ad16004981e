#pragma once

#include <optional>
#include <vector>

#include "cxarray/backend/backend.h"
#include "cxarray/backend/metal/gpu.h"

namespace cx::metal {

/// The bytes that a kernel touches, relative to a Binding.
struct Extent {
  int64_t begin;
  int64_t end;
  int64_t itemsize;
  /// Which of them are elements, if that is simple to say.
  std::optional<Layout> elements{};
};

Extent extent_of(const Access& access, const Shape& domain, int64_t itemsize);
/// All of a buffer.
Extent extent_of(const Binding& binding);

/// A launch that queues dispatches. It waits only to write another library's memory,
/// for which a copy stands in, since the GPU can map only the pool's pages.
class GpuTask : public Task {
 public:
  ~GpuTask() override;
  bool advance() final;

 protected:
  enum class Use : uint8_t { read, write, update };

  struct Bound {
    Slot slot;      ///< Near where the extent begins, so that offsets stay small.
    int64_t shift;  ///< From there to the Binding's offset. It may be negative.
  };

  explicit GpuTask(Gpu& gpu) : gpu_(gpu) {}

  // For the constructor. They raise MemoryError.
  Bound bind(const Binding& binding, const Extent& extent, Use use);
  /// Uninitialised bytes that last as long as the work does.
  Slot scratch(int64_t nbytes);

  /// Queues at least one dispatch and about a batch's work at most, and returns whether
  /// none is left.
  virtual bool queue_next() = 0;
  /// Fills in `after`.
  void enqueue(Dispatch dispatch);

 private:
  struct Array {
    Ref<Buffer> buffer;
    Use use;
  };
  struct Copy {
    std::byte* original;  ///< What the extent is relative to.
    std::byte* bytes;
    int64_t shift;
    Extent extent;
    Use use;
    /// As it was copied in, for an update of elements that are not known beforehand.
    Ref<Buffer> before{};
  };

  void copy_in();
  void copy_out();

  Gpu& gpu_;
  std::vector<Array> arrays_;
  std::vector<Copy> copies_;
  std::vector<std::shared_ptr<Fence>> after_;  ///< What the next dispatch depends on.
  int64_t turn_ = 0;  ///< Of its last dispatch, among all that have been queued.
};

}  // namespace cx::metal
