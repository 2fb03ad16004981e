// The reducing kernels. source.cpp says what `Fused` and `Arrays` hold.
//
// A pass that leaves several partial totals for a result writes them to the scratch,
// and the same kernel takes them up in the next pass. No op needs an identity: a total
// starts from its first element.

#include "cxarray/backend/metal/kernels/access.h"

namespace cx {
namespace msl {

/// The elements `first`, `first + step` and so on, below `end`, of one result.
template <typename Index>
struct Share {
  Index first;
  Index step;
  Index end;
  Index origin;  ///< In a later pass, element `i` is `scratch[origin + i * pitch]`.
  Index pitch;
};

/// The total of a share that has from 1 to kLongestRun elements.
template <typename Fused, typename Arrays>
typename Fused::Totals reduce_share(constant long* words, Grid grid, Arrays arrays,
                                    device typename Fused::Totals* scratch,
                                    typename Fused::Place start,
                                    Share<typename Fused::Index> share) {
  using Totals = typename Fused::Totals;
  Totals waiting[kPairwiseLevels];  // Each is twice the runs of the next, or more.
  int depth = 0;
  Totals total = {};
  uint taken = 0;
  for (auto i = share.first; i < share.end; i += share.step) {
    Totals next;
    if (grid.source < 0) {
      next = Fused::visit(words, arrays, locate_reduced<Fused>(words, grid, start, i));
    } else {
      next = scratch[share.origin + i * share.pitch];
    }
    if (taken % kSerialRun != 0) next = Fused::merge(total, next);
    total = next;
    ++taken;
    const bool last = share.end - i <= share.step;
    if (!last && taken % kSerialRun != 0) continue;
    // As in counting in binary, each trailing zero is a carry.
    for (uint runs = taken / kSerialRun; depth > 0 && (last || runs % 2 == 0);
         runs /= 2) {
      total = Fused::merge(waiting[--depth], total);
    }
    waiting[depth++] = total;
  }
  return total;
}

template <typename Fused, typename Arrays>
void hand_on(Grid grid, Arrays arrays, device typename Fused::Totals* scratch,
             typename Fused::Place start, typename Fused::Index part,
             typename Fused::Totals total) {
  if (grid.target < 0) {
    Fused::deliver(arrays, start, total);
  } else {
    scratch[typename Fused::Index(grid.target) + part] = total;
  }
}

/// Leaves in the first of each `width` lanes the total of its first `filled`.
template <typename Fused>
typename Fused::Totals reduce_simd(typename Fused::Totals total, uint lane, uint width,
                                   uint filled) {
  for (uint distance = 1; distance < width; distance *= 2) {
    // Every thread of the SIMD-group must take part in the shuffle.
    const typename Fused::Totals later = Fused::shuffle(total, ushort(distance));
    if (lane % (2 * distance) == 0 && lane + distance < filled) {
      total = Fused::merge(total, later);
    }
  }
  return total;
}

/// For elements that lie side by side. A team of `grid.lanes` threads strides over each
/// part of a row, and then combines by SIMD-group and by threadgroup.
template <typename Fused, typename Arrays>
void reduce_rows(constant long* words, Arrays arrays,
                 device typename Fused::Totals* scratch,
                 threadgroup typename Fused::Totals* shared, uint group_start,
                 uint simd_group, uint simd_lane) {
  using Index = typename Fused::Index;
  const Grid grid = grid_of(words);
  const uint lanes = uint(grid.lanes);
  const uint local = simd_group * kSimdLanes + simd_lane;
  const uint lane = local % lanes;
  const Index position = Index(grid.first) + group_start + local;
  const Index team = position / lanes;
  const Index row = team / Index(grid.parts);
  const Index begin = (team - row * Index(grid.parts)) * Index(grid.span);

  Index elements = 0;
  if (position < Index(grid.threads)) elements = Index(grid.length) - begin;
  if (elements > Index(grid.span)) elements = Index(grid.span);
  const uint filled = elements < lanes ? uint(elements) : lanes;

  const typename Fused::Place start = locate_kept<Fused>(words, grid, row);
  const Share<Index> share = {begin + lane, lanes, begin + elements,
                              Index(grid.source) + row * Index(grid.length), 1};
  typename Fused::Totals total =
      reduce_share<Fused>(words, grid, arrays, scratch, start, share);

  const uint simd_width = lanes < kSimdLanes ? lanes : uint(kSimdLanes);
  total = reduce_simd<Fused>(total, lane, simd_width, filled);
  if (lanes > kSimdLanes) {
    if (simd_lane == 0) shared[simd_group] = total;
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
    const uint groups = (filled + kSimdLanes - 1) / kSimdLanes;
    if (lane < groups) total = shared[simd_group + lane];
    total = reduce_simd<Fused>(total, lane, lanes / kSimdLanes, groups);
  }
  if (lane == 0 && filled != 0)
    hand_on<Fused>(grid, arrays, scratch, start, team, total);
}

/// For results that lie side by side. The parts of a column interleave, so that
/// neighbouring threads read neighbouring memory however few the columns are.
template <typename Fused, typename Arrays>
void reduce_columns(constant long* words, Arrays arrays,
                    device typename Fused::Totals* scratch, uint thread_index) {
  using Index = typename Fused::Index;
  const Grid grid = grid_of(words);
  const Index position = Index(grid.first) + thread_index;
  if (position >= Index(grid.threads)) return;
  const Index part = position / Index(grid.kept);
  const Index column = position - part * Index(grid.kept);
  const typename Fused::Place start = locate_kept<Fused>(words, grid, column);
  const Share<Index> share = {part, Index(grid.parts), Index(grid.length),
                              Index(grid.source) + column, Index(grid.kept)};
  hand_on<Fused>(grid, arrays, scratch, start, position,
                 reduce_share<Fused>(words, grid, arrays, scratch, start, share));
}

/// For an op that must take its elements in turn. A long one takes several passes, each
/// going on from the total that the last one left.
template <typename Fused, typename Arrays>
void reduce_in_order(constant long* words, Arrays arrays,
                     device typename Fused::Totals* scratch, uint thread_index) {
  using Index = typename Fused::Index;
  const Grid grid = grid_of(words);
  const Index position = Index(grid.first) + thread_index;
  if (position >= Index(grid.threads)) return;
  const typename Fused::Place start = locate_kept<Fused>(words, grid, position);
  typename Fused::Totals total = {};
  if (grid.source >= 0) total = scratch[position];
  for (Index i = Index(grid.begin); i < Index(grid.begin + grid.span); ++i) {
    typename Fused::Totals next =
        Fused::visit(words, arrays, locate_reduced<Fused>(words, grid, start, i));
    if (i != 0) next = Fused::merge(total, next);
    total = next;
  }
  hand_on<Fused>(grid, arrays, scratch, start, position, total);
}

}  // namespace msl
}  // namespace cx
