#include "cxarray/backend/cpu/fused.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cxarray/backend/cpu/accumulator.h"
#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/interpreter.h"
#include "cxarray/backend/cpu/patch.h"
#include "cxarray/core/error.h"

namespace cx::cpu {
namespace {

/// The share of the first-level cache that a tile's registers may fill.
constexpr int64_t kRegisterBytes = 20 << 10;
constexpr int64_t kPlaneBytes = 2048;
constexpr int64_t kLeastTile = 64;

/// A reduction is cut into parts until it has this many chunks for threads to share.
constexpr int64_t kEnoughChunks = 256;
/// Each part reduces at least this many elements to one, or combining them is dear.
constexpr int64_t kLeastPart = 64;
/// Nothing interrupts a chunk. This is some tens of milliseconds.
constexpr int64_t kMostChunkWork = int64_t{1} << 27;
/// What it costs to call a loop on one row.
constexpr int64_t kRowWork = 64;

int64_t divide_up(int64_t a, int64_t b) { return (a - 1) / b + 1; }

int64_t tile_elements(const Bytecode& code) {
  const int64_t bytes = std::min(kPlaneBytes, kRegisterBytes / code.registers);
  const int64_t elements = bytes / code.widest;
  return std::max(elements - elements % kLeastTile, kLeastTile);
}

/// How tiles are dealt into chunks, which has no effect on any result.
struct Chunks {
  Chunks(const Tiling& tiling, int64_t element_work, bool ordered) : ordered(ordered) {
    const int64_t elements = cx::count(tiling.tile);
    const int64_t rows = elements / tiling.kept_elements;
    const int64_t tile_work = elements * element_work + (ordered ? rows : 1) * kRowWork;
    const int64_t usual = divide_up(tuning.chunk_work, tile_work);
    const int64_t shared =
        divide_up(tiling.reduced_tiles, divide_up(kEnoughChunks, tiling.kept_tiles));
    const int64_t most = divide_up(kMostChunkWork, tile_work);
    tiles = ordered ? most : std::max({usual, shared, divide_up(kLeastPart, rows)});
    if (tiles < tiling.reduced_tiles || most < tiling.reduced_tiles) {
      tiles =
          std::bit_floor<uint64_t>(std::max(std::min(tiles, most), Accumulator::kRun));
    }
    parts = divide_up(tiling.reduced_tiles, tiles);
    if (parts == 1) {
      const int64_t groups = divide_up(usual, tiling.reduced_tiles);
      tiles = groups * tiling.reduced_tiles;
      count = divide_up(tiling.kept_tiles, groups);
    } else {
      count = tiling.kept_tiles * parts;
    }
  }

  bool ordered;
  int64_t parts;  ///< Chunks that reduce to the same elements.
  int64_t tiles;  ///< In one chunk.
  int64_t count;
};

class FusedTask final : public ChunkedTask {
 public:
  FusedTask(const Bytecode& code, const Tiling& tiling, const Chunks& chunks,
            const Arguments& arguments)
      : ChunkedTask(chunks.count, chunks.ordered && chunks.parts > 1 ? 1 : INT_MAX),
        code_(code),
        tiling_(tiling),
        chunks_(chunks),
        operands_(code, tiling, arguments) {
    for (size_t i = 0; i < code.results.size(); ++i) {
      if (!code.results[i].combine) continue;
      reductions_.push_back({i, partial_bytes_});
      partial_bytes_ += tiling.kept_elements * size_of(code.results[i].type);
    }
    if (has_partials()) allocate_partials();
    workers_.reserve(workers());
    for (int i = 0; i < workers(); ++i) {
      Worker& worker = workers_.emplace_back(
          Worker{Interpreter(code, operands_, count(tiling.tile), arguments.scalars),
                 Tile(tiling),
                 {}});
      for (const Reduction& reduction : reductions_) {
        worker.totals.emplace_back(code.results[reduction.output], tiling);
      }
    }
  }

 private:
  struct Reduction {
    size_t output;
    int64_t offset;  ///< Of its planes, within one chunk's partial results.
  };

  /// Aligned, so that no two threads write to one cache line.
  struct alignas(128) Worker {
    Interpreter interpreter;
    Tile tile;
    std::vector<Accumulator> totals;  ///< One for each Reduction.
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
    const Type type = code_.results[reduction.output].type;
    std::byte* real = partials_.data() + chunk * partial_bytes_ + reduction.offset;
    return {real,
            real + tiling_.kept_elements * (size_of(type) - size_of(real_of(type)))};
  }

  void run_chunk(int64_t chunk, int worker) noexcept override {
    auto& [interpreter, tile, totals] = workers_[worker];
    const int64_t group = tiling_.reduced_tiles;
    const bool parted = chunks_.parts > 1;
    int64_t within = parted ? chunk % chunks_.parts * chunks_.tiles : 0;
    const int64_t first =
        parted ? chunk / chunks_.parts * group + within : chunk * chunks_.tiles;
    int64_t left = std::min(
        chunks_.tiles, parted ? group - within : tiling_.kept_tiles * group - first);

    for (tile.seek(first); left-- > 0; tile.next()) {
      interpreter.run(tile);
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
    auto& [interpreter, tile, totals] = workers_[0];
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
    const Type type = code_.results[reduction.output].type;
    const int64_t bytes = tile.kept_elements * size_of(real_of(type));
    const Parts from = total.take(tile.kept_elements);
    const Parts to = partial(chunk, reduction);
    std::memcpy(to.real, from.real, bytes);
    if (is_complex(type)) std::memcpy(to.imag, from.imag, bytes);
  }

  void store(const Reduction& reduction, Accumulator& total, const Tile& tile) {
    const Operands::Output& output = operands_.outputs[reduction.output];
    Patch(tiling_.outputs[reduction.output], tile, tiling_.reduced)
        .transfer(output.store, output.base, total.take(tile.kept_elements));
  }

  const Bytecode& code_;
  const Tiling& tiling_;
  const Chunks& chunks_;
  Operands operands_;
  SmallVector<Reduction, 4> reductions_;
  int64_t partial_bytes_ = 0;  ///< For one chunk.
  Scratch partials_;
  std::vector<Worker> workers_;
};

class Fused final : public Executable {
 public:
  Fused(const Kernel& kernel, std::shared_ptr<const Bytecode> code)
      : code_(std::move(code)),
        tiling_(kernel, tile_elements(*code_)),
        chunks_(tiling_, code_->work, kernel.is_ordered()) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    return std::make_unique<FusedTask>(*code_, tiling_, chunks_, arguments);
  }

 private:
  std::shared_ptr<const Bytecode> code_;
  Tiling tiling_;
  Chunks chunks_;
};

}  // namespace

std::shared_ptr<const Executable> compile_fused(const Kernel& kernel,
                                                std::shared_ptr<const Bytecode> code) {
  return std::make_shared<Fused>(kernel, std::move(code));
}

}  // namespace cx::cpu
