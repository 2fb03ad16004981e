#include "cxarray/backend/metal/formula.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "cxarray/core/error.h"
#include "cxarray/ops/op.h"

namespace cx::metal {
namespace {

// Each includes the one before it.
constexpr std::string_view kTypesHeader = "cxarray/backend/metal/kernels/types.h";
constexpr std::string_view kNumbersHeader = "cxarray/backend/metal/kernels/numbers.h";
constexpr std::string_view kSplitHeader =
    "cxarray/backend/metal/kernels/split_numbers.h";

/// How a value is held. Each converts to its neighbours.
enum class Form : uint8_t {
  stored,  ///< As in memory.
  number,  ///< As the scalar bodies take it, with every bit.
  split,   ///< In double-single, for float64 and complex128 alone.
};

/// How an op treats float64 or complex128 operands.
enum class Method : uint8_t {
  selects,  ///< It compares, selects or sets a sign, which is exact in either form.
  exact,    ///< It needs all 53 bits.
  rounds,   ///< It computes in double-single.
};

Method method_of(Op op, Type loop) {
  if (!is_double(loop)) return Method::exact;
  if (info(op).result == Role::boolean) return Method::selects;
  switch (op) {
    case "clip"_op:
    case "conjugate"_op:
    case "copy"_op:
    case "copysign"_op:
    case "fabs"_op:
    case "fmax"_op:
    case "fmin"_op:
    case "heaviside"_op:
    case "make_complex"_op:
    case "maximum"_op:
    case "minimum"_op:
    case "negative"_op:
    case "positive"_op:
    case "where"_op:
      return Method::selects;
    case "absolute"_op:
      return is_complex(loop) ? Method::rounds : Method::selects;
    case "sign"_op:
      return is_complex(loop) ? Method::rounds : Method::exact;
    case "ceil"_op:
    case "encode_float16"_op:
    case "floor"_op:
    case "floor_divide"_op:
    case "fma"_op:
    case "fmod"_op:
    case "frexp_exponent"_op:
    case "frexp_mantissa"_op:
    case "ldexp"_op:
    case "modf_fraction"_op:
    case "nextafter"_op:
    case "remainder"_op:
    case "rint"_op:
    case "spacing"_op:
    case "trunc"_op:
      return Method::exact;
    default:
      return Method::rounds;
  }
}

std::string type_name(Type type, Form form) {
  if (form == Form::stored) return std::string(stored_type(type));
  if (is_complex(type)) return format("Complex<{}>", type_name(real_of(type), form));
  if (is_integer(type)) return format("Wrapping<{}>", stored_type(type));
  if (type == Type::float64) return form == Form::split ? "DoubleSingle" : "SoftDouble";
  return type == Type::boolean ? "bool" : "float";
}

/// An expression for `value` in another form.
std::string convert(const std::string& value, Type type, Form from, Form to) {
  if (from == to || real_of(type) == Type::float32) return value;
  if (type == Type::boolean) {
    return format(to == Form::stored ? "uchar({})" : "bool({})", value);
  }
  const std::string number =
      from == Form::number ? value : format("to_number({})", value);
  if (to == Form::number) return number;
  return format(to == Form::stored ? "to_stored({})" : "to_split({})", number);
}

std::string call(Op op, Type loop, const std::string& operands) {
  const std::string result = format("scalar::{}({})", info(op).body, operands);
  const bool rounds = method_of(op, loop) == Method::rounds;
  return rounds ? format("scalar::canonical({})", result) : result;
}

void append_item(std::string& list, const std::string& item) {
  list += list.empty() ? item : ", " + item;
}

/// How an output's op keeps its running total, in a type that any memory can hold.
class Reduction {
 public:
  Reduction(Op op, Type type)
      : op_(op),
        type_(type),
        splits_(method_of(op, type) == Method::rounds),
        is_running_sum_(splits_ && op == "add"_op) {}

  /// The form in which the op takes its operands.
  [[nodiscard]] Form form() const { return splits_ ? Form::split : Form::number; }

  [[nodiscard]] std::string total_type() const {
    if (!splits_) return type_name(type_, Form::stored);
    const std::string part = is_running_sum_ ? "RunningSum" : "Unpacked";
    return is_complex(type_) ? format("Complex<{}>", part) : part;
  }

  [[nodiscard]] std::string to_total(const std::string& value) const {
    if (!splits_) return convert(value, type_, Form::number, Form::stored);
    return format(is_running_sum_ ? "start_sum({})" : "to_unpacked({})", value);
  }

