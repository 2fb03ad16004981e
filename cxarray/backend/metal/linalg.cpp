#include "cxarray/backend/metal/linalg.h"

#include "cxarray/core/error.h"

namespace cx::metal {

std::string linalg_lacks(const Kernel& kernel) {
  return format("there is no Metal kernel for {}", kernel.label());
}

std::shared_ptr<const Executable> compile_linalg(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no kernel for this.", kernel.label());
}

}  // namespace cx::metal
