#include "cxarray/backend/cpu/scratch.h"

#include <new>

#include "cxarray/core/pages.h"

namespace cx::cpu {
namespace {

constexpr int kWorkers = 32;
constexpr int kSlots = 6;
/// Not a multiple of the page, so that slots start on different cache sets.
constexpr int64_t kSlotBytes = (48 << 10) + 11 * kVectorBytes;

#ifdef CX_ADDRESS_SANITIZER
constexpr bool kUsesSlots = false;
#else
constexpr bool kUsesSlots = true;
#endif

/// A page takes no memory until it is used.
alignas(kVectorBytes) std::byte slots[kWorkers][kSlots][kSlotBytes];
std::atomic_flag slots_taken[kWorkers][kSlots];

}  // namespace

Scratch::Scratch(int64_t bytes, int worker) {
  if (kUsesSlots && bytes <= kSlotBytes && worker < kWorkers) {
    for (int slot = 0; slot < kSlots; ++slot) {
      std::atomic_flag& taken = slots_taken[worker][slot];
      if (taken.test(std::memory_order_relaxed) ||
          taken.test_and_set(std::memory_order_acquire)) {
        continue;
      }
      bytes_ = {slots[worker][slot], Release{&taken}};
      return;
    }
  }
  // Under AddressSanitizer, a plain `new` that fails would end the process.
  bytes_.reset(new (std::nothrow) std::byte[bytes + kVectorBytes]);
  if (!bytes_) throw std::bad_alloc();
}

}  // namespace cx::cpu
