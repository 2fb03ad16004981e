// What `cx.metal_kernel` is made of. It checks the arguments and writes the source.

#include <algorithm>
#include <cstring>

#include "cxarray/backend/metal/custom.h"
#include "cxarray/core/counters.h"
#include "cxarray/core/host.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/opaque.h"
#include "cxarray/graph/sources.h"
#include "python/src/common_device.h"
#include "python/src/conversion.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

using metal::CustomCall;
using metal::Gpu;

constexpr int64_t kOutputAlignment = 64;
constexpr int64_t kMostAxisThreads = (int64_t{1} << 32) - 1;

struct ProgramObject {
  std::shared_ptr<const metal::CustomProgram> program;
};

Gpu& require_gpu(std::string_view caller) {
  const Gpu::Discovery found = Gpu::discover();
  if (!found.gpu) {
    fail<RuntimeError>("{}: a Metal kernel needs the GPU, which is not available: {}.",
                       caller, found.reason);
  }
  return *found.gpu;
}

void check_device(Device device, std::string_view caller) {
  if (options().cpu_only) {
    fail<RuntimeError>(
        "{}: a Metal kernel cannot run inside errstate, where everything runs on the "
        "CPU. Call it outside the block.",
        caller);
  }
  if (effective(device) == Device::cpu) {
    fail<ValueError>(
        "{}: a Metal kernel cannot run on the device 'cpu', which an input or the "
        "device option names. Pass the inputs as x.to_device(\"gpu\").",
        caller);
  }
  require_gpu(caller);
}

nb::object require_metal(Arguments arguments) {
  if (arguments.count == 0) fail<TypeError>("require_metal: the caller is missing.");
  const auto caller = text_from(arguments.values[0], "require_metal", "caller");
  CommonDevice common(caller);
  for (size_t i = 1; i < arguments.count; ++i) common.include(arguments.values[i]);
  check_device(common.device(), caller);
  return nb::none();
}

nb::object metal_prelude(Arguments) { return nb::str(metal::custom_prelude().c_str()); }

nb::object compile_metal(Arguments arguments) {
  constexpr std::string_view caller = "metal_kernel";
  const auto [source, name] = arguments.match(caller, {"source", "entry"}, 2);
  auto program = std::make_shared<metal::CustomProgram>();
  program->gpu = &require_gpu(caller);
  program->source = text_from(source, caller, "source");
  const std::string entry(text_from(name, caller, "entry"));
  {
    const Unlocked unlocked;
    program->pipeline = program->gpu->compile(program->source, entry);
  }
  ++counters.compiles;
  return nb::cast(ProgramObject{std::move(program)});
}

std::array<int64_t, 3> triple_from(nb::handle argument, int64_t least, int64_t most,
                                   std::string_view caller, std::string_view name) {
  const Shape given = integers_from(argument, caller);
  const auto fits = [&](int64_t extent) { return extent >= least && extent <= most; };
  if (given.size() == 0 || given.size() > 3 || !std::ranges::all_of(given, fits)) {
    fail<ValueError>("{}: {} must be one to three integers from {} to {}, not {}.",
                     caller, name, least, most, given);
  }
  std::array<int64_t, 3> triple{1, 1, 1};
  std::ranges::copy(given, triple.begin());
  return triple;
}

/// As many threads as suit most kernels, along the first axes that have them.
std::array<int64_t, 3> default_group(const std::array<int64_t, 3>& threads,
                                     int64_t limit) {
  constexpr int64_t kUsualThreads = 256;
  int64_t room = std::min(limit, kUsualThreads);
  std::array<int64_t, 3> group;
  for (int axis = 0; axis < 3; ++axis) {
    group[axis] = std::clamp<int64_t>(threads[axis], 1, room);
    room /= group[axis];
  }
  return group;
}

void read_grid(CustomCall& call, nb::handle grid, nb::handle threadgroup, int64_t limit,
               std::string_view caller) {
  call.threads = triple_from(grid, 0, kMostAxisThreads, caller, "grid");
  call.group = given(threadgroup)
                   ? triple_from(threadgroup, 1, limit, caller, "threadgroup")
                   : default_group(call.threads, limit);
  if (const int64_t size = call.group[0] * call.group[1] * call.group[2];
      size > limit) {
    fail<ValueError>(
        "{}: a threadgroup of {} threads is too large. This GPU runs at most {} of "
        "this kernel's together.",
        caller, size, limit);
  }
}

