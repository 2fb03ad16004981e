// The methods that give an array another shape, order, dtype or device.

#include "cxarray/graph/elementwise.h"
#include "python/src/dtypes.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

nb::object view_with(ArrayObject& self, Layout layout) {
  return new_view(self, self.array().view(std::move(layout)));
}

/// A new array, or a new scalar if `self` is one.
nb::object new_like(ArrayObject& self, Value&& value) {
  return is_scalar(self) ? new_result(std::move(value)) : new_array(std::move(value));
}

/// The integers of `f(2, 3)` or of `f((2, 3))`.
Shape spread_integers(Arguments arguments, std::string_view caller) {
  if (arguments.count == 1) return integers_from(arguments.values[0], caller);
  Shape integers;
  for (size_t i = 0; i < arguments.count; ++i) {
    integers.push_back(integer_from(arguments.values[i], caller));
  }
  return integers;
}

Layout reversed(const Layout& layout) {
  return layout.permuted(f_order(layout.ndim()));
}

/// Replaces a negative extent with the one that gives the size of `source`.
Shape complete_shape(const Shape& wanted, const Array& source) {
  Shape shape = wanted;
  int64_t* unknown = nullptr;
  for (int64_t& extent : shape) {
    if (extent >= 0) continue;
    if (unknown) {
      fail<ValueError>("reshape: can only specify one unknown dimension, not as in {}.",
                       wanted);
    }
    unknown = &extent;
    extent = 1;
  }
  check_shape(shape, source.dtype().itemsize(), "reshape");
  const int64_t size = source.layout().size();
  const int64_t known = count(shape);
  if (unknown ? known == 0 || size % known != 0 : known != size) {
    fail<ValueError>("reshape: cannot reshape array of size {} into shape {}.", size,
                     wanted);
  }
  if (unknown) *unknown = size / known;
  return shape;
}

nb::object reshape(ArrayObject& self, Arguments arguments) {
  const auto [order_argument, copy] =
      arguments.keywords().match("reshape", {"order", "copy"});
  if (arguments.count == 0)
    fail<TypeError>("reshape() missing required argument 'shape'");
  const Array& array = self.array();
  const int64_t itemsize = array.dtype().itemsize();
  Shape shape = complete_shape(spread_integers(arguments, "reshape"), array);
  const MemoryOrder order = order_from(order_argument, MemoryOrder::c, "reshape");
  if (order == MemoryOrder::keep) {
    fail<ValueError>("reshape: order 'K' is not permitted. Use 'C', 'F' or 'A'.");
  }

  if (!flag_from(copy) && shape == array.shape())
    return view_with(self, array.layout());
  // Fortran order is C order with the axes reversed, before and after.
  const Order axes = axis_order(order, array.layout(), itemsize);
  const bool fortran = order == MemoryOrder::fortran || axes != c_order(axes.size());
  const auto oriented = [&](const Layout& layout) {
    return fortran ? reversed(layout) : layout;
  };
  if (fortran) std::reverse(shape.begin(), shape.end());
  if (!flag_from(copy)) {
    if (const auto layout = oriented(array.layout()).reshaped(shape, itemsize)) {
      return view_with(self, oriented(*layout));
    }
  }
  if (!flag_from(copy, true)) {
    fail<ValueError>(
        "reshape: unable to avoid creating a copy of an array of shape {} with strides "
        "{}. Pass copy=None.",
        array.shape(), array.layout().strides);
  }
  return new_like(
      self, arrange(array.read(), axes).view(oriented(Layout::dense(shape, itemsize))));
}

nb::object shape_of(ArrayObject& self) { return tuple_of(self.array().shape()); }

