// A stable merge sort. sort.cpp defines `Sort`.
//
// Teams of threads sort blocks in threadgroup memory, and short lines share a
// threadgroup. Each later pass merges pairs of sorted pieces in the scratch. In any
// merge, a thread searches for the place where its run of the result starts, so all
// threads have the same work whatever the data.

#include "cxarray/backend/metal/kernels/lines.h"
#include "cxarray/backend/metal/kernels/sort_order.h"

namespace cx {
namespace msl {

/// What is left of two sorted pieces.
template <typename Element, typename Index>
struct Merge {
  Index left;
  Index left_end;
  Index right;
  Index right_end;
  Element left_head;
  Element right_head;
};

/// An element, and where in its piece's memory it was.
template <typename Element, typename Index>
struct Taken {
  Element element;
  Index from;
};

/// The merge that gives position `first` next, when the `length` elements from `origin`
/// are sorted in pieces of `width`, a power of two. `Pointer` has any address space.
template <typename Element, typename Index, typename Pointer>
Merge<Element, Index> start_merge(Pointer elements, Index origin, Index length,
                                  Index width, Index first) {
  const Index begin = first & ~(2 * width - 1);
  const Index left_size = least(width, length - begin);
  const Index right_size = least(width, length - begin - left_size);
  const Index left = origin + begin;
  const Index right = left + left_size;

  // Find how many of the elements before `first` come from the left.
  const Index before = first - begin;
  Index low = before - least(before, right_size);
  Index high = least(before, left_size);
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    const Element from_left = elements[left + middle];
    const Element from_right = elements[right + (before - middle - 1)];
    if (precedes(from_right, from_left)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }

  Merge<Element, Index> merge = {};
  merge.left = left + low;
  merge.left_end = right;
  merge.right = right + (before - low);
  merge.right_end = right + right_size;
  if (merge.left < merge.left_end) merge.left_head = elements[merge.left];
  if (merge.right < merge.right_end) merge.right_head = elements[merge.right];
  return merge;
}

/// There must be an element left. A tie goes to the left.
template <typename Element, typename Index, typename Pointer>
Taken<Element, Index> take_next(Pointer elements, thread Merge<Element, Index>& merge) {
  const bool takes_right =
      merge.left == merge.left_end ||
      (merge.right < merge.right_end && precedes(merge.right_head, merge.left_head));
  Taken<Element, Index> taken;
  if (takes_right) {
    taken = {merge.right_head, merge.right++};
    if (merge.right < merge.right_end) merge.right_head = elements[merge.right];
  } else {
    taken = {merge.left_head, merge.left++};
    if (merge.left < merge.left_end) merge.left_head = elements[merge.left];
  }
  return taken;
}

/// Where a pass puts a line.
template <typename Sort>
struct Destination {
  device uchar* output;
  device typename Sort::Element* elements;
  device typename Sort::Index* positions;
  Line<typename Sort::Index> line;
  typename Sort::Index origin;  ///< In the scratch.
};

template <typename Sort>
void put(SortPass pass, Destination<Sort> to, typename Sort::Index index,
         typename Sort::Element element, typename Sort::Index position) {
  if (pass.target >= 0) {
    to.elements[to.origin + index] = element;
    if (pass.gives_positions != 0) to.positions[to.origin + index] = position;
    return;
  }
  device uchar* address = to.output + offset_in<kOutput>(to.line, index);
  if (pass.gives_positions != 0) {
    write_element<long, true>(address, long(position));
  } else {
    write_element<typename Sort::Element, true>(address, element);
  }
}

/// Sorts the first `count`. Swapping only neighbours keeps it stable, and loops of
/// fixed length let the run stay in registers.
template <int Size, typename Element>
void sort_run(thread Taken<Element, uint>* run, uint count) {
  for (uint round = 0; round < Size; ++round) {
    for (uint i = round % 2; i + 1 < Size; i += 2) {
      if (i + 1 >= count || !precedes(run[i + 1].element, run[i].element)) continue;
      const Taken<Element, uint> earlier = run[i];
      run[i] = run[i + 1];
      run[i + 1] = earlier;
    }
  }
}

/// The shared arrays have room for a run of each thread in the group.
template <typename Sort>
void sort_blocks(constant long* words, const device uchar* input, device uchar* output,
                 device typename Sort::Element* elements,
                 device typename Sort::Index* positions,
                 threadgroup typename Sort::Element* shared_elements,
                 threadgroup ushort* shared_positions, uint thread_index, uint local) {
  using Element = typename Sort::Element;
  using Index = typename Sort::Index;
  const uint run_size = Sort::kRun;
  const Lines lines = lines_of(words);
  const SortPass pass = pass_of<SortPass>(words);
  const Index position = Index(lines.first) + thread_index;
  const Index number = position / Index(pass.line_threads);
  const Line<Index> line = locate_line(words, lines, number);

  const uint block_size = uint(pass.lanes) * run_size;
  const uint first = (local & uint(pass.lanes - 1)) * run_size;  // In the block.
  const uint origin = local * run_size - first;  // Of the block, in the shared arrays.
  const Index begin = (position - number * Index(pass.line_threads)) * run_size - first;
  // A thread with no elements must still reach the barriers.
  uint length = 0;
  if (position < Index(lines.threads)) {
    length = uint(least(Index(block_size), Index(lines.length) - begin));
  }
  const uint count = least(run_size, length - least(length, first));

  Taken<Element, uint> run[Sort::kRun] = {};
  for (uint i = 0; i < run_size; ++i) {
    if (i >= count) continue;
    const Index offset = offset_in<kInput>(line, begin + first + i);
    run[i] = {read_element<Element, Sort::kAligned>(input + offset), first + i};
  }
  sort_run<Sort::kRun, Element>(run, count);

  for (uint width = run_size; width < block_size; width *= 2) {
    for (uint i = 0; i < run_size; ++i) {
      if (i >= count) continue;
      shared_elements[origin + first + i] = run[i].element;
      if (pass.gives_positions != 0) {
        shared_positions[origin + first + i] = ushort(run[i].from);
      }
    }
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
    if (count != 0) {
      Merge<Element, uint> merge =
          start_merge<Element, uint>(shared_elements, origin, length, width, first);
      for (uint i = 0; i < run_size; ++i) {
        if (i >= count) continue;
        run[i] = take_next(shared_elements, merge);
        if (pass.gives_positions != 0) run[i].from = shared_positions[run[i].from];
      }
    }
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  }

  const Destination<Sort> to = {output, elements, positions, line,
                                Index(pass.target) + number * Index(lines.length)};
  for (uint i = 0; i < run_size; ++i) {
    if (i >= count) continue;
    put<Sort>(pass, to, begin + first + i, run[i].element, begin + run[i].from);
  }
}

template <typename Sort>
void merge_pieces(constant long* words, device uchar* output,
                  device typename Sort::Element* elements,
                  device typename Sort::Index* positions, uint thread_index) {
  using Element = typename Sort::Element;
  using Index = typename Sort::Index;
  const Lines lines = lines_of(words);
  const SortPass pass = pass_of<SortPass>(words);
  const Index position = Index(lines.first) + thread_index;
  if (position >= Index(lines.threads)) return;

  const Index length = Index(lines.length);
  const Index number = position / Index(pass.line_threads);
  const Index first = (position - number * Index(pass.line_threads)) * Index(kMergeRun);
  const Index end = least(first + Index(kMergeRun), length);
  const Destination<Sort> to = {output, elements, positions,
                                locate_line(words, lines, number),
                                Index(pass.target) + number * length};

  Merge<Element, Index> merge = start_merge<Element, Index>(
      elements, Index(pass.source) + number * length, length, Index(pass.width), first);
  for (Index i = first; i < end; ++i) {
    Taken<Element, Index> taken = take_next(elements, merge);
    if (pass.gives_positions != 0) taken.from = positions[taken.from];
    put<Sort>(pass, to, i, taken.element, taken.from);
  }
}

}  // namespace msl
}  // namespace cx
