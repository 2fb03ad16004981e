#include "cxarray/runtime/trace/sweep.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "cxarray/graph/assembly.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/matmul.h"
#include "cxarray/graph/partials.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/runtime/evaluate.h"

namespace cx {
namespace {

/// Matrices as one, whose rows are all of theirs.
Value stacked(const Value& matrices) {
  const int64_t columns = matrices.shape().back();
  const Shape shape{matrices.size() / columns, columns};
  const int64_t itemsize = matrices.dtype.itemsize();
  if (const auto layout = matrices.layout.reshaped(shape, itemsize))
    return matrices.view(*layout);
  return arrange(matrices, c_order(matrices.ndim()))
      .view(Layout::dense(shape, itemsize));
}

Value transposed(const Value& matrices) {
  Order order = c_order(matrices.ndim());
  std::swap(order[order.size() - 2], order.back());
  return matrices.view(matrices.layout.permuted(order));
}

/// `a^H g`. For an operand that is one matrix, the sum over the batch is in the
/// product.
Value adjoint_product(const Value& a, const Value& g, bool is_one_matrix) {
  if (!is_one_matrix || a.ndim() == 2) return matmul(conjugated(transposed(a)), g);
  return matmul(conjugated(transposed(stacked(a))), stacked(g));
}

}  // namespace

void Sweep::add(Place window, Value g) {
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

void Sweep::add(const Use& operand, const std::optional<Value>& g) {
  if (operand.followed && g) add(operand.place, *g);
}

void Sweep::accumulate(const Place& window, Value g) {
  const auto axis = window.layout.overlapping_axis(window.dtype.itemsize());
  if (!axis) {
    if (has_regions_) changed_.insert(window.identity);
    return cotangents_[window.identity].add(window, std::move(g));
  }
  for (int64_t i = 0; i < window.shape()[*axis]; ++i) {
    Place part = window;
    part.layout = window.layout.sliced(*axis, i, 1);
    accumulate(part, g.view(g.layout.sliced(*axis, i, 1)));
  }
}

std::optional<Value> Sweep::read(const Place& window) {
  const auto found = cotangents_.find(window.identity);
  if (found == cotangents_.end()) return std::nullopt;
  return found->second.at(window).read();
}

void Sweep::enter(const Tape::Region& region) {
  // Until these have run, they keep the values of the region before.
  std::vector<Ref<Node>> nodes;
  for (const Identity identity : std::exchange(changed_, {})) {
    const auto found = cotangents_.find(identity);
    if (found != cotangents_.end()) found->second.list_nodes(nodes);
  }
  settle(nodes);
  std::unordered_set<Identity> reached;
  for (size_t i = region.begin; i < region.end; ++i) {
    for (const Use& result : entries_[i].results) {
      const Identity identity = result.place.identity;
      if (cotangents_.contains(identity)) reached.insert(identity);
    }
  }
  replay(entries_, region, std::move(reached), replayed_);
}

std::vector<Value> Sweep::values_of(const std::vector<Use>& uses) const {
  std::vector<Value> values;
  values.reserve(uses.size());
  for (const Use& use : uses) {
    const auto again = use.needed ? replayed_.find(&use) : replayed_.end();
    values.push_back(again != replayed_.end()  ? again->second
                     : use.needed && use.saved ? *use.saved
                                               : use.place.stand_in());
  }
  return values;
}

void Sweep::step(const Tape::Entry& entry) {
  const bool is_reached = std::ranges::any_of(entry.results, [&](const Use& result) {
    return result.followed && cotangents_.contains(result.place.identity);
  });
  if (is_reached && entry.operation.kind == Kind::update) {
    through_update(entry);
  } else if (is_reached && entry.rule) {
    through_rule(entry);
  } else if (is_reached) {
    const Place& result = entry.results[0].place;
    const Value g = *read(result);
    cotangents_.erase(result.identity);
    through(entry, g);
  }
  if (replayed_.empty()) return;
  for (const Use& use : entry.operands) replayed_.erase(&use);
  for (const Use& use : entry.results) replayed_.erase(&use);
}

void Sweep::through(const Tape::Entry& entry, const Value& g) {
  const Operation& operation = entry.operation;
  const Use& x = entry.operands[0];
  switch (operation.kind) {
    case Kind::map: {
      const std::vector<Value> operands = values_of(entry.operands);
      const Value y = values_of(entry.results)[0];
      for (size_t i = 0; i < operands.size(); ++i) {
        if (!entry.operands[i].followed) continue;
        add(entry.operands[i], pull_back(map_partial(operation.op, operands, y, i), g));
      }
      return;
    }
    case Kind::cast:
      return add(x, g);
    case Kind::roll: {
      Shape back = operation.shifts;
      for (size_t axis = 0; axis < back.size(); ++axis) {
        back[axis] = -(back[axis] % g.shape()[axis]);
      }
      return add(x, roll(g, back));
    }
    case Kind::reduce: {
      const size_t ndim = x.place.layout.ndim();
      const Value y =
          with_reduced_axes(values_of(entry.results)[0], operation.axes, ndim);
      const Partial partial =
          reduce_partial(operation.op, values_of(entry.operands)[0], y, operation.axes);
      return add(x, pull_back(partial, with_reduced_axes(g, operation.axes, ndim)));
    }
    case Kind::matmul:
      return through_matmul(entry, values_of(entry.operands), g);
    default: {
      const size_t axis = std::countr_zero(operation.axes);
      int64_t start = 0;
      for (const Use& part : entry.operands) {
        const int64_t length = part.place.shape()[axis];
        add(part, g.view(g.layout.sliced(axis, start, length)));
        start += length;
      }
    }
  }
}

void Sweep::through_matmul(const Tape::Entry& entry, std::span<const Value> operands,
                           Value g) {
  Value a = operands[0];
  Value b = operands[1];
  if (a.size() == 0 || b.size() == 0) return;
  const bool is_column = b.ndim() == 1;
  if (is_column) {
    b = with_axis(b, 1);
    g = with_axis(g, g.ndim());
  }
  if (a.ndim() == 1) {
    a = with_axis(a, 0);
    g = with_axis(g, g.ndim() - 1);
  }
  if (entry.operands[0].followed) {
    add(entry.operands[0],
        a.ndim() == 2 && b.ndim() > 2
            ? transposed(adjoint_product(transposed(b), transposed(g), true))
            : matmul(g, conjugated(transposed(b))));
  }
  if (entry.operands[1].followed) {
    const Value term = adjoint_product(a, g, b.ndim() == 2);
    add(entry.operands[1], is_column ? without_axis(term, term.ndim() - 1) : term);
  }
}

/// The source takes the region, and the target takes the rest.
void Sweep::through_update(const Tape::Entry& entry) {
  const Use& source = entry.operands[0];
  const Use& target = entry.operands[1];
  const Place& region = entry.results[0].place;
  std::optional<Value> taken;
  if (source.followed) taken = Array(*read(region)).read();
  if (target.followed) cotangents_.at(region.identity).at(region).write(region.zeros());
  if (!target.followed || target.place.identity != region.identity) {
    auto rest = cotangents_.extract(region.identity);
    if (target.followed) add(target, rest.mapped().at(target.place).read());
  }
  add(source, taken);
}

void Sweep::through_rule(const Tape::Entry& entry) {
  Cotangents cotangents;
  for (const Use& result : entry.results) {
    cotangents.push_back(read(result.place));
    cotangents_.erase(result.place.identity);
  }
  const Cotangents terms = entry.rule->pull_back(values_of(entry.operands),
                                                 values_of(entry.results), cotangents);
  for (size_t i = 0; i < terms.size(); ++i) add(entry.operands[i], terms[i]);
}

}  // namespace cx
