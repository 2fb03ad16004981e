#include "cxarray/backend/cpu/fused/fused.h"

#include <algorithm>
#include <cstring>

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/fused/accumulator.h"
#include "cxarray/backend/cpu/fused/interpreter.h"
#include "cxarray/backend/cpu/fused/packing.h"
#include "cxarray/backend/cpu/fused/patch.h"
#include "cxarray/backend/cpu/fused/schedule.h"
#include "cxarray/core/error.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

/// Pairs gain less where a load has to collect them one by one anyway.
std::shared_ptr<const Bytecode> best_bytecode(const Kernel& kernel,
                                              const Lowerer& lower) {
  auto split = lower(kernel.program, Pairing::none);
  if (split->shuffles == 0) return split;
  const bool adds_rows = kernel.reduced != 0 && reduces_rows(kernel);
  auto paired =
      lower(kernel.program, adds_rows ? Pairing::stores_and_sums : Pairing::stores);
  const Tiling tiling(kernel, tile_elements(*paired));
  int64_t cost = paired->shuffles;
  for (const Bytecode::Operation& operation : paired->operations) {
    if (!operation.load || !operation.paired) continue;
    const std::optional<int64_t> stride = tiling.line_strides[operation.source];
    if (stride != 0 && stride != operation.width()) cost += Bytecode::kConversion - 1;
  }
  return cost < split->shuffles ? paired : split;
}

/// If a kernel is only an `any` or an `all` of everything: the element that settles it.
std::optional<bool> verdict_of(const Kernel& kernel) {
  const std::vector<Output>& outputs = kernel.program.outputs;
  if (outputs.size() != 1 || !outputs[0].reduces ||
      kernel.reduced != all_axes(kernel.domain.size()) ||
      kernel.program.output_type(0) != Type::boolean) {
    return std::nullopt;
  }
  if (outputs[0].op == "logical_or"_op) return true;
  if (outputs[0].op == "logical_and"_op) return false;
  return std::nullopt;
}

/// What all the launches of one kernel share.
class Fused final : public Executable {
 public:
  Fused(Kernel kernel, const Lowerer& lower)
      : packings(plan_packings(kernel)),
        code(best_bytecode(kernel, lower)),
        tiling(kernel, tile_elements(*code)),
        chunks(tiling, code->work, kernel.is_ordered()),
        strip(strip_elements(kernel)),
        verdict(verdict_of(kernel)) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  std::vector<Packing> packings;
  std::shared_ptr<const Bytecode> code;
  Tiling tiling;
  Chunks chunks;
  std::optional<int64_t> strip;
  std::optional<bool> verdict;
};

class FusedTask final : public ChunkedTask {
 public:
  FusedTask(const Fused& fused, const Arguments& arguments)
      : ChunkedTask(fused.chunks.turns(),
                    fused.chunks.ordered && fused.chunks.parts > 1 ? 1 : INT_MAX),
        code_(*fused.code),
        tiling_(fused.tiling),
        chunks_(fused.chunks),
        strip_(fused.strip),
        verdict_(fused.verdict),
        operands_(code_, tiling_, arguments) {
    for (const Packing& packing : fused.packings) {
      Operands::Input& input = operands_.inputs[packing.input];
      std::byte* dense = packed_.emplace_back(packing.pack(input.base)).data();
      input = {dense, dense + padded(packing.nbytes())};
    }
    for (size_t i = 0; i < code_.results.size(); ++i) {
      if (!code_.results[i].combine) continue;
      reductions_.push_back({i, partial_bytes_});
      partial_bytes_ += tiling_.kept_elements * size_of(code_.results[i].type);
    }
    if (has_partials()) allocate_partials();
    workers_.reserve(workers());
    for (int i = 0; i < workers(); ++i) workers_.emplace_back(*this, arguments, i);
  }

 private:
  struct Reduction {
    size_t output;
    int64_t offset;  ///< Of its planes, within one chunk's partial results.
  };

  struct Worker {
    Worker(const FusedTask& task, const Arguments& arguments, int number)
        : interpreter(task.code_, task.operands_, count(task.tiling_.tile),
                      arguments.scalars, number),
          tile(task.tiling_) {
      totals.reserve(task.reductions_.size());
      for (const Reduction& reduction : task.reductions_) {
        totals.emplace_back(task.code_.results[reduction.output], task.tiling_, number);
      }
    }

    Interpreter interpreter;
    Tile tile;
    std::vector<Accumulator> totals;  ///< One for each Reduction.
    std::byte apart[128];  ///< So that no two threads write to one cache line.
  };

  [[nodiscard]] bool has_partials() const {
    return chunks_.parts > 1 && !chunks_.ordered;
  }

