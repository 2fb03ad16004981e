// writer.h says what every source defines. Here `visit` also stores what does not
// reduce.
//
// If it reduces, `visit` returns `Totals`, which has a field for each output that does,
// and there are also
//
//     merge(earlier, later)
//     shuffle(totals, distance)       takes those of a later SIMD lane
//     deliver(arrays, place, totals)  stores the results
//
// A map in tiles has `kTileBits`, and loads some inputs beforehand. `stage(arrays,
// place)` returns those as `Staged`, which `visit` takes too.

#include "cxarray/backend/metal/source.h"

#include "cxarray/backend/metal/writer.h"

namespace cx::metal {
namespace {

constexpr std::string_view kTemplates[] = {
    "cxarray/backend/metal/kernels/map.metal",
    "cxarray/backend/metal/kernels/reduce.metal"};

class Writer : SourceWriter {
 public:
  Writer(const Program& program, LayoutClass layout)
      : SourceWriter(program, layout, program.outputs.size()) {
    for (size_t i = 0; i < program.outputs.size(); ++i) {
      (program.outputs[i].reduces ? reduced_ : stored_).push_back(i);
    }
  }

  std::string write() && {
    Formula formula = write_formula(program_);
    formula.headers.insert(formula.headers.end(), std::begin(kTemplates),
                           std::end(kTemplates));
    open_definitions(formula);
    if (reduces()) write_totals();
    if (layout_.form == Form::tiles) write_staging();
    write_visit();
    close_definitions();
    write_entry();
    return std::move(text_);
  }

 private:
  [[nodiscard]] bool reduces() const { return !reduced_.empty(); }

  void write_store(size_t output, const std::string& value,
                   std::string_view shift = "") {
    const Type type = program_.output_type(output);
    line("    write_element<{}, {}>(arrays.output{} + place.at[{}]{}, {});",
         stored_type(type), spelt(layout_.aligned), output, output_place(output), shift,
         value);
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
    line("  static {} visit(constant long* words, Arrays arrays, Place place{}) {",
         reduces() ? "Totals" : "void",
         layout_.form == Form::tiles ? ", Staged staged" : "");
    const std::string digests = write_values();
    if (!stored_.empty())
      line("    const uint zero = after_loads(words, {});", digests);
    for (const size_t i : stored_)
      write_store(i, format("values.value{}", i), " + zero");
    if (reduces()) write_return("values.value#");
    line("  }");
  }

  void write_entry() {
    open_entry(kEntryName);
    if (reduces()) {
      line("    device cx::msl::Fused::Totals* scratch [[buffer({})]],", free_slot());
    }
    if (layout_.form == Form::rows) {
      line("    uint group [[threadgroup_position_in_grid]],");
      line("    uint group_size [[threads_per_threadgroup]],");
      line("    uint simd_group [[simdgroup_index_in_threadgroup]],");
      line("    uint simd_lane [[thread_index_in_simdgroup]]) {");
      line("  threadgroup cx::msl::Fused::Totals shared[{}];",
           msl::kGroupThreads / msl::kSimdLanes);
    } else if (layout_.form == Form::tiles) {
      const int elements = 1 << layout_.tile_bits;
      line("    uint group [[threadgroup_position_in_grid]],");
      line("    uint local [[thread_position_in_threadgroup]],");
      line("    uint threads [[threads_per_threadgroup]]) {");
      line("  threadgroup cx::msl::Fused::Staged tile[{}];",
           elements + elements / msl::kBanks);
    } else {
      line("    uint position [[thread_position_in_grid]]) {");
    }
    constexpr std::pair<std::string_view, std::string_view> kCalls[] = {
        {"map_elements", "position"},
        {"map_tiles", "tile, group, local, threads"},
        {"reduce_rows", "scratch, shared, group * group_size, simd_group, simd_lane"},
        {"reduce_columns", "scratch, position"},
        {"reduce_in_order", "scratch, position"}};
    const auto [function, arguments] = kCalls[static_cast<size_t>(layout_.form)];
    write_arrays();
    line("  cx::msl::{}<cx::msl::Fused>(words, arrays, {});\n}", function, arguments);
  }

  std::vector<size_t> stored_;  ///< The outputs that do not reduce.
  std::vector<size_t> reduced_;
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
