#pragma once

#include <span>

#include "cxarray/graph/value.h"

namespace cx {

/// One operation, as its caller asked for it: before rewrites, decoding or folding.
///
/// Views make no record, since a Value's layout says which bytes of its node it is.
/// A copy is a map of "copy". An update's result and second operand are whole nodes,
/// and a third has the byte offsets of a scatter.
struct Record {
  Kind kind;
  std::span<const Value> operands;
  Value&
      result;  ///< A recorder may put an equal value in its place, but for an update.
  Op op{};     ///< Of a map or a reduce.
  AxisSet axes = 0;                ///< Reduced, or joined along.
  const Shape* shifts = nullptr;   ///< Of a roll.
  const Layout* region = nullptr;  ///< Of an update.
  Settings settings{};
};

/// Sees every operation of the thread that starts it, eager ones included.
///
/// Recorders nest, and the newest hears first. What one computes while it listens is
/// heard only by older ones. It may throw, and the operation then has no effect.
class Recorder {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  virtual ~Recorder() { stop(); }

  void start();
  /// Call it on the thread that called `start`. Stopping twice is harmless.
  void stop();

  virtual void record(const Record& record) = 0;

  /// Hears that another library is about to get a value's bytes, and may throw.
  virtual void before_loan(const Value& /*value*/) {}
  static void announce_loan(const Value& value);

  /// Whether any recorder would hear an operation now.
  static bool listening() { return newest_ != nullptr; }

 private:
  friend class Recording;

  static inline thread_local Recorder* newest_ = nullptr;
  Recorder* older_ = nullptr;
};

/// Brackets an operation, so that the operations it is made of go unheard.
class Recording {
 public:
  Recording() : heard_by_(std::exchange(Recorder::newest_, nullptr)) {}
  Recording(const Recording&) = delete;
  ~Recording() { Recorder::newest_ = heard_by_; }

  explicit operator bool() const { return heard_by_ != nullptr; }

  void report(const Record& record) const {
    for (Recorder* recorder = heard_by_; recorder; recorder = recorder->older_) {
      Recorder::newest_ = recorder->older_;
      recorder->record(record);
    }
  }

 private:
  Recorder* heard_by_;
};

}  // namespace cx
