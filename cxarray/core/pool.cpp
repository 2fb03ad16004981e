#include "cxarray/core/pool.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <memory>

#include "cxarray/core/error.h"
#include "cxarray/core/pages.h"
#include "cxarray/core/system.h"

namespace cx {
namespace {

constexpr int64_t kLine = 64;
constexpr int64_t kLargestShared = 32 << 10;
constexpr int64_t kSharedSlabBytes = 256 << 10;

/// A large buffer may take a slab of so many classes above its own: up to half as much
/// again.
constexpr int kNearbyClasses = 4;

/// Addresses this far apart compete for one set of the L1 cache, and a load from one
/// waits for a store to the other. So buffers start at varied offsets within it.
constexpr int64_t kAliasPeriod = 4096;
constexpr int64_t kStagger = 7 * 256;

/// The cache takes at most this fraction of memory.
constexpr int64_t kCacheDivisor = 8;
/// On a miss, the pool shrinks to 1.5 times the most it has had in use, plus this.
constexpr int64_t kGrowthAllowance = 64 << 20;

constexpr int64_t round_up(int64_t size, int64_t unit) {
  return (size + unit - 1) / unit * unit;
}

/// There is a class for each line up to 16, then eight to each doubling.
constexpr int class_of(int64_t nbytes) {
  const uint64_t last_line = std::max<int64_t>(nbytes - 1, 0) / kLine;
  const int shift = static_cast<int>(std::bit_width(last_line | 8)) - 4;
  return 8 * shift + static_cast<int>(last_line >> shift);
}

constexpr int64_t size_of_class(int size_class) {
  const int shift = std::max(size_class / 8 - 1, 0);
  return (size_class - 8 * shift + 1) * kLine << shift;
}

/// The largest that may serve a buffer.
constexpr int last_class_for(int64_t nbytes) {
  return class_of(nbytes) + (nbytes > kLargestShared ? kNearbyClasses : 0);
}

static_assert(size_of_class(class_of(0)) == kLine);
static_assert(size_of_class(class_of(kLargestShared)) == kLargestShared);
static_assert(size_of_class(class_of(kLargestShared + 1)) == kLargestShared / 8 * 9);

/// In NumPy's manner, such as "7.28 TiB".
std::string size_text(int64_t nbytes) {
  if (nbytes < 1024) return format("{} bytes", nbytes);
  double amount = static_cast<double>(nbytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; amount >= 1023.5; ++prefix) amount /= 1024;
  char text[32];
  const int decimals = amount < 9.995 ? 2 : amount < 99.95 ? 1 : 0;
  std::snprintf(text, sizeof text, "%.*f %ciB", decimals, amount, *prefix);
  return text;
}

}  // namespace

struct Pool::Slab : Block {
  [[nodiscard]] bool full() const { return in_use == slots; }

