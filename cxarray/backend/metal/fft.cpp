// One source serves every pass of every FFT. It depends only on the precision, on the
// width of indices, and on whether the input is aligned.

#include "cxarray/backend/metal/fft.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cxarray/backend/metal/fft_passes.h"
#include "cxarray/backend/metal/fft_tables.h"
#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/prelude.h"
#include "cxarray/backend/metal/sizing.h"
#include "cxarray/backend/metal/task.h"
#include "cxarray/core/pool.h"

namespace cx::metal {
namespace {

using Memory = FftSchedule::Memory;

constexpr std::string_view kTemplates[] = {"cxarray/backend/metal/kernels/fft.metal"};
constexpr std::string_view kEntry = "fft_pass";
/// About how many operations the template has.
constexpr int64_t kInstructions = 512;

/// A thread's share of a tile, if the group has threads enough: one large butterfly.
constexpr int64_t kThreadElements = 8;
constexpr int64_t kMostWorkers = 512;
/// In one dispatch, so that its threads and its pieces are counted in 32 bits.
constexpr int64_t kMostTiles = 1 << 19;
/// The kernel squares an index of a convolved line in 64 bits.
constexpr int64_t kLongestConvolution = int64_t{1} << 32;
/// Beyond this, the bytes of the scratch could overflow.
constexpr int64_t kMostElements = int64_t{1} << 54;

/// An element's share of loading and storing, and of a level of radix 2.
constexpr int64_t kMoveWork = 8;
constexpr int64_t kLevelWork = 2;
/// How many times dearer an operation is on a bare pair.
constexpr int64_t kPairWork = 16;

constexpr std::string_view kSource = R"(using Precision = cx::msl::fft::{};
using Value = cx::msl::fft::Number<Precision::Real>;

[[kernel]] void fft_pass(
    constant long* words [[buffer(0)]],
    const device uchar* source [[buffer(1)]],
    device uchar* target [[buffer(2)]],
    const device Value* roots [[buffer(3)]],
    const device Value* twiddles [[buffer(4)]],
    const device Value* chirps [[buffer(5)]],
    const device Value* half_roots [[buffer(6)]],
    const device cx::msl::Complex<Precision::Part>* filter [[buffer(7)]],
    device metal::atomic_uint* peaks [[buffer(8)]],
    uint group [[threadgroup_position_in_grid]],
    uint worker [[thread_position_in_threadgroup]],
    uint workers [[threads_per_threadgroup]]) {
  threadgroup Value numbers[cx::msl::kTileBytes / sizeof(Value)];
  cx::msl::fft::run_pass<Precision, {}, {}>(words, source, target, roots, twiddles,
      chirps, half_roots, filter, peaks, numbers, group, worker, workers);
}
)";

enum {
  kSourceSlot,
  kTargetSlot,
  kRootSlot,
  kTwiddleSlot,
  kChirpSlot,
  kHalfRootSlot,
  kFilterSlot,
  kPeakSlot,
  kSlots
};

/// All that a launch needs to know of a kernel.
struct Plan {
  explicit Plan(const Kernel& kernel)
      : schedule(kernel),
        in_pairs(real_of(kernel.type) == Type::float64),
        batch_work(tuning.gpu_batch_work),
        input(extent_of(kernel.inputs[0], kernel.domain, size_of(kernel.type))) {
    const auto& settings = std::get<FftSettings>(kernel.settings);
    Shape shape = kernel.domain;
    int64_t& extent = shape[std::countr_zero(kernel.reduced)];
    extent = settings.result_extent(extent);
    const int64_t parts = settings.form == FftSettings::Form::to_real ? 1 : 2;
    output = extent_of(kernel.outputs[0], shape, parts * size_of(real_of(kernel.type)));
  }

  [[nodiscard]] bool is_wide() const {
    return needs_wide_index(
        std::max({input.end - input.begin, output.end - output.begin,
                  std::ranges::max(schedule.scratch_bytes)}));
  }

