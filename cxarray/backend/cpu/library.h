#pragma once

#include <mutex>
#include <shared_mutex>
#include <string>

namespace cx::cpu {

/// A routine of the platform's BLAS and LAPACK: OpenBLAS, kept to the calling thread,
/// or Accelerate. The name is as in C, such as "cblas_dgemm" or "dgesv_".
///
/// Loads the library on first use, under the graph lock. Raises RuntimeError.
void* library_routine(const std::string& name);

/// OpenBLAS has working memory for a fixed number of calls.
inline constexpr int kMostLibraryWorkers = 64;

/// How many of `wanted` threads may call the library, and at least one. A cap on memory
/// can lower that, since OpenBLAS ends the process if it cannot map its buffers.
[[nodiscard]] int library_workers(int wanted);

/// Raises MemoryError unless so many threads have room to call the library. Call it
/// under the graph lock, after a task's other allocations.
void require_library_room(int workers);

/// Lets OpenBLAS use threads of its own for a scope, unless another such scope is open.
/// The library must be loaded. Accelerate always decides for itself.
///
/// Our pool cannot stand in for those threads, since OpenBLAS's jobs wait for each
/// other and the pool does not promise to run jobs at once. The setting is the
/// process's, so calls that other threads make meanwhile use them too.
class LibraryThreads {
 public:
  explicit LibraryThreads(int threads);
  LibraryThreads(const LibraryThreads&) = delete;
  ~LibraryThreads();

 private:
  std::unique_lock<std::mutex> turn_;
};

/// Hold it around calls of the library. OpenBLAS ends its threads at a fork, which must
/// first wait for every call that may be using them.
[[nodiscard]] std::shared_lock<std::shared_mutex> library_in_use();

}  // namespace cx::cpu
