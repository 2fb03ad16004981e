#pragma once

// Users' kernels. They are compiled when they are called, and have no CPU fallback.

#include <array>

#include "cxarray/backend/backend.h"
#include "cxarray/backend/metal/gpu.h"

namespace cx::metal {

/// The constants take a slot, and so do the outputs together.
inline constexpr int64_t kMostCustomInputs = kBufferSlots - 2;

/// What a custom node carries. It holds no size or scalar, so plans outlast those.
struct CustomProgram : Attachment {
  Gpu* gpu;
  std::string source;
  std::shared_ptr<const Pipeline> pipeline;
};

/// One launch of a CustomProgram.
struct CustomCall {
  struct Output {
    Shape shape;
    int64_t itemsize;
    int64_t offset;    ///< In the node's bytes. A multiple of 64.
    std::string fill;  ///< The bytes that each element starts from, if any.
  };

  std::array<int64_t, 3> threads;  ///< Each is below 2^32.
  std::array<int64_t, 3> group;    ///< Their product is within the pipeline's limit.
  std::vector<Shape> inputs;
  std::vector<Output> outputs;

  /// A guess, in fused additions.
  [[nodiscard]] int64_t work() const;
  /// What the node takes as its first input, before the user's. It must have a thread
  /// to run or an element to fill, and fit in kConstantBytes.
  [[nodiscard]] std::vector<int64_t> words() const;
};

/// What the source of a user's kernel starts with.
std::string custom_prelude();

/// It needs no GPU, and compiles nothing.
std::shared_ptr<const Executable> compile_custom(const Kernel& kernel);

}  // namespace cx::metal
