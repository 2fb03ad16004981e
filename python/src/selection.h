#pragma once

// The common keys that hold arrays. Any other goes to _indexing.py.

#include <optional>
#include <span>

#include "python/src/array_object.h"

namespace cx::python {

/// The items of a tuple, or else the key itself, which the result then points to.
inline std::span<PyObject* const> indices_of(PyObject*& key) {
  if (!PyTuple_Check(key)) return {&key, 1};
  return {PySequence_Fast_ITEMS(key), size_t(PyTuple_GET_SIZE(key))};
}

/// The view that the items of a key give, or nothing unless they are all basic.
std::optional<Layout> basic_view(const Layout& source,
                                 std::span<PyObject* const> items);

/// `self[key]` and `self[key] = source`, for a key that is not basic.
nb::object get_selected(ArrayObject& self, PyObject* key);
void set_selected(ArrayObject& self, PyObject* key, nb::handle source);

}  // namespace cx::python
