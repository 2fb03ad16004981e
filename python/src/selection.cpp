// Each function here declines what it is unsure of, most errors included. The Python
// package then composes the answer, as it does for the GPU's masks and for traces.

#include "python/src/selection.h"

#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"
#include "cxarray/graph/trimmed.h"
#include "cxarray/runtime/masking.h"
#include "cxarray/runtime/picking.h"
#include "cxarray/runtime/trace/trace.h"
#include "python/src/common_device.h"
#include "python/src/conversion.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

constexpr std::string_view kReading = "indexing";
constexpr std::string_view kWriting = "assignment";

bool can_index(DType dtype) { return !dtype.codec() && !is_inexact(dtype.storage()); }
bool is_mask(const Value& index) { return index.dtype == Type::boolean; }
bool is_on_cpu(const CommonDevice& device) {
  return effective(device.device()) != Device::gpu;
}

std::optional<Value> vector_from(nb::handle list) {
  const int64_t size = PyList_GET_SIZE(list.ptr());
  if (size == 0) return std::nullopt;
  Value vector = uninitialized(Type::int64, {size}, c_order(1));
  auto* positions = reinterpret_cast<int64_t*>(vector.node->data());
  for (int64_t start = 0; start < size; start += kStepsPerCheck) {
    if (start != 0) host.check_interrupt();  // A handler may change the list.
    if (PyList_GET_SIZE(list.ptr()) != size) return std::nullopt;
    PyObject* const* items = PySequence_Fast_ITEMS(list.ptr());
    for (int64_t i = start, end = std::min(size, start + kStepsPerCheck); i < end;
         ++i) {
      if (!PyLong_CheckExact(items[i])) return std::nullopt;
      int overflow = 0;
      positions[i] = PyLong_AsLongLongAndOverflow(items[i], &overflow);
      if (overflow != 0) return std::nullopt;
    }
  }
  return vector;
}

/// A list of ints, or an array of integers or booleans that has an axis.
std::optional<Value> index_from(nb::handle item, CommonDevice& device) {
  if (is_array(item)) {
    const Array& array = array_of(item);
    if (!can_index(array.dtype()) || array.shape().empty()) return std::nullopt;
    device.include(array.device());
    return array.read();
  }
  if (PyList_CheckExact(item.ptr())) return vector_from(item);
  if (!item.type().is(numpy.ndarray)) return std::nullopt;
  const std::optional<DType> dtype = find_dtype(nb::getattr(item, "dtype"));
  if (!dtype || !can_index(*dtype)) return std::nullopt;
  return index_from(as_ndarray(item, kReading), device);
}

/// What `gather` and `Array::scatter` take.
struct Picks {
  Array table;
  Indices indices;
};

/// For indices of neighbouring axes of a view, from `first` on.
std::optional<Picks> align(const Array& array, Layout view, size_t first,
                           Indices indices) {
  const size_t count = indices.arrays.size();
  Shape block = indices.arrays[0].shape();
  for (const Value& index : std::span(indices.arrays).subspan(1)) {
    // NumPy does not check arrays that broadcast to nothing.
    if (!broadcast_with(block, index.shape()) || std::ranges::count(block, 0) != 0)
      return std::nullopt;
  }
  if (view.size() == 0 || view.ndim() + block.size() > kMaxAxes) return std::nullopt;
  for (size_t axis = first + count; axis < view.ndim(); ++axis) {
    for (Value& index : indices.arrays) {
      index.layout.shape.push_back(1);
      index.layout.strides.push_back(0);
    }
  }
  if (first != 0) {
    for (Shape* each : {&view.shape, &view.strides})
      std::rotate(each->begin(), each->begin() + first, each->begin() + first + count);
    for (size_t i = 0; i < block.size(); ++i) {
      view.shape.insert(first + count, 1);
      view.strides.insert(first + count, 0);
    }
  }
  return Picks{array.view(std::move(view)), std::move(indices)};
}

std::optional<Picks> picks_along(const Array& array, size_t axis, Value index,
                                 std::string_view caller) {
  Indices indices{{}, {int64_t(axis)}, std::string(caller)};
  indices.arrays.push_back(std::move(index));
  return align(array, array.layout(), axis, std::move(indices));
}

