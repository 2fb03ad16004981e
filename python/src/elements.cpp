// Reading elements as Python numbers, and the scalar types that stand in for them.

#include "cxarray/runtime/trace/trace.h"
#include "python/src/conversion.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

nb::object tolist(ArrayObject& self) { return to_python(self.array().read()); }

/// The one element of a 0-d array.
nb::object number(ArrayObject& self, std::string_view caller) {
  if (!self.array().shape().empty()) {
    fail<TypeError>(
        "{}: only 0-dimensional arrays can be converted to Python scalars, and this "
        "has shape {}. Index it, or use .item().",
        caller, self.array().shape());
  }
  return tolist(self);
}

/// As in NumPy, a complex scalar warns, and Python refuses a complex 0-d array.
nb::object real_number(ArrayObject& self, std::string_view caller) {
  const Type type = self.array().dtype().compute();
  if (!is_complex(type) || !is_scalar(self)) return number(self, caller);
  return to_python(convert(self.array().read(), real_of(type)));
}

// A truth value, an integer and a text have no derivative to lose.

nb::object to_int(ArrayObject& self) {
  const Trace::Pause pause;
  return checked(PyNumber_Long(real_number(self, "int").ptr()));
}

nb::object to_float(ArrayObject& self) {
  return checked(PyNumber_Float(real_number(self, "float").ptr()));
}

nb::object to_complex(ArrayObject& self) {
  return call(nb::handle(&PyComplex_Type), {number(self, "complex")});
}

nb::object to_index(ArrayObject& self) {
  if (!self.array().shape().empty() || !is_integer(self.array().dtype().compute())) {
    fail<TypeError>(
        "only integer scalar arrays can be converted to a scalar index, and this is {} "
        "with shape {}.",
        self.array().dtype(), self.array().shape());
  }
  return tolist(self);
}

nb::object element_at(const Array& array, int64_t offset) {
  return to_python(array.view({{}, {}, array.layout().offset + offset}).read());
}

int to_bool(PyObject* self) {
  return guarded([&]() -> int {
    const Array& array = array_of(self);
    if (array.layout().size() == 0) {
      fail<ValueError>(
          "The truth value of an empty array is ambiguous. Use `array.size > 0` to "
          "check that an array is not empty.");
    }
    if (array.layout().size() > 1) {
      fail<ValueError>(
          "The truth value of an array with more than one element is ambiguous. Use "
          "a.any() or a.all()");
    }
    const Trace::Pause pause;
    return is_true(element_at(array, 0));
  });
}