/// Raises MemoryError now for what Metal would refuse later.
void check_size(const Gpu& gpu, int64_t nbytes, std::string_view caller) {
  try {
    gpu.check_size(nbytes);
  } catch (const MemoryError&) {
    fail<MemoryError>(
        "{}: {} takes no buffer of {} bytes, which an input or the outputs together "
        "need. Split the work into several calls.",
        caller, gpu.name(), nbytes);
  }
}

Value words_of(const CustomCall& call, std::string_view caller) {
  const std::vector<int64_t> words = call.words();
  const int64_t nbytes = std::ssize(words) * sizeof(int64_t);
  if (nbytes > metal::kConstantBytes) {
    fail<ValueError>(
        "{}: describing the arrays takes {} bytes, but Metal allows {}. Pass fewer "
        "arrays, or give them fewer axes.",
        caller, nbytes, metal::kConstantBytes);
  }
  Value value = uninitialized(Type::int64, {std::ssize(words)}, c_order(1));
  std::memcpy(value.node->data(), words.data(), nbytes);
  return value;
}

nb::object run_metal(Arguments arguments) {
  const auto [name, compiled, inputs, shapes, dtypes, fills, grid, threadgroup] =
      arguments.match("run_metal",
                      {"caller", "program", "inputs", "shapes", "dtypes", "fills",
                       "grid", "threadgroup"},
                      8);
  const std::string_view caller = text_from(name, "run_metal", "caller");
  const auto program = nb::cast<const ProgramObject&>(compiled).program;
  CommonDevice common(caller);
  for (const nb::handle input : inputs) common.include(input);
  check_device(common.device(), caller);

  CustomCall call;
  read_grid(call, grid, threadgroup, program->pipeline->max_threads(), caller);
  std::vector<DType> types;
  int64_t nbytes = 0;
  for (size_t i = 0; i < nb::len(shapes); ++i) {
    const int64_t itemsize =
        types.emplace_back(dtype_from(nb::object(dtypes[i]), caller)).itemsize();
    const Shape shape = integers_from(nb::object(shapes[i]), caller);
    check_shape(shape, itemsize, caller);
    check_size(*program->gpu, count(shape) * itemsize, caller);
    // With no thread to run, the fill is the only thing that a launch can queue.
    std::string fill(call.work() == 0, '\0');
    if (given(fills)) {
      const auto bytes = nb::cast<nb::bytes>(fills[i]);
      fill.assign(bytes.c_str(), bytes.size());
    }
    const int64_t offset = (nbytes + kOutputAlignment - 1) & -kOutputAlignment;
    call.outputs.push_back({shape, itemsize, offset, std::move(fill)});
    if (count(shape) != 0) nbytes = offset + count(shape) * itemsize;
  }
  check_size(*program->gpu, nbytes, caller);

  std::vector<Value> operands;
  for (const nb::handle input : inputs) {
    const Value value = array_argument(input, caller).array().read();
    check_size(*program->gpu, value.size() * value.dtype.itemsize(), caller);
    call.inputs.push_back(value.shape());
    // Metal wants every slot bound.
    operands.push_back(value.size() == 0 ? constant(value.dtype, 0)
                                         : arrange(value, c_order(value.ndim())));
  }
  if (std::ssize(operands) > metal::kMostCustomInputs) {
    fail<ValueError>("{}: there are {} inputs, but at most {} fit.", caller,
                     operands.size(), metal::kMostCustomInputs);
  }
  operands.insert(operands.begin(), words_of(call, caller));

  std::optional<Value> packed;
  if (nbytes != 0) packed = custom(program, operands, nbytes, call.work(), Device::gpu);
  operands.clear();

  // An output that is not all of the node becomes a lazy copy, and so aliases nothing.
  nb::list results;
  for (size_t i = 0; i < types.size(); ++i) {
    const auto& [shape, itemsize, offset, fill] = call.outputs[i];
    Value output = count(shape) == 0
                       ? uninitialized(types[i], shape, c_order(shape.size()))
                       : Value{packed->node, types[i], Layout::dense(shape, itemsize)};
    if (count(shape) != 0) output.layout.offset = offset;
    output.device = common.device();
    results.append(new_array(std::move(output)));
  }
  return results;
}

}  // namespace

void define_custom_kernels(nb::module_& module) {
  nb::class_<ProgramObject>(module, "MetalProgram", "A user's kernel, compiled.",
                            nb::is_final());
  define<metal_prelude>(module, "metal_prelude", "Give the start of a user's source.");
  define<require_metal>(module, "require_metal", "Raise unless a kernel can run now.");
  define<compile_metal>(module, "compile_metal", "Compile a user's kernel.");
  define<run_metal>(module, "run_metal", "Record a launch of a user's kernel.");
}

}  // namespace cx::python
