#pragma once

// What tests see of the stand-in: violations, counts and injected faults.

#include <cstdint>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>

#define METAL_SIM_EXPORT extern "C" [[gnu::visibility("default")]]

namespace metal_sim::runtime {

/// Guards all of the stand-in's state. Every exported function takes it.
std::mutex& state_mutex();

/// Frees the mutex for a long job, as Metal would not block other threads.
class Unlocked {
 public:
  Unlocked() { state_mutex().unlock(); }
  ~Unlocked() { state_mutex().lock(); }
};

/// Something that would crash, hang, leak or give wrong answers on a Mac.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Parts>
void require(bool condition, const Parts&... parts) {
  if (condition) return;
  std::ostringstream message;
  (message << ... << parts);
  throw Violation(message.str());
}

/// Prints it and keeps it. A process that exits with one that no test has taken fails.
void report(const std::string& violation);

/// Aborts in a forked child, where the mutex may never be free.
void refuse_after_fork(const char* call);

/// In the order of `Counts` in __init__.py.
struct Counts {
  int64_t dispatches = 0;
  int64_t command_buffers = 0;
  int64_t waits = 0;
  int64_t compiles = 0;
  int64_t live_objects = 0;
  int64_t violations = 0;
};

inline Counts counts;

/// `inject` in __init__.py describes them. Zero is off.
struct Faults {
  int64_t no_device = 0;
  int64_t no_default_device = 0;
  int64_t failed_self_test = 0;
  int64_t compile_error = 0;
  int64_t failed_command_buffer = 0;
  int64_t failed_allocation = 0;
  int64_t max_buffer_length = 0;
  int64_t max_threads = 0;
  int64_t simd_width = 0;
  int64_t old_macos = 0;
  int64_t finish_at_commit = 0;
};

inline Faults faults;

/// From when the host's self-test is compiled until it has run. Faults that are meant
/// for later work spare it, or the host would never find the device.
inline bool in_self_test = false;

/// Whether a fault that has so many turns left strikes now. A negative number never
/// runs out.
bool strikes(int64_t& turns);

}  // namespace metal_sim::runtime
