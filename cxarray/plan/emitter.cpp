#include "cxarray/plan/emitter.h"

#include <algorithm>

#include "cxarray/ops/op.h"
#include "cxarray/plan/access.h"

namespace cx {
namespace {

template <typename T>
uint32_t index_in(std::vector<T>& values, const T& value) {
  const auto found = std::ranges::find(values, value);
  if (found != values.end()) return found - values.begin();
  values.push_back(value);
  return values.size() - 1;
}

bool is_constant(const Access& access) {
  return access.offset == 0 && access.wraps.empty() &&
         std::ranges::all_of(access.strides,
                             [](int64_t stride) { return stride == 0; });
}

}  // namespace

Emitter::Emitter(const Subgraph& graph, const Fusion& fusion, const Limits& limits,
                 Shape domain)
    : graph_(graph), fusion_(fusion), limits_(limits) {
  call_.kernel.domain = std::move(domain);
}

bool Emitter::add_output(uint32_t vertex, uint32_t piece) {
  Kernel& kernel = call_.kernel;
  const size_t instructions = kernel.program.instructions.size();
  const size_t inputs = kernel.inputs.size();
  const size_t indices = kernel.indices.size();
  const size_t scalars = call_.scalars.size();
  cut_ = {};

  const Node& node = graph_.node(vertex);
  const uint32_t start = fusion_.vertices[vertex].start;
  if (node.is_elementwise()) {
    kernel.outputs.push_back(identity_access(node.shape, size_of(node.type)));
  } else if (node.kind == Kind::reduce) {
    kernel.outputs.push_back(reduced_access(node.shape, node.reduced, node.type));
  } else {
    const Layout& region = node.details->regions[piece];
    kernel.outputs.push_back(
        {node.kind == Kind::join ? region.offset : 0, region.strides, {}});
  }
  const uint32_t value = node.is_elementwise()
                             ? emit_instance(start)
                             : emit_read(fusion_.reads[start + piece]);
  const uint32_t offsets = node.is_scatter() ? emit_read(fusion_.reads[start + 1]) : 0;

  if (is_over_limits()) {
    kernel.outputs.pop_back();
    kernel.program.instructions.resize(instructions);
    kernel.inputs.resize(inputs);
    call_.inputs.resize(inputs);
    kernel.indices.resize(indices);
    call_.scalars.resize(scalars);
    const auto is_new = [&](const auto& entry) { return entry.second >= instructions; };
    std::erase_if(numbered_, is_new);
    std::erase_if(instance_values_, is_new);
    return false;
  }
  const bool reduces = node.kind == Kind::reduce;
  kernel.program.outputs.push_back({value, reduces, reduces ? node.op : Op{}});
  if (node.is_scatter()) {
    kernel.family = Kernel::Family::scatter;
    kernel.type = node.edges[1].type;
    kernel.attachment = node.attachment();
    kernel.aligned &= node.aligned;
    kernel.program.outputs.push_back({offsets});
  }
  if (reduces) kernel.reduced = node.reduced;
  if (node.is_elementwise()) output_values_[vertex] = value;
  call_.results.push_back(vertex);
  return true;
}

void Emitter::list_fused(std::vector<uint32_t>& vertices,
                         const std::vector<bool>& wanted) const {
  for (const auto& [instance, value] : instance_values_) {
    const uint32_t vertex = fusion_.instances[instance].vertex;
    if (!wanted[vertex]) vertices.push_back(vertex);
  }
}

Call Emitter::finish(const std::vector<bool>& wanted) && {
  for (size_t i = call_.results.size(); i-- > 0;) {
    if (wanted[call_.results[i]]) continue;
    call_.results.erase(call_.results.begin() + i);
    call_.kernel.outputs.erase(call_.kernel.outputs.begin() + i);
    call_.kernel.program.outputs.erase(call_.kernel.program.outputs.begin() + i);
  }
  return std::move(call_);
}

bool Emitter::is_over_limits() const {
  const Kernel& kernel = call_.kernel;
  const auto buffers = std::ssize(kernel.inputs) + std::ssize(kernel.outputs);
  const auto tables = std::ranges::count_if(call_.inputs, &Call::Input::is_table);
  // An offset, and for each axis a stride and perhaps a wrap.
  const auto words = 1 + 3 * std::ssize(kernel.domain);
  const auto argument_bytes =
      (buffers + std::ssize(kernel.indices)) * words * 8 +
      (std::ssize(call_.scalars) + tables) * int64_t{kMaxItemSize};
  return buffers > limits_.buffers || argument_bytes > limits_.argument_bytes ||
         std::ssize(kernel.program.instructions) > limits_.instructions;
}

uint32_t Emitter::emit(const Instruction& instruction) {
  auto& instructions = call_.kernel.program.instructions;
  const auto [entry, is_new] = numbered_.try_emplace(
      {instruction.code, instruction.type, instruction.op, instruction.args},
      instructions.size());
  if (is_new) instructions.push_back(instruction);
  return entry->second;
}

uint32_t Emitter::emit_read(const Read& read) {
  if (read.instance >= 0) {
    const size_t before = call_.kernel.program.instructions.size();
    const uint32_t value = emit_instance(read.instance);
    const size_t instructions = call_.kernel.program.instructions.size() - before;
    if (cut_.instructions == 0 ||
        (instructions > cut_.instructions && !is_over_limits())) {
      cut_ = {read.vertex, std::max<size_t>(instructions, 1)};
    }
    return emit_view(value, read);
  }
  if (const auto own = output_values_.find(read.vertex); own != output_values_.end()) {
    return emit_view(own->second, read);
  }
  const Type type = read.window >= 0 ? graph_.windows()[read.window].type
                                     : graph_.node(read.vertex).type;
  if (type != read.type) {
    if (const auto access = whole_elements(read, type)) {
      return emit_view(emit_load(read, type, *access), read);
    }
  }
  return emit_load(read, read.type, read.access);
}

uint32_t Emitter::emit_instance(uint32_t index) {
  if (const auto known = instance_values_.find(index);
      known != instance_values_.end()) {
    return known->second;
  }
  const Instance& instance = fusion_.instances[index];
  const Node& node = graph_.node(instance.vertex);
  if (node.kind == Kind::gather)
    return instance_values_[index] = emit_gather(node, instance.first_read);
  Instruction instruction{Code::cast, node.type};
  for (uint32_t i = 0; i < node.input_count; ++i) {
    instruction.args[i] = emit_read(fusion_.reads[instance.first_read + i]);
  }
  if (node.kind == Kind::roll || (node.kind == Kind::map && node.op == "copy"_op)) {
    return instance_values_[index] = instruction.args[0];
  }
  if (node.kind == Kind::map) {
    instruction.code = Code::map;
    instruction.op = node.op;
    instruction.loop = node.edges[leading_operand(info(node.op))].type;
  } else if (node.kind == Kind::iota) {
    Access counted = instance.access;
    counted.offset /= size_of(node.type);
    for (int64_t& stride : counted.strides) stride /= size_of(node.type);
    for (Wrap& wrap : counted.wraps) wrap.jump /= size_of(node.type);
    instruction.code = Code::index;
    instruction.args[0] = index_in(call_.kernel.indices, counted);
  }
  return instance_values_[index] = emit(instruction);
}

uint32_t Emitter::emit_load(const Read& read, Type type, const Access& access) {
  if (graph_.node(read.vertex).is_scalar() && is_constant(access)) {
    const auto window = static_cast<uint32_t>(read.window);
    return emit({Code::scalar, type, Op{}, Type{}, {index_in(call_.scalars, window)}});
  }
  const uint32_t input = find_input({read.vertex, read.window, type}, access);
  return emit({Code::load, type, Op{}, Type{}, {input}});
}

uint32_t Emitter::emit_gather(const Node& node, uint32_t first_read) {
  const uint32_t offsets = emit_read(fusion_.reads[first_read]);
  const Read& table = fusion_.reads[first_read + 1];
  const uint32_t input =
      find_input({table.vertex, table.window, table.type, true}, table.access);
  call_.kernel.aligned &= node.aligned;
  return emit({Code::gather, node.type, Op{}, Type{}, {offsets, input}});
}

uint32_t Emitter::find_input(const Call::Input& input, const Access& access) {
  for (uint32_t i = 0; i < call_.inputs.size(); ++i) {
    if (call_.inputs[i] == input && call_.kernel.inputs[i] == access) return i;
  }
  call_.inputs.push_back(input);
  call_.kernel.inputs.push_back(access);
  return call_.inputs.size() - 1;
}

/// Picks from a whole element the part, and the type, that a read shows.
uint32_t Emitter::emit_view(uint32_t value, const Read& read) {
  Type type = call_.kernel.program.instructions[value].type;
  if (is_complex(type) && read.type != type) {
    const Code part = read.access.offset % size_of(type) == 0 ? Code::real : Code::imag;
    type = real_of(type);
    value = emit({part, type, Op{}, Type{}, {value}});
  }
  return type == read.type ? value
                           : emit({Code::bitcast, read.type, Op{}, Type{}, {value}});
}

}  // namespace cx
