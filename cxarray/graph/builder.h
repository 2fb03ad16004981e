#pragma once

// Makes nodes from values of machine types. Nothing here rewrites, decodes or records.

#include <span>

#include "cxarray/graph/value.h"
#include "cxarray/ops/elementwise.h"

namespace cx {

/// Computes a step at once, with the same scalar bodies as a kernel, and writes it
/// densely to `result`. The runtime sets this.
inline void (*compute_now)(const Elementwise& step, const Shape& shape,
                           std::span<const ReadyOperand> operands,
                           std::byte* result) = nullptr;

/// What it adds to a load or a store that it may be anywhere, in fused additions.
inline constexpr int64_t kGatherWork = 8;

/// The work of an op on one element, in fused additions.
int64_t work_of(Op op, Type loop);

/// `elements * each`, or the most that fits.
int64_t total_work(int64_t elements, int64_t each);

/// Broadcasts the operands and applies the step: at once if they are tiny and ready.
/// The result is dense in `order`, or in NumPy's if that is null.
Value build(const Elementwise& step, std::span<const Value> operands,
            const Order* order = nullptr, bool unique = false);

/// The entries of `values` in `order`, less those for axes of length 1.
Shape compact(const Shape& values, const Shape& shape, const Order& order);

/// Points `edge` at a value's node. The caller sets the strides.
void connect(Edge& edge, const Value& value);

/// All that a pending node reads through edge `i`, over the node's own axes.
Value input_of(const Node& node, size_t i, Device device);

/// A dense window on all of a node.
Value whole(Ref<Node> node, DType dtype, const Shape& shape, const Order& order,
            Device device);

}  // namespace cx
