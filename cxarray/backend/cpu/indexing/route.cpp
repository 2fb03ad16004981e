#include "cxarray/backend/cpu/indexing/route.h"

#include <algorithm>

#include "cxarray/backend/cpu/fused/patch.h"
#include "cxarray/backend/cpu/fused/schedule.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

/// Nothing interrupts a row, and no two threads share one.
constexpr int64_t kLongestRow = 1 << 20;

bool has_wraps(const Kernel& kernel) {
  const auto wraps = [](const Access& access) { return !access.wraps.empty(); };
  return std::ranges::any_of(kernel.inputs, wraps) ||
         std::ranges::any_of(kernel.indices, wraps);
}

/// Whether a value of a program may change along an axis of its Kernel or its Tiling.
bool varies(const Program& program, uint32_t value, const auto& kernel, size_t axis) {
  std::vector<bool> varying;
  for (const Instruction& instruction : program.instructions) {
    const auto& args = instruction.args;
    bool moves = false;
    for (size_t i = 0; i < instruction.arity(); ++i) moves |= varying[args[i]];
    if (instruction.code == Code::load)
      moves |= kernel.inputs[args[0]].strides[axis] != 0;
    if (instruction.code == Code::gather)
      moves |= kernel.inputs[args[1]].strides[axis] != 0;
    if (instruction.code == Code::index)
      moves |= kernel.indices[args[0]].strides[axis] != 0;
    varying.push_back(moves);
  }
  return varying[value];
}

}  // namespace

Route::Route(const Kernel& kernel, const Lowerer& lower, bool shortcuts)
    : type(kernel.program.output_type(0)), tiling(divide(kernel, lower, shortcuts)) {}

/// Sets the other members, and leaves in `kernel` what the interpreter has to do.
Tiling Route::divide(Kernel kernel, const Lowerer& lower, bool shortcuts) {
  Program& program = kernel.program;
  work = program.work();
  const Output elements = program.outputs[0];
  const Instruction origin = program.instructions[elements.value];
  uint32_t offsets = 0;
  if (kernel.family == Kernel::Family::scatter) {
    offsets = program.outputs[1].value;
    source_index = origin.args[0];
    if (shortcuts && origin.code == Code::load &&
        reach(kernel, kernel.inputs[source_index], offsets)) {
      source = Source::input;
    } else if (shortcuts && origin.code == Code::scalar &&
               reach(kernel, {0, Strides(kernel.domain.size()), {}}, offsets)) {
      source = Source::scalar;
    } else {
      stride = size_of(real_of(type));
    }
  } else {
    // From here on, it is a scatter that runs backwards.
    kernel.family = Kernel::Family::scatter;
    offsets = origin.args[0];
    table_input = origin.args[1];
    reach(kernel, std::exchange(kernel.outputs[0], kernel.inputs[*table_input]),
          offsets);
    source = Source::output;
  }

  program.outputs = {{shortcuts ? unscaled(kernel, offsets) : offsets}};
  if (source == Source::computed) program.outputs.push_back(elements);
  code = lower(program, Pairing::none);
  int64_t places = tile_elements(*code);
  if (row != 1) {
    work += row * size_of(type) / 2;
    places = std::min(places, divide_up(tuning.chunk_work, work));
  }
  Tiling tiles(kernel, places);
  repeats = source != Source::computed && !has_wraps(kernel) &&
            std::ranges::none_of(tiles.stepped, [&](size_t axis) {
              return varies(program, offsets, tiles, axis);
            });
  const Instruction& positions = program.instructions[program.outputs[0].value];
  if (source != Source::computed && positions.code == Code::load &&
      !has_wraps(kernel) &&
      tiles.inputs[positions.args[0]].strides == Strides{sizeof(int64_t)} &&
      tiles.outputs[0].strides[0] == 0) {
    positions_input = positions.args[0];
  }
  return tiles;
}

