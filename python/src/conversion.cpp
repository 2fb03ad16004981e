#include "python/src/conversion.h"

#include "cxarray/graph/assembly.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/sources.h"
#include "python/src/common_device.h"
#include "python/src/numbers.h"
#include "python/src/numpy_memory.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

void check_depth(size_t depth, std::string_view caller) {
  if (depth >= kMaxAxes) {
    fail<ValueError>(
        "{}: the sequence contains itself, or is nested deeper than the {} dimensions "
        "that an array can have.",
        caller, kMaxAxes);
  }
}

/// Whether a list or a tuple has one of our arrays at any depth.
bool holds_arrays(nb::handle list, std::string_view caller, size_t depth) {
  check_depth(depth, caller);
  return any_item(list, [&](nb::handle item) {
    return is_array(item) ||
           (is_list(item) && holds_arrays(nb::borrow(item), caller, depth + 1));
  });
}

Value with_leading_axis(Value value) {
  value.layout.strides.insert(0, value.size() * value.dtype.itemsize());
  value.layout.shape.insert(0, 1);
  return value;
}

/// A vector of 0-d values of one dtype, which are all at hand.
Value vector_of(std::span<const Value> elements, std::string_view caller) {
  const DType dtype = elements[0].dtype;
  Value vector = uninitialized(dtype, {int64_t(elements.size())}, c_order(1));
  std::byte* next = vector.node->data();
  for (const Value& element : elements) {
    vector.device = common_device(vector.device, element.device, caller);
    next = std::copy_n(element.node->data() + element.layout.offset, dtype.itemsize(),
                       next);
  }
  return vector;
}

/// Joins the items of a list that holds arrays along a new first axis.
Value stack(nb::handle list, std::optional<DType> dtype, std::string_view caller,
            size_t depth) {
  check_depth(depth, caller);
  std::vector<Value> parts;
  for (const nb::handle item :
       nb::borrow<nb::tuple>(checked(PySequence_Tuple(list.ptr())))) {
    host.check_interrupt();
    Value part = is_list(item) && holds_arrays(item, caller, depth + 1)
                     ? stack(item, dtype, caller, depth + 1)
                     : array_of(operand_array(item, caller, dtype)).read();
    parts.push_back(std::move(part));
    if (parts.back().shape() != parts[0].shape()) {
      fail<ValueError>(
          "{}: the sequence has an inhomogeneous shape: item 0 has shape {}, but item "
          "{} has shape {}. Pad the items to one shape, or keep them in a list.",
          caller, parts[0].shape(), parts.size() - 1, parts.back().shape());
    }
  }
  if (parts.empty()) fail<RuntimeError>("{}: the list changed size meanwhile.", caller);

  CommonDevice device(caller);
  for (const Value& part : parts) device.include(part.device);
  DType common = dtype.value_or(parts[0].dtype);
  if (!dtype) {
    for (size_t i = 0; i < parts.size(); ++i) {
      check_interrupt_at(i);
      common = promote(common, parts[i].dtype);
    }
  }
  Shape shape = parts[0].shape();
  shape.insert(0, parts.size());
  check_shape(shape, common.itemsize(), caller);
  for (size_t i = 0; i < parts.size(); ++i) {
    check_interrupt_at(i);
    parts[i] = convert(std::move(parts[i]), common);
  }
  if (shape.size() == 1 && std::ranges::all_of(parts, is_at_hand)) {
    return vector_of(parts, caller);
  }
  for (Value& part : parts) part = with_leading_axis(std::move(part));
  return arrange(concatenate(parts, 0), c_order(shape.size()));
}

/// The value of an object that has no memory to share, if NumPy need not parse it.
std::optional<Value> direct_value(nb::handle object, std::optional<DType> hint,
                                  std::string_view caller) {
  if (is_number(object)) {
    return number_value(object, hint ? *hint : natural_dtype(object, caller), caller);
  }
  if (is_instance(object, numpy.generic) &&
      (!hint || find_dtype(object.type()) ||
       find_dtype(nb::getattr(object, "dtype")))) {
    return numpy_scalar_value(object, caller);
  }
  if (is_list(object) && holds_arrays(object, caller, 0)) {
    return stack(object, hint, caller, 0);
  }
  return std::nullopt;
}

/// Whether nested sequences hold many elements, if their first items are typical.
bool is_long_sequence(nb::handle object) {
  double size = 1;
  size_t depth = 0;
  for (; is_list(object) && depth < kMaxAxes; ++depth) {
    size *= PySequence_Fast_GET_SIZE(object.ptr());
    if (size == 0) return false;
    object = PySequence_Fast_GET_ITEM(object.ptr(), 0);
  }
  if (PyRange_Check(object.ptr())) {
    size *= PyObject_Size(object.ptr());
    PyErr_Clear();  // A length that overflows is for NumPy to judge.
  } else if (depth != 0 && is_instance(object, numpy.ndarray)) {
    static const nb::handle name = PyUnicode_InternFromString("size");
    size *= integer_from(nb::getattr(nb::borrow(object), name), "size");
  }
  return size > kBriefCopyElements;
}

