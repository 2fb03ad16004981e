// Basic indexing, assignment and iteration. Any other key goes to selection.cpp.

#include "cxarray/graph/sources.h"
#include "cxarray/runtime/trace/trace.h"
#include "python/src/conversion.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"
#include "python/src/selection.h"

namespace cx::python {
namespace {

/// The elements that an index picks.
struct Selection {
  Layout layout;
  bool is_element = false;  ///< An integer for every axis, so NumPy gives a scalar.
  bool copies = false;      ///< A 0-d array is among the indices, so NumPy copies.
};

bool is_array_with_axes(nb::handle key) {
  return is_array(key) && !array_of(key).shape().empty();
}

/// Whether an index that is not a Python int stands for one integer.
bool is_one_integer(nb::handle index) {
  if (is_array_with_axes(index) || PyList_CheckExact(index.ptr())) return false;
  if (PyBool_Check(index.ptr()) || find_dtype(index.type()) == DType(Type::boolean)) {
    return false;
  }
  // One that `vmap` maps has no single value.
  if (is_array(index) && Trace::any_follows(array_of(index).read())) return false;
  if (is_array(index) || is_instance(index, numpy.ndarray)) {
    const auto dtype = find_dtype(nb::getattr(index, "dtype"));
    return dtype && !dtype->codec() && is_integer(dtype->storage()) &&
           !is_true(nb::getattr(index, "ndim"));
  }
  // Other libraries' arrays have `__index__` whatever their shape.
  return PyIndex_Check(index.ptr()) &&
         (is_instance(index, numpy.generic) || !PyMapping_Check(index.ptr()));
}

bool is_array_but_no_scalar(nb::handle index) {
  return is_array(index) ? !is_scalar(array_object(index))
                         : is_instance(index, numpy.ndarray);
}

int64_t wrap_index(int64_t index, size_t axis, int64_t extent) {
  if (index < -extent || index >= extent) {
    fail<IndexError>("index {} is out of bounds for axis {} with size {}", index, axis,
                     extent);
  }
  return index < 0 ? index + extent : index;
}

int64_t position_from(PyObject* index, size_t axis, int64_t extent) {
  const Py_ssize_t position = PyNumber_AsSsize_t(index, PyExc_IndexError);
  if (position == -1 && PyErr_Occurred()) throw_python_error();
  return wrap_index(position, axis, extent);
}

void add_slice(Layout& layout, PyObject* slice, int64_t extent, int64_t stride) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice, &start, &stop, &step) != 0) throw_python_error();
  const int64_t length = PySlice_AdjustIndices(extent, &start, &stop, step);
  layout.shape.push_back(length);
  // A step that is never taken may be large enough to overflow.
  layout.strides.push_back(length > 1 ? stride * step : stride);
  if (length > 0) layout.offset += start * stride;
}

/// Gives nothing unless the key is a basic one.
std::optional<Selection> select(const Layout& source,
                                std::span<PyObject* const> indices) {
  Selection selection;
  selection.layout.offset = source.offset;
  size_t consumed = 0;
  bool has_ellipsis = false;
  for (PyObject* index : indices) {
    if (index == Py_Ellipsis) {
      if (std::exchange(has_ellipsis, true)) {
        fail<IndexError>("an index can only have a single ellipsis ('...')");
      }
    } else if (index != Py_None) {
      ++consumed;
      if (!PyLong_CheckExact(index) && !PySlice_Check(index)) {
        if (!is_one_integer(index)) return std::nullopt;
        selection.copies |= is_array_but_no_scalar(index);
      }
    }
  }
  if (consumed > source.ndim()) {
    fail<IndexError>(
        "too many indices for array: array is {}-dimensional, but {} were indexed",
        source.ndim(), consumed);
  }

  Layout& layout = selection.layout;
  size_t axis = 0;
  const auto keep_axes = [&](size_t count) {
    for (; count > 0; --count, ++axis) {
      layout.shape.push_back(source.shape[axis]);
      layout.strides.push_back(source.strides[axis]);
    }
  };
  for (PyObject* index : indices) {
    if (index == Py_Ellipsis) {
      keep_axes(source.ndim() - consumed);
    } else if (index == Py_None) {
      layout.shape.push_back(1);
      layout.strides.push_back(0);
    } else if (PySlice_Check(index)) {
      add_slice(layout, index, source.shape[axis], source.strides[axis]);
      ++axis;
    } else {
      layout.offset +=
          position_from(index, axis, source.shape[axis]) * source.strides[axis];
      ++axis;
    }
  }
  keep_axes(source.ndim() - axis);
  if (layout.ndim() > kMaxAxes) {
    fail<IndexError>(
        "an array has at most {} dimensions, but this index would give {}.", kMaxAxes,
        layout.ndim());
  }
  // The offset of no elements could lie outside the array.
  if (layout.size() == 0) layout.offset = 0;
  selection.is_element = layout.ndim() == 0 && !has_ellipsis;
  return selection;
}

/// The offset of the element, if the key is a Python int for every axis. Loops over
/// elements use such keys, and they need no Selection.
std::optional<int64_t> plain_offset(const Layout& layout, PyObject* key) {
  const auto indices = indices_of(key);
  const auto is_int = [](PyObject* index) { return PyLong_CheckExact(index); };
  if (indices.size() != layout.ndim() || !std::ranges::all_of(indices, is_int)) {
    return std::nullopt;
  }
  int64_t offset = layout.offset;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    offset +=
        position_from(indices[axis], axis, layout.shape[axis]) * layout.strides[axis];
  }
  return offset;
}

