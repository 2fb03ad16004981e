#include "cxarray/backend/metal/gpu.h"

#include <pthread.h>

#include <atomic>
#include <stdexcept>

#include "cxarray/backend/metal/api.h"
#include "cxarray/backend/metal/metal_device.h"

namespace cx::metal {
namespace {

constexpr const char* kForkReason =
    "Metal cannot be used after fork(), so start workers with the \"spawn\" method";

void refuse_after_fork() {
  if (is_forked()) fail<RuntimeError>("{}, or use device=\"cpu\".", kForkReason);
}

/// The first function can give nil over ssh, and the second nothing in a sandbox.
Owned find_device() {
  const AutoreleasePool pool;
  if (Owned device = Owned::adopt(api().create_default_device())) return device;
  if (const Owned devices = Owned::adopt(api().copy_all_devices())) {
    if (const Id first = api().first_object(devices.get())) return Owned::retain(first);
  }
  fail<RuntimeError>("Metal found no device");
}

std::string device_name(Id device) {
  const AutoreleasePool pool;
  return text_of(api().name(device));
}

Owned make_queue(Id device) {
  const AutoreleasePool pool;
  Owned queue = Owned::adopt(api().new_command_queue(device));
  if (!queue) fail<RuntimeError>("Metal could not make a command queue");
  return queue;
}

Owned make_compile_options() {
  const Api& metal = api();
  Owned options = Owned::adopt(metal.new_object(metal.compile_options_class));
  metal.set_language_version(options.get(), kLanguageVersion3_1);
  if (metal.responds_to(options.get(), metal.set_math_mode.selector()) &&
      metal.responds_to(options.get(), metal.set_math_functions.selector())) {
    metal.set_math_mode(options.get(), kMathModeSafe);
    metal.set_math_functions(options.get(), kMathFunctionsPrecise);
  } else {
    metal.set_fast_math(options.get(), false);
  }
  return options;
}

/// An autoreleased NSString.
Id make_string(const std::string& text) {
  const Id string = api().string_with_utf8(api().string_class, text.c_str());
  if (!string) fail<CompileError>("The Metal source is not valid UTF-8.");
  return string;
}

/// Set once, before any caller has the device.
Queue* forking_queue = nullptr;

Gpu::Discovery open_gpu() {
  try {
    auto device = std::make_unique<MetalDevice>();
    if (const std::string fault = self_test(*device); !fault.empty()) {
      return {nullptr, format("{} failed the self-test: {}", device->name(), fault),
              true};
    }
    forking_queue = &device->queue();
    pthread_atfork(
        [] {
          if (!is_forked()) forking_queue->prepare_for_fork();
        },
        [] {
          if (!is_forked()) forking_queue->resume();
        },
        nullptr);
    return {device.release(), {}, false};
  } catch (const RuntimeError& error) {
    return {nullptr, error.what(), true};
  }
}

}  // namespace

Gpu::Discovery Gpu::discover() {
  static std::atomic<bool> was_installed = false;
  if (!was_installed) {
    if (!is_installed()) return {nullptr, "Metal exists only on macOS", false};
    was_installed = true;
  }
  // Even if the parent never used Metal, Apple's frameworks may abort in its child.
  if (is_forked()) return {nullptr, kForkReason, true};
  static const Discovery& found = *new Discovery(open_gpu());
  return found;
}

MetalDevice::MetalDevice()
    : device_(find_device()),
      name_(device_name(device_.get())),
      queue_(make_queue(device_.get())) {}

std::shared_ptr<const Pipeline> MetalDevice::compile(const std::string& source,
                                                     std::string_view entry) {
  refuse_after_fork();
  const AutoreleasePool pool;
  const Api& metal = api();

  // Warnings also set the error, so only a nil result means failure.
  Id error = nullptr;
  const Owned library = Owned::adopt(metal.new_library(
      device_.get(), make_string(source), make_compile_options().get(), &error));
  if (!library) {
    fail<CompileError>("Metal could not compile {}: {}", entry, describe(error));
  }
  const Owned function =
      Owned::adopt(metal.new_function(library.get(), make_string(std::string(entry))));
  if (!function) fail<CompileError>("The Metal source has no kernel named {}.", entry);

  error = nullptr;
  Owned state = Owned::adopt(metal.new_pipeline(device_.get(), function.get(), &error));
  if (!state) {
    fail<CompileError>("Metal could not make a pipeline of {}: {}", entry,
                       describe(error));
  }
  const int64_t width = metal.execution_width(state.get());
  const int64_t threads = metal.max_threads(state.get());
  if (width != kSimdWidth || threads < kSimdWidth) {
    fail<CompileError>(
        "Metal gave {} a SIMD width of {} and {} threads in a group, but it needs a "
        "width of {}.",
        entry, width, threads, kSimdWidth);
  }
  return std::make_shared<PipelineState>(std::move(state),
                                         threads - threads % kSimdWidth);
}

Slot MetalDevice::map(const Buffer& buffer) {
  Block* block = buffer.block();
  if (!block) throw std::logic_error("the GPU cannot map borrowed memory");
  if (!block->mapping) block->mapping = wrap_pages(block->data, block->size);
  if (!block->mapping) {
    release_pool();  // The blocks in its cache are still mapped.
    block->mapping = wrap_pages(block->data, block->size);
  }
  if (!block->mapping) {
    fail<MemoryError>(
        "Unable to give the GPU a buffer of {} bytes: {} is out of memory. Delete some "
        "arrays, or use device=\"cpu\".",
        block->size, name_);
  }
  return {block->mapping, buffer.address() - block->data};
}

void MetalDevice::check_size(int64_t size) const {
  const AutoreleasePool pool;
  const uint64_t limit = api().max_buffer_length(device_.get());
  if (static_cast<uint64_t>(size) > limit) {
    fail<MemoryError>(
        "Unable to give the GPU a buffer of {} bytes: {} takes at most {}. Split the "
        "array, or use device=\"cpu\".",
        size, name_, limit);
  }
}

std::shared_ptr<void> MetalDevice::wrap_pages(std::byte* data, int64_t size) {
  refuse_after_fork();
  const AutoreleasePool pool;
  check_size(size);
  Owned buffer = Owned::adopt(
      api().new_buffer_no_copy(device_.get(), data, size, kStorageModeShared, nullptr));
  return buffer ? std::make_shared<Owned>(std::move(buffer)) : nullptr;
}

std::shared_ptr<Fence> MetalDevice::enqueue(const Dispatch& dispatch) {
  refuse_after_fork();
  return queue_.enqueue(dispatch);
}

}  // namespace cx::metal
