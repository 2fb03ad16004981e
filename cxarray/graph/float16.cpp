#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"

namespace cx {

DType float16() {
  static const auto* codec = new Codec{
      .decode = [](const Value& bits) { return map("decode_float16"_op, bits); },
      .encode = [](const Value& number) { return map("encode_float16"_op, number); },
      .own_op = [](Op op, std::span<const Value> bits) -> std::optional<Value> {
        if (op == "nextafter"_op) return map("nextafter_float16"_op, bits);
        if (op == "spacing"_op) return map("spacing_float16"_op, bits);
        return std::nullopt;
      },
  };
  static const DType dtype =
      DType::define("float16", Type::uint16, Type::float32, *codec);
  return dtype;
}

}  // namespace cx
