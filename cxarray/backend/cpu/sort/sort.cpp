#include "cxarray/backend/cpu/sort/sort.h"

#include <atomic>

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/lines.h"
#include "cxarray/backend/cpu/thread_pool.h"

namespace cx::cpu {
namespace {

/// Threads that write to neighbouring lines should seldom write to one cache line.
constexpr int64_t kNeighbours = 32;
/// What it takes to begin and end a line, in fused additions.
constexpr int64_t kLineWork = 128;
/// A selection is planned for so many threads, since its plan shows in its result.
constexpr int kSelectingThreads = 2;

class Sort final : public Executable {
 public:
  explicit Sort(const Kernel& kernel)
      : lines(kernel),
        spec{kernel.type,        kernel.family == Kernel::Family::argsort,
             lines.length,       lines.along.input,
             lines.along.output, wanted_places(kernel.settings, lines.length)},
        line_work(kernel.work() / lines.count + kLineWork) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  Lines lines;
  SortSpec spec;
  int64_t line_work;
};

/// Each line is one thread's.
class ManyLines final : public ChunkedTask {
 public:
  ManyLines(const Sort& sort, int64_t batch, const Arguments& arguments)
      : ChunkedTask(divide_up(sort.lines.count, batch)),
        lines_(sort.lines),
        batch_(batch),
        input_(arguments.inputs[0].host()),
        output_(arguments.outputs[0].host()) {
    while (std::ssize(sorters_) < workers()) sorters_.push_back(lone_sorter(sort.spec));
  }

 private:
  void run_chunk(int64_t chunk, int worker) noexcept override {
    const int64_t end = std::min((chunk + 1) * batch_, lines_.count);
    const Lines::Axis run = lines_.others.back();
    for (int64_t line = chunk * batch_, count; line < end; line += count) {
      const Lines::Step start = lines_.start(line);
      count = std::min(end - line, run.extent - line % run.extent);
      sorters_[worker]->sort({input_ + start.input, run.step.input,
                              output_ + start.output, run.step.output, count});
    }
  }

  const Lines& lines_;
  int64_t batch_;
  const std::byte* input_;
  std::byte* output_;
  std::vector<std::unique_ptr<Sorter>> sorters_;
};

/// All threads work on one line after another. Its rounds differ in size, which those
/// of a ChunkedTask cannot.
class LongLines final : public Task {
 public:
  LongLines(const Sort& sort, const Arguments& arguments)
      : lines_(sort.lines),
        input_(arguments.inputs[0].host()),
        output_(arguments.outputs[0].host()),
        threads_(thread_count()),
        sorter_(counting_if_apt(sort.spec, threads_,
                                shared_quick_sorter(sort.spec, threads_))) {}

  bool advance() override {
    const auto has_time = slice_.start();
    do {
      if (pieces_ == 0) {
        const Lines::Step start = lines_.start(next_line_++);
        pieces_ = sorter_->begin(input_ + start.input, output_ + start.output);
      }
      share_out(std::min<int64_t>(threads_, pieces_), [&](int) {
        do {
          const int64_t piece = taken_.fetch_add(1, std::memory_order_relaxed);
          if (piece >= pieces_) return;
          sorter_->run(piece);
        } while (has_time());
      });
      if (taken_.load(std::memory_order_relaxed) < pieces_) continue;
      taken_.store(0, std::memory_order_relaxed);
      pieces_ = sorter_->next_round();
      if (pieces_ == 0 && next_line_ == lines_.count) return true;
    } while (has_time());
    return false;
  }

 private:
  const Lines& lines_;
  const std::byte* input_;
  std::byte* output_;
  int threads_;
  TimeSlice slice_;
  std::unique_ptr<Sorter> sorter_;
  int64_t next_line_ = 0;
  int64_t pieces_ = 0;
  std::atomic<int64_t> taken_{0};
};

std::unique_ptr<Task> Sort::start(const Arguments& arguments) const {
  const int threads = spec.selects() ? kSelectingThreads : thread_count();
  const int64_t worth_sharing =
      spec.selects() ? 4 * shortest_piece() : shortest_piece() / 2;
  const bool leaves_idle = lines.count < 2 * threads && lines.count % threads != 0;
  if (spec.length > longest_piece() || (leaves_idle && spec.length >= worth_sharing))
    return std::make_unique<LongLines>(*this, arguments);

  int64_t batch = divide_up(tuning.chunk_work / 2, line_work);
  if (std::abs(lines.others.back().step.output) < spec.output_stride) {
    batch = std::max(batch, std::min({kNeighbours, lines.count / threads,
                                      longest_piece() / spec.length}));
  }
  return std::make_unique<ManyLines>(*this, batch, arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_sort(const Kernel& kernel) {
  return std::make_shared<Sort>(kernel);
}

Span wanted_places(const Settings& settings, int64_t length) {
  const auto* partition = std::get_if<PartitionSettings>(&settings);
  if (!partition) return {0, length};
  return {partition->rank, partition->rank + 1 + partition->with_next};
}

std::unique_ptr<Sorter> lone_sorter(const SortSpec& spec) {
  return counting_if_apt(spec, 1, quick_sorter(spec));
}

}  // namespace cx::cpu
