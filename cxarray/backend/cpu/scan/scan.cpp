#include "cxarray/backend/cpu/scan/scan.h"

#include <algorithm>
#include <cstring>

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/lines.h"
#include "cxarray/backend/cpu/scan/line.h"
#include "cxarray/backend/cpu/scratch.h"
#include "cxarray/backend/cpu/thread_pool.h"
#include "cxarray/core/element.h"

namespace cx::cpu {
namespace {

constexpr int64_t kTileElements = 1024;
/// Fewer lines than this, side by side, are quicker one at a time.
constexpr int64_t kVectorLines = 8;
/// Threads do not share a row unless each gets this much of it.
constexpr int64_t kLeastSharedBytes = 256;
/// All threads meet after each span, so a span is worth several ordinary chunks.
constexpr int64_t kChunksInSpan = 16;

class Scan final : public Executable {
 public:
  explicit Scan(const Kernel& kernel)
      : lines(kernel),
        across(lines.others.back()),
        type(kernel.type),
        keyed(kernel.inputs.size() > 1),
        interleaved(across.extent > 1 && across.step.output < lines.along.output),
        element_work(std::max<int64_t>(kernel.work() / count(kernel.domain), 1)) {
    const InstructionSet& set = instruction_set();
    if (keyed || !interleaved || across.extent < kVectorLines)
      line = line_scan(kernel.op, type, set);
    const bool streams =
        interleaved && count(kernel.domain) >= kStreamingBytes / size_of(type);
    map = set.loops().map(kernel.op, type);
    load = set.transfers().load(type);
    store = set.transfers().store(type, streams);
    fence = set.transfers().fence;
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  Lines lines;
  Lines::Axis across;
  Type type;
  bool keyed;
  bool interleaved;  ///< Whether neighbours in memory belong to different lines.
  int64_t element_work;
  LineScan line = nullptr;  ///< If null, `map` combines a row of lines at a time.
  MapLoop map;
  Transfer load;
  Transfer store;
  void (*fence)();
};

/// A bundle is `width` neighbouring lines, and a row has one element of each. A round
/// takes every bundle `span` rows on, from the totals that the last left in the output.
struct Split {
  explicit Split(const Scan& scan) {
    const Lines& lines = scan.lines;
    const int64_t columns = scan.across.extent;
    const int64_t groups = lines.count / columns;
    const int64_t tile = std::min(tuning.tile_elements, kTileElements);
    const int64_t chunk = divide_up(tuning.chunk_work, scan.element_work);
    if (!scan.interleaved) {
      const int64_t least = scan.line ? 1 : 2 * kVectorLines;
      width = std::max(tile / lines.length, least);
    } else {
      const bool is_large = lines.count * lines.length > chunk;
      const int64_t sharers = is_large ? divide_up(thread_count(), groups) : 1;
      const int64_t pieces = sharers * divide_up(columns, sharers * tile);
      const int64_t unit = kLeastSharedBytes / size_of(scan.type);
      width = unit * divide_up(columns, pieces * unit);
    }
    width = std::min(width, columns);
    group_bundles = divide_up(columns, width);
    bundles = groups * group_bundles;
    span = std::min(lines.length, kChunksInSpan * divide_up(chunk, width));
    chunk_bundles = divide_up(chunk, span * width);

    const int64_t lanes = kVectorBytes / size_of(real_of(scan.type));
    pitch = lanes * divide_up(width, lanes);
    tile_rows = std::min(span, divide_up(tile, scan.line ? width : pitch));
    if (scan.line && !scan.interleaved) tile_rows = span;
  }

  int64_t width;
  int64_t group_bundles;  ///< How many it takes to cover `Scan::across`.
  int64_t bundles;
  int64_t span;
  int64_t chunk_bundles;
  int64_t pitch;  ///< The elements of a row in a plane, which are whole vectors.
  int64_t tile_rows;
};

class ScanTask final : public ChunkedTask {
 public:
  ScanTask(const Scan& scan, const Split& split, const Arguments& arguments)
      : ChunkedTask(divide_up(split.bundles, split.chunk_bundles)),
        scan_(scan),
        split_(split),
        input_(arguments.inputs.front().host()),
        keys_(arguments.inputs.back().host()),
        output_(arguments.outputs[0].host()),
        part_bytes_(size_of(real_of(scan.type))),
        row_bytes_(split.pitch * part_bytes_),
        plane_bytes_(scan.line ? 0 : padded(split.tile_rows * row_bytes_)),
        scratch_(workers() * kPlanes * plane_bytes_) {
    // Stray bits in the spare lanes could be subnormal, which is slow.
    std::memset(scratch_.data(), 0, workers() * kPlanes * plane_bytes_);
  }

 private:
  using Step = Lines::Step;
  /// Both parts of the elements, and of their totals.
  static constexpr int64_t kPlanes = 4;

  /// Some rows of a bundle.
  struct Block {
    Step start;
    int64_t rows;
    int64_t columns;
    bool continues;  ///< Whether its lines began before it.
  };

