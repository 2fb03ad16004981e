// Evaluation, options, and what the runtime can tell of itself.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/core/counters.h"
#include "cxarray/ops/op.h"
#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/explain.h"
#include "cxarray/runtime/plans.h"
#include "python/src/foreign.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

using namespace nb::literals;

bool is_mapping(nb::handle object) {
  return PyDict_Check(object.ptr()) ||
         nb::isinstance(object,
                        nb::module_::import_("collections.abc").attr("Mapping"));
}

/// The arrays in nested containers, which may be deep or hold themselves.
std::vector<Value> values_from(Arguments arguments, std::string_view caller) {
  if (arguments.names) fail<TypeError>("{}() takes no keyword arguments", caller);
  std::vector<nb::object> stack;
  for (size_t i = arguments.count; i-- > 0;)
    stack.push_back(nb::borrow(arguments.values[i]));
  // Holding each container keeps its address its own.
  std::unordered_map<PyObject*, nb::object> visited;
  std::vector<Value> values;
  for (int64_t step = 0; !stack.empty(); ++step) {
    check_interrupt_at(step);
    nb::object item = std::move(stack.back());
    stack.pop_back();
    if (is_array(item)) {
      values.push_back(array_of(item).read());
      continue;
    }
    const bool is_sequence = is_list(item);
    if (!(is_sequence || is_mapping(item)) || !visited.emplace(item.ptr(), item).second)
      continue;
    const nb::list items(is_sequence ? item : item.attr("values")());
    for (size_t i = items.size(); i-- > 0;) stack.push_back(items[i]);
  }
  return values;
}

constexpr char kEvalDoc[] = R"(eval(*arrays)
--

Compute arrays now, together, and wait for them.

No program needs this, since reading a value evaluates it. It is for timing, and for
letting several results share kernels.

Args:
    *arrays: Arrays, or nested lists, tuples and dicts of them. Anything else that
        they hold is ignored.

Examples:
    >>> x = cx.linspace(0, 1, 100_000)
    >>> state = {"cos": cx.cos(x), "sin": cx.sin(x), "step": 3}
    >>> with cx.profile() as p:
    ...     cx.eval(state)
    >>> p.kernels
    1
)";

nb::object evaluate_arrays(Arguments arguments) {
  if (arguments.count == 1 && !arguments.names && is_array(arguments.values[0])) {
    const Value value = array_of(arguments.values[0]).read();
    evaluate({&value, 1});
  } else {
    evaluate(values_from(arguments, "eval"));
  }
  return nb::none();
}

nb::object start_computing(Arguments arguments) {
  std::vector<Ref<Node>> nodes;
  for (const Value& value : values_from(arguments, "start_computing"))
    nodes.push_back(value.node);
  settle(nodes);
  return nb::none();
}

template <typename... Entries>
nb::object dict_of(Entries&&... entries) {
  return nb::handle(&PyDict_Type)(std::forward<Entries>(entries)...);
}

nb::object explain_arrays(Arguments arguments) {
  nb::list kernels;
  for (const KernelReport& kernel : explain(values_from(arguments, "explain"))) {
    kernels.append(
        dict_of("device"_a = name_of(kernel.device), "label"_a = kernel.label,
                "domain"_a = tuple_of(kernel.domain), "listing"_a = kernel.listing,
                "source"_a = kernel.source, "ops"_a = kernel.ops,
                "loads"_a = kernel.loads, "stores"_a = kernel.stores));
  }
  return kernels;
}

nb::object read_counters() {
  return dict_of("cpu_kernels"_a = counters.cpu_kernels,
                 "gpu_kernels"_a = counters.gpu_kernels,
                 "compiles"_a = counters.compiles, "plans"_a = counters.plans,
                 "fallbacks"_a = counters.fallbacks,
                 "bytes_allocated"_a = counters.bytes_allocated,
                 "bytes_copied"_a = counters.bytes_copied);
}

nb::dict read_kernel_log() {
  // A copy, since a finaliser that runs meanwhile may start a new log.
  const auto log = kernel_log.totals;
  nb::dict kernels;
  for (const auto& [key, totals] : log) {
    kernels[nb::make_tuple(name_of(key.first), key.second)] =
        nb::make_tuple(totals.calls, totals.elements, totals.seconds);
  }
  return kernels;
}

nb::object options_dict(const Options& options) {
  return dict_of("device"_a = name_of(options.device), "threads"_a = options.threads,
                 "eager"_a = options.eager, "deterministic"_a = options.deterministic,
                 "forbid_fallback"_a = options.forbid_fallback,
                 "cpu_only"_a = options.cpu_only);
}

Options options_from(nb::handle values) {
  const auto entry = [&](const char* name) -> nb::object { return values[name]; };
  const int64_t threads = integer_from(entry("threads"), "options");
  if (threads < 0 || threads > std::numeric_limits<int>::max()) {
    fail<ValueError>("options: {} is no number of threads. Use 0 for every core.",
                     threads);
  }
  return {.device = device_named(text_from(entry("device"), "options", "device")),
          .threads = int(threads),
          .eager = is_true(entry("eager")),
          .deterministic = is_true(entry("deterministic")),
          .forbid_fallback = is_true(entry("forbid_fallback")),
          .cpu_only = is_true(entry("cpu_only"))};
}

struct Threshold {
  const char* name;
  int64_t Tuning::* field;
  int64_t least;
};