/// For a key whose arrays and integers are neighbours, and whose masks are vectors.
/// Unless it `waits`, those have to be at hand.
std::optional<Picks> picks_from(const Array& array, std::span<PyObject* const> key,
                                bool waits, CommonDevice& device,
                                std::string_view caller) {
  const auto takes_axis = [](PyObject* item) {
    return item != Py_None && item != Py_Ellipsis;
  };
  const int64_t spare =
      std::ssize(array.shape()) - std::ranges::count_if(key, takes_axis);
  if (spare < 0) return std::nullopt;

  static PyObject* const all =
      checked(PySlice_New(nullptr, nullptr, nullptr)).release().ptr();
  SmallVector<PyObject*, 6> basic;
  Indices indices{{}, {}, std::string(caller)};
  size_t first = 0;
  int64_t axis = 0;
  enum { before, among, after } place = before;
  for (PyObject* item : key) {
    if (!takes_axis(item) || PySlice_Check(item)) {
      if (place == before) first += item == Py_Ellipsis ? spare : 1;
      if (place == among) place = after;
    } else if (std::exchange(place, among) == after) {
      return std::nullopt;
    } else if (std::optional<Value> index = index_from(item, device)) {
      if (is_mask(*index) && index->ndim() != 1) return std::nullopt;
      indices.arrays.push_back(*std::move(index));
      indices.axes.push_back(axis);
      item = all;
    } else if (is_array(item) && !is_at_hand(array_of(item).read())) {
      return std::nullopt;
    } else {
      device.include(item);
    }
    basic.push_back(item);
    axis += item == Py_Ellipsis ? spare : item != Py_None;
  }
  if (indices.arrays.empty()) return std::nullopt;
  std::optional<Layout> view = basic_view(array.layout(), {basic.data(), basic.size()});
  if (!view) return std::nullopt;

  for (size_t i = 0; i < indices.arrays.size(); ++i) {
    Value& index = indices.arrays[i];
    if (!is_mask(index)) continue;
    if (index.shape() != Shape{view->shape[first + i]} || index.size() == 0 ||
        !is_on_cpu(device) || !(waits || is_at_hand(index))) {
      return std::nullopt;
    }
    index = TrueElements(index).positions();
  }
  return align(array, *std::move(view), first, std::move(indices));
}

nb::object read(std::optional<Picks> picks, const CommonDevice& device) {
  if (!picks) return {};
  Value result = [&] {
    const Value table = picks->table.read();
    auto picked = gather_at_once(table, picks->indices.arrays, device.device());
    return picked ? *std::move(picked) : gather(table, picks->indices);
  }();
  picks.reset();
  result.device = device.device();
  return new_array(std::move(result));
}

void write(Picks picks, Value source, const CommonDevice& device) {
  if (scatter_at_once(picks.table, picks.indices.arrays, source, "copy"_op,
                      device.device()))
    return;
  picks.table.scatter(std::move(picks.indices), std::move(source), nullptr);
}

/// Whether a mask has the shape of an array's first axes, and the CPU may read it.
bool covers(const Value& mask, const Array& array, const CommonDevice& device) {
  const Shape& shape = array.shape();
  return mask.ndim() <= shape.size() && array.layout().size() != 0 &&
         is_on_cpu(device) &&
         std::equal(mask.shape().begin(), mask.shape().end(), shape.begin());
}

/// The view in which the first so many axes are one, if there is such a view.
std::optional<Array> merged(const Array& array, size_t axes) {
  if (axes == 1) return array;
  Shape shape(array.shape().begin() + axes, array.shape().end());
  shape.insert(0, count(Shape(array.shape().begin(), array.shape().begin() + axes)));
  std::optional<Layout> layout =
      array.layout().reshaped(shape, array.dtype().itemsize());
  if (!layout) return std::nullopt;
  return array.view(*std::move(layout));
}

/// All the elements in C order, which may be a copy.
Array flattened(const Array array) {
  const size_t ndim = array.shape().size();
  if (std::optional<Array> view = merged(array, ndim)) return *std::move(view);
  return *merged(Array(arrange(array.read(), c_order(ndim))), ndim);
}

nb::object read_masked(const Array& array, Value mask, const CommonDevice& device) {
  if (!covers(mask, array, device)) return {};
  const std::optional<Array> rows = mask.ndim() == array.shape().size()
                                        ? flattened(array)
                                        : merged(array, mask.ndim());
  if (!rows) return {};
  mask.device = device.device();
  const Value table = trimmed(rows->read());
  const TrueElements chosen(std::move(mask), {&table});
  if (std::optional<Value> result = chosen.compress(table))
    return new_array(*std::move(result));
  return read(picks_along(*rows, 0, chosen.positions(), kReading), device);
}

