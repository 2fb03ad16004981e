#pragma once

// Operations that only NumPy can run. They evaluate their operands, and run at once.

#include "python/src/arguments.h"

namespace cx::python {

/// Counts a call that NumPy runs in our place as a CPU kernel and a fallback. Raises
/// RuntimeError instead if the options forbid fallbacks.
void count_fallback(std::string_view name);

/// A method of a ufunc that we have no counterpart for, such as one of SciPy's. The
/// results are cxarrays if their dtype allows.
nb::object run_in_numpy(nb::handle ufunc, std::string_view method, Arguments arguments);

/// Compares an array with what no cxarray can hold, such as a Fraction.
nb::object compare_in_numpy(nb::handle array, nb::handle other, int relation);

}  // namespace cx::python