/// The object as a numpy.ndarray. One with a dtype that we support is left as it is.
nb::object through_numpy(nb::handle object, std::optional<DType> hint) {
  if (is_instance(object, numpy.ndarray) &&
      (!hint || find_dtype(nb::getattr(object, "dtype")))) {
    return nb::borrow(object);
  }
  if (hint && rules_of(*hint).is_valid()) {
    return call(nb::getattr(rules_of(*hint), "parse"), {object});
  }
  const nb::handle dtype = hint ? dtype_object(*hint) : Py_None;
  if (is_long_sequence(object)) return call(in_pieces("parse"), {object, dtype});
  return call(numpy.asarray, {object, dtype});
}

/// The arguments of `asarray`.
struct Request {
  std::string_view caller;
  std::optional<DType> dtype{};
  MemoryOrder order = MemoryOrder::keep;
  std::optional<Device> device{};
  std::optional<bool> copy{};
};

nb::object copy_as(Value value, const Request& request) {
  const Order order = axis_order(request.order, value.layout, value.dtype.itemsize());
  value.device = request.device.value_or(value.device);
  const DType dtype = request.dtype.value_or(value.dtype);
  return new_array(arrange(convert(std::move(value), dtype), order));
}

[[noreturn]] void refuse_copy(const Request& request, std::string_view reason) {
  fail<ValueError>(
      "{}: unable to avoid copy while creating an array as requested, since {}. Pass "
      "copy=None to copy where it is needed.",
      request.caller, reason);
}

nb::object from_array(ArrayObject& source, const Request& request) {
  const Array& array = source.array();
  const bool fits = !is_scalar(source) &&
                    request.dtype.value_or(array.dtype()) == array.dtype() &&
                    has_order(request.order, array.layout(), array.dtype().itemsize());
  if (fits && request.copy != true) {
    const Device device = request.device.value_or(array.device());
    if (device == array.device()) return nb::borrow(source.handle());
    return new_view(source, array.on(device));
  }
  if (request.copy == false) {
    refuse_copy(request, is_scalar(source) ? "a scalar cannot be shared"
                                           : "the dtype or the order has to change");
  }
  return copy_as(array.read(), request);
}

nb::object share_with(nb::handle object, const Request& request) {
  if (is_number(object) || is_list(object)) {
    refuse_copy(request, format("a {} cannot be shared", class_name(object)));
  }
  const nb::object array =
      is_instance(object, numpy.ndarray)
          ? nb::borrow(object)
          : call(numpy.asarray, {object, Py_False}, nb::make_tuple("copy"));
  const NumPyArray source(array, request.caller);
  if (!source.is_shareable()) {
    refuse_copy(request, "the elements are byte-swapped");
  }
  return from_array(array_object(source.share()), request);
}

nb::object from_object(nb::handle object, const Request& request) {
  CommonDevice device(request.caller);
  device.include(request.device.value_or(Device::automatic));
  if (is_array(object)) return from_array(array_object(object), request);
  if (request.copy == false) return share_with(object, request);
  if (auto value = direct_value(object, request.dtype, request.caller)) {
    return copy_as(std::move(*value), request);
  }
  const nb::object array = through_numpy(object, request.dtype);
  const NumPyArray source(array, request.caller);
  if (request.dtype.value_or(source.dtype()) != source.dtype()) {
    return copy_as(array_of(source.as_operand()).read(), request);
  }
  Value value = source.snapshot(request.order);
  value.device = request.device.value_or(Device::automatic);
  return new_array(std::move(value));
}

Request request_from(std::string_view caller, nb::handle dtype, nb::handle order,
                     nb::handle device, nb::handle copy, nb::handle like) {
  Request request{caller, optional_dtype_from(dtype, caller),
                  order_from(order, MemoryOrder::keep, caller),
                  device_from(device, caller)};
  if (given(copy)) request.copy = is_true(copy);
  if (!given(like) || is_instance(like, numpy.ndarray)) return request;
  if (!is_array(like)) {
    fail<TypeError>(
        "{}: like must be a cxarray or NumPy array, not {}. For another library's "
        "array, call numpy.{}.",
        caller, class_name(like), caller);
  }
  if (!request.device && array_of(like).device() != Device::automatic) {
    request.device = array_of(like).device();
  }
  return request;
}

nb::object asarray(Arguments arguments) {
  // Nearly every composed function starts with this call.
  if (arguments.count == 1 && !arguments.names &&
      Py_IS_TYPE(arguments.values[0], array_types.ndarray)) {
    return nb::borrow(arguments.values[0]);
  }
  const auto [object, dtype, order, device, copy, like] = arguments.match(
      "asarray", {"a", "dtype", "order", "device", "copy", "like"}, 1, 3);
  return from_object(object, request_from("asarray", dtype, order, device, copy, like));
}

