// The extension cxarray._core. python/cxarray/_core.pyi lists what it holds.

#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/launch.h"
#include "python/src/dtypes.h"
#include "python/src/parts.h"

// This one must follow Python.h.
#include <structmember.h>

namespace cx::python {
namespace {

constexpr const char* kArrayDoc =
    "An n-dimensional array with NumPy's interface, whose operations are lazy.\n\n"
    "Make one with `array`, `asarray`, `zeros` and the like. Reading a value computes "
    "it.";

PyObject* refuse_construction(PyTypeObject* type, PyObject*, PyObject*) {
  return PyErr_Format(PyExc_TypeError,
                      "%s cannot be called. Use cx.array, cx.asarray or cx.empty.",
                      type->tp_name);
}

void define_array_types(nb::module_& module) {
  static PyMemberDef members[] = {
      {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayObject, weak_references),
       READONLY, nullptr},
      {}};
  ArrayType type;
  type.slot(Py_tp_doc, const_cast<char*>(kArrayDoc));
  type.slot(Py_tp_members, members);
  type.slot(Py_tp_new, refuse_construction);
  type.slot(Py_tp_dealloc, deallocate_array);
  add_attributes(type);
  add_element_access(type);
  add_indexing(type);
  add_numpy_export(type);
  add_operators(type);
  add_pickling(type);
  add_reductions(type);
  add_ufunc_protocol(type);
  add_views(type);
  array_types.ndarray = type.create("cxarray.ndarray", Py_TPFLAGS_BASETYPE);
  module.attr("ndarray") = nb::handle(array_types.ndarray);

  define_scalar_types(module);
  array_types.ndarray->tp_flags &= ~Py_TPFLAGS_BASETYPE;
}

}  // namespace
}  // namespace cx::python

NB_MODULE(_core, module) {
  using namespace cx::python;
  // Daemon threads and running recorders rightly outlive the module.
  nb::set_leak_warnings(false);
  connect_interpreter();
  cx::start_runtime();
  Py_AtExit(cx::stop_launches);  // By then no daemon thread can take the GIL.
  register_builtin_dtypes();
  define_ufuncs(module);
  define_array_types(module);
  define_flags(module);
  define_axes(module);
  define_conversion(module);
  define_numpy_export(module);
  define_pickling(module);
  define_common_device(module);
  define_primitives(module);
  define_indexed(module);
  define_selection(module);
  define_along_axes(module);
  define_interpolation(module);
  define_linalg(module);
  define_products(module);
  define_codecs(module);
  define_custom_kernels(module);
  define_accounting(module);
  define_recording(module);
  define_traces(module);
}
