#include "instrument.h"

#include <charconv>
#include <utility>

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

}  // namespace

std::string Instrumenter::instrument(std::string_view name, const Body& body) {
  // Kernels share compiled functions, so a site may depend on its own function alone.
  site_ = static_cast<uint32_t>(std::hash<std::string_view>{}(name));
  for (const Instruction& instruction : body.instructions) add(body, instruction);
  return std::exchange(text_, "");
}

void Instrumenter::write(std::string_view line) { text_.append(line).push_back('\n'); }

std::string Instrumenter::define(std::string_view expression) {
  std::string name = concat("%sim", temporaries_++);
  write(concat("  ", name, " = ", expression));
  return name;
}

std::string Instrumenter::load_hook(std::string_view name) {
  hooks_.insert(name);
  return define(concat("load ptr, ptr @", name));
}

void Instrumenter::add(const Body& body, const Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  const std::string_view callee = instruction.callee;
  replacements_.clear();
  if (callee.starts_with(kHookPrefix)) {
    replacements_.emplace_back(std::string_view(callee.data() - 1, callee.size() + 1),
                               load_hook(callee));
  } else if (callee == "llvm.ubsantrap") {
    write(concat("  call void ", load_hook("sim_hook_trap"), "()"));
  } else if (opcode == "sdiv" || opcode == "srem" || opcode == "udiv" ||
             opcode == "urem") {
    check_division(instruction);
  } else if (instruction.rest.find("addrspace") != std::string_view::npos) {
    check_accesses(body, instruction);
  }
  const char* written = instruction.text.data();
  for (const auto& [old, replacement] : replacements_) {
    text_.append(written, old.data()).append(replacement);
    written = old.data() + old.size();
  }
  write({written, instruction.text.data() + instruction.text.size()});
}

/// The host's instruction would raise a signal.
void Instrumenter::check_division(const Instruction& division) {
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
               ", i64 ", divisor, ", i32 ", division.opcode[0] == 's' ? bits : 0, ")"));
}

void Instrumenter::check_accesses(const Body& body, const Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  const std::vector<std::string_view> operands = instruction.operands();
  const auto translate = [&](std::string_view pointer, std::string_view size,
                             int flags) {
    if (!body.is_shared(pointer)) return;
    const std::string_view aligned = opcode == "call" ? pointer : instruction.rest;
    const std::string_view address = value_of(pointer);
    const std::string hook = load_hook("sim_hook_access");
    flags |= static_cast<int>(site_++ << kSiteShift);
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

}  // namespace metal_sim
