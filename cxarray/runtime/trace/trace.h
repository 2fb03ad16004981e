#pragma once

#include <thread>

#include "cxarray/runtime/trace/place.h"

namespace cx {

/// A Recorder that follows whatever is computed from some arguments: the core of one
/// call of `grad`, `jvp` or `vmap`. It knows a node by its Identity.
class Trace : public Recorder {
 public:
  enum class Hearing : uint8_t {
    all,
    nothing,  ///< What is computed meanwhile is a constant to it.
    refuses,  ///< It raises TypeError for any use of a value that it follows.
  };

  ~Trace() override { stop(); }

  void start();
  void stop();

  [[nodiscard]] virtual bool follows(Identity identity) const = 0;
  [[nodiscard]] bool follows(const Value& value) const {
    return value.node->identity != 0 && follows(value.node->identity);
  }

  /// Whether any trace attends to a value.
  static bool any_follows(const Value& value);

  /// Raises TypeError if a node with an identity belongs to a trace that this thread
  /// is not inside.
  static void check_use(const Node& node);

  /// Has every trace that differentiates hear nothing, for a scope.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    ~Pause();

   private:
    std::vector<std::pair<Trace*, Hearing>> paused_;
  };

  Hearing hearing = Hearing::all;

 protected:
  /// `name` is what errors call it.
  Trace(std::string_view name, bool differentiates)
      : name_(name), differentiates_(differentiates) {}

  /// On any thread, oldest first.
  static std::vector<Trace*>& running();

  /// Whether it is hearing, and follows one of the values. Raises TypeError if it
  /// refuses them.
  [[nodiscard]] bool attends(std::span<const Value> values) const;
  /// The same for an operation. Raises TypeError if that has no rule.
  [[nodiscard]] bool attends(const Record& record) const;
  /// The same for a write. Raises TypeError if another library would see it.
  [[nodiscard]] bool attends(const Write& write) const;

  void before_read(const Value& value) override;

  /// Hears that no array has a node any more. It must not change the graph.
  virtual void forget(Identity) {}
  /// Has every later use of a node raise, as it has no meaning outside this trace.
  static void seal(Identity identity);

  /// A snapshot under an identity that this trace has never seen.
  static Value fresh(const Value& value);
  /// The same for a value that only one array has, which it need not copy.
  static Value adopted(const Value& value);

  /// Raises TypeError unless a dtype has derivatives.
  void require_differentiable(DType dtype) const;
  /// Raises TypeError unless a window shows whole numbers of the dtype `part`.
  void require_parts(const Value& window, DType part) const;

 private:
  static void released(Identity identity);

  std::string_view name_;
  bool differentiates_;
  std::thread::id thread_;
};

}  // namespace cx
