// The routines from which cxarray.linalg is composed.

#include "cxarray/graph/linalg.h"

#include "python/src/common_device.h"
#include "python/src/conversion.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

/// An array of one result. The one that takes most of the node's bytes stays where it
/// is. Any other is copied out lazily, so that once it is computed it holds only
/// itself.
nb::object array_of_result(Value result) {
  const int64_t nbytes = result.node->nbytes();
  const bool is_packed = result.node->type == Type::uint8;
  if (!is_packed || result.size() * result.dtype.itemsize() <= nbytes / 2)
    return new_array(std::move(result));
  const Array bytes(
      {std::move(result.node), Type::uint8, Layout::dense({nbytes}, 1), result.device});
  return wrap(bytes.view(std::move(result.layout), result.dtype));
}

nb::object run_routine(Arguments arguments) {
  const auto [name, arrays, options] =
      arguments.match("linalg", {"routine", "operands", "options"}, 2);
  const std::string_view caller = text_from(name, "linalg", "routine");
  const std::optional<Routine> routine = find_routine(caller);
  if (!routine) fail<ValueError>("linalg: there is no routine named '{}'.", caller);
  const int64_t bits = given(options) ? integer_from(options, caller) : 0;
  if (bits != uint8_t(bits))
    fail<ValueError>("{}: it has no options {}.", caller, bits);
  if (!is_list(arrays))
    fail<TypeError>("{}: the operands must be a list or a tuple of arrays.", caller);
  // Reading an array may let another thread run, and change a list.
  const nb::tuple held(arrays);
  CommonDevice device(caller);
  std::vector<Value> operands;
  for (const nb::handle array : held) {
    device.include(array);
    operands.push_back(array_argument(array, caller).array().read());
  }
  std::vector<Value> values = linalg({*routine, uint8_t(bits)}, operands);
  operands.clear();
  nb::list results;
  for (Value& value : values) results.append(array_of_result(std::move(value)));
  return results;
}

}  // namespace

void define_linalg(nb::module_& module) {
  define<run_routine>(module, "linalg", "Apply a routine to each matrix of a batch.");
}

}  // namespace cx::python
