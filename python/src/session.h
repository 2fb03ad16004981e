#pragma once

#include <thread>

#include "cxarray/graph/recorder.h"
#include "python/src/interpreter.h"

namespace cx::python {

/// How many of a recorder's callbacks this thread is inside.
inline thread_local int callback_depth = 0;

/// A recorder that Python may start, stop and drop in any order and on any thread.
///
/// The core keeps a bare pointer to it in a list for each thread, so it owns itself
/// while it runs, and stops only where that list can be reached.
template <typename Listener>
struct Session {
  template <typename... Args>
  explicit Session(Args... args) : listener(std::move(args)...) {}

  void start() {
    if (running) fail<RuntimeError>("start: this recorder is running already.");
    listener.start();
    running = true;
    thread = std::this_thread::get_id();
    depth = callback_depth;
    nb::find(this).inc_ref();
  }

  void stop() {
    if (!running) return;
    if (thread != std::this_thread::get_id() || depth != callback_depth ||
        !Recorder::listening()) {
      fail<RuntimeError>(
          "stop: a recorder must stop on the thread that started it, and not in the "
          "middle of an operation.");
    }
    listener.stop();
    running = false;
    nb::find(this).dec_ref();
  }

  Listener listener;
  bool running = false;
  std::thread::id thread;
  int depth = 0;
};

}  // namespace cx::python
