#include "instrument.h"

#include <charconv>

#include "rewrite.h"
#include "system.h"

namespace metal_sim {
namespace {

int number_after(std::string_view text, std::string_view label, int otherwise) {
  const size_t at = text.find(label);
  if (at != text.npos) {
    std::from_chars(text.data() + at + label.size(), text.data() + text.size(),
                    otherwise);
  }
  return otherwise;
}

/// The value in an operand such as `ptr align 4 %7`, which may be a constant
/// expression.
std::string_view value_of(std::string_view operand) {
  for (const std::string_view start :
       {" %", " getelementptr ", " addrspacecast ", " inttoptr ", " @"}) {
    const size_t at = operand.find(start);
    if (at == operand.npos || (start == " %" && operand.ends_with(')'))) continue;
    operand.remove_prefix(at + 1);
    return operand.ends_with(')') ? operand : operand.substr(0, operand.find(' '));
  }
  return operand.substr(operand.rfind(' ') + 1);
}

/// In bytes, of the type that an operand starts with.
std::string size_of(std::string_view operand) {
  for (const std::string_view word : {"atomic ", "volatile "}) {
    if (operand.starts_with(word)) operand.remove_prefix(word.size());
  }
  if (operand.starts_with('i')) return concat((number_after(operand, "i", 0) + 7) / 8);
  if (operand.starts_with("half")) return "2";
  if (operand.starts_with("float")) return "4";
  const char first = operand[0];
  const size_t end = first == '<'   ? operand.find('>') + 1
                     : first == '[' ? operand.find(']') + 1
                     : first == '{' ? operand.find('}') + 1
                                    : operand.find(' ');
  return concat("ptrtoint (ptr getelementptr (", operand.substr(0, end),
                ", ptr null, i32 1) to i64)");
}

/// The host has one, and its quick code generator gives up at a cast between two.
std::string without_address_spaces(std::string_view text) {
  constexpr std::string_view space = " addrspace";
  std::string result;
  result.reserve(text.size());
  for (size_t at; (at = text.find(space)) != text.npos;) {
    result += text.substr(0, at);
    text.remove_prefix(at + space.size());
    if (text.starts_with("cast")) {
      result += " bit";
    } else if (text.starts_with('(')) {
      text.remove_prefix(text.find(')') + 1);
    } else {
      result += space;
    }
  }
  return result += text;
}

class Instrumenter {
 public:
  explicit Instrumenter(const Ir& ir) : ir_(ir) {}

  std::string run() && {
    for (const std::string_view line : ir_.other_lines) {
      if (!line.starts_with("declare ") || line.find(kHookPrefix) == line.npos) {
        write(line);
      }
    }
    std::string kernels;
    for (const auto& [name, function] : ir_.functions) {
      write(function.heading);
      for (const Instruction& instruction : function.body) add(function, instruction);
      write("}");
      if (name.starts_with(kEntryPrefix)) {
        std::set<std::string_view> seen;
        kernels +=
            concat(name.substr(kEntryPrefix.size()), " ", waits(name, seen), " ");
      }
    }
    for (const std::string_view hook : hooks_) {
      write(concat("@", hook, " = protected global ptr null"));
    }
    write(concat("@sim_kernels = constant [", kernels.size() + 1, " x i8] c\"", kernels,
                 "\\00\""));
    write("@__ehdr_start = external hidden global i8");
    write("@_end = external hidden global i8");
    write("@sim_image = constant [2 x ptr] [ptr @__ehdr_start, ptr @_end]");
    return without_address_spaces(text_);
  }

 private:
  void write(std::string_view line) { text_.append(line).push_back('\n'); }

  std::string define(std::string_view expression) {
    std::string name = concat("%sim", temporaries_++);
    write(concat("  ", name, " = ", expression));
    return name;
  }

  std::string load_hook(std::string_view name) {
    hooks_.insert(name);
    return define(concat("load ptr, ptr @", name));
  }

