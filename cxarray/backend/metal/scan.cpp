#include "cxarray/backend/metal/scan.h"

#include "cxarray/core/error.h"

namespace cx::metal {

std::string scan_lacks(const Kernel&) { return "there is no Metal kernel for a scan"; }

std::shared_ptr<const Executable> compile_scan(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no Metal kernel for this.", kernel.label());
}

}  // namespace cx::metal
