#include "cxarray/backend/metal/fft.h"

#include "cxarray/core/error.h"

namespace cx::metal {

std::string fft_lacks(const Kernel& kernel) {
  return format("there is no Metal kernel for {}", kernel.label());
}

std::shared_ptr<const Executable> compile_fft(const Kernel& kernel) {
  fail<RuntimeError>("{}: there is no kernel for this.", kernel.label());
}

}  // namespace cx::metal
