// executor.h as C functions, for __init__.py. A string that one returns lasts until the
// thread's next call.

#include "module.h"

using namespace metal_sim;

namespace {

const char* keep(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Compilation* metal_executor_compile(const char* python, const char* simulator,
                                    const char* cache, const char* source) {
  return new Compilation(compile({python, simulator, cache}, source));
}

void metal_executor_release(Compilation* compilation) { delete compilation; }

/// Null if there was none.
const char* metal_executor_error(const Compilation* compilation) {
  return compilation->library ? nullptr : compilation->error.c_str();
}

/// As JSON: for each kernel its name, whether it is cooperative, and its buffers.
const char* metal_executor_describe(const Compilation* compilation) {
  std::string kernels;
  for (const auto& function : compilation->library->functions) {
    std::string buffers;
    for (const BufferParameter& buffer : function->buffers) {
      buffers +=
          concat(buffers.empty() ? "[\"" : ",[\"", buffer.name, "\",", buffer.slot, ",",
                 static_cast<int>(buffer.access), ",", buffer.is_reference, ",",
                 buffer.element_size, ",", buffer.alignment, "]");
    }
    kernels += concat(kernels.empty() ? "[\"" : ",[\"", function->name, "\",",
                      function->code->kernel.is_cooperative, ",[", buffers, "]]");
  }
  return keep("[" + kernels + "]");
}

const char* metal_executor_dispatch(const Compilation* compilation, const char* name,
                                    const Binding* buffers, size_t count,
                                    const Size* threadgroups, const Size* threads) {
  return keep(dispatch(*compilation->library->find(name), {buffers, count},
                       *threadgroups, *threads));
}
}
#pragma GCC visibility pop
