#pragma once

// How a thread finds, reads and writes its elements.

#include "cxarray/backend/metal/kernels/grid.h"
#include "cxarray/backend/metal/kernels/types.h"

namespace cx {
namespace msl {

/// One element's byte offset in each of a kernel's arrays. `Index` is unsigned, so a
/// negative stride works by wrapping round.
template <typename Index, int Count, bool Rolled>
struct Places {
  Index at[Count];
};

/// The words that describe an axis: its extent, and for each array a stride. In a
/// rolled kernel, each stride is followed by an index and the jump that comes there.
template <typename Index, int Count, bool Rolled>
int axis_words(Places<Index, Count, Rolled>) {
  return 1 + Count * (Rolled ? 3 : 1);
}

/// Goes to the element that is `position`th in C order over some axes, fastest first.
template <typename Index, int Count, bool Rolled>
Places<Index, Count, Rolled> move_along(Places<Index, Count, Rolled> places,
                                        constant long* axes, int rank, Index position) {
  for (int remaining = rank; remaining > 0; --remaining) {
    // The slowest axis needs no division, so a contiguous kernel has none.
    const Index extent = Index(axes[0]);
    Index outer = 0;
    if (remaining > 1) outer = position / extent;
    const Index index = position - outer * extent;
    for (int i = 0; i < Count; ++i) {
      constant long* step = axes + 1 + i * (Rolled ? 3 : 1);
      places.at[i] += index * Index(step[0]);
      if (Rolled && index >= Index(step[1])) places.at[i] += Index(step[2]);
    }
    position = outer;
    axes += axis_words(places);
  }
  return places;
}

inline Grid grid_of(constant long* words) {
  return *reinterpret_cast<constant Grid*>(words);
}

template <typename T>
T read_scalar(constant long* words, int index) {
  return *reinterpret_cast<constant T*>(words + kGridWords + 2 * index);
}

template <typename Fused>
typename Fused::Place locate_first(constant long* words) {
  constant long* offsets = words + kGridWords + 2 * Fused::kScalars;
  typename Fused::Place places;
  for (int i = 0; i < Fused::kPlaces; ++i) {
    places.at[i] = typename Fused::Index(offsets[i]);
  }
  return places;
}

template <typename Fused>
constant long* kept_axes(constant long* words) {
  return words + kGridWords + 2 * Fused::kScalars + Fused::kPlaces;
}

/// The first element that reduces to a result, or that element of a map.
template <typename Fused>
typename Fused::Place locate_kept(constant long* words, Grid grid,
                                  typename Fused::Index position) {
  return move_along(locate_first<Fused>(words), kept_axes<Fused>(words),
                    int(grid.kept_rank), position);
}

template <typename Fused>
typename Fused::Place locate_reduced(constant long* words, Grid grid,
                                     typename Fused::Place start,
                                     typename Fused::Index position) {
  return move_along(start,
                    kept_axes<Fused>(words) + int(grid.kept_rank) * axis_words(start),
                    int(grid.reduced_rank), position);
}

/// A view of bytes as a wider type can start anywhere, and then needs `Aligned` off.
template <typename T, bool Aligned>
T read_element(const device uchar* address) {
  if (Aligned) return *reinterpret_cast<const device T*>(address);
  T value;
  thread uchar* bytes = reinterpret_cast<thread uchar*>(&value);
  for (uint i = 0; i < sizeof(T); ++i) bytes[i] = address[i];
  return value;
}

template <typename T, bool Aligned>
void write_element(device uchar* address, T value) {
  if (Aligned) {
    *reinterpret_cast<device T*>(address) = value;
    return;
  }
  const thread uchar* bytes = reinterpret_cast<const thread uchar*>(&value);
  for (uint i = 0; i < sizeof(T); ++i) address[i] = bytes[i];
}

/// A word that depends on every bit of an element.
template <typename T>
uint digest(T x) {
  return uint(x);
}

inline uint digest(float x) { return as_type<uint>(x); }
inline uint digest(ulong x) { return uint(x) | uint(x >> 32); }
inline uint digest(long x) { return digest(ulong(x)); }
inline uint digest(Binary64 x) { return digest(x.bits); }

template <typename T>
uint digest(Complex<T> z) {
  return digest(z.re) | digest(z.im);
}

/// Zero, to add to the address of a store. An output may be the very element that an
/// input reads, but Metal assumes that buffers never overlap, and so is free to move a
/// load past any store that does not depend on it.
inline uint after_loads(constant long* words, uint digests) {
  return digests & uint(grid_of(words).zero);
}

}  // namespace msl
}  // namespace cx
