// Python's operators, as ufuncs.

#include "cxarray/core/element.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/sources.h"
#include "python/src/foreign.h"
#include "python/src/numbers.h"
#include "python/src/numpy_memory.h"
#include "python/src/parts.h"
#include "python/src/ufunc.h"

namespace cx::python {
namespace {

/// Python's Py_LT to Py_GE.
constexpr Op kRelations[] = {"less"_op,      "less_equal"_op, "equal"_op,
                             "not_equal"_op, "greater"_op,    "greater_equal"_op};
static_assert(Py_LT == 0 && Py_LE == 1 && Py_EQ == 2 && Py_NE == 3 && Py_GT == 4);

/// Whether a failure to convert it is an error of ours, not a reason to let it try.
bool is_array_like(nb::handle object) {
  return is_instance(object, numpy.ndarray) || is_instance(object, numpy.generic) ||
         is_list(object);
}

/// NumPy's older way for a type, such as a sparse matrix, to ask to go first.
bool has_priority(nb::handle object) {
  if (object.type().is(numpy.ndarray) || find_dtype(object.type())) return false;
  const nb::object priority = nb::getattr(object, "__array_priority__", nb::none());
  return is_number(priority) && !PyComplex_Check(priority.ptr()) &&
         priority > nb::int_(0);
}

nb::object operate_on(Ufunc& ufunc, nb::handle a, nb::handle b, bool in_place) {
  Operand operands[] = {{a, ufunc.name}, {b, ufunc.name}};
  return in_place ? apply(ufunc, operands, {.out = {a}}) : apply(ufunc, operands);
}

/// An operator between one of our arrays and an object that may want to handle it.
nb::object operate_on_foreign(Ufunc& ufunc, nb::handle a, nb::handle b, bool in_place) {
  const bool reflected = !is_array(a);
  const nb::handle other = reflected ? a : b;
  const Override claim = override_of(other);
  if (!in_place &&
      (claim == Override::refuses || (!reflected && has_priority(other)))) {
    return not_implemented();
  }
  if (claim != Override::none) {
    return in_place ? call(ufunc.peer, {a, b, a}) : call(ufunc.peer, {a, b});
  }
  // For numpy.matrix, `*` is the matrix product, but only with a NumPy array.
  if (reflected && &ufunc == &ufuncs["multiply"_op] && is_instance(a, numpy.matrix)) {
    return call(nb::getattr(a, "__mul__"), {numpy_view(array_of(b).read())});
  }
  nb::object converted;
  try {
    converted = operand_array(other, ufunc.name);
  } catch (const TypeError&) {
    if (ufunc.rule != Ufunc::Rule::comparison) {
      if (is_array_like(other)) throw;
      return not_implemented();
    }
  }
  if (!converted.is_valid()) {
    const Op* relation = std::ranges::find(kRelations, ufunc.ops[0]);
    return compare_in_numpy(a, b, int(relation - kRelations));
  }
  return reflected ? operate_on(ufunc, converted, b, false)
                   : operate_on(ufunc, a, converted, in_place);
}

nb::object operate(Ufunc& ufunc, nb::handle a, nb::handle b, bool in_place = false) {
  // A scalar cannot change, so `t += dt` makes a new one.
  in_place = in_place && !is_scalar(array_object(a));
  if ((is_array(a) || is_number(a)) && (is_array(b) || is_number(b))) [[likely]] {
    return operate_on(ufunc, a, b, in_place);
  }
  return operate_on_foreign(ufunc, a, b, in_place);
}

nb::object operate_alone(Ufunc& ufunc, nb::handle a, bool in_place = false) {
  Operand operands[] = {{a, ufunc.name}};
  return in_place ? apply(ufunc, operands, {.out = {a}}) : apply(ufunc, operands);
}

/// The number in a Python float or int, or in a float64 scalar that is ready. It adds
/// the scalar's device to `device`.
std::optional<double> plain_double(PyObject* object, Device& device, Op op) {
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow ? std::nullopt : std::optional<double>(integer);
  }
  if (!Py_IS_TYPE(object, array_types.real_scalar) ||
      array_of(object).dtype() != Type::float64) {
    return std::nullopt;
  }
  const Value value = array_of(object).read();
  if (!is_at_hand(value)) return std::nullopt;
  if (value.device != device)
    device = common_device(device, value.device, info(op).name);
  return read_element<double>(value.node->data() + value.layout.offset);
}

/// Loops over elements or time steps do little but this, and IEEE 754 fixes its bits.
/// Null unless both operands are plain doubles and the op is of that kind.
nb::object operate_on_doubles(Op op, PyObject* first, PyObject* second) {
  Device device = Device::automatic;
  const std::optional<double> a = plain_double(first, device, op);
  const std::optional<double> b = a ? plain_double(second, device, op) : std::nullopt;
  if (!b) return {};
  const auto give = [&]<typename T>(T number) {
    Value result =
        scalar(std::is_same_v<T, bool> ? Type::boolean : Type::float64, &number);
    result.device = device;
    return new_result(std::move(result));
  };
  switch (op) {
    case "add"_op:
      return give(*a + *b);
    case "subtract"_op:
      return give(*a - *b);
    case "multiply"_op:
      return give(*a * *b);
    case "divide"_op:
      return give(*a / *b);
    case "less"_op:
      return give(*a < *b);
    case "less_equal"_op:
      return give(*a <= *b);
    case "equal"_op:
      return give(*a == *b);
    case "not_equal"_op:
      return give(*a != *b);
    case "greater"_op:
      return give(*a > *b);
    case "greater_equal"_op:
      return give(*a >= *b);
    default:
      return {};
  }
}

template <Op op>
nb::object unary(ArrayObject& self) {
  return operate_alone(ufuncs[op], self.handle());
}

template <Op op, bool in_place>
PyObject* binary(PyObject* a, PyObject* b) {
  return guarded([&] {
    if (nb::object result = operate_on_doubles(op, a, b); result.is_valid())
      return result;
    return operate(ufuncs[op], a, b, in_place);
  });
}

/// Whether `sequence * count` is a repetition, as it is with a NumPy scalar.
bool repeats(nb::handle sequence, nb::handle count) {
  const PySequenceMethods* methods = Py_TYPE(sequence.ptr())->tp_as_sequence;
  return methods && methods->sq_repeat && is_array(count) &&
         is_scalar(array_object(count));
}

PyObject* multiply(PyObject* a, PyObject* b) {
  if (repeats(a, b) || repeats(b, a)) Py_RETURN_NOTIMPLEMENTED;
  return binary<"multiply"_op, false>(a, b);
}

/// The ufunc that NumPy runs for `base ** exponent` in place of `power`, if any.
Ufunc* power_shortcut(nb::handle base, nb::handle exponent) {
  if (!is_array(base) || is_scalar(array_object(base))) return nullptr;
  const DType dtype = array_of(base).dtype();
  const bool inexact = dtype.codec() ? dtype == float16() : is_inexact(dtype.storage());
  if (PyLong_CheckExact(exponent.ptr())) {
    int overflow = 0;
    const long value = PyLong_AsLongAndOverflow(exponent.ptr(), &overflow);
    if (value == 2) return &ufuncs["square"_op];
    if (value == -1 && !overflow && inexact) return &ufuncs["reciprocal"_op];
  } else if (PyFloat_CheckExact(exponent.ptr())) {
    if (PyFloat_AS_DOUBLE(exponent.ptr()) == 0.5 && inexact) return &ufuncs["sqrt"_op];
  }
  return nullptr;
}

template <bool in_place>
PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    if (Ufunc* shortcut = power_shortcut(base, exponent)) {
      return operate_alone(*shortcut, base, in_place);
    }
    return operate(ufuncs["power"_op], base, exponent, in_place);
  });
}

