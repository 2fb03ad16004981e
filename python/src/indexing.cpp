// Basic indexing, assignment and iteration.

#include "cxarray/graph/sources.h"
#include "python/src/conversion.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

/// The elements that an index picks.
struct Selection {
  Layout layout;
  bool is_element = false;  ///< An integer for every axis, so NumPy gives a scalar.
  bool copies = false;      ///< A 0-d array is among the indices, so NumPy copies.
};

[[noreturn]] void refuse_advanced(nb::handle index) {
  fail_as(
      PyExc_NotImplementedError,
      "cxarray cannot yet index with integer arrays, lists or boolean masks, and got "
      "a {}. Use slices or cx.where, or index numpy.asarray(x).",
      class_name(index));
}

[[noreturn]] void refuse_index(nb::handle index) {
  fail<IndexError>(
      "only integers, slices (`:`), ellipsis (`...`), newaxis (`None`) and integer or "
      "boolean arrays are valid indices, not {}.",
      class_name(index));
}

/// Raises unless `index`, which is not a Python int, stands for one integer. Returns
/// whether it is a 0-d array, as opposed to a scalar.
bool check_integer(nb::handle index) {
  if (PyBool_Check(index.ptr()) || find_dtype(index.type()) == DType(Type::boolean)) {
    refuse_advanced(index);
  }
  if (is_array(index) || is_instance(index, numpy.ndarray)) {
    const auto dtype = find_dtype(nb::getattr(index, "dtype"));
    if (dtype != DType(Type::boolean) && !(dtype && is_integer(dtype->compute()))) {
      fail<IndexError>(
          "arrays used as indices must be of integer (or boolean) type, not {}. "
          "Convert with .astype(int).",
          nb::str(nb::getattr(index, "dtype")).c_str());
    }
    if (dtype == DType(Type::boolean) || is_true(nb::getattr(index, "ndim"))) {
      refuse_advanced(index);
    }
    return !is_array(index) || !is_scalar(array_object(index));
  }
  if (PyIndex_Check(index.ptr())) return false;
  const bool is_text = PyUnicode_Check(index.ptr()) || PyBytes_Check(index.ptr());
  if (PySequence_Check(index.ptr()) && !is_text) refuse_advanced(index);
  refuse_index(index);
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

/// The items of a tuple, or else the key itself, which the result then points to.
std::span<PyObject* const> indices_of(PyObject*& key) {
  if (!PyTuple_Check(key)) return {&key, 1};
  return {PySequence_Fast_ITEMS(key), size_t(PyTuple_GET_SIZE(key))};
}

Selection select(const Layout& source, PyObject* key) {
  const auto indices = indices_of(key);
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
        selection.copies |= check_integer(index);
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
  if (const auto offset = plain_offset(self.array.layout(), key)) {
    return get_element(self.array, *offset);
  }
  Selection selection = select(self.array.layout(), key);
  if (selection.is_element) return get_element(self.array, selection.layout.offset);
  Array view = self.array.view(std::move(selection.layout));
  if (selection.copies || is_scalar(self)) return new_array(view.read());
  return new_view(self, std::move(view));
}

PyObject* subscript(PyObject* self, PyObject* key) {
  return guarded([&] { return get_item(array_object(self), key); });
}

int assign_subscript(PyObject* object, PyObject* key, PyObject* source) {
  return guarded([&] {
    constexpr std::string_view caller = "assignment";
    const ArrayObject& self = array_object(object);
    if (!source) fail<ValueError>("cannot delete array elements");
    require_writeable(self, caller);
    if (const auto offset = plain_offset(self.array.layout(), key)) {
      assign_element(self.array.view({{}, {}, *offset}), source, caller);
      return 0;
    }
    Selection selection = select(self.array.layout(), key);
    const Array target = self.array.view(std::move(selection.layout));
    if (selection.is_element) {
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

/// Python's own iterator for sequences would end silently at a deferred IndexError.
struct Iterator {
  PyObject header;
  PyObject* array;
  int64_t position;
};

PyTypeObject* iterator_type = nullptr;

nb::object iterate(ArrayObject& self) {
  if (self.array.shape().empty()) fail<TypeError>("iteration over a 0-d array");
  const auto [object, iterator] = instantiate<Iterator>(iterator_type);
  iterator->array = self.handle().inc_ref().ptr();
  return object;
}

PyObject* advance(PyObject* object) {
  auto& self = *reinterpret_cast<Iterator*>(object);
  if (self.position >= array_of(self.array).shape()[0]) return nullptr;
  return sequence_item(self.array, self.position++);
}

void deallocate_iterator(PyObject* object) {
  Py_DECREF(reinterpret_cast<Iterator*>(object)->array);
  free_instance(object);
}

}  // namespace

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
  type.unary_slot<iterate>(Py_tp_iter);
}

}  // namespace cx::python
