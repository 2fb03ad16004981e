#include "module.h"

#include <dlfcn.h>

#include <sstream>

#include "rewrite.h"
#include "worker.h"

namespace metal_sim {
namespace {

/// About what optimising costs, from the size of the unoptimised code.
std::chrono::nanoseconds patience(size_t bytes) {
  return std::chrono::milliseconds(80) + bytes * std::chrono::microseconds(8);
}

/// Laid out as in shim/entry.h. A negative slot ends a table.
struct BufferRecord {
  char name[64];
  int slot;
  Access access;
  int is_reference;
  unsigned element_size;
  unsigned alignment;
};

}  // namespace

Module::Module(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  handle_.reset(handle, dlclose);
  for (const Hook& hook : hooks()) {
    if (void* variable = dlsym(handle, hook.name)) {
      *static_cast<void**>(variable) = hook.function;
    }
  }
}

void* Module::find(const std::string& symbol) const {
  void* address = dlsym(handle_.get(), symbol.c_str());
  if (address == nullptr) throw std::runtime_error("a kernel lacks " + symbol);
  return address;
}

std::vector<Module::Kernel> Module::kernels() const {
  std::vector<Kernel> kernels;
  std::istringstream list(static_cast<const char*>(find("sim_kernels")));
  for (Kernel kernel; list >> kernel.name >> kernel.is_cooperative;) {
    kernels.push_back(kernel);
  }
  return kernels;
}

std::vector<BufferParameter> Module::buffers(std::string_view kernel) const {
  std::vector<BufferParameter> parameters;
  const auto* record = static_cast<BufferRecord*>(find(concat(kBuffersPrefix, kernel)));
  for (; record->slot >= 0; ++record) {
    parameters.push_back({record->name, record->slot, record->access,
                          record->is_reference != 0, record->element_size,
                          record->alignment});
  }
  return parameters;
}

Entry Module::entry(std::string_view kernel) const {
  return reinterpret_cast<Entry>(find(concat(kEntryPrefix, kernel)));
}

std::span<const std::byte> Module::image() const {
  const auto* bounds = static_cast<const std::byte**>(find("sim_image"));
  return {bounds[0], bounds[1]};
}

Code::Code(Build build, std::shared_ptr<const Module> module, Module::Kernel kernel,
           Speed speed)
    : kernel(std::move(kernel)),
      build_(std::move(build)),
      first_(std::move(module), this->kernel.name),
      is_final_(speed == Speed::quick_run) {}

void Code::charge(std::chrono::nanoseconds time) {
  if ((nanoseconds_ += time.count()) < patience(first_.image.size()).count()) return;
  if (is_final_.exchange(true)) return;
  optimised_ = std::make_unique<Executable>(
      std::make_shared<Module>(build_.library(Speed::quick_run)), kernel.name);
  current_ = optimised_.get();
}

std::shared_ptr<const Function> Library::find(std::string_view name) const {
  for (const auto& function : functions) {
    if (function->name == name) return function;
  }
  return nullptr;
}

Compilation compile(const Toolchain& toolchain, std::string_view source) {
  try {
    const Build build(toolchain, source);
    const Speed speed =
        build.is_cached(Speed::quick_run) ? Speed::quick_run : Speed::quick_build;
    const auto module = std::make_shared<const Module>(build.library(speed));
    const auto library = std::make_shared<Library>();
    for (const Module::Kernel& kernel : module->kernels()) {
      library->functions.push_back(std::make_shared<Function>(
          Function{kernel.name, module->buffers(kernel.name),
                   std::make_shared<Code>(build, module, kernel, speed)}));
    }
    return {library, ""};
  } catch (const std::exception& error) {
    return {nullptr, error.what()};
  }
}

}  // namespace metal_sim