template <bool in_place>
PyObject* matrix_multiply(PyObject* a, PyObject* b) {
  return guarded([&] { return operate(*ufuncs.matmul, a, b, in_place); });
}

PyObject* divide_with_remainder(PyObject* a, PyObject* b) {
  return guarded([&] { return operate(*ufuncs.divmod, a, b); });
}

nb::object compare(nb::handle self, nb::handle other, int relation) {
  if (other.is_none() && is_scalar(array_object(self))) return not_implemented();
  // No number equals None or a string, and NumPy says so for each element.
  if ((relation == Py_EQ || relation == Py_NE) &&
      (other.is_none() || PyUnicode_Check(other.ptr()) || PyBytes_Check(other.ptr()))) {
    const Array& array = array_of(self);
    return new_result(
        repeated(Type::boolean, relation == Py_NE, array.shape(), array.device()));
  }
  const Op op = kRelations[relation];
  nb::object result = operate_on_doubles(op, self.ptr(), other.ptr());
  return result.is_valid() ? std::move(result) : operate(ufuncs[op], self, other);
}

int contains(PyObject* self, PyObject* value) {
  return guarded([&]() -> int {
    const nb::object equal = checked(PyObject_RichCompare(self, value, Py_EQ));
    if (!is_array(equal)) return is_true(equal);
    return is_true(reduce_array(ufuncs["logical_or"_op], array_of(equal), {}, "in"));
  });
}

