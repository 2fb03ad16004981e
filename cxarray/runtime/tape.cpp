#include "cxarray/runtime/tape.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>

#include "cxarray/core/error.h"
#include "cxarray/graph/assembly.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/partials.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/array.h"

namespace cx {
namespace {

DType part_of(DType dtype) { return dtype.codec() ? dtype : real_of(dtype.storage()); }

/// All of a value's node, as a row of `part`.
Value flat(const Value& value, DType part) {
  const Shape shape{value.node->nbytes() / part.itemsize()};
  return {value.node, part, Layout::dense(shape, part.itemsize()), value.device};
}

Value zeros_like(const Value& value) {
  return repeated(value.dtype, 0, value.shape(), value.device);
}

Value slice(Value value, size_t axis, int64_t start, int64_t length) {
  value.layout.offset += start * value.layout.strides[axis];
  value.layout.shape[axis] = length;
  return value;
}

Value conjugate_transpose(const Value& matrices) {
  Order order = c_order(matrices.ndim());
  std::swap(order[order.size() - 2], order.back());
  return conjugated(matrices.view(matrices.layout.permuted(order)));
}

/// If elements of a window may overlap, the shortest axis that could be the cause.
std::optional<size_t> overlapping_axis(const Value& window) {
  const auto& [shape, strides, offset] = window.layout;
  const Order order = copy_order(window.layout, window.dtype.itemsize());
  std::optional<size_t> shortest;
  int64_t reach = window.dtype.itemsize();
  for (size_t i = order.size(); i-- > 0;) {
    const size_t axis = order[i];
    if (shape[axis] == 1) continue;
    if (!shortest || shape[axis] < shape[*shortest]) shortest = axis;
    if (std::abs(strides[axis]) < reach) return shortest;
    reach += std::abs(strides[axis]) * (shape[axis] - 1);
  }
  return std::nullopt;
}

/// Refuses a window whose elements are not made of whole parts of its node.
void check_parts(DType dtype, const Layout& layout, DType part) {
  int64_t bits = layout.offset;
  for (size_t axis = 0; axis < layout.ndim(); ++axis) {
    if (layout.shape[axis] > 1) bits |= layout.strides[axis];
  }
  if (part_of(dtype) == part && bits % part.itemsize() == 0) return;
  fail<TypeError>(
      "vjp: a view that reinterprets the bits of {} numbers as {} has no derivative. "
      "Convert with .astype() instead.",
      part, dtype);
}

/// Gives a result a node that no other operation has returned or will return.
///
/// Equal values need not have equal derivatives: `x * s` and `x * 2.0` are one
/// subexpression while the scalar `s` is 2.
void make_unique(Value& result) {
  const Node& node = *result.node;
  if (!node.unique && (node.handles > 1 || node.readers > 0)) {
    const Recording unheard;
    result = fresh_copy(result);
  }
  result.node->unique = true;
}

}  // namespace

/// One pass backwards. A node's cotangent has the node's own arrangement of bytes, so
/// the adjoint of any view is to add into the same window of it.
class Tape::Sweep {
 public:
  explicit Sweep(const Tape& tape) : tape_(tape) {}

