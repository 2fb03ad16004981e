#pragma once

// The memory that a threadgroup sees. A kernel's pointers are not the host's: their top
// byte names a binding or a threadgroup variable, and the rest is a place in it. So an
// access is checked against the very buffer that its pointer came from.

#include <stdexcept>

#include "executor.h"
#include "instrument.h"

namespace metal_sim {

/// Something that a kernel did, worded to follow its thread's name.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A NaN as a float and as the high word of a float64, and a wild index.
inline constexpr uint32_t kPoison = 0x7ff7a5a5;

class Memory {
 public:
  /// Forgets the last dispatch. Raises a Fault if a parameter has no binding.
  void bind(const Function& function, std::span<const Binding> bindings,
            const Observer& observer);
  /// The kernel's pointer for each slot.
  [[nodiscard]] const uint64_t* arguments() const { return arguments_.data(); }

  /// `image` holds the program-scope variables, whose addresses are the host's.
  void start_threadgroup(std::span<const std::byte> image);
  /// The kernel's pointer to a threadgroup variable.
  uint64_t variable(int index, uint64_t size);

  /// A barrier orders earlier accesses to threadgroup memory before later ones.
  void order_threadgroup() { ordered_ = ++clock_; }
  void order_simdgroup(int simdgroup) { simdgroup_ordered_[simdgroup] = ++clock_; }
  /// Tells the observer, if there is one, of the transfers since the last call.
  void report_transfers();

  /// The host's pointer, or a Fault. `flags` are AccessFlags.
  void* access(uint64_t address, uint64_t size, uint32_t alignment, int flags,
               int thread) {
    const uint64_t tag = address >> kTagShift;
    const Region& region = regions_[tag];
    const uint64_t offset = address - address_of(tag);
    if (offset >= region.size || size > region.size - offset ||
        (offset & (alignment - 1)) != 0 || ((flags & kWrites) && !region.is_writable)) {
      return access_outside(address, size, alignment, flags);
    }
    if (tag >= kFirstVariableTag) check_races(region, offset, size, flags, thread);
    if (region.is_observed) [[unlikely]] {
      transfers_.push_back({offset, size, static_cast<uint32_t>(flags) >> kSiteShift,
                            static_cast<uint16_t>(thread),
                            static_cast<uint8_t>(tag - 1), (flags & kWrites) != 0});
    }
    return region.start + offset;
  }

 private:
  static constexpr int kTagShift = 56;
  static constexpr int kTags = 256;
  static constexpr int kFirstVariableTag = 1 + kBufferSlots;

  struct Region {
    std::byte* start = nullptr;
    uint64_t size = 0;
    bool is_writable = false;
    bool is_observed = false;
  };

  /// The latest accesses of one kind to a byte of threadgroup memory.
  struct Touch {
    static constexpr int16_t kSeveral = -1;

    uint64_t time = 0;
    int16_t thread = 0;     ///< Or kSeveral.
    int16_t simdgroup = 0;  ///< Or kSeveral.
    bool is_atomic = false;
  };

  struct History {
    Touch read;
    Touch write;
  };

  /// Starts halfway through the tag's range, so that a negative index keeps the tag.
  static constexpr uint64_t address_of(uint64_t tag) {
    return (2 * tag + 1) << (kTagShift - 1);
  }

  void* access_outside(uint64_t address, uint64_t size, uint32_t alignment, int flags);
  void check_races(const Region& region, uint64_t offset, uint64_t size, int flags,
                   int thread);
  [[nodiscard]] bool is_ordered(const Touch& earlier, const Touch& now) const;
  [[nodiscard]] std::string name_of(const Region& region) const;
  void poison(size_t begin, size_t end);

  const Function* function_ = nullptr;
  std::array<Region, kTags> regions_;
  int tags_in_use_ = 0;
  std::array<uint64_t, kBufferSlots> arguments_{};
  std::span<const std::byte> image_;
  const Observer* observer_ = nullptr;
  std::vector<Transfer> transfers_;

  alignas(64) std::array<std::byte, kMaxThreadgroupBytes> threadgroup_;
  size_t threadgroup_bytes_ = 0;
  std::vector<History> history_;  ///< Of each byte in use.
  uint64_t clock_ = 0;
  uint64_t ordered_ = 0;
  std::array<uint64_t, kMaxThreadsPerGroup / kSimdWidth> simdgroup_ordered_{};
};

}  // namespace metal_sim
