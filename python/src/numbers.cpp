#include "python/src/numbers.h"

#include <bit>
#include <cmath>
#include <complex>
#include <cstring>

#include "cxarray/core/element.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/evaluate.h"

namespace cx::python {
namespace {

template <typename T>
Value scalar_of(Type type, T element) {
  return scalar(type, &element);
}

Value integer_value(nb::handle integer, Type type, std::string_view caller) {
  if (range_side(integer, type) != 0) {
    fail<OverflowError>(
        "{}: Python integer {} out of bounds for {}. Convert the array to a wider "
        "dtype with .astype first.",
        caller, repr_of(integer), DType(type));
  }
  static_assert(std::endian::native == std::endian::little);
  return scalar_of(type, PyLong_AsUnsignedLongLongMask(integer.ptr()));
}

template <typename Part>
PyObject* load_complex(const std::byte* bytes) {
  return PyComplex_FromDoubles(read_element<Part>(bytes),
                               read_element<Part>(bytes + sizeof(Part)));
}

PyObject* load_number(Type type, const std::byte* bytes) {
  switch (type) {
    case Type::boolean:
      return PyBool_FromLong(read_element<uint8_t>(bytes));
    case Type::int8:
      return PyLong_FromLong(read_element<int8_t>(bytes));
    case Type::int16:
      return PyLong_FromLong(read_element<int16_t>(bytes));
    case Type::int32:
      return PyLong_FromLong(read_element<int32_t>(bytes));
    case Type::int64:
      return PyLong_FromLongLong(read_element<int64_t>(bytes));
    case Type::uint8:
      return PyLong_FromUnsignedLong(read_element<uint8_t>(bytes));
    case Type::uint16:
      return PyLong_FromUnsignedLong(read_element<uint16_t>(bytes));
    case Type::uint32:
      return PyLong_FromUnsignedLong(read_element<uint32_t>(bytes));
    case Type::uint64:
      return PyLong_FromUnsignedLongLong(read_element<uint64_t>(bytes));
    case Type::float32:
      return PyFloat_FromDouble(read_element<float>(bytes));
    case Type::float64:
      return PyFloat_FromDouble(read_element<double>(bytes));
    case Type::complex64:
      return load_complex<float>(bytes);
    case Type::complex128:
      return load_complex<double>(bytes);
  }
  __builtin_unreachable();
}

nb::object nested_lists(const Value& value, size_t axis, const std::byte* bytes) {
  if (axis == value.ndim()) return checked(load_number(value.dtype.storage(), bytes));
  nb::object list = checked(PyList_New(value.shape()[axis]));
  const int64_t stride = value.size() == 0 ? 0 : value.layout.strides[axis];
  for (int64_t i = 0; i < value.shape()[axis]; ++i) {
    check_interrupt_at(i);
    PyList_SET_ITEM(list.ptr(), i,
                    nested_lists(value, axis + 1, bytes + i * stride).release().ptr());
  }
  return list;
}

}  // namespace

int range_side(nb::handle integer, Type type) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow > 0 && type == Type::uint64) {
    PyLong_AsUnsignedLongLong(integer.ptr());
    const bool too_large = PyErr_Occurred();
    PyErr_Clear();
    return too_large;
  }
  if (overflow) return overflow;
  if (value < 0 && is_unsigned(type)) return -1;
  if (size_of(type) == 8) return 0;
  const int64_t limit = int64_t{1} << (8 * size_of(type) - is_signed(type));
  return (value >= limit) - (value < -limit);
}

DType natural_dtype(nb::handle number, std::string_view caller) {
  if (PyFloat_Check(number.ptr())) return Type::float64;
  if (PyComplex_Check(number.ptr())) return Type::complex128;
  if (PyBool_Check(number.ptr())) return Type::boolean;
  for (const Type type : {Type::int64, Type::uint64}) {
    if (range_side(number, type) == 0) return type;
  }
  fail<OverflowError>(
      "{}: Python integer {} does not fit in 64 bits. Convert it with float() first.",
      caller, repr_of(number));
}

Value number_value(nb::handle number, DType dtype, std::string_view caller) {
  const Type type = dtype.compute();
  if (type == Type::boolean) return scalar_of(type, is_true(number));

  std::complex<double> wide;
  if (PyComplex_CheckExact(number.ptr())) {
    if (!is_complex(type)) {
      fail<TypeError>(
          "{}: cannot store the complex number {} as {}. Take its .real, or use a "
          "complex dtype.",
          caller, repr_of(number), dtype);
    }
    wide = {PyComplex_RealAsDouble(number.ptr()), PyComplex_ImagAsDouble(number.ptr())};
  } else if (is_integer(type)) {
    Value value = integer_value(checked(PyNumber_Long(number.ptr())), type, caller);
    return dtype.codec() ? cast(value, dtype) : std::move(value);
  } else if (PyFloat_CheckExact(number.ptr())) {
    wide = PyFloat_AS_DOUBLE(number.ptr());
  } else {
    wide = PyLong_AsDouble(number.ptr());
    if (wide == -1.0 && PyErr_Occurred()) throw_python_error();
  }

  if (dtype.codec()) return cast(scalar_of(Type::complex128, wide), dtype);
  // A real type takes the leading half of the pair.
  if (real_of(type) == Type::float64) return scalar_of(type, wide);
  const std::complex<float> narrow(wide);
  // As an operation, an overflow is heard by `errstate`.
  if (std::isinf(narrow.real()) || std::isinf(narrow.imag())) [[unlikely]] {
    return cast(scalar_of(is_complex(type) ? Type::complex128 : Type::float64, wide),
                dtype);
  }
  return scalar_of(type, narrow);
}

nb::object to_python(const Value& value) {
  if (value.dtype.codec()) return to_python(cast(value, value.dtype.compute()));
  const Value ready = computed(value);
  return nested_lists(ready, 0, ready.node->data() + ready.layout.offset);
}

}  // namespace cx::python
