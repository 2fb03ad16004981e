// MTLDevice, and compilation.

#include "device.h"

#include <cstdlib>

#include "foundation.h"

namespace metal_sim::runtime {
namespace {

constexpr uint64_t kPageBytes = 16384;
constexpr uint64_t kMaxBufferLength = uint64_t{8} << 30;
constexpr uint64_t kLanguageVersion3_1 = 196609;
constexpr int64_t kMathModeSafe = 0;
constexpr int64_t kMathModeFast = 2;
constexpr int64_t kMathFunctionsFast = 0;
constexpr int64_t kMathFunctionsPrecise = 1;
constexpr std::string_view kContractOff = "#pragma METAL fp contract(off)\n";
/// `cx.metal_kernel` writes this line. Mistakes after it are not the backend's.
constexpr std::string_view kUsersPart = "\n// The user's header and body follow.\n";

/// A kernel that needs many registers gets fewer threads, so the host must ask.
constexpr uint64_t kThreadLimits[] = {kMaxThreadsPerGroup, kMaxThreadsPerGroup, 832,
                                      384};

struct CompileOptions : Instance<CompileOptions> {
  static const Class& kind() {
    static const auto& type = *new Class{
        "MTLCompileOptions",
        {method("setLanguageVersion:", &CompileOptions::set_version),
         method("setFastMathEnabled:", &CompileOptions::set_fast_math),
         method("setMathMode:", &CompileOptions::set_mode, /*needs_macos_15=*/true),
         method("setMathFloatingPointFunctions:", &CompileOptions::set_functions,
                /*needs_macos_15=*/true)}};
    return type;
  }

  void set_version(uint64_t value) { version = value; }
  void set_mode(int64_t value) { mode = value; }
  void set_functions(int64_t value) { functions = value; }
  void set_fast_math(bool is_fast) {
    mode = is_fast ? kMathModeFast : kMathModeSafe;
    functions = is_fast ? kMathFunctionsFast : kMathFunctionsPrecise;
  }

  uint64_t version = 0;  ///< The newest that the system has.
  int64_t mode = kMathModeFast;
  int64_t functions = kMathFunctionsFast;
};

struct CompileOptionsClass : Instance<CompileOptionsClass> {
  static const Class& kind() {
    static const auto& type = *new Class{"the class MTLCompileOptions",
                                         {method("new", &CompileOptionsClass::make)}};
    return type;
  }

  Id make() { return owned(std::make_shared<CompileOptions>()); }
};

struct KernelFunction : Instance<KernelFunction> {
  static const Class& kind() {
    static const auto& type = *new Class{"MTLFunction", {}};
    return type;
  }

  std::shared_ptr<const Function> function;
  uint64_t thread_limit = 0;
};

struct KernelLibrary : Instance<KernelLibrary> {
  static const Class& kind() {
    static const auto& type = *new Class{
        "MTLLibrary", {method("newFunctionWithName:", &KernelLibrary::new_function)}};
    return type;
  }

  Id new_function(Id name) {
    const auto result = std::make_shared<KernelFunction>();
    result->function = library->find(lookup_as<String>(name, "the name")->text);
    result->thread_limit = thread_limit;
    return result->function ? owned(result) : nullptr;
  }

  std::shared_ptr<const Library> library;
  uint64_t thread_limit = 0;
};

std::string setting(const char* variable) {
  const char* value = std::getenv(variable);
  require(value != nullptr, variable, " is not set. Use tests/metal_sim/run");
  return value;
}

/// Read once, as a test may later clear the environment.
const Toolchain& toolchain() {
  static const auto& paths = *new Toolchain{.python = setting("METAL_SIM_PYTHON"),
                                            .simulator = setting("METAL_SIM_ROOT"),
                                            .cache = setting("METAL_SIM_CACHE")};
  return paths;
}

/// The executor always computes exactly, so only this shows that a Mac would too.
void require_exact_math(const std::string& source, const CompileOptions& options) {
  require(options.mode == kMathModeSafe, "fast math is on: the math mode is ",
          options.mode);
  require(options.functions == kMathFunctionsPrecise,
          "fast math is on: the floating-point functions are not the precise ones");
  require(options.version == kLanguageVersion3_1,
          "the language version is not pinned to MSL 3.1");
  require(source.starts_with(kContractOff), "the source does not start with ",
          kContractOff.substr(0, kContractOff.size() - 1));
  for (const char* pragma : {"fp contract(on)", "fp contract(fast)",
                             "fp math_mode(relaxed)", "fp math_mode(fast)"}) {
    require(source.find(pragma) == source.npos, "the source has the pragma ", pragma);
  }
}

Id refuse(Id* error, std::string reason) {
  if (error) *error = autoreleased(std::make_shared<Error>(std::move(reason)));
  return nullptr;
}

struct Device : Instance<Device> {
  static const Class& kind() {
    static const auto& type = *new Class{
        "MTLDevice",
        {method("name", &Device::name),
         method("maxBufferLength", &Device::max_buffer_length),
         method("newCommandQueue", &Device::new_queue),
         method("newBufferWithBytesNoCopy:length:options:deallocator:",
                &Device::new_buffer),
         method("newLibraryWithSource:options:error:", &Device::new_library),
         method("newComputePipelineStateWithFunction:error:", &Device::new_pipeline)}};
    return type;
  }