void set_shape(ArrayObject& self, nb::handle value) {
  if (is_scalar(self)) {
    fail_as(PyExc_AttributeError, "shape: a scalar cannot be changed. Use .reshape().");
  }
  const Array& array = self.array();
  const Shape shape = complete_shape(integers_from(value, "shape"), array);
  if (shape == array.shape()) return;
  auto layout = array.layout().reshaped(shape, array.dtype().itemsize());
  if (!layout) {
    fail_as(PyExc_AttributeError,
            "Incompatible shape for in-place modification: an array of shape {} with "
            "strides {} has no view of shape {}. Use .reshape() to make a copy.",
            array.shape(), array.layout().strides, shape);
  }
  self.replace(array.view(*std::move(layout)));
}

nb::object flattened(ArrayObject& self, Arguments arguments, std::string_view caller,
                     bool may_alias) {
  const auto [order] = arguments.match(caller, {"order"});
  const Array& array = self.array();
  const int64_t itemsize = array.dtype().itemsize();
  const Order axes =
      axis_order(order_from(order, MemoryOrder::c, caller), array.layout(), itemsize);
  Layout flat{{array.layout().size()}, {itemsize}};
  if (may_alias && array.layout().permuted(axes).is_c_contiguous(itemsize)) {
    flat.offset = array.layout().offset;
    return view_with(self, std::move(flat));
  }
  return new_array(arrange(array.read(), axes).view(std::move(flat)));
}

nb::object ravel(ArrayObject& self, Arguments arguments) {
  return flattened(self, arguments, "ravel", true);
}

nb::object flatten(ArrayObject& self, Arguments arguments) {
  return flattened(self, arguments, "flatten", false);
}

nb::object transposed(ArrayObject& self) {
  return view_with(self, reversed(self.array().layout()));
}

nb::object transpose(ArrayObject& self, Arguments arguments) {
  if (arguments.names) fail<TypeError>("transpose() takes no keyword arguments");
  if (arguments.count == 0 ||
      (arguments.count == 1 && arguments.values[0] == Py_None)) {
    return transposed(self);
  }
  const Layout& layout = self.array().layout();
  const Shape axes = spread_integers(arguments, "transpose");
  if (axes.size() != layout.ndim()) {
    fail<ValueError>("transpose: axes don't match array: {} for shape {}.", axes,
                     layout.shape);
  }
  Order order;
  AxisSet seen = 0;
  for (const int64_t axis : axes) {
    order.push_back(wrap_axis(axis, layout.ndim(), "transpose"));
    seen |= AxisSet{1} << order.back();
  }
  if (seen != all_axes(layout.ndim())) {
    fail<ValueError>("transpose: repeated axis in {}.", axes);
  }
  return view_with(self, layout.permuted(order));
}

nb::object swapped(ArrayObject& self, size_t first, size_t second) {
  Layout layout = self.array().layout();
  std::swap(layout.shape[first], layout.shape[second]);
  std::swap(layout.strides[first], layout.strides[second]);
  return view_with(self, std::move(layout));
}

nb::object swapaxes(ArrayObject& self, Arguments arguments) {
  const auto [first, second] = arguments.match("swapaxes", {"axis1", "axis2"}, 2);
  const auto axis = [&](nb::handle argument) {
    return wrap_axis(integer_from(argument, "swapaxes"), self.array().shape().size(),
                     "swapaxes");
  };
  return swapped(self, axis(first), axis(second));
}

nb::object matrix_transposed(ArrayObject& self) {
  const size_t ndim = self.array().shape().size();
  if (ndim < 2) {
    fail<ValueError>("mT: a matrix transpose needs 2 dimensions, but the shape is {}.",
                     self.array().shape());
  }
  return swapped(self, ndim - 2, ndim - 1);
}

nb::object squeeze(ArrayObject& self, Arguments arguments) {
  const auto [chosen] = arguments.match("squeeze", {"axis"});
  Layout layout = self.array().layout();
  const AxisSet axes = given(chosen) ? axes_from(chosen, layout.ndim(), "squeeze")
                                     : all_axes(layout.ndim());
  for (size_t axis = layout.ndim(); axis-- > 0;) {
    if (!has_axis(axes, axis)) continue;
    if (layout.shape[axis] == 1) {
      layout.shape.erase(axis);
      layout.strides.erase(axis);
    } else if (given(chosen)) {
      fail<ValueError>(
          "squeeze: cannot select an axis to squeeze out which has size not equal to "
          "one: axis {} of shape {}.",
          axis, self.array().shape());
    }
  }
  return view_with(self, std::move(layout));
}

