#pragma once

// Checks, compiles and runs MSL on the CPU. Every call is safe on any thread, and none
// uses the Python interpreter of the calling process.
//
// Build the *.cpp files of this folder, not of its subfolders, as C++20 with -pthread,
// and link with -ldl. They include those of checker/. Only fiber.cpp, memory.cpp and
// worker.cpp repay optimising.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace metal_sim {

inline constexpr int kBufferSlots = 31;
inline constexpr int kSimdWidth = 32;
inline constexpr int kMaxThreadsPerGroup = 1024;
inline constexpr size_t kMaxThreadgroupBytes = 32768;

struct Toolchain {
  std::string python;     ///< An interpreter that has the ziglang package.
  std::string simulator;  ///< The folder that holds executor/ and checker/.
  std::string cache;      ///< Made if it is missing. Processes may share it.
};

enum class Access {
  constant,  ///< `constant T*` or `constant T&`.
  read,      ///< `const device T*`.
  write,     ///< `device T*`.
};

/// A kernel's parameter with a `[[buffer(slot)]]` attribute.
struct BufferParameter {
  std::string name;
  int slot;
  Access access;
  bool is_reference;
  size_t element_size;  ///< Of `T`. A reference needs at least as many bytes bound.
  size_t alignment;     ///< Of `T`. The offset must be a multiple of it.
};

struct Code;

struct Function {
  std::string name;
  std::vector<BufferParameter> buffers;
  std::shared_ptr<Code> code;  ///< Keeps it loaded, whatever becomes of the Library.
};

struct Library {
  std::vector<std::shared_ptr<const Function>> functions;

  /// Null if no kernel has that name or `host_name`.
  [[nodiscard]] std::shared_ptr<const Function> find(std::string_view name) const;
};

struct Compilation {
  std::shared_ptr<const Library> library;  ///< Null if either gate refused the source.
  std::string error;                       ///< Why, quoting the line.
};

/// Runs the checker and builds the source, or finds both outcomes in the cache.
[[nodiscard]] Compilation compile(const Toolchain& toolchain, std::string_view source);

/// The kernel's argument is `pointer + offset`, and it may touch only the `size` bytes
/// from `pointer`.
struct Binding {
  void* pointer = nullptr;  ///< Null if the slot is empty.
  size_t size = 0;
  size_t offset = 0;
};

using Size = std::array<uint32_t, 3>;

/// A thread's load, store or atomic operation in device memory.
struct Transfer {
  uint64_t offset;  ///< From the binding's `pointer`.
  uint64_t size;
  uint32_t site;    ///< Names the instruction, however the kernel is optimised.
  uint16_t thread;  ///< In its threadgroup.
  uint8_t slot;
  bool writes;
};

/// Hears what a threadgroup did from one barrier to the next, with each thread's
/// transfers in order. Several OS threads may call it at once.
using Observer = std::function<void(std::span<const Transfer>)>;

/// Runs a grid to its end. `buffers` is indexed by slot, and may stop at the last one
/// in use. Returns a description of the first fault, or nothing if there was none.
[[nodiscard]] std::string dispatch(const Function& function,
                                   std::span<const Binding> buffers, Size threadgroups,
                                   Size threads_per_group,
                                   const Observer& observer = {});

}  // namespace metal_sim
