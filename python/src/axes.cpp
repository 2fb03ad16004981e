// Axis arguments of the composed functions, which Python takes microseconds to read.

#include "python/src/parts.h"

namespace cx::python {
namespace {

/// Like `operator.index`, it takes a bool.
size_t axis_from(nb::handle argument, size_t ndim, std::string_view caller) {
  const Py_ssize_t axis = PyNumber_AsSsize_t(argument.ptr(), nullptr);
  if (axis == -1 && PyErr_Occurred()) throw_python_error();
  return wrap_axis(axis, ndim, caller);
}

/// An iterator over the argument, or null if it is a lone number or a 0-d array.
nb::object items_if_any(nb::handle argument) {
  if (PyLong_Check(argument.ptr())) return {};
  nb::object items = nb::steal(PyObject_GetIter(argument.ptr()));
  if (!items.is_valid()) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw_python_error();
    PyErr_Clear();
  }
  return items;
}

nb::object normalize_axis(Arguments arguments) {
  constexpr std::string_view self = "normalize_axis";
  const auto [axis, ndim, name] = arguments.match(self, {"axis", "ndim", "caller"}, 3);
  return nb::int_(
      axis_from(axis, integer_from(ndim, self), text_from(name, self, "caller")));
}

nb::object normalize_axes(Arguments arguments) {
  constexpr std::string_view self = "normalize_axes";
  const auto [listed, rank, name] =
      arguments.match(self, {"axes", "ndim", "caller"}, 3);
  const int64_t ndim = integer_from(rank, self);
  const std::string_view caller = text_from(name, self, "caller");
  Shape axes;
  if (listed.is_none()) {
    for (int64_t axis = 0; axis < ndim; ++axis) axes.push_back(axis);
  } else if (const nb::object items = items_if_any(listed); items.is_valid()) {
    for (const nb::handle item : items) {
      const int64_t axis = axis_from(item, ndim, caller);
      if (std::ranges::find(axes, axis) != axes.end()) {
        fail<ValueError>("{}: repeated axis in {}. Name each axis once.", caller,
                         repr_of(listed));
      }
      axes.push_back(axis);
    }
  } else {
    axes.push_back(axis_from(listed, ndim, caller));
  }
  return tuple_of(axes);
}

}  // namespace

void define_axes(nb::module_& module) {
  define<normalize_axis>(module, "normalize_axis", "Count an axis from the front.");
  define<normalize_axes>(module, "normalize_axes",
                         "Count distinct axes from the front.");
}

}  // namespace cx::python
