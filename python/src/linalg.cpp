// The routines from which cxarray.linalg is composed.

#include "cxarray/graph/linalg.h"

#include "python/src/common_device.h"
#include "python/src/conversion.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

nb::object run_routine(Arguments arguments) {
  const auto [name, arrays, options] =
      arguments.match("linalg", {"routine", "operands", "options"}, 2);
  const std::string_view caller = text_from(name, "linalg", "routine");
  const std::optional<Routine> routine = find_routine(caller);
  if (!routine) fail<ValueError>("linalg: there is no routine named '{}'.", caller);
  CommonDevice device(caller);
  std::vector<Value> operands;
  for (const nb::handle array : arrays) {
    device.include(array);
    operands.push_back(array_argument(array, caller).array.read());
  }
  const auto bits = uint8_t(given(options) ? integer_from(options, caller) : 0);
  std::vector<Value> values = linalg({*routine, bits}, operands);
  operands.clear();
  nb::list results;
  for (Value& value : values) results.append(new_array(std::move(value)));
  return results;
}

}  // namespace

void define_linalg(nb::module_& module) {
  define<run_routine>(module, "linalg", "Apply a routine to each matrix of a batch.");
}

}  // namespace cx::python
