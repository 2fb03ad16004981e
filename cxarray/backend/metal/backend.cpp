#include "cxarray/backend/metal/backend.h"

#include "cxarray/backend/metal/fused.h"
#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/source.h"

namespace cx::metal {
namespace {

/// Metal takes long to compile a larger kernel, and it would run out of registers.
constexpr int64_t kMostInstructions = 512;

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

  std::string lacks(const Kernel& kernel) const override {
    if (kernel.family == Kernel::Family::fused) return {};
    return format("there is no Metal kernel for this {}", kernel.label());
  }

  std::shared_ptr<const Executable> compile(const Kernel& kernel) override {
    return compile_fused(kernel);
  }

  void map(const Buffer& buffer) override {
    Gpu& gpu = *Gpu::discover().gpu;
    if (buffer.block()) return void(gpu.map(buffer));
    gpu.check_size(buffer.size());  // A copy will stand in for it.
  }

  std::string source(const Kernel& kernel) const override {
    return write_source(kernel.program, Geometry(kernel).layout_class());
  }

  void clear_cache() override { forget_variants(); }
};

}  // namespace

Backend& backend() {
  // Never destroyed, since a daemon thread may be in a kernel when the process exits.
  static auto& instance = *new MetalBackend;
  return instance;
}

}  // namespace cx::metal
