#pragma once

// What a device makes for command buffers to use.

#include "../executor/executor.h"
#include "object.h"

namespace metal_sim::runtime {

/// The name of the kernel with which the host tests a device.
inline constexpr std::string_view kSelfTest = "cx_self_test";

struct Buffer : Instance<Buffer> {
  static const Class& kind();

  std::byte* data = nullptr;
  size_t length = 0;
};

struct Pipeline : Instance<Pipeline> {
  static const Class& kind();

  uint64_t max_threads() { return thread_limit; }
  uint64_t execution_width() {
    return faults.simd_width > 0 ? faults.simd_width : kSimdWidth;
  }

  std::shared_ptr<const Function> function;
  uint64_t thread_limit = 0;
};

std::shared_ptr<Object> make_command_queue();

}  // namespace metal_sim::runtime