/// Makes the elements an output, if they are evenly spaced once the last axes, along
/// which the places are neighbours, have become rows.
bool Route::reach(Kernel& kernel, Access elements, uint32_t offsets) {
  if (!elements.wraps.empty()) return false;
  const int64_t size = size_of(type);
  size_t axes = kernel.domain.size();
  const int64_t step = axes != 0 && elements.strides.back() != 0 ? size : 0;
  int64_t length = 1;
  while (axes != 0 && !has_wraps(kernel) &&
         kernel.outputs[0].strides[axes - 1] == length * size &&
         elements.strides[axes - 1] == length * step &&
         kernel.domain[axes - 1] <= kLongestRow / length &&
         !varies(kernel.program, offsets, kernel, axes - 1)) {
    length *= kernel.domain[--axes];
  }

  Layout outer{kernel.domain, elements.strides};
  outer.shape.resize(axes);
  outer.strides.resize(axes);
  const std::optional<Layout> line = outer.reshaped({outer.size()}, size);
  if (!line) return false;
  stride = line->strides[0];
  row = length;
  row_step = step;
  kernel.domain = outer.shape;
  kernel.outputs.push_back(std::move(elements));
  for (auto* accesses : {&kernel.inputs, &kernel.indices, &kernel.outputs}) {
    for (Access& access : *accesses) access.strides.resize(axes);
  }
  return true;
}

/// The value that a scalar multiplies to give the offsets, if nothing is added to them.
uint32_t Route::unscaled(const Kernel& kernel, uint32_t offsets) {
  const Access& table = kernel.outputs[0];
  const auto& instructions = kernel.program.instructions;
  const Instruction& last = instructions[offsets];
  const bool shifts = last.op == "left_shift"_op;
  if (last.code != Code::map || (!shifts && last.op != "multiply"_op) ||
      instructions[last.args[1]].code != Code::scalar || !table.wraps.empty() ||
      table.strides != Strides(table.strides.size())) {
    return offsets;
  }
  scale_scalar = instructions[last.args[1]].args[0];
  scale_is_shift = shifts;
  return last.args[0];
}

Runs::Runs(const Route& route, const Operands& operands, const Arguments& arguments)
    : route_(route),
      interpreter_(*route.code, operands, count(route.tiling.tile), arguments.scalars),
      tile_(route.tiling),
      offsets_(count(route.tiling.tile) * sizeof(int64_t)) {
  const Binding& table =
      route.table_input ? arguments.inputs[*route.table_input] : arguments.outputs[0];
  common_.table = table.host();
  common_.prefetches = is_far(table.buffer->size());
  common_.scale = 1;
  if (route.scale_scalar) {
    const auto by = read_element<int64_t>(arguments.scalars[*route.scale_scalar].bytes);
    common_.scale = route.scale_is_shift ? int64_t{1} << by : by;
  }
  if (route.positions_input) {
    const uint32_t input = *route.positions_input;
    common_.positions =
        arguments.inputs[input].host() + route.tiling.inputs[input].offset;
  }
  common_.stride = route.stride;
  common_.row = route.row;
  common_.row_step = route.row_step;

  if (route.source == Route::Source::input) {
    common_.elements =
        parts_of(arguments.inputs[route.source_index].host(), route.type);
  } else if (route.source == Route::Source::output) {
    common_.elements = parts_of(arguments.outputs[0].host(), route.type);
  } else if (route.source == Route::Source::scalar) {
    const Scalar& scalar = arguments.scalars[route.source_index];
    common_.elements = parts_of(const_cast<std::byte*>(scalar.bytes), route.type);
  }
}

/// Tiles that need no interpreter make one Run, which keeps the prefetches going.
Run Runs::stretch(int64_t first, int64_t tiles) const {
  const Tiling& tiling = route_.tiling;
  const int64_t start = first * tiling.tile[0];
  Run run = common_;
  run.table += tiling.outputs[0].offset;
  run.positions += start;
  run.count = std::min(tiles * tiling.tile[0], tiling.domain[0] - start);
  run.elements = run.elements + (tiling.outputs[1].offset + start * run.stride);
  return run;
}

Run Runs::current() {
  const std::vector<Access>& accesses = route_.tiling.outputs;
  const Patch table(accesses[0], tile_);
  if (!route_.repeats || known_.count < tile_.elements) {
    interpreter_.run(tile_);
    known_ = common_;
    known_.count = tile_.elements;
    known_.positions =
        locate(table, {interpreter_.result(0).real, kVarying}, known_.table,
               reinterpret_cast<int64_t*>(offsets_.data()));
    known_offset_ = table.offset();
  }
  Run run = known_;
  run.count = tile_.elements;
  run.table += table.offset() - known_offset_;
  run.elements = route_.source == Route::Source::computed
                     ? interpreter_.result(1)
                     : run.elements + Patch(accesses[1], tile_).offset();
  return run;
}

}  // namespace cx::cpu
