#include "python/src/array_object.h"

#include <new>

namespace cx::python {
namespace {

/// A loop frees as many arrays as it makes, so a few spare objects serve it.
constexpr size_t kSpareLimit = 64;
void* spares[kSpareLimit];
size_t spare_count = 0;

nb::object allocate(PyTypeObject* type, Array&& array, Access access, nb::handle base) {
  void* memory =
      spare_count ? spares[--spare_count] : PyObject_Malloc(sizeof(ArrayObject));
  if (!memory) throw std::bad_alloc();
  auto* self = static_cast<ArrayObject*>(memory);
  self->weak_references = nullptr;
  self->base = Py_XNewRef(base.ptr());
  self->access = access;
  self->born = OpenCall::clock;
  self->reshaped = nullptr;
  new (&self->original) Array(std::move(array));
  return nb::steal(PyObject_Init(&self->header, type));
}

PyTypeObject* scalar_type(DType dtype) {
  const Type type = dtype.compute();
  if (is_float(type)) return array_types.real_scalar;
  if (is_complex(type)) return array_types.complex_scalar;
  return is_integer(type) ? array_types.integer_scalar : array_types.bool_scalar;
}

void drop_reshapes(ArrayObject& self) {
  while (self.reshaped) delete std::exchange(self.reshaped, self.reshaped->earlier);
}

}  // namespace

const Array& ArrayObject::array_seen_by_call() const {
  // One that is younger than the call is a result, which a function has handed to it.
  const uint64_t now = born > OpenCall::began ? OpenCall::clock : OpenCall::began;
  for (const Reshaped* each = reshaped; each; each = each->earlier) {
    if (each->time <= now) return each->array;
  }
  return original;
}

void ArrayObject::replace(Array array) {
  if (OpenCall::count == 1) return replace_at_once(std::move(array));
  reshaped = new Reshaped{std::move(array), ++OpenCall::clock, reshaped};
}

void ArrayObject::replace_at_once(Array array) {
  original = std::move(array);
  drop_reshapes(*this);
}

void deallocate_array(PyObject* object) {
  ArrayObject& self = array_object(object);
  if (self.weak_references) PyObject_ClearWeakRefs(object);
  PyTypeObject* type = Py_TYPE(object);
  PyObject* base = self.base;
  drop_reshapes(self);
  self.original.~Array();
  if (spare_count < kSpareLimit) {
    spares[spare_count++] = object;
  } else {
    PyObject_Free(object);
  }
  Py_XDECREF(base);
  Py_DECREF(type);
  release_deferred();
}

ArrayObject& array_argument(nb::handle argument, std::string_view caller) {
  if (!is_array(argument)) {
    fail<TypeError>("{}: expected a cxarray.ndarray, not {}.", caller,
                    class_name(argument));
  }
  return array_object(argument);
}

void require_writeable(const ArrayObject& self, std::string_view caller) {
  if (self.access == Access::writeable) return;
  if (is_scalar(self)) {
    fail<TypeError>(
        "{}: a scalar cannot be changed. Make a 0-d array of it with cx.array first.",
        caller);
  }
  fail<ValueError>("{}: the destination is read-only. Write to a .copy() of it.",
                   caller);
}

nb::object wrap(Array&& array, Access access, nb::handle base) {
  return allocate(array_types.ndarray, std::move(array), access, base);
}

nb::object new_result(Value&& value) {
  if (value.ndim() != 0) return new_array(std::move(value));
  PyTypeObject* type = scalar_type(value.dtype);
  return allocate(type, Array(std::move(value)), Access::frozen, {});
}

nb::object new_view(ArrayObject& self, Array&& view) {
  if (is_scalar(self)) return new_result(view.read());
  const bool base_is_root = self.base && is_array(self.base);
  return wrap(std::move(view), self.access, base_is_root ? self.base : self.handle());
}

}  // namespace cx::python