  FftSchedule schedule;
  bool in_pairs;
  int64_t batch_work;
  Extent input;
  Extent output{};
};

class FftTask final : public GpuTask {
 public:
  FftTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline, const Plan& plan,
          const Arguments& arguments)
      : GpuTask(gpu), pipeline_(std::move(pipeline)), plan_(plan) {
    // Buffer arguments may not overlap, so an input that is the output is bound once.
    const Binding& input = arguments.inputs[0];
    const Binding& output = arguments.outputs[0];
    in_place_ = input.buffer == output.buffer;
    memories_[Memory::output] =
        bind(output, plan.output, in_place_ ? Use::update : Use::write);
    if (!in_place_) memories_[Memory::input] = bind(input, plan.input, Use::read);
    auto bytes = plan.schedule.scratch_bytes;
    if (in_place_)
      bytes[Memory::scratch] = std::max(bytes[Memory::scratch], bytes[Memory::relay]);
    for (const Memory memory : {Memory::scratch, Memory::spare}) {
      if (bytes[memory] != 0) memories_[memory] = {scratch(bytes[memory]), 0};
    }
    memories_[Memory::none] = {scratch(1), 0};
    for (const FftSchedule::Filter& filter : plan.schedule.filters) add_filter(filter);

    int64_t most_pieces = 0;
    for (const FftSchedule::Pass& pass : plan.schedule.passes) {
      if (pass.target == Memory::filter && !filters_[pass.filter].made) continue;
      const Launch& launch = launches_.emplace_back(launch_of(pass));
      most_pieces = std::max(most_pieces, launch.tiles << pass.constants.width_bits);
    }
    if (plan.in_pairs) {
      const Slot peaks = scratch(most_pieces * sizeof(uint32_t));
      for (Launch& launch : launches_) launch.slots[kPeakSlot] = peaks;
    }
  }

  ~FftTask() override {
    if (done_ != launches_.size()) return;
    for (const auto& [slot, made, shelf] : filters_) {
      if (made && (!*shelf || !(*shelf)->failure().empty())) *shelf = made;
    }
  }

 private:
  struct Filter {
    Slot slot;
    Ref<Buffer> made;  ///< Null if an earlier launch made it.
    std::shared_ptr<Ref<Buffer>> shelf;
  };

  struct Launch {
    std::span<const int64_t> axes;
    msl::FftPass constants;
    std::array<Slot, kSlots> slots;
    int64_t workers;
    int64_t tile_work;
    int64_t tiles;  ///< The most in one dispatch.
  };

  Slot bind_table(Ref<Buffer> table) {
    const Binding binding{std::move(table)};
    return bind(binding, extent_of(binding), Use::read).slot;
  }

  /// A kept one serves only once its work is known to have ended well, so that a failed
  /// command buffer never spoils another launch.
  void add_filter(const FftSchedule::Filter& filter) {
    const auto shelf = filter_shelf(filter.key, filter.nbytes);
    const Ref<Buffer> kept = *shelf;
    if (kept && kept->last_write()->passed() && kept->failure().empty())
      return filters_.push_back({bind_table(kept), nullptr, shelf});
    const Binding made{allocate_queued(filter.nbytes)};
    filters_.push_back(
        {bind(made, extent_of(made), Use::write).slot, made.buffer, shelf});
  }

  [[nodiscard]] Memory resolve(Memory memory) const {
    if (memory == Memory::relay) return in_place_ ? Memory::scratch : Memory::output;
    return memory == Memory::input && in_place_ ? Memory::output : memory;
  }

