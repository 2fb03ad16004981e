// Gather and scatter, from which the Python package composes the rest.

#include "cxarray/graph/indexed.h"

#include "cxarray/graph/bounds.h"
#include "cxarray/ops/op.h"
#include "cxarray/runtime/combiner.h"
#include "cxarray/runtime/picking.h"
#include "python/src/common_device.h"
#include "python/src/conversion.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"
#include "python/src/traces.h"

namespace cx::python {
namespace {

struct CombinerObject {
  std::shared_ptr<const Combiner> combiner;
  DType element;
  DType update;
};

Indices indices_from(nb::handle arrays, nb::handle axes, nb::handle checked,
                     size_t ndim, std::string_view caller, CommonDevice& device) {
  Indices indices{
      {}, integers_from(axes, caller), std::string(caller), flag_from(checked, true)};
  for (const nb::handle each : arrays) {
    const nb::object array = operand_array(each, caller);
    device.include(array);
    const DType dtype = array_of(array).dtype();
    if (dtype.codec() || !is_integer(dtype.storage())) {
      fail<IndexError>(
          "{}: indices must be integers, not {}. Convert with .astype(int).", caller,
          dtype);
    }
    indices.arrays.push_back(array_of(array).read());
  }
  if (indices.arrays.size() > ndim || indices.arrays.size() != indices.axes.size()) {
    fail<IndexError>(
        "{}: got {} index arrays for the axes {} of a {}-dimensional array.", caller,
        indices.arrays.size(), indices.axes, ndim);
  }
  return indices;
}

nb::object gather_elements(Arguments arguments) {
  const auto [x, arrays, axes, name, checked] =
      arguments.match("gather", {"table", "indices", "axes", "caller", "checked"}, 4);
  const std::string_view caller = text_from(name, "gather", "caller");
  const nb::object table = operand_array(x, caller);
  CommonDevice device(caller);
  device.include(table);
  Value result = [&] {
    const Indices indices = indices_from(
        arrays, axes, checked, array_of(table).shape().size(), caller, device);
    const Value elements = array_of(table).read();
    auto picked = gather_at_once(elements, indices.arrays, device.device());
    return picked ? *std::move(picked) : gather(elements, indices);
  }();
  return new_array(std::move(result));
}

nb::object scatter_elements(Arguments arguments) {
  const auto [x, arrays, axes, values, name, how, checked] = arguments.match(
      "scatter",
      {"table", "indices", "axes", "values", "caller", "combiner", "checked"}, 5);
  const std::string_view caller = text_from(name, "scatter", "caller");
  const ArrayObject& table = array_argument(x, caller);
  require_writeable(table, caller);
  const Array& target = table.array();
  const CombinerObject* traced =
      given(how) ? &nb::cast<const CombinerObject&>(how) : nullptr;
  if (traced && traced->element != target.dtype()) {
    fail<TypeError>("{}: the combiner is for {}, not {}.", caller, traced->element,
                    target.dtype());
  }
  CommonDevice device(caller);
  device.include(x);
  device.include(values);
  Indices indices =
      indices_from(arrays, axes, checked, target.shape().size(), caller, device);
  Value source = value_as(values, traced ? traced->update : target.dtype(), caller);
  const std::optional<Op> op = traced ? traced->combiner->plain_op() : "copy"_op;
  if (op && scatter_at_once(target, indices.arrays, source, *op, device.device()))
    return nb::none();
  target.scatter(std::move(indices), std::move(source),
                 traced ? traced->combiner : nullptr);
  return nb::none();
}

nb::object trace(Arguments arguments) {
  constexpr std::string_view caller = "combiner";
  const auto [function, first, second, reorderable] =
      arguments.match(caller, {"function", "element", "update", "reorderable"}, 4);
  const auto combine = [&, &function = function](Value element, Value update) {
    const nb::object result =
        call(function, {new_array(std::move(element)), new_array(std::move(update))});
    return array_argument(result, caller).array().read();
  };
  const DType element = dtype_from(first, caller);
  const DType update = dtype_from(second, caller);
  auto combiner = trace_combiner(combine, element, update, is_true(reorderable));
  if (!combiner) return nb::none();
  return nb::cast(CombinerObject{std::move(combiner), element, update});
}

nb::object at_hand(Arguments arguments) {
  const auto [x] = arguments.match("is_at_hand", {"x"}, 1);
  return nb::bool_(is_at_hand(array_argument(x, "is_at_hand").array().read()));
}

nb::object index_bounds(Arguments arguments) {
  constexpr std::string_view caller = "index_bounds";
  const auto [x] = arguments.match(caller, {"x"}, 1);
  const Value index = array_argument(x, caller).array().read();
  if (!is_at_hand(index) || index.size() == 0 || index.dtype.codec() ||
      !is_integer(index.dtype.storage())) {
    return nb::none();
  }
  const auto [least, most] = bounds_of(index, 0);
  return tuple_of({least, most});
}

}  // namespace

void define_indexed(nb::module_& module) {
  nb::class_<CombinerObject>(module, "Combiner",
                             "How a scatter combines an update with an element.");
  define_traceable<gather_elements>(module, "gather",
                                    "Read at the places that arrays give.");
  define_traceable<scatter_elements>(module, "scatter",
                                     "Write at the places that arrays give.");
  define<trace>(module, "combiner", "Trace a function of an element and an update.");
  define<at_hand>(module, "is_at_hand",
                  "Tell whether reading an array needs no kernel and no GPU.");
  define<index_bounds>(module, "index_bounds",
                       "Give the least and greatest of indices at hand, or None.");
}

}  // namespace cx::python
