#include "cxarray/backend/metal/geometry.h"

#include <algorithm>
#include <bit>

#include "cxarray/core/options.h"
#include "cxarray/plan/access.h"

namespace cx::metal {
namespace {

/// A shorter run of neighbouring elements is left to one thread.
constexpr int64_t kShortRow = 16;
/// A team grows only while each of its threads has about this many elements.
constexpr int64_t kLeastShare = 4;
/// With this many threads the GPU is full, and more would only make partial totals.
constexpr int64_t kEnoughThreads = 1 << 18;
/// A dispatch with fewer threads takes as long as if it had this many.
constexpr int64_t kConcurrentThreads = 1 << 14;
/// Positions in a grid have 32 bits.
constexpr int64_t kMostThreads = int64_t{1} << 31;
/// How many times dearer an operation is on float64, which the GPU has to emulate.
constexpr int64_t kDoubleWork = 32;

Form form_of(const Kernel& kernel) {
  if (kernel.reduced == 0) return Form::map;
  if (kernel.is_ordered()) return Form::ordered;
  return reduced_run(kernel) < kShortRow ? Form::columns : Form::rows;
}

}  // namespace

int64_t element_work(const Program& program) {
  const bool emulates = std::ranges::any_of(
      program.instructions,
      [](const Instruction& each) { return real_of(each.type) == Type::float64; });
  return std::max<int64_t>(program.work(), 1) *
         (emulates && !program.only_copies() ? kDoubleWork : 1);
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

  // Each array is bound where its extent begins, so its offset does not count.
  int64_t largest = count(domain);
  for (const Extent& extent : extents_) {
    largest = std::max(largest, extent.end - extent.begin);
  }
  for (const Access& index : traversal_.indices) {
    largest = std::max(largest, extent_of(index, domain, 1).end);
  }
  class_.form = form_of(kernel);
  class_.wide = largest >= std::min(tuning.gpu_index_limit, kMostThreads);
  class_.aligned = kernel.aligned;
  traversal_.for_each_access(
      [&](const Access& access) { class_.rolled |= !access.wraps.empty(); });
  describe_axes();
}

void Geometry::describe_axes() {
  const Shape& domain = traversal_.domain;
  whole_.kept = whole_.length = 1;
  whole_.source = -1;
  for (const bool reducing : {false, true}) {
    for (size_t axis = domain.size(); axis-- > 0;) {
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
  if (class_.form == Form::ordered) {
    const int64_t steps = batch_work_ / element_work_ / kConcurrentThreads;
    pass.span =
        std::min<int64_t>(std::max(steps, least_run_), pass.length - pass.begin);
    pass.threads = pass.kept;
    pass.target = pass.begin + pass.span < pass.length ? 0 : -1;
    return;
  }
  if (class_.form == Form::rows) {
    const uint64_t wanted = divide_up(pass.length, kLeastShare);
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

int64_t Geometry::dispatch_threads(const msl::Grid& pass, int64_t group) const {
  return std::clamp(batch_work_ / thread_work(pass), group, kMostThreads) / group *
         group;
}

}  // namespace cx::metal
