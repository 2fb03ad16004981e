// Scans, in which each thread takes a run of one line. scan.cpp defines `Scan`.
//
// On the way up, the totals of a level's runs make the next level, until one run is
// left. On the way down, each run is scanned from the total of all before it, which the
// level above now holds. Neighbouring threads take neighbouring memory: the same run of
// lines that lie side by side, or else successive short runs.
//
// An op that must go in order has one run of each line in a pass, and only comes down.

#include "cxarray/backend/metal/kernels/lines.h"

namespace cx {
namespace msl {

/// The total of some neighbouring elements, from the last that starts a segment.
template <typename Total>
struct Partial {
  Total total;
  uint restarts;  ///< Whether one of them does.
};

template <typename Scan>
void scan_runs(constant long* words, const device uchar* input, device uchar* output,
               const device uchar* keys, device Partial<typename Scan::Total>* scratch,
               uint thread_index) {
  using Element = typename Scan::Element;
  using Index = typename Scan::Index;
  const Lines lines = lines_of(words);
  const ScanPass pass = pass_of<ScanPass>(words);
  const Index position = Index(lines.first) + thread_index;
  if (position >= Index(lines.threads)) return;

  const Index inner = Index(pass.inner);
  const Index row = position / inner;
  const Index column = position - row * inner;
  const Index outer = row / Index(pass.runs);
  const Index run = row - outer * Index(pass.runs);
  const Index begin = Index(pass.begin) + run * Index(pass.run);
  const Index end = least(begin + Index(pass.run), Index(pass.length));

  Partial<typename Scan::Total> running = {};
  bool has_total = pass.writes != 0 && begin != 0;
  if (has_total) running = scratch[Index(pass.carries) + position];

  const Line<Index> line = locate_line(words, lines, outer * inner + column);
  const Index origin = Index(pass.source) + outer * Index(pass.length) * inner + column;
  const bool reads_input = pass.source < 0;
  const bool reads_keys = reads_input && pass.has_keys != 0;
  long key = 0;
  if (reads_keys && begin != 0) {
    key = read_element<long, Scan::kAligned>(keys + offset_in<kKeys>(line, begin - 1));
  }

  for (Index i = begin; i < end; ++i) {
    Element element = {};
    Partial<typename Scan::Total> next;
    if (reads_input) {
      const long previous = key;
      if (reads_keys) {
        key = read_element<long, Scan::kAligned>(keys + offset_in<kKeys>(line, i));
      }
      element =
          read_element<Element, Scan::kAligned>(input + offset_in<kInput>(line, i));
      next.total = Scan::start(element);
      next.restarts = uint(i == 0 || key != previous);
    } else {
      next = scratch[origin + i * inner];
    }

    const bool continues = has_total && next.restarts == 0;
    if (continues) {
      running.total = Scan::combine(running.total, next.total);
    } else {
      running = next;
    }
    has_total = true;

    if (pass.writes == 0) continue;
    if (reads_input) {
      // The first of a segment keeps its bits, which a total may not hold.
      if (continues) element = Scan::finish(running.total);
      write_element<Element, true>(output + offset_in<kOutput>(line, i), element);
    } else {
      scratch[origin + i * inner] = running;
    }
  }
  if (pass.target >= 0) scratch[Index(pass.target) + position] = running;
}

}  // namespace msl
}  // namespace cx
