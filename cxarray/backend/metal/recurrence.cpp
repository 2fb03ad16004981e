#include "cxarray/backend/metal/recurrence.h"

#include "cxarray/core/error.h"

namespace cx::metal {

std::string recurrence_lacks(const Kernel& kernel) {
  return format("there is no Metal kernel for {}", kernel.label());
}

std::shared_ptr<const Executable> compile_recurrence(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no kernel for this.", kernel.label());
}

}  // namespace cx::metal