  void run_chunk(int64_t chunk, int worker) noexcept override {
    const Lines& lines = scan_.lines;
    const int64_t first = chunk * split_.chunk_bundles;
    const int64_t end = std::min(first + split_.chunk_bundles, split_.bundles);
    for (int64_t bundle = first; bundle < end; ++bundle) {
      const int64_t column = bundle % split_.group_bundles * split_.width;
      const int64_t line = bundle / split_.group_bundles * scan_.across.extent + column;
      const Block block{.start = lines.start(line) + lines.along * done_,
                        .rows = std::min(split_.span, lines.length - done_),
                        .columns = std::min(split_.width, scan_.across.extent - column),
                        .continues = done_ > 0};
      if (scan_.line) {
        scan_lines(block);
      } else {
        scan_rows(block, scratch_.data() + worker * kPlanes * plane_bytes_);
      }
    }
    scan_.fence();
  }

  bool next_round() noexcept override {
    done_ += split_.span;
    return done_ < scan_.lines.length;
  }

  /// Whether an element that is not the first of its line has the key of the one
  /// before.
  bool keeps_key(int64_t offset) const {
    return read_element<int64_t>(keys_ + offset) ==
           read_element<int64_t>(keys_ + offset - scan_.lines.along.keys);
  }

  /// A tile at a time, so that interleaved lines find their rows in the cache.
  void scan_lines(const Block& block) const {
    for (int64_t row = 0; row < block.rows; row += split_.tile_rows) {
      const int64_t rows = std::min(split_.tile_rows, block.rows - row);
      Step at = block.start + scan_.lines.along * row;
      for (int64_t i = 0; i < block.columns; ++i, at = at + scan_.across.step)
        scan_line(at, rows, block.continues || row > 0);
    }
  }

  void scan_line(Step at, int64_t count, bool continues) const {
    const Step along = scan_.lines.along;
    if (scan_.keyed && continues) continues = keeps_key(at.keys);
    while (count > 0) {
      int64_t run = scan_.keyed ? 1 : count;
      while (run < count && keeps_key(at.keys + run * along.keys)) ++run;
      scan_.line(input_ + at.input, along.input, output_ + at.output, along.output, run,
                 continues);
      at = at + along * run;
      count -= run;
      continues = false;
    }
  }

  void scan_rows(const Block& block, std::byte* scratch) const {
    const Step along = scan_.lines.along;
    const Parts elements{scratch, scratch + plane_bytes_};
    const Parts totals = elements + 2 * plane_bytes_;
    const auto rectangle = [&](Step at, int64_t rows, int64_t Step::* operand) {
      return Rectangle{.offset = at.*operand,
                       .first = 0,
                       .rows = rows,
                       .columns = block.columns,
                       .row_stride = along.*operand,
                       .column_stride = scan_.across.step.*operand,
                       .pitch = split_.pitch};
    };

    Parts before = totals;
    if (block.continues)
      scan_.load(rectangle(block.start + along * -1, 1, &Step::output), output_,
                 before);
    for (int64_t first = 0; first < block.rows; first += split_.tile_rows) {
      const int64_t rows = std::min(split_.tile_rows, block.rows - first);
      const Step at = block.start + along * first;
      scan_.load(rectangle(at, rows, &Step::input), input_, elements);
      for (int64_t i = 0; i < rows; ++i) {
        const Parts row = elements + i * row_bytes_;
        const Parts total = totals + i * row_bytes_;
        if (first + i == 0 && !block.continues) {
          copy(row, total, block.columns);
        } else {
          combine(before, row, total, block.columns);
          if (scan_.keyed) restart(at.keys + i * along.keys, row, total, block.columns);
        }
        before = total;
      }
      scan_.store(rectangle(at, rows, &Step::output), output_, totals);
    }
  }

  void copy(Parts from, Parts to, int64_t count) const {
    std::memcpy(to.real, from.real, count * part_bytes_);
    if (is_complex(scan_.type)) std::memcpy(to.imag, from.imag, count * part_bytes_);
  }

  void combine(Parts before, Parts row, Parts total, int64_t count) const {
    const Plane planes[] = {{total.real, kVarying},  {total.imag, kVarying},
                            {before.real, kVarying}, {before.imag, kVarying},
                            {row.real, kVarying},    {row.imag, kVarying}};
    scan_.map(planes, is_complex(scan_.type) ? kSlotsInOrder : kRealSlots, count);
  }

  /// Starts afresh in the lines whose key changes at this row.
  void restart(int64_t keys, Parts row, Parts total, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) {
      if (!keeps_key(keys + i * scan_.across.step.keys))
        copy(row + i * part_bytes_, total + i * part_bytes_, 1);
    }
  }

  const Scan& scan_;
  Split split_;
  std::byte* input_;
  const std::byte* keys_;
  std::byte* output_;
  int64_t part_bytes_;
  int64_t row_bytes_;
  int64_t plane_bytes_;
  Scratch scratch_;
  int64_t done_ = 0;  ///< Rows, in earlier rounds.
};

std::unique_ptr<Task> Scan::start(const Arguments& arguments) const {
  return std::make_unique<ScanTask>(*this, Split(*this), arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_scan(const Kernel& kernel) {
  return std::make_shared<Scan>(kernel);
}

}  // namespace cx::cpu
