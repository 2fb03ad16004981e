#pragma once

// Kernels as loaded code.

#include <chrono>

#include "build.h"

namespace metal_sim {

/// One thread of a kernel. It takes an address for each slot, and three numbers for
/// each of kPositions.
using Entry = void (*)(const uint64_t* buffers, const uint32_t* positions);

/// A shared library that Build has made.
class Module {
 public:
  struct Kernel {
    std::string name;
    bool is_cooperative;  ///< Whether it can reach a barrier or a SIMD-group function.
  };

  explicit Module(const std::string& path);

  [[nodiscard]] std::vector<Kernel> kernels() const;
  [[nodiscard]] std::vector<BufferParameter> buffers(std::string_view kernel) const;
  [[nodiscard]] Entry entry(std::string_view kernel) const;
  /// The memory that holds its program-scope variables.
  [[nodiscard]] std::span<const std::byte> image() const;

 private:
  [[nodiscard]] void* find(const std::string& symbol) const;

  std::shared_ptr<void> handle_;
};

struct Executable {
  Executable(std::shared_ptr<const Module> loaded, std::string_view kernel)
      : module(std::move(loaded)),
        entry(module->entry(kernel)),
        image(module->image()) {}

  std::shared_ptr<const Module> module;
  Entry entry;
  std::span<const std::byte> image;
};

/// A kernel starts unoptimised, since most run for less time than optimising takes.
struct Code {
  Code(Build build, std::shared_ptr<const Module> module, Module::Kernel kernel,
       Speed speed);

  [[nodiscard]] const Executable& executable() const { return *current_; }

  /// Counts time spent running it, and optimises it once that is long enough.
  void charge(std::chrono::nanoseconds time);

  const Module::Kernel kernel;
  std::atomic<uint64_t> dispatches = 0;  ///< Gives each its own schedule.

 private:
  const Build build_;
  const Executable first_;
  std::unique_ptr<const Executable> optimised_;
  std::atomic<const Executable*> current_ = &first_;
  std::atomic<int64_t> nanoseconds_ = 0;
  std::atomic<bool> is_final_;
};

}  // namespace metal_sim
