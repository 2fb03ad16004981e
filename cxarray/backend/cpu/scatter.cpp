#include "cxarray/backend/cpu/scatter.h"

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/interpreter.h"
#include "cxarray/backend/cpu/patch.h"
#include "cxarray/backend/cpu/schedule.h"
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
  std::optional<Bytecode> combine;  ///< Where there is no `loop`.
};

class ScatterTask final : public ChunkedTask {
 public:
  ScatterTask(const Scatter& scatter, const Arguments& arguments)
      : ChunkedTask(divide_up(scatter.tiling.kept_tiles, scatter.chunk_tiles), 1),
        scatter_(scatter),
        target_(arguments.outputs[0].buffer->host() + arguments.outputs[0].offset),
        operands_(arguments.inputs),
        interpreter_(*scatter.code, operands_, count(scatter.tiling.tile),
                     arguments.scalars),
        tile_(scatter.tiling),
        offsets_(count(scatter.tiling.tile)) {
    if (scatter.combine)
      batches_.emplace(scatter.kernel, *scatter.combine, offsets_.size());
  }

 private:
  void run_chunk(int64_t chunk, int /*worker*/) noexcept override {
    const Tiling& tiling = scatter_.tiling;
    const int64_t first = chunk * scatter_.chunk_tiles;
    int64_t left = std::min(scatter_.chunk_tiles, tiling.kept_tiles - first);
    for (tile_.seek(first); left-- > 0; tile_.next()) {
      interpreter_.run(tile_);
      std::byte* target = target_;
      const int64_t* offsets =
          locate(Patch(tiling.outputs[0], tile_),
                 {interpreter_.result(1).real, kVarying}, target, offsets_.data());
      const Parts updates = interpreter_.result(0);
      if (batches_) {
        batches_->apply(target, offsets, tile_.elements, updates);
      } else {
        scatter_.loop(target, offsets, tile_.elements, updates);
      }
    }
  }

  const Scatter& scatter_;
  std::byte* target_;
  Operands operands_;
  Interpreter interpreter_;
  Tile tile_;
  std::vector<int64_t> offsets_;
  std::optional<Batches> batches_;
};

std::unique_ptr<Task> Scatter::start(const Arguments& arguments) const {
  return std::make_unique<ScatterTask>(*this, arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_scatter(
    const Kernel& kernel, std::shared_ptr<const Bytecode> code) {
  return std::make_shared<Scatter>(kernel, std::move(code));
}

}  // namespace cx::cpu