  void allocate_partials() {
    if (chunks_.count > physical_memory() / partial_bytes_) {
      fail<MemoryError>(
          "reduce: no room for the partial results of shape {}. Reduce it in pieces.",
          tiling_.domain);
    }
    partials_ = Scratch(padded(chunks_.count * partial_bytes_));
  }

  [[nodiscard]] Parts partial(int64_t chunk, const Reduction& reduction) const {
    const Bytecode::Result& result = code_.results[reduction.output];
    std::byte* real = partials_.data() + chunk * partial_bytes_ + reduction.offset;
    return {real,
            real + tiling_.kept_elements * (result.planes() - 1) * result.width()};
  }

  void run_chunk(int64_t turn, int worker) noexcept override {
    const auto chunk = chunks_.chunk_for(turn);
    if (!chunk) return;
    if (!verdict_ || !has_partials()) return compute(*chunk, worker);
    std::byte& outcome = *partial(*chunk, reductions_[0]).real;
    outcome = std::byte{*verdict_};
    if (decided_.load(std::memory_order_relaxed)) return;
    compute(*chunk, worker);
    if (bool(outcome) == *verdict_) decided_.store(true, std::memory_order_relaxed);
  }

  void compute(int64_t chunk, int worker) {
    auto& [interpreter, tile, totals, apart] = workers_[worker];
    const int64_t group = tiling_.reduced_tiles;
    const bool parted = chunks_.parts > 1;
    int64_t within = parted ? chunk % chunks_.parts * chunks_.tiles : 0;
    const int64_t first =
        parted ? chunk / chunks_.parts * group + within : chunk * chunks_.tiles;
    int64_t left = std::min(
        chunks_.tiles, parted ? group - within : tiling_.kept_tiles * group - first);

    for (tile.seek(first); left-- > 0; tile.next()) {
      strip_ ? interpreter.run_in_strips(tile, *strip_) : interpreter.run(tile);
      if (reductions_.empty()) continue;
      within = within + 1 == group ? 0 : within + 1;
      for (size_t i = 0; i < reductions_.size(); ++i) {
        totals[i].add_tile(interpreter.result(reductions_[i].output), tile);
        if (has_partials()) {
          if (left == 0) set_aside(reductions_[i], totals[i], chunk, tile);
        } else if (within == 0) {
          store(reductions_[i], totals[i], tile);
        }
      }
    }
    if (operands_.streams) code_.transfers.fence();
  }

  void finish() noexcept override {
    if (!has_partials()) return;
    auto& [interpreter, tile, totals, apart] = workers_[0];
    for (int64_t kept = 0; kept < tiling_.kept_tiles; ++kept) {
      tile.seek(kept * tiling_.reduced_tiles);
      for (size_t i = 0; i < reductions_.size(); ++i) {
        for (int64_t part = 0; part < chunks_.parts; ++part) {
          totals[i].add_part(partial(kept * chunks_.parts + part, reductions_[i]),
                             tile.kept_elements);
        }
        store(reductions_[i], totals[i], tile);
      }
    }
  }

  void set_aside(const Reduction& reduction, Accumulator& total, int64_t chunk,
                 const Tile& tile) {
    const Bytecode::Result& result = code_.results[reduction.output];
    const int64_t bytes = tile.kept_elements * result.width();
    const Parts from = total.take(tile.kept_elements);
    const Parts to = partial(chunk, reduction);
    std::memcpy(to.real, from.real, bytes);
    if (result.planes() == 2) std::memcpy(to.imag, from.imag, bytes);
  }

  void store(const Reduction& reduction, Accumulator& total, const Tile& tile) {
    const Operands::Output& output = operands_.outputs[reduction.output];
    Patch(tiling_.outputs[reduction.output], tile, tiling_.reduced)
        .transfer(output.store, output.base, total.take(tile.kept_elements));
  }

  const Bytecode& code_;
  const Tiling& tiling_;
  const Chunks& chunks_;
  std::optional<int64_t> strip_;
  std::optional<bool> verdict_;
  std::atomic<bool> decided_ = false;
  Operands operands_;
  std::vector<Scratch> packed_;
  SmallVector<Reduction, 4> reductions_;
  int64_t partial_bytes_ = 0;  ///< For one chunk.
  Scratch partials_;
  std::vector<Worker> workers_;
};

std::unique_ptr<Task> Fused::start(const Arguments& arguments) const {
  return std::make_unique<FusedTask>(*this, arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_fused(const Kernel& kernel,
                                                const Lowerer& lower) {
  return std::make_shared<Fused>(kernel, lower);
}

}  // namespace cx::cpu
