// The operations from which the Python package composes the rest.

#include "cxarray/graph/assembly.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/sources.h"
#include "python/src/common_device.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"
#include "python/src/ufunc.h"

namespace cx::python {
namespace {

std::string_view caller_from(nb::handle argument, std::string_view fallback) {
  return given(argument) ? text_from(argument, fallback, "caller") : fallback;
}

Value value_of(nb::handle object, std::string_view caller) {
  return array_of(operand_array(object, caller)).read();
}

/// The items of a list or a tuple, good while no Python runs. Anything else has none.
std::span<PyObject*> items_of(nb::handle object) {
  PyObject* raw = object.ptr();
  if (!PyList_Check(raw) && !PyTuple_Check(raw)) return {};
  return {PySequence_Fast_ITEMS(raw), size_t(PySequence_Fast_GET_SIZE(raw))};
}

/// A lazy array allocates nothing, but one that could never be stored fails at the
/// call.
void check_size(const Shape& shape, DType dtype, std::string_view caller) {
  check_shape(shape, dtype.itemsize(), caller);
  if (count(shape) * dtype.itemsize() > physical_memory()) {
    fail<MemoryError>(
        "{}: unable to allocate {} bytes for an array with shape {} and dtype {}: the "
        "machine has {}. Work on it in pieces.",
        caller, count(shape) * dtype.itemsize(), shape, dtype, physical_memory());
  }
}

Order creation_order(nb::handle argument, size_t ndim, std::string_view caller) {
  const MemoryOrder order = order_from(argument, MemoryOrder::c, caller);
  if (order == MemoryOrder::c) return c_order(ndim);
  if (order == MemoryOrder::fortran) return f_order(ndim);
  fail<ValueError>("{}: only 'C' or 'F' order is permitted, not {}.", caller,
                   repr_of(argument));
}

nb::object unfilled(const Shape& shape, DType dtype, const Order& axes, Device device,
                    std::string_view caller) {
  check_size(shape, dtype, caller);
  Value value = uninitialized(dtype, shape, axes);
  // Kernels may count on a bool being 0 or 1.
  if (dtype == Type::boolean) {
    constexpr int64_t kPiece = 16 << 20;
    for (int64_t done = 0; done < value.size(); done += kPiece) {
      if (done != 0) host.check_interrupt();
      std::fill_n(value.node->data() + done, std::min(kPiece, value.size() - done),
                  std::byte{});
    }
  }
  value.device = device;
  return new_array(std::move(value));
}

/// Unless a device is named, the result has the common one of the model and the fill.
nb::object filled(const Shape& shape, nb::handle fill, std::optional<DType> dtype,
                  const Order& axes, std::optional<Device> named, Device of_model,
                  std::string_view caller) {
  CommonDevice common(caller);
  common.include(named.value_or(of_model));
  Value value =
      dtype ? Operand(fill, caller).as(*dtype, caller) : value_of(fill, caller);
  if (!named) common.include(value.device);
  check_size(shape, value.dtype, caller);
  while (value.ndim() > shape.size() && value.shape()[0] == 1) {
    value.layout.shape.erase(0);
    value.layout.strides.erase(0);
  }
  const auto layout = value.layout.broadcast(shape);
  if (!layout) {
    fail<ValueError>("{}: could not broadcast a value of shape {} into shape {}.",
                     caller, value.shape(), shape);
  }
  value.device = common.device();
  return new_array(arrange(value.view(*layout), axes));
}

nb::object empty(Arguments arguments) {
  constexpr std::string_view caller = "empty";
  const auto [extents, dtype_argument, order, device] =
      arguments.match(caller, {"shape", "dtype", "order", "device"}, 1);
  const Shape shape = integers_from(extents, caller);
  const DType dtype = dtype_from(dtype_argument, caller);
  const Order axes = creation_order(order, shape.size(), caller);
  return unfilled(shape, dtype, axes,
                  device_from(device, caller).value_or(Device::automatic), caller);
}

nb::object full(Arguments arguments) {
  const auto [extents, fill, dtype_argument, order, device, name] = arguments.match(
      "full", {"shape", "fill_value", "dtype", "order", "device", "caller"}, 2);
  const std::string_view caller = caller_from(name, "full");
  const Shape shape = integers_from(extents, caller);
  const auto dtype = optional_dtype_from(dtype_argument, caller);
  const Order axes = creation_order(order, shape.size(), caller);
  return filled(shape, fill, dtype, axes, device_from(device, caller),
                Device::automatic, caller);
}

/// The order of a new array like `model`, which may have another number of axes.
Order order_like(const Array& model, MemoryOrder order, size_t ndim) {
  const Order own = axis_order(order, model.layout(), model.dtype().itemsize());
  if (own.size() == ndim) return own;
  const bool fortran = order == MemoryOrder::fortran ||
                       (order == MemoryOrder::any && own != c_order(own.size()));
  return fortran ? f_order(ndim) : c_order(ndim);
}

nb::object like(Arguments arguments) {
  const auto [name, source, dtype_argument, order, extents, device_argument, fill] =
      arguments.match(
          "like",
          {"caller", "model", "dtype", "order", "shape", "device", "fill_value"}, 2);
  const std::string_view caller = caller_from(name, "like");
  const nb::object held = operand_array(source, caller);
  const Array& model = array_of(held);
  const Shape shape = given(extents) ? integers_from(extents, caller) : model.shape();
  const Order axes =
      order_like(model, order_from(order, MemoryOrder::keep, caller), shape.size());
  const DType dtype =
      optional_dtype_from(dtype_argument, caller).value_or(model.dtype());
  const std::optional<Device> named = device_from(device_argument, caller);
  if (fill.is_valid())
    return filled(shape, fill, dtype, axes, named, model.device(), caller);
  return unfilled(shape, dtype, axes, named.value_or(model.device()), caller);
}

nb::object count_up(Arguments arguments) {
  const auto [length, device] = arguments.match("iota", {"count", "device"}, 1);
  const int64_t count = integer_from(length, "arange");
  // It is often converted to something narrower, and then never stored as int64.
  check_shape({count}, size_of(Type::int64), "arange");
  check_size({count}, Type::int8, "arange");
  return new_array(
      iota(count, device_from(device, "arange").value_or(Device::automatic)));
}

nb::object supported_dtype(Arguments arguments) {
  const auto [dtype, name] = arguments.match("supported_dtype", {"dtype", "caller"}, 1);
  return nb::borrow(dtype_object(dtype_from(dtype, caller_from(name, "dtype"))));
}

nb::object where(Arguments arguments) {
  constexpr std::string_view caller = "where";
  const auto [condition, x, y] = arguments.match(caller, {"condition", "x", "y"}, 3);
  CommonDevice device(caller);
  for (const nb::handle operand : {condition, x, y}) device.include(operand);
  const Operand choices[] = {{x, caller}, {y, caller}};
  // `maximum` has a loop for every dtype, so its promotion is the plain one.
  const DType dtype = ufuncs["maximum"_op].loops.find(choices)[0];
  Value result = map("where"_op, value_as(condition, Type::boolean, caller),
                     choices[0].as(dtype, caller), choices[1].as(dtype, caller));
  return new_array(std::move(result));
}

nb::object apply_row(Arguments arguments) {
  if (arguments.count == 0 || arguments.names) {
    fail<TypeError>("apply_row() takes the name of a row and then its operands");
  }
  const std::string_view name = text_from(arguments.values[0], "apply_row", "the name");
  const auto op = find_op(name);
  if (!op) fail<ValueError>("apply_row: the op table has no row named '{}'.", name);
  if (arguments.count - 1 != info(*op).arity) {
    fail<TypeError>("{}() takes {} operands but {} were given", name,
                    int(info(*op).arity), arguments.count - 1);
  }
  std::vector<Value> operands;
  for (size_t i = 1; i < arguments.count; ++i) {
    operands.push_back(value_of(arguments.values[i], name));
  }
  Value result = map(*op, operands);
  operands.clear();
  return new_result(std::move(result));
}

DType common_dtype(std::span<const Value> parts, std::string_view caller) {
  const auto is_as_first = [&](const Value& part) {
    return part.dtype == parts[0].dtype;
  };
  if (std::ranges::all_of(parts, is_as_first)) return parts[0].dtype;
  nb::set distinct;
  for (const Value& part : parts) distinct.add(dtype_object(part.dtype));
  return dtype_from(
      nb::module_::import_("cxarray._dtypes").attr("result_type")(*distinct), caller);
}

nb::object join(Arguments arguments) {
  const auto [arrays, axis_argument, dtype_argument, casting_argument, name] =
      arguments.match("concatenate", {"arrays", "axis", "dtype", "casting", "caller"},
                      1);
  const std::string_view caller = caller_from(name, "concatenate");
  if (!PySequence_Check(arrays.ptr())) {
    fail<TypeError>(
        "{}: the arrays must be in a sequence, such as a list, not in a {}.", caller,
        class_name(arrays));
  }
  const nb::object items = checked(PySequence_Tuple(arrays.ptr()));
  std::vector<Value> parts;
  parts.reserve(items_of(items).size());
  for (PyObject* item : items_of(items)) {
    parts.push_back(value_of(item, caller));
    check_interrupt_at(parts.size());
  }
  if (parts.empty()) fail<ValueError>("{}: need at least one array to join.", caller);
  if (parts[0].ndim() == 0) {
    fail<ValueError>(
        "{}: zero-dimensional arrays cannot be concatenated. Use cx.stack.", caller);
  }
  const size_t axis =
      wrap_axis(axis_argument.is_valid() ? integer_from(axis_argument, caller) : 0,
                parts[0].ndim(), caller);
  joined_shape(parts, axis, caller);  // So that an error names the user's function.
  CommonDevice device(caller);
  for (const Value& part : parts) device.include(part.device);

  auto dtype = optional_dtype_from(dtype_argument, caller);
  if (!dtype) dtype = common_dtype(parts, caller);
  const Casting casting = casting_from(casting_argument, Casting::same_kind, caller);
  std::optional<Order> order;  // A cast may change the strides that decide it.
  for (Value& part : parts) {
    if (part.dtype == *dtype) continue;
    if (!order) order = joined_order(parts);
    if (!can_cast(part.dtype, *dtype, casting)) {
      fail<TypeError>("{}: cannot cast {} to {} according to the rule '{}'.", caller,
                      part.dtype, *dtype, name_of(casting));
    }
    part = convert(std::move(part), *dtype);
  }
  Value result = concatenate(parts, axis);
  parts.clear();
  if (order) result = arrange(result, *order);
  return new_array(std::move(result));
}

nb::object rotate(Arguments arguments) {
  const auto [x, amounts] = arguments.match("roll", {"x", "shifts"}, 2);
  const nb::object array = operand_array(x, "roll");
  const Shape shifts = integers_from(amounts, "roll");
  if (shifts.size() != array_of(array).shape().size()) {
    fail<ValueError>("roll: the shifts {} are not one for each axis of shape {}.",
                     shifts, array_of(array).shape());
  }
  Value result = roll(array_of(array).read(), shifts);
  return new_array(std::move(result));
}

nb::object restricted_view(ArrayObject& source, Layout layout, bool writeable) {
  const bool overlaps =
      layout.overlapping_axis(source.array().dtype().itemsize()).has_value();
  nb::object view = new_view(source, source.array().view(std::move(layout)));
  Access& access = array_object(view).access;
  if (overlaps) access = Access::frozen;
  if (!writeable && access == Access::writeable) access = Access::read_only;
  return view;
}

nb::object broadcast_to(Arguments arguments) {
  const auto [x, extents] = arguments.match("broadcast_to", {"x", "shape"}, 2);
  const nb::object source = as_ndarray(x, "broadcast_to");
  const Array& array = array_of(source);
  const Shape shape = integers_from(extents, "broadcast_to");
  check_shape(shape, array.dtype().itemsize(), "broadcast_to");
  const auto layout = array.layout().broadcast(shape);
  if (!layout) {
    fail<ValueError>("broadcast_to: cannot broadcast an array of shape {} to shape {}.",
                     array.shape(), shape);
  }
  return restricted_view(array_object(source), *layout, false);
}

nb::object strided_view(Arguments arguments) {
  constexpr std::string_view caller = "strided_view";
  const auto [x, extents, steps, start, writeable] =
      arguments.match(caller, {"x", "shape", "strides", "offset", "writeable"}, 3, 4);
  const nb::object source = as_ndarray(x, caller);
  const Array& array = array_of(source);
  const int64_t itemsize = array.dtype().itemsize();
  Layout layout{integers_from(extents, caller), integers_from(steps, caller)};
  check_shape(layout.shape, itemsize, caller);
  if (layout.strides.size() != layout.ndim()) {
    fail<ValueError>("{}: the strides {} do not match the shape {}.", caller,
                     layout.strides, layout.shape);
  }
  if (layout.size() == 0) {
    return restricted_view(array_object(source), Layout::dense(layout.shape, itemsize),
                           flag_from(writeable, true));
  }

  const int64_t offset = given(start) ? integer_from(start, caller) : 0;
  const auto [low, high] = array.layout().span(itemsize);
  // Wide enough for any stride times any extent, summed over the axes of a valid shape.
  __int128 first = __int128{array.layout().offset} + offset;
  __int128 last = first + itemsize;
  int64_t bits = offset;
  for (size_t axis = 0; axis < layout.ndim(); ++axis) {
    int64_t& stride = layout.strides[axis];
    if (layout.shape[axis] == 1 && (stride > high || stride < -high)) stride = 0;
    (stride < 0 ? first : last) += __int128{stride} * (layout.shape[axis] - 1);
    if (layout.shape[axis] > 1) bits |= stride;
  }
  // The strides of `x` itself may be no multiple of its itemsize, after a dtype view.
  int64_t own_bits = itemsize;
  for (const int64_t stride : array.layout().strides) own_bits |= stride;
  if (first < low || last > high || bits % (own_bits & -own_bits) != 0) {
    fail<ValueError>(
        "{}: shape {} with strides {} and offset {} does not lie on the elements of an "
        "array of shape {} with strides {}.",
        caller, layout.shape, layout.strides, offset, array.shape(),
        array.layout().strides);
  }
  layout.offset = array.layout().offset + offset;
  return restricted_view(array_object(source), std::move(layout),
                         flag_from(writeable, true));
}

nb::object to_scalar(Arguments arguments) {
  const auto [x] = arguments.match("to_scalar", {"x"}, 1);
  const ArrayObject& self = array_argument(x, "to_scalar");
  if (is_scalar(self) || !self.array().shape().empty()) return nb::borrow(x);
  return new_result(self.array().read());
}

nb::object store(Arguments arguments) {
  const auto [out, result, casting, where, name] =
      arguments.match("store", {"out", "result", "casting", "where", "caller"}, 2, 2);
  if (!given(out)) return nb::borrow(result);
  const std::string_view caller = caller_from(name, "out");
  const Destination destination(out, caller);
  const Casting rule = casting_from(casting, Casting::same_kind, caller);
  const nb::object mask = mask_from(where, caller);
  destination.store(value_of(result, caller), rule, mask);
  return nb::borrow(out);
}

nb::object shares_storage(Arguments arguments) {
  constexpr std::string_view caller = "shares_storage";
  const auto [a, b] = arguments.match(caller, {"a", "b"}, 2);
  return nb::bool_(
      array_argument(a, caller).array().aliases(array_argument(b, caller).array()));
}

}  // namespace

void define_primitives(nb::module_& module) {
  define<empty>(module, "empty",
                "empty(shape, dtype=None, order='C', device=None)\n--\n\n"
                "Make an array whose elements are not initialised.");
  define<full>(module, "full", "Broadcast a value, lazily.");
  define<like>(module, "like", "Make an array like another, filled or not.");
  define<count_up>(module, "iota", "Give the int64 values from 0 up to a count.");
  define<supported_dtype>(module, "supported_dtype", "Give the native dtype object.");
  define<where>(module, "where", "Choose as `numpy.where` does.");
  define<apply_row>(module, "apply_row", "Apply a row of the op table.");
  define<join>(module, "concatenate", "Join along an existing axis.");
  define<rotate>(module, "roll", "Rotate every axis.");
  define<broadcast_to>(module, "broadcast_to", "Give a read-only broadcast view.");
  define<strided_view>(module, "strided_view", "Alias an array with any strides.");
  define<to_scalar>(module, "to_scalar", "Turn a 0-d array into a scalar.");
  define<store>(module, "store", "Write a result to `out`, if there is one.");
  define<shares_storage>(module, "shares_storage", "Tell whether two arrays alias.");
}

}  // namespace cx::python
