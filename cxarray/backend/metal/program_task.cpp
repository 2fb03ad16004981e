#include "cxarray/backend/metal/program_task.h"

#include <algorithm>
#include <cstring>

#include "cxarray/backend/metal/sizing.h"

namespace cx::metal {

ProgramTask::ProgramTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
                         const Geometry& geometry, const Arguments& arguments, Use use,
                         size_t own_scalars)
    : GpuTask(gpu),
      geometry_(geometry),
      group_(group_threads(*pipeline)),
      pipeline_(std::move(pipeline)),
      words_(msl::kGridWords + 2 * arguments.scalars.size()) {
  for (size_t i = 0; i < arguments.scalars.size(); ++i) {
    std::memcpy(&words_[msl::kGridWords + 2 * i], &arguments.scalars[i],
                sizeof(Scalar));
  }
  const Traversal& traversal = geometry.traversal();
  std::vector<int64_t> offsets;
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    offsets.push_back(bind_next(arguments.inputs[i], traversal.inputs[i], Use::read));
  }
  for (const Access& index : traversal.indices) offsets.push_back(index.offset);
  for (size_t i = 0; i < arguments.outputs.size(); ++i) {
    offsets.push_back(bind_next(arguments.outputs[i], traversal.outputs[i], use));
  }
  own_words_ = words_.size();
  words_.resize(own_words_ + 2 * own_scalars);
  words_.insert(words_.end(), offsets.begin(), offsets.end());
  words_.insert(words_.end(), geometry.axes().begin(), geometry.axes().end());
}

int64_t ProgramTask::bind_next(const Binding& binding, const Access& access, Use use) {
  const size_t index = slots_.size();
  const Extent& extent = geometry_.extents()[index];
  const bool is_table = geometry_.is_table(index);
  const auto [slot, shift] = bind(binding, is_table ? extent_of(binding) : extent, use);
  slots_.push_back(slot);
  if (!is_table) return access.offset + shift;
  // A TableBounds, which follows the scalars.
  words_.push_back(shift + extent.begin);
  words_.push_back(binding.buffer->size() - extent.itemsize);
  return access.offset - extent.begin;
}

void ProgramTask::dispatch(const msl::Grid& pass, int64_t threads) {
  std::memcpy(words_.data(), &pass, sizeof pass);
  enqueue({.pipeline = pipeline_,
           .constants = std::as_bytes(std::span(words_)),
           .buffers = slots_,
           .groups = divide_up(threads, group_),
           .threads = group_,
           .work = geometry_.dispatch_work(pass, threads),
           .after = {}});
}

bool ProgramTask::continue_pass(msl::Grid& pass) {
  const int64_t threads = std::min<int64_t>(pass.threads - pass.first,
                                            geometry_.dispatch_threads(pass, group_));
  dispatch(pass, threads);
  pass.first += threads;
  return pass.first == pass.threads;
}

}  // namespace cx::metal
