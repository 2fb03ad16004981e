// Chooses how to transform each axis, and shares its lines out among threads.

#include "cxarray/backend/cpu/fft/fft.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/fft/line.h"
#include "cxarray/backend/cpu/fft/rows.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/lines.h"
#include "cxarray/backend/cpu/scratch.h"
#include "cxarray/backend/cpu/thread_pool.h"

namespace cx::cpu {
namespace fft {
namespace {

/// Below this, a line is quickest in one lane even if the others are idle.
constexpr int64_t kShortLine = 512;
/// The most scratch for a group. Past the first limit it leaves the second-level cache,
/// and pays only if there are several groups, for threads to share.
constexpr int64_t kCachedGroupBytes = 288 << 10;
constexpr int64_t kDenseGroupBytes = 2560 << 10;
constexpr int64_t kSeveralGroups = 4;
/// Interleaved lines go further, since one by one they would waste most of each fetch.
constexpr int64_t kInterleavedGroupBytes = 9 << 20;
/// From this size, threads share each line and its temporary memory.
constexpr int64_t kSharedLineBytes = 2 << 20;
/// An element's share of a butterfly of radix 2, in fused additions.
constexpr int64_t kLevelWork = 2;
constexpr int64_t kFewestChunks = 4;
/// What it costs to find a line and move it, however short it is.
constexpr int64_t kLineWork = 128;

/// The longest row: threads cannot share one, so it is shorter unless there are
/// several.
constexpr int64_t kRowBytes = 2 << 20;
constexpr int64_t kLoneRowBytes = 256 << 10;
constexpr int64_t kSeveralRows = 8;
/// From these lengths a row is worth the stages of a real form or a convolution, if
/// there are lines enough for a group and if not.
constexpr int64_t kStagedRow = 1024;
constexpr int64_t kLoneStagedRow = 128;
/// More than this, fetched early, would push out what is in use.
constexpr int64_t kLookaheadBytes = 128 << 10;

enum class Method {
  groups,       ///< A GroupTransform.
  rows,         ///< A RowTransform.
  staged_rows,  ///< A LineProgram around a RowTransform.
  matrices,     ///< A LineProgram around GroupTransforms.
};

/// The work along one axis. All but the first are in place on the output.
struct Sweep {
  Transform transform;
  Lines lines;
  int64_t line_work;
  int64_t line_bytes;  ///< Of what its butterflies work on.
  bool interleaved;
  bool gapless;  ///< Each line of the input is dense, and the next follows it.
  Method method;
};

/// A sweep's memory in one launch.
struct Operands {
  std::byte* input = nullptr;
  std::byte* output = nullptr;
};

/// What `count` lines from `line` on will need.
FftLookahead lookahead(const Sweep& sweep, const Operands& operands, int64_t line,
                       int64_t count) {
  const Lines& lines = sweep.lines;
  const int64_t bytes =
      std::min(count, lines.count - line) * lines.others.back().step.input;
  if (!sweep.gapless || bytes <= 0 || bytes > kLookaheadBytes) return {};
  const Lines::Step at = lines.start(line);
  const auto input = uintptr_t(operands.input + at.input);
  const auto output = uintptr_t(operands.output + at.output);
  return {input, input + bytes, output - input};
}

/// How many chunks to make of `units` that take `work` in all. Like the fused kernels
/// around it, a transform that is just worth sharing takes smaller ones.
int64_t chunks_for(int64_t units, int64_t work) {
  const int64_t chunks = work / tuning.chunk_work;
  return std::min(chunks == 0 ? 1 : std::max(chunks, kFewestChunks), units);
}

/// Where a chunk's even share of `units` starts.
int64_t share(int64_t units, int64_t chunk, int64_t chunks) {
  return chunk * (units / chunks) + std::min(chunk, units % chunks);
}

/// Equal slots of memory from the pool, whose pages are already mapped.
class Slots {
 public:
  Slots(int64_t count, int64_t bytes)
      : pitch_(padded(bytes)),
        buffer_(Buffer::allocate(count * pitch_)),
        data_(buffer_->host()) {}

  std::byte* operator[](int64_t slot) const { return data_ + slot * pitch_; }

 private:
  int64_t pitch_;
  Ref<Buffer> buffer_;
  std::byte* data_;
};

/// Takes lines a block at a time, through a GroupTransform or a RowTransform.
template <typename Blocks>
class BlockTask final : public ChunkedTask {
 public:
  BlockTask(Blocks blocks, const Sweep& sweep, Operands operands, FftLine from,
            FftLine to, int64_t chunks)
      : ChunkedTask(chunks),
        blocks_(std::move(blocks)),
        sweep_(sweep),
        operands_(operands),
        from_(from),
        to_(to),
        chunks_(chunks),
        scratch_(workers(), blocks_.scratch_bytes()) {}