bool write_masked(const Array& array, Value mask, const Array& values,
                  const CommonDevice& device) {
  if (!covers(mask, array, device)) return false;
  const size_t row_axes = array.shape().size() - mask.ndim();
  if (row_axes == 0 && values.shape().size() > 1) return false;
  const std::optional<Array> rows = merged(array, mask.ndim());
  Value source = values.read();

  // Values that are the same for every true element need not wait for their number.
  const bool is_uniform = source.ndim() <= row_axes || source.size() == 1;
  if (is_uniform && !(rows && is_at_hand(mask) && is_at_hand(source) &&
                      may_overwrite(array.read()))) {
    if (row_axes != 0) return false;
    source.layout = {{}, {}, source.layout.offset};
    array.write_where(std::move(mask), std::move(source));
    return true;
  }
  if (!rows) return false;

  source = trimmed(std::move(source));
  const TrueElements chosen = [&] {
    const Value target = array.read();
    return TrueElements(std::move(mask), {&target, &source});
  }();
  if (chosen.expand(*rows, source)) return true;
  std::optional<Picks> picks = picks_along(*rows, 0, chosen.positions(), kWriting);
  if (picks) write(*std::move(picks), std::move(source), device);
  return picks.has_value();
}

// These two copy the Array, since another thread may set its shape meanwhile.

nb::object try_to_get(const Array array, PyObject* key) {
  if (Recorder::listening() || array.shape().empty()) return {};
  CommonDevice device(kReading);
  device.include(array.device());
  const auto items = indices_of(key);
  if (items.size() != 1)
    return read(picks_from(array, items, true, device, kReading), device);
  std::optional<Value> index = index_from(items[0], device);
  if (!index) return {};
  if (is_mask(*index)) return read_masked(array, *std::move(index), device);
  return read(picks_along(array, 0, *std::move(index), kReading), device);
}

/// If it declines, `source` may have become an array, so as to convert only once.
bool try_to_set(const Array array, PyObject* key, nb::object& source) {
  if (Recorder::listening() || array.shape().empty()) return false;
  CommonDevice device(kWriting);
  device.include(array.device());
  device.include(source);
  const auto values = [&]() -> const Array& {
    source = operand_array(source, kWriting, array.dtype());
    device.include(source);
    if (array_of(source).dtype() != array.dtype())
      source = new_array(convert(array_of(source).read(), array.dtype()));
    return array_of(source);
  };
  const auto write_to = [&](std::optional<Picks> picks) {
    if (!picks) return false;
    Value value = values().read();
    source.reset();
    write(*std::move(picks), std::move(value), device);
    return true;
  };
  const auto items = indices_of(key);
  if (items.size() != 1)
    return write_to(picks_from(array, items, false, device, kWriting));
  std::optional<Value> index = index_from(items[0], device);
  if (!index) return false;
  if (!is_mask(*index))
    return write_to(picks_along(array, 0, *std::move(index), kWriting));
  return covers(*index, array, device) &&
         write_masked(array, *std::move(index), values(), device);
}

/// For a source that needs no cast.
bool try_to_put(const Array& array, nb::handle key, nb::handle source, Op op) {
  const DType dtype = array.dtype();
  if (!is_array(key) || array_of(key).dtype() != Type::int64 || dtype.codec())
    return false;
  if (is_number(source))
    return put_at_once(array, array_of(key), number_value(source, dtype, kWriting), op);
  return is_array(source) && array_of(source).dtype() == dtype &&
         put_at_once(array, array_of(key), array_of(source).read(), op);
}

nb::object in_python(const char* function) {
  return nb::module_::import_("cxarray._indexing").attr(function);
}

nb::object or_none(nb::object result) {
  return result.is_valid() ? std::move(result) : nb::none();
}

/// `take` or `compress`.
template <bool Masks>
nb::object select_along(Arguments arguments) {
  constexpr std::string_view caller = Masks ? "compress" : "take";
  const auto [a, key, which] = arguments.match(caller, {"a", "index", "axis"}, 3);
  if (!is_array(a) || array_of(a).shape().empty() || array_of(a).layout().size() == 0 ||
      Recorder::listening() || !(which.is_none() || PyLong_CheckExact(which.ptr()))) {
    return nb::none();
  }
  CommonDevice device(caller);
  device.include(a);
  const bool takes_rows = which.is_none() ? array_of(a).shape().size() == 1
                                          : integer_from(which, caller) == 0;
  if (!Masks && takes_rows && is_array(key)) {
    device.include(key);
    if (std::optional<Value> rows = take_at_once(array_of(a), array_of(key)))
      return new_array(*std::move(rows));
  }
  const Array array = which.is_none() ? flattened(array_of(a)) : array_of(a);
  std::optional<Value> index = index_from(key, device);
  if (!index || is_mask(*index) != Masks) return nb::none();
  const size_t axis = which.is_none() ? 0
                                      : wrap_axis(integer_from(which, caller),
                                                  array.shape().size(), caller);
  if (Masks) {
    if (index->shape() != Shape{array.shape()[axis]} || index->size() == 0 ||
        !is_on_cpu(device))
      return nb::none();
    if (axis == 0) return or_none(read_masked(array, *std::move(index), device));
    index = TrueElements(*std::move(index)).positions();
  }
  return or_none(read(picks_along(array, axis, *std::move(index), caller), device));
}