  void add(const IrFunction& function, const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    const std::string_view callee = instruction.callee;
    replacements_.clear();
    if (callee.starts_with(kHookPrefix)) {
      replacements_.emplace_back(std::string_view(callee.data() - 1, callee.size() + 1),
                                 load_hook(callee));
    } else if (callee == "llvm.ubsantrap") {
      const std::string_view kind = instruction.operands()[0];
      write(concat("  call void ", load_hook("sim_hook_trap"), "(i32",
                   kind.substr(kind.rfind(' ')), ")"));
    } else if (opcode == "sdiv" || opcode == "srem" || opcode == "udiv" ||
               opcode == "urem") {
      check_division(instruction);
    } else if (instruction.rest.find("addrspace") != std::string_view::npos) {
      check_accesses(function, instruction);
    }
    const char* written = instruction.text.data();
    for (const auto& [old, replacement] : replacements_) {
      text_.append(written, old.data()).append(replacement);
      written = old.data() + old.size();
    }
    write({written, instruction.text.data() + instruction.text.size()});
  }

  /// The host's instruction would raise a signal.
  void check_division(const Instruction& division) {
    const std::vector<std::string_view> operands = division.operands();
    if (operands[1][0] >= '1' && operands[1][0] <= '9') return;
    const int bits = number_after(operands[0], "i", 0);
    const auto widen = [&](std::string_view operand) {
      return define(concat(bits == 64 ? "bitcast i" : "sext i", bits, " ",
                           value_of(operand), " to i64"));
    };
    const std::string dividend = widen(operands[0]);
    const std::string divisor = widen(operands[1]);
    write(concat("  call void ", load_hook("sim_hook_divide"), "(i64 ", dividend,
                 ", i64 ", divisor, ", i32 ", division.opcode[0] == 's' ? bits : 0,
                 ")"));
  }

  void check_accesses(const IrFunction& function, const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    const std::vector<std::string_view> operands = instruction.operands();
    const auto translate = [&](std::string_view pointer, std::string_view size,
                               int flags) {
      if (!function.is_shared(pointer)) return;
      const std::string_view aligned = opcode == "call" ? pointer : instruction.rest;
      const std::string_view address = value_of(pointer);
      const std::string hook = load_hook("sim_hook_access");
      replacements_.emplace_back(
          address,
          define(concat("call ptr ", hook, "(ptr ", address, ", i64 ", size, ", i32 ",
                        number_after(aligned, " align ", 1), ", i32 ", flags, ")")));
    };
    if (opcode == "load" || opcode == "store") {
      translate(operands[1], size_of(operands[0]),
                (opcode == "store" ? kWrites : 0) |
                    (operands[0].starts_with("atomic ") ? kIsAtomic : 0));
    } else if (opcode == "atomicrmw" || opcode == "cmpxchg") {
      translate(operands[0], size_of(operands[1]), kWrites | kIsAtomic);
    } else if (instruction.callee.starts_with("llvm.mem")) {
      translate(operands[0], value_of(operands[2]), kWrites);
      translate(operands[1], value_of(operands[2]), 0);
    }
  }

  bool waits(std::string_view name, std::set<std::string_view>& seen) const {
    if (name == "sim_hook_barrier" || name == "sim_hook_share") return true;
    const auto function = ir_.functions.find(name);
    if (function == ir_.functions.end() || !seen.insert(name).second) return false;
    for (const std::string_view callee : function->second.callees) {
      if (waits(callee, seen)) return true;
    }
    return false;
  }

  const Ir& ir_;
  std::string text_;
  std::set<std::string_view> hooks_;
  int temporaries_ = 0;
  /// Parts of the current instruction, from left to right.
  std::vector<std::pair<std::string_view, std::string>> replacements_;
};

}  // namespace

std::string instrument(const Ir& ir) { return Instrumenter(ir).run(); }

}  // namespace metal_sim