constexpr Threshold kThresholds[] = {
    {"tiny_elements", &Tuning::tiny_elements, -1},
    {"tile_elements", &Tuning::tile_elements, 64},
    {"chunk_work", &Tuning::chunk_work, 1},
    {"slice_microseconds", &Tuning::slice_microseconds, 0},
    {"flush_nodes", &Tuning::flush_nodes, 0},
    {"flush_work", &Tuning::flush_work, 0},
    {"flush_pinned_bytes", &Tuning::flush_pinned_bytes, 0},
    {"kernel_work", &Tuning::kernel_work, 0},
    {"kernel_buffers", &Tuning::kernel_buffers, 1},
    {"kernel_instructions", &Tuning::kernel_instructions, 1},
    {"blas_work", &Tuning::blas_work, 0},
    {"gpu_work", &Tuning::gpu_work, 0},
    {"gpu_batch_work", &Tuning::gpu_batch_work, 1},
    {"gpu_index_limit", &Tuning::gpu_index_limit, 0},
    {"gpu_thread_elements", &Tuning::gpu_thread_elements, 2},
    {"placement_seed", &Tuning::placement_seed, 0},
    {"failing_kernels", &Tuning::failing_kernels, 0},
};
static_assert(std::size(kThresholds) * sizeof(int64_t) == sizeof(Tuning));

nb::dict get_tuning() {
  nb::dict values;
  for (const Threshold& threshold : kThresholds) {
    values[threshold.name] = tuning.*threshold.field;
  }
  return values;
}

void set_tuning(const nb::kwargs& values) {
  Tuning changed = tuning;
  for (const auto [key, value] : values) {
    const std::string_view name = text_from(key, "set_tuning", "a keyword");
    const Threshold* threshold = std::find_if(
        std::begin(kThresholds), std::end(kThresholds),
        [&](const Threshold& candidate) { return name == candidate.name; });
    if (threshold == std::end(kThresholds)) {
      fail<TypeError>("set_tuning() got an unexpected keyword argument '{}'", name);
    }
    changed.*threshold->field = integer_from(value, "set_tuning");
    if (changed.*threshold->field < threshold->least) {
      fail<ValueError>("set_tuning: {} must be at least {}.", name, threshold->least);
    }
  }
  tuning = changed;
  clear_caches();
}

nb::list describe_ops() {
  nb::list rows;
  for (const OpInfo& row : op_table()) {
    nb::list types;
    for (size_t type = 0; type < kTypeCount; ++type) {
      if (contains(row.types, Type(type))) types.append(name_of(Type(type)));
    }
    rows.append(dict_of("name"_a = row.name, "doc"_a = row.doc, "arity"_a = row.arity,
                        "types"_a = types, "max_ulp"_a = row.max_ulp,
                        "complex_ulp"_a = row.complex_ulp, "cancels"_a = row.cancels,
                        "reorderable"_a = row.reorderable, "ufunc"_a = row.ufunc));
  }
  return rows;
}

}  // namespace

void define_accounting(nb::module_& module) {
  define<start_computing>(module, "start_computing", "Like eval, but wait for no GPU.");
  define<evaluate_arrays>(module, "eval", kEvalDoc);
  define<explain_arrays>(module, "explain",
                         "Describe the kernels that `eval` would run.");

  module.def("counters", read_counters);
  module.def("count_fallback", count_fallback);
  module.def("kernel_log", read_kernel_log);
  module.def("start_kernel_log", [] {
    if (kernel_log.profiles++ == 0) kernel_log.totals.clear();
  });
  module.def("stop_kernel_log", [] {
    if (kernel_log.profiles > 0) --kernel_log.profiles;
  });
  module.def("pool_usage", [] {
    const PoolUsage usage = pool_usage();
    return dict_of("live_bytes"_a = usage.live_bytes, "peak_bytes"_a = usage.peak_bytes,
                   "cached_bytes"_a = usage.cached_bytes);
  });
  module.def("reset_peak", reset_peak);
  module.def("release_pool", release_pool);
  module.def("physical_memory", physical_memory);
  module.def("backlog", [] {
    return dict_of("nodes"_a = backlog.nodes, "work"_a = backlog.work,
                   "pinned_nodes"_a = backlog.pinned_nodes,
                   "pinned_bytes"_a = backlog.pinned_bytes);
  });
  module.def("cached_plans", cached_plans);
  module.def("clear_caches", clear_caches);

  module.def("get_default_options", [] { return options_dict(default_options); });
  module.def("set_default_options",
             [](nb::handle values) { default_options = options_from(values); });
  module.def("get_thread_options", []() -> nb::object {
    return thread_options ? options_dict(*thread_options) : nb::none();
  });
  module.def(
      "set_thread_options",
      [](nb::handle values) {
        thread_options =
            given(values) ? std::optional(options_from(values)) : std::nullopt;
      },
      "options"_a.none());
  module.def("require_device", [](std::string_view name) { device_named(name); });
  module.def("gpu_name", gpu_name);

  module.def("get_tuning", get_tuning);
  module.def("set_tuning", set_tuning);
  module.def("instruction_sets", cpu::available_instruction_sets);
  module.def("instruction_set", [] { return cpu::instruction_set().name; });
  module.def("use_instruction_set", [](std::string_view name) {
    cpu::use_instruction_set(name);
    clear_caches();
  });
  module.def("op_table", describe_ops);
}

}  // namespace cx::python
