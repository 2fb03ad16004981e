#include "cxarray/backend/cpu/library.h"

#include <dlfcn.h>
#include <pthread.h>

#ifdef __linux__
#include <sched.h>
#include <sys/resource.h>
#endif

#include <algorithm>

#include "cxarray/core/buffer.h"
#include "cxarray/core/error.h"
#include "cxarray/core/pages.h"

namespace cx::cpu {
namespace {

#ifdef __APPLE__
constexpr const char* kSymbolPrefix = "";
#else
constexpr const char* kSymbolPrefix = "scipy_";
#endif

/// OpenBLAS maps a buffer of 32 MiB for each call in progress.
constexpr int64_t kCallBytes = 40 << 20;
/// Its code, and a buffer that it maps as it loads.
[[maybe_unused]] constexpr int64_t kLoadBytes = 2 * kCallBytes;
/// A further thread also takes a stack and, in glibc, a heap of 64 MiB.
constexpr int64_t kThreadBytes = kCallBytes + (88 << 20);

constexpr int64_t bytes_for(int workers) {
  return kCallBytes + (workers - 1) * kThreadBytes;
}

bool is_capped() {
#ifdef __linux__
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      return true;
  }
#endif
  return false;
}

bool can_map(int64_t bytes) {
  std::byte* pages = map_pages(bytes);
  if (pages) unmap_pages(pages, bytes);
  return pages != nullptr;
}

void require_room(int64_t bytes) {
  if (!is_capped() || can_map(bytes)) return;
  release_pool();
  if (can_map(bytes)) return;
  fail<MemoryError>(
      "Unable to allocate {} MiB of working memory for BLAS. Free some arrays, or "
      "raise the process's limit (ulimit -v).",
      bytes >> 20);
}

struct Locks {
  std::mutex threads;       ///< Held while OpenBLAS may use its threads.
  std::shared_mutex calls;  ///< Held, shared, during a call.
};

/// Never destroyed, since a daemon thread may be in a call when the process exits.
Locks& locks() {
  static auto& instance = *new Locks;
  return instance;
}

/// Null until OpenBLAS is loaded.
void (*set_threads)(int) = nullptr;

void* open_library(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library) {
    fail<RuntimeError>("Cannot load the BLAS library ({}). Reinstall cxarray.",
                       dlerror());
  }
  return library;
}

void* find_symbol(void* library, const std::string& name) {
  const std::string symbol = kSymbolPrefix + name;
#ifdef __APPLE__
  // Since macOS 13.3, the plain names belong to an older implementation.
  // The new ones have no trailing underscore.
  const std::string stem = symbol.substr(0, symbol.size() - symbol.ends_with('_'));
  if (void* address = dlsym(library, (stem + "$NEWLAPACK").c_str())) return address;
#endif
  if (void* address = dlsym(library, symbol.c_str())) return address;
  fail<RuntimeError>("The BLAS library lacks {}. Reinstall cxarray.", symbol);
}

#ifdef __APPLE__

void* load_blas() {
  return open_library("/System/Library/Frameworks/Accelerate.framework/Accelerate");
}

#else

/// Confines the calling thread to its present core for a scope.
class OnOneCore {
 public:
  OnOneCore() {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    confined_ = sched_getaffinity(0, sizeof before_, &before_) == 0 &&
                sched_setaffinity(0, sizeof one, &one) == 0;
  }
  OnOneCore(const OnOneCore&) = delete;
  ~OnOneCore() {
    if (confined_) sched_setaffinity(0, sizeof before_, &before_);
  }

 private:
  cpu_set_t before_;
  bool confined_;
};

/// Calls that start after this use no thread of OpenBLAS's, so they may go on.
void before_fork() {
  locks().threads.lock();
  const std::lock_guard wait_for_calls(locks().calls);
}

void* load_blas() {
  require_room(kLoadBytes);
  Dl_info extension{};
  dladdr(reinterpret_cast<void*>(&load_blas), &extension);
  std::string path = extension.dli_fname ? extension.dli_fname : "";
  path.erase(path.rfind('/') + 1);
  path += "openblas/libscipy_openblas.so";

  // As it loads, OpenBLAS starts a thread for each further core that it may run on.
  // Its environment variable would stop that too, but setenv races with other threads.
  const OnOneCore confined;
  void* library = open_library(path);
  set_threads =
      reinterpret_cast<void (*)(int)>(find_symbol(library, "openblas_set_num_threads"));
  set_threads(1);
  // The handler that was registered last runs first, so ours precedes OpenBLAS's.
  pthread_atfork(
      before_fork, [] { locks().threads.unlock(); }, [] { new (&locks()) Locks; });
  return library;
}

#endif

}  // namespace

int library_workers(int wanted) {
  wanted = std::min(wanted, kMostLibraryWorkers);
  if (wanted <= 1 || !is_capped()) return wanted;
  // One thread's share is left for the task's own scratch.
  while (wanted > 1 && !can_map(bytes_for(wanted + 1))) wanted /= 2;
  return wanted;
}

void require_library_room(int workers) { require_room(bytes_for(workers)); }

void* library_routine(const std::string& name) {
  static void* const library = load_blas();
  return find_symbol(library, name);
}

LibraryThreads::LibraryThreads(int threads) {
  if (threads <= 1 || !set_threads) return;
  turn_ = std::unique_lock(locks().threads, std::try_to_lock);
  if (turn_) set_threads(threads);
}

LibraryThreads::~LibraryThreads() {
  if (turn_) set_threads(1);
}

std::shared_lock<std::shared_mutex> library_in_use() {
  return std::shared_lock(locks().calls);
}

}  // namespace cx::cpu
