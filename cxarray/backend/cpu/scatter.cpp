#include "cxarray/backend/cpu/scatter.h"

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/interpreter.h"
#include "cxarray/backend/cpu/patch.h"
#include "cxarray/backend/cpu/schedule.h"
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
        plane_bytes_(padded(tile_elements * size_of(real_of(kernel.type)))),
        update_bytes_(size_of(real_of(kernel.program.output_type(0)))),
        elements_(2 * plane_bytes_),
        last_batch_(kBuckets) {}

  void apply(std::byte* array, const int64_t* offsets, int64_t count, Parts updates) {
    const Parts elements{elements_.data(), elements_.data() + plane_bytes_};
    for (int64_t first = 0; first < count;) {
      const int64_t length = distinct_run(offsets + first, count - first);
      load_(array, offsets + first, length, elements);
      const Parts operands[] = {elements, updates + first * update_bytes_};
      store_(array, offsets + first, length, interpreter_.apply(operands, length));
      first += length;
    }
  }

 private:
  static constexpr int kBucketBits = 11;
  static constexpr size_t kBuckets = size_t{1} << kBucketBits;

  /// Two offsets in one bucket count as equal, which only shortens the run.
  int64_t distinct_run(const int64_t* offsets, int64_t count) {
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
  IndexedTransfer store_;
  int64_t plane_bytes_;
  int64_t update_bytes_;
  Scratch elements_;
  std::vector<int64_t> last_batch_;
  int64_t batch_ = 0;
};

class Scatter final : public Executable {
 public:
  Scatter(const Kernel& kernel, std::shared_ptr<const Bytecode> bytecode)
      : kernel(kernel),
        code(std::move(bytecode)),
        tiling(kernel, tile_elements(*code)) {
    const Combiner* combiner = kernel.combiner();
    if (const std::optional<Op> op = combiner ? combiner->plain_op() : "copy"_op) {
      loop = scatter_loop(*op, kernel.type);
      if (loop) posted = posted_scatter(*op, kernel.type);
    }
    if (!loop) combine.emplace(combiner->program, instruction_set());
    const int64_t work = code->work + (combine ? combine->work : 0);
    chunk_tiles = divide_up(tuning.chunk_work, count(tiling.tile) * work);
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  Kernel kernel;
  std::shared_ptr<const Bytecode> code;
  Tiling tiling;
  int64_t chunk_tiles;
  IndexedTransfer loop = nullptr;
  PostedScatter posted{};           ///< Where there is a `loop`.
  std::optional<Bytecode> combine;  ///< Where there is no `loop`.
};

/// Computes updates and their places, a tile at a time. Each thread has its own.
class alignas(128) Updates {
 public:
  Updates(const Scatter& scatter, const Operands& operands, const Arguments& arguments)
      : tiling_(scatter.tiling),
        target_(arguments.outputs[0].buffer->host() + arguments.outputs[0].offset),
        interpreter_(*scatter.code, operands, count(tiling_.tile), arguments.scalars),
        tile_(tiling_),
        offsets_(count(tiling_.tile)) {}

  [[nodiscard]] std::byte* target() const { return target_; }

  /// Calls `visit(array, offsets, count, updates)` for those of some tiles that exist.
  void for_each_tile(int64_t first, int64_t tiles, auto visit) {
    int64_t left = std::min(tiles, tiling_.kept_tiles - first);
    for (tile_.seek(first); left-- > 0; tile_.next()) {
      interpreter_.run(tile_);
      std::byte* array = target_;
      const int64_t* offsets =
          locate(Patch(tiling_.outputs[0], tile_),
                 {interpreter_.result(1).real, kVarying}, array, offsets_.data());
      visit(array, offsets, tile_.elements, interpreter_.result(0));
    }
  }

 private:
  const Tiling& tiling_;
  std::byte* target_;
  Interpreter interpreter_;
  Tile tile_;
  std::vector<int64_t> offsets_;
};

class SerialTask final : public ChunkedTask {
 public:
  SerialTask(const Scatter& scatter, const Arguments& arguments)
      : ChunkedTask(divide_up(scatter.tiling.kept_tiles, scatter.chunk_tiles), 1),
        scatter_(scatter),
        operands_(arguments.inputs),
        updates_(scatter, operands_, arguments) {
    if (scatter.combine)
      batches_.emplace(scatter.kernel, *scatter.combine, count(scatter.tiling.tile));
  }