  [[nodiscard]] std::string functions(size_t output) const {
    const std::string total = total_type();
    return format("\ninline {} combine{}({} earlier, {} later) {\n  return {};\n}\n",
                  total, output, total, total, combined()) +
           format("\ninline {} finish{}({} total) {\n  return {};\n}\n",
                  stored_type(type_), output, total,
                  convert(finished(), type_, form(), Form::stored));
  }

 private:
  [[nodiscard]] std::string from_total(const std::string& total) const {
    if (splits_) return format("to_split({})", total);
    return convert(total, type_, Form::stored, Form::number);
  }

  [[nodiscard]] std::string combined() const {
    if (is_running_sum_) return "add_sums(earlier, later)";
    return to_total(
        call(op_, type_, from_total("earlier") + ", " + from_total("later")));
  }

  [[nodiscard]] std::string finished() const {
    if (is_running_sum_) return "end_sum(total)";
    if (op_ != "add"_op || !is_inexact(type_)) return from_total("total");
    return call(op_, type_, format("total, {}()", stored_type(type_)));
  }

  Op op_;
  Type type_;
  bool splits_;
  bool is_running_sum_;
};

bool gathers(const Program& program) {
  return std::ranges::count(program.instructions, Code::gather, &Instruction::code) !=
         0;
}

class Writer {
 public:
  explicit Writer(const Program& program) : program_(program) {}

  std::string run() && {
    for (const Instruction& instruction : program_.instructions) write(instruction);

    std::string members;
    std::string results;
    std::string reductions;
    for (size_t i = 0; i < program_.outputs.size(); ++i) {
      const auto& [value, reduces, op] = program_.outputs[i];
      const Type type = type_of(value);
      if (reduces) {
        const Reduction reduction(op, type);
        members += format("  {} value{};\n", reduction.total_type(), i);
        append_item(results, reduction.to_total(read(value, reduction.form())));
        reductions += reduction.functions(i);
      } else {
        members += format("  {} value{};\n", stored_type(type), i);
        append_item(results, read(value, Form::stored));
      }
    }
    return "struct Values {\n" + members + "};\n\n" +
           (gathers(program_) ? "template <bool Aligned>\n" : "") +
           "inline Values compute(" + parameters() + ") {\n" + body_ + "  return {" +
           results + "};\n}\n" + reductions;
  }

 private:
  struct Value {
    Form form;                         ///< The one in which it was made.
    std::array<std::string, 3> names;  ///< By form. Empty until it is needed.
  };

  [[nodiscard]] Type type_of(uint32_t value) const {
    return program_.instructions[value].type;
  }

  static std::string parameter_name(const Instruction& instruction) {
    const Code code = instruction.code;
    const char* kind = code == Code::load     ? "load"
                       : code == Code::scalar ? "scalar"
                                              : "index";
    return format("{}{}", kind, instruction.args[0]);
  }

  [[nodiscard]] std::string parameters() const {
    std::string list;
    for (const Code code : {Code::load, Code::scalar, Code::index}) {
      std::map<uint32_t, std::string> by_position;
      for (const Instruction& instruction : program_.instructions) {
        const std::string_view type = stored_type(instruction.type);
        if (instruction.code == code) {
          by_position[instruction.args[0]] =
              format("{} {}", type, parameter_name(instruction));
        } else if (instruction.code == Code::gather && code == Code::load) {
          by_position[instruction.args[1]] =
              format("Table<{}, Aligned> load{}", type, instruction.args[1]);
        }
      }
      for (const auto& [position, parameter] : by_position)
        append_item(list, parameter);
    }
    return list;
  }

  void write(const Instruction& instruction) {
    const Type type = instruction.type;
    const uint32_t first = instruction.args[0];
    switch (instruction.code) {
      case Code::load:
      case Code::scalar:
      case Code::index:
        values_.push_back({Form::stored, {parameter_name(instruction)}});
        return;
      case Code::gather:
        return define(Form::stored,
                      format("gather_element(load{}, {})", instruction.args[1],
                             read(first, Form::stored)));
      case Code::map:
        return write_map(instruction);
      case Code::cast:
        return write_cast(first, type);
      case Code::bitcast:
        return write_bitcast(first, type);
      case Code::real:
        return write_part(first, ".re");
      case Code::imag:
        return write_part(first, ".im");
    }
  }

