#pragma once

// The compiler and the linker inside the ziglang package. A step that finds fault with
// a source raises a Refusal.

#include "../checker/ir.h"
#include "executor.h"
#include "system.h"

namespace metal_sim {

enum class Speed {
  quick_build,
  quick_run,
};

class Clang {
 public:
  explicit Clang(const Toolchain& toolchain);

  /// A part of the cache that only this version of the simulator and of clang uses.
  [[nodiscard]] const std::string& folder() const { return folder_; }

  /// The result keeps its `#define` lines, and marks its line numbers.
  [[nodiscard]] std::string preprocess(std::string_view source) const;

  /// Checks C++ for OpenCL, and saves it for `to_ir` to start from.
  void precompile(std::string_view source, const std::string& header) const;

  [[nodiscard]] std::string to_ir(const std::string& header,
                                  std::string_view source) const;

  void to_library(const Ir& ir, Speed speed, const std::string& path) const;

 private:
  /// Where the cache keeps an object that defines a symbol of unit.h.
  [[nodiscard]] std::string object_of(const std::string& symbol) const;
  [[nodiscard]] Command objects_of(const std::vector<std::string>& symbols) const;
  [[nodiscard]] Command compiler(const Command& flags) const;
  [[nodiscard]] Command front_end(const Command& flags) const;
  void judge(const Command& command) const;
  void insist(const Command& command) const;

  std::string zig_;
  std::string shim_;
  std::string folder_;
};

}  // namespace metal_sim
