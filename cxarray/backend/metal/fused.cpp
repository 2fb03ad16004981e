#include "cxarray/backend/metal/fused.h"

#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/program_task.h"
#include "cxarray/backend/metal/sizing.h"
#include "cxarray/backend/metal/source.h"

namespace cx::metal {
namespace {

class FusedTask final : public ProgramTask {
 public:
  FusedTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
            const Geometry& geometry, int64_t totals_bytes, const Arguments& arguments)
      : ProgramTask(gpu, std::move(pipeline), geometry, arguments, Use::write),
        pass_(geometry.first_pass(group_)) {
    if (const int64_t totals = geometry.scratch_totals(group_)) {
      slots_.push_back(scratch(totals * totals_bytes));
    } else if (totals_bytes != 0) {
      // The kernel will not touch it, but Metal wants the slot bound.
      slots_.push_back({slots_.back().mapping, 0});
    }
  }

 private:
  bool queue_next() override {
    if (!continue_pass(pass_)) return false;
    const std::optional<msl::Grid> next = geometry_.next_pass(pass_, group_);
    if (next) pass_ = *next;
    return !next;
  }

  msl::Grid pass_;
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
  int64_t largest_scratch() const override {
    return geometry_.scratch_totals(group_threads(*variants_[0]->pipeline())) *
           totals_bytes_;
  }

  Geometry geometry_;
  int64_t totals_bytes_;
};

}  // namespace

std::shared_ptr<const Executable> compile_fused(const Kernel& kernel) {
  return std::make_shared<Fused>(kernel);
}

}  // namespace cx::metal
