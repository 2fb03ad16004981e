#pragma once

#include <cstddef>

namespace metal_sim {

/// A stack that takes turns with its OS thread's own. Unlike swapcontext, a switch
/// makes no system call.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  ~Fiber();

  /// Drops whatever it was doing. `body` must not return.
  void reset(void (*body)());
  /// Runs it until it calls `suspend`.
  void resume();
  void suspend();

 private:
  std::byte* memory_;
  void* stack_pointer_ = nullptr;
  void* resumer_ = nullptr;
};

}  // namespace metal_sim
