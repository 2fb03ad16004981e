#pragma once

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
  explicit Scratch(int64_t bytes) : bytes_(new std::byte[bytes + kVectorBytes]) {}

  [[nodiscard]] std::byte* data() const {
    const auto address = reinterpret_cast<uintptr_t>(bytes_.get());
    return bytes_.get() + (-address & (kVectorBytes - 1));
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
};

}  // namespace cx::cpu