nb::object find_nonzero(Arguments arguments) {
  constexpr std::string_view caller = "nonzero";
  const auto [a, flat] = arguments.match(caller, {"a", "flat"}, 2);
  if (!is_array(a)) return nb::none();
  CommonDevice device(caller);
  device.include(a);
  const Layout& layout = array_of(a).layout();
  if (layout.ndim() == 0 || layout.size() == 0 || !is_on_cpu(device)) return nb::none();
  Value mask = cast(array_of(a).read(), Type::boolean);
  if (Trace::any_follows(mask)) return nb::none();
  Recorder::announce_read(mask);
  const TrueElements chosen(std::move(mask));
  if (is_true(flat)) return new_array(chosen.positions());
  std::vector<Value> indices = chosen.indices();
  nb::object result = checked(PyTuple_New(indices.size()));
  for (size_t i = 0; i < indices.size(); ++i)
    PyTuple_SET_ITEM(result.ptr(), i, new_array(std::move(indices[i])).release().ptr());
  return result;
}

nb::object count_nonzero(Arguments arguments) {
  constexpr std::string_view caller = "count_nonzero";
  const auto [a] = arguments.match(caller, {"a"}, 1);
  if (!is_array(a) || array_of(a).layout().size() == 0 || Recorder::listening())
    return nb::none();
  CommonDevice device(caller);
  device.include(a);
  Value result = [&] {
    const Value mask = cast(array_of(a).read(), Type::boolean);
    if (!is_at_hand(mask) || !mask.layout.is_c_contiguous(1))
      return reduce("add"_op, cast(mask, Type::int64), all_axes(mask.ndim()), false);
    const int64_t total = count_true(mask);
    return scalar(Type::int64, &total);
  }();
  result.device = device.device();
  return new_result(std::move(result));
}

nb::object add_at_once(Arguments arguments) {
  constexpr std::string_view caller = "add.at";
  const auto [a, indices, b] = arguments.match(caller, {"a", "indices", "b"}, 3);
  PyObject* key = indices.ptr();
  const auto items = indices_of(key);
  const auto is_integers = [](PyObject* item) {
    return is_array(item) && is_integer(array_of(item).dtype().storage());
  };
  if (!is_array(a) || array_object(a).access != Access::writeable ||
      Recorder::listening() || !(is_array(b) || is_number(b)) ||
      !std::ranges::all_of(items, is_integers)) {
    return nb::bool_(false);
  }
  const DType dtype = array_of(a).dtype();
  const DType given = is_array(b) ? array_of(b).dtype() : natural_dtype(b, caller);
  if (dtype.codec() || given.codec() || promote(dtype, given) != dtype)
    return nb::bool_(false);
  CommonDevice device(caller);
  device.include(a);
  device.include(b);
  device.include(indices);
  if (try_to_put(array_of(a), indices, b, "add"_op)) return nb::bool_(true);
  const std::optional<Picks> picks =
      picks_from(Array(array_of(a)), items, false, device, caller);
  return nb::bool_(picks && scatter_at_once(picks->table, picks->indices.arrays,
                                            value_as(b, dtype, caller), "add"_op,
                                            device.device()));
}

}  // namespace

nb::object get_selected(ArrayObject& self, PyObject* key) {
  if (is_array(key) && array_of(key).dtype() == Type::int64) {
    if (std::optional<Value> rows = take_at_once(self.array(), array_of(key)))
      return new_array(*std::move(rows));
  }
  if (nb::object result = try_to_get(self.array(), key); result.is_valid())
    return result;
  return call(in_python("get_item"), {self.handle(), key});
}

void set_selected(ArrayObject& self, PyObject* key, nb::handle source) {
  if (try_to_put(self.array(), key, source, "copy"_op)) return;
  nb::object values = nb::borrow(source);
  if (!try_to_set(self.array(), key, values))
    call(in_python("set_item"), {self.handle(), key, values});
}

void define_selection(nb::module_& module) {
  define<select_along<false>>(module, "try_take", "Pick along an axis, or give None.");
  define<select_along<true>>(module, "try_compress",
                             "Keep what a mask picks, or give None.");
  define<find_nonzero>(module, "try_nonzero",
                       "Find the nonzero elements, or give None.");
  define<count_nonzero>(module, "try_count_nonzero",
                        "Count the nonzero elements, or give None.");
  define<add_at_once>(module, "try_add_at", "Do a small `add.at` now, or give False.");
}

}  // namespace cx::python
