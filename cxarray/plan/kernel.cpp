#include "cxarray/plan/kernel.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "cxarray/core/error.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/opaque.h"
#include "cxarray/ops/op.h"
#include "cxarray/ops/routines.h"

namespace cx {
namespace {

constexpr size_t kOpsInLabel = 6;
/// How often a partition goes over its elements, on average.
constexpr int64_t kSelectionPasses = 3;

std::string_view name_of(const Instruction& instruction) {
  constexpr std::string_view names[] = {"load", "scalar",  "index", "gather", "",
                                        "cast", "bitcast", "real",  "imag"};
  return instruction.code == Code::map ? info(instruction.op).name
                                       : names[static_cast<size_t>(instruction.code)];
}

/// Moving an element to or from memory, against one addition in the cache.
int64_t traffic(Type type) { return (size_of(type) + 1) / 2; }

}  // namespace

bool is_reorderable(Op op, Type type) {
  return info(op).reorderable && !(op == "multiply"_op && is_inexact(type));
}

size_t Instruction::arity() const {
  if (code == Code::map) return info(op).arity;
  return code == Code::load || code == Code::scalar || code == Code::index ? 0 : 1;
}

std::string Program::key() const {
  std::string key;
  const auto put = [&](auto... fields) {
    (key.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  };
  put(instructions.size());
  for (const auto& [code, type, op, loop, args] : instructions) {
    put(code, type, op, loop, args);
  }
  for (const auto& [value, reduces, op] : outputs) put(value, reduces, op);
  return key;
}

std::string Program::listing() const {
  std::string text;
  for (size_t i = 0; i < instructions.size(); ++i) {
    const Instruction& instruction = instructions[i];
    text += format("v{}: {} = {}(", i, name_of(instruction.type), name_of(instruction));
    if (instruction.arity() == 0) text += format("{}", instruction.args[0]);
    for (size_t j = 0; j < instruction.arity(); ++j) {
      text += format("{}v{}", j ? ", " : "", instruction.args[j]);
    }
    if (instruction.code == Code::gather) text += format(", {}", instruction.args[1]);
    text += ")\n";
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [value, reduces, op] = outputs[i];
    text += reduces ? format("store({}, {}.reduce(v{}))\n", i, info(op).name, value)
                    : format("store({}, v{})\n", i, value);
  }
  return text;
}

int64_t Program::work() const {
  int64_t total = 0;
  for (const Instruction& instruction : instructions) {
    if (instruction.code == Code::load) total += traffic(instruction.type);
    if (instruction.code == Code::gather)
      total += traffic(instruction.type) + kGatherWork;
    if (instruction.code == Code::index || instruction.code == Code::cast) total += 1;
    if (instruction.code == Code::map)
      total += work_of(instruction.op, instruction.loop);
  }
  for (const auto& [value, reduces, op] : outputs) {
    const Type type = instructions[value].type;
    total += reduces ? work_of(op, type) : traffic(type);
  }
  return total;
}

bool Program::only_copies() const {
  return !outputs.empty() && std::ranges::all_of(outputs, [&](const Output& output) {
    return !output.reduces && instructions[output.value].code == Code::load;
  });
}

std::optional<Op> Combiner::plain_op() const {
  const auto& steps = program.instructions;
  const Instruction& last = steps[program.outputs[0].value];
  if (last.code != Code::map || last.arity() != 2) return std::nullopt;
  for (const uint32_t i : {0u, 1u}) {
    const Instruction& operand = steps[last.args[i]];
    if (operand.code != Code::load || operand.args[0] != i || operand.type != last.type)
      return std::nullopt;
  }
  return last.op;
}

int64_t Kernel::work() const {
  // Only its launch knows the grid of a user's kernel, which may be of any size.
  if (family == Family::custom) return std::numeric_limits<int64_t>::max();
  int64_t total = std::max<int64_t>(program.work(), 1);
  if (family == Family::scatter) total += kGatherWork;
  if (family >= Family::scan) total = 2 * traffic(type);
  if (family == Family::argreduce) total = traffic(type);
  if (std::holds_alternative<PartitionSettings>(settings)) {
    total *= kSelectionPasses;
  } else if (family == Family::sort || family == Family::argsort) {
    total *= std::bit_width<uint64_t>(domain[std::countr_zero(reduced)]);
  }
  if (family == Family::fft) total += fft_work(domain, reduced);
  if (family == Family::linalg) total += domain[domain.size() - 2];
  for (const int64_t extent : domain) total = total_work(total, extent);
  return total;
}

bool Kernel::is_ordered() const {
  if (family == Family::scan) {
    // Keys come from a scatter, whose updates may take any order.
    return inputs.size() == 1 ? !is_reorderable(op, type) : !info(op).reorderable;
  }
  return std::ranges::any_of(program.outputs, [&](const Output& output) {
    return output.reduces &&
           !is_reorderable(output.op, program.instructions[output.value].type);
  });
}

std::string Kernel::label() const {
  if (family == Family::matmul) return "matmul";
  if (family == Family::scan) return format("{}.accumulate", info(op).name);
  if (std::holds_alternative<PartitionSettings>(settings))
    return family == Family::sort ? "partition" : "argpartition";
  if (family == Family::sort) return "sort";
  if (family == Family::argsort) return "argsort";
  if (family == Family::argreduce) return op == "minimum"_op ? "argmin" : "argmax";
  if (family == Family::recurrence) return "linear_recurrence";
  if (family == Family::fft) return "fft";
  if (family == Family::linalg)
    return std::string(name_of(std::get<LinalgSettings>(settings).routine));
  if (family == Family::custom) return "metal_kernel";
  std::vector<std::string> names;
  const auto mention = [&](std::string name) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  };
  for (const Instruction& instruction : program.instructions) {
    if (instruction.code == Code::map || instruction.code == Code::cast ||
        instruction.code == Code::gather) {
      mention(std::string(name_of(instruction)));
    }
  }
  if (names.size() > kOpsInLabel) {
    names.resize(kOpsInLabel);
    names.back() = "...";
  }
  for (const Output& output : program.outputs) {
    if (output.reduces) mention(format("{}.reduce", info(output.op).name));
  }
  if (family == Family::scatter) mention("scatter");
  if (names.empty()) return program.only_copies() ? "copy" : "fill";
  std::string label = names[0];
  for (size_t i = 1; i < names.size(); ++i) label += ", " + names[i];
  return label;
}

}  // namespace cx
