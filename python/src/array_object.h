#pragma once

// The Python object behind `cx.ndarray` and its scalar subclasses.

#include "cxarray/runtime/array.h"
#include "python/src/interpreter.h"

namespace cx::python {

enum class Access : uint8_t {
  writeable,
  read_only,  ///< Until the user sets `flags.writeable`.
  frozen,     ///< For good: its elements overlap, or are not ours to change.
};

/// What `x.shape = ...` made of an array while a call may have been using it, on
/// another thread or further up the stack. Such a call has checked indices against the
/// old shape.
struct Reshaped {
  Array array;
  uint64_t time;
  Reshaped* earlier;
};

struct ArrayObject {
  PyObject header;
  PyObject* weak_references;
  PyObject* base;  ///< Owned. The object whose elements this views, or null.
  Access access;
  uint64_t born;       ///< On the clock of OpenCall.
  Array original;      ///< Use `array`.
  Reshaped* reshaped;  ///< Owned. The latest, or null.

  /// The array as it was when the innermost call on this thread began.
  [[nodiscard]] const Array& array() const {
    return reshaped ? array_seen_by_call() : original;
  }
  /// Other calls that are under way go on seeing the array that they began with.
  void replace(Array array);
  /// The same, if no other call can refer to this object.
  void replace_at_once(Array array);
  [[nodiscard]] nb::handle handle() { return &header; }

 private:
  [[nodiscard]] const Array& array_seen_by_call() const;
};

struct ArrayTypes {
  PyTypeObject* ndarray = nullptr;
  PyTypeObject* bool_scalar = nullptr;
  PyTypeObject* integer_scalar = nullptr;
  PyTypeObject* real_scalar = nullptr;
  PyTypeObject* complex_scalar = nullptr;
};

inline ArrayTypes array_types;

void deallocate_array(PyObject* self);

/// Python cannot subclass these types, so they alone have this deallocator.
inline bool is_array(nb::handle object) {
  return Py_TYPE(object.ptr())->tp_dealloc == deallocate_array;
}
inline ArrayObject& array_object(nb::handle object) {
  return *reinterpret_cast<ArrayObject*>(object.ptr());
}
inline const Array& array_of(nb::handle object) { return array_object(object).array(); }
inline bool is_scalar(const ArrayObject& self) {
  return self.header.ob_type != array_types.ndarray;
}

/// Raises TypeError if the argument is not an array.
ArrayObject& array_argument(nb::handle argument, std::string_view caller);

/// Raises ValueError if the array is read-only, and TypeError if it is a scalar.
void require_writeable(const ArrayObject& self, std::string_view caller);

nb::object wrap(Array&& array, Access access = Access::writeable, nb::handle base = {});

/// A new ndarray that aliases nothing.
inline nb::object new_array(Value&& value) { return wrap(Array(std::move(value))); }

/// The same, but a scalar if it is 0-d: what NumPy's operations return.
nb::object new_result(Value&& value);

/// An alias of `self`, with its access. Scalars alias nothing, so theirs is a new
/// result.
nb::object new_view(ArrayObject& self, Array&& view);

}  // namespace cx::python
