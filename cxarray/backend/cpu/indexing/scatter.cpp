#include "cxarray/backend/cpu/indexing/scatter.h"

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/thread_pool.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

/// Applies any Combiner. It takes runs of updates to distinct elements, and does each
/// with the loops of a fused kernel.
class Batches {
 public:
  Batches(const Kernel& kernel, const Bytecode& code, int64_t tile_elements)
      : interpreter_(code, no_operands_, tile_elements, kernel.combiner()->scalars),
        load_(gather_loop(kernel.type)),
        store_(scatter_loop("copy"_op, kernel.type)),
        part_bytes_(size_of(real_of(kernel.type))),
        plane_bytes_(padded(tile_elements * part_bytes_)),
        elements_(2 * plane_bytes_),
        last_batch_(kBuckets) {}

  /// The run's positions are in bytes, and its elements in planes.
  void apply(const Run& run) {
    const Parts elements{elements_.data(), elements_.data() + plane_bytes_};
    for (int64_t first = 0; first < run.count;) {
      const Int64s offsets = run.positions.address(first);
      const int64_t length = distinct_run(offsets, run.count - first);
      load_(run.table, offsets, length, elements);
      const Parts operands[] = {elements, run.elements + first * run.stride};
      store_({run.table, offsets, 1, length, interpreter_.apply(operands, length),
              part_bytes_});
      first += length;
    }
  }

 private:
  static constexpr int kBucketBits = 11;
  static constexpr size_t kBuckets = size_t{1} << kBucketBits;

  /// Two offsets in one bucket count as equal, which only shortens the run.
  int64_t distinct_run(Int64s offsets, int64_t count) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    ++batch_;
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t bucket = offsets[i] * kGoldenRatio >> (64 - kBucketBits);
      if (std::exchange(last_batch_[bucket], batch_) == batch_) return i;
    }
    return count;
  }

  Operands no_operands_;
  Interpreter interpreter_;
  IndexedTransfer load_;
  RunLoop store_;
  int64_t part_bytes_;
  int64_t plane_bytes_;
  Scratch elements_;
  std::vector<int64_t> last_batch_;
  int64_t batch_ = 0;
};

/// Its op, if there is a loop for that.
std::optional<Op> looped_op(const Kernel& kernel) {
  const Combiner* combiner = kernel.combiner();
  const std::optional<Op> op = combiner ? combiner->plain_op() : "copy"_op;
  return op && scatter_loop(*op, kernel.type) ? op : std::nullopt;
}

/// The arithmetic for an update and its place, in the units of Cost.
int64_t arithmetic_of(const Program& program) {
  int64_t total = 0;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.code == Code::gather) total += int64_t(Cost::divide);
    if (instruction.code != Code::map) continue;
    total +=
        int64_t(info(instruction.op).cost) * (is_complex(instruction.loop) ? 2 : 1);
  }
  return total;
}

class Scatter final : public Executable {
 public:
  Scatter(const Kernel& kernel, const Lowerer& lower)
      : kernel(kernel), route(kernel, lower, looped_op(kernel).has_value()) {
    int64_t work = route.work;
    if (const std::optional<Op> op = looped_op(kernel)) {
      loop = scatter_loop(*op, kernel.type);
      shared = shared_scatter(*op, kernel.type);
    } else {
      work += combine.emplace(kernel.combiner()->program, instruction_set()).work;
    }
    chunk_tiles = divide_up(tuning.chunk_work, count(route.tiling.tile) * work);
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  Kernel kernel;
  Route route;
  int64_t chunk_tiles;
  RunLoop loop = nullptr;
  SharedScatter shared{};           ///< Where there is a `loop`.
  std::optional<Bytecode> combine;  ///< Where there is no `loop`.

 private:
  [[nodiscard]] bool jumps_about(const Arguments& arguments) const;
};

class SerialTask final : public ChunkedTask {
 public:
  SerialTask(const Scatter& scatter, const Arguments& arguments)
      : ChunkedTask(divide_up(scatter.route.tiling.kept_tiles, scatter.chunk_tiles), 1),
        scatter_(scatter),
        operands_(arguments.inputs),
        runs_(scatter.route, operands_, arguments) {
    if (scatter.combine) {
      batches_.emplace(scatter.kernel, *scatter.combine,
                       count(scatter.route.tiling.tile));
    }
  }

 private:
  void run_chunk(int64_t chunk, int /*worker*/) noexcept override {
    const int64_t tiles = scatter_.chunk_tiles;
    runs_.for_each(chunk * tiles, tiles, [&](const Run& run) {
      batches_ ? batches_->apply(run) : scatter_.loop(run);
    });
  }

  const Scatter& scatter_;
  Operands operands_;
  Runs runs_;
  std::optional<Batches> batches_;
};

/// For a table in main memory. Each chunk goes through all the updates, and applies
/// those of its own pages. That is faster than passing updates between threads.
class OwnersTask final : public ChunkedTask {
 public:
  OwnersTask(const Scatter& scatter, const Arguments& arguments, int owners)
      : ChunkedTask(owners),
        scatter_(scatter),
        owners_(owners),
        operands_(arguments.inputs) {
    runs_.reserve(workers());
    for (int i = 0; i < workers(); ++i)
      runs_.emplace_back(scatter.route, operands_, arguments);
  }

