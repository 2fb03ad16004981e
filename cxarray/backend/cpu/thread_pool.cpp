#include "cxarray/backend/cpu/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "cxarray/core/options.h"
#include "cxarray/core/system.h"

namespace cx::cpu {
namespace {

constexpr int kMaxThreads = 1024;
/// Long enough to bridge the gap between two kernels of one program.
constexpr std::chrono::microseconds kSpinTime{50};
constexpr int kSpinsPerClockRead = 32;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

#ifdef __linux__
int current_core() { return sched_getcpu(); }

/// Linux sometimes wakes a thread on the core of its waker, and leaves the two to take
/// turns there for milliseconds.
void leave_core(int core) {
  cpu_set_t allowed;
  if (core < 0 || current_core() != core ||
      sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
int current_core() { return -1; }
void leave_core(int) {}
#endif

/// Where threads wait for a condition on sequentially consistent atomics.
class Waiters {
 public:
  /// Spins, then sleeps. A thread that wakes too late spins again, so that it is in
  /// time for the next of a run of short kernels.
  template <typename Condition>
  void wait_until(Condition holds, bool may_move) {
    while (!spin_until(holds)) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      if (!holds()) wakeup_.wait(lock);
      --sleepers_;
      const int busy_core = waker_core_;
      lock.unlock();
      if (may_move) leave_core(busy_core);
    }
  }

  /// Call it after making the condition true. It costs nothing if none is asleep.
  void wake(int count) {
    const int asleep = sleepers_;
    if (asleep == 0) return;
    // A thread that has counted itself holds the mutex until it really sleeps.
    mutex_.lock();
    waker_core_ = current_core();
    mutex_.unlock();
    if (count >= asleep) return wakeup_.notify_all();
    for (int i = 0; i < count; ++i) wakeup_.notify_one();
  }

 private:
  template <typename Condition>
  static bool spin_until(Condition holds) {
    if (holds()) return true;
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int i = 0; i < kSpinsPerClockRead; ++i) {
        relax();
        if (holds()) return true;
      }
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
  }

  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  int waker_core_ = -1;
  std::condition_variable wakeup_;
};

/// For a scope, makes new threads leave signals to the program's own threads.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault goes to the thread that caused it, and a crash handler should see it.
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV})
      sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

/// A caller offers numbered seats at its job, and withdraws those that are still empty
/// when it runs out of work. The pool and its threads last as long as the process.
class ThreadPool {
 public:
  using Job = void (*)(void*, int) noexcept;

  void run(int helpers, Job job, void* context) {
    if (taken_.test_and_set(std::memory_order_acquire)) return job(context, 0);
    if (threads_ < helpers) grow(helpers);
    job_ = job;
    context_ = context;
    helpers_ = helpers;
    ++jobs_;
    finished_.store(0, std::memory_order_relaxed);
    seats_ = helpers;
    idle_.wake(helpers);

    job(context, 0);

    const int joined = helpers - seats_.exchange(0);
    caller_.wait_until([&] { return finished_ == joined; }, /*may_move=*/false);
    taken_.clear(std::memory_order_release);
  }

 private:
  void grow(int threads) {
    const SignalsBlocked blocked;
    try {
      for (; threads_ < threads; ++threads_)
        std::thread([this, own = threads_] { serve(own); }).detach();
    } catch (const std::exception&) {
      // The system has no more threads to give, and fewer can do the same work.
    }
  }

  /// A thread's own seat if that is free, since its cache has that seat's data.
  int take_seat(int own) {
    for (int seat = own;; ++seat) {
      if (last_job_[seat % helpers_].exchange(jobs_) != jobs_) return seat % helpers_;
    }
  }

  [[noreturn]] void serve(int own) {
    for (;;) {
      int left = 0;
      idle_.wait_until([&] { return (left = seats_) > 0; }, /*may_move=*/true);
      if (!seats_.compare_exchange_strong(left, left - 1)) continue;
      job_(context_, 1 + take_seat(own));
      ++finished_;
      caller_.wake(1);
    }
  }

  std::atomic_flag taken_;
  int threads_ = 0;
  Waiters idle_;
  Waiters caller_;
  // Spinning threads read these, so each has its own cache line.
  alignas(128) std::atomic<int> seats_{0};
  Job job_ = nullptr;
  void* context_ = nullptr;
  int helpers_ = 0;
  uint64_t jobs_ = 0;
  alignas(128) std::atomic<int> finished_{0};
  alignas(128) std::atomic<uint64_t> last_job_[kMaxThreads] = {};  ///< By seat.
};

std::atomic<ThreadPool*> current_pool{nullptr};
std::atomic<int> known_cores{0};

/// A child has none of the threads, and one of them may have held a mutex. So it
/// abandons the pool. It may also be about to get other cores.
void forget_after_fork() {
  current_pool = nullptr;
  known_cores = 0;
}

[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, forget_after_fork);

ThreadPool& pool() {
  ThreadPool* existing = current_pool;
  if (existing) return *existing;
  auto fresh = std::make_unique<ThreadPool>();
  if (!current_pool.compare_exchange_strong(existing, fresh.get())) return *existing;
  return *fresh.release();
}

}  // namespace

int thread_count() {
  if (const int asked = options().threads; asked > 0)
    return std::min(asked, kMaxThreads);
  if (known_cores == 0) known_cores = std::min(system_cores(), kMaxThreads);
  return known_cores;
}

void share_out(int workers, void (*job)(void*, int) noexcept, void* context) {
  if (workers <= 1) return job(context, 0);
  pool().run(workers - 1, job, context);
}

}  // namespace cx::cpu
