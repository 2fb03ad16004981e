#include "cxarray/backend/metal/writer.h"

#include <algorithm>

#include "cxarray/backend/metal/prelude.h"

namespace cx::metal {
namespace {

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

}  // namespace

SourceWriter::SourceWriter(const Program& program, LayoutClass layout, size_t outputs)
    : program_(program),
      layout_(layout),
      inputs_(types_of(program, Code::load)),
      scalars_(types_of(program, Code::scalar)),
      indices_(types_of(program, Code::index).size()) {
  for (const Instruction& instruction : program.instructions) {
    if (instruction.code == Code::gather) tables_.insert(instruction.args[1]);
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    arrays_.push_back({"const device uchar*", format("input{}", i)});
  }
  for (size_t i = 0; i < outputs; ++i) {
    arrays_.push_back({"device uchar*", format("output{}", i)});
  }
}

void SourceWriter::open_definitions(const Formula& formula, size_t own_scalars) {
  text_ = prelude(formula.headers);
  line("namespace cx {\nnamespace msl {\n\n{}", formula.text);
  line("struct Arrays {");
  for (const auto& [type, name] : arrays_) line("  {} {};", type, name);
  line("};\n\nstruct Fused {");
  line("  enum { kScalars = {}, kPlaces = {} };", scalar_count() + own_scalars,
       arrays_.size() + indices_);
  line("  using Index = {};", layout_.wide ? "ulong" : "uint");
  line("  using Place = Places<Index, kPlaces, {}>;", spelt(layout_.rolled));
}

void SourceWriter::close_definitions() {
  line("};\n\n}  // namespace msl\n}  // namespace cx\n");
}

std::string SourceWriter::load_of(size_t input) const {
  return format("read_element<{}, {}>(arrays.input{} + place.at[{}])",
                stored_type(inputs_[input]), spelt(layout_.aligned), input, input);
}

void SourceWriter::write_staging() {
  line("  enum { kTileBits = {} };\n  struct Staged {", layout_.tile_bits);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (layout_.stages(i)) line("    {} load{};", stored_type(inputs_[i]), i);
  }
  line("  };\n  static Staged stage(Arrays arrays, Place place) {\n    Staged staged;");
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (layout_.stages(i)) line("    staged.load{} = {};", i, load_of(i));
  }
  line("    return staged;\n  }");
}

std::string SourceWriter::write_values() {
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
    line("    const {} load{} = {};", type, i,
         layout_.stages(i) ? format("staged.load{}", i) : load_of(i));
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
  return digests;
}

void SourceWriter::open_entry(std::string_view name) {
  line("[[kernel]] void {}(\n    constant long* words [[buffer(0)]],", name);
  for (size_t i = 0; i < arrays_.size(); ++i) {
    line("    {} {} [[buffer({})]],", arrays_[i].type, arrays_[i].name, i + 1);
  }
}

void SourceWriter::write_arrays() {
  std::string names;
  for (const Array& array : arrays_) {
    names.append(names.empty() ? "" : ", ").append(array.name);
  }
  line("  const cx::msl::Arrays arrays = {{}};", names);
}

}  // namespace cx::metal