 private:
  /// Few enough for an interrupt, and many enough that owners seldom wait for another.
  static constexpr int64_t kChunksInRound = 32;

  [[nodiscard]] int64_t tiles() const { return kChunksInRound * scatter_.chunk_tiles; }

  void run_chunk(int64_t owner, int worker) noexcept override {
    runs_[worker].for_each(round_ * tiles(), tiles(), [&](const Run& run) {
      scatter_.shared.apply_own(run, owner, owners_);
    });
  }

  bool next_round() noexcept override {
    return ++round_ * tiles() < scatter_.route.tiling.kept_tiles;
  }

  const Scatter& scatter_;
  int owners_;
  Operands operands_;
  std::vector<Runs> runs_;
  int64_t round_ = 0;
};

/// For updates that cost more to compute than to apply. In each round, the first chunk
/// applies the blocks of the last round, while each of the others computes a new one.
class PipelineTask final : public ChunkedTask {
 public:
  static constexpr int kBlocks = 8;  ///< In a round.

  PipelineTask(const Scatter& scatter, const Arguments& arguments)
      : ChunkedTask(1 + kBlocks),
        scatter_(scatter),
        prefetches_(is_far(arguments.outputs[0].buffer->size())),
        block_tiles_(
            std::min(scatter.chunk_tiles,
                     divide_up(kBlockUpdates, count(scatter.route.tiling.tile)))),
        block_bytes_(padded(block_tiles_ * count(scatter.route.tiling.tile) *
                            scatter.shared.update_bytes)),
        operands_(arguments.inputs),
        blocks_(2 * kBlocks * block_bytes_) {
    runs_.reserve(workers());
    for (int i = 0; i < workers(); ++i)
      runs_.emplace_back(scatter.route, operands_, arguments);
  }

 private:
  static constexpr int64_t kBlockUpdates = 4096;

  /// Rounds use two sets of blocks by turns.
  static int64_t slot(int64_t round, int64_t block) {
    return round % 2 * kBlocks + block;
  }
  [[nodiscard]] std::byte* begin(int64_t slot) const {
    return blocks_.data() + slot * block_bytes_;
  }

  void run_chunk(int64_t chunk, int worker) noexcept override {
    if (chunk > 0) return post(chunk - 1, runs_[worker]);
    for (int block = 0; round_ > 0 && block < kBlocks; ++block) {
      const int64_t last = slot(round_ - 1, block);
      scatter_.shared.apply_posted(begin(last), ends_[last], prefetches_);
    }
  }

  void post(int64_t block, Runs& runs) {
    std::byte* end = begin(slot(round_, block));
    runs.for_each((round_ * kBlocks + block) * block_tiles_, block_tiles_,
                  [&](const Run& run) { end = scatter_.shared.post(run, end); });
    ends_[slot(round_, block)] = end;
  }

  bool next_round() noexcept override {
    return round_++ * kBlocks * block_tiles_ < scatter_.route.tiling.kept_tiles;
  }

  const Scatter& scatter_;
  bool prefetches_;
  int64_t block_tiles_;
  int64_t block_bytes_;
  Operands operands_;
  Scratch blocks_;
  std::byte* ends_[2 * kBlocks];
  std::vector<Runs> runs_;
  int64_t round_ = 0;
};

/// Whether neighbouring updates land far apart, judging by one tile.
bool Scatter::jumps_about(const Arguments& arguments) const {
  const int64_t near = tuning.chunk_work / 64;
  const Operands operands(arguments.inputs);
  int64_t balance = 0;
  Runs(route, operands, arguments)
      .for_each(route.tiling.kept_tiles / 2, 1, [&](const Run& run) {
        for (int64_t i = 1; i < run.count; ++i)
          balance += std::abs(run.place(i) - run.place(i - 1)) > near ? 1 : -1;
      });
  return balance > 0;
}

std::unique_ptr<Task> Scatter::start(const Arguments& arguments) const {
  constexpr int64_t kLeastSharedChunks = 8;
  // A table of so many times `chunk_work` bytes outgrows the last cache.
  constexpr int64_t kUncachedChunks = 64;
  constexpr int kMostOwners = 8;
  constexpr int64_t kPostingCost = 3;
  if (loop && route.row == 1 && thread_count() > 1 &&
      route.tiling.kept_tiles >= kLeastSharedChunks * chunk_tiles) {
    const int64_t arithmetic = arithmetic_of(kernel.program);
    if (arithmetic < int64_t(Cost::transcendental) &&
        arguments.outputs[0].buffer->size() >= kUncachedChunks * tuning.chunk_work &&
        jumps_about(arguments)) {
      return std::make_unique<OwnersTask>(*this, arguments,
                                          std::min(thread_count(), kMostOwners));
    }
    if (arithmetic >= kPostingCost)
      return std::make_unique<PipelineTask>(*this, arguments);
  }
  return std::make_unique<SerialTask>(*this, arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_scatter(const Kernel& kernel,
                                                  const Lowerer& lower) {
  return std::make_shared<Scatter>(kernel, lower);
}

}  // namespace cx::cpu
