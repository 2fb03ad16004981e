#include "python/src/parts.h"

namespace cx::python {

void define_custom_kernels(nb::module_&) {}

}  // namespace cx::python
