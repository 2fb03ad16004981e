#pragma once

// The GPU, as the rest of the backend sees it. Nothing here names a Metal object.

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cxarray/core/buffer.h"
#include "cxarray/core/error.h"

namespace cx::metal {

inline constexpr int64_t kBufferSlots = 31;
inline constexpr int64_t kConstantBytes = 4096;
/// The self-test refuses a device with any other.
inline constexpr int64_t kSimdWidth = 32;

/// Metal refused a source. The message quotes its compiler.
struct CompileError : RuntimeError {
  using RuntimeError::RuntimeError;
};

class Pipeline {
 public:
  virtual ~Pipeline() = default;
  /// In one threadgroup. It is a multiple of kSimdWidth.
  [[nodiscard]] virtual int64_t max_threads() const = 0;
};

/// A place in a Block that `Gpu::map` has mapped. `offset` is a multiple of 64.
struct Slot {
  std::shared_ptr<void> mapping;
  int64_t offset;
};

/// One grid of threadgroups. Slot 0 takes the constants, and slot `i + 1` `buffers[i]`.
struct Dispatch {
  std::shared_ptr<const Pipeline> pipeline;
  std::span<const std::byte> constants;
  std::span<const Slot> buffers;
  int64_t groups;   ///< Along x. Times `threads`, it is below 2^32.
  int64_t threads;  ///< In each group, along x.
  int64_t work;     ///< In fused additions, and at most `tuning.gpu_batch_work` or so.
  /// The fences of earlier dispatches whose results it reads. It fails if they do.
  std::span<const std::shared_ptr<Fence>> after;
};

/// Every call but `map` is safe on any thread, and needs no graph lock.
class Gpu {
 public:
  struct Discovery {
    Gpu* gpu;            ///< Never destroyed. Null if there is none to use.
    std::string reason;  ///< Why not.
    /// Whether Metal is installed, so that the user should hear of the lack.
    bool is_surprise;
  };

  /// Opens the device and runs the self-test, the first time. A forked child has none.
  static Discovery discover();

  virtual ~Gpu() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// Compiles the kernel function `entry`. Raises CompileError.
  [[nodiscard]] virtual std::shared_ptr<const Pipeline> compile(
      const std::string& source, std::string_view entry) = 0;

  /// Where the GPU finds a pool buffer. It keeps the mapping in the Block, so call it
  /// under the graph lock. Raises MemoryError if the device cannot take the block.
  [[nodiscard]] virtual Slot map(const Buffer& buffer) = 0;

  /// Raises MemoryError if no buffer of that size could be mapped.
  virtual void check_size(int64_t nbytes) const = 0;

  /// Adds to the open command buffer, which it commits once that holds enough. It waits
  /// only if several are running. Dispatches take effect in order.
  virtual std::shared_ptr<Fence> enqueue(const Dispatch& dispatch) = 0;
};

}  // namespace cx::metal
