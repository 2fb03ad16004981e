#include "cxarray/backend/cpu/interpreter.h"

#include <cstring>

#include "cxarray/backend/cpu/patch.h"

namespace cx::cpu {
namespace {

/// An output this large would push itself out of the cache before it is read.
constexpr int64_t kStreamingBytes = 16 << 20;

/// Where each array lies in a tile.
struct Patches {
  const Tile& tile;

  Patch input(size_t i) const { return {tile.tiling.inputs[i], tile}; }
  Patch index(size_t i) const { return {tile.tiling.indices[i], tile}; }
  Patch output(size_t i) const { return {tile.tiling.outputs[i], tile}; }
};

/// Where each array lies in one strip of a tile.
class Strip {
 public:
  /// Returns whether the tile is one line of every array.
  bool enter(const Tile& tile) {
    const Tiling& tiling = tile.tiling;
    first_index_ = tiling.inputs.size();
    first_output_ = first_index_ + tiling.indices.size();
    for (const auto* accesses : {&tiling.inputs, &tiling.indices, &tiling.outputs}) {
      for (const Access& access : *accesses) {
        const std::optional<Line> line = Patch(access, tile).as_line();
        if (!line) return false;
        lines_.push_back(*line);
      }
    }
    return true;
  }

  Line input(size_t i) const {
    return {lines_[i].start + first * lines_[i].stride, lines_[i].stride, elements};
  }
  Line index(size_t i) const { return input(first_index_ + i); }
  Line output(size_t i) const { return input(first_output_ + i); }

  int64_t first = 0;
  int64_t elements = 0;

