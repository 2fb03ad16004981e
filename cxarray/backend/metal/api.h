#pragma once

// Every class, function, selector and constant of Metal's that we use.

#include <string>

#include "cxarray/backend/metal/objc.h"

namespace cx::metal {

inline constexpr uint64_t kLanguageVersion3_1 = (3 << 16) + 1;
inline constexpr int64_t kMathModeSafe = 0;
inline constexpr int64_t kMathFunctionsPrecise = 1;
/// With the default CPU cache mode and hazard tracking.
inline constexpr uint64_t kStorageModeShared = 0;
inline constexpr int64_t kStatusCompleted = 4;
inline constexpr int64_t kStatusError = 5;

struct Api {
  using Function = Id (*)();

  Function create_default_device =
      reinterpret_cast<Function>(find_symbol("MTLCreateSystemDefaultDevice"));
  Function copy_all_devices =
      reinterpret_cast<Function>(find_symbol("MTLCopyAllDevices"));

  // Foundation
  Id string_class = find_class("NSString");
  Method<Id()> new_object{"new"};
  Method<bool(Selector)> responds_to{"respondsToSelector:"};
  Method<Id(const char*)> string_with_utf8{"stringWithUTF8String:"};
  Method<const char*()> utf8{"UTF8String"};
  Method<Id()> first_object{"firstObject"};
  Method<Id()> localized_description{"localizedDescription"};

  // MTLDevice
  Method<Id()> name{"name"};
  Method<uint64_t()> max_buffer_length{"maxBufferLength"};
  Method<Id()> new_command_queue{"newCommandQueue"};
  Method<Id(void*, uint64_t, uint64_t, Closure)> new_buffer_no_copy{
      "newBufferWithBytesNoCopy:length:options:deallocator:"};
  Method<Id(Id, Id, Id*)> new_library{"newLibraryWithSource:options:error:"};
  Method<Id(Id, Id*)> new_pipeline{"newComputePipelineStateWithFunction:error:"};

  // MTLCompileOptions. The last two came with macOS 15.
  Id compile_options_class = find_class("MTLCompileOptions");
  Method<void(uint64_t)> set_language_version{"setLanguageVersion:"};
  Method<void(bool)> set_fast_math{"setFastMathEnabled:"};
  Method<void(int64_t)> set_math_mode{"setMathMode:"};
  Method<void(int64_t)> set_math_functions{"setMathFloatingPointFunctions:"};

  // MTLLibrary and MTLComputePipelineState
  Method<Id(Id)> new_function{"newFunctionWithName:"};
  Method<uint64_t()> max_threads{"maxTotalThreadsPerThreadgroup"};
  Method<uint64_t()> execution_width{"threadExecutionWidth"};

  // MTLCommandQueue and MTLCommandBuffer
  Method<Id()> command_buffer{"commandBuffer"};
  Method<Id()> compute_encoder{"computeCommandEncoder"};
  Method<void()> commit{"commit"};
  Method<void()> wait_until_completed{"waitUntilCompleted"};
  Method<int64_t()> status{"status"};
  Method<Id()> error{"error"};

  // MTLComputeCommandEncoder
  Method<void(Id)> set_pipeline{"setComputePipelineState:"};
  Method<void(const void*, uint64_t, uint64_t)> set_bytes{"setBytes:length:atIndex:"};
  Method<void(Id, uint64_t, uint64_t)> set_buffer{"setBuffer:offset:atIndex:"};
  Method<void(Size, Size)> dispatch{"dispatchThreadgroups:threadsPerThreadgroup:"};
  Method<void()> end_encoding{"endEncoding"};
};

/// Raises RuntimeError if Metal does not load.
inline const Api& api() {
  static const Api loaded;
  return loaded;
}

/// The text of an NSString, which may be nil.
inline std::string text_of(Id string) {
  const char* text = string ? api().utf8(string) : nullptr;
  return text ? text : "";
}

/// The text of an NSError, which may be nil.
inline std::string describe(Id error) {
  return error ? text_of(api().localized_description(error)) : "Metal gave no reason";
}

}  // namespace cx::metal
