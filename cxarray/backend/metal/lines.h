#pragma once

// What the kernels that work along one axis share: where the lines are, and how passes
// over them become dispatches.

#include <cstring>

#include "cxarray/backend/metal/kernels/line_grid.h"
#include "cxarray/backend/metal/sizing.h"
#include "cxarray/backend/metal/task.h"

namespace cx::metal {

/// The lines of a scan, a sort or a recurrence.
struct LineGeometry {
  /// `keys` is the type of the second input, if there is one.
  LineGeometry(const Kernel& kernel, Type result, Type keys = Type::int64);

  /// All that a source needs to know of the layout.
  [[nodiscard]] std::string declarations() const {
    return index_declarations(wide, aligned);
  }
  [[nodiscard]] int64_t index_bytes() const { return wide ? 8 : 4; }

  int64_t length;
  int64_t count;
  int64_t inner = 1;  ///< How many lines lie side by side in the result.
  bool wide;          ///< Whether indices take 64 bits.
  bool aligned;
  int64_t batch_work;
  // Each has the input, the output and any keys.
  std::vector<Access> accesses;
  std::vector<Extent> extents;
  msl::Lines lines{};         ///< Less what a launch fills in.
  std::vector<int64_t> axes;  ///< As kernels/access.h reads them.
};

/// Runs passes, each of which may take several dispatches. The buffers are the input,
/// the output, any keys, and then what a subclass adds.
class LineTask : public GpuTask {
 protected:
  struct Launch {
    std::shared_ptr<const Pipeline> pipeline;
    int64_t threads;
    int64_t thread_work;
    /// A dispatch with fewer threads counts as if it had this many.
    int64_t least_threads = 1;
  };

  LineTask(Gpu& gpu, const LineGeometry& geometry, const Arguments& arguments);

  /// Adds a buffer. With no bytes, it only fills a slot that the kernel will not touch.
  void add_scratch(int64_t nbytes);

  /// Call it once in the constructor.
  template <typename Pass>
  void begin_pass(const Pass& pass, Launch launch) {
    static_assert(sizeof pass <= (msl::kAxesStart - msl::kPassStart) * sizeof(int64_t));
    std::memcpy(&words_[msl::kPassStart], &pass, sizeof pass);
    lines_.first = 0;
    lines_.threads = launch.threads;
    launch_ = std::move(launch);
  }

  /// Begins the next pass, or returns false if there is none.
  virtual bool begin_next() = 0;

  const LineGeometry& geometry_;

 private:
  bool queue_next() final;

  msl::Lines lines_;
  Launch launch_{};
  std::vector<int64_t> words_;
  std::vector<Slot> slots_;
};

}  // namespace cx::metal