 private:
  void run_chunk(int64_t chunk, int worker) noexcept override {
    const Lines& lines = sweep_.lines;
    const int64_t width = blocks_.block_lines();
    const int64_t blocks = divide_up(lines.count, width);
    const int64_t end =
        std::min(share(blocks, chunk + 1, chunks_) * width, lines.count);
    const Lines::Axis inner = lines.others.back();
    LineBlock block;
    block.from = from_;
    block.to = to_;
    Lines::Step at;
    int64_t left = 0;  // Along the inner axis.
    for (int64_t line = share(blocks, chunk, chunks_) * width; line < end;) {
      const int64_t count = std::min(width, end - line);
      for (int64_t i = 0; i < count; ++i, ++line, --left, at = at + inner.step) {
        if (left == 0) {
          at = lines.start(line);
          left = inner.extent - line % inner.extent;
        }
        block.from_offsets[i] = at.input;
        block.to_offsets[i] = at.output;
      }
      block.lines = count;
      FftLookahead ahead = lookahead(sweep_, operands_, line, width);
      blocks_.run(block, scratch_[worker], ahead);
    }
  }

  Blocks blocks_;
  const Sweep& sweep_;
  Operands operands_;
  FftLine from_;
  FftLine to_;
  int64_t chunks_;
  Slots scratch_;
};

/// Runs a program on each line. Either a thread takes whole lines, or the lines are
/// `shared`, and each stage of each is a round. The results are the same.
class LineTask final : public ChunkedTask {
 public:
  /// Without a `sweep`, it runs the program once.
  LineTask(LineProgram program, const Sweep* sweep, Operands operands, int64_t chunks,
           bool shared)
      : ChunkedTask(chunks),
        program_(std::move(program)),
        sweep_(sweep),
        operands_(operands),
        chunks_(chunks),
        shared_(shared),
        temporary_(shared ? 1 : workers(), program_.temporary_bytes()),
        scratch_(workers(), program_.scratch_bytes()) {}

 private:
  void run_chunk(int64_t chunk, int worker) noexcept override {
    const LineProgram::Stage& stage = program_.stages()[stage_];
    const int64_t units = shared_ ? stage.units : sweep_->lines.count;
    const int64_t end = share(units, chunk + 1, chunks_);
    for (int64_t unit = share(units, chunk, chunks_); unit < end; ++unit) {
      if (shared_) {
        stage.run(memory(line_, 0, worker), unit);
      } else {
        const LineProgram::Memory own = memory(unit, worker, worker);
        own.ahead = lookahead(*sweep_, operands_, unit + 1, 1);
        program_.run(own);
      }
    }
  }

  bool next_round() noexcept override {
    if (!shared_) return false;
    if (++stage_ < program_.stages().size()) return true;
    stage_ = 0;
    return sweep_ && ++line_ < sweep_->lines.count;
  }

  LineProgram::Memory memory(int64_t line, int owner, int worker) const {
    const Lines::Step at = sweep_ ? sweep_->lines.start(line) : Lines::Step{};
    return {operands_.input + at.input, operands_.output + at.output, temporary_[owner],
            scratch_[worker]};
  }

  LineProgram program_;
  const Sweep* sweep_;
  Operands operands_;
  int64_t chunks_;
  bool shared_;
  Slots temporary_;
  Slots scratch_;
  int64_t line_ = 0;
  size_t stage_ = 0;
};

/// Tasks that run one after another, within one slice if they are short.
class Sequence final : public Task {
 public:
  bool advance() override {
    const auto has_time = slice_.start();
    while (tasks[next_]->advance()) {
      if (++next_ == tasks.size()) return true;
      if (!has_time()) break;
    }
    return false;
  }

  std::vector<std::unique_ptr<Task>> tasks;

 private:
  size_t next_ = 0;
  TimeSlice slice_;
};

class Fft final : public Executable {
 public:
  explicit Fft(const Kernel& kernel)
      : loops_(real_of(kernel.type) == Type::float32
                   ? instruction_set().fft_loops().floats
                   : instruction_set().fft_loops().doubles) {
    Kernel along = kernel;
    for (size_t axis = kernel.domain.size(); axis-- > 0;) {
      if (!has_axis(kernel.reduced, axis)) continue;
      along.reduced = AxisSet{1} << axis;
      sweeps_.push_back(plan(std::get<FftSettings>(kernel.settings), Lines(along)));
      along.inputs = along.outputs;
    }
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    auto sequence = std::make_unique<Sequence>();
    std::byte* input = arguments.inputs[0].host();
    std::byte* const output = arguments.outputs[0].host();
    for (const Sweep& sweep : sweeps_) {
      const Operands operands{input, output};
      if (sweep.method == Method::groups) {
        add_blocks(*sequence, sweep, operands,
                   GroupTransform(loops_, sweep.transform, sweep.lines.count,
                                  sweep.interleaved));
      } else if (sweep.method == Method::rows) {
        add_blocks(*sequence, sweep, operands, RowTransform(loops_, sweep.transform));
      } else {
        add_lines(*sequence, sweep, operands);
      }
      input = output;
    }
    return sequence;
  }

