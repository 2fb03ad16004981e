#include "cxarray/backend/metal/scatter.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cxarray/backend/metal/kernels/round.h"
#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/program_task.h"
#include "cxarray/backend/metal/scatter_source.h"

namespace cx::metal {
namespace {

// In fused additions. Both allow for updates that all meet at one element, since the
// watchdog does not care that this is rare.
constexpr int64_t kAtomicWork = 32;
constexpr int64_t kRetryWork = 2048;

/// A word for each element of the target is the quicker form of an assignment's
/// scratch, but is allowed only so many for each update, and in all.
constexpr int64_t kDirectWordsPerUpdate = 4;
constexpr int64_t kMostDirectWords = 1 << 26;
/// The updates in a round that uses a hash table, each of which takes 16 bytes.
constexpr int64_t kMostHashed = 1 << 22;

static_assert(sizeof(msl::Round) == sizeof(Scalar));

/// At least half of them stay empty.
int64_t buckets_for(int64_t updates) { return std::bit_ceil<uint64_t>(2 * updates); }

/// Takes the updates in rounds, in C order, so that a later round overwrites an earlier
/// one and a rank within a round fits a word.
class AssignTask final : public ProgramTask {
 public:
  AssignTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
             const Geometry& geometry, const Arguments& arguments)
      : ProgramTask(gpu, std::move(pipeline), geometry, arguments, Use::update, 1),
        pass_(geometry.first_pass(group_)),
        updates_(pass_.threads),
        round_updates_(std::min(updates_, geometry.dispatch_threads(pass_, group_))) {
    const int64_t elements =
        arguments.outputs[0].buffer->size() / geometry.extents().back().itemsize;
    is_hashed_ =
        elements > kMostDirectWords || elements / kDirectWordsPerUpdate > updates_;
    if (is_hashed_) round_updates_ = std::min(round_updates_, kMostHashed);
    const int64_t words =
        is_hashed_ ? buckets_for(round_updates_) + 2 * round_updates_ : elements;
    slots_.push_back(scratch(words * sizeof(uint32_t)));
  }

 private:
  bool queue_next() override {
    const int64_t threads = std::min(updates_ - pass_.first, round_updates_);
    const msl::Round round{phase_, is_hashed_ ? buckets_for(threads) : 0};
    std::memcpy(own_scalars(), &round, sizeof round);
    pass_.threads = pass_.first + threads;
    dispatch(pass_, threads);
    if (phase_++ != msl::kWritePhase) return false;
    phase_ = msl::kClearPhase;
    pass_.first += threads;
    return pass_.first == updates_;
  }

  msl::Grid pass_;
  int64_t updates_;
  int64_t round_updates_;
  bool is_hashed_;
  int phase_ = msl::kClearPhase;
};

class CombineTask final : public ProgramTask {
 public:
  CombineTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
              const Geometry& geometry, const Combiner& combiner,
              const Arguments& arguments)
      : ProgramTask(gpu, std::move(pipeline), geometry, arguments, Use::update),
        pass_(geometry.first_pass(group_)) {
    // The planner leaves no room for them in the constants, but it does leave a slot.
    const auto scalars = std::as_bytes(std::span(combiner.scalars));
    if (scalars.empty()) return;
    const Binding binding{Buffer::allocate(std::ssize(scalars))};
    std::ranges::copy(scalars, binding.buffer->host());
    slots_.push_back(bind(binding, extent_of(binding), Use::read).slot);
  }

 private:
  bool queue_next() override { return continue_pass(pass_); }

  msl::Grid pass_;
};

int64_t update_work(const Kernel& kernel) {
  const Combiner* combiner = kernel.combiner();
  if (!combiner || !native_atomic(*combiner, kernel.type).empty()) return kAtomicWork;
  return kRetryWork + element_work(combiner->program);
}

class Scatter final : public GpuExecutable {
 public:
  explicit Scatter(const Kernel& kernel)
      : geometry_(kernel, update_work(kernel)),
        combiner_(std::static_pointer_cast<const Combiner>(kernel.attachment)) {
    const LayoutClass layout = geometry_.layout_class();
    const Program& program = kernel.program;
    std::string key = program.key();
    key.insert(0, format("{} {} ", key.size(), int(kernel.type)));
    key.append(reinterpret_cast<const char*>(&layout), sizeof layout);
    int64_t instructions = std::ssize(program.instructions);
    if (combiner_) {
      key += combiner_->program.key();
      instructions += std::ssize(combiner_->program.instructions);
    }
    variants_.push_back(find_variant(
        kScatterEntryName, std::move(key), instructions,
        [program, layout, type = kernel.type, combiner = combiner_] {
          return write_scatter_source(program, layout, type, combiner.get());
        }));
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    const auto& pipeline = variants_[0]->pipeline();
    if (!combiner_)
      return std::make_unique<AssignTask>(gpu_, pipeline, geometry_, arguments);
    return std::make_unique<CombineTask>(gpu_, pipeline, geometry_, *combiner_,
                                         arguments);
  }

 private:
  Geometry geometry_;
  std::shared_ptr<const Combiner> combiner_;
};

}  // namespace

std::string scatter_lacks(const Kernel& kernel) {
  const Combiner* combiner = kernel.combiner();
  if (!combiner) return {};
  if (!combiner->reorderable) {
    return "the updates of an element must be applied in order, which Metal's atomics "
           "cannot do";
  }
  const int64_t itemsize = size_of(kernel.type);
  if (itemsize > 4 && native_atomic(*combiner, kernel.type).empty()) {
    return format("Metal has no atomic for this update of {}-byte elements", itemsize);
  }
  if (!kernel.aligned && itemsize > 1) {
    return "Metal's atomics need arrays whose elements are aligned";
  }
  return {};
}

std::shared_ptr<const Executable> compile_scatter(const Kernel& kernel) {
  return std::make_shared<Scatter>(kernel);
}

}  // namespace cx::metal
