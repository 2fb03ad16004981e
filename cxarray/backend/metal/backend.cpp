#include "cxarray/backend/metal/backend.h"

#include <atomic>
#include <mutex>

#include "cxarray/backend/metal/source.h"
#include "cxarray/backend/metal/task.h"
#include "cxarray/core/cache.h"
#include "cxarray/core/counters.h"

namespace cx::metal {
namespace {

/// Instructions in all the cached pipelines, each of which also weighs kPipelineWeight.
constexpr int64_t kCachedInstructions = 1 << 17;
constexpr int64_t kPipelineWeight = 64;
/// Metal takes long to compile a larger kernel, and it would run out of registers.
constexpr int64_t kMostInstructions = 512;

/// A pipeline, which is compiled when it is first needed.
class Variant {
 public:
  Variant(Program program, LayoutClass layout)
      : program_(std::move(program)), layout_(layout) {}

  [[nodiscard]] bool is_settled() const { return settled_; }
  [[nodiscard]] const Program& program() const { return program_; }
  /// Once it is settled, there is either a pipeline or a refusal.
  [[nodiscard]] const std::shared_ptr<const Pipeline>& pipeline() const {
    return pipeline_;
  }
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

  void settle(Gpu& gpu) {
    const std::lock_guard lock(mutex_);
    if (settled_) return;
    try {
      pipeline_ = gpu.compile(write_source(program_, layout_), kEntryName);
    } catch (const CompileError& error) {
      refusal_ = error.what();
    }
    settled_ = true;
  }

 private:
  Program program_;
  LayoutClass layout_;
  std::mutex mutex_;
  std::atomic<bool> settled_ = false;
  std::shared_ptr<const Pipeline> pipeline_;
  std::string refusal_;
};

class Fused final : public Executable {
 public:
  Fused(Geometry geometry, std::shared_ptr<Variant> variant)
      : gpu_(*Gpu::discover().gpu),
        geometry_(std::move(geometry)),
        variant_(std::move(variant)) {}

  bool is_prepared() const override { return variant_->is_settled(); }
  void prepare() const override { variant_->settle(gpu_); }
  std::string_view refusal() const override { return variant_->refusal(); }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    return start_task(gpu_, variant_->pipeline(), geometry_,
                      totals_bytes(variant_->program()), arguments);
  }

 private:
  Gpu& gpu_;
  Geometry geometry_;
  std::shared_ptr<Variant> variant_;
};

class MetalBackend final : public Backend {
 public:
  Device device() const override { return Device::gpu; }

  Limits limits() const override {
    // Two slots take the constants and the scratch, and each axis has its extent.
    constexpr int64_t kOwnBytes = sizeof(msl::Grid) + kMaxAxes * sizeof(int64_t);
    return {.buffers = std::min(tuning.kernel_buffers, kBufferSlots - 2),
            .instructions = std::min(tuning.kernel_instructions, kMostInstructions),
            .argument_bytes = kConstantBytes - kOwnBytes};
  }

  std::shared_ptr<const Executable> compile(const Kernel& kernel) override {
    Geometry geometry(kernel);
    const LayoutClass layout = geometry.layout_class();
    const Program& program = kernel.program;
    std::string key = program.key();
    key.append(reinterpret_cast<const char*>(&layout), sizeof layout);
    const std::shared_ptr<Variant>* variant = variants_.find(key);
    if (!variant) {
      ++counters.compiles;
      variant = &variants_.insert(key, std::make_shared<Variant>(program, layout),
                                  kPipelineWeight + std::ssize(program.instructions));
    }
    return std::make_shared<Fused>(std::move(geometry), *variant);
  }

  void map(const Buffer& buffer) override {
    Gpu& gpu = *Gpu::discover().gpu;
    if (buffer.block()) return void(gpu.map(buffer));
    gpu.check_size(buffer.size());  // A copy will stand in for it.
  }

  std::string source(const Kernel& kernel) const override {
    return write_source(kernel.program, Geometry(kernel).layout_class());
  }

  void clear_cache() override { variants_.clear(); }

 private:
  Cache<std::shared_ptr<Variant>> variants_{kCachedInstructions};
};

}  // namespace

Backend& backend() {
  // Never destroyed, since a daemon thread may be in a kernel when the process exits.
  static auto& instance = *new MetalBackend;
  return instance;
}

}  // namespace cx::metal
