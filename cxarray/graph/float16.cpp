#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"

namespace cx {
namespace {

Value encode(const Value& number) {
  const Type from = number.dtype.storage();
  const bool wide = from != Type::float32 && size_of(from) >= 4;
  return map("encode_float16"_op, cast(number, wide ? Type::float64 : Type::float32));
}

template <Op op>
Value on_bits(std::span<const Value> bits) {
  return map(op, bits);
}

}  // namespace

DType float16() {
  static const auto* codec = new Codec{
      .decode = [](const Value& bits) { return map("decode_float16"_op, bits); },
      .encode = encode,
      .own_ops = {{"nextafter"_op, on_bits<"nextafter_float16"_op>},
                  {"spacing"_op, on_bits<"spacing_float16"_op>}},
  };
  static const DType dtype =
      DType::define("float16", Type::uint16, Type::float32, *codec);
  return dtype;
}

}  // namespace cx
