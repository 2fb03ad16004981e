#include "control.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string_view>
#include <utility>

namespace metal_sim::runtime {
namespace {

constexpr int kViolationExitStatus = 70;

constexpr std::pair<std::string_view, int64_t Faults::*> kFaultNames[] = {
    {"no_device", &Faults::no_device},
    {"no_default_device", &Faults::no_default_device},
    {"failed_self_test", &Faults::failed_self_test},
    {"compile_error", &Faults::compile_error},
    {"failed_command_buffer", &Faults::failed_command_buffer},
    {"failed_allocation", &Faults::failed_allocation},
    {"max_buffer_length", &Faults::max_buffer_length},
    {"max_threads", &Faults::max_threads},
    {"simd_width", &Faults::simd_width},
    {"old_macos", &Faults::old_macos},
    {"finish_at_commit", &Faults::finish_at_commit},
};

bool forked = false;

/// Like all state here it is never destroyed, since threads may outlive `main`.
std::deque<std::string>& untaken_violations() {
  static auto& violations = *new std::deque<std::string>;
  return violations;
}

int64_t* find_fault(std::string_view name) {
  for (const auto& [known, member] : kFaultNames) {
    if (known == name) return &(faults.*member);
  }
  return nullptr;
}

/// Reads a list such as "old_macos,compile_error=2".
void inject_from_environment() {
  const char* text = std::getenv("METAL_SIM_INJECT");
  std::istringstream list(text ? text : "");
  for (std::string item; std::getline(list, item, ',');) {
    const size_t equals = item.find('=');
    int64_t* fault = find_fault(item.substr(0, equals));
    int64_t value = -1;
    if (fault &&
        (equals == item.npos || std::istringstream(item.substr(equals + 1)) >> value)) {
      *fault = value;
    } else {
      report("METAL_SIM_INJECT: \"" + item + "\" is not a fault");
    }
  }
}

void fail_if_violated() {
  if (forked) return;
  const std::lock_guard lock(state_mutex());
  if (untaken_violations().empty()) return;
  std::fprintf(stderr, "metal_sim: failing for %zu violation(s). The first: %s\n",
               untaken_violations().size(), untaken_violations().front().c_str());
  std::fflush(nullptr);
  _exit(kViolationExitStatus);
}

[[gnu::constructor]] void start() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  std::atexit(fail_if_violated);
  inject_from_environment();
}

}  // namespace

std::mutex& state_mutex() {
  static auto& mutex = *new std::mutex;
  return mutex;
}

void report(const std::string& violation) {
  std::fprintf(stderr, "metal_sim: violation: %s\n", violation.c_str());
  untaken_violations().push_back(violation);
  ++counts.violations;
}

void refuse_after_fork(const char* call) {
  if (!forked) return;
  std::fprintf(stderr, "metal_sim: violation: %s was called after fork\n", call);
  std::abort();
}

bool strikes(int64_t& turns) {
  if (turns == 0 || in_self_test) return false;
  if (turns > 0) --turns;
  return true;
}

/// Swaps a fault's setting with `*value`. Returns false if there is no such fault.
METAL_SIM_EXPORT bool metal_sim_swap_fault(const char* name, int64_t* value) {
  const std::lock_guard lock(state_mutex());
  int64_t* fault = find_fault(name);
  if (fault) std::swap(*fault, *value);
  return fault != nullptr;
}

METAL_SIM_EXPORT void metal_sim_counts(Counts* result) {
  const std::lock_guard lock(state_mutex());
  *result = counts;
}

/// Removes the oldest, or returns null. The text lasts until this thread's next call.
METAL_SIM_EXPORT const char* metal_sim_take_violation() {
  thread_local std::string taken;
  const std::lock_guard lock(state_mutex());
  if (untaken_violations().empty()) return nullptr;
  taken = std::move(untaken_violations().front());
  untaken_violations().pop_front();
  return taken.c_str();
}

}  // namespace metal_sim::runtime
