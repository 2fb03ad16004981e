#pragma once

// What a device implements. It sees kernels and buffers, never the graph.

#include <memory>
#include <string>
#include <vector>

#include "cxarray/core/buffer.h"
#include "cxarray/core/options.h"
#include "cxarray/plan/kernel.h"

namespace cx {

/// A buffer, and the bytes to add to the offset of its Access.
struct Binding {
  Ref<Buffer> buffer;
  int64_t offset = 0;

  /// For the CPU. It waits and raises as `Buffer::host` does.
  [[nodiscard]] std::byte* host() const { return buffer->host() + offset; }
};

/// What changes between launches of one Kernel.
///
/// An output of a fused kernel may be the very elements that an input reads, so read
/// every input of an element before writing its outputs. So may that of a recurrence or
/// of a complex FFT. Nothing else overlaps.
struct Arguments {
  std::vector<Binding> inputs;
  std::vector<Binding> outputs;
  std::vector<Scalar> scalars;
};

/// A launch that can stop and go on.
class Task {
 public:
  virtual ~Task() = default;

  /// Does the next `tuning.slice_microseconds` or so of the work, and returns whether
  /// none is left. It runs without the graph lock, on one thread at a time.
  virtual bool advance() = 0;

  /// On a device that only queues work: what ends the work so far. Later work fails if
  /// that does. Such a task marks its buffers when it is destroyed.
  std::shared_ptr<Fence> fence;
};

class Executable {
 public:
  virtual ~Executable() = default;

  /// Whatever is slow about compiling waits for `prepare`.
  [[nodiscard]] virtual bool is_prepared() const { return true; }
  /// Returns how many kernels it compiled.
  virtual int prepare() const { return 0; }
  /// Once it is prepared: why it cannot start, or nothing.
  [[nodiscard]] virtual std::string_view refusal() const { return {}; }

  /// What the device compiles, if that is text.
  [[nodiscard]] virtual std::string source() const { return {}; }

  /// Once it is prepared: raises MemoryError if its device could never take the
  /// scratch.
  virtual void check_scratch() const {}

  /// Allocates what the launch needs, and writes no element. The executable and
  /// `arguments` outlive the task.
  [[nodiscard]] virtual std::unique_ptr<Task> start(
      const Arguments& arguments) const = 0;
};

/// Every call but `Task::advance` and `Executable::prepare` holds the graph lock.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual Limits limits() const = 0;
  /// Why it has no way to run a kernel, as a clause, or nothing.
  [[nodiscard]] virtual std::string lacks(const Kernel&) const { return {}; }
  [[nodiscard]] virtual std::shared_ptr<const Executable> compile(
      const Kernel& kernel) = 0;
  /// Makes sure that the device can reach a buffer. Raises MemoryError if it cannot.
  virtual void map(const Buffer&) {}
  virtual void clear_cache() = 0;
};

}  // namespace cx
