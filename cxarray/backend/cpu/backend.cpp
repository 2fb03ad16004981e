#include "cxarray/backend/cpu/backend.h"

#include <limits>

#include "cxarray/backend/cpu/fused.h"
#include "cxarray/backend/cpu/matmul.h"
#include "cxarray/core/cache.h"
#include "cxarray/core/counters.h"

namespace cx::cpu {
namespace {

/// Instructions in all the cached programs, each of which also weighs kProgramWeight.
constexpr int64_t kCachedInstructions = 1 << 16;
constexpr int64_t kProgramWeight = 8;
/// An instruction takes at most two planes, and slots are 16 bits wide.
constexpr int64_t kMostInstructions = 1 << 14;
constexpr int64_t kMostBuffers = 1 << 10;

class CpuBackend final : public Backend {
 public:
  Device device() const override { return Device::cpu; }

  Limits limits() const override {
    return {.buffers = std::min(tuning.kernel_buffers, kMostBuffers),
            .instructions = std::min(tuning.kernel_instructions, kMostInstructions),
            .argument_bytes = std::numeric_limits<int64_t>::max()};
  }

  std::shared_ptr<const Executable> compile(const Kernel& kernel) override {
    if (kernel.family == Kernel::Family::matmul) return compile_matmul(kernel);
    const Program& program = kernel.program;
    const std::string key = program.key();
    if (const auto* code = programs_.find(key)) return compile_fused(kernel, *code);
    ++counters.compiles;
    return compile_fused(
        kernel,
        programs_.insert(key, std::make_shared<Bytecode>(program, instruction_set()),
                         kProgramWeight + std::ssize(program.instructions)));
  }

  void clear_cache() override { programs_.clear(); }

 private:
  Cache<std::shared_ptr<const Bytecode>> programs_{kCachedInstructions};
};

}  // namespace

Backend& backend() {
  // Never destroyed, since a daemon thread may be in a kernel when the process exits.
  static auto& instance = *new CpuBackend;
  return instance;
}

}  // namespace cx::cpu
