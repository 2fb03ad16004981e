// writer.h says what every source defines. Here `visit` returns an `Update`, and
// `Fused` also has `Element`, `kAligned` and either
//
//     kRound                              the scalar that holds an assignment's `Round`
//     combine(element, update, scalars)   which applies one update atomically

#include "cxarray/backend/metal/scatter_source.h"

#include <map>

#include "cxarray/backend/metal/writer.h"
#include "cxarray/ops/op.h"

namespace cx::metal {
namespace {

constexpr std::string_view kTemplates = "cxarray/backend/metal/kernels/scatter.metal";

/// For the combiner's `compute`, which takes only the loads that it uses.
std::string combiner_arguments(const Program& program) {
  std::map<std::pair<Code, uint32_t>, std::string> arguments;
  for (const auto& [code, type, op, loop, args] : program.instructions) {
    if (code == Code::load) {
      arguments[{code, args[0]}] = args[0] == 0 ? "element" : "update";
    } else if (code == Code::scalar) {
      arguments[{code, args[0]}] = format("read_element<{}, true>(scalars + {})",
                                          stored_type(type), args[0] * sizeof(Scalar));
    }
  }
  std::string list;
  for (const auto& [position, argument] : arguments) {
    list.append(list.empty() ? "" : ", ").append(argument);
  }
  return list;
}

class Writer : SourceWriter {
 public:
  Writer(const Program& program, LayoutClass layout, Type element,
         const Combiner* combiner)
      : SourceWriter(program, layout, 1),
        element_(element),
        combiner_(combiner),
        native_(combiner ? native_atomic(*combiner, element) : "") {}

  std::string write() && {
    Formula formula = write_formula(program_);
    if (combiner_ && native_.empty())
      append_formula(formula, combiner_->program, "combiner");
    formula.headers.push_back(kTemplates);
    // The target's bounds, and an assignment's round.
    open_definitions(formula, combiner_ ? 1 : 2);
    line("  enum { kAligned = {} };", spelt(layout_.aligned));
    line("  using Element = {};", stored_type(element_));
    line("  using Value = {};", stored_type(program_.output_type(0)));
    write_visit();
    if (combiner_) {
      write_combine();
    } else {
      line("  enum { kRound = {} };", scalar_count() + 1);
    }
    close_definitions();
    write_entry();
    return std::move(text_);
  }

 private:
  void write_visit() {
    line("  static Update<Value> visit(constant long* words, Arrays arrays,");
    line("                             Place place) {");
    write_values();
    line("    return {values.value0, locate_target<Element, kAligned>(");
    line("        words, {}, place.at[{}], values.value1)};\n  }", scalar_count(),
         output_place(0));
  }

  void write_combine() {
    std::string call = format("{}(element, update)", native_);
    if (native_.empty()) {
      line("  struct Step {\n    Value update;\n    const device uchar* scalars;");
      line("    Element operator()(Element element) const {");
      line("      return combiner::compute({}).value0;\n    }\n  };",
           combiner_arguments(combiner_->program));
      call = "atomic_update(element, Step{update, scalars})";
    }
    line("  static void combine(device Element* element, Value update,");
    line("                      const device uchar* scalars) {\n    {};\n  }", call);
  }

  void write_entry() {
    const bool has_own = !combiner_ || !combiner_->scalars.empty();
    open_entry(kScatterEntryName);
    if (has_own) {
      line("    {} own [[buffer({})]],",
           combiner_ ? "const device uchar*" : "device uint*", free_slot());
    }
    line("    uint position [[thread_position_in_grid]]) {");
    write_arrays();
    line("  cx::msl::{}<cx::msl::Fused>(words, arrays, {}, position);\n}",
         combiner_ ? "combine_updates" : "assign_updates", has_own ? "own" : "nullptr");
  }

  Type element_;
  const Combiner* combiner_;
  std::string_view native_;
};

}  // namespace

std::string_view native_atomic(const Combiner& combiner, Type element) {
  const std::optional<Op> op = combiner.plain_op();
  if (!op) return {};
  const bool adds = size_of(element) >= 4 && real_of(element) != Type::float64;
  const bool compares = is_integer(element) && size_of(element) == 4;
  const bool masks = is_integer(element) && size_of(element) <= 4;
  switch (*op) {
    case "add"_op:
      return adds ? "atomic_add" : "";
    case "subtract"_op:
      return adds ? "atomic_subtract" : "";
    case "fmin"_op:
    case "minimum"_op:
      return compares ? "atomic_min" : "";
    case "fmax"_op:
    case "maximum"_op:
      return compares ? "atomic_max" : "";
    case "bitwise_and"_op:
      return masks ? "atomic_and" : "";
    case "bitwise_or"_op:
      return masks ? "atomic_or" : "";
    case "bitwise_xor"_op:
      return masks ? "atomic_xor" : "";
    default:
      return {};
  }
}

std::string write_scatter_source(const Program& program, LayoutClass layout,
                                 Type element, const Combiner* combiner) {
  return Writer(program, layout, element, combiner).write();
}

}  // namespace cx::metal
