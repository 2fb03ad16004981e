#include "ir.h"

#include <cxxabi.h>

#include <cstdlib>

#include "tokens.h"

namespace metal_sim {
namespace {

constexpr std::string_view kGenericPointer = "ptr addrspace(4)";

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}

/// Removes and returns what comes before the first `separator`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string_view global_name(std::string_view text) {
  take_until(text, '@');
  return take_until(text, '(');
}

std::string_view last_word(std::string_view text) {
  return text.substr(text.rfind(' ') + 1);
}

Instruction parse_instruction(std::string_view line) {
  Instruction instruction;
  instruction.text = line;
  if (!line.starts_with("  ")) return instruction;
  line.remove_prefix(2);
  if (line.starts_with('%')) {
    instruction.result = take_until(line, ' ');
    take_until(line, ' ');
  }
  instruction.opcode = take_until(line, ' ');
  instruction.rest = line;
  if (instruction.opcode == "call") instruction.callee = global_name(line);
  return instruction;
}

void append(IrFunction& function, const Instruction& instruction) {
  function.body.push_back(instruction);
  if (!instruction.callee.empty()) function.callees.insert(instruction.callee);
  if (!mentions(instruction.rest, kGenericPointer)) return;
  if (instruction.opcode == "addrspacecast") {
    if (instruction.rest.starts_with("ptr addrspace(") &&
        instruction.rest.ends_with(kGenericPointer)) {
      function.converted.insert(instruction.result);
    }
  } else if (instruction.opcode == "getelementptr") {
    if (function.is_shared(instruction.operands()[1])) {
      function.converted.insert(instruction.result);
    }
  }
}

/// Without its parameters, which the address spaces make hard to read.
std::string readable(std::string_view mangled) {
  std::string name(mangled);
  if (char* text = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)) {
    name = text;
    std::free(text);
  }
  return "'" + name.substr(0, name.rfind('(')) + "'";
}

[[noreturn]] void refuse_program(const std::string& reason) {
  throw Refusal("error: " + reason + "\n");
}

/// OpenCL converts any pointer to a generic one. Metal does so only to copy a struct.
void check_conversions(const IrFunction& function) {
  if (function.converted.empty()) return;
  for (const Instruction& instruction : function.body) {
    std::vector<std::string_view> escaping;
    if (instruction.opcode == "store" || instruction.opcode == "ret") {
      escaping = {instruction.operands()[0]};
    } else if (instruction.opcode == "phi" || instruction.opcode == "select") {
      escaping = instruction.operands();
    } else if (instruction.opcode == "call" &&
               !instruction.callee.starts_with("llvm.")) {
      escaping = instruction.operands();
    }
    for (std::string_view operand : escaping) {
      if (instruction.opcode == "phi") operand = take_until(operand, ',');
      if (!function.converted.contains(last_word(operand))) continue;
      refuse_program(readable(function.name) +
                     " uses device, constant or threadgroup memory as thread memory" +
                     (instruction.callee.empty()
                          ? ""
                          : " to call " + readable(instruction.callee)) +
                     ". A member function, too, needs a copy of the object");
    }
  }
}

/// `finished` holds false for the functions on the path to this one.
void check_recursion(const Ir& ir, std::string_view name,
                     std::map<std::string_view, bool>& finished) {
  const auto function = ir.functions.find(name);
  if (function == ir.functions.end()) return;
  const auto [entry, is_new] = finished.emplace(name, false);
  if (!is_new) {
    if (!entry->second) refuse_program(readable(name) + " is recursive");
    return;
  }
  for (const std::string_view callee : function->second.callees) {
    check_recursion(ir, callee, finished);
  }
  entry->second = true;
}

}  // namespace

std::vector<std::string_view> Instruction::operands() const {
  std::string_view list = rest;
  if (!callee.empty())
    list.remove_prefix(callee.data() + callee.size() + 1 - rest.data());
  std::vector<std::string_view> parts;
  size_t begin = 0;
  size_t i = 0;
  for (int depth = 0; i < list.size(); ++i) {
    const char c = list[i];
    depth += (c == '(' || c == '[' || c == '{' || c == '<');
    depth -= (c == ')' || c == ']' || c == '}' || c == '>');
    if (depth < 0) break;
    if (depth == 0 && c == ',') {
      parts.push_back(list.substr(begin, i - begin));
      begin = i + 2;
    }
  }
  parts.push_back(list.substr(begin, i - begin));
  return parts;
}

bool IrFunction::is_shared(std::string_view operand) const {
  // The numbers are those of shim/language.h under clang's fake address space map.
  return mentions(operand, "addrspace(1)") || mentions(operand, "addrspace(3)") ||
         mentions(operand, "addrspace(7)") || converted.contains(last_word(operand));
}

Ir::Ir(std::string_view text) {
  IrFunction* current = nullptr;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (line.empty() || line.starts_with(';')) continue;
    if (line.starts_with("define ")) {
      current = &functions[global_name(line)];
      current->name = global_name(line);
      current->heading = line;
    } else if (current == nullptr) {
      if (line.starts_with("declare ")) declared.push_back(global_name(line));
      other_lines.push_back(line);
    } else if (line == "}") {
      current = nullptr;
    } else {
      append(*current, parse_instruction(line));
    }
  }
}

void check(const Ir& ir) {
  for (const std::string_view name : ir.declared) {
    if (!name.starts_with("llvm.") && !name.starts_with(kHookPrefix)) {
      refuse_program(readable(name) + " is called but not defined");
    }
  }
  for (const std::string_view line : ir.other_lines) {
    if (line.starts_with("@llvm.global_ctors")) {
      refuse_program("a program-scope variable needs a constant initialiser");
    }
  }
  std::map<std::string_view, bool> finished;
  for (const auto& [name, function] : ir.functions) {
    check_conversions(function);
    check_recursion(ir, name, finished);
  }
}

}  // namespace metal_sim
