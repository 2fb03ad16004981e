#include "cxarray/core/dtype.h"

namespace cx {

const Descriptor* const DType::machine_ = [] {
  static auto* descriptors = new Descriptor[kTypeCount];
  for (uint16_t id = 0; id < kTypeCount; ++id) {
    const auto type = static_cast<Type>(id);
    descriptors[id] = {std::string(name_of(type)), type, type, nullptr, id};
  }
  return descriptors;
}();

DType DType::define(std::string name, Type storage, Type compute, const Codec& codec) {
  static uint16_t next_id = kTypeCount;
  return DType(new Descriptor{std::move(name), storage, compute, &codec, next_id++});
}

}  // namespace cx
