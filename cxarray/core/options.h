#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cx {

/// Where operations run. Memory is unified, so it says nothing of where data is.
enum class Device : uint8_t { automatic, cpu, gpu };

std::string_view name_of(Device device);

/// The device of an operation on both. Raises ValueError for `cpu` with `gpu`.
Device common_device(Device a, Device b, std::string_view caller);

/// What users set through `cx.options`.
struct Options {
  Device device = Device::automatic;
  int threads = 0;  ///< Zero uses every core that the process may run on.
  bool eager = false;
  bool deterministic = false;
  bool forbid_fallback = false;
  bool cpu_only = false;  ///< Even for arrays that name the GPU. `cx.errstate` sets it.
};

/// For every thread that has none of its own.
inline Options default_options;
/// Set inside `with cx.options(...)`.
inline thread_local std::optional<Options> thread_options;

inline const Options& options() {
  return thread_options ? *thread_options : default_options;
}

/// Set while the host composes one operation whose operands name a device.
inline thread_local Device operation_device = Device::automatic;

/// Where an operation that is recorded now runs, given the device of its operands.
inline Device effective(Device device) {
  const Options& now = options();
  if (now.cpu_only) return Device::cpu;
  if (device == Device::automatic) device = operation_device;
  return device == Device::automatic ? now.device : device;
}

/// Thresholds that only tests change, so that small arrays reach the real machinery.
/// Work is counted in fused additions of one element. Call `clear_caches` afterwards.
struct Tuning {
  int64_t tiny_elements = 256;          ///< Ready operands this small compute at once.
  int64_t tile_elements = 4096;         ///< The most in a CPU tile. At least 64.
  int64_t chunk_work = 1 << 18;         ///< What a thread takes at a time.
  int64_t slice_microseconds = 50'000;  ///< Between checks for an interrupt.
  int64_t flush_nodes = 512;
  int64_t flush_work = 1'000'000'000;
  int64_t flush_pinned_bytes = 32 << 20;
  int64_t kernel_work = 16'000;  ///< What it costs to start a kernel.
  int64_t kernel_buffers = 64;   ///< The limits that the CPU backend declares.
  int64_t kernel_instructions = 2048;
  int64_t blas_work = 4096;    ///< Multiply-adds in a matrix product that suits BLAS.
  int64_t gpu_work = 1 << 24;  ///< The least in a kernel that `auto` gives the GPU.
  int64_t gpu_batch_work = 1 << 30;            ///< In one command buffer.
  int64_t gpu_index_limit = int64_t{1} << 31;  ///< From here on, indices take 64 bits.
  /// What a thread reduces, unless threads abound. Below 64 it shrinks FFT tiles too.
  int64_t gpu_thread_elements = 64;
  int64_t placement_seed = 0;   ///< Unless zero, `auto` places kernels at random.
  int64_t failing_kernels = 0;  ///< So many of the next kernels raise RuntimeError.
};

inline Tuning tuning;

}  // namespace cx
