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
  Value& result;                  ///< Reporting may put an equal value in its place.
  Op op{};                        ///< Of a map or a reduce.
  AxisSet axes = 0;               ///< Reduced, or joined along.
  const Shape* shifts = nullptr;  ///< Of a roll.
};

/// An assignment to part of a node, which is about to be made.
struct Write {
  const Value& target;
  const Value& source;  ///< Of the target's shape.
  Identity result;  ///< Of the node that it makes, once every recorder has been asked.
};

/// Gives a node an identity, unless it has one, and keeps other operations from
/// returning it.
void identify(Node& node);

/// Sees every operation of the thread that starts it, eager ones included.
///
/// Recorders nest. What one computes while it listens is heard only by older ones. It
/// may throw, and the operation then has no effect.
///
/// A write reports an update, a "where" or a "copy" after it has read the old node and
/// before it stores the new one. No other thread may write that array in between.
class Recorder {
 public:
  enum class Interest : uint8_t {
    none,
    in_place,  ///< If nothing else holds the target, the result may take its identity.
    anew,
  };

  Recorder() = default;
  Recorder(const Recorder&) = delete;
  virtual ~Recorder() { stop(); }

  void start();
  /// Call it on the thread that called `start`. Stopping twice is harmless.
  void stop();

  /// Whether the result must have an identity of its own. Each is asked before any
  /// records.
  virtual bool takes(const Record&) const { return false; }
  virtual void record(const Record& record) = 0;

  virtual Interest takes(const Write&) const { return Interest::none; }
  virtual void before_write(const Write&) {}
  /// Returns the identity for the result, or zero. Besides the storage, only `target`
  /// may stand for the array that is written.
  static Identity announce_write(const Value& target, const Value& source);

  /// Hears that a value's bytes are about to leave the graph, and may throw.
  virtual void before_read(const Value&) {}
  static void announce_read(const Value& value);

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

  void report(const Record& record) const;

 private:
  Recorder* heard_by_;
};

}  // namespace cx