  Id name() { return autoreleased(std::make_shared<String>("Simulated GPU")); }

  uint64_t max_buffer_length() {
    return faults.max_buffer_length > 0 && !in_self_test ? faults.max_buffer_length
                                                         : kMaxBufferLength;
  }

  Id new_queue() { return owned(make_command_queue()); }

  Id new_buffer(void* data, uint64_t length, uint64_t options, Closure deallocator) {
    require(length != 0, "the length is zero");
    require(data != nullptr && reinterpret_cast<uintptr_t>(data) % kPageBytes == 0,
            "the address ", data, " is not aligned to a page of ", kPageBytes);
    require(length % kPageBytes == 0, "the length ", length,
            " is not a whole number of pages of ", kPageBytes);
    require(length <= max_buffer_length(), "the length ", length,
            " exceeds maxBufferLength");
    require(options == 0, "the options are ", options,
            ", not shared storage with default hazard tracking");
    require(deallocator == nullptr, "blocks are not simulated");
    if (strikes(faults.failed_allocation)) return nullptr;
    const auto buffer = std::make_shared<Buffer>();
    buffer->data = static_cast<std::byte*>(data);
    buffer->length = length;
    return owned(buffer);
  }

  Id new_library(Id source_id, Id options, Id* error) {
    const std::string source = lookup_as<String>(source_id, "the source")->text;
    require(options != nullptr, "fast math is on: the options are nil");
    const size_t users_part = source.find(kUsersPart);
    const bool is_ours = users_part == source.npos;
    require_exact_math(source.substr(0, users_part),
                       *lookup_as<CompileOptions>(options, "the options"));
    in_self_test = source.find(kSelfTest) != source.npos;
    ++counts.compiles;
    if (strikes(faults.compile_error)) {
      return refuse(error, "program_source:1:1: error: injected compile error");
    }

    const Toolchain& paths = toolchain();
    Compilation outcome;
    {
      const Unlocked unlocked;
      outcome = compile(paths, source);
    }
    if (!outcome.library) {
      // The host would fall back to the CPU, and a test of values would pass.
      if (is_ours) report("a source does not compile: " + outcome.error);
      return refuse(error, outcome.error);
    }
    const auto library = std::make_shared<KernelLibrary>();
    library->library = outcome.library;
    // A user chooses the threadgroup, and should not be refused by the luck of a hash.
    const size_t hash = std::hash<std::string>{}(source);
    library->thread_limit =
        kThreadLimits[is_ours ? hash % std::size(kThreadLimits) : 0];
    return owned(library);
  }

  Id new_pipeline(Id function_id, Id* /*error*/) {
    const auto function = lookup_as<KernelFunction>(function_id, "the function");
    const auto pipeline = std::make_shared<Pipeline>();
    pipeline->function = function->function;
    pipeline->thread_limit =
        faults.max_threads > 0 ? faults.max_threads : function->thread_limit;
    return owned(pipeline);
  }
};

}  // namespace

const Class& Buffer::kind() {
  static const auto& type = *new Class{"MTLBuffer", {}};
  return type;
}

const Class& Pipeline::kind() {
  static const auto& type =
      *new Class{"MTLComputePipelineState",
                 {method("maxTotalThreadsPerThreadgroup", &Pipeline::max_threads),
                  method("threadExecutionWidth", &Pipeline::execution_width)}};
  return type;
}

std::shared_ptr<Object> compile_options_class_object() {
  return std::make_shared<CompileOptionsClass>();
}

std::vector<const Class*> device_classes() {
  return {&CompileOptionsClass::kind(), &CompileOptions::kind(), &KernelLibrary::kind(),
          &Device::kind(), &Pipeline::kind()};
}

METAL_SIM_EXPORT Id MTLCreateSystemDefaultDevice() {
  return entry_point("MTLCreateSystemDefaultDevice", []() -> Id {
    require_autorelease_pool("MTLCreateSystemDefaultDevice");
    if (faults.no_device || faults.no_default_device) return nullptr;
    return owned(std::make_shared<Device>());
  });
}

METAL_SIM_EXPORT Id MTLCopyAllDevices() {
  return entry_point("MTLCopyAllDevices", [] {
    require_autorelease_pool("MTLCopyAllDevices");
    const auto devices = std::make_shared<Array>();
    if (!faults.no_device) devices->items.push_back(std::make_shared<Device>());
    return owned(devices);
  });
}

}  // namespace metal_sim::runtime
