#include "cxarray/backend/cpu/argreduce/argreduce.h"

#include <cstring>

#include "cxarray/backend/cpu/argreduce/extreme_search.h"
#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/lines.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

/// Lines that lie side by side go together, so that each row is a run of memory.
constexpr int64_t kNeighbours = 1024;
/// This keeps the winners of the segments far smaller than the input.
constexpr int64_t kShortestSegment = 256;

/// A block is a segment of each of some evenly spaced lines, and a chunk is a batch of
/// blocks. If a line has several segments, a last search is among their winners.
class Argreduce final : public Executable {
 public:
  explicit Argreduce(const Kernel& kernel)
      : lines(kernel),
        type(kernel.type),
        wants_least(kernel.op == "minimum"_op),
        find(instruction_set().find_extremes),
        run(lines.others.back()) {
    const int64_t elements = divide_up(tuning.chunk_work, size_of(type));
    const bool are_neighbours = std::abs(run.step.input) < std::abs(lines.along.input);
    width = std::min(run.extent, std::max(are_neighbours ? kNeighbours : 1,
                                          elements / lines.length));
    segment = std::min(lines.length, std::max(elements / width, kShortestSegment));
    strips = divide_up(run.extent, width);
    segments = divide_up(lines.length, segment);
    blocks = lines.count / run.extent * strips * segments;
    batch = std::max<int64_t>(elements / (width * segment), 1);
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  Lines lines;
  Type type;
  bool wants_least;
  void (*find)(const ExtremeSearch&);
  Lines::Axis run;
  int64_t width;  ///< Lines in a block.
  int64_t segment;
  int64_t strips;  ///< Of `width` lines, in a run.
  int64_t segments;
  int64_t blocks;
  int64_t batch;
};

class ArgreduceTask final : public ChunkedTask {
 public:
  ArgreduceTask(const Argreduce& plan, const Arguments& arguments)
      : ChunkedTask(divide_up(plan.blocks, plan.batch)),
        plan_(plan),
        size_(size_of(plan.type)),
        input_(arguments.inputs[0].host()),
        output_(reinterpret_cast<int64_t*>(arguments.outputs[0].host() +
                                           plan.lines.origin.output)),
        positions_(output_) {
    if (plan.segments == 1) return;
    const int64_t count = plan.segments * plan.lines.count;
    scratch_ = Buffer::allocate(count * (sizeof(int64_t) + size_));
    positions_ = reinterpret_cast<int64_t*>(scratch_->host());
    winners_ = reinterpret_cast<std::byte*>(positions_ + count);
  }

 private:
  void run_chunk(int64_t chunk, int /*worker*/) noexcept override {
    const int64_t end = std::min((chunk + 1) * plan_.batch, plan_.blocks);
    for (int64_t block = chunk * plan_.batch; block < end; ++block)
      search(block / plan_.segments, block % plan_.segments);
  }

  void search(int64_t strip, int64_t segment) const {
    const Lines& lines = plan_.lines;
    const int64_t in_run = strip % plan_.strips * plan_.width;
    const int64_t line = strip / plan_.strips * plan_.run.extent + in_run;
    const int64_t start = segment * plan_.segment;
    const int64_t slot = segment * lines.count + line;
    const ExtremeSearch block{
        plan_.type,
        plan_.wants_least,
        input_ + lines.start(line).input + start * lines.along.input,
        std::min(plan_.segment, lines.length - start),
        lines.along.input,
        std::min(plan_.width, plan_.run.extent - in_run),
        plan_.run.step.input,
        positions_ + slot};
    plan_.find(block);
    for (int64_t i = 0; winners_ && i < block.lines; ++i) {
      std::memcpy(winners_ + (slot + i) * size_,
                  block.first + i * block.across + block.positions[i] * block.along,
                  size_);
    }
  }

  void finish() noexcept override {
    if (!winners_) return;
    const int64_t count = plan_.lines.count;
    plan_.find({plan_.type, plan_.wants_least, winners_, plan_.segments, count * size_,
                count, size_, output_});
    for (int64_t i = 0; i < count; ++i)
      output_[i] = output_[i] * plan_.segment + positions_[output_[i] * count + i];
  }

  const Argreduce& plan_;
  int64_t size_;
  const std::byte* input_;
  int64_t* output_;
  Ref<Buffer> scratch_;
  int64_t* positions_;  ///< By segment and then line, as are the winners.
  std::byte* winners_ = nullptr;
};

std::unique_ptr<Task> Argreduce::start(const Arguments& arguments) const {
  return std::make_unique<ArgreduceTask>(*this, arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_argreduce(const Kernel& kernel) {
  return std::make_shared<Argreduce>(kernel);
}

}  // namespace cx::cpu
