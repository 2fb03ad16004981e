#pragma once

// Making arrays of Python objects.

#include "python/src/array_object.h"
#include "python/src/dtypes.h"

namespace cx::python {

/// An array for one operation to read. It may share the memory of a NumPy array, so
/// let go of it before returning to Python.
///
/// `hint` is the dtype for what has none of its own, such as a list of numbers.
nb::object operand_array(nb::handle object, std::string_view caller,
                         std::optional<DType> hint = {});

/// The elements of `operand_array`, converted to `dtype` as in an assignment.
Value value_as(nb::handle object, DType dtype, std::string_view caller);

/// `cx.asarray(object)`: an ndarray, never a scalar, that is safe to keep.
nb::object as_ndarray(nb::handle object, std::string_view caller);

/// `target[...] = source`.
void assign(const Array& target, nb::handle source, std::string_view caller);

/// The same for a source that must be 0-d.
void assign_element(const Array& target, nb::handle source, std::string_view caller);

/// An operand of a promoting operation: an array, or a Python number that has no dtype
/// yet and will take the loop's (NEP 50).
class Operand {
 public:
  /// What promotion depends on: one of these, or `kFirstDType` plus a dtype's id.
  enum Key : uint16_t { kInt, kFloat, kComplex, kFirstDType };

  Operand() = default;
  Operand(nb::handle object, std::string_view caller) {
    const PyTypeObject* type = Py_TYPE(object.ptr());
    if (type == &PyFloat_Type || type == &PyLong_Type || type == &PyComplex_Type) {
      object_ = nb::borrow(object);
      key_ = type == &PyFloat_Type ? kFloat : type == &PyLong_Type ? kInt : kComplex;
    } else {
      object_ = is_array(object) ? nb::borrow(object) : operand_array(object, caller);
      key_ = kFirstDType + array().dtype().id();
    }
  }

  [[nodiscard]] uint16_t key() const { return key_; }
  [[nodiscard]] bool is_weak() const { return key_ < kFirstDType; }
  [[nodiscard]] nb::handle object() const { return object_; }
  /// Only for one that is not weak.
  [[nodiscard]] const Array& array() const { return array_of(object_); }

  [[nodiscard]] Value as(DType dtype, std::string_view caller) const {
    if (key_ == kFirstDType + dtype.id()) return array().read();
    return converted(dtype, caller);
  }

 private:
  [[nodiscard]] Value converted(DType dtype, std::string_view caller) const;

  nb::object object_;
  uint16_t key_ = kInt;
};

}  // namespace cx::python
