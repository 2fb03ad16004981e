#pragma once

#include <cstdint>

#include "cxarray/core/buffer.h"

namespace cx {

/// Keeps freed memory for reuse, since a fresh page costs several passes over it.
///
/// Sizes are rounded up to classes. Each Block is a slab of equal slots of one class:
/// many for small buffers, and one for a large buffer. A slab with no slot in use is
/// cached, until a cap evicts the one that has waited longest.
///
/// Every call holds the graph lock. There is no destructor, so buffers may be released
/// at any point while the process exits.
class Pool {
 public:
  /// A buffer with no owner yet. Raises MemoryError.
  Buffer* allocate(int64_t nbytes);
  /// The same, but it may still have a Fence.
  Buffer* allocate_queued(int64_t nbytes);
  /// Takes back a buffer that has lost its last owner. It does not wait for a Fence.
  void recycle(Buffer* buffer);
  /// Waits for every Fence, and returns all cached slabs to the system.
  void release();

  [[nodiscard]] PoolUsage usage() const { return usage_; }
  void reset_peak() { usage_.peak_bytes = usage_.live_bytes; }

 private:
  struct Slab;

  struct Links {
    Slab* previous = nullptr;
    Slab* next = nullptr;
  };

  /// Slabs that are linked through one of their Links, the latest first.
  struct List {
    void push_front(Slab* slab, Links Slab::* links);
    void remove(Slab* slab, Links Slab::* links);

    Slab* front = nullptr;
    Slab* back = nullptr;
  };

  static constexpr int kClassCount = 448;  ///< Enough for any int64 size.

  Slab* find_slab(int64_t nbytes);
  Slab* map_slab(int size_class);
  Buffer* hand_out(Buffer* buffer, int64_t nbytes);
  void free_slot(Buffer* buffer);
  Buffer* take_fenced(Buffer*& link);
  void collect_fenced(bool wait);
  void shrink_cache(int64_t limit);

  List open_[kClassCount];  ///< By class, the slabs that have a free slot.
  List cached_;
  /// By class, what is released but perhaps still in use on a device.
  Buffer* fenced_[kClassCount] = {};
  int64_t fenced_bytes_ = 0;  ///< In their slots.
  int64_t mapped_bytes_ = 0;
  int64_t peak_busy_bytes_ = 0;  ///< The most in slabs that were not cached.
  int64_t cache_cap_ = 0;
  uint32_t slabs_made_ = 0;
  PoolUsage usage_;
};

/// As `Buffer::allocate`, for the GPU to write. Its queue works in order, so it can
/// have a released buffer that earlier work still uses, for which the CPU would have to
/// wait.
Ref<Buffer> allocate_queued(int64_t nbytes);

}  // namespace cx