int64_t wrap_position(int64_t index, int64_t extent) {
  if (index < -extent || index >= extent) {
    fail<IndexError>("item: index {} is out of bounds for size {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

nb::object item(ArrayObject& self, Arguments arguments) {
  if (arguments.names) fail<TypeError>("item() takes no keyword arguments");
  std::span<PyObject* const> indices(arguments.values, arguments.count);
  if (indices.size() == 1 && PyTuple_Check(indices[0])) {
    indices = {PySequence_Fast_ITEMS(indices[0]), size_t(PyTuple_GET_SIZE(indices[0]))};
  }
  const Layout& layout = self.array().layout();
  int64_t offset = 0;
  if (indices.empty()) {
    if (layout.size() != 1) {
      fail<ValueError>(
          "item: can only convert an array of size 1 to a Python scalar, and this has "
          "shape {}. Give an index, or use .tolist().",
          layout.shape);
    }
  } else if (indices.size() == 1) {
    int64_t flat = wrap_position(integer_from(indices[0], "item"), layout.size());
    for (size_t axis = layout.ndim(); axis-- > 0; flat /= layout.shape[axis]) {
      offset += flat % layout.shape[axis] * layout.strides[axis];
    }
  } else if (indices.size() == layout.ndim()) {
    for (size_t axis = 0; axis < layout.ndim(); ++axis) {
      offset += wrap_position(integer_from(indices[axis], "item"), layout.shape[axis]) *
                layout.strides[axis];
    }
  } else {
    fail<ValueError>("item: incorrect number of indices: {} for shape {}.",
                     indices.size(), layout.shape);
  }
  return element_at(self.array(), offset);
}

nb::object fill(ArrayObject& self, Arguments arguments) {
  const auto [value] = arguments.match("fill", {"value"}, 1);
  require_writeable(self, "fill");
  assign_element(self.array(), value, "fill");
  return nb::none();
}

nb::object format_array(ArrayObject& self, Arguments arguments) {
  const auto [spec] = arguments.match("__format__", {"spec"}, 1);
  const bool plain = text_from(spec, "format", "the specification").empty();
  const Trace::Pause pause;
  if (self.array().shape().empty()) {
    return checked(PyObject_Format(tolist(self).ptr(), spec.ptr()));
  }
  if (!plain) {
    fail<TypeError>(
        "format: {} applies to one number, but the array has shape {}. Format its "
        "elements, or use numpy.array2string.",
        repr_of(spec), self.array().shape());
  }
  return nb::str(self.handle());
}

Py_hash_t hash(PyObject* self) {
  return guarded([&]() -> Py_hash_t {
    const nb::object value = number(array_object(self), "hash");
    // Python hashes a NaN by its address, and each read makes a new one.
    const bool is_nan =
        is_true(checked(PyObject_RichCompare(value.ptr(), value.ptr(), Py_NE)));
    return is_nan ? PyBaseObject_Type.tp_hash(self) : PyObject_Hash(value.ptr());
  });
}

nb::object round_scalar(ArrayObject& self, Arguments arguments) {
  const auto [digits] = arguments.match("__round__", {"ndigits"});
  if (given(digits)) return call(nb::getattr(self.handle(), "round"), {digits});
  const Trace::Pause pause;
  return number(self, "round").attr("__round__")();
}

nb::object whole_number(ArrayObject& self, const char* caller, const char* method) {
  const Trace::Pause pause;
  return number(self, caller).attr(method)();
}
nb::object truncate(ArrayObject& self) {
  return whole_number(self, "trunc", "__trunc__");
}
nb::object floor(ArrayObject& self) { return whole_number(self, "floor", "__floor__"); }
nb::object ceil(ArrayObject& self) { return whole_number(self, "ceil", "__ceil__"); }

nb::object is_whole(ArrayObject& self) { return to_float(self).attr("is_integer")(); }

nb::object integer_ratio(ArrayObject& self) {
  return number(self, "as_integer_ratio").attr("as_integer_ratio")();
}

nb::object denominator(ArrayObject&) { return nb::int_(1); }

/// What `numbers.Real` promises beyond arithmetic.
void add_real_methods(ArrayType& type) {
  type.method<round_scalar>("__round__",
                            "Round to an int, or to a scalar with `ndigits`.");
  type.method<truncate>("__trunc__", "Round toward zero to an int.");
  type.method<floor>("__floor__", "Round down to an int.");
  type.method<ceil>("__ceil__", "Round up to an int.");
  type.method<is_whole>("is_integer", "Test whether it is finite and has no fraction.");
  type.method<integer_ratio>("as_integer_ratio", "Give it exactly, as a pair of ints.");
}

}  // namespace

void add_element_access(ArrayType& type) {
  type.slot(Py_nb_bool, to_bool);
  type.unary_slot<to_int>(Py_nb_int);
  type.unary_slot<to_float>(Py_nb_float);
  type.unary_slot<to_index>(Py_nb_index);
  type.method<to_complex>("__complex__", "Convert a 0-d array to a complex.");
  type.method<format_array>("__format__", "Format a 0-d array as its number.");
  type.method<item>("item",
                    "item($self, /, *index)\n--\n\n"
                    "Give one element as a Python number.");
  type.method<tolist>("tolist",
                      "tolist($self, /)\n--\n\n"
                      "Give the elements as nested lists of Python numbers.");
  type.method<fill>("fill",
                    "fill($self, value, /)\n--\n\nSet every element to `value`.");
}

void define_scalar_types(nb::module_& module) {
  const auto create = [&](ArrayType type, const char* name, unsigned flags,
                          PyTypeObject* base) {
    type.slot(Py_tp_dealloc, deallocate_array);
    PyTypeObject* created = type.create(name, flags, base);
    module.attr(std::strrchr(name, '.') + 1) = nb::handle(created);
    return created;
  };

  ArrayType common;
  common.slot(Py_tp_doc, const_cast<char*>("A 0-d array that is immutable and aliases "
                                           "nothing: what NumPy gives as a scalar."));
  common.slot(Py_tp_hash, hash);
  common.slot(Py_tp_richcompare, compare_arrays);
  PyTypeObject* base =
      create(common, "cxarray._core.scalar", Py_TPFLAGS_BASETYPE, array_types.ndarray);
  // So that it is no instance of collections.abc.Iterable or Container.
  for (const char* name : {"__iter__", "__contains__"})
    nb::handle(base).attr(name) = nb::none();

  ArrayType real;
  add_real_methods(real);
  ArrayType integer = real;
  integer.attribute<tolist>("numerator", "The value, as an int.");
  integer.attribute<denominator>("denominator", "One.");
  array_types.bool_scalar = create({}, "cxarray._core.bool_scalar", 0, base);
  array_types.integer_scalar = create(integer, "cxarray._core.integer_scalar", 0, base);
  array_types.real_scalar = create(real, "cxarray._core.real_scalar", 0, base);
  array_types.complex_scalar = create({}, "cxarray._core.complex_scalar", 0, base);
  base->tp_flags &= ~Py_TPFLAGS_BASETYPE;

  const nb::object numbers = nb::module_::import_("numbers");
  numbers.attr("Integral").attr("register")(nb::handle(array_types.integer_scalar));
  numbers.attr("Real").attr("register")(nb::handle(array_types.real_scalar));
  numbers.attr("Complex").attr("register")(nb::handle(array_types.complex_scalar));
}

}  // namespace cx::python
