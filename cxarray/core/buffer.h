#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "cxarray/core/ref.h"

namespace cx {

/// A point in the queue of a device that runs asynchronously. Any thread may use it.
class Fence {
 public:
  virtual ~Fence() = default;
  /// Whether the work before it has ended, well or not. It never blocks.
  [[nodiscard]] virtual bool passed() = 0;
  /// Submits that work if need be, and waits for it to end.
  virtual void wait() noexcept = 0;
  /// Why what that work wrote cannot be trusted. Nothing if it can, or has not ended.
  [[nodiscard]] virtual std::string failure() = 0;
};

/// Whole pages, which a device can map without a copy. Small buffers share one.
struct Block {
  static constexpr int64_t kAlignment = 16 * 1024;  ///< Of `data` and of `size`.

  std::byte* data = nullptr;
  int64_t size = 0;
  std::shared_ptr<void> mapping;  ///< A device's handle. Dropped before the pages are.
};

/// Bytes that every device can reach. Use a Buffer only under the graph lock.
class Buffer {
 public:
  /// Uninitialised bytes from the pool, aligned to 64. Raises MemoryError, after the
  /// pool has given back what it holds. The size is rounded up to 64, and reading 64
  /// bytes beyond that never faults.
  static Ref<Buffer> allocate(int64_t nbytes);

  /// Another library's memory. `on_release` runs when the last owner lets go, in the
  /// middle of graph work, so it must not call back into the core or into Python.
  static Ref<Buffer> borrow(std::byte* data, int64_t nbytes,
                            std::function<void()> on_release);

  /// The bytes, once no other device is using them. Raises RuntimeError, every time, if
  /// the work that was to write them failed.
  [[nodiscard]] std::byte* host() {
    if (last_use_) [[unlikely]]
      wait_and_check();
    return data_;
  }
  /// Where the bytes are. Unlike `host`, it gives no right to touch them.
  [[nodiscard]] const std::byte* address() const { return data_; }
  [[nodiscard]] int64_t size() const { return size_; }
  /// Two borrowed buffers can be the same memory.
  [[nodiscard]] bool overlaps(const Buffer& other) const {
    const std::less<> before;
    return before(data_, other.data_ + other.size_) &&
           before(other.data_, data_ + size_);
  }
  /// The pages that hold it. Null for borrowed memory.
  [[nodiscard]] Block* block() const { return block_; }

  /// Makes the CPU, and the pool, wait for `fence` before they touch the bytes.
  void used_until(std::shared_ptr<Fence> fence) { last_use_ = std::move(fence); }
  /// The same, for work that writes them.
  void written_until(std::shared_ptr<Fence> fence) { last_use_ = last_write_ = fence; }
  /// Either is null if `host` has nothing to wait for or to raise.
  [[nodiscard]] const std::shared_ptr<Fence>& last_use() const { return last_use_; }
  [[nodiscard]] const std::shared_ptr<Fence>& last_write() const { return last_write_; }
  /// What `host` is already known to raise, or nothing. It does not wait.
  [[nodiscard]] std::string failure() const {
    return last_write_ ? last_write_->failure() : std::string();
  }

  /// Whether another library can read or write it now.
  [[nodiscard]] bool shared() const { return loans_ != 0; }
  void begin_loan() { ++loans_; }
  void end_loan() { --loans_; }

  [[nodiscard]] bool unique() const { return owners_ == 1; }
  void retain() { ++owners_; }
  void release() {
    if (--owners_ == 0) recycle();
  }

 private:
  friend class Pool;

  void wait();
  void wait_and_check();
  void recycle();

  std::byte* data_ = nullptr;
  int64_t size_ = 0;
  Block* block_ = nullptr;
  uint32_t owners_ = 0;
  uint32_t loans_ = 0;      ///< Borrowed memory starts at one.
  Buffer* next_ = nullptr;  ///< In a list of the pool's, once it has no owner.
  std::shared_ptr<Fence> last_use_;
  std::shared_ptr<Fence> last_write_;
  std::function<void()> on_release_;
};

struct PoolUsage {
  int64_t live_bytes = 0;    ///< In Buffers.
  int64_t peak_bytes = 0;    ///< The most that was live since `reset_peak`.
  int64_t cached_bytes = 0;  ///< Kept for reuse.
};

PoolUsage pool_usage();
void reset_peak();
/// Returns every cached block to the system.
void release_pool();
/// The memory that this process could have at best.
int64_t physical_memory();

}  // namespace cx
