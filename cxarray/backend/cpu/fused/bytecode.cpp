#include "cxarray/backend/cpu/fused/bytecode.h"

#include <algorithm>

#include "cxarray/backend/cpu/fused/registers.h"
#include "cxarray/backend/cpu/pair_loops.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

using Operation = Bytecode::Operation;

/// What a loop on pairs costs beyond its twin on split values, against kConversion.
constexpr uint8_t kPairedLoop = 2;

/// Whether an op on complex numbers is the real op on each part.
bool is_partwise(Op op) {
  return op == "add"_op || op == "subtract"_op || op == "negative"_op ||
         op == "copy"_op;
}

class Lowering {
 public:
  Lowering(Bytecode& code, const Program& program, const InstructionSet& set,
           Pairing pairing)
      : code_(code),
        program_(program),
        loops_(set.loops()),
        pairs_(set.pair_loops()),
        pairing_(pairing),
        values_(program.instructions.size()) {}

  void run() {
    new_plane(kUniform);  // The zeros.
    find_uses();
    for (uint32_t value = 0; value < values_.size(); ++value) lower(value);
    for (const Output& output : program_.outputs) add_result(output);
    keep_reduced_planes();
    assign_registers(code_);
    for (const Operation& each : code_.operations) code_.shuffles += each.shuffles;
  }

 private:
  static constexpr int32_t kUniform = -1;

  /// A value takes each of its forms when something first needs that. A real one counts
  /// as split.
  struct Forms {
    std::optional<Slots> split;
    std::optional<uint16_t> paired;
    bool wanted_split = false;
    bool wanted_paired = false;
  };

  [[nodiscard]] Type type_of(uint32_t value) const {
    return program_.instructions[value].type;
  }
  [[nodiscard]] std::span<const uint32_t> operands_of(uint32_t value) const {
    const Instruction& instruction = program_.instructions[value];
    return {instruction.args.data(), instruction.arity()};
  }
  [[nodiscard]] bool has_pair_loop(const Instruction& instruction) const {
    return pairing_ != Pairing::none && instruction.code == Code::map &&
           pairs_.map(instruction.op, instruction.loop);
  }
  [[nodiscard]] bool may_pair(const Output& output) const {
    if (!is_complex(type_of(output.value)) || pairing_ == Pairing::none) return false;
    return !output.reduces ||
           (output.op == "add"_op && pairing_ == Pairing::stores_and_sums);
  }

  void find_uses() {
    for (const Output& output : program_.outputs) {
      Forms& forms = values_[output.value];
      if (!is_complex(type_of(output.value))) continue;
      (may_pair(output) ? forms.wanted_paired : forms.wanted_split) = true;
    }
    for (uint32_t value = values_.size(); value-- > 0;) {
      const bool either = has_pair_loop(program_.instructions[value]);
      for (const uint32_t operand : operands_of(value)) {
        if (!is_complex(type_of(operand))) continue;
        values_[operand].wanted_split |= !either || values_[value].wanted_split;
        values_[operand].wanted_paired |= either && values_[value].wanted_paired;
      }
    }
  }

  /// Whether an op takes fewer conversions on pairs, counting those that follow it.
  [[nodiscard]] bool suits_pairs(uint32_t value) const {
    if (!has_pair_loop(program_.instructions[value])) return false;
    int saved = values_[value].wanted_paired - values_[value].wanted_split;
    for (const uint32_t operand : operands_of(value)) {
      const Code code = program_.instructions[operand].code;
      const Forms& forms = values_[operand];
      if (!is_complex(type_of(operand)) || code == Code::scalar) continue;
      saved += !forms.split - (!forms.paired && code != Code::load);
    }
    return saved > 0;
  }

  void lower(uint32_t value) {
    const Instruction& instruction = program_.instructions[value];
    const Type type = instruction.type;
    const uint32_t first = instruction.args[0];
    std::optional<Slots>& slots = values_[value].split;
    switch (instruction.code) {
      case Code::load:
      case Code::scalar:
        return;
      case Code::gather:
        slots = define({.kind = Operation::Kind::gather,
                        .type = type,
                        .slots = {split(first).real},
                        .source = instruction.args[1],
                        .gather = gather_loop(type)});
        return;
      case Code::index:
        slots = define({.kind = Operation::Kind::index,
                        .type = type,
                        .slots = {},
                        .source = first});
        return;
      case Code::cast:
        slots = lower_cast(first, type);
        return;
      case Code::map:
        if (suits_pairs(value)) return lower_on_pairs(value);
        slots = lower_map(value);
        return;
      case Code::imag:
        slots = {split(first).imag, split(first).imag};
        return;
      case Code::real:
      case Code::bitcast:
        slots = {split(first).real, split(first).real};
    }
  }

