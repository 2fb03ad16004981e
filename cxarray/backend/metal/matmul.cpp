#include "cxarray/backend/metal/matmul.h"

#include "cxarray/core/error.h"

namespace cx::metal {

std::string matmul_lacks(const Kernel& kernel) {
  return format("there is no Metal kernel for {}", kernel.label());
}

std::shared_ptr<const Executable> compile_matmul(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no kernel for this.", kernel.label());
}

}  // namespace cx::metal
