// Beside the program's Formula, a source defines two structs for the templates.
// `Arrays` has a pointer to each input and output, and `Fused` has
//
//     Index, Place        the type of an offset, and the `Places` of all the arrays
//     kScalars, kPlaces   how many of each the constants hold
//     visit(words, arrays, place)
//                         loads one element, computes, and stores what does not reduce
//
// If it reduces, `visit` returns `Totals`, which has a field for each output that does,
// and there are also
//
//     merge(earlier, later)
//     shuffle(totals, distance)       takes those of a later SIMD lane
//     deliver(arrays, place, totals)  stores the results

#include "cxarray/backend/metal/source.h"

#include <algorithm>
#include <set>

#include "cxarray/backend/metal/formula.h"
#include "cxarray/backend/metal/prelude.h"
#include "cxarray/core/error.h"

namespace cx::metal {
namespace {

constexpr std::string_view kTemplates[] = {
    "cxarray/backend/metal/kernels/map.metal",
    "cxarray/backend/metal/kernels/reduce.metal"};

/// The type of each of the kernel's inputs, scalars or indices.
std::vector<Type> types_of(const Program& program, Code code) {
  std::vector<Type> types;
  for (const Instruction& instruction : program.instructions) {
    const bool gathers = instruction.code == Code::gather;
    if ((gathers ? Code::load : instruction.code) != code) continue;
    const uint32_t position = instruction.args[gathers];
    types.resize(std::max<size_t>(types.size(), position + 1));
    types[position] = instruction.type;
  }
  return types;
}

class Writer {
 public:
  Writer(const Program& program, LayoutClass layout)
      : program_(program),
        layout_(layout),
        inputs_(types_of(program, Code::load)),
        scalars_(types_of(program, Code::scalar)),
        indices_(types_of(program, Code::index).size()) {
    for (const Instruction& instruction : program.instructions) {
      if (instruction.code == Code::gather) tables_.insert(instruction.args[1]);
    }
    for (size_t i = 0; i < program.outputs.size(); ++i) {
      (program.outputs[i].reduces ? reduced_ : stored_).push_back(i);
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      arrays_.push_back({"const device uchar*", format("input{}", i)});
    }
    for (size_t i = 0; i < program.outputs.size(); ++i) {
      arrays_.push_back({"device uchar*", format("output{}", i)});
    }
  }

  std::string write() && {
    Formula formula = write_formula(program_);
    formula.headers.insert(formula.headers.end(), std::begin(kTemplates),
                           std::end(kTemplates));
    text_ = prelude(formula.headers);
    line("namespace cx {\nnamespace msl {\n\n{}", formula.text);
    line("struct Arrays {");
    for (const auto& [type, name] : arrays_) line("  {} {};", type, name);
    line("};\n\nstruct Fused {");
    line("  enum { kScalars = {}, kPlaces = {} };", scalars_.size() + tables_.size(),
         places());
    line("  using Index = {};", layout_.wide ? "ulong" : "uint");
    line("  using Place = Places<Index, kPlaces, {}>;", spelt(layout_.rolled));
    if (reduces()) write_totals();
    write_visit();
    line("};\n\n}  // namespace msl\n}  // namespace cx\n");
    write_entry();
    return std::move(text_);
  }

 private:
  struct Array {
    std::string_view type;
    std::string name;
  };

  static std::string_view spelt(bool flag) { return flag ? "true" : "false"; }

  void line(std::string_view pattern, const auto&... args) {
    text_.append(format(pattern, args...)).push_back('\n');
  }

  [[nodiscard]] bool reduces() const { return !reduced_.empty(); }
  [[nodiscard]] size_t places() const { return arrays_.size() + indices_; }

  void write_store(size_t output, const std::string& value,
                   std::string_view shift = "") {
    const Type type = program_.instructions[program_.outputs[output].value].type;
    line("    write_element<{}, {}>(arrays.output{} + place.at[{}]{}, {});",
         stored_type(type), spelt(layout_.aligned), output,
         inputs_.size() + indices_ + output, shift, value);
  }

  /// Returns Totals with each field made by `pattern`, in which `#` is its number.
  void write_return(std::string_view pattern) {
    line("    Totals result;");
    for (const size_t i : reduced_) {
      std::string value;
      for (const char c : pattern)
        value += c == '#' ? std::to_string(i) : std::string{c};
      line("    result.value{} = {};", i, value);
    }
    line("    return result;");
  }