  /// Adds to the cotangent of a value. The two broadcast, and repeats are summed.
  void add(Value window, Value g) {
    if (!tape_.follows(window)) return;
    Shape shape = window.shape();
    (void)broadcast_with(shape, g.shape());
    if (count(shape) == 0) return;
    g.device = window.device;
    g = cast(g, window.dtype);
    g.layout = *g.layout.broadcast(shape);
    window.layout = *window.layout.broadcast(shape);

    AxisSet repeats = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1 || window.layout.strides[axis] != 0) continue;
      repeats |= AxisSet{1} << axis;
      window.layout.shape[axis] = 1;
    }
    if (repeats != 0) g = reduce("add"_op, g, repeats, true);
    accumulate(window, std::move(g));
  }

  /// The cotangent of a value so far.
  [[nodiscard]] Value read(const Value& window) const {
    return reached(window) ? cotangent(window).read() : zeros_like(window);
  }

  /// Passes the cotangent of an entry's result to its operands.
  void step(const Entry& entry) {
    if (!reached(entry.result)) return;
    if (entry.kind == Kind::update) {
      through_update(entry);
    } else {
      through(entry, read(entry.result));
    }
    const Node* node = entry.result.node.get();
    if (!tape_.traces_.at(node).is_argument) cotangents_.erase(node);
  }

 private:
  [[nodiscard]] bool reached(const Value& window) const {
    return cotangents_.contains(window.node.get());
  }

  [[nodiscard]] Array cotangent(const Value& window) const {
    const Array& all = cotangents_.at(window.node.get());
    return all.view(window.layout, window.dtype).on(window.device);
  }

  void accumulate(const Value& window, Value g) {
    if (const auto axis = overlapping_axis(window)) {
      for (int64_t i = 0; i < window.shape()[*axis]; ++i) {
        accumulate(slice(window, *axis, i, 1), slice(g, *axis, i, 1));
      }
      return;
    }
    const Node* node = window.node.get();
    if (!reached(window)) {
      if (window.is_whole()) {
        g = arrange(g, copy_order(window.layout, window.dtype.itemsize()));
        cotangents_.emplace(node, Array(std::move(g)));
        return;
      }
      cotangents_.emplace(node, Array(zeros_like(flat(window, part_of(window.dtype)))));
    }
    const Array target = cotangent(window);
    g = map("add"_op, target.read(), g);
    target.write(std::move(g));
  }

  void through(const Entry& entry, const Value& g) {
    const Value& x = entry.operands[0];
    switch (entry.kind) {
      case Kind::map:
        for (size_t i = 0; i < entry.operands.size(); ++i) {
          if (!tape_.follows(entry.operands[i])) continue;
          add(entry.operands[i], map_partial(entry.op, entry.operands, entry.result, i),
              g);
        }
        return;
      case Kind::cast:
        return add(x, g);
      case Kind::roll: {
        Shape back = entry.shifts;
        for (size_t axis = 0; axis < back.size(); ++axis) {
          back[axis] = -(back[axis] % x.shape()[axis]);
        }
        return add(x, roll(g, back));
      }
      case Kind::reduce:
        return through_reduce(entry, g);
      case Kind::matmul:
        return through_matmul(x, entry.operands[1], g);
      case Kind::join: {
        const size_t axis = std::countr_zero(entry.axes);
        int64_t start = 0;
        for (const Value& part : entry.operands) {
          add(part, slice(g, axis, start, part.shape()[axis]));
          start += part.shape()[axis];
        }
        return;
      }
      default:
        __builtin_unreachable();
    }
  }

  void add(const Value& operand, const Partial& partial, const Value& g) {
    if (auto pulled = pull_back(partial, g)) add(operand, *std::move(pulled));
  }

  void through_reduce(const Entry& entry, Value g) {
    const Value& x = entry.operands[0];
    Value y = entry.result;
    for (size_t axis = 0; y.ndim() < x.ndim(); ++axis) {
      if (!has_axis(entry.axes, axis)) continue;
      y = with_axis(y, axis);
      g = with_axis(g, axis);
    }
    add(x, reduce_partial(entry.op, x, y, entry.axes), g);
  }

  void through_matmul(Value a, Value b, Value g) {
    if (b.ndim() == 1) {
      b = with_axis(b, 1);
      g = with_axis(g, g.ndim());
    }
    if (a.ndim() == 1) {
      a = with_axis(a, 0);
      g = with_axis(g, g.ndim() - 1);
    }
    if (tape_.follows(a)) add(a, matmul(g, conjugate_transpose(b)));
    if (tape_.follows(b)) add(b, matmul(conjugate_transpose(a), g));
  }

  /// The source takes the region, and the base takes the rest.
  void through_update(const Entry& entry) {
    const Value& source = entry.operands[0];
    const Value& base = entry.operands[1];
    const Value region{entry.result.node, source.dtype, entry.region, source.device};
    if (tape_.follows(source)) add(source, read(region));
    if (!tape_.follows(base)) return;
    cotangent(region).write(zeros_like(region));
    add(base, read(entry.result));
  }

  const Tape& tape_;
  std::unordered_map<const Node*, Array> cotangents_;
};

