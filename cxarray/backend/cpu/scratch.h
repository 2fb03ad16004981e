#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "cxarray/backend/cpu/loops.h"

namespace cx::cpu {

/// The bytes for a plane of `bytes`: whole vectors, and one more that loops may read.
/// The extra one also keeps planes from falling on the same cache sets.
constexpr int64_t padded(int64_t bytes) {
  return (bytes + 2 * kVectorBytes - 1) / kVectorBytes * kVectorBytes;
}

/// Uninitialised bytes for planes, aligned to a vector. Unlike a Buffer, it is not an
/// array, and no profile counts it.
class Scratch {
 public:
  Scratch() = default;
  /// A little for one `worker` of a ChunkedTask is the memory that that worker had in
  /// the last kernel, and so is still in its core's cache.
  explicit Scratch(int64_t bytes, int worker = 0);

  [[nodiscard]] std::byte* data() const {
    const auto address = reinterpret_cast<uintptr_t>(bytes_.get());
    return bytes_.get() + (-address & (kVectorBytes - 1));
  }

 private:
  struct Release {
    void operator()(std::byte* bytes) const {
      taken ? taken->clear(std::memory_order_release) : delete[] bytes;
    }

    std::atomic_flag* taken;  ///< Null for memory from the heap.
  };

  std::unique_ptr<std::byte, Release> bytes_;
};

}  // namespace cx::cpu
