#include "python/src/numpy_memory.h"

#include <cstring>
#include <variant>

#include "cxarray/core/counters.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/evaluate.h"
#include "python/src/dtypes.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

/// Up to this size, copying an operand costs less than running its operation unfused.
constexpr int64_t kCopiedOperandBytes = 256 << 10;
/// A longer copy gives up the GIL, and checks for an interrupt after each piece.
constexpr int64_t kLockedCopyBytes = 256 << 10;
constexpr int64_t kCopyPieceBytes = 16 << 20;

/// The `base` of a NumPy array on bytes that we hold. It keeps them where they are.
struct Exporter {
  using Owner = std::variant<Value, Loan, nb::object>;

  PyObject header;
  Owner* owner;
  std::byte* data;
  int64_t size;
  bool read_only;
};

PyTypeObject* exporter_type = nullptr;

int export_bytes(PyObject* object, Py_buffer* view, int flags) {
  const auto& self = *reinterpret_cast<Exporter*>(object);
  return PyBuffer_FillInfo(view, object, self.data, self.size, self.read_only, flags);
}

void deallocate_exporter(PyObject* object) {
  delete reinterpret_cast<Exporter*>(object)->owner;
  free_instance(object);
  release_deferred();
}

/// A numpy.ndarray whose first element is at `first`.
nb::object export_array(Exporter::Owner owner, const std::byte* first, DType dtype,
                        const Layout& layout, bool read_only) {
  const auto [low, high] = layout.span(dtype.itemsize());
  const int64_t lead = layout.offset - low;
  const auto [exporter, self] = instantiate<Exporter>(exporter_type);
  self->owner = new Exporter::Owner(std::move(owner));
  self->data = const_cast<std::byte*>(first) - lead;
  self->size = high - low;
  self->read_only = read_only;
  return call(numpy.ndarray, {tuple_of(layout.shape), dtype_object(dtype), exporter,
                              nb::int_(lead), tuple_of(layout.strides)});
}

nb::object export_value(Value value, bool read_only) {
  value = computed(std::move(value));
  const std::byte* first = value.node->data() + value.layout.offset;
  return export_array(value, first, value.dtype, value.layout, read_only);
}

void copy_bytes(std::byte* to, const std::byte* from, int64_t size) {
  if (size <= kLockedCopyBytes) {
    std::memcpy(to, from, size);
    return;
  }
  for (int64_t done = 0; done < size; done += kCopyPieceBytes) {
    host.check_interrupt();
    const Unlocked unlocked;
    std::memcpy(to + done, from + done, std::min(kCopyPieceBytes, size - done));
  }
}

/// `numpy.copyto`, for NumPy arrays that do not overlap.
void copy_elements(nb::handle to, nb::handle from, int64_t size,
                   nb::handle mask = Py_True) {
  call(size > kBriefCopyElements ? in_pieces("copyto")
                                 : nb::getattr(numpy.module, "copyto"),
       {to, from, nb::str("equiv"), mask});
}

/// Holds an object's buffer for a scope.
struct HeldBuffer : Py_buffer {
  HeldBuffer(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), this, flags) != 0) throw_python_error();
  }
  HeldBuffer(const HeldBuffer&) = delete;
  ~HeldBuffer() { PyBuffer_Release(this); }
};

nb::object to_numpy(ArrayObject& self, Arguments arguments) {
  const auto [dtype, copy] = arguments.match("__array__", {"dtype", "copy"});
  const Array& array = self.array();
  const nb::object own = nb::borrow(dtype_object(array.dtype()));
  const nb::object wanted = given(dtype) ? call(numpy.dtype, {dtype}) : own;
  const bool shareable = !is_scalar(self) && wanted.equal(own);
  if (shareable && !flag_from(copy)) {
    const bool read_only = self.access != Access::writeable;
    if (array.layout().size() == 0) return export_value(array.read(), read_only);
    Loan loan = array.lend();
    const std::byte* first = loan.data();
    return export_array(std::move(loan), first, array.dtype(), array.layout(),
                        read_only);
  }
  if (!flag_from(copy, true)) {
    fail<ValueError>(
        "__array__: unable to avoid copy while converting a {} {} to a NumPy array of "
        "{}. Pass copy=None.",
        array.dtype(), is_scalar(self) ? "scalar" : "array", nb::str(wanted).c_str());
  }
  // NumPy would convert the fields of a user's dtype, and not the numbers.
  const std::optional<DType> target = find_dtype(wanted);
  Value value = array.read();
  if (rules_of(value.dtype).is_valid() || (target && rules_of(*target).is_valid())) {
    value = convert(value, target.value_or(value.dtype.compute()));
  }
  const nb::object elements = numpy_view(std::move(value));
  if (array.layout().size() > kBriefCopyElements)
    return call(in_pieces("astype"), {elements, wanted});
  return call(nb::getattr(elements, "astype"), {wanted});
}

/// The elements as a `bytes`. As in NumPy, order "K" is "C".
nb::object packed(const Array& array, MemoryOrder order) {
  if (order == MemoryOrder::keep) order = MemoryOrder::c;
  const int64_t size = array.layout().size();
  const int64_t itemsize = array.dtype().itemsize();
  const Layout layout = Layout::dense(array.shape(), itemsize,
                                      axis_order(order, array.layout(), itemsize));
  // NumPy need not copy the padding between the fields of a user's dtype.
  const DType plain = array.dtype().storage();
  const nb::object elements = numpy_view(array.read().bitcast(plain));
  const nb::object bytes = checked(PyBytes_FromStringAndSize(nullptr, size * itemsize));
  const auto* first = reinterpret_cast<std::byte*>(PyBytes_AS_STRING(bytes.ptr()));
  copy_elements(export_array(bytes, first, plain, layout, false), elements, size);
  return bytes;
}