  Slots split(uint32_t value) {
    Forms& forms = values_[value];
    if (forms.split) return *forms.split;
    const auto& [code, type, op, loop, args] = program_.instructions[value];
    if (code == Code::load) {
      forms.split = define({.kind = Operation::Kind::load,
                            .type = type,
                            .slots = {},
                            .load = code_.transfers.load(type),
                            .source = args[0],
                            .shuffles = conversion_of(type)});
    } else if (code == Code::scalar) {
      const int64_t size = size_of(real_of(type));
      const uint16_t real = constant(args[0], 0, size);
      forms.split = {real, is_complex(type) ? constant(args[0], size, size) : real};
    } else {
      forms.split = define({.kind = Operation::Kind::apply,
                            .type = type,
                            .slots = {*forms.paired},
                            .loop = pairs_.split(type),
                            .shuffles = Bytecode::kConversion});
    }
    return *forms.split;
  }

  uint16_t paired(uint32_t value) {
    Forms& forms = values_[value];
    if (forms.paired) return *forms.paired;
    const auto& [code, type, op, loop, args] = program_.instructions[value];
    if (code == Code::scalar)
      return *(forms.paired = constant(args[0], 0, size_of(type)));
    Operation operation{.kind = Operation::Kind::load, .type = type, .slots = {}};
    if (code == Code::load) {
      operation.load = code_.transfers.load_pairs(type);
      operation.source = args[0];
    } else {
      operation.kind = Operation::Kind::apply;
      operation.slots = {forms.split->real, forms.split->imag};
      operation.loop = pairs_.merge(type);
      operation.shuffles = Bytecode::kConversion;
    }
    operation.paired = true;
    return *(forms.paired = define(std::move(operation)).real);
  }

  static uint8_t conversion_of(Type type) {
    return is_complex(type) ? Bytecode::kConversion : 0;
  }

  uint16_t constant(uint32_t scalar, uint8_t offset, uint8_t size) {
    code_.constants.push_back({new_plane(kUniform), scalar, offset, size});
    return code_.constants.back().plane;
  }

  Slots lower_cast(uint32_t value, Type to) {
    const Type from = type_of(value);
    if (is_complex(to) && !is_complex(from)) {
      return {lower_cast(value, real_of(to)).real, Bytecode::kZeros};
    }
    const bool keeps_bits = from == to || (is_integer(from) && is_integer(to) &&
                                           size_of(from) == size_of(to));
    return keeps_bits ? split(value) : apply(loops_.cast(from, to), to, {&value, 1});
  }

  Slots lower_map(uint32_t value) {
    const auto& [code, type, op, loop, args] = program_.instructions[value];
    const std::span<const uint32_t> operands = operands_of(value);
    if (op == "make_complex"_op) return {split(args[0]).real, split(args[1]).real};
    if (op == "conjugate"_op && is_complex(loop)) {
      const Slots z = split(args[0]);
      return {z.real, apply_to_part("negative"_op, loop, {z.imag})};
    }
    if (!is_complex(loop) || !is_partwise(op))
      return apply(loops_.map(op, loop), type, operands);
    // One part alone may be uniform, or unused.
    SmallVector<uint16_t, 8> reals, imags;
    for (const uint32_t operand : operands) {
      reals.push_back(split(operand).real);
      imags.push_back(split(operand).imag);
    }
    return {apply_to_part(op, loop, reals), apply_to_part(op, loop, imags)};
  }

  void lower_on_pairs(uint32_t value) {
    const auto& [code, type, op, loop, args] = program_.instructions[value];
    Operation operation{.kind = Operation::Kind::apply,
                        .type = type,
                        .slots = {},
                        .loop = pairs_.map(op, loop),
                        .paired = is_complex(type),
                        .shuffles = is_partwise(op) ? uint8_t{0} : kPairedLoop};
    for (const uint32_t operand : operands_of(value)) {
      operation.slots.push_back(is_complex(type_of(operand)) ? paired(operand)
                                                             : split(operand).real);
    }
    const Slots slots = define(std::move(operation));
    if (is_complex(type)) {
      values_[value].paired = slots.real;
    } else {
      values_[value].split = slots;
    }
  }

  Slots apply(MapLoop loop, Type type, std::span<const uint32_t> operands) {
    Operation operation{Operation::Kind::apply, type, {}, loop};
    for (const uint32_t value : operands) {
      operation.slots.push_back(split(value).real);
      if (is_complex(type_of(value))) operation.slots.push_back(split(value).imag);
    }
    return define(std::move(operation));
  }

