#pragma once

// Single elements, to and from Python's bool, int, float and complex.

#include "cxarray/graph/at_hand.h"
#include "cxarray/graph/value.h"
#include "python/src/interpreter.h"

namespace cx::python {

/// Whether it is exactly a bool, an int, a float or a complex. NumPy's float64, which
/// is a subclass of float, is not.
inline bool is_number(nb::handle object) {
  const PyTypeObject* type = Py_TYPE(object.ptr());
  return type == &PyFloat_Type || type == &PyLong_Type || type == &PyComplex_Type ||
         type == &PyBool_Type;
}

/// -1 if a Python int is below the range of an integer type, 1 if above, and else 0.
int range_side(nb::handle integer, Type type);

/// The dtype of `numpy.array(number)`. Raises OverflowError if that would be object.
DType natural_dtype(nb::handle number, std::string_view caller);

/// A number as a 0-d value. As in an assignment to a NumPy array, an integer out of
/// range raises OverflowError, and a complex number for a real dtype raises TypeError.
Value number_value(nb::handle number, DType dtype, std::string_view caller);

/// Evaluates, and gives a number for a 0-d value and nested lists for any other.
nb::object to_python(const Value& value);

}  // namespace cx::python
