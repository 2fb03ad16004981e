#pragma once

// What each file adds to the module, or to the array type, at import.

#include "python/src/array_object.h"
#include "python/src/type_builder.h"

namespace cx::python {

using ArrayType = TypeBuilder<ArrayObject>;

void add_attributes(ArrayType& type);
void add_element_access(ArrayType& type);
void add_indexing(ArrayType& type);
void add_numpy_export(ArrayType& type);
void add_operators(ArrayType& type);
void add_pickling(ArrayType& type);
void add_reductions(ArrayType& type);
void add_ufunc_protocol(ArrayType& type);
void add_views(ArrayType& type);

/// The comparison slot, which a type that has its own hash does not inherit.
PyObject* compare_arrays(PyObject* self, PyObject* other, int relation);

void define_accounting(nb::module_& module);
void define_along_axes(nb::module_& module);
void define_axes(nb::module_& module);
void define_codecs(nb::module_& module);
void define_common_device(nb::module_& module);
void define_conversion(nb::module_& module);
void define_custom_kernels(nb::module_& module);
void define_flags(nb::module_& module);
void define_indexed(nb::module_& module);
void define_interpolation(nb::module_& module);
void define_linalg(nb::module_& module);
void define_numpy_export(nb::module_& module);
void define_pickling(nb::module_& module);
void define_primitives(nb::module_& module);
void define_products(nb::module_& module);
void define_recording(nb::module_& module);
void define_scalar_types(nb::module_& module);
void define_selection(nb::module_& module);
void define_traces(nb::module_& module);
void define_ufuncs(nb::module_& module);

}  // namespace cx::python
