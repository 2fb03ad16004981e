#pragma once

#include <ostream>
#include <string>

#include "cxarray/core/type.h"

namespace cx {

struct Codec;

/// What the core knows of a dtype. Descriptors are made at run time and never freed.
///
/// Promotion is not here: a dtype is one of NumPy's, and the bindings ask NumPy.
struct Descriptor {
  std::string name;
  Type storage;                  ///< The machine type that carries its bits.
  Type compute;                  ///< The machine type that does its arithmetic.
  const Codec* codec = nullptr;  ///< Converts between the two. Null for a machine type.
  uint16_t id = 0;               ///< Dense, from zero. A machine type's is its Type.
};

/// A handle to a Descriptor. Two are equal only if they name the same one.
class DType {
 public:
  DType(Type type) : descriptor_(&machine_[static_cast<size_t>(type)]) {}

  /// Makes a new dtype. `codec` must outlive every array.
  static DType define(std::string name, Type storage, Type compute, const Codec& codec);

  [[nodiscard]] const std::string& name() const { return descriptor_->name; }
  [[nodiscard]] Type storage() const { return descriptor_->storage; }
  [[nodiscard]] Type compute() const { return descriptor_->compute; }
  [[nodiscard]] const Codec* codec() const { return descriptor_->codec; }
  [[nodiscard]] uint16_t id() const { return descriptor_->id; }
  [[nodiscard]] int64_t itemsize() const { return size_of(storage()); }

  friend bool operator==(DType a, DType b) { return a.descriptor_ == b.descriptor_; }
  friend std::ostream& operator<<(std::ostream& out, DType dtype) {
    return out << dtype.name();
  }

 private:
  explicit DType(const Descriptor* descriptor) : descriptor_(descriptor) {}

  static const Descriptor* const machine_;
  const Descriptor* descriptor_;
};

}  // namespace cx
