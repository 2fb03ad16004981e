#pragma once

// Types and functions on the plain C API, whose calls cost less than nanobind's.

#include <vector>

#include "python/src/arguments.h"

namespace cx::python {

/// The flags of a type that Python can neither call nor change.
inline constexpr unsigned kSealedType =
    Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE;

/// Gathers the parts of a type from the files that implement them.
///
/// Methods and attributes are plain functions that return an nb::object and may throw.
template <typename Self>
class TypeBuilder {
 public:
  template <typename Function>
  void slot(int id, Function* function) {
    slots_.push_back({id, reinterpret_cast<void*>(function)});
  }

  template <nb::object (*Body)(Self&)>
  void unary_slot(int id) {
    slot(id, +[](PyObject* self) { return guarded([&] { return Body(cast(self)); }); });
  }

  template <nb::object (*Body)(Self&)>
  void method(const char* name, const char* doc) {
    const PyCFunction entry = [](PyObject* self, PyObject*) {
      return guarded([&] { return Body(cast(self)); });
    };
    methods_.push_back({name, entry, METH_NOARGS, doc});
  }

  template <nb::object (*Body)(Self&, Arguments)>
  void method(const char* name, const char* doc) {
    const auto entry = +[](PyObject* self, PyObject* const* values, Py_ssize_t count,
                           PyObject* names) {
      return guarded([&] { return Body(cast(self), {values, size_t(count), names}); });
    };
    methods_.push_back({name, erase(entry), METH_FASTCALL | METH_KEYWORDS, doc});
  }

  template <nb::object (*Get)(Self&)>
  void attribute(const char* name, const char* doc) {
    const getter get = [](PyObject* self, void*) {
      return guarded([&] { return Get(cast(self)); });
    };
    attributes_.push_back({name, get, nullptr, doc, nullptr});
  }

  template <nb::object (*Get)(Self&), void (*Set)(Self&, nb::handle)>
  void attribute(const char* name, const char* doc) {
    attribute<Get>(name, doc);
    attributes_.back().set = [](PyObject* self, PyObject* value, void*) {
      return guarded([&] {
        if (!value) fail_as(PyExc_AttributeError, "this attribute cannot be deleted.");
        Set(cast(self), value);
        return 0;
      });
    };
  }

  /// Makes the type, which lives as long as the process.
  PyTypeObject* create(const char* name, unsigned flags, PyTypeObject* base = nullptr) {
    methods_.push_back({});
    attributes_.push_back({});
    slots_.push_back({Py_tp_methods, (new auto(methods_))->data()});
    slots_.push_back({Py_tp_getset, (new auto(attributes_))->data()});
    slots_.push_back({});
    PyType_Spec spec{name, sizeof(Self), 0, flags, slots_.data()};
    PyObject* type = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(base));
    return reinterpret_cast<PyTypeObject*>(checked(type).release().ptr());
  }

  template <typename Function>
  static PyCFunction erase(Function* function) {
    return reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function));
  }

 private:
  static Self& cast(PyObject* self) { return *reinterpret_cast<Self*>(self); }

  std::vector<PyType_Slot> slots_;
  std::vector<PyMethodDef> methods_;
  std::vector<PyGetSetDef> attributes_;
};

/// Adds a function to a module.
template <nb::object (*Body)(Arguments)>
void define(nb::module_& module, const char* name, const char* doc) {
  const auto entry =
      +[](PyObject*, PyObject* const* values, Py_ssize_t count, PyObject* names) {
        return guarded([&] { return Body({values, size_t(count), names}); });
      };
  static PyMethodDef definitions[] = {
      {name, TypeBuilder<PyObject>::erase(entry), METH_FASTCALL | METH_KEYWORDS, doc},
      {}};
  if (PyModule_AddFunctions(module.ptr(), definitions) != 0) throw_python_error();
}

/// An instance of a type from `create`, zeroed past its header.
template <typename Self>
std::pair<nb::object, Self*> instantiate(PyTypeObject* type) {
  nb::object object = checked(PyType_GenericAlloc(type, 0));
  auto* self = reinterpret_cast<Self*>(object.ptr());
  return {std::move(object), self};
}

/// The last step of the deallocator of an object from `instantiate`.
inline void free_instance(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace cx::python
