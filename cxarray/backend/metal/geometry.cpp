#include "cxarray/backend/metal/geometry.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cxarray/backend/metal/sizing.h"
#include "cxarray/plan/access.h"

namespace cx::metal {
namespace {

/// The fewest elements, of four bytes, that fill a line of memory.
constexpr int64_t kLineElements = msl::kLineBytes / 4;
/// One thread takes a row this short, since its own next loads use up the lines.
constexpr int64_t kShortRow = 4;
/// A team outgrows a SIMD-group only while each thread has about this many elements.
constexpr int64_t kLeastShare = 4;
/// A tile is 32 by 32 if a cell has one word, and else 16 by 16.
constexpr uint32_t kLargeTileBits = 10;
constexpr uint32_t kSmallTileBits = 8;
constexpr int64_t kCellWordBytes = 8;
/// With these, a small tile takes 25 of a threadgroup's 32 KB.
constexpr int64_t kMostCellWords = 12;
/// With this many threads the GPU is full, and more would only make partial totals.
constexpr int64_t kEnoughThreads = 1 << 18;
/// A fused addition is worth so many bytes, which are no dearer to move as float64.
constexpr int64_t kBytesPerWork = 2;

Form form_of(const Kernel& kernel) {
  if (kernel.reduced == 0) return Form::map;
  if (kernel.is_ordered()) return Form::ordered;
  const int64_t run = reduced_run(kernel);
  // A team would jump about if its short run were only one of several.
  int64_t length = 1;
  for (size_t axis = 0; axis < kernel.domain.size(); ++axis) {
    if (has_axis(kernel.reduced, axis)) length *= kernel.domain[axis];
  }
  return run >= kLineElements || (run > kShortRow && run == length) ? Form::rows
                                                                    : Form::columns;
}

/// The axis along which an array's elements lie closest, or `axis` if none beats it.
size_t closest_axis(const Access& access, const Shape& domain, size_t axis) {
  for (size_t other = domain.size(); other-- > 0;) {
    const int64_t step = std::abs(access.strides[other]);
    if (domain[other] > 1 && step != 0 && step < std::abs(access.strides[axis]))
      axis = other;
  }
  return axis;
}

int bits_to_cover(int64_t extent) { return std::bit_width<uint64_t>(extent - 1); }

}  // namespace

int64_t element_work(const Program& program) {
  bool emulates = false;
  int64_t bytes = 0;
  for (const Instruction& each : program.instructions) {
    emulates |= real_of(each.type) == Type::float64;
    if (each.code == Code::load) bytes += size_of(each.type);
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    if (!program.outputs[i].reduces) bytes += size_of(program.output_type(i));
  }
  const int64_t work = std::max<int64_t>(program.work(), 1);
  const int64_t arithmetic = std::max<int64_t>(work - bytes / kBytesPerWork, 0);
  return work + (emulates ? (kDoubleWork - 1) * arithmetic : 0);
}

Geometry::Geometry(const Kernel& kernel, int64_t own_work)
    : traversal_(kernel, /*reduced_first=*/false),
      element_work_(element_work(kernel.program) + own_work),
      batch_work_(tuning.gpu_batch_work),
      least_run_(std::min<int64_t>(tuning.gpu_thread_elements, msl::kLongestRun)) {
  traversal_.merge_axes();
  const Shape& domain = traversal_.domain;
  const Program& program = kernel.program;
  extents_.resize(kernel.inputs.size());
  for (const Instruction& instruction : program.instructions) {
    const bool gathers = instruction.code == Code::gather;
    if (!gathers && instruction.code != Code::load) continue;
    const uint32_t i = instruction.args[gathers];
    tables_ |= uint64_t{gathers} << i;
    extents_[i] = extent_of(traversal_.inputs[i], domain, size_of(instruction.type));
  }
  for (size_t i = 0; i < kernel.outputs.size(); ++i) {
    const bool scatters = kernel.family == Kernel::Family::scatter;
    const Type type = scatters ? kernel.type : program.output_type(i);
    tables_ |= uint64_t{scatters} << extents_.size();
    extents_.push_back(extent_of(traversal_.outputs[i], domain, size_of(type)));
  }

  class_.form = form_of(kernel);
  std::vector<size_t> order(domain.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (kernel.family == Kernel::Family::fused && class_.form == Form::map &&
      order.size() > 1)
    choose_tiles(order);

  // Each array is bound where its extent begins, so its offset does not count.
  int64_t largest = std::max(count(domain), tiles_ * msl::kGroupThreads);
  for (const Extent& extent : extents_) {
    largest = std::max(largest, extent.end - extent.begin);
  }
  for (const Access& index : traversal_.indices) {
    largest = std::max(largest, extent_of(index, domain, 1).end);
  }
  class_.wide = needs_wide_index(largest);
  class_.aligned = kernel.aligned;
  traversal_.for_each_access(
      [&](const Access& access) { class_.rolled |= !access.wraps.empty(); });
  describe_axes(order);
}

/// Puts first the axis that the outputs run along. If inputs run along another, that
/// comes second, and they are staged.
void Geometry::choose_tiles(std::vector<size_t>& order) {
  const Shape& domain = traversal_.domain;
  const auto put = [&](size_t axis, int place) {
    std::erase(order, axis);
    order.insert(order.begin() + place, axis);
  };
  const size_t across = closest_axis(traversal_.outputs[0], domain, order[0]);
  put(across, 0);
  // A smaller plane would leave most of a group idle.
  const int64_t least_plane = 2 * tuning.gpu_thread_elements;
  int64_t words = 0;
  for (size_t i = 0; i < traversal_.inputs.size(); ++i) {
    const size_t down = closest_axis(traversal_.inputs[i], domain, across);
    if (is_table(i) || down == across || domain[across] * domain[down] < least_plane)
      continue;
    if (words == 0) put(down, 1);
    const int64_t more = divide_up(extents_[i].itemsize, kCellWordBytes);
    if (down != order[1] || words + more > kMostCellWords) continue;
    words += more;
    class_.staged |= uint32_t{1} << i;
  }
  if (words == 0) return;

  class_.form = Form::tiles;
  const int bits = class_.tile_bits = words == 1 ? kLargeTileBits : kSmallTileBits;
  const int64_t width = domain[across];
  const int64_t height = domain[order[1]];
  whole_.width_bits =
      std::min(bits_to_cover(width), std::max(bits / 2, bits - bits_to_cover(height)));
  tiles_ = count(domain) / (width * height) *
           divide_up(width, int64_t{1} << whole_.width_bits) *
           divide_up(height, int64_t{1} << (bits - whole_.width_bits));
}

/// `order` has the fastest first.
void Geometry::describe_axes(const std::vector<size_t>& order) {
  const Shape& domain = traversal_.domain;
  whole_.kept = whole_.length = 1;
  whole_.source = -1;
  for (const bool reducing : {false, true}) {
    for (const size_t axis : order) {
      if (has_axis(traversal_.reduced, axis) != reducing) continue;
      (reducing ? whole_.reduced_rank : whole_.kept_rank) += 1;
      (reducing ? whole_.length : whole_.kept) *= domain[axis];
      axes_.push_back(domain[axis]);
      traversal_.for_each_access([&](const Access& access) {
        axes_.push_back(access.strides[axis]);
        const Wrap wrap = wrap_on(access, domain, axis);
        if (class_.rolled) axes_.insert(axes_.end(), {wrap.from, wrap.jump});
      });
    }
  }
}

/// Fills in how a pass over `pass.length` elements from `pass.begin` is shared out.
void Geometry::divide(msl::Grid& pass, int64_t group) const {
  pass.first = 0;
  pass.lanes = pass.parts = 1;
  if (class_.form == Form::tiles) {
    pass.length = pass.span = int64_t{1} << class_.tile_bits;
    pass.lanes = group;
    pass.threads = tiles_ * group;
    pass.target = -1;
    return;
  }
  if (class_.form == Form::ordered) {
    const int64_t steps = batch_work_ / element_work_ / kConcurrentThreads;
    pass.span =
        std::min<int64_t>(std::max(steps, least_run_), pass.length - pass.begin);
    pass.threads = pass.kept;
    pass.target = pass.begin + pass.span < pass.length ? 0 : -1;
    return;
  }
  if (class_.form == Form::rows) {
    const uint64_t wanted =
        std::max<int64_t>(divide_up(pass.length, kLeastShare),
                          std::min<int64_t>(pass.length, kSimdWidth));
    pass.lanes = std::bit_ceil(std::min<uint64_t>(wanted, group));
  }
  const int64_t run = std::bit_floor<uint64_t>(std::clamp<int64_t>(
      pass.kept * pass.length / kEnoughThreads, least_run_, msl::kLongestRun));
  pass.span = pass.lanes * run;
  pass.parts = divide_up(pass.length, pass.span);
  pass.threads = pass.kept * pass.parts * pass.lanes;
  const int64_t free = pass.source < 0 ? 0 : pass.source + pass.kept * pass.length;
  pass.target = pass.parts > 1 ? free : -1;
}

msl::Grid Geometry::first_pass(int64_t group) const {
  msl::Grid pass = whole_;
  divide(pass, group);
  return pass;
}

std::optional<msl::Grid> Geometry::next_pass(msl::Grid pass, int64_t group) const {
  if (pass.target < 0) return std::nullopt;
  pass.source = pass.target;
  if (class_.form == Form::ordered) {
    pass.begin += pass.span;
  } else {
    pass.length = pass.parts;
  }
  divide(pass, group);
  return pass;
}

int64_t Geometry::scratch_totals(int64_t group) const {
  int64_t totals = 0;
  for (msl::Grid pass = first_pass(group); pass.target >= 0;
       pass = *next_pass(pass, group)) {
    totals = pass.target + pass.kept * pass.parts;
    if (class_.form == Form::ordered) break;
  }
  return totals;
}

int64_t Geometry::thread_work(const msl::Grid& pass) const {
  return element_work_ * divide_up(std::min(pass.span, pass.length), pass.lanes);
}

int64_t Geometry::dispatch_work(const msl::Grid& pass, int64_t threads) const {
  // One thread's pass may be as long as a whole command buffer should be.
  if (class_.form == Form::ordered) threads = std::max(threads, kConcurrentThreads);
  return threads * thread_work(pass);
}

int64_t Geometry::dispatch_threads(const msl::Grid& pass, int64_t group) const {
  return affordable_groups(batch_work_, group, thread_work(pass)) * group;
}

}  // namespace cx::metal
