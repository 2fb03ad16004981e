#include "cxarray/core/pages.h"

#include <sys/mman.h>

#include "cxarray/core/buffer.h"

namespace cx {
namespace {

constexpr int64_t kHugePage = 2 << 20;

std::byte* map_anywhere(int64_t size) {
  void* data =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return data == MAP_FAILED ? nullptr : static_cast<std::byte*>(data);
}

int64_t bytes_to_boundary(const std::byte* data, int64_t alignment) {
  return -reinterpret_cast<uintptr_t>(data) % alignment;
}

std::byte* map_aligned(int64_t size, int64_t alignment) {
  // A mapping that abuts an aligned one is aligned too. The kernel then merges the two,
  // which matters because Linux allows a process only 65,530.
  std::byte* data = map_anywhere(size);
  if (!data || bytes_to_boundary(data, alignment) == 0) return data;
  munmap(data, size);

  data = map_anywhere(size + alignment);
  if (!data) return nullptr;
  const int64_t head = bytes_to_boundary(data, alignment);
  if (head != 0) munmap(data, head);
  munmap(data + head + size, alignment - head);
  return data + head;
}

}  // namespace

std::byte* map_pages(int64_t size) {
  const bool huge = size >= kHugePage;
  std::byte* data = map_aligned(size, huge ? kHugePage : Block::kAlignment);
  if (!data) return nullptr;
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data, size, MADV_HUGEPAGE);
#endif
  poison(data, size);
  return data;
}

void unmap_pages(std::byte* data, int64_t size) {
  unpoison(data, size);  // The addresses may next go to another library.
  munmap(data, size);
}

}  // namespace cx
