// Scans, sorts, recurrences and FFTs, from which the Python package composes the rest.

#include "cxarray/graph/opaque.h"
#include "cxarray/ops/op.h"
#include "cxarray/runtime/ordering.h"
#include "python/src/conversion.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"
#include "python/src/traces.h"

namespace cx::python {
namespace {

Value machine_value(nb::handle x, std::string_view caller) {
  Value value = array_of(operand_array(x, caller)).read();
  if (value.dtype.codec()) {
    fail<TypeError>("{}: {} has no kernel of its own. Convert it first.", caller,
                    value.dtype);
  }
  return value;
}

nb::object scan_along(Arguments arguments) {
  constexpr std::string_view caller = "scan";
  const auto [name, x, axis, labels] =
      arguments.match(caller, {"op", "x", "axis", "keys"}, 3);
  const std::optional<Op> op = find_op(text_from(name, caller, "op"));
  if (!op) fail<ValueError>("scan: the op table has no row named {}.", repr_of(name));
  const Value value = machine_value(x, caller);
  std::optional<Value> keys;
  if (given(labels)) keys = value_as(labels, Type::int64, caller);
  if (keys && keys->shape() != value.shape()) {
    fail<ValueError>("scan: the keys have shape {}, not {}.", keys->shape(),
                     value.shape());
  }
  return new_array(scan(
      *op, value, wrap_axis(integer_from(axis, caller), value.ndim(), caller), keys));
}

template <bool GivesPositions>
nb::object sort_along(Arguments arguments) {
  constexpr std::string_view caller = "sort";
  const auto [x, along, rank, with_next] =
      arguments.match(caller, {"x", "axis", "rank", "with_next"}, 2);
  const Value value = machine_value(x, caller);
  const size_t axis = wrap_axis(integer_from(along, caller), value.ndim(), caller);
  Settings settings;
  if (given(rank)) {
    const PartitionSettings part{integer_from(rank, caller), flag_from(with_next)};
    if (part.rank < 0 || part.rank >= value.shape()[axis] - part.with_next)
      fail<ValueError>("{}: rank {} is out of bounds.", caller, part.rank);
    settings = part;
  }
  return new_array(put_in_order(value, axis, GivesPositions, settings));
}

nb::object search_sorted(Arguments arguments) {
  constexpr std::string_view caller = "searchsorted";
  const auto [a, v, side] = arguments.match(caller, {"table", "values", "right"}, 3);
  const bool right = is_true(side);
  auto found = search_at_once(array_argument(a, caller).array().read(),
                              array_argument(v, caller).array().read(), right);
  return found ? new_result(*std::move(found)) : nb::none();
}

nb::object recur_along(Arguments arguments) {
  constexpr std::string_view caller = "linear_recurrence";
  const auto [factors, terms, axis] = arguments.match(caller, {"a", "b", "axis"}, 3);
  Value result = [&] {
    const Value a = machine_value(factors, caller);
    const Value b = machine_value(terms, caller);
    if (a.dtype != b.dtype || !is_inexact(b.dtype.storage()) ||
        a.shape() != b.shape()) {
      fail<TypeError>("{}: needs one floating dtype and shape, not {} {} and {} {}.",
                      caller, a.dtype, a.shape(), b.dtype, b.shape());
    }
    return recurrence(a, b, wrap_axis(integer_from(axis, caller), b.ndim(), caller));
  }();
  return new_array(std::move(result));
}

/// The position of a word among the choices.
template <typename Enum>
Enum choice_from(nb::handle argument, std::initializer_list<std::string_view> choices,
                 std::string_view caller) {
  const auto* found =
      std::ranges::find(choices, text_from(argument, caller, "a choice"));
  if (found == choices.end())
    fail<ValueError>("{}: {} is not a choice.", caller, repr_of(argument));
  return Enum(found - choices.begin());
}

nb::object transform_along(Arguments arguments) {
  using Form = FftSettings::Form;
  constexpr std::string_view caller = "fft";
  const auto [x, listed, form, inverse, divisor, odd] =
      arguments.match(caller, {"x", "axes", "form", "inverse", "divisor", "odd"}, 5);
  const FftSettings settings{
      choice_from<Form>(form, {"complex", "from_real", "to_real"}, caller),
      is_true(inverse),
      choice_from<FftSettings::Divisor>(divisor, {"one", "root_of_n", "n"}, caller),
      flag_from(odd, false)};
  Value result = [&] {
    const Value value = machine_value(x, caller);
    const Type type = value.dtype.storage();
    const Shape given_axes = integers_from(listed, caller);
    bool fits =
        is_inexact(type) && is_complex(type) == (settings.form != Form::from_real) &&
        value.size() != 0 &&
        (settings.form == Form::complex ? !given_axes.empty() : given_axes.size() == 1);
    AxisSet axes = 0;
    for (const int64_t each : given_axes) {
      const size_t axis = wrap_axis(each, value.ndim(), caller);
      fits &= value.shape()[axis] > 1 && !has_axis(axes, axis);
      axes |= AxisSet{1} << axis;
    }
    if (!fits) {
      fail<ValueError>("{}: there is no kernel for axes {} of {} {}.", caller,
                       given_axes, value.dtype, value.shape());
    }
    return fft(value, axes, settings);
  }();
  return new_array(std::move(result));
}

}  // namespace

void define_along_axes(nb::module_& module) {
  define_traceable<scan_along>(module, "scan",
                               "Accumulate a row of the op table along an axis.");
  define_traceable<sort_along<false>>(module, "sort", "Sort along an axis, stably.");
  define_traceable<sort_along<true>>(module, "argsort",
                                     "Give the positions that `sort` takes.");
  define<search_sorted>(module, "search_at_once",
                        "Search a sorted vector, if that needs no plan.");
  define_traceable<recur_along>(module, "recurrence",
                                "Solve a linear recurrence along an axis.");
  define_traceable<transform_along>(module, "fft",
                                    "Take a discrete Fourier transform.");
}

}  // namespace cx::python