  int size_class = 0;
  int32_t slots = 0;
  int32_t in_use = 0;
  int64_t pitch = 0;            ///< From one slot to the next.
  std::byte* unused = nullptr;  ///< The first slot that has no Buffer yet.
  Buffer* free = nullptr;       ///< A Buffer stays with its slot for the slab's life.
  Links open;
  Links cached;
};

inline void Pool::List::push_front(Slab* slab, Links Slab::* links) {
  slab->*links = {nullptr, front};
  (front ? (front->*links).previous : back) = slab;
  front = slab;
}

inline void Pool::List::remove(Slab* slab, Links Slab::* links) {
  const auto [previous, next] = slab->*links;
  (previous ? (previous->*links).next : front) = next;
  (next ? (next->*links).previous : back) = previous;
}

inline Buffer* Pool::hand_out(Buffer* buffer, int64_t nbytes) {
  buffer->size_ = nbytes;
  buffer->loans_ = 0;
  usage_.live_bytes += nbytes;
  usage_.peak_bytes = std::max(usage_.peak_bytes, usage_.live_bytes);
  unpoison(buffer->data_, round_up(nbytes, kLine));
  return buffer;
}

Buffer* Pool::allocate(int64_t nbytes) {
  Slab* slab = open_[class_of(nbytes)].front;
  if (!slab) [[unlikely]]
    slab = find_slab(nbytes);

  Buffer* buffer = slab->free;
  if (buffer) [[likely]] {
    slab->free = buffer->next_;
  } else {
    buffer = new Buffer;
    buffer->block_ = slab;
    buffer->data_ = slab->unused;
    slab->unused += slab->pitch;
  }
  if (slab->in_use++ == 0) {
    cached_.remove(slab, &Slab::cached);
    usage_.cached_bytes -= slab->size;
    peak_busy_bytes_ = std::max(peak_busy_bytes_, mapped_bytes_ - usage_.cached_bytes);
  }
  if (slab->full()) open_[slab->size_class].remove(slab, &Slab::open);
  return hand_out(buffer, nbytes);
}

Buffer* Pool::allocate_queued(int64_t nbytes) {
  for (int nearby = class_of(nbytes); nearby <= last_class_for(nbytes); ++nearby) {
    if (!fenced_[nearby]) continue;
    Buffer* buffer = take_fenced(fenced_[nearby]);
    poison(buffer->data_, round_up(buffer->size_, kLine));
    return hand_out(buffer, nbytes);
  }
  return allocate(nbytes);
}

void Pool::recycle(Buffer* buffer) {
  usage_.live_bytes -= buffer->size_;
  if (buffer->last_use_) [[unlikely]] {
    const Slab* slab = static_cast<Slab*>(buffer->block_);
    buffer->next_ = std::exchange(fenced_[slab->size_class], buffer);
    fenced_bytes_ += slab->pitch;
  } else {
    free_slot(buffer);
  }
}

void Pool::release() {
  collect_fenced(/*wait=*/true);
  shrink_cache(0);
  peak_busy_bytes_ = mapped_bytes_;
}

/// A slab with room, for when the buffer's own class has none.
[[gnu::noinline]] Pool::Slab* Pool::find_slab(int64_t nbytes) {
  static const int64_t ceiling = physical_memory() + system_swap();
  cache_cap_ = physical_memory() / kCacheDivisor;

  // The system may promise more than it has, and kill the process that then uses it.
  if (nbytes <= ceiling - usage_.live_bytes) {
    collect_fenced(/*wait=*/fenced_bytes_ > cache_cap_);
    const int size_class = class_of(nbytes);
    for (int nearby = size_class; nearby <= last_class_for(nbytes); ++nearby) {
      if (open_[nearby].front) return open_[nearby].front;
    }
    if (Slab* slab = map_slab(size_class)) return slab;
    release();
    if (Slab* slab = map_slab(size_class)) return slab;
  }
  release();
  fail<MemoryError>(
      "Unable to allocate {} for an array. Other arrays hold {}, and the system has {} "
      "of memory.",
      size_text(nbytes), size_text(usage_.live_bytes), size_text(physical_memory()));
}

/// A new slab, which starts out cached. Null if the system refuses.
Pool::Slab* Pool::map_slab(int size_class) {
  auto slab = std::make_unique<Slab>();
  const int64_t slot = size_of_class(size_class);
  slab->size_class = size_class;
  slab->pitch = slot;
  if (slot <= kLargestShared) {
    if (slot >= kAliasPeriod) slab->pitch += round_up(slot / 16, kLine);
    slab->size = kSharedSlabBytes;
    slab->slots = static_cast<int32_t>((kSharedSlabBytes - kAliasPeriod) / slab->pitch);
  } else {
    slab->size = round_up(slot + kAliasPeriod, Block::kAlignment);
    slab->slots = 1;
  }

  const int64_t busy = mapped_bytes_ - usage_.cached_bytes + slab->size;
  const int64_t peak = std::max(peak_busy_bytes_, busy);
  const int64_t budget =
      std::min(peak + peak / 2 + kGrowthAllowance, physical_memory() / 4 * 3);
  shrink_cache(budget - busy);

  slab->data = map_pages(slab->size);
  if (!slab->data) return nullptr;
  slab->unused = slab->data + slabs_made_++ * kStagger % kAliasPeriod;
  mapped_bytes_ += slab->size;
  usage_.cached_bytes += slab->size;
  open_[size_class].push_front(slab.get(), &Slab::open);
  cached_.push_front(slab.get(), &Slab::cached);
  return slab.release();
}

inline void Pool::free_slot(Buffer* buffer) {
  Slab* slab = static_cast<Slab*>(buffer->block_);
  poison(buffer->data_, round_up(buffer->size_, kLine));
  buffer->next_ = std::exchange(slab->free, buffer);
  if (slab->full()) open_[slab->size_class].push_front(slab, &Slab::open);
  if (--slab->in_use != 0) return;

  usage_.cached_bytes += slab->size;
  cached_.push_front(slab, &Slab::cached);
  if (usage_.cached_bytes > cache_cap_) [[unlikely]]
    shrink_cache(cache_cap_);
}

Buffer* Pool::take_fenced(Buffer*& link) {
  fenced_bytes_ -= static_cast<Slab*>(link->block_)->pitch;
  return std::exchange(link, link->next_);
}

/// Frees the slots that no device uses any more, or waits and frees them all.
void Pool::collect_fenced(bool wait) {
  for (Buffer*& first : fenced_) {
    if (fenced_bytes_ == 0) return;
    for (Buffer** link = &first; *link;) {
      Buffer* buffer = *link;
      if (wait || buffer->last_use_->passed()) {
        buffer->wait();
        free_slot(take_fenced(*link));
      } else {
        link = &buffer->next_;
      }
    }
  }
}

[[gnu::noinline]] void Pool::shrink_cache(int64_t limit) {
  while (cached_.back && usage_.cached_bytes > limit) {
    // A slab that could never fit must not push out all the others first.
    const bool oversized = cached_.front->size > limit;
    const std::unique_ptr<Slab> slab(oversized ? cached_.front : cached_.back);
    cached_.remove(slab.get(), &Slab::cached);
    open_[slab->size_class].remove(slab.get(), &Slab::open);
    usage_.cached_bytes -= slab->size;
    mapped_bytes_ -= slab->size;
    while (slab->free) delete std::exchange(slab->free, slab->free->next_);
    slab->mapping.reset();
    unmap_pages(slab->data, slab->size);
  }
}

}  // namespace cx