nb::object tobytes(ArrayObject& self, Arguments arguments) {
  const auto [order] = arguments.match("tobytes", {"order"});
  if (self.array().layout().size() > kBriefCopyElements)
    return packed(self.array(), order_from(order, MemoryOrder::c, "tobytes"));
  return call(nb::getattr(numpy_view(self.array().read()), "tobytes"),
              {order.is_valid() ? order : Py_None});
}

/// Without it, `bytes` would iterate, and make one byte of each integer.
nb::object to_bytes(ArrayObject& self) {
  if (self.array().layout().size() > kBriefCopyElements)
    return packed(self.array(), MemoryOrder::c);
  return call(nb::handle(&PyBytes_Type), {numpy_view(self.array().read())});
}

nb::object host_view(Arguments arguments) {
  const auto [x] = arguments.match("host_view", {"x"}, 1);
  return numpy_view(array_argument(x, "host_view").array().read());
}

}  // namespace

nb::object in_pieces(const char* name) {
  return nb::module_::import_("cxarray._pieces").attr(name);
}

NumPyArray::NumPyArray(nb::handle array, std::string_view caller) : array_(array) {
  // A subclass may say anything of itself, so ask numpy.ndarray's own descriptor.
  static const nb::handle descriptor = nb::getattr(numpy.ndarray, "dtype").release();
  const nb::object dtype = checked(
      Py_TYPE(descriptor.ptr())->tp_descr_get(descriptor.ptr(), array.ptr(), nullptr));
  dtype_ = dtype_from(dtype, caller);
  native_ = dtype.is(dtype_object(dtype_)) || is_true(nb::getattr(dtype, "isnative"));

  const HeldBuffer buffer(array, PyBUF_STRIDES);
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    layout_.shape.push_back(buffer.shape[axis]);
    layout_.strides.push_back(buffer.strides[axis]);
  }
  first_ = static_cast<std::byte*>(buffer.buf);
  read_only_ = buffer.readonly;
}

nb::object NumPyArray::share() const {
  const bool frozen = read_only_ || layout_.overlapping_axis(dtype_.itemsize());
  const Access access = frozen ? Access::frozen : Access::writeable;
  if (layout_.size() == 0)
    return wrap(Array(snapshot(MemoryOrder::keep)), access, array_);

  const auto [low, high] = layout_.span(dtype_.itemsize());
  Ref<Buffer> buffer = Buffer::borrow(first_ + low, high - low, [owner = array_.ptr()] {
    deferred_references.push_back(owner);
  });
  array_.inc_ref();
  Layout layout = layout_;
  layout.offset = -low;
  return wrap(Array::sharing(borrowed(std::move(buffer), dtype_, std::move(layout))),
              access, array_);
}

Value NumPyArray::snapshot(MemoryOrder order) const {
  const int64_t itemsize = dtype_.itemsize();
  const Order axes = axis_order(order, layout_, itemsize);
  Value copy = uninitialized(dtype_, layout_.shape, axes);
  const int64_t nbytes = layout_.size() * itemsize;
  if (nbytes == 0) return copy;
  if (native_ && layout_.permuted(axes).is_c_contiguous(itemsize)) {
    copy_bytes(copy.node->data(), first_, nbytes);
  } else {
    copy_elements(export_value(copy, false), call(numpy.asarray, {array_}),
                  layout_.size());
  }
  counters.bytes_copied += nbytes;
  return copy;
}

nb::object NumPyArray::as_operand() const {
  const bool large = layout_.size() * dtype_.itemsize() > kCopiedOperandBytes ||
                     is_instance(array_, numpy.memmap);
  return large && is_shareable() ? share() : new_array(snapshot(MemoryOrder::keep));
}

Value numpy_scalar_value(nb::handle object, std::string_view caller) {
  if (const auto dtype = find_dtype(object.type())) {
    return scalar(*dtype, HeldBuffer(object, PyBUF_SIMPLE).buf);
  }
  return NumPyArray(call(numpy.asarray, {object}), caller).snapshot(MemoryOrder::c);
}

nb::object numpy_view(Value value) { return export_value(std::move(value), true); }

void write_to_numpy(nb::handle out, int64_t size, Value value,
                    std::optional<Value> mask) {
  // Only shared memory can overlap `out`, and a new Array has a copy of that.
  const auto apart = [](Value each) {
    return numpy_view(each.node->is_shared() ? Array(std::move(each)).read()
                                             : std::move(each));
  };
  const nb::object chosen = mask ? apart(*std::move(mask)) : nb::borrow(Py_True);
  copy_elements(call(numpy.asarray, {out}), apart(std::move(value)), size, chosen);
}

void add_numpy_export(ArrayType& type) {
  TypeBuilder<Exporter> exporter;
  exporter.slot(Py_bf_getbuffer, export_bytes);
  exporter.slot(Py_tp_dealloc, deallocate_exporter);
  exporter_type = exporter.create("cxarray._core.memory", kSealedType);

  type.method<to_numpy>("__array__",
                        "__array__($self, dtype=None, /, *, copy=None)\n--\n\n"
                        "Give a NumPy array that shares the elements, or a copy.");
  type.method<tobytes>("tobytes",
                       "tobytes($self, order='C')\n--\n\n"
                       "Give the raw bytes of the elements.");
  type.method<to_bytes>("__bytes__", "Give what `bytes` gives for a NumPy array.");
}

void define_numpy_export(nb::module_& module) {
  define<host_view>(module, "host_view",
                    "Give a read-only NumPy array on the elements.");
}

}  // namespace cx::python
