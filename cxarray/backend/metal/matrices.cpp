#include "cxarray/backend/metal/matrices.h"

#include <algorithm>

#include "cxarray/backend/metal/prelude.h"

namespace cx::metal {
namespace {

constexpr size_t kAxisWords = 1 + msl::kOperands;

constexpr std::string_view kSource = R"(namespace cx {
namespace msl {

{}
}  // namespace msl
}  // namespace cx

[[kernel]] void {}(
    constant long* words [[buffer(0)]],
    const device uchar* first [[buffer(1)]],
    const device uchar* second [[buffer(2)]],
    device uchar* output [[buffer(3)]],
    device uchar* scratch [[buffer(4)]],
    uint group [[threadgroup_position_in_grid]],
    uint threads [[threads_per_threadgroup]],
    uint simd_group [[simdgroup_index_in_threadgroup]],
    uint simd_lane [[thread_index_in_simdgroup]]) {
  using namespace cx::msl;
  const MatrixThread self = {
      words, first, second, output, group, simd_group * kSimdLanes + simd_lane, threads};{}}
)";

class MatrixTask final : public GpuTask {
 public:
  MatrixTask(Gpu& gpu, const MatrixGeometry& geometry, std::vector<MatrixPass> passes,
             int64_t scratch_bytes, const Arguments& arguments)
      : GpuTask(gpu),
        batch_work_(geometry.batch_work),
        matrices_(geometry.matrices),
        passes_(std::move(passes)),
        words_(msl::kBatchAxesStart) {
    words_.insert(words_.end(), geometry.axes.begin(), geometry.axes.end());
    for (size_t i = 0; i < geometry.operands.size(); ++i) {
      const auto [slot, shift] = bind(arguments.inputs[geometry.operands[i].input],
                                      geometry.extents[i], Use::read);
      slots_.push_back(slot);
      matrices_.offsets[i] += shift;
    }
    // A slot that the kernel will not touch must still be filled.
    if (slots_.size() < msl::kOperands) slots_.push_back(slots_[0]);
    const auto [slot, shift] = bind(arguments.outputs[0], geometry.output, Use::write);
    slots_.push_back(slot);
    matrices_.output += shift;
    slots_.push_back(scratch_bytes != 0 ? scratch(scratch_bytes) : slot);
  }

 private:
  bool queue_next() override {
    const MatrixPass& pass = passes_[done_];
    const int64_t affordable =
        affordable_groups(batch_work_, pass.threads, pass.thread_work);
    const int64_t groups =
        std::min<int64_t>(pass.groups - matrices_.first_group, affordable);
    std::memcpy(words_.data(), &matrices_, sizeof matrices_);
    std::ranges::copy(pass.words, &words_[msl::kMatrixPassStart]);
    enqueue({.pipeline = pass.pipeline,
             .constants = std::as_bytes(std::span(words_)),
             .buffers = slots_,
             .groups = groups,
             .threads = pass.threads,
             .work = groups * pass.threads * pass.thread_work,
             .after = {}});
    matrices_.first_group += groups;
    if (matrices_.first_group < pass.groups) return false;
    matrices_.first_group = 0;
    return ++done_ == passes_.size();
  }

  int64_t batch_work_;
  msl::Matrices matrices_;
  std::vector<MatrixPass> passes_;
  size_t done_ = 0;
  std::vector<int64_t> words_;
  std::vector<Slot> slots_;
};

}  // namespace

MatrixGeometry::MatrixGeometry(const Kernel& kernel, std::span<const Operand> views,
                               int64_t output_bytes)
    : aligned(kernel.aligned),
      batch_work(tuning.gpu_batch_work),
      operands(views.begin(), views.end()),
      output{kernel.outputs[0].offset, kernel.outputs[0].offset + output_bytes, 1} {
  const Shape& domain = kernel.domain;
  const size_t batch_rank = domain.size() - 3;
  matrices.output = output.begin;
  reach(output_bytes);
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    const Access& access = kernel.inputs[operand.input];
    extents.push_back(
        extent_of(access, domain, size_of(kernel.input_types[operand.input])));
    reach(extents[i].end - extents[i].begin);
    matrices.offsets[i] = access.offset;
    matrices.row_steps[i] = access.strides[batch_rank + operand.row_axis];
    matrices.column_steps[i] = access.strides[batch_rank + operand.column_axis];
    matrices.conjugates[i] = operand.conjugates;
  }

  // Each axis but one costs a division, so those that continue another join it.
  matrices.count = 1;
  for (size_t axis = batch_rank; axis-- > 0;) {
    std::array<int64_t, kAxisWords> next{domain[axis]};
    for (size_t i = 0; i < operands.size(); ++i) {
      next[1 + i] = kernel.inputs[operands[i].input].strides[axis];
    }
    matrices.count *= domain[axis];
    int64_t* last = axes.empty() ? nullptr : &axes[axes.size() - kAxisWords];
    if (last && next[1] == last[0] * last[1] && next[2] == last[0] * last[2]) {
      last[0] *= domain[axis];
    } else {
      axes.insert(axes.end(), next.begin(), next.end());
      ++matrices.rank;
    }
  }
}

std::string write_matrix_source(std::string_view file, std::string_view definitions,
                                std::string_view entry, std::string_view body) {
  return prelude({&file, 1}) + format(kSource, definitions, entry, body);
}

std::unique_ptr<Task> start_passes(Gpu& gpu, const MatrixGeometry& geometry,
                                   std::vector<MatrixPass> passes,
                                   int64_t scratch_bytes, const Arguments& arguments) {
  return std::make_unique<MatrixTask>(gpu, geometry, std::move(passes), scratch_bytes,
                                      arguments);
}

}  // namespace cx::metal
