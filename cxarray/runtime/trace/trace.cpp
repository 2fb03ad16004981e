#include "cxarray/runtime/trace/trace.h"

#include <algorithm>
#include <unordered_set>

#include "cxarray/core/error.h"
#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/runtime/array.h"

namespace cx {
namespace {

/// Never destroyed, since nodes die while the process exits.
std::unordered_set<Identity>& sealed() {
  static auto& identities = *new std::unordered_set<Identity>;
  return identities;
}

}  // namespace

std::vector<Trace*>& Trace::running() {
  static auto& traces = *new std::vector<Trace*>;
  return traces;
}

void Trace::start() {
  stop();
  Recorder::start();
  thread_ = std::this_thread::get_id();
  running().push_back(this);
  on_last_handle = released;
}

void Trace::stop() {
  Recorder::stop();
  std::erase(running(), this);
}

void Trace::released(Identity identity) {
  sealed().erase(identity);
  for (Trace* trace : running()) trace->forget(identity);
}

void Trace::seal(Identity identity) { sealed().insert(identity); }

bool Trace::any_follows(const Value& value) {
  if (value.node->identity == 0 || !Recorder::listening()) return false;
  return std::ranges::any_of(
      running(), [&](const Trace* trace) { return trace->attends({&value, 1}); });
}

void Trace::check_use(const Node& node) {
  if (sealed().contains(node.identity)) {
    fail<TypeError>(
        "vmap: this array was computed from a mapped argument, and has no meaning "
        "outside that call. Return it from the mapped function instead of storing it.");
  }
  for (const Trace* trace : running()) {
    if (trace->thread_ == std::this_thread::get_id() || !trace->follows(node.identity))
      continue;
    fail<TypeError>(
        "{}: another thread is tracing this array, and would miss what this one does "
        "with it. Keep the function on one thread, or pass on cx.stop_gradient(x).",
        trace->name_);
  }
}

Trace::Pause::Pause() {
  for (Trace* trace : running()) {
    if (trace->differentiates_ && trace->thread_ == std::this_thread::get_id())
      paused_.emplace_back(trace, std::exchange(trace->hearing, Hearing::nothing));
  }
}

Trace::Pause::~Pause() {
  for (const auto& [trace, before] : paused_) {
    if (std::ranges::count(running(), trace) != 0) trace->hearing = before;
  }
}

bool Trace::attends(std::span<const Value> values) const {
  if (hearing == Hearing::nothing ||
      std::ranges::none_of(values, [&](const Value& each) { return follows(each); })) {
    return false;
  }
  if (hearing == Hearing::all) return true;
  fail<TypeError>(
      "custom_vjp: the function uses an array that {} is tracing, and that is not "
      "among its arguments. Pass it as one, or use cx.stop_gradient on it.",
      name_);
}

bool Trace::attends(const Record& record) const {
  const bool is_plain_write =
      record.kind == Kind::update && record.operands.size() == 2;
  if (is_plain_write || !attends(record.operands)) return false;
  if (Operation::covers(record.kind)) return true;
  fail<TypeError>(
      "{}: there is no rule for this operation, such as a Metal kernel of your own. {}",
      name_,
      differentiates_
          ? "Give it one with cx.custom_vjp, or use cx.stop_gradient on its operands."
          : "Call it outside, on the whole batch.");
}

bool Trace::attends(const Write& write) const {
  if (!attends({&write.source, 1})) return attends({&write.target, 1});
  if (!write.target.node->is_shared()) return true;
  fail<TypeError>(
      "{}: a traced value cannot be written to memory that is shared with another "
      "library. Write to a cxarray array{}.",
      name_, differentiates_ ? ", or write cx.stop_gradient(x)" : "");
}

void Trace::before_read(const Value& value) {
  if (!attends({&value, 1})) return;
  if (!differentiates_) {
    fail<TypeError>(
        "vmap: a mapped array has a value for each element of the batch, so it cannot "
        "be read, decide an `if` or set a shape. Use cx.where, or return it.");
  }
  fail<TypeError>(
      "{}: this array is being differentiated, and converting it to a Python number or "
      "to another library's array would drop its gradient. Keep to cxarray's "
      "functions, or convert cx.stop_gradient(x).",
      name_);
}

Value Trace::fresh(const Value& value) {
  // By way of an Array, which reads shared memory at once.
  Value copy = Array(fresh_copy(value)).read();
  identify(*copy.node);
  return copy;
}

Value Trace::adopted(const Value& value) {
  constexpr uint32_t kArrayAndValue = 2;
  Node& node = *value.node;
  if (node.handles > kArrayAndValue || node.readers != 0 || !value.is_whole() ||
      node.is_shared()) {
    return fresh(value);
  }
  identify(node);
  return value;
}

void Trace::require_differentiable(DType dtype) const {
  if (!is_inexact(dtype.compute())) {
    fail<TypeError>(
        "{}: only floating and complex arrays have derivatives, not {}. Convert it "
        "with .astype(cx.float64), or leave it out of the arguments to differentiate.",
        name_, dtype);
  }
  require_computable(dtype, name_);
}

void Trace::require_parts(const Value& window, DType part) const {
  const auto& [shape, strides, offset] = window.layout;
  int64_t bits = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) bits |= strides[axis];
  }
  if (part_of(window.dtype) == part && bits % part.itemsize() == 0) return;
  fail<TypeError>(
      "{}: a view that reinterprets the bits of {} numbers as {} has no derivative. "
      "Convert with .astype() instead, or view cx.stop_gradient(x).",
      name_, part, window.dtype);
}

}  // namespace cx