nb::object diagonal(ArrayObject& self, Arguments arguments) {
  constexpr std::string_view caller = "diagonal";
  const auto [offset, first, second] =
      arguments.match(caller, {"offset", "axis1", "axis2"});
  const int64_t shift =
      offset.is_valid() ? PyNumber_AsSsize_t(offset.ptr(), nullptr) : 0;
  if (shift == -1 && PyErr_Occurred()) throw_python_error();
  Layout layout = self.array().layout();
  if (layout.ndim() < 2) {
    fail<ValueError>("{}: needs at least two dimensions, got shape {}.", caller,
                     layout.shape);
  }
  const auto axis = [&](nb::handle argument, size_t fallback) {
    if (!argument.is_valid()) return fallback;
    return wrap_axis(integer_from(argument, caller), layout.ndim(), caller);
  };
  const size_t rows = axis(first, 0);
  const size_t columns = axis(second, 1);
  if (rows == columns) {
    fail<ValueError>("{}: repeated axis {}. axis1 and axis2 must differ.", caller,
                     rows);
  }

  const int64_t top = -std::clamp<int64_t>(shift, -layout.shape[rows], 0);
  const int64_t left = std::clamp<int64_t>(shift, 0, layout.shape[columns]);
  layout.offset += top * layout.strides[rows] + left * layout.strides[columns];
  const int64_t length =
      std::min(layout.shape[rows] - top, layout.shape[columns] - left);
  const int64_t stride = layout.strides[rows] + layout.strides[columns];
  for (const size_t each : {std::max(rows, columns), std::min(rows, columns)}) {
    layout.shape.erase(each);
    layout.strides.erase(each);
  }
  layout.shape.push_back(length);
  layout.strides.push_back(stride);
  // The offset of no elements could lie outside the array.
  if (layout.size() == 0) layout.offset = 0;
  nb::object view = view_with(self, std::move(layout));
  if (self.access == Access::writeable) array_object(view).access = Access::read_only;
  return view;
}

nb::object view(ArrayObject& self, Arguments arguments) {
  const auto [argument] = arguments.match("view", {"dtype"});
  const DType from = self.array().dtype();
  const bool same =
      !argument.is_valid() || argument.is(nb::handle(array_types.ndarray));
  const DType to = same ? from : native_dtype_from(argument, "view");
  Layout layout = self.array().layout();
  if (to.itemsize() != from.itemsize()) {
    if (layout.ndim() == 0) {
      fail<ValueError>(
          "view: a 0-d {} array cannot be viewed as {}, whose size differs. Use "
          ".reshape(1) first.",
          from, to);
    }
    if (layout.shape.back() != 1 && layout.size() != 0 &&
        layout.strides.back() != from.itemsize()) {
      fail<ValueError>(
          "view: to change from {} to {}, whose size differs, the last axis must be "
          "contiguous. Use .copy() first.",
          from, to);
    }
    const int64_t bytes = layout.shape.back() * from.itemsize();
    if (bytes % to.itemsize() != 0) {
      fail<ValueError>("view: the {} bytes of the last axis are no whole number of {}.",
                       bytes, to);
    }
    layout.shape.back() = bytes / to.itemsize();
    layout.strides.back() = to.itemsize();
    check_shape(layout.shape, to.itemsize(), "view");
  }
  return new_view(self, self.array().view(std::move(layout), to));
}

nb::object copy(ArrayObject& self, Arguments arguments) {
  const auto [order] = arguments.match("copy", {"order"});
  const Order axes = axis_order(order_from(order, MemoryOrder::c, "copy"),
                                self.array().layout(), self.array().dtype().itemsize());
  return new_like(self, arrange(self.array().read(), axes));
}