Value Tape::watch(const Value& argument) {
  if (!is_inexact(argument.dtype.compute())) {
    fail<TypeError>(
        "watch: only floating and complex arrays have derivatives, not {}. Convert it "
        "with .astype(cx.float64).",
        argument.dtype);
  }
  // By way of an Array, which reads shared memory at once.
  arguments_.push_back(Array(fresh_copy(argument)).read());
  const Value& fresh = arguments_.back();
  traces_.insert_or_assign(fresh.node.get(), Trace{part_of(fresh.dtype), true});
  return fresh;
}

void Tape::check(const Value& value) const {
  const Node& node = *value.node;
  if (node.is_pending() ? node.reads_shared : node.is_shared()) {
    fail<TypeError>(
        "vjp: cannot differentiate through memory that is shared with another library, "
        "which could change it. Take a snapshot with cx.array() first.");
  }
  if (follows(value)) check_parts(value.dtype, value.layout, traces_.at(&node).part);
}

void Tape::before_loan(const Value& value) {
  if (!follows(value)) return;
  fail<TypeError>(
      "vjp: an array that is being differentiated cannot be shared with another "
      "library, which could change it. Take a copy with numpy.array().");
}

void Tape::record(const Record& record) {
  const auto is_followed = [&](const Value& value) { return follows(value); };
  if (std::ranges::none_of(record.operands, is_followed)) return;
  const bool scatters = record.kind == Kind::update && record.operands.size() == 3;
  if (scatters || record.kind == Kind::gather ||
      (record.kind >= Kind::scan && record.kind <= Kind::custom &&
       record.kind != Kind::argsort)) {
    fail<TypeError>(
        "vjp: there is no derivative for indexing with arrays, scans, sorts or custom "
        "kernels.");
  }
  std::vector<Value> operands(record.operands.begin(), record.operands.end());

  if (record.kind == Kind::update) {
    // It is reported as bytes, whose meaning comes from whichever side is followed.
    const Value& source = operands[0];
    Value& base = operands[1];
    const DType part = traces_.at((follows(base) ? base : source).node.get()).part;
    base = flat(base, part);
    check(source);
    check(base);
    check_parts(source.dtype, *record.region, part);
    entries_.push_back({record.kind, std::move(operands), flat(record.result, part),
                        Op{}, 0, Shape{}, *record.region});
  } else {
    for (const Value& operand : operands) check(operand);
    // A roll by nothing may return a view of its operand.
    if (!is_inexact(record.result.dtype.compute()) ||
        record.result.node == operands[0].node) {
      return;
    }
    make_unique(record.result);
    entries_.push_back({record.kind, std::move(operands), record.result, record.op,
                        record.axes, record.shifts ? *record.shifts : Shape{},
                        Layout{}});
  }
  const Value& result = entries_.back().result;
  traces_.emplace(result.node.get(), Trace{part_of(result.dtype)});
}

std::vector<Value> Tape::vjp(const Value& result, const Value& cotangent) const {
  check(result);
  Sweep sweep(*this);
  sweep.add(result, cotangent);
  for (size_t i = entries_.size(); i-- > 0;) sweep.step(entries_[i]);

  std::vector<Value> cotangents;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    cotangents.push_back(sweep.read(arguments_[i]));
  }
  return cotangents;
}

}  // namespace cx
