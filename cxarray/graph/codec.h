#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "cxarray/core/error.h"
#include "cxarray/graph/value.h"

namespace cx {

/// How a dtype that is not a machine type computes: decode, compute, encode.
///
/// Each function builds graph, so such a dtype fuses and runs on every device, and
/// since encoding is a node like any other, fusion cannot skip a rounding.
struct Codec {
  /// From the storage type to the compute type.
  std::function<Value(const Value&)> decode;
  /// To the storage type from any machine type, which is complex only if the compute
  /// type is. Going by way of a narrow compute type would round twice.
  std::function<Value(const Value&)> encode;
  /// The ops that the compute type does not stand in for. They take and give the
  /// storage type in place of the dtype.
  std::map<Op, std::function<Value(std::span<const Value>)>> own_ops{};
  /// Whether the dtype has no arithmetic but those.
  bool only_own_ops = false;
  /// The dtype of each half of a complex element, if it is stored as two halves.
  std::optional<DType> part{};
};

/// Raises TypeError if computing in the compute type would not be the dtype's
/// arithmetic.
inline void require_computable(DType dtype, std::string_view caller) {
  if (!dtype.codec() || !dtype.codec()->only_own_ops) return;
  fail<TypeError>(
      "{}: the dtype {} has its own arithmetic, which does not include this operation. "
      "Convert with .astype(cx.{}) first.",
      caller, dtype, DType(dtype.compute()));
}

/// The value in its dtype's compute type.
inline Value decoded(const Value& value) {
  const Codec* codec = value.dtype.codec();
  return codec ? codec->decode(value.bitcast(value.dtype.storage())) : value;
}

/// The inverse of `decoded`.
inline Value encoded(const Value& value, DType dtype) {
  return dtype.codec() ? dtype.codec()->encode(value).bitcast(dtype) : value;
}

/// The dtype as which the halves of a complex element can be viewed, if there is one.
inline std::optional<DType> stored_part(DType dtype) {
  if (dtype.codec()) return dtype.codec()->part;
  if (is_complex(dtype.storage())) return real_of(dtype.storage());
  return std::nullopt;
}

}  // namespace cx
