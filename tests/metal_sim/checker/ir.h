#pragma once

// The unoptimised LLVM IR that the front end writes. There templates are instantiated,
// overloads are resolved, and every access to memory names its address space.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace metal_sim {

/// Functions that the executor supplies have names that start so.
inline constexpr std::string_view kHookPrefix = "sim_hook_";

struct Instruction {
  std::string_view text;
  std::string_view result;  ///< Such as "%7", or empty.
  std::string_view opcode;
  std::string_view rest;    ///< After the opcode.
  std::string_view callee;  ///< Of a call.

  /// The arguments of a call, and otherwise the parts of `rest` between commas.
  [[nodiscard]] std::vector<std::string_view> operands() const;
};

struct IrFunction {
  std::string_view name;
  std::string_view heading;
  std::vector<Instruction> body;  ///< With its labels, which have no opcode.
  std::set<std::string_view> callees;
  /// Generic pointers that came from device, constant or threadgroup ones.
  std::set<std::string_view> converted;

  /// Whether an operand points to device, constant or threadgroup memory.
  [[nodiscard]] bool is_shared(std::string_view operand) const;
};

/// Views of a text, which must outlive them.
struct Ir {
  explicit Ir(std::string_view text);

  std::vector<std::string_view> other_lines;
  std::vector<std::string_view> declared;  ///< Functions that it calls but lacks.
  std::map<std::string_view, IrFunction> functions;
};

/// Refuses recursion, undefined functions, program-scope variables that need
/// a constructor, and other memory used as `thread` memory.
void check(const Ir& ir);

}  // namespace metal_sim
