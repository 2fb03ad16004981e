#pragma once

#include <cstdint>

#include "../checker/ir.h"

namespace metal_sim {

/// What an access does, as `sim_hook_access` hears of it. The bits above these number
/// its site.
enum AccessFlags { kWrites = 1, kIsAtomic = 2 };
inline constexpr int kSiteShift = 2;

/// Adds calls to the executor: it translates each pointer to device, constant or
/// threadgroup memory just before its use, and hears of each division and trap. A hook
/// becomes a variable, which the loader fills.
class Instrumenter {
 public:
  /// The lines of the body.
  std::string instrument(std::string_view name, const Body& body);

  /// Those of every body so far.
  [[nodiscard]] const std::set<std::string_view>& hooks() const { return hooks_; }

 private:
  void write(std::string_view line);
  std::string define(std::string_view expression);
  std::string load_hook(std::string_view name);
  void add(const Body& body, const Instruction& instruction);
  void check_division(const Instruction& division);
  void check_accesses(const Body& body, const Instruction& instruction);

  std::string text_;
  std::set<std::string_view> hooks_;
  int temporaries_ = 0;
  uint32_t site_ = 0;  ///< Of the next access.
  /// Parts of the current instruction, from left to right.
  std::vector<std::pair<std::string_view, std::string>> replacements_;
};

}  // namespace metal_sim
