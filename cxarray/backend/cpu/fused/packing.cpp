#include "cxarray/backend/cpu/fused/packing.h"

#include <cstring>

namespace cx::cpu {
namespace {

/// Packing holds the graph lock, and the copy should stay in the second-level cache.
constexpr int64_t kMostElements = 1 << 15;
constexpr int64_t kLeastReads = 32;
constexpr int64_t kLeastRow = 16;

}  // namespace

Scratch Packing::pack(const std::byte* array) const {
  Scratch dense(padded(nbytes()));
  std::byte* next = dense.data();
  source.for_each_offset([&](int64_t offset) {
    std::memcpy(next, array + offset, itemsize);
    next += itemsize;
  });
  return dense;
}

std::vector<Packing> plan_packings(Kernel& kernel) {
  std::vector<Packing> packings;
  const Shape& domain = kernel.domain;
  if (domain.empty() || domain.back() < kLeastRow) return packings;
  for (const Instruction& instruction : kernel.program.instructions) {
    if (instruction.code != Code::load) continue;
    Access& access = kernel.inputs[instruction.args[0]];
    const int64_t itemsize = size_of(instruction.type);
    const int64_t step = access.strides.back();
    if (step == 0 || step == itemsize || !access.wraps.empty()) continue;

    Layout source{.shape = {}, .strides = {}, .offset = access.offset};
    Access dense{0, Strides(domain.size()), {}};
    for (size_t axis = domain.size(); axis-- > 0;) {
      if (access.strides[axis] == 0) continue;
      dense.strides[axis] = source.size() * itemsize;
      source.shape.insert(0, domain[axis]);
      source.strides.insert(0, access.strides[axis]);
    }
    if (source.size() > std::min(kMostElements, count(domain) / kLeastReads)) continue;
    packings.push_back({instruction.args[0], std::move(source), itemsize});
    access = std::move(dense);
  }
  return packings;
}

}  // namespace cx::cpu
