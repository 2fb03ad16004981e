#include "cxarray/backend/cpu/fused/interpreter.h"

#include <cstring>

#include "cxarray/core/cache_line.h"
#include "cxarray/core/pages.h"

namespace cx::cpu {
namespace {

/// An input this large is not in a core's own caches.
constexpr int64_t kFetchedBytes = 4 << 20;
/// A shorter program leaves no gaps in which to fetch.
constexpr size_t kLongProgram = 5;

/// What can be read past a buffer of the pool. A sanitizer would object to that.
#if defined(CX_ADDRESS_SANITIZER) || defined(__SANITIZE_THREAD__)
constexpr int64_t kSlack = 0;
#else
constexpr int64_t kSlack = kVectorBytes;
#endif

/// Whether a plane is all of one result, and no part of another.
bool is_only_use(const Bytecode& code, const Bytecode::Result& result, uint16_t plane) {
  return result.planes() == 1 &&
         std::ranges::all_of(code.results, [&](const Bytecode::Result& each) {
           const bool uses = each.slots.real == plane || each.slots.imag == plane;
           return uses == (&each == &result);
         });
}

/// Fills a uniform plane with an element.
void repeat(std::byte* plane, const std::byte* element, size_t size) {
  std::byte pattern[kMaxItemSize];
  for (size_t i = 0; i < kMaxItemSize; ++i) pattern[i] = element[i & (size - 1)];
  for (size_t i = 0; i < kVectorBytes; i += kMaxItemSize) {
    std::memcpy(plane + i, pattern, kMaxItemSize);
  }
}

}  // namespace

Operands::Operands(std::span<const Binding> bindings) {
  for (const auto& [buffer, offset] : bindings) {
    std::byte* data = buffer->host();
    inputs.push_back(
        {data + offset, data + buffer->size() + (buffer->block() ? kSlack : 0)});
  }
}

Operands::Operands(const Bytecode& code, const Tiling& tiling,
                   const Arguments& arguments)
    : Operands(arguments.inputs) {
  for (const Binding& input : arguments.inputs) {
    for (const Binding& output : arguments.outputs)
      in_place |= input.buffer->overlaps(*output.buffer);
  }
  const bool may_fetch = code.operations.size() >= kLongProgram &&
                         count(tiling.domain) >= kFetchedBytes / kCacheLine;
  for (uint32_t i = 0; may_fetch && i < inputs.size(); ++i) {
    const Access& access = tiling.inputs[i];
    const int64_t stride = tiling.line_strides[i].value_or(0);
    const auto is_beside = [&](uint32_t other) {
      return inputs[other].end == inputs[i].end &&
             tiling.inputs[other].strides == access.strides &&
             std::abs(inputs[other].base + tiling.inputs[other].offset -
                      inputs[i].base - access.offset) < kCacheLine;
    };
    if (stride > 0 && stride <= kCacheLine &&
        count(tiling.domain) >= kFetchedBytes / stride &&
        std::ranges::count(access.strides, 0) == 0 &&
        std::ranges::none_of(fetched, is_beside)) {
      fetched.push_back(i);
    }
  }
  for (size_t i = 0; i < code.results.size(); ++i) {
    const Bytecode::Result& result = code.results[i];
    const bool streaming =
        !in_place && !result.combine &&
        count(tiling.domain) >= kStreamingBytes / size_of(result.type);
    // A lone result is the last thing computed, so by then every input has been read.
    const bool direct =
        result.owns_plane && !streaming && (!in_place || code.results.size() == 1);
    const Bytecode::Operation& ending = code.operations.back();
    if (!in_place && !streaming && !result.combine && ending.results() == 1 &&
        (ending.loop || ending.load) && is_only_use(code, result, ending.slots[0])) {
      last = i;
    }
    outputs.push_back({arguments.outputs[i].host(),
                       streaming ? result.stream : result.store, direct});
    streams |= streaming;
  }
}

Interpreter::Interpreter(const Bytecode& code, const Operands& operands,
                         int64_t tile_elements, const std::vector<Scalar>& scalars,
                         int worker)
    : code_(code),
      operands_(operands),
      tile_elements_(divide_up(tile_elements, kVectorBytes) * kVectorBytes),
      scratch_(code.end.varying * tile_elements_ + code.end.vectors * kVectorBytes,
               worker),
      planes_(code.homes.size()) {
  for (size_t plane = 0; plane < planes_.size(); ++plane) {
    planes_[plane] = {home(plane), code.homes[plane].uniform ? 0 : kVarying};
  }
  for (const Bytecode::Operation& operation : code.operations) {
    if (operation.gather) offsets_.resize(tile_elements);
  }
  std::memset(planes_[Bytecode::kZeros].data, 0, kVectorBytes);
  for (const auto [plane, scalar, offset, size] : code.constants) {
    repeat(planes_[plane].data, scalars[scalar].bytes + offset, size);
  }
  for (const Bytecode::Operation& operation : code.prologue) {
    operation.loop(planes_.data(), operation.slots.data(),
                   kVectorBytes / operation.width());
  }
}

void Interpreter::run(const Tile& tile) {
  enter(tile);
  execute(tile, 0, tile.elements);
}

void Interpreter::run_in_strips(const Tile& tile, int64_t elements) {
  if (!enter(tile)) return execute(tile, 0, tile.elements);
  for (int64_t first = 0; first < tile.elements; first += elements) {
    execute(tile, first, std::min(elements, tile.elements - first));
  }
}

bool Interpreter::enter(const Tile& tile) {
  const Tiling& tiling = tile.tiling;
  if (places_.empty()) {
    for (const auto* accesses : {&tiling.inputs, &tiling.indices, &tiling.outputs}) {
      for (const Access& access : *accesses) places_.push_back({&access, 0, 0, false});
    }
  }
  bool all_lines = true;
  for (size_t i = 0; i < places_.size(); ++i) {
    auto& [access, start, stride, is_line] = places_[i];
    is_line = tiling.line_strides[i].has_value();
    stride = tiling.line_strides[i].value_or(0);
    start = access->offset;
    for (const size_t axis : tiling.stepped) {
      start += tile.origin[axis] * access->strides[axis];
    }
    for (const Wrap& wrap : access->wraps) {
      const int64_t from = wrap.from - tile.origin[wrap.axis];
      if (from <= 0) start += wrap.jump;
      is_line &= from <= 0 || from >= tile.extent[wrap.axis];
    }
    all_lines &= is_line;
  }
  return all_lines;
}

void Interpreter::execute(const Tile& tile, int64_t first, int64_t elements) {
  const size_t first_index = tile.tiling.inputs.size();
  const size_t first_output = first_index + tile.tiling.indices.size();
  const auto line = [&](const Place& place) {
    return Line{place.start + first * place.stride, place.stride, elements};
  };
  const auto visit = [&](size_t i, auto use) {
    places_[i].is_line ? use(line(places_[i])) : use(Patch(*places_[i].access, tile));
  };

  for (size_t i = 0; i < operands_.outputs.size(); ++i) {
    if (operands_.outputs[i].direct) aim(i, line(places_[first_output + i]));
  }
  // Memory would idle while the loops run. Asking for it all at once would stall them.
  int64_t ahead = 2 * elements;
  int64_t pace = 0;
  if (!operands_.fetched.empty()) {
    ahead = elements;
    pace = divide_up(2 * elements, code_.operations.size());
  }
  const Bytecode::Operation& ending = code_.operations.back();
  std::byte* target = nullptr;
  if (operands_.last) {
    const Place& place = places_[first_output + *operands_.last];
    if (place.is_line && place.stride == ending.width() &&
        elements * place.stride >= int64_t{kVectorBytes}) {
      target = operands_.outputs[*operands_.last].base + line(place).offset();
    }
  }
  for (const Bytecode::Operation& operation :
       std::span(code_.operations).first(code_.operations.size() - bool(target))) {
    if (operation.kind == Bytecode::Operation::Kind::apply) {
      if (ahead < 2 * elements) {
        fetch_ahead(first + ahead, first + std::min(ahead + pace, 2 * elements));
        ahead += pace;
      }
      operation.loop(planes_.data(), operation.slots.data(), elements);
    } else if (operation.kind == Bytecode::Operation::Kind::load) {
      visit(operation.source, [&](const auto& at) { load(operation, at, elements); });
    } else if (operation.kind == Bytecode::Operation::Kind::gather) {
      visit(operation.source, [&](const auto& at) { gather(operation, at, elements); });
    } else {
      visit(first_index + operation.source, [&](const auto& at) {
        list_offsets(at, planes_[Bytecode::kZeros],
                     reinterpret_cast<int64_t*>(planes_[operation.slots[0]].data));
      });
    }
  }
  if (target && ending.loop) apply_exactly(ending, target, elements);
  if (target && ending.load) {
    std::byte* array = operands_.inputs[ending.source].base;
    visit(ending.source,
          [&](const auto& at) { at.transfer(ending.load, array, {target, target}); });
  }
  for (size_t i = 0; i < operands_.outputs.size(); ++i) {
    if (target && i == *operands_.last) continue;
    const Bytecode::Result& result = code_.results[i];
    const Operands::Output& output = operands_.outputs[i];
    const Parts planes = parts(result.slots);
    if (result.combine || (output.direct && planes.real != home(result.slots.real))) {
      continue;
    }
    visit(first_output + i,
          [&](const auto& at) { at.transfer(output.store, output.base, planes); });
  }
}

/// Takes positions in the tile, or as far past its end.
void Interpreter::fetch_ahead(int64_t from, int64_t to) const {
  for (const uint32_t i : operands_.fetched) {
    const Place& place = places_[i];
    const auto line =
        reinterpret_cast<uintptr_t>(operands_.inputs[i].base) + place.start;
    for (int64_t at = from * place.stride; at < to * place.stride; at += kCacheLine) {
      __builtin_prefetch(reinterpret_cast<const void*>(line + at), 0, 2);
    }
  }
}

/// Writes no byte past the last element: its last vector overlaps the one before it.
void Interpreter::apply_exactly(const Bytecode::Operation& operation, std::byte* result,
                                int64_t elements) const {
  const auto& slots = operation.slots;
  Plane planes[std::size(kSlotsInOrder)];
  const auto apply_from = [&](int64_t first, int64_t count) {
    planes[0] = {result + first * operation.width(), kVarying};
    for (size_t i = 1; i < slots.size(); ++i) {
      const auto [data, mask] = planes_[slots[i]];
      planes[i] = {data + (first * code_.homes[slots[i]].width & mask), mask};
    }
    operation.loop(planes, kSlotsInOrder, count);
  };
  const int64_t vector = kVectorBytes >> __builtin_ctzll(operation.width());
  apply_from(0, elements & -vector);
  if (elements & (vector - 1)) apply_from(elements - vector, vector);
}

/// Points a result's plane at the array itself, if whole vectors fit there exactly.
void Interpreter::aim(size_t output, const Line& line) {
  const Bytecode::Result& result = code_.results[output];
  const size_t place = places_.size() - operands_.outputs.size() + output;
  const bool fits = places_[place].is_line && line.steps_by(result.width()) &&
                    line.elements * result.width() % kVectorBytes == 0;
  planes_[result.slots.real].data =
      fits ? operands_.outputs[output].base + line.offset() : home(result.slots.real);
}

void Interpreter::load(const Bytecode::Operation& operation, const auto& patch,
                       int64_t elements) {
  const Operands::Input& input = operands_.inputs[operation.source];
  const Slots slots{operation.slots[0], operation.slots[operation.results() - 1]};
  const int64_t width = operation.width();

  std::byte* first = input.base + patch.offset();
  if (slots.real == slots.imag && patch.steps_by(width)) {
    // What lies past the last element may be read, unless some thread is writing it.
    const int64_t bytes = elements * width;
    const bool exact = bytes % kVectorBytes == 0 && !operation.feeds_output;
    if (exact ||
        (!operands_.in_place && input.end - first >= bytes + int64_t{kVectorBytes})) {
      planes_[slots.real] = {first, kVarying};
      return;
    }
  }
  const bool uniform = !operation.feeds_output && patch.steps_by(0);
  planes_[slots.real] = {home(slots.real), uniform ? 0 : kVarying};
  planes_[slots.imag] = {home(slots.imag), uniform ? 0 : kVarying};
  if (uniform) {
    const int64_t lanes = kVectorBytes >> __builtin_ctzll(width);
    operation.load({0, 0, 1, lanes, 0, 0, 0}, first, parts(slots));
  } else {
    patch.transfer(operation.load, input.base, parts(slots));
  }
}

void Interpreter::gather(const Bytecode::Operation& operation, const auto& patch,
                         int64_t elements) {
  const auto& slots = operation.slots;
  std::byte* table = operands_.inputs[operation.source].base;
  const Int64s offsets = locate(patch, planes_[slots.back()], table, offsets_.data());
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
