#include "python/src/arguments.h"

#include "cxarray/runtime/devices.h"

namespace cx::python {

void Arguments::match_into(std::span<nb::handle> matched, std::string_view caller,
                           const char* const* parameters, size_t required,
                           size_t positional) const {
  if (count > positional) {
    fail<TypeError>("{}() takes at most {} positional arguments but {} were given",
                    caller, positional, count);
  }
  std::copy_n(values, count, matched.begin());
  for (size_t i = 0; i < named_count(); ++i) {
    PyObject* name = PyTuple_GET_ITEM(names, i);
    const Py_UCS4 initial = PyUnicode_READ_CHAR(name, 0);
    const auto is_named = [&](const char* parameter) {
      return Py_UCS4(parameter[0]) == initial &&
             PyUnicode_CompareWithASCIIString(name, parameter) == 0;
    };
    const size_t place =
        std::find_if(parameters, parameters + matched.size(), is_named) - parameters;
    if (place == matched.size()) {
      fail<TypeError>("{}() got an unexpected keyword argument {}", caller,
                      repr_of(name));
    }
    if (matched[place].is_valid()) {
      fail<TypeError>("{}() got multiple values for argument {}", caller,
                      repr_of(name));
    }
    matched[place] = values[count + i];
  }
  for (size_t place = 0; place < required; ++place) {
    if (!matched[place].is_valid()) {
      fail<TypeError>("{}() missing required argument '{}'", caller, parameters[place]);
    }
  }
}

nb::object forward(nb::handle callable, Arguments arguments) {
  return trapped([&] {
    return PyObject_Vectorcall(callable.ptr(), arguments.values, arguments.count,
                               arguments.names);
  });
}

std::string_view text_from(nb::handle argument, std::string_view caller,
                           std::string_view parameter) {
  if (!PyUnicode_Check(argument.ptr())) {
    fail<TypeError>("{}: {} must be a str, not {}.", caller, parameter,
                    class_name(argument));
  }
  Py_ssize_t length = 0;
  const char* text = PyUnicode_AsUTF8AndSize(argument.ptr(), &length);
  if (!text) throw_python_error();
  return {text, size_t(length)};
}

int64_t integer_from(nb::handle argument, std::string_view caller) {
  if (!PyIndex_Check(argument.ptr()) || PyBool_Check(argument.ptr())) {
    fail<TypeError>("{}: '{}' object cannot be interpreted as an integer.", caller,
                    class_name(argument));
  }
  const nb::object integer = checked(PyNumber_Index(argument.ptr()));
  int overflow = 0;
  const int64_t result = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow) {
    fail<ValueError>("{}: {} does not fit in 64 bits.", caller, repr_of(integer));
  }
  return result;
}

Shape integers_from(nb::handle argument, std::string_view caller) {
  // A 0-d array claims to be a sequence, but has no length.
  const Py_ssize_t length =
      PySequence_Check(argument.ptr()) ? PySequence_Size(argument.ptr()) : -1;
  if (length < 0) {
    PyErr_Clear();
    return {integer_from(argument, caller)};
  }
  if (size_t(length) > kMaxAxes) {
    fail<ValueError>("{}: an array has at most {} dimensions, but {} were given.",
                     caller, kMaxAxes, length);
  }
  Shape integers;
  for (Py_ssize_t i = 0; i < length; ++i) {
    integers.push_back(
        integer_from(checked(PySequence_GetItem(argument.ptr(), i)), caller));
  }
  return integers;
}

nb::object tuple_of(const Shape& integers) {
  nb::object tuple = checked(PyTuple_New(integers.size()));
  for (size_t i = 0; i < integers.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i,
                     checked(PyLong_FromLongLong(integers[i])).release().ptr());
  }
  return tuple;
}

size_t wrap_axis(int64_t axis, size_t ndim, std::string_view caller) {
  const auto rank = int64_t(ndim);
  if (axis < -rank || axis >= rank) {
    const nb::object error =
        call(numpy.axis_error, {nb::int_(axis), nb::int_(rank), str_of(caller)});
    PyErr_SetObject(numpy.axis_error.ptr(), error.ptr());
    throw_python_error();
  }
  return axis < 0 ? axis + rank : axis;
}

AxisSet axes_from(nb::handle argument, size_t ndim, std::string_view caller) {
  if (!PyTuple_Check(argument.ptr())) {
    const int64_t axis = integer_from(argument, caller);
    if (ndim == 0 && (axis == 0 || axis == -1)) return 0;
    return AxisSet{1} << wrap_axis(axis, ndim, caller);
  }
  AxisSet axes = 0;
  for (const nb::handle item : nb::borrow<nb::tuple>(argument)) {
    const size_t axis = wrap_axis(integer_from(item, caller), ndim, caller);
    if (has_axis(axes, axis)) {
      fail<ValueError>("{}: duplicate value in 'axis': {} names axis {} twice.", caller,
                       repr_of(argument), axis);
    }
    axes |= AxisSet{1} << axis;
  }
  return axes;
}

MemoryOrder order_from(nb::handle argument, MemoryOrder fallback,
                       std::string_view caller) {
  if (!given(argument)) return fallback;
  const std::string_view text = text_from(argument, caller, "order");
  if (text.size() != 1 || text.find_first_of("CFAKcfak") != 0) {
    fail<ValueError>("{}: order must be one of 'C', 'F', 'A' or 'K', not {}.", caller,
                     repr_of(argument));
  }
  return MemoryOrder(Py_TOUPPER(text[0]));
}

Order axis_order(MemoryOrder order, const Layout& layout, int64_t itemsize) {
  if (order == MemoryOrder::keep) return copy_order(layout, itemsize);
  const bool fortran = order == MemoryOrder::fortran ||
                       (order == MemoryOrder::any && layout.is_f_contiguous(itemsize) &&
                        !layout.is_c_contiguous(itemsize));
  return fortran ? f_order(layout.ndim()) : c_order(layout.ndim());
}

bool has_order(MemoryOrder order, const Layout& layout, int64_t itemsize) {
  if (order == MemoryOrder::c) return layout.is_c_contiguous(itemsize);
  return order != MemoryOrder::fortran || layout.is_f_contiguous(itemsize);
}

Device device_named(std::string_view name) {
  for (const Device device : {Device::automatic, Device::cpu, Device::gpu}) {
    if (name == name_of(device)) {
      require_device(device);
      return device;
    }
  }
  fail<ValueError>("There is no device named '{}'. Use 'auto', 'cpu' or 'gpu'.", name);
}

std::optional<Device> device_from(nb::handle argument, std::string_view caller) {
  if (!given(argument)) return std::nullopt;
  if (!PyUnicode_Check(argument.ptr())) {
    fail<ValueError>("{}: {} is not a device. Use 'auto', 'cpu' or 'gpu'.", caller,
                     repr_of(argument));
  }
  return device_named(text_from(argument, caller, "device"));
}

}  // namespace cx::python
