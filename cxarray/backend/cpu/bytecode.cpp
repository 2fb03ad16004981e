#include "cxarray/backend/cpu/bytecode.h"

#include <algorithm>

#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

using Operation = Bytecode::Operation;

class Lowering {
 public:
  Lowering(Bytecode& code, const Program& program, const Loops& loops)
      : code_(code), program_(program), loops_(loops) {}

  void run() {
    for (const Instruction& instruction : program_.instructions) {
      values_.push_back(lower(instruction));
    }
    for (const Output& output : program_.outputs) add_result(output);
    drop_unused();
    assign_registers();
  }

 private:
  static constexpr int32_t kUniform = -1;

  Slots lower(const Instruction& instruction) {
    const Type type = instruction.type;
    const uint32_t first = instruction.args[0];
    switch (instruction.code) {
      case Code::load:
        return define({.kind = Operation::Kind::load,
                       .type = type,
                       .slots = {},
                       .load = code_.transfers.load(type),
                       .source = first});
      case Code::gather:
        return define({.kind = Operation::Kind::gather,
                       .type = type,
                       .slots = {values_[first].real},
                       .source = instruction.args[1],
                       .gather = gather_loop(type)});
      case Code::index:
        return define({.kind = Operation::Kind::index,
                       .type = type,
                       .slots = {},
                       .source = first});
      case Code::scalar:
        return lower_scalar(first, type);
      case Code::cast:
        return lower_cast(first, type);
      case Code::map:
        return lower_map(instruction);
      case Code::imag:
        return {values_[first].imag, values_[first].imag};
      case Code::real:
      case Code::bitcast:
        break;
    }
    return {values_[first].real, values_[first].real};
  }

  Slots lower_scalar(uint32_t scalar, Type type) {
    const auto size = static_cast<uint8_t>(size_of(real_of(type)));
    const auto part = [&](uint8_t offset) {
      code_.constants.push_back({new_plane(kUniform), scalar, offset, size});
      return code_.constants.back().plane;
    };
    const uint16_t real = part(0);
    return {real, is_complex(type) ? part(size) : real};
  }

  Slots lower_cast(uint32_t value, Type to) {
    const Type from = program_.instructions[value].type;
    if (is_complex(to) && !is_complex(from)) {
      return {lower_cast(value, real_of(to)).real, Bytecode::kZeros};
    }
    const bool keeps_bits = from == to || (is_integer(from) && is_integer(to) &&
                                           size_of(from) == size_of(to));
    return keeps_bits ? values_[value] : apply(loops_.cast(from, to), to, {&value, 1});
  }

  Slots lower_map(const Instruction& instruction) {
    const auto& [code, type, op, loop, args] = instruction;
    const Slots first = values_[args[0]];
    if (op == "make_complex"_op) return {first.real, values_[args[1]].real};
    if (op == "conjugate"_op && is_complex(loop)) {
      return {first.real, apply_to_part("negative"_op, loop, first.imag)};
    }
    return apply(loops_.map(op, loop), type, {args.data(), instruction.arity()});
  }

  Slots apply(MapLoop loop, Type type, std::span<const uint32_t> operands) {
    Operation operation{Operation::Kind::apply, type, {}, loop};
    for (const uint32_t value : operands) {
      operation.slots.push_back(values_[value].real);
      if (is_complex(program_.instructions[value].type)) {
        operation.slots.push_back(values_[value].imag);
      }
    }
    return define(std::move(operation));
  }

  uint16_t apply_to_part(Op op, Type type, uint16_t plane) {
    const Type part = real_of(type);
    return define({Operation::Kind::apply, part, {plane}, loops_.map(op, part)}).real;
  }

  /// Appends an operation whose slots so far are its operands'.
  Slots define(Operation operation) {
    const auto position = static_cast<int32_t>(code_.operations.size());
    for (size_t i = 0; i < operation.results(); ++i) {
      operation.slots.insert(i, new_plane(position));
    }
    const Slots slots{operation.slots[0], operation.slots[operation.results() - 1]};
    code_.operations.push_back(std::move(operation));
    return slots;
  }

  uint16_t new_plane(int32_t writer) {
    writer_of_.push_back(writer);
    return writer_of_.size() - 1;
  }

  void add_result(const Output& output) {
    const Type type = program_.instructions[output.value].type;
    const auto varying = [&](uint16_t plane) {
      if (writer_of_[plane] == kUniform) return apply_to_part("copy"_op, type, plane);
      code_.operations[writer_of_[plane]].feeds_output = true;
      return plane;
    };
    Bytecode::Result result{type, values_[output.value]};
    result.slots.real = varying(result.slots.real);
    result.slots.imag =
        is_complex(type) ? varying(result.slots.imag) : result.slots.real;
    if (output.reduces) {
      result.combine = loops_.map(output.op, type);
      if (is_reorderable(output.op, type)) result.fold = loops_.fold(output.op, type);
      result.is_product = output.op == "multiply"_op && is_inexact(type);
      result.starts_from_zero = output.op == "add"_op && is_inexact(type);
    } else if (!is_complex(type)) {
      const uint16_t plane = result.slots.real;
      result.owns_plane =
          code_.operations[writer_of_[plane]].kind == Operation::Kind::apply &&
          std::ranges::none_of(code_.results, [&](const Bytecode::Result& other) {
            return other.owns_plane && other.slots.real == plane;
          });
    }
    code_.results.push_back(result);
  }

  void drop_unused() {
    std::vector<bool> used(writer_of_.size());
    for (const Bytecode::Result& result : code_.results) {
      used[result.slots.real] = used[result.slots.imag] = true;
    }
    auto& operations = code_.operations;
    for (size_t i = operations.size(); i-- > 0;) {
      auto& slots = operations[i].slots;
      if (!used[slots[0]] && !used[slots[operations[i].results() - 1]]) slots.clear();
      for (const uint16_t plane : slots) used[plane] = true;
    }
    std::erase_if(operations, [](const Operation& each) { return each.slots.empty(); });
  }

  /// Walks backwards, so that a plane takes a register at its last use. A result never
  /// shares with an operand, whose elements may be of another size.
  void assign_registers() {
    code_.register_of.assign(writer_of_.size(), Bytecode::kNoRegister);
    std::vector<uint16_t> free;
    const auto take = [&](uint16_t plane) {
      uint16_t& home = code_.register_of[plane];
      if (home != Bytecode::kNoRegister || writer_of_[plane] == kUniform) return;
      if (free.empty()) free.push_back(code_.registers++);
      home = free.back();
      free.pop_back();
    };
    for (const Bytecode::Result& result : code_.results) {
      take(result.slots.real);
      take(result.slots.imag);
    }
    for (size_t i = code_.operations.size(); i-- > 0;) {
      const Operation& operation = code_.operations[i];
      for (const uint16_t plane : operation.slots) take(plane);
      for (size_t j = 0; j < operation.results(); ++j) {
        free.push_back(code_.register_of[operation.slots[j]]);
      }
      code_.widest = std::max(code_.widest, size_of(real_of(operation.type)));
    }
  }

  Bytecode& code_;
  const Program& program_;
  const Loops& loops_;
  std::vector<Slots> values_;                    ///< By instruction.
  std::vector<int32_t> writer_of_ = {kUniform};  ///< By plane: an operation.
};

}  // namespace

Bytecode::Bytecode(const Program& program, const InstructionSet& set)
    : transfers(set.transfers()), work(std::max<int64_t>(program.work(), 1)) {
  Lowering(*this, program, set.loops()).run();
}

}  // namespace cx::cpu
