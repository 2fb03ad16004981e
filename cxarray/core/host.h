#pragma once

#include <string>

namespace cx {

/// What the core asks of the program that embeds it.
///
/// The host owns the graph lock (in Python it is the GIL) and holds it whenever it
/// calls the core. The core gives it up only while a kernel runs, and calls these
/// hooks only where the graph is consistent, so they may use any array.
struct Host {
  void* (*unlock)() = []() -> void* { return nullptr; };
  void (*relock)(void* token) = [](void*) {};
  /// Throws if the user wants to stop. The work in hand stays resumable.
  void (*check_interrupt)() = [] {};
  /// Issues a RuntimeWarning, which may throw.
  void (*warn)(const std::string& message) = [](const std::string&) {};
  /// The user's file and line, such as "lattice.py:41", or nothing.
  std::string (*current_line)() = [] { return std::string(); };
};

inline Host host;

/// Gives up the graph lock for a scope.
class Unlocked {
 public:
  Unlocked() : token_(host.unlock()) {}
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() noexcept(false) { host.relock(token_); }

 private:
  void* token_;
};

}  // namespace cx