  uint16_t apply_to_part(Op op, Type type, const SmallVector<uint16_t, 8>& planes) {
    const Type part = real_of(type);
    return define({Operation::Kind::apply, part, planes, loops_.map(op, part)}).real;
  }

  /// Appends an operation whose slots so far are its operands'.
  Slots define(Operation operation, bool may_hoist = true) {
    const bool uniform = may_hoist && operation.loop &&
                         std::ranges::all_of(operation.slots, [&](uint16_t plane) {
                           return writer_of_[plane] == kUniform;
                         });
    const auto position = static_cast<int32_t>(code_.operations.size());
    for (size_t i = 0; i < operation.results(); ++i) {
      operation.slots.insert(i, new_plane(uniform ? kUniform : position));
    }
    const Slots slots{operation.slots[0], operation.slots[operation.results() - 1]};
    (uniform ? code_.prologue : code_.operations).push_back(std::move(operation));
    return slots;
  }

  uint16_t new_plane(int32_t writer) {
    writer_of_.push_back(writer);
    code_.homes.push_back({.uniform = writer == kUniform});
    return writer_of_.size() - 1;
  }

  /// A plane for a result, with the elements of this one.
  uint16_t varying(uint16_t plane, const Bytecode::Result& result) {
    if (writer_of_[plane] != kUniform) {
      code_.operations[writer_of_[plane]].feeds_output = true;
      return plane;
    }
    const Type type = result.paired ? result.type : real_of(result.type);
    const auto find = result.paired ? pairs_.map : loops_.map;
    return define({.kind = Operation::Kind::apply,
                   .type = type,
                   .slots = {plane},
                   .loop = find("copy"_op, type),
                   .paired = result.paired},
                  /*may_hoist=*/false)
        .real;
  }

  void add_result(const Output& output) {
    const Type type = type_of(output.value);
    const Forms& forms = values_[output.value];
    // A store merges as it goes, and a sum need not merge at all.
    Bytecode::Result result{
        .type = type,
        .slots = {},
        .paired = may_pair(output) && (forms.paired || !forms.split)};
    const uint16_t first =
        result.paired ? paired(output.value) : split(output.value).real;
    result.slots.real = result.slots.imag = varying(first, result);
    if (result.planes() == 2) {
      result.slots.imag = varying(split(output.value).imag, result);
      if (!output.reduces) code_.shuffles += Bytecode::kConversion;
    }
    const auto find_store =
        result.paired ? code_.transfers.store_pairs : code_.transfers.store;
    result.store = find_store(type, false);
    result.stream = find_store(type, true);
    if (output.reduces) {
      result.combine = (result.paired ? pairs_.map : loops_.map)(output.op, type);
      if (is_reorderable(output.op, type)) {
        result.fold = loops_.fold(output.op, type);
        result.rows =
            loops_.rows(output.op, is_partwise(output.op) ? real_of(type) : type);
      }
      result.is_product = output.op == "multiply"_op && is_inexact(type);
      result.starts_from_zero = output.op == "add"_op && is_inexact(type);
    } else if (result.planes() == 1) {
      const uint16_t plane = result.slots.real;
      result.owns_plane =
          code_.operations[writer_of_[plane]].kind == Operation::Kind::apply &&
          std::ranges::none_of(code_.results, [&](const Bytecode::Result& other) {
            return other.owns_plane && other.slots.real == plane;
          });
    }
    code_.results.push_back(result);
  }

  /// A reduction reads past the end of its planes, so none may be an output's array.
  void keep_reduced_planes() {
    for (const Bytecode::Result& total : code_.results) {
      if (!total.combine) continue;
      for (Bytecode::Result& each : code_.results) {
        const uint16_t plane = each.slots.real;
        each.owns_plane &= plane != total.slots.real && plane != total.slots.imag;
      }
    }
  }

  Bytecode& code_;
  const Program& program_;
  const Loops& loops_;
  const PairLoops& pairs_;
  Pairing pairing_;
  std::vector<Forms> values_;       ///< By instruction.
  std::vector<int32_t> writer_of_;  ///< By plane: an operation.
};

}  // namespace

Bytecode::Bytecode(const Program& program, const InstructionSet& set, Pairing pairing)
    : transfers(set.transfers()), work(std::max<int64_t>(program.work(), 1)) {
  Lowering(*this, program, set, pairing).run();
}

}  // namespace cx::cpu
