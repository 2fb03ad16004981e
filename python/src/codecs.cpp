#include "python/src/parts.h"

namespace cx::python {

void define_codecs(nb::module_&) {}

}  // namespace cx::python
