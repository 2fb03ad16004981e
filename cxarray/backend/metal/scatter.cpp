#include "cxarray/backend/metal/scatter.h"

#include "cxarray/core/error.h"

namespace cx::metal {

std::string scatter_lacks(const Kernel&) {
  return "there is no Metal kernel for a scatter";
}

std::shared_ptr<const Executable> compile_scatter(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no Metal kernel for this.", kernel.label());
}

}  // namespace cx::metal