  void write_totals() {
    line("  struct Totals {");
    for (const size_t i : reduced_)
      line("    decltype(Values::value{}) value{};", i, i);
    line("  };");
    line("  static_assert(sizeof(Totals) <= {}, \"the scratch is too small\");",
         totals_bytes(program_));
    line("  static Totals merge(Totals earlier, Totals later) {");
    write_return("combine#(earlier.value#, later.value#)");
    line("  }\n  static Totals shuffle(Totals totals, ushort distance) {");
    write_return("shuffle_down(totals.value#, distance)");
    line("  }\n  static void deliver(Arrays arrays, Place place, Totals totals) {");
    for (const size_t i : reduced_)
      write_store(i, format("finish{}(totals.value{})", i, i));
    line("  }");
  }

  void write_visit() {
    line("  static {} visit(constant long* words, Arrays arrays, Place place) {",
         reduces() ? "Totals" : "void");
    std::vector<std::string> arguments;
    std::string digests = "0u";
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::string_view type = stored_type(inputs_[i]);
      if (const auto table = tables_.find(i); table != tables_.end()) {
        arguments.push_back(
            format("open_table<{}, {}>(words, {}, arrays.input{}, place.at[{}])", type,
                   spelt(layout_.aligned),
                   scalars_.size() + std::distance(tables_.begin(), table), i, i));
        continue;
      }
      line("    const {} load{} = read_element<{}, {}>(arrays.input{} + place.at[{}]);",
           type, i, type, spelt(layout_.aligned), i, i);
      arguments.push_back(format("load{}", i));
      digests += format(" | digest(load{})", i);
    }
    for (size_t i = 0; i < scalars_.size(); ++i) {
      arguments.push_back(
          format("read_scalar<{}>(words, {})", stored_type(scalars_[i]), i));
    }
    for (size_t i = 0; i < indices_; ++i) {
      arguments.push_back(format("long(place.at[{}])", inputs_.size() + i));
    }
    line("    const Values values = compute(");
    for (size_t i = 0; i < arguments.size(); ++i) {
      line("        {}{}", arguments[i], i + 1 < arguments.size() ? "," : ");");
    }
    if (!stored_.empty())
      line("    const uint zero = after_loads(words, {});", digests);
    for (const size_t i : stored_)
      write_store(i, format("values.value{}", i), " + zero");
    if (reduces()) write_return("values.value#");
    line("  }");
  }

  void write_entry() {
    line("[[kernel]] void {}(\n    constant long* words [[buffer(0)]],", kEntryName);
    std::string names;
    size_t slot = 1;
    for (const auto& [type, name] : arrays_) {
      line("    {} {} [[buffer({})]],", type, name, slot++);
      names.append(names.empty() ? "" : ", ").append(name);
    }
    if (reduces()) {
      line("    device cx::msl::Fused::Totals* scratch [[buffer({})]],", slot);
    }
    if (layout_.form == Form::rows) {
      line("    uint group [[threadgroup_position_in_grid]],");
      line("    uint group_size [[threads_per_threadgroup]],");
      line("    uint simd_group [[simdgroup_index_in_threadgroup]],");
      line("    uint simd_lane [[thread_index_in_simdgroup]]) {");
      line("  threadgroup cx::msl::Fused::Totals shared[{}];",
           msl::kGroupThreads / msl::kSimdLanes);
    } else {
      line("    uint position [[thread_position_in_grid]]) {");
    }
    constexpr std::pair<std::string_view, std::string_view> kCalls[] = {
        {"map_elements", "position"},
        {"reduce_rows", "scratch, shared, group * group_size, simd_group, simd_lane"},
        {"reduce_columns", "scratch, position"},
        {"reduce_in_order", "scratch, position"}};
    const auto [function, arguments] = kCalls[static_cast<size_t>(layout_.form)];
    line("  const cx::msl::Arrays arrays = {{}};", names);
    line("  cx::msl::{}<cx::msl::Fused>(words, arrays, {});\n}", function, arguments);
  }

  const Program& program_;
  LayoutClass layout_;
  std::vector<Type> inputs_;
  std::vector<Type> scalars_;
  size_t indices_;
  std::set<size_t> tables_;     ///< The inputs of gathers.
  std::vector<size_t> stored_;  ///< The outputs that do not reduce.
  std::vector<size_t> reduced_;
  std::vector<Array> arrays_;
  std::string text_;
};

}  // namespace

std::string write_source(const Program& program, LayoutClass layout) {
  return Writer(program, layout).write();
}

int64_t totals_bytes(const Program& program) {
  int64_t bytes = 0;
  for (const Output& output : program.outputs) {
    if (!output.reduces) continue;
    // A float64 total is three floats and an exponent.
    const Type type = program.instructions[output.value].type;
    bytes += real_of(type) == Type::float64 ? 2 * size_of(type) : 8;
  }
  return bytes;
}

}  // namespace cx::metal
