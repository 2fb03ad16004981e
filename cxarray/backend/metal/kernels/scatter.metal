// The scatter kernels, with a thread for each update. scatter_source.cpp says what
// `Fused` and `Arrays` hold.

#include "cxarray/backend/metal/kernels/atomics.h"
#include "cxarray/backend/metal/kernels/gather.h"
#include "cxarray/backend/metal/kernels/round.h"

namespace cx {
namespace msl {

template <typename T>
struct Update {
  T value;
  long position;  ///< In bytes from the start of the target's buffer, or -1 to skip it.
};

/// The graph clamps every index, but a failed command buffer leaves garbage in what it
/// wrote, and that may be the offsets.
template <typename T, bool Aligned>
long locate_target(constant long* words, int slot, ulong place, long offset) {
  const TableBounds bounds = read_scalar<TableBounds>(words, slot);
  const ulong wanted = ulong(bounds.origin) + place + ulong(offset);
  if (wanted > ulong(bounds.last)) return -1;
  return long(Aligned ? wanted & ~ulong(alignof(T) - 1) : wanted);
}

/// `rank` counts from the first update of the dispatch.
template <typename Fused, typename Arrays>
Update<typename Fused::Value> update_at(constant long* words, Arrays arrays,
                                        uint rank) {
  const Grid grid = grid_of(words);
  const typename Fused::Index position = typename Fused::Index(grid.first) + rank;
  return Fused::visit(words, arrays, locate_kept<Fused>(words, grid, position));
}

inline uint updates_left(constant long* words) {
  const Grid grid = grid_of(words);
  const long left = grid.threads - grid.first;
  return left < 0xffffffffl ? uint(left) : 0xffffffffu;
}

template <typename Fused, typename Arrays>
void combine_updates(constant long* words, Arrays arrays, const device uchar* scalars,
                     uint rank) {
  if (rank >= updates_left(words)) return;
  const auto update = update_at<Fused>(words, arrays, rank);
  if (update.position < 0) return;
  device uchar* address = arrays.output0 + update.position;
  Fused::combine(reinterpret_cast<device typename Fused::Element*>(address),
                 update.value, scalars);
}

// An assignment elects one writer for each element, so a value of any width stays
// whole. The updates of an element share a word of the scratch, and each raises it to
// its own rank plus one. A key is the number of an element in the target's buffer.
//
// If the target is much larger than the updates, the words form a hash table, and each
// update's key follows them. A word belongs to the key of the update that it names.

struct Ballot {
  device uint* words;
  uint buckets;  ///< As in `Round`.
  uint updates;
};

/// A table that is half empty needs so many with a chance of about 2^-1024. The limit
/// is for the garbage that a failed command buffer leaves.
enum { kMostProbes = 1024 };

inline device ulong* keys_of(Ballot ballot) {
  return reinterpret_cast<device ulong*>(ballot.words + ballot.buckets);
}

/// Mixes well enough that evenly spaced keys fall as random ones do.
inline uint first_bucket(ulong key) {
  const ulong golden_ratio = 0x9e3779b97f4a7c15ul;
  const ulong spread = key * golden_ratio;
  return uint((spread ^ (spread >> 32)) * golden_ratio >> 32);
}

/// The word of a key. Where the table has none yet, `rank` takes an empty one.
inline device uint* find_word(Ballot ballot, ulong key, uint rank) {
  if (ballot.buckets == 0) return ballot.words + key;
  uint bucket = first_bucket(key) & (ballot.buckets - 1);
  for (uint probe = 1; probe < kMostProbes; ++probe) {
    device metal::atomic_uint* word = atomics::native(ballot.words + bucket);
    uint holder = metal::atomic_load_explicit(word, metal::memory_order_relaxed);
    while (holder == 0 && !metal::atomic_compare_exchange_weak_explicit(
                              word, &holder, rank + 1, metal::memory_order_relaxed,
                              metal::memory_order_relaxed)) {
    }
    if (holder == 0 || holder > ballot.updates || keys_of(ballot)[holder - 1] == key)
      break;
    // Steps that grow by one reach every bucket.
    bucket = (bucket + probe) & (ballot.buckets - 1);
  }
  return ballot.words + bucket;
}

/// Clears no more words than a few for each update.
inline void clear_words(Ballot ballot, long key, uint rank) {
  if (ballot.buckets == 0) {
    if (key >= 0) atomic_store(ballot.words + key, 0u);
    return;
  }
  keys_of(ballot)[rank] = ulong(key);
  for (uint i = rank; i < ballot.buckets; i += ballot.updates) ballot.words[i] = 0;
}

template <typename Element>
long key_of(long position) {
  return position < 0 ? -1 : long(ulong(position) / sizeof(Element));
}

template <typename Fused, typename Arrays>
void assign_updates(constant long* words, Arrays arrays, device uint* scratch,
                    uint rank) {
  using Element = typename Fused::Element;
  const Round round = read_scalar<Round>(words, Fused::kRound);
  const Ballot ballot = {scratch, uint(round.buckets), updates_left(words)};
  if (rank >= ballot.updates) return;

  // With a call of its own, the compiler can drop what only the value needs.
  if (round.phase != kWritePhase) {
    const long key = key_of<Element>(update_at<Fused>(words, arrays, rank).position);
    if (round.phase == kClearPhase) {
      clear_words(ballot, key, rank);
    } else if (key >= 0) {
      atomic_max(find_word(ballot, ulong(key), rank), rank + 1);
    }
    return;
  }
  const auto update = update_at<Fused>(words, arrays, rank);
  const long key = key_of<Element>(update.position);
  if (key >= 0 && atomic_load(find_word(ballot, ulong(key), rank)) == rank + 1) {
    write_element<Element, Fused::kAligned>(arrays.output0 + update.position,
                                            update.value);
  }
}

}  // namespace msl
}  // namespace cx
