#include "cxarray/runtime/devices.h"

#include "cxarray/backend/cpu/backend.h"
#include "cxarray/core/error.h"

namespace cx {

void require_device(Device device) {
  if (device != Device::gpu) return;
  fail<RuntimeError>(
      "The device 'gpu' is not available: this build has only the CPU backend. Use "
      "'cpu' or 'auto'.");
}

Backend& backend_for(const Kernel& /*kernel*/, Device device) {
  require_device(device == Device::automatic ? options().device : device);
  return cpu::backend();
}

Limits common_limits() { return cpu::backend().limits(); }

void clear_compiled_kernels() { cpu::backend().clear_cache(); }

}  // namespace cx
