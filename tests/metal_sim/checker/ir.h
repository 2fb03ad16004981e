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
  std::string_view heading;
  std::string_view body;  ///< The lines between its braces.
};

/// Views of a text, which must outlive them. Names are without their `@`.
struct Ir {
  explicit Ir(std::string_view text);

  std::vector<std::string_view> other_lines;
  std::vector<std::string_view> declared;  ///< Functions that it calls but lacks.
  std::map<std::string_view, IrFunction> functions;
  /// For each function, the functions and variables that it names.
  std::map<std::string_view, std::vector<std::string_view>> uses;
};

/// The instructions of a function, and its labels, which have no opcode.
class Body {
 public:
  /// Refuses a function that uses other memory as `thread` memory.
  Body(std::string_view name, std::string_view text);

  /// Whether an operand points to device, constant or threadgroup memory.
  [[nodiscard]] bool is_shared(std::string_view operand) const;

  std::vector<Instruction> instructions;

 private:
  void follow_conversion(const Instruction& instruction);
  void check_conversion(std::string_view name, const Instruction& instruction) const;

  /// Generic pointers that came from device, constant or threadgroup ones.
  std::set<std::string_view> converted_;
};

/// The name that follows the sigil, such as `@` or `%`, with which `text` starts.
std::string_view name_after_sigil(std::string_view text);

/// Refuses recursion, undefined functions and variables that need a constructor.
void check(const Ir& ir);

}  // namespace metal_sim
