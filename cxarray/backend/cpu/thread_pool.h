#pragma once

namespace cx::cpu {

/// How many threads a kernel may use: `options().threads`, or else one for each core.
int thread_count();

/// Calls `job(context, 0)`, and lets idle threads make the same call with the other
/// worker numbers below `workers`, each at most once. Returns when all calls have.
///
/// Only the first call is certain: a thread that wakes late is not waited for, and none
/// helps while another caller has the pool. So a job must draw its work from a shared
/// supply until that is empty.
void share_out(int workers, void (*job)(void* context, int worker) noexcept,
               void* context);

template <typename Job>
void share_out(int workers, Job job) {
  const auto call = [](void* context, int worker) noexcept {
    (*static_cast<Job*>(context))(worker);
  };
  share_out(workers, call, &job);
}

}  // namespace cx::cpu
