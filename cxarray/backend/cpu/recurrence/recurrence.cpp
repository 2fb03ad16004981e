// Every line goes in order from its start, so threads and lanes share out only lines.

#include "cxarray/backend/cpu/recurrence/recurrence.h"

#include <algorithm>

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/lines.h"
#include "cxarray/backend/cpu/recurrence/loops.h"
#include "cxarray/backend/cpu/thread_pool.h"

namespace cx::cpu {
namespace {

constexpr int64_t kTileElements = 1024;
/// The least of a row that a thread takes, so that few cache lines have two writers.
constexpr int64_t kLeastStripBytes = 256;
/// The most, so that a row is still in the cache when the next one reads it.
constexpr int64_t kMostStripBytes = 16 << 10;
/// An operand whose lines are contiguous uses up its cache lines in so many rows.
constexpr int64_t kLeastBlockRows = 16;
/// Threads wait for each other after a round, so it is worth this many chunks to each.
constexpr int64_t kRoundChunks = 16;

class Recurrence final : public Executable {
 public:
  explicit Recurrence(const Kernel& kernel)
      : lines(kernel),
        across(lines.others.back()),
        item_bytes(size_of(kernel.type)),
        element_work(std::max<int64_t>(kernel.work() / count(kernel.domain), 1)),
        solve(instruction_set().recurrence_loops().find(kernel.type)) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  Lines lines;  ///< Its input is `a`, and its keys are `b`.
  Lines::Axis across;
  int64_t item_bytes;
  int64_t element_work;
  RecurrenceLoops::Solve solve;
};

/// A strip is up to `width` lines that are neighbours along `Recurrence::across`. A
/// round takes every strip `span` elements on, in blocks of `block_rows`.
struct Strips {
  explicit Strips(const Recurrence& recurrence) {
    const Lines& lines = recurrence.lines;
    const auto [columns, step] = recurrence.across;
    const int64_t groups = lines.count / columns;
    const int64_t chunk = divide_up(tuning.chunk_work, recurrence.element_work);
    const int64_t threads = lines.count * lines.length > chunk ? thread_count() : 1;
    const bool side_by_side = columns > 1 && step.output < lines.along.output;

    int64_t unit;
    int64_t pieces;
    if (side_by_side) {
      const int64_t sharers = divide_up(threads, groups);
      unit = kLeastStripBytes / recurrence.item_bytes;
      pieces = sharers *
               divide_up(columns * recurrence.item_bytes, sharers * kMostStripBytes);
    } else {
      unit = std::min<int64_t>(RecurrenceLoops::kLinesAtOnce,
                               divide_up(lines.count, threads));
      pieces = divide_up(columns, divide_up(chunk, lines.length));
    }
    width = std::min(unit * divide_up(columns, pieces * unit), columns);
    in_group = divide_up(columns, width);
    count = groups * in_group;
    span = std::min(lines.length, kRoundChunks * divide_up(chunk, width));
    in_chunk = divide_up(chunk, span * width);
    block_rows = side_by_side
                     ? std::max(std::min(tuning.tile_elements, kTileElements) / width,
                                kLeastBlockRows)
                     : span;
  }

  int64_t width;
  int64_t in_group;  ///< How many it takes to cover `Recurrence::across`.
  int64_t count;
  int64_t span;
  int64_t in_chunk;
  int64_t block_rows;  ///< Few, where lines share cache lines.
};

class RecurrenceTask final : public ChunkedTask {
 public:
  RecurrenceTask(const Recurrence& recurrence, const Strips& strips,
                 const Arguments& arguments)
      : ChunkedTask(divide_up(strips.count, strips.in_chunk)),
        recurrence_(recurrence),
        strips_(strips),
        a_(arguments.inputs[0].host()),
        b_(arguments.inputs[1].host()),
        h_(arguments.outputs[0].host()) {}

 private:
  void run_chunk(int64_t chunk, int) noexcept override {
    const int64_t first = chunk * strips_.in_chunk;
    const int64_t end = std::min(first + strips_.in_chunk, strips_.count);
    for (int64_t strip = first; strip < end; ++strip) run_strip(strip);
  }

  bool next_round() noexcept override {
    done_ += strips_.span;
    return done_ < recurrence_.lines.length;
  }

  void run_strip(int64_t strip) const {
    const Lines& lines = recurrence_.lines;
    const Lines::Step along = lines.along;
    const auto [columns, across] = recurrence_.across;
    const int64_t column = strip % strips_.in_group * strips_.width;
    const Lines::Step start = lines.start(strip / strips_.in_group * columns + column);
    const int64_t end = std::min(done_ + strips_.span, lines.length);
    for (int64_t row = done_; row < end; row += strips_.block_rows) {
      const Lines::Step at = start + along * row;
      recurrence_.solve({.a = {a_ + at.input, along.input, across.input},
                         .b = {b_ + at.keys, along.keys, across.keys},
                         .h = {h_ + at.output, along.output, across.output},
                         .length = std::min(strips_.block_rows, end - row),
                         .lines = std::min(strips_.width, columns - column),
                         .continues = row > 0});
    }
  }

  const Recurrence& recurrence_;
  Strips strips_;
  std::byte* a_;
  std::byte* b_;
  std::byte* h_;
  int64_t done_ = 0;  ///< Rows, in earlier rounds.
};

std::unique_ptr<Task> Recurrence::start(const Arguments& arguments) const {
  return std::make_unique<RecurrenceTask>(*this, Strips(*this), arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_recurrence(const Kernel& kernel) {
  return std::make_shared<Recurrence>(kernel);
}

}  // namespace cx::cpu
