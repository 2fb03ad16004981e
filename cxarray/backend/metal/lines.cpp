#include "cxarray/backend/metal/lines.h"

#include <algorithm>
#include <bit>

namespace cx::metal {

LineGeometry::LineGeometry(const Kernel& kernel, Type result, Type keys)
    : aligned(kernel.aligned),
      batch_work(tuning.gpu_batch_work),
      accesses{kernel.inputs[0], kernel.outputs[0]} {
  const Shape& domain = kernel.domain;
  const size_t along = std::countr_zero(kernel.reduced);
  lines.length = length = domain[along];
  count = cx::count(domain) / length;

  if (kernel.inputs.size() > 1) accesses.push_back(kernel.inputs[1]);
  const Type types[] = {kernel.type, result, keys};
  int64_t largest = count * length;
  for (size_t i = 0; i < accesses.size(); ++i) {
    extents.push_back(extent_of(accesses[i], domain, size_of(types[i])));
    largest = std::max(largest, extents[i].end - extents[i].begin);
    lines.steps[i] = accesses[i].strides[along];
  }
  wide = needs_wide_index(largest);

  for (size_t axis = domain.size(); axis-- > 0;) {
    if (axis == along) continue;
    if (axis > along) inner *= domain[axis];
    ++lines.rank;
    axes.push_back(domain[axis]);
    for (size_t i = 0; i < msl::kLineArrays; ++i) {
      axes.push_back(i < accesses.size() ? accesses[i].strides[axis] : 0);
    }
  }
}

LineTask::LineTask(Gpu& gpu, const LineGeometry& geometry, const Arguments& arguments)
    : GpuTask(gpu),
      geometry_(geometry),
      lines_(geometry.lines),
      words_(msl::kAxesStart) {
  words_.insert(words_.end(), geometry.axes.begin(), geometry.axes.end());
  for (size_t i = 0; i < geometry.accesses.size(); ++i) {
    const bool writes = i == msl::kOutput;
    const auto [slot, shift] =
        bind(writes ? arguments.outputs[0] : arguments.inputs[i == msl::kKeys],
             geometry.extents[i], writes ? Use::write : Use::read);
    slots_.push_back(slot);
    lines_.offsets[i] = geometry.accesses[i].offset + shift;
  }
}

void LineTask::add_scratch(int64_t nbytes) {
  slots_.push_back(nbytes != 0 ? scratch(nbytes)
                               : Slot{slots_[msl::kOutput].mapping, 0});
}

bool LineTask::queue_next() {
  const int64_t group = group_threads(*launch_.pipeline);
  const int64_t affordable =
      affordable_groups(geometry_.batch_work, group, launch_.thread_work) * group;
  const int64_t threads = std::min<int64_t>(lines_.threads - lines_.first, affordable);
  std::memcpy(words_.data(), &lines_, sizeof lines_);
  enqueue({.pipeline = launch_.pipeline,
           .constants = std::as_bytes(std::span(words_)),
           .buffers = slots_,
           .groups = divide_up(threads, group),
           .threads = group,
           .work = std::max(threads, std::min(launch_.least_threads, affordable)) *
                   launch_.thread_work,
           .after = {}});
  lines_.first += threads;
  return lines_.first == lines_.threads && !begin_next();
}

}  // namespace cx::metal