/// The element at `offset`, as a scalar. One that is ready is copied with no kernel.
nb::object get_element(const Array& array, int64_t offset) {
  const Value all = array.read();
  if (!is_at_hand(all)) {
    return new_result(all.view({{}, {}, offset}));
  }
  Value element = scalar(all.dtype, all.node->data() + offset);
  element.device = all.device;
  return new_result(std::move(element));
}

nb::object get_item(ArrayObject& self, PyObject* key) {
  if (is_array_with_axes(key)) return get_selected(self, key);
  if (const auto offset = plain_offset(self.array().layout(), key)) {
    return get_element(self.array(), *offset);
  }
  std::optional<Selection> selection = select(self.array().layout(), indices_of(key));
  if (!selection) return get_selected(self, key);
  if (selection->is_element) return get_element(self.array(), selection->layout.offset);
  Array view = self.array().view(std::move(selection->layout));
  if (selection->copies || is_scalar(self)) return new_array(view.read());
  return new_view(self, std::move(view));
}

PyObject* subscript(PyObject* self, PyObject* key) {
  return guarded([&] { return get_item(array_object(self), key); });
}

int assign_subscript(PyObject* object, PyObject* key, PyObject* source) {
  return guarded([&] {
    constexpr std::string_view caller = "assignment";
    ArrayObject& self = array_object(object);
    if (!source) fail<ValueError>("cannot delete array elements");
    require_writeable(self, caller);
    if (is_array_with_axes(key)) {
      set_selected(self, key, source);
      return 0;
    }
    if (const auto offset = plain_offset(self.array().layout(), key)) {
      assign_element(self.array().view({{}, {}, *offset}), source, caller);
      return 0;
    }
    std::optional<Selection> selection = select(self.array().layout(), indices_of(key));
    if (!selection) {
      set_selected(self, key, source);
      return 0;
    }
    const Array target = self.array().view(std::move(selection->layout));
    if (selection->is_element) {
      assign_element(target, source, caller);
    } else {
      assign(target, source, caller);
    }
    return 0;
  });
}

Py_ssize_t length(PyObject* self) {
  return guarded([&]() -> Py_ssize_t {
    const Shape& shape = array_of(self).shape();
    if (shape.empty()) fail<TypeError>("len() of unsized object");
    return shape[0];
  });
}

PyObject* sequence_item(PyObject* self, Py_ssize_t index) {
  return guarded([&] {
    // Python has added the length to a negative index already.
    if (index < 0) fail<IndexError>("index is out of bounds for axis 0");
    return get_item(array_object(self), nb::int_(index).ptr());
  });
}

/// Python's own iterators for sequences would end silently at a deferred IndexError.
struct Iterator {
  PyObject header;
  PyObject* array;
  int64_t position;
  int64_t step;
};

PyTypeObject* iterator_type = nullptr;

template <int64_t step>
nb::object iterate(ArrayObject& self) {
  if (self.array().shape().empty()) fail<TypeError>("iteration over a 0-d array");
  const auto [object, iterator] = instantiate<Iterator>(iterator_type);
  iterator->array = self.handle().inc_ref().ptr();
  iterator->position = step > 0 ? 0 : self.array().shape()[0] - 1;
  iterator->step = step;
  return object;
}

PyObject* advance(PyObject* object) {
  const OpenCall open;
  auto& self = *reinterpret_cast<Iterator*>(object);
  // A loop in C, such as that of list(), answers no signal itself.
  if (self.position % kStepsPerCheck == 0 && PyErr_CheckSignals() != 0) return nullptr;
  // Setting the shape can take away the first axis.
  const Shape& shape = array_of(self.array).shape();
  if (shape.empty() || self.position < 0 || self.position >= shape[0]) return nullptr;
  return sequence_item(self.array,
                       std::exchange(self.position, self.position + self.step));
}

void deallocate_iterator(PyObject* object) {
  Py_DECREF(reinterpret_cast<Iterator*>(object)->array);
  free_instance(object);
}

}  // namespace

std::optional<Layout> basic_view(const Layout& source,
                                 std::span<PyObject* const> items) {
  std::optional<Selection> selection = select(source, items);
  if (!selection) return std::nullopt;
  return std::move(selection->layout);
}

void add_indexing(ArrayType& type) {
  TypeBuilder<Iterator> iterator;
  iterator.slot(Py_tp_iter, PyObject_SelfIter);
  iterator.slot(Py_tp_iternext, advance);
  iterator.slot(Py_tp_dealloc, deallocate_iterator);
  iterator_type = iterator.create("cxarray._core.iterator", kSealedType);

  type.slot(Py_mp_subscript, subscript);
  type.slot(Py_mp_ass_subscript, assign_subscript);
  type.slot(Py_mp_length, length);
  type.slot(Py_sq_length, length);
  type.slot(Py_sq_item, sequence_item);
  type.unary_slot<iterate<1>>(Py_tp_iter);
  type.method<iterate<-1>>("__reversed__",
                           "Iterate over the first axis, from its end.");
}

}  // namespace cx::python