nb::object astype(ArrayObject& self, Arguments arguments) {
  constexpr std::string_view caller = "astype";
  const auto [dtype, order_argument, casting_argument, subok, copy, device_argument] =
      arguments.match(caller, {"dtype", "order", "casting", "subok", "copy", "device"},
                      1, 5);
  const Array& array = self.array();
  const DType from = array.dtype();
  const DType to = native_dtype_from(dtype, caller);
  const MemoryOrder order = order_from(order_argument, MemoryOrder::keep, caller);
  const Casting casting = casting_from(casting_argument, Casting::unsafe, caller);
  const Device device = device_from(device_argument, caller).value_or(array.device());
  if (!can_cast(from, to, casting)) {
    fail<TypeError>("astype: cannot cast {} to {} according to the rule '{}'.", from,
                    to, name_of(casting));
  }
  if (copy.is_valid() && !is_true(copy) && to == from && device == array.device() &&
      has_order(order, array.layout(), from.itemsize())) {
    return nb::borrow(self.handle());
  }
  const Order axes = axis_order(order, array.layout(), from.itemsize());
  return new_like(self, arrange(convert(array.on(device).read(), to), axes));
}

nb::object to_device(ArrayObject& self, Arguments arguments) {
  const auto [name, stream] = arguments.match("to_device", {"device", "stream"}, 1, 1);
  if (given(stream)) fail<ValueError>("to_device: there are no streams. Pass None.");
  const auto device = device_from(name, "to_device");
  if (!device) fail<ValueError>("to_device: give 'auto', 'cpu' or 'gpu', not None.");
  if (device == self.array().device()) return nb::borrow(self.handle());
  return new_view(self, self.array().on(*device));
}

}  // namespace

void add_views(ArrayType& type) {
  type.attribute<shape_of, set_shape>(
      "shape", "The length of each axis. Setting it reshapes in place.");
  type.attribute<transposed>("T", "A view with the axes reversed.");
  type.attribute<matrix_transposed>("mT", "A view with the last two axes swapped.");
  type.method<reshape>(
      "reshape",
      "reshape($self, /, *shape, order='C', copy=None)\n--\n\n"
      "Give the elements another shape: as a view where strides allow.");
  type.method<ravel>("ravel",
                     "ravel($self, order='C')\n--\n\n"
                     "Flatten: as a view if the array is contiguous in that order.");
  type.method<flatten>("flatten",
                       "flatten($self, order='C')\n--\n\nCopy into one axis.");
  type.method<transpose>("transpose",
                         "transpose($self, /, *axes)\n--\n\n"
                         "Give a view with the axes permuted, or by default reversed.");
  type.method<swapaxes>("swapaxes",
                        "swapaxes($self, axis1, axis2)\n--\n\n"
                        "Give a view with two axes swapped.");
  type.method<squeeze>("squeeze",
                       "squeeze($self, axis=None)\n--\n\n"
                       "Give a view without some axes of length 1, or without any.");
  type.method<diagonal>("diagonal",
                        "diagonal($self, offset=0, axis1=0, axis2=1)\n--\n\n"
                        "Give a read-only view of a diagonal. See `cx.diagonal`.");
  type.method<view>("view",
                    "view($self, /, dtype=...)\n--\n\n"
                    "Give a view, with the bytes read as `dtype` if it is given.");
  type.method<copy>(
      "copy",
      "copy($self, order='C')\n--\n\n"
      "Give an independent array. No data moves until one of them changes.");
  type.method<astype>("astype",
                      "astype($self, dtype, order='K', casting='unsafe', subok=True, "
                      "copy=True, *, device=None)\n--\n\nConvert to another dtype.");
  type.method<to_device>(
      "to_device",
      "to_device($self, device, /, *, stream=None)\n--\n\n"
      "Give a view whose operations run on `device`. No data moves.");
}

}  // namespace cx::python