nb::object array(Arguments arguments) {
  const auto [object, dtype, copy, order, subok, ndmin, device, like] = arguments.match(
      "array", {"object", "dtype", "copy", "order", "subok", "ndmin", "device", "like"},
      1, 2);
  const int64_t least = given(ndmin) ? integer_from(ndmin, "array") : 0;
  if (least > int64_t(kMaxAxes)) {
    fail<ValueError>("array: ndmin must be at most {}, not {}.", kMaxAxes, least);
  }
  nb::object result =
      from_object(object, request_from("array", dtype, order, device,
                                       copy.is_valid() ? copy : Py_True, like));

  const Array& made = array_of(result);
  Layout layout = made.layout();
  if (int64_t(layout.ndim()) >= least) return result;
  while (int64_t(layout.ndim()) < least) {
    layout.strides.insert(0, layout.size() * made.dtype().itemsize());
    layout.shape.insert(0, 1);
  }
  return new_view(array_object(result), made.view(std::move(layout)));
}

/// NumPy's exception depends on the dtype, and on whether the sequence is an array.
[[noreturn]] void refuse_sequence(DType dtype, nb::handle source,
                                  std::string_view caller) {
  const Type type = dtype.compute();
  const bool from_array = is_array(source) || is_instance(source, numpy.ndarray);
  const bool wrong_type = is_complex(type) || (is_integer(type) && !from_array);
  fail_as(
      wrong_type ? PyExc_TypeError : PyExc_ValueError,
      "{}: setting an array element with a sequence: got a {} of length {}, where a "
      "single number is needed.",
      caller, class_name(source), nb::len(source));
}

}  // namespace

nb::object operand_array(nb::handle object, std::string_view caller,
                         std::optional<DType> hint) {
  if (is_array(object)) return nb::borrow(object);
  if (auto value = direct_value(object, hint, caller))
    return new_array(std::move(*value));
  return NumPyArray(through_numpy(object, hint), caller).as_operand();
}

Value value_as(nb::handle object, DType dtype, std::string_view caller) {
  if (is_number(object)) return number_value(object, dtype, caller);
  // A NumPy scalar, like a Python number, has to be in range.
  if (is_signed(dtype.compute()) && is_instance(object, numpy.generic)) {
    const nb::object number = object.attr("item")();
    if (is_number(number) && !PyComplex_Check(number.ptr())) {
      return number_value(number, dtype, caller);
    }
  }
  return convert(array_of(operand_array(object, caller, dtype)).read(), dtype);
}

nb::object as_ndarray(nb::handle object, std::string_view caller) {
  return from_object(object, {caller});
}

void assign(const Array& target, nb::handle source, std::string_view caller) {
  if (is_array(source) && target.same_view(array_of(source))) return;
  CommonDevice device(caller);
  device.include(target.device());
  Value value = value_as(source, target.dtype(), caller);
  // The extra axes of an array may be dropped, but not those of a list.
  if (is_list(source) && value.ndim() > target.shape().size()) {
    fail<ValueError>(
        "{}: setting an array element with a sequence: shape {} does not fit into {}.",
        caller, value.shape(), target.shape());
  }
  target.write(std::move(value));
}

void assign_element(const Array& target, nb::handle source, std::string_view caller) {
  if (is_list(source)) refuse_sequence(target.dtype(), source, caller);
  Value value = value_as(source, target.dtype(), caller);
  if (value.ndim() != 0) refuse_sequence(target.dtype(), source, caller);
  target.write(std::move(value));
}

Value Operand::converted(DType dtype, std::string_view caller) const {
  if (!is_weak()) return convert(array().read(), dtype);
  // Under unsafe casting a number may meet a dtype of a lower kind.
  const Type type = dtype.compute();
  if ((key_ == kComplex && !is_complex(type)) ||
      (key_ == kFloat && !is_inexact(type))) {
    return convert(number_value(object_, natural_dtype(object_, caller), caller),
                   dtype);
  }
  return number_value(object_, dtype, caller);
}

void define_conversion(nb::module_& module) {
  define<asarray>(
      module, "asarray",
      R"(asarray(a, dtype=None, order=None, *, device=None, copy=None, like=None)
--

Convert to an array, without a copy if `a` is a suitable cxarray already.

Another library's array is copied as it is now, since a lazy result would not see
later writes to it. With ``copy=False`` its memory is shared instead, and operations
that touch it run at once. A list that holds cxarrays is stacked lazily.

Args:
    a: An array, a number, or nested sequences of them.
    dtype: The dtype of the result. The default is inferred, as in NumPy.
    order: "C" or "F" to require that memory order.
    device: Where operations on the result run.
    copy: True always copies. False never does, and raises ValueError if it must.
    like: An array, whose device is the default of `device`.
)");
  define<array>(
      module, "array",
      R"(array(object, dtype=None, *, copy=True, order='K', subok=False, ndmin=0, device=None, like=None)
--

Make a new array.

It is `asarray` with ``copy=True`` as the default. Axes of length 1 are put in front
until the result has `ndmin` of them. `subok` has no effect.
)");
}

}  // namespace cx::python
