#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cxarray/core/options.h"
#include "cxarray/core/type.h"

namespace cx::cpu {

/// Positions in a line.
struct Span {
  int64_t first;
  int64_t end;

  [[nodiscard]] int64_t count() const { return end - first; }
};

/// What is the same for every line of a sort.
struct SortSpec {
  Type type;
  bool gives_positions;
  int64_t length;
  int64_t input_stride;
  int64_t output_stride;
  /// The places that must get the elements that a whole sort would put there.
  Span wanted;

  [[nodiscard]] bool selects() const { return wanted.count() < length; }
};

/// Lines that are evenly spaced.
struct EvenLines {
  const std::byte* input;
  int64_t input_step;
  std::byte* output;
  int64_t output_step;
  int64_t count;
};

/// Sorts one line after another, each in rounds of short pieces. Make it under the
/// graph lock, where it allocates all that it will need.
class Sorter {
 public:
  virtual ~Sorter() = default;

  /// Both return how many pieces the next round has, or zero if the line is done.
  virtual int64_t begin(const std::byte* input, std::byte* output) = 0;
  virtual int64_t next_round() { return 0; }
  /// The pieces of a round may run at once, and in any order.
  virtual void run(int64_t /*piece*/) {}

  /// Does whole lines on this thread.
  virtual void sort(const EvenLines& lines) {
    for (int64_t line = 0; line < lines.count; ++line) {
      int64_t pieces = begin(lines.input + line * lines.input_step,
                             lines.output + line * lines.output_step);
      for (; pieces > 0; pieces = next_round()) {
        for (int64_t i = 0; i < pieces; ++i) run(i);
      }
    }
  }
};

/// How many elements are worth a thread's while in one pass.
inline int64_t shortest_piece() { return tuning.chunk_work / 16 + 1; }
/// How many a thread can sort between two checks for an interrupt.
inline int64_t longest_piece() { return tuning.chunk_work * 4; }

/// A quicksort that does a whole line in `begin`.
std::unique_ptr<Sorter> quick_sorter(const SortSpec& spec);
/// One that makes pieces for some threads. Its results do not depend on their number.
std::unique_ptr<Sorter> shared_quick_sorter(const SortSpec& spec, int threads);
/// Counts the lines of integers whose range is narrow, and passes on the others.
std::unique_ptr<Sorter> counting_if_apt(const SortSpec& spec, int threads,
                                        std::unique_ptr<Sorter> otherwise);

}  // namespace cx::cpu
