#pragma once

#include <functional>
#include <optional>
#include <span>

#include "cxarray/graph/value.h"

namespace cx {

/// How a dtype that is not a machine type computes: decode, compute, encode.
///
/// Each function builds graph, so such a dtype fuses and runs on every device, and
/// since encoding is a node like any other, fusion cannot skip a rounding.
struct Codec {
  /// From the storage type to the compute type, exactly.
  std::function<Value(const Value&)> decode;
  /// To the storage type from the compute type or from float64, rounding once.
  std::function<Value(const Value&)> encode;
  /// For ops that the compute type cannot stand in for. It takes and gives the
  /// storage type, and gives nothing for any other op.
  std::function<std::optional<Value>(Op, std::span<const Value>)> own_op;
};

/// The value in its dtype's compute type.
inline Value decoded(const Value& value) {
  const Codec* codec = value.dtype.codec();
  return codec ? codec->decode(value.bitcast(value.dtype.storage())) : value;
}

/// The inverse of `decoded`.
inline Value encoded(const Value& value, DType dtype) {
  return dtype.codec() ? dtype.codec()->encode(value).bitcast(dtype) : value;
}

}  // namespace cx