nb::object conjugate(ArrayObject& self) {
  if (!is_complex(self.array().dtype().compute())) return nb::borrow(self.handle());
  return unary<"conjugate"_op>(self);
}

template <Op op>
void add_binary(ArrayType& type, int slot, int in_place_slot) {
  type.slot(slot, binary<op, false>);
  type.slot(in_place_slot, binary<op, true>);
}

}  // namespace

PyObject* compare_arrays(PyObject* self, PyObject* other, int relation) {
  return guarded([&] { return compare(self, other, relation); });
}

void add_operators(ArrayType& type) {
  type.unary_slot<unary<"negative"_op>>(Py_nb_negative);
  type.unary_slot<unary<"positive"_op>>(Py_nb_positive);
  type.unary_slot<unary<"absolute"_op>>(Py_nb_absolute);
  type.unary_slot<unary<"invert"_op>>(Py_nb_invert);
  add_binary<"add"_op>(type, Py_nb_add, Py_nb_inplace_add);
  add_binary<"subtract"_op>(type, Py_nb_subtract, Py_nb_inplace_subtract);
  add_binary<"divide"_op>(type, Py_nb_true_divide, Py_nb_inplace_true_divide);
  add_binary<"floor_divide"_op>(type, Py_nb_floor_divide, Py_nb_inplace_floor_divide);
  add_binary<"remainder"_op>(type, Py_nb_remainder, Py_nb_inplace_remainder);
  add_binary<"left_shift"_op>(type, Py_nb_lshift, Py_nb_inplace_lshift);
  add_binary<"right_shift"_op>(type, Py_nb_rshift, Py_nb_inplace_rshift);
  add_binary<"bitwise_and"_op>(type, Py_nb_and, Py_nb_inplace_and);
  add_binary<"bitwise_or"_op>(type, Py_nb_or, Py_nb_inplace_or);
  add_binary<"bitwise_xor"_op>(type, Py_nb_xor, Py_nb_inplace_xor);
  type.slot(Py_nb_multiply, multiply);
  type.slot(Py_nb_inplace_multiply, binary<"multiply"_op, true>);
  type.slot(Py_nb_power, power<false>);
  type.slot(Py_nb_inplace_power, power<true>);
  type.slot(Py_nb_matrix_multiply, matrix_multiply<false>);
  type.slot(Py_nb_inplace_matrix_multiply, matrix_multiply<true>);
  type.slot(Py_nb_divmod, divide_with_remainder);
  type.slot(Py_tp_richcompare, compare_arrays);
  type.slot(Py_sq_contains, contains);
  type.method<conjugate>("conj",
                         "conj($self, /)\n--\n\n"
                         "Negate the imaginary part. A real array gives itself.");
  type.method<conjugate>("conjugate", "conjugate($self, /)\n--\n\nThe same as `conj`.");
}

}  // namespace cx::python