 private:
  /// The choice decides the rounding, so the number of threads has no part in it.
  Sweep plan(const FftSettings& settings, Lines lines) const {
    using Divisor = FftSettings::Divisor;
    const int64_t n = settings.length(lines.length);
    const double divisor = settings.divisor == Divisor::one ? 1
                           : settings.divisor == Divisor::n ? double(n)
                                                            : std::sqrt(double(n));
    const Transform transform{n, settings.form, settings.inverse, 1 / divisor};
    const int64_t length = transform.padded();
    const int64_t transforms = length == transform.inner() ? 1 : 2;
    const int64_t work =
        kLineWork + transforms * length * kLevelWork * std::bit_width(uint64_t(length));

    const bool interleaved =
        lines.count > 1 && lines.others.back().step.output < lines.along.output;
    const int64_t item =
        settings.form == Form::from_real ? loops_.word_bytes : loops_.pair_bytes();
    const bool dense = lines.along.input == item && !interleaved;
    const bool gapless = dense && lines.others.back().step.input == lines.length * item;
    const Method method = choose(transform, lines.count, interleaved, dense);
    return {.transform = transform,
            .lines = std::move(lines),
            .line_work = work,
            .line_bytes = length * loops_.pair_bytes(),
            .interleaved = interleaved,
            .gapless = gapless,
            .method = method};
  }

  Method choose(const Transform& transform, int64_t lines, bool interleaved,
                bool dense) const {
    const int64_t length = transform.padded();
    const bool convolves = length != transform.inner();
    const bool fills_lanes = 2 * lines > loops_.lanes;
    const bool many = lines >= kSeveralGroups * loops_.lanes;
    const int64_t limit = interleaved ? kInterleavedGroupBytes
                          : many      ? kDenseGroupBytes
                                      : kCachedGroupBytes;
    const bool fits = GroupTransform::group_bytes(loops_, transform) <= limit;
    // A group convolves in place, which a row cannot.
    if (convolves && many && fits) return Method::groups;

    const int64_t longest = lines >= kSeveralRows ? kRowBytes : kLoneRowBytes;
    if (dense && RowTransform::suits(loops_, length) &&
        length * loops_.pair_bytes() <= longest) {
      if (transform.form != Form::complex || convolves) {
        if (length >= (fills_lanes ? kStagedRow : kLoneStagedRow))
          return Method::staged_rows;
      } else if (!fills_lanes || length >= 2 * loops_.lanes * loops_.lanes) {
        return Method::rows;
      }
    }
    return length < kShortLine || (fills_lanes && fits) ? Method::groups
                                                        : Method::matrices;
  }

  template <typename Blocks>
  void add_blocks(Sequence& sequence, const Sweep& sweep, Operands operands,
                  Blocks blocks) const {
    const Lines& lines = sweep.lines;
    const auto line = [&](std::byte* start, int64_t stride, Form real_in) {
      return sweep.transform.form == real_in
                 ? FftLine{start, 2 * stride, stride}
                 : FftLine{start, stride, loops_.word_bytes};
    };
    const int64_t chunks = chunks_for(divide_up(lines.count, blocks.block_lines()),
                                      lines.count * sweep.line_work);
    sequence.tasks.push_back(std::make_unique<BlockTask<Blocks>>(
        std::move(blocks), sweep, operands,
        line(operands.input, lines.along.input, Form::from_real),
        line(operands.output, lines.along.output, Form::to_real), chunks));
  }

  void add_lines(Sequence& sequence, const Sweep& sweep, Operands operands) const {
    const Transform& transform = sweep.transform;
    const Lines& lines = sweep.lines;
    const auto shared_chunks = [&](const LineProgram& program) {
      const auto& stages = program.stages();
      const auto most =
          std::ranges::max_element(stages, {}, &LineProgram::Stage::units);
      return chunks_for(most->units, sweep.line_work / std::ssize(stages));
    };

    Convolution convolution;
    const bool convolves = !is_smooth(transform.inner());
    if (convolves && caches_convolution(loops_, transform)) {
      convolution = cached_convolution(loops_, transform);
    } else if (convolves) {
      convolution = blank_convolution(loops_, transform);
      LineProgram filling(loops_, transform, convolution);
      const int64_t chunks = shared_chunks(filling);
      sequence.tasks.push_back(std::make_unique<LineTask>(std::move(filling), nullptr,
                                                          Operands{}, chunks, true));
    }

    const bool in_place =
        operands.input + lines.origin.input == operands.output + lines.origin.output;
    const bool as_row = sweep.method == Method::staged_rows;
    LineProgram program(loops_, transform, lines.along.input, lines.along.output,
                        in_place, as_row, convolution);
    const int64_t pieces = shared_chunks(program);
    const bool shared = !as_row && (sweep.line_bytes >= kSharedLineBytes ||
                                    (pieces > 1 && lines.count < thread_count()));
    const int64_t chunks =
        shared ? pieces : chunks_for(lines.count, lines.count * sweep.line_work);
    sequence.tasks.push_back(std::make_unique<LineTask>(std::move(program), &sweep,
                                                        operands, chunks, shared));
  }

  const FftPrecision& loops_;
  std::vector<Sweep> sweeps_;
};

}  // namespace
}  // namespace fft

std::shared_ptr<const Executable> compile_fft(const Kernel& kernel) {
  return std::make_shared<fft::Fft>(kernel);
}

}  // namespace cx::cpu