  Launch launch_of(const FftSchedule::Pass& pass) {
    Launch launch{};
    launch.axes = pass.axes;
    msl::FftPass& constants = launch.constants = pass.constants;
    const Memory source = resolve(pass.source);
    const Memory target = resolve(pass.target);
    if (target == Memory::filter) memories_[target] = {filters_[pass.filter].slot, 0};
    constants.in_place = source == target;
    constants.source.offset += memories_[source].shift;
    constants.target.offset += memories_[target].shift;

    // What the pass will not touch still needs a buffer.
    auto& slots = launch.slots;
    const bool in_pairs = plan_.in_pairs;
    slots.fill(memories_[Memory::none].slot);
    if (!constants.in_place) slots[kSourceSlot] = memories_[source].slot;
    slots[kTargetSlot] = memories_[target].slot;
    slots[kRootSlot] = bind_table(stage_table(constants.length, in_pairs));
    if (pass.turns != 0)
      slots[kTwiddleSlot] =
          bind_table(twiddle_table(pass.turns, constants.twiddles, in_pairs));
    if (constants.has_chirps)
      slots[kChirpSlot] = bind_table(chirp_table(constants.half_order / 2, in_pairs));
    if (constants.half_order != 0)
      slots[kHalfRootSlot] = bind_table(root_table(constants.half_order, in_pairs));
    if (constants.convolves) slots[kFilterSlot] = filters_[pass.filter].slot;

    const int64_t length = constants.length;
    const int64_t width = int64_t{1} << constants.width_bits;
    launch.workers = std::bit_floor<uint64_t>(
        std::clamp(length * width / kThreadElements, kSimdWidth,
                   std::min(pipeline_->max_threads(), kMostWorkers)));
    const int64_t team = std::max<int64_t>(
        launch.workers / width, std::bit_ceil<uint64_t>(std::min(length, kSimdWidth)));
    for (msl::FftSide* side : {&constants.source, &constants.target}) {
      if (side->team) side->team = int(team);
    }

    const int64_t levels = std::bit_width<uint64_t>(length - 1) << constants.convolves;
    launch.tile_work = length * width * (kMoveWork + kLevelWork * levels) *
                       (plan_.in_pairs ? kPairWork : 1);
    launch.tiles =
        std::clamp<int64_t>(plan_.batch_work / launch.tile_work, 1,
                            std::min(divide_up(constants.pieces, width), kMostTiles));
    return launch;
  }

  bool queue_next() override {
    Launch& launch = launches_[done_];
    msl::FftPass& constants = launch.constants;
    const int64_t width = int64_t{1} << constants.width_bits;
    const int64_t tiles =
        std::min(launch.tiles, divide_up(constants.pieces - constants.first, width));
    words_.resize(msl::kFftPassWords);
    std::memcpy(words_.data(), &constants, sizeof constants);
    words_.insert(words_.end(), launch.axes.begin(), launch.axes.end());
    enqueue({.pipeline = pipeline_,
             .constants = std::as_bytes(std::span(words_)),
             .buffers = launch.slots,
             .groups = tiles,
             .threads = launch.workers,
             .work = tiles * launch.tile_work,
             .after = {}});
    constants.first += tiles * width;
    return constants.first >= constants.pieces && ++done_ == launches_.size();
  }

  std::shared_ptr<const Pipeline> pipeline_;
  const Plan& plan_;
  bool in_place_;
  std::array<Bound, Memory::none + 1> memories_{};
  std::vector<Filter> filters_;
  std::vector<Launch> launches_;
  size_t done_ = 0;
  std::vector<int64_t> words_;
};

class Fft final : public GpuExecutable {
 public:
  explicit Fft(const Kernel& kernel) : plan_(kernel) {
    const std::string entry =
        format(kSource, plan_.in_pairs ? "Double" : "Single",
               plan_.is_wide() ? "ulong" : "uint", kernel.aligned ? "true" : "false");
    variants_.push_back(find_variant(kEntry, entry, kInstructions,
                                     [entry] { return prelude(kTemplates) + entry; }));
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    return std::make_unique<FftTask>(gpu_, variants_[0]->pipeline(), plan_, arguments);
  }

 private:
  int64_t largest_scratch() const override {
    auto bytes = plan_.schedule.scratch_bytes;
    bytes[Memory::relay] = 0;  // It is no larger than the output.
    return std::ranges::max(bytes);
  }

  Plan plan_;
};

}  // namespace

std::string fft_lacks(const Kernel& kernel) {
  if (count(kernel.domain) > kMostElements) return "no GPU has the memory for this FFT";
  const auto& settings = std::get<FftSettings>(kernel.settings);
  for (size_t axis = 0; axis < kernel.domain.size(); ++axis) {
    if (!has_axis(kernel.reduced, axis)) continue;
    const int64_t n = settings.length(kernel.domain[axis]);
    if (n > kLongestConvolution && needs_convolution(n)) {
      return format("an FFT of {} points is too long to have a prime factor above {}",
                    n, int{msl::kLargestRadix});
    }
  }
  return {};
}

std::shared_ptr<const Executable> compile_fft(const Kernel& kernel) {
  return std::make_shared<Fft>(kernel);
}

}  // namespace cx::metal
