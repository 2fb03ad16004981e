#pragma once

// Operations with kernels of their own, which take their operands from memory. Values
// have machine types, and results keep the memory order of the first.

#include <optional>
#include <span>

#include "cxarray/graph/value.h"

namespace cx {

/// Scans the lines along an axis of ready elements into `result`, with the bits that a
/// kernel gives. Returns false if only a kernel has the op. The runtime sets this.
inline bool (*scan_now)(Op op, Type type, size_t axis, const std::byte* input,
                        const Layout& from, std::byte* result,
                        const Layout& to) = nullptr;

/// Combines each element with all that precede it along an axis, from the first on.
/// With `keys`, int64 of the same shape, it starts afresh wherever the key changes.
/// Raises TypeError unless the op takes and gives the value's type.
Value scan(Op op, const Value& value, size_t axis,
           const std::optional<Value>& keys = {});

/// In NumPy's order, and stable: -0 equals +0, and NaN goes last. With
/// PartitionSettings only those places are sure, and that a real line with a NaN ends
/// in one.
Value sort(const Value& value, size_t axis, const Settings& settings = {});
/// The int64 positions along the axis from which a sort takes its elements.
Value argsort(const Value& value, size_t axis, const Settings& settings = {});

/// The int64 position along an axis of the first NaN, or else of the first element that
/// `maximum` or `minimum` could pick. The axis is not empty, and stays with length 1.
/// Only the CPU has its kernel.
Value argreduce(Op op, const Value& value, size_t axis);

/// `h[0] = b[0]`, and then `h[t] = a[t] * h[t - 1] + b[t]` along an axis. The two have
/// one shape and one floating or complex type. The result has the order of `b`.
Value recurrence(const Value& a, const Value& b, size_t axis);

/// The value is not empty, has the real or complex type that the form takes, and has at
/// least two elements along each axis.
Value fft(const Value& value, AxisSet axes, FftSettings settings);
/// The arithmetic for each element of that, in fused additions.
int64_t fft_work(const Shape& shape, AxisSet axes);

/// The `nbytes` that a user's kernel writes. The inputs are dense and in C order.
Value custom(std::shared_ptr<const Attachment> kernel, std::span<const Value> inputs,
             int64_t nbytes, int64_t work, Device device);

}  // namespace cx