  void write_map(const Instruction& instruction) {
    const Method method = method_of(instruction.op, instruction.loop);
    const std::span operands(instruction.args.data(), instruction.arity());
    // Splitting an operand rounds it, so a selection stays split only if all are.
    const bool are_split = std::ranges::all_of(operands, [&](uint32_t value) {
      return !is_double(type_of(value)) || values_[value].form == Form::split;
    });
    const bool splits =
        method == Method::rounds || (method == Method::selects && are_split);
    const auto form_for = [&](Type type) {
      return splits && is_double(type) ? Form::split : Form::number;
    };
    std::string list;
    for (const uint32_t value : operands) {
      append_item(list, read(value, form_for(type_of(value))));
    }
    define(form_for(instruction.type), call(instruction.op, instruction.loop, list));
  }

  void write_cast(uint32_t value, Type to) {
    const bool splits = values_[value].form == Form::split && is_double(to);
    const Form form = splits ? Form::split : Form::number;
    define(form, format("scalar::cast({}, Target<{}>())", read(value, form),
                        type_name(to, form)));
  }

  void write_bitcast(uint32_t value, Type to) {
    std::string bits = read(value, Form::stored);
    if (type_of(value) == Type::float64) bits += ".bits";
    define(Form::stored, to == Type::float64
                             ? "Binary64{as_type<ulong>(" + bits + ")}"
                             : format("as_type<{}>({})", stored_type(to), bits));
  }

  void write_part(uint32_t value, const char* member) {
    const Form form = values_[value].form;
    define(form, read(value, form) + member);
  }

  /// Gives the next instruction its value.
  void define(Form form, const std::string& expression) {
    const std::string name = format("v{}", values_.size());
    declare(type_of(values_.size()), form, name, expression);
    values_.push_back({form, {}});
    values_.back().names[static_cast<size_t>(form)] = name;
  }

  /// The variable that holds a value in a form. Each conversion is written once.
  std::string read(uint32_t index, Form form) {
    Value& value = values_[index];
    const std::string& original = value.names[static_cast<size_t>(value.form)];
    std::string& name = value.names[static_cast<size_t>(form)];
    if (!name.empty()) return name;
    const std::string converted = convert(original, type_of(index), value.form, form);
    if (converted == original) return original;

    constexpr std::string_view suffixes[] = {"stored", "number", "split"};
    name = format("v{}_{}", index, suffixes[static_cast<size_t>(form)]);
    declare(type_of(index), form, name, converted);
    return name;
  }

  void declare(Type type, Form form, const std::string& name,
               const std::string& expression) {
    body_ += format("  const {} {} = {};\n", type_name(type, form), name, expression);
  }

  const Program& program_;
  std::vector<Value> values_;  ///< By instruction.
  std::string body_;
};

bool only_moves(const Program& program) {
  const auto computes = [](const Instruction& instruction) {
    return instruction.code == Code::map || instruction.code == Code::cast;
  };
  return std::ranges::none_of(program.instructions, computes) &&
         std::ranges::none_of(program.outputs, &Output::reduces);
}

bool needs_double_single(const Program& program) {
  const auto map_rounds = [](const Instruction& instruction) {
    return instruction.code == Code::map &&
           method_of(instruction.op, instruction.loop) == Method::rounds;
  };
  const auto reduction_rounds = [&](const Output& output) {
    const Type type = program.instructions[output.value].type;
    return output.reduces && method_of(output.op, type) == Method::rounds;
  };
  return std::ranges::any_of(program.instructions, map_rounds) ||
         std::ranges::any_of(program.outputs, reduction_rounds);
}

}  // namespace

std::string_view stored_type(Type type) {
  constexpr std::string_view names[kTypeCount] = {"uchar",
                                                  "char",
                                                  "short",
                                                  "int",
                                                  "long",
                                                  "uchar",
                                                  "ushort",
                                                  "uint",
                                                  "ulong",
                                                  "float",
                                                  "Binary64",
                                                  "Complex<float>",
                                                  "Complex<Binary64>"};
  return names[static_cast<size_t>(type)];
}

Formula write_formula(const Program& program) {
  const std::string_view header = needs_double_single(program) ? kSplitHeader
                                  : only_moves(program)        ? kTypesHeader
                                                               : kNumbersHeader;
  Formula formula{{header}, Writer(program).run()};
  if (gathers(program))
    formula.headers.push_back("cxarray/backend/metal/kernels/gather.h");
  return formula;
}

void append_formula(Formula& formula, const Program& program, std::string_view space) {
  const Formula other = write_formula(program);
  formula.headers.insert(formula.headers.end(), other.headers.begin(),
                         other.headers.end());
  formula.text +=
      format("\nnamespace {} {\n\n{}\n}  // namespace {}\n", space, other.text, space);
}

}  // namespace cx::metal
