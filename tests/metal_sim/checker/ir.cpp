#include "ir.h"

#include <cxxabi.h>

#include <cctype>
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

/// Without its parameters, which the address spaces make hard to read.
std::string readable(std::string_view mangled) {
  std::string name(mangled);
  // The demangler knows no address space on a member function.
  constexpr std::string_view member = "_ZNU9CLgeneric";
  if (name.starts_with(member)) name.replace(0, member.size(), "_ZN");
  if (char* text = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)) {
    name = text;
    std::free(text);
  }
  return "'" + name.substr(0, name.rfind('(')) + "'";
}

[[noreturn]] void refuse_program(const std::string& reason) {
  throw Refusal("error: " + reason + "\n");
}

/// `finished` holds false for the functions on the path to this one.
void check_recursion(const Ir& ir, std::string_view name,
                     std::map<std::string_view, bool>& finished) {
  const auto uses = ir.uses.find(name);
  if (uses == ir.uses.end()) return;
  const auto [entry, is_new] = finished.emplace(name, false);
  if (!is_new) {
    if (!entry->second) refuse_program(readable(name) + " is recursive");
    return;
  }
  for (const std::string_view callee : uses->second) {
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

std::string_view name_after_sigil(std::string_view text) {
  text.remove_prefix(1);
  if (text.starts_with('"')) return text.substr(0, text.find('"', 1) + 1);
  const char* const end = text.data() + text.size();
  const char* last = text.data();
  while (last < end && (std::isalnum(*last) != 0 || *last == '_' || *last == '.' ||
                        *last == '$' || *last == '-')) {
    ++last;
  }
  return {text.data(), last};
}

Ir::Ir(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (line.starts_with("define ")) {
      const std::string_view body = text.substr(0, text.find("\n}\n") + 1);
      text.remove_prefix(body.size() + 1);
      functions[global_name(line)] = {line, body};
      std::vector<std::string_view>& names = uses[global_name(line)];
      for (size_t at = 0; (at = body.find('@', at)) != body.npos; ++at) {
        names.push_back(name_after_sigil(body.substr(at)));
      }
    } else if (!line.empty() && !line.starts_with(';')) {
      if (line.starts_with("declare ")) declared.push_back(global_name(line));
      other_lines.push_back(line);
    }
  }
}

Body::Body(std::string_view name, std::string_view text) {
  while (!text.empty()) {
    instructions.push_back(parse_instruction(take_until(text, '\n')));
    if (!mentions(instructions.back().rest, kGenericPointer)) continue;
    follow_conversion(instructions.back());
    check_conversion(name, instructions.back());
  }
}

bool Body::is_shared(std::string_view operand) const {
  // The numbers are those of shim/language.h under clang's fake address space map.
  return mentions(operand, "addrspace(1)") || mentions(operand, "addrspace(3)") ||
         mentions(operand, "addrspace(7)") || converted_.contains(last_word(operand));
}

void Body::follow_conversion(const Instruction& instruction) {
  if ((instruction.opcode == "addrspacecast" && is_shared(instruction.rest)) ||
      (instruction.opcode == "getelementptr" && is_shared(instruction.operands()[1]))) {
    converted_.insert(instruction.result);
  }
}

/// OpenCL converts any pointer to a generic one. Metal does so only to copy a struct.
void Body::check_conversion(std::string_view name,
                            const Instruction& instruction) const {
  const std::string_view opcode = instruction.opcode;
  std::vector<std::string_view> escaping;
  if (opcode == "store" || opcode == "ret") {
    escaping = {instruction.operands()[0]};
  } else if (opcode == "phi" || opcode == "select" ||
             (opcode == "call" && !instruction.callee.starts_with("llvm."))) {
    escaping = instruction.operands();
  }
  for (std::string_view operand : escaping) {
    if (opcode == "phi") operand = take_until(operand, ',');
    if (!converted_.contains(last_word(operand))) continue;
    refuse_program(
        readable(name) +
        " uses device, constant or threadgroup memory as thread memory" +
        (instruction.callee.empty()
             ? ""
             : " to call " + readable(instruction.callee) + ". Pass it a copy"));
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
    check_recursion(ir, name, finished);
  }
}

}  // namespace metal_sim