 private:
  SmallVector<Line, 8> lines_;
  size_t first_index_ = 0;
  size_t first_output_ = 0;
};

}  // namespace

Operands::Operands(std::span<const Binding> bindings) {
  for (const auto& [buffer, offset] : bindings) {
    std::byte* data = buffer->host();
    inputs.push_back({data + offset, data + buffer->size()});
  }
}

Operands::Operands(const Bytecode& code, const Tiling& tiling,
                   const Arguments& arguments)
    : Operands(arguments.inputs) {
  for (const Binding& input : arguments.inputs) {
    for (const Binding& output : arguments.outputs)
      in_place |= input.buffer->overlaps(*output.buffer);
  }
  for (size_t i = 0; i < code.results.size(); ++i) {
    const Bytecode::Result& result = code.results[i];
    const auto& [buffer, offset] = arguments.outputs[i];
    const bool streaming =
        !in_place && !result.combine &&
        count(tiling.domain) >= kStreamingBytes / size_of(result.type);
    // A lone result is the last thing computed, so by then every input has been read.
    const bool direct =
        result.owns_plane && !streaming && (!in_place || code.results.size() == 1);
    outputs.push_back({buffer->host() + offset,
                       code.transfers.store(result.type, streaming), direct});
    streams |= streaming;
  }
}

Interpreter::Interpreter(const Bytecode& code, const Operands& operands,
                         int64_t tile_elements, const std::vector<Scalar>& scalars)
    : code_(code),
      operands_(operands),
      register_bytes_(padded(tile_elements * code.widest)),
      scratch_(code.registers * register_bytes_ +
               (code.constants.size() + 1) * kVectorBytes),
      planes_(code.register_of.size()) {
  for (size_t plane = 0; plane < planes_.size(); ++plane) {
    if (code.register_of[plane] != Bytecode::kNoRegister) {
      planes_[plane] = {home(plane), kVarying};
    }
  }
  for (const Bytecode::Operation& operation : code.operations) {
    if (operation.gather) offsets_.resize(tile_elements);
  }
  std::byte* uniform = scratch_.data() + code.registers * register_bytes_;
  std::memset(uniform, 0, kVectorBytes);
  planes_[Bytecode::kZeros] = {uniform, 0};
  for (const auto [plane, scalar, offset, size] : code.constants) {
    uniform += kVectorBytes;
    for (size_t i = 0; i < kVectorBytes; ++i) {
      uniform[i] = scalars[scalar].bytes[offset + (i & (size - 1))];
    }
    planes_[plane] = {uniform, 0};
  }
}

void Interpreter::run(const Tile& tile) { execute(Patches{tile}, tile.elements); }

void Interpreter::run_in_strips(const Tile& tile, int64_t elements) {
  Strip strip;
  if (!strip.enter(tile)) return run(tile);
  for (; strip.first < tile.elements; strip.first += elements) {
    strip.elements = std::min(elements, tile.elements - strip.first);
    execute(strip, strip.elements);
  }
}

void Interpreter::execute(const auto& places, int64_t elements) {
  for (size_t i = 0; i < operands_.outputs.size(); ++i) {
    if (operands_.outputs[i].direct) aim(i, places.output(i), elements);
  }
  for (const Bytecode::Operation& operation : code_.operations) {
    if (operation.kind == Bytecode::Operation::Kind::apply) {
      operation.loop(planes_.data(), operation.slots.data(), elements);
    } else if (operation.kind == Bytecode::Operation::Kind::load) {
      load(operation, places.input(operation.source), elements);
    } else if (operation.kind == Bytecode::Operation::Kind::gather) {
      gather(operation, places.input(operation.source), elements);
    } else {
      list_offsets(places.index(operation.source), planes_[Bytecode::kZeros],
                   reinterpret_cast<int64_t*>(planes_[operation.slots[0]].data));
    }
  }
  for (size_t i = 0; i < operands_.outputs.size(); ++i) {
    const Bytecode::Result& result = code_.results[i];
    const Operands::Output& output = operands_.outputs[i];
    const Parts planes = parts(result.slots);
    if (result.combine || (output.direct && planes.real != home(result.slots.real))) {
      continue;
    }
    places.output(i).transfer(output.store, output.base, planes);
  }
}

/// Points a result's plane at the array itself, if whole vectors fit there exactly.
void Interpreter::aim(size_t output, const auto& patch, int64_t elements) {
  const Bytecode::Result& result = code_.results[output];
  const int64_t size = size_of(result.type);
  const bool fits = patch.steps_by(size) && elements * size % kVectorBytes == 0;
  planes_[result.slots.real].data =
      fits ? operands_.outputs[output].base + patch.offset() : home(result.slots.real);
}

void Interpreter::load(const Bytecode::Operation& operation, const auto& patch,
                       int64_t elements) {
  const Operands::Input& input = operands_.inputs[operation.source];
  const Slots slots{operation.slots[0], operation.slots[operation.results() - 1]};
  const int64_t size = size_of(real_of(operation.type));

  std::byte* first = input.base + patch.offset();
  const int64_t bytes = elements * size;
  if (slots.real == slots.imag && patch.steps_by(size) &&
      ((bytes % kVectorBytes == 0 && !operation.feeds_output) ||
       (!operands_.in_place && input.end - first >= bytes + int64_t{kVectorBytes}))) {
    planes_[slots.real] = {first, kVarying};
    return;
  }
  const bool uniform = !operation.feeds_output && patch.steps_by(0);
  planes_[slots.real] = {home(slots.real), uniform ? 0 : kVarying};
  planes_[slots.imag] = {home(slots.imag), uniform ? 0 : kVarying};
  if (uniform) {
    const int64_t lanes = kVectorBytes >> __builtin_ctzll(size);
    operation.load({0, 0, 1, lanes, 0, 0, 0}, first, parts(slots));
  } else {
    patch.transfer(operation.load, input.base, parts(slots));
  }
}

void Interpreter::gather(const Bytecode::Operation& operation, const auto& patch,
                         int64_t elements) {
  const auto& slots = operation.slots;
  std::byte* table = operands_.inputs[operation.source].base;
  const int64_t* offsets = locate(patch, planes_[slots.back()], table, offsets_.data());
  operation.gather(table, offsets, elements,
                   parts({slots[0], slots[operation.results() - 1]}));
}

Parts Interpreter::apply(std::span<const Parts> loads, int64_t elements) {
  for (const Bytecode::Operation& operation : code_.operations) {
    if (operation.kind == Bytecode::Operation::Kind::apply) {
      operation.loop(planes_.data(), operation.slots.data(), elements);
      continue;
    }
    planes_[operation.slots[operation.results() - 1]].data =
        loads[operation.source].imag;
    planes_[operation.slots[0]].data = loads[operation.source].real;
  }
  return result(0);
}

}  // namespace cx::cpu
