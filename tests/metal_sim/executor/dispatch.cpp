// Shares the threadgroups of a grid among OS threads.

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "worker.h"

namespace metal_sim {
namespace {

using Clock = std::chrono::steady_clock;

/// A grid that is done sooner does not repay waking another thread.
constexpr auto kTimeAlone = std::chrono::microseconds(100);
constexpr unsigned kMostWorkers = 4;

uint64_t seed_of_process() {
  const char* chosen = std::getenv("METAL_SIM_SEED");
  return Random(chosen == nullptr ? 0 : std::strtoull(chosen, nullptr, 10)).next();
}

class Job {
 public:
  Job(const Grid& grid, uint64_t count)
      : grid_(grid),
        count_(count),
        random_(seed_of_process() + grid.function.code->dispatches++),
        order_(count, random_),
        seed_(random_.next()) {}

  /// Takes threadgroups until none is left, and calls `between` after each.
  template <typename Between>
  void work(Between between) {
    try {
      Worker& worker = Worker::current();
      worker.prepare(grid_);
      for (uint64_t turn; !has_failed_ && (turn = next_++) < count_;) {
        worker.run_threadgroup(order_[turn], seed_);
        between();
      }
    } catch (const std::exception& fault) {
      if (!has_failed_.exchange(true)) fault_ = fault.what();
    }
  }

  [[nodiscard]] bool has_more() const { return next_ < count_; }
  /// Once every call of `work` has returned.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  const Grid& grid_;
  const uint64_t count_;
  Random random_;
  const Scramble order_;
  const uint64_t seed_;
  std::atomic<uint64_t> next_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::string fault_;
};

/// Threads that help with one job at a time.
class Helpers {
 public:
  /// Whether they were free.
  bool offer(Job& job) {
    const std::scoped_lock lock(mutex_);
    if (job_ != nullptr || busy_ > 0) return false;
    // Threadgroups should race even on one core.
    const unsigned workers = std::clamp(cores_, 2u, kMostWorkers);
    for (; started_ + 1 < workers; ++started_)
      std::thread([this] { serve(); }).detach();
    job_ = &job;
    ++offers_;
    changed_.notify_all();
    return true;
  }

  /// Waits until none of them is at the job that they took.
  void withdraw() {
    std::unique_lock lock(mutex_);
    job_ = nullptr;
    changed_.wait(lock, [&] { return busy_ == 0; });
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (uint64_t served = 0;;) {
      changed_.wait(lock, [&] { return job_ != nullptr && offers_ != served; });
      served = offers_;
      Job& job = *job_;
      ++busy_;
      lock.unlock();
      job.work([] {});
      lock.lock();
      --busy_;
      changed_.notify_all();
    }
  }

  const unsigned cores_ = std::thread::hardware_concurrency();
  std::mutex mutex_;
  std::condition_variable changed_;
  Job* job_ = nullptr;
  uint64_t offers_ = 0;
  unsigned started_ = 0;
  int busy_ = 0;
};

std::string run_grid(const Grid& grid) {
  __uint128_t threads = 1;
  __uint128_t groups = 1;
  for (int axis = 0; axis < 3; ++axis) {
    threads *= grid.threads_per_group[axis];
    groups *= grid.threadgroups[axis];
    if (uint64_t{grid.threadgroups[axis]} * grid.threads_per_group[axis] > UINT32_MAX) {
      return "the grid's positions do not fit in 32 bits";
    }
  }
  if (threads == 0 || threads > kMaxThreadsPerGroup) {
    return concat("a threadgroup must have from 1 to ", kMaxThreadsPerGroup,
                  " threads");
  }
  if (groups > INT64_MAX) return "the grid has too many threadgroups";
  if (groups == 0) return "";

  Job job(grid, static_cast<uint64_t>(groups));
  bool has_help = false;
  const Clock::time_point start = Clock::now();
  Clock::time_point charged = start;
  job.work([&] {
    const Clock::time_point now = Clock::now();
    if (!has_help && now - start > kTimeAlone && job.has_more()) {
      has_help = per_process<Helpers>().offer(job);
    }
    grid.function.code->charge(now - std::exchange(charged, now));
  });
  if (has_help) per_process<Helpers>().withdraw();
  return job.fault();
}

}  // namespace

std::string dispatch(const Function& function, std::span<const Binding> buffers,
                     Size threadgroups, Size threads_per_group,
                     const Observer& observer) {
  const std::string fault =
      run_grid({function, buffers, threadgroups, threads_per_group, observer});
  return fault.empty() ? fault : concat("kernel '", function.name, "': ", fault);
}

}  // namespace metal_sim
