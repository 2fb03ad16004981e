#pragma once

// A strided load costs several dense ones. So a small input that a kernel reads over
// and over, such as one column of a table of coordinates, is made dense first.

#include <vector>

#include "cxarray/backend/cpu/scratch.h"
#include "cxarray/plan/kernel.h"

namespace cx::cpu {

struct Packing {
  size_t input;
  Layout source;  ///< Less the axes along which it is broadcast.
  int64_t itemsize;

  [[nodiscard]] int64_t nbytes() const { return source.size() * itemsize; }
  /// Its elements in C order, in `padded(nbytes())` bytes.
  [[nodiscard]] Scratch pack(const std::byte* array) const;
};

/// Chooses the inputs to pack, and makes `kernel` read their dense copies.
std::vector<Packing> plan_packings(Kernel& kernel);

}  // namespace cx::cpu
