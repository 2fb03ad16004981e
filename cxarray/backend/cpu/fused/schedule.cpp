#include "cxarray/backend/cpu/fused/schedule.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "cxarray/backend/cpu/fused/accumulator.h"
#include "cxarray/core/options.h"

namespace cx::cpu {
namespace {

/// The share of the first-level cache that a tile's registers may fill.
constexpr int64_t kRegisterBytes = 20 << 10;
constexpr int64_t kLeastTile = 64;

/// A kernel that moves this much waits on main memory.
constexpr int64_t kUncachedBytes = 32 << 20;
/// An input this large has left a core's own caches by the time it is read again.
constexpr int64_t kEvictedBytes = 2 << 20;
/// Hardware prefetchers follow several streams only if the reads take short turns.
constexpr int64_t kStripBytes = 2048;

constexpr int64_t kFewChunks = 16;
constexpr int64_t kMostRefined = 4;

/// Up to so much work, short turns also let the arithmetic hide the stores.
constexpr int64_t kWorkPerByte = 4;

/// A reduction is cut into parts until it has this many chunks for threads to share.
constexpr int64_t kEnoughChunks = 256;
/// Each part reduces at least this many elements to one, or combining them is dear.
constexpr int64_t kLeastPart = 64;
/// Nothing interrupts a chunk. This is some tens of milliseconds.
constexpr int64_t kMostChunkWork = int64_t{1} << 27;
/// What it costs to call a loop on one row.
constexpr int64_t kRowWork = 64;

/// A kernel that is just worth sharing takes smaller chunks, so that its threads end
/// together.
int64_t tiles_in_chunk(int64_t tile_work, int64_t tiles) {
  const int64_t usual = divide_up(tuning.chunk_work, tile_work);
  if (tiles <= usual) return usual;
  return std::clamp(tiles / kFewChunks, divide_up(usual, kMostRefined), usual);
}

/// The length of the first axis, if a large input is broadcast along it, and else 1.
int64_t passes_over_input(const Tiling& tiling) {
  if (tiling.reduced != 0 || tiling.domain.size() < 2) return 1;
  for (const Access& input : tiling.inputs) {
    const int64_t bytes = std::abs(input.strides[1]) * tiling.domain[1];
    if (input.strides[0] == 0 && bytes >= kEvictedBytes) return tiling.domain[0];
  }
  return 1;
}

}  // namespace

int64_t tile_elements(const Bytecode& code) {
  const int64_t elements = kRegisterBytes / code.end.varying;
  return std::max(elements - elements % kLeastTile, kLeastTile);
}

std::optional<int64_t> strip_elements(const Kernel& kernel) {
  if (kernel.reduced != 0 || kernel.domain.empty()) return std::nullopt;
  int64_t bytes = 0;
  int64_t widest = 1;
  const auto add_stream = [&](const Access& access, Type type) {
    if (access.strides.back() == 0) return;
    bytes += size_of(type);
    widest = std::max(widest, size_of(type));
  };
  const Program& program = kernel.program;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.code != Code::load) continue;
    add_stream(kernel.inputs[instruction.args[0]], instruction.type);
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    add_stream(kernel.outputs[i], program.output_type(i));
  }
  if (bytes <= widest || program.work() > kWorkPerByte * bytes ||
      count(kernel.domain) < kUncachedBytes / bytes) {
    return std::nullopt;
  }
  return kStripBytes / widest;
}

Chunks::Chunks(const Tiling& tiling, int64_t element_work, bool ordered)
    : ordered(ordered) {
  const int64_t elements = cx::count(tiling.tile);
  const int64_t rows = elements / tiling.kept_elements;
  const int64_t tile_work = elements * element_work + (ordered ? rows : 1) * kRowWork;
  const int64_t usual =
      tiles_in_chunk(tile_work, tiling.kept_tiles * tiling.reduced_tiles);
  const int64_t shared =
      divide_up(tiling.reduced_tiles, divide_up(kEnoughChunks, tiling.kept_tiles));
  const int64_t most = divide_up(kMostChunkWork, tile_work);
  tiles = ordered ? most : std::max({usual, shared, divide_up(kLeastPart, rows)});
  if (tiles < tiling.reduced_tiles || most < tiling.reduced_tiles) {
    const int64_t run = divide_up(Accumulator::kRun * tiling.block, rows);
    tiles = std::bit_floor<uint64_t>(std::max(std::min(tiles, most), run));
  }
  parts = divide_up(tiling.reduced_tiles, tiles);
  if (parts == 1) {
    const int64_t groups = divide_up(usual, tiling.reduced_tiles);
    tiles = groups * tiling.reduced_tiles;
    count = divide_up(tiling.kept_tiles, groups);
  } else {
    count = tiling.kept_tiles * parts;
  }
  passes = std::min(passes_over_input(tiling), count);
}

std::optional<int64_t> Chunks::chunk_for(int64_t turn) const {
  const auto start = [&](__int128 pass) { return int64_t(pass * count / passes); };
  const int64_t chunk = start(turn % passes) + turn / passes;
  return chunk < start(turn % passes + 1) ? std::optional(chunk) : std::nullopt;
}

}  // namespace cx::cpu
