#pragma once

// Memory straight from the operating system.

#include <cstddef>
#include <cstdint>

#if defined(__SANITIZE_ADDRESS__)
#define CX_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define CX_ADDRESS_SANITIZER
#endif
#endif

#ifdef CX_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace cx {

/// Maps a multiple of `Block::kAlignment`, aligned to that, and to huge pages if it is
/// large enough to gain from them. Returns null if the system refuses.
std::byte* map_pages(int64_t size);
void unmap_pages(std::byte* data, int64_t size);

/// AddressSanitizer reports any access to bytes that are poisoned.
#ifdef CX_ADDRESS_SANITIZER
inline void poison(std::byte* data, int64_t size) {
  __asan_poison_memory_region(data, size);
}
inline void unpoison(std::byte* data, int64_t size) {
  __asan_unpoison_memory_region(data, size);
}
#else
inline void poison(std::byte*, int64_t) {}
inline void unpoison(std::byte*, int64_t) {}
#endif

}  // namespace cx
