#pragma once

// Text, files and processes. A failure raises std::runtime_error.

#include <pthread.h>

#include <atomic>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace metal_sim {

/// Joins strings and integers.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&]<typename Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      text += std::to_string(+part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// A name for a file that depends on the text alone.
std::string digest(std::string_view text);

bool exists(const std::string& path);
std::string read_file(const std::string& path);

/// A file with a name of its own, which goes unless it is published.
class Scratch {
 public:
  explicit Scratch(const std::string& folder, std::string_view contents = "");
  Scratch(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Other processes see all of it or none.
  void publish(const std::string& path) const;

 private:
  std::string path_;
};

using Command = std::vector<std::string>;

struct Outcome {
  int status;          ///< Negative if a signal ended it.
  std::string output;  ///< Both streams.
};

/// `folder` is for a scratch file.
Outcome run(const Command& command, const std::string& folder);

/// One object, never destroyed. A forked child makes its own, since its parent's may
/// be locked by, or waiting for, threads that the child lacks.
template <typename T>
T& per_process() {
  static std::atomic<T*> instance;
  T* current = instance.load();
  if (current != nullptr) return *current;
  pthread_atfork(nullptr, nullptr, [] { instance = nullptr; });
  T* made = new T;
  if (instance.compare_exchange_strong(current, made)) return *made;
  delete made;
  return *current;
}

}  // namespace metal_sim
