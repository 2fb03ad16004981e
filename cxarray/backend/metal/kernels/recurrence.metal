// `h = a * h + b`, with a thread for each run of a line. recurrence.cpp defines
// `Recurrence`, and says in what order the passes come.
//
// Ascending, a thread composes the maps of its run into one map of the level above.
// Solving a level of maps turns each one's term into the `h` that follows it. So a run
// starts from the term of the map above the run before it. Nothing comes before a line,
// so its first factor reaches no term.

#include "cxarray/backend/metal/kernels/affine.h"
#include "cxarray/backend/metal/kernels/lines.h"
#include "cxarray/backend/metal/kernels/recurrence_grid.h"

namespace cx {
namespace msl {

/// The arrays of a line are `a` as the input, and `b` in the place of the keys.
template <typename Recurrence, int Array>
typename Recurrence::Element element_of(const device uchar* array,
                                        Line<typename Recurrence::Index> line,
                                        typename Recurrence::Index i) {
  return read_element<typename Recurrence::Element, Recurrence::kAligned>(
      array + offset_in<Array>(line, i));
}

template <typename Recurrence>
void recur_runs(constant long* words, const device uchar* factors, device uchar* output,
                const device uchar* terms,
                device Affine<typename Recurrence::Kept>* scratch, uint thread_index) {
  using Element = typename Recurrence::Element;
  using Index = typename Recurrence::Index;
  using Kept = typename Recurrence::Kept;
  const Lines lines = lines_of(words);
  const RecurrencePass pass = pass_of<RecurrencePass>(words);
  const Index position = Index(lines.first) + thread_index;
  if (position >= Index(lines.threads)) return;

  // Threads and the maps of a level are both in C order over (outer, run, column).
  const Index inner = Index(pass.inner);
  const Index column = position % inner;
  const Index outer = position / inner / Index(pass.runs);
  const Index run = position / inner - outer * Index(pass.runs);
  const Index begin = Index(pass.begin) + run * Index(pass.run);
  const Index end = least(begin + Index(pass.run), Index(pass.length));
  const Line<Index> line = locate_line(words, lines, outer * inner + column);
  const Index maps = Index(pass.level) + outer * Index(pass.length) * inner + column;
  const Index above = Index(pass.above) + position;

  if (pass.ascends != 0) {
    Affine<Kept> whole = {};
    for (Index i = begin; i < end; ++i) {
      Affine<Kept> map;
      if (pass.level >= 0) {
        map = scratch[maps + i * inner];
      } else {
        map.factor =
            to_unpacked(widen(element_of<Recurrence, kInput>(factors, line, i)));
        map.term = to_unpacked(widen(element_of<Recurrence, kKeys>(terms, line, i)));
      }
      if (i != begin) map = chain_maps(whole, map);
      whole = map;
    }
    scratch[above] = whole;
    return;
  }

  Affine<Kept> before = {};
  if (run != 0) before = scratch[above - inner];
  if (pass.level >= 0) {
    for (Index i = begin; i < end; ++i) {
      Affine<Kept> map = scratch[maps + i * inner];
      if (i != 0) map.term = apply_map(map, before.term);
      scratch[maps + i * inner] = map;
      before = map;
    }
    return;
  }

  Element h = {};
  if (run != 0) {
    h = narrow(to_split(before.term), h);
  } else if (begin != 0) {
    h = read_element<Element, true>(output + offset_in<kOutput>(line, begin - 1));
  }
  for (Index i = begin; i < end; ++i) {
    const Element a = element_of<Recurrence, kInput>(factors, line, i);
    const Element b = element_of<Recurrence, kKeys>(terms, line, i);
    if (i == 0) {
      h = b;
    } else {
      h = next_state(a, h, b);
    }
    // The output may be either input. See `after_loads`.
    const uint zero = (digest(a) | digest(b)) & uint(pass.zero);
    write_element<Element, true>(output + offset_in<kOutput>(line, i) + zero, h);
  }
}

}  // namespace msl
}  // namespace cx