 private:
  void run_chunk(int64_t chunk, int /*worker*/) noexcept override {
    const int64_t tiles = scatter_.chunk_tiles;
    updates_.for_each_tile(chunk * tiles, tiles, [&](auto... tile) {
      batches_ ? batches_->apply(tile...) : scatter_.loop(tile...);
    });
  }

  const Scatter& scatter_;
  Operands operands_;
  Updates updates_;
  std::optional<Batches> batches_;
};

/// In each round, a chunk applies what the last round posted to it, block by block, and
/// then posts the updates of a new block. So each element gets its own in order.
class SharedTask final : public ChunkedTask {
 public:
  static constexpr int kMostOwners = 8;

  SharedTask(const Scatter& scatter, const Arguments& arguments, int owners)
      : ChunkedTask(owners),
        scatter_(scatter),
        owners_(owners),
        block_tiles_(std::min(scatter.chunk_tiles,
                              divide_up(kBlockElements, count(scatter.tiling.tile)))),
        box_bytes_(padded(block_tiles_ * count(scatter.tiling.tile) *
                          scatter.posted.update_bytes) +
                   kBoxStagger),
        operands_(arguments.inputs),
        boxes_(2 * owners * owners * box_bytes_),
        ends_(2 * owners) {
    updates_.reserve(workers());
    for (int i = 0; i < workers(); ++i)
      updates_.emplace_back(scatter, operands_, arguments);
  }

 private:
  static constexpr int64_t kBlockElements = 8192;
  /// Keeps the boxes from starting in one set of the cache.
  static constexpr int64_t kBoxStagger = 320;

  struct alignas(128) Ends {
    std::byte* of[kMostOwners];
  };

  /// Rounds use two sets of boxes by turns.
  [[nodiscard]] int64_t sender(int64_t round, int64_t chunk) const {
    return round % 2 * owners_ + chunk;
  }
  [[nodiscard]] std::byte* box(int64_t sender, int64_t owner) const {
    return boxes_.data() + (sender * owners_ + owner) * box_bytes_;
  }

  void run_chunk(int64_t chunk, int worker) noexcept override {
    Updates& updates = updates_[worker];
    for (int block = 0; round_ > 0 && block < owners_; ++block) {
      const int64_t from = sender(round_ - 1, block);
      scatter_.posted.apply(updates.target(), box(from, chunk), ends_[from].of[chunk]);
    }
    const int64_t own = sender(round_, chunk);
    Ends ends;
    for (int owner = 0; owner < owners_; ++owner) ends.of[owner] = box(own, owner);
    updates.for_each_tile(
        (round_ * owners_ + chunk) * block_tiles_, block_tiles_,
        [&](std::byte* array, const int64_t* offsets, int64_t count, Parts values) {
          scatter_.posted.post(offsets, array - updates.target(), count, values,
                               ends.of, owners_);
        });
    std::copy_n(ends.of, owners_, ends_[own].of);
  }

  bool next_round() noexcept override {
    return round_++ * owners_ * block_tiles_ < scatter_.tiling.kept_tiles;
  }

  const Scatter& scatter_;
  int owners_;
  int64_t block_tiles_;
  int64_t box_bytes_;
  Operands operands_;
  Scratch boxes_;
  std::vector<Ends> ends_;  ///< By sender.
  std::vector<Updates> updates_;
  int64_t round_ = 0;
};

std::unique_ptr<Task> Scatter::start(const Arguments& arguments) const {
  const int owners = std::min(thread_count(), SharedTask::kMostOwners);
  // Posting an update costs as much as applying it to a table in the cache.
  constexpr int64_t kUncachedChunks = 16;
  const bool is_uncached =
      arguments.outputs[0].buffer->size() >= kUncachedChunks * tuning.chunk_work;
  if (loop && is_uncached && owners > 1 &&
      tiling.kept_tiles >= 2 * owners * chunk_tiles)
    return std::make_unique<SharedTask>(*this, arguments, owners);
  return std::make_unique<SerialTask>(*this, arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_scatter(
    const Kernel& kernel, std::shared_ptr<const Bytecode> code) {
  return std::make_shared<Scatter>(kernel, std::move(code));
}

}  // namespace cx::cpu
