#include "cxarray/backend/cpu/fft.h"

#include "cxarray/core/error.h"

namespace cx::cpu {

std::shared_ptr<const Executable> compile_fft(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no kernel for this.", kernel.label());
}

}  // namespace cx::cpu
