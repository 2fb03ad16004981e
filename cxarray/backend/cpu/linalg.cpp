#include "cxarray/backend/cpu/linalg.h"

#include "cxarray/core/error.h"

namespace cx::cpu {

std::shared_ptr<const Executable> compile_linalg(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no kernel for this.", kernel.label());
}

}  // namespace cx::cpu
