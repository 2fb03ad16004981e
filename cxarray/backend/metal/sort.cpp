#include "cxarray/backend/metal/sort.h"

#include "cxarray/core/error.h"

namespace cx::metal {

std::shared_ptr<const Executable> compile_sort(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no Metal kernel for this.", kernel.label());
}

}  // namespace cx::metal
