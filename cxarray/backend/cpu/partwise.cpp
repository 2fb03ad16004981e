#include "cxarray/backend/cpu/partwise.h"

#include <algorithm>

#include "cxarray/ops/op.h"

namespace cx::cpu {

bool is_partwise(Op op) {
  return op == "add"_op || op == "subtract"_op || op == "negative"_op ||
         op == "copy"_op;
}

std::optional<Kernel> as_real(const Kernel& kernel) {
  const auto& instructions = kernel.program.instructions;
  const Type type = instructions[0].type;
  const auto suits = [&](const Instruction& each) {
    return each.type == type && (each.code == Code::load ||
                                 (each.code == Code::map && is_partwise(each.op)));
  };
  const auto is_dense = [&](const Access& access) {
    return access.strides.back() == size_of(type);
  };
  if (!is_complex(type) || kernel.reduced != 0 || kernel.domain.empty() ||
      !std::ranges::all_of(instructions, suits) ||
      !std::ranges::all_of(kernel.inputs, is_dense) ||
      !std::ranges::all_of(kernel.outputs, is_dense)) {
    return std::nullopt;
  }

  Kernel real = kernel;
  real.domain.back() *= 2;
  for (Instruction& each : real.program.instructions) {
    each.type = real_of(type);
    if (each.code == Code::map) each.loop = each.type;
  }
  for (auto* accesses : {&real.inputs, &real.outputs}) {
    for (Access& access : *accesses) {
      access.strides.back() /= 2;
      for (Wrap& wrap : access.wraps) {
        if (wrap.axis == std::ssize(real.domain) - 1) wrap.from *= 2;
      }
    }
  }
  return real;
}

}  // namespace cx::cpu
