#pragma once

#include "python/src/arguments.h"
#include "python/src/type_builder.h"

namespace cx::python {

/// Whether a trace follows an array among the arguments, or in a list or tuple there.
bool has_traced(Arguments arguments);

/// Calls the function of that name in cxarray._transforms.rules.
nb::object call_rule(const char* name, Arguments arguments);

template <nb::object (*Body)(Arguments)>
struct Traceable {
  static inline const char* name = nullptr;

  static nb::object call(Arguments arguments) {
    return has_traced(arguments) ? call_rule(name, arguments) : Body(arguments);
  }
};

/// Like `define`, for a primitive whose derivatives and batching are written in Python.
template <nb::object (*Body)(Arguments)>
void define_traceable(nb::module_& module, const char* name, const char* doc) {
  Traceable<Body>::name = name;
  define<Traceable<Body>::call>(module, name, doc);
}

}  // namespace cx::python
