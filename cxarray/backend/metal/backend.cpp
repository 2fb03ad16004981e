#include "cxarray/backend/metal/backend.h"

#include "cxarray/backend/metal/custom.h"
#include "cxarray/backend/metal/fft.h"
#include "cxarray/backend/metal/fft_tables.h"
#include "cxarray/backend/metal/fused.h"
#include "cxarray/backend/metal/kernels/grid.h"
#include "cxarray/backend/metal/linalg.h"
#include "cxarray/backend/metal/matmul.h"
#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/recurrence.h"
#include "cxarray/backend/metal/scan.h"
#include "cxarray/backend/metal/scatter.h"
#include "cxarray/backend/metal/sort.h"

namespace cx::metal {
namespace {

/// Metal takes long to compile a larger kernel, and it would run out of registers.
constexpr int64_t kMostInstructions = 512;

using Family = Kernel::Family;

class MetalBackend final : public Backend {
 public:
  Limits limits() const override {
    // Two slots take the constants and the scratch, and each axis has its extent. A
    // scatter adds two scalars of its own.
    constexpr int64_t kOwnBytes =
        sizeof(msl::Grid) + kMaxAxes * sizeof(int64_t) + 2 * sizeof(Scalar);
    return {.buffers = std::min(tuning.kernel_buffers, kBufferSlots - 2),
            .instructions = std::min(tuning.kernel_instructions, kMostInstructions),
            .argument_bytes = kConstantBytes - kOwnBytes};
  }

  std::string lacks(const Kernel& kernel) const override {
    switch (kernel.family) {
      case Family::fft:
        return fft_lacks(kernel);
      case Family::linalg:
        return linalg_lacks(kernel);
      case Family::scatter:
        return scatter_lacks(kernel);
      case Family::argreduce:
        return "it finds the positions of extremes only by reductions";
      default:
        return {};
    }
  }

  std::shared_ptr<const Executable> compile(const Kernel& kernel) override {
    switch (kernel.family) {
      case Family::scatter:
        return compile_scatter(kernel);
      case Family::scan:
        return compile_scan(kernel);
      case Family::sort:
      case Family::argsort:
        return compile_sort(kernel);
      case Family::fft:
        return compile_fft(kernel);
      case Family::linalg:
        return compile_linalg(kernel);
      case Family::recurrence:
        return compile_recurrence(kernel);
      case Family::matmul:
        return compile_matmul(kernel);
      case Family::custom:
        return compile_custom(kernel);
      default:
        return compile_fused(kernel);
    }
  }

  void map(const Buffer& buffer) override {
    Gpu& gpu = *Gpu::discover().gpu;
    if (buffer.block()) return void(gpu.map(buffer));
    gpu.check_size(buffer.size());  // A copy will stand in for it.
  }

  void clear_cache() override {
    forget_variants();
    forget_filters();
  }
};

}  // namespace

Backend& backend() {
  // Never destroyed, since a daemon thread may be in a kernel when the process exits.
  static auto& instance = *new MetalBackend;
  return instance;
}

}  // namespace cx::metal
