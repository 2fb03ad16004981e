#include "cxarray/backend/metal/fused.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/source.h"

namespace cx::metal {
namespace {

class FusedTask final : public GpuTask {
 public:
  FusedTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
            const Geometry& geometry, int64_t totals_bytes, const Arguments& arguments)
      : GpuTask(gpu),
        pipeline_(std::move(pipeline)),
        geometry_(geometry),
        group_(std::bit_floor<uint64_t>(
            std::min<int64_t>(pipeline_->max_threads(), msl::kGroupThreads))),
        pass_(geometry.first_pass(group_)),
        words_(msl::kGridWords + 2 * arguments.scalars.size()) {
    for (size_t i = 0; i < arguments.scalars.size(); ++i) {
      std::memcpy(&words_[msl::kGridWords + 2 * i], &arguments.scalars[i],
                  sizeof(Scalar));
    }
    const Traversal& traversal = geometry.traversal();
    for (size_t i = 0; i < arguments.inputs.size(); ++i) {
      bind_next(arguments.inputs[i], traversal.inputs[i], Use::read);
    }
    for (const Access& index : traversal.indices) offsets_.push_back(index.offset);
    for (size_t i = 0; i < arguments.outputs.size(); ++i) {
      bind_next(arguments.outputs[i], traversal.outputs[i], Use::write);
    }
    words_.insert(words_.end(), offsets_.begin(), offsets_.end());
    words_.insert(words_.end(), geometry.axes().begin(), geometry.axes().end());

    if (const int64_t totals = geometry.scratch_totals(group_)) {
      slots_.push_back(scratch(totals * totals_bytes));
    } else if (totals_bytes != 0) {
      // The kernel will not touch it, but Metal wants the slot bound.
      slots_.push_back({slots_.back().mapping, 0});
    }
  }

 private:
  void bind_next(const Binding& binding, const Access& access, Use use) {
    const size_t index = slots_.size();
    const Extent& extent = geometry_.extents()[index];
    const bool is_table = geometry_.is_table(index);
    const auto [slot, shift] =
        bind(binding, is_table ? extent_of(binding) : extent, use);
    slots_.push_back(slot);
    offsets_.push_back(access.offset + (is_table ? -extent.begin : shift));
    if (!is_table) return;
    // A TableBounds, which follows the scalars.
    words_.push_back(shift + extent.begin);
    words_.push_back(binding.buffer->size() - extent.itemsize);
  }

  bool queue_next() override {
    const int64_t threads = std::min<int64_t>(
        pass_.threads - pass_.first, geometry_.dispatch_threads(pass_, group_));
    std::memcpy(words_.data(), &pass_, sizeof pass_);
    enqueue({.pipeline = pipeline_,
             .constants = std::as_bytes(std::span(words_)),
             .buffers = slots_,
             .groups = divide_up(threads, group_),
             .threads = group_,
             .work = threads * geometry_.thread_work(pass_),
             .after = {}});
    pass_.first += threads;
    if (pass_.first < pass_.threads) return false;
    const std::optional<msl::Grid> next = geometry_.next_pass(pass_, group_);
    if (next) pass_ = *next;
    return !next;
  }

  std::shared_ptr<const Pipeline> pipeline_;
  const Geometry& geometry_;
  int64_t group_;
  msl::Grid pass_;
  std::vector<int64_t> words_;
  std::vector<int64_t> offsets_;
  std::vector<Slot> slots_;
};

class Fused final : public GpuExecutable {
 public:
  explicit Fused(const Kernel& kernel)
      : geometry_(kernel), totals_bytes_(totals_bytes(kernel.program)) {
    const LayoutClass layout = geometry_.layout_class();
    const Program& program = kernel.program;
    std::string key = program.key();
    key.append(reinterpret_cast<const char*>(&layout), sizeof layout);
    variants_.push_back(find_variant(kEntryName, std::move(key),
                                     std::ssize(program.instructions),
                                     [=] { return write_source(program, layout); }));
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    return std::make_unique<FusedTask>(gpu_, variants_[0]->pipeline(), geometry_,
                                       totals_bytes_, arguments);
  }

 private:
  Geometry geometry_;
  int64_t totals_bytes_;
};

}  // namespace

std::shared_ptr<const Executable> compile_fused(const Kernel& kernel) {
  return std::make_shared<Fused>(kernel);
}

}  // namespace cx::metal
