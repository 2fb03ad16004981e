#include "cxarray/backend/cpu/backend.h"

#include <limits>

#include "cxarray/backend/cpu/argreduce/argreduce.h"
#include "cxarray/backend/cpu/fft/fft.h"
#include "cxarray/backend/cpu/fused/fused.h"
#include "cxarray/backend/cpu/indexing/gather.h"
#include "cxarray/backend/cpu/indexing/scatter.h"
#include "cxarray/backend/cpu/linalg/linalg.h"
#include "cxarray/backend/cpu/matmul/matmul.h"
#include "cxarray/backend/cpu/recurrence/recurrence.h"
#include "cxarray/backend/cpu/scan/scan.h"
#include "cxarray/backend/cpu/sort/sort.h"
#include "cxarray/core/cache.h"
#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"

namespace cx::cpu {
namespace {

/// Instructions in all the cached programs, each of which also weighs kProgramWeight.
constexpr int64_t kCachedInstructions = 1 << 16;
constexpr int64_t kProgramWeight = 8;
/// An instruction takes at most three planes, and slots are 16 bits wide.
constexpr int64_t kMostInstructions = 1 << 14;
constexpr int64_t kMostBuffers = 1 << 10;

class CpuBackend final : public Backend {
 public:
  Limits limits() const override {
    return {.buffers = std::min(tuning.kernel_buffers, kMostBuffers),
            .instructions = std::min(tuning.kernel_instructions, kMostInstructions),
            .argument_bytes = std::numeric_limits<int64_t>::max()};
  }

  std::shared_ptr<const Executable> compile(const Kernel& kernel) override {
    const auto lower = [this](const Program& program, Pairing pairing) {
      return bytecode_for(program, pairing);
    };
    switch (kernel.family) {
      case Kernel::Family::fused:
        if (only_gathers(kernel)) return compile_gather(kernel, lower);
        return compile_fused(kernel, lower);
      case Kernel::Family::matmul:
        return compile_matmul(kernel);
      case Kernel::Family::scatter:
        return compile_scatter(kernel, lower);
      case Kernel::Family::scan:
        return compile_scan(kernel);
      case Kernel::Family::sort:
      case Kernel::Family::argsort:
        return compile_sort(kernel);
      case Kernel::Family::argreduce:
        return compile_argreduce(kernel);
      case Kernel::Family::fft:
        return compile_fft(kernel);
      case Kernel::Family::linalg:
        return compile_linalg(kernel);
      case Kernel::Family::recurrence:
        return compile_recurrence(kernel);
      default:
        fail<RuntimeError>("{}: the CPU has no kernel for this.", kernel.label());
    }
  }

  void clear_cache() override { programs_.clear(); }

 private:
  std::shared_ptr<const Bytecode> bytecode_for(const Program& program,
                                               Pairing pairing) {
    const std::string key = program.key() + static_cast<char>(pairing);
    if (const auto* code = programs_.find(key)) return *code;
    // Any other pairing is asked for after this one, as an alternative to it.
    counters.compiles += pairing == Pairing::none;
    return programs_.insert(
        key, std::make_shared<Bytecode>(program, instruction_set(), pairing),
        kProgramWeight + std::ssize(program.instructions));
  }

  Cache<std::shared_ptr<const Bytecode>> programs_{kCachedInstructions};
};

}  // namespace

Backend& backend() {
  // Never destroyed, since a daemon thread may be in a kernel when the process exits.
  static auto& instance = *new CpuBackend;
  return instance;
}

}  // namespace cx::cpu
