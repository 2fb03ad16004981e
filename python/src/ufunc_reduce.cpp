// `ufunc.reduce`, and the array methods that reduce.

#include <bit>

#include "cxarray/core/host.h"
#include "cxarray/graph/assembly.h"
#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/ordering.h"
#include "python/src/common_device.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"
#include "python/src/traces.h"
#include "python/src/ufunc.h"

namespace cx::python {
namespace {

/// A reduction whose arguments have been read. Its results keep the reduced axes.
struct Reduction {
  const Ufunc& ufunc;
  std::string_view caller;
  DType dtype;  ///< Of the accumulator.
  Value elements;
  AxisSet axes;
  std::optional<Value> initial{};
  std::optional<Value> mask{};  ///< With the shape of the elements.

  [[nodiscard]] bool has_identity() const { return !ufunc.identity.is_none(); }

  [[nodiscard]] Value identity() const {
    // By way of its own dtype, so that -1 sets every bit of an unsigned one.
    const nb::handle number = ufunc.identity;
    return cast(number_value(number, natural_dtype(number, caller), caller), dtype);
  }

  /// The number of elements that go into each result.
  [[nodiscard]] int64_t length() const {
    int64_t product = 1;
    for (size_t axis = 0; axis < elements.ndim(); ++axis) {
      if (has_axis(axes, axis)) product *= elements.shape()[axis];
    }
    return product;
  }

  /// A 0-d value, repeated for each result.
  [[nodiscard]] Value spread(Value value) const {
    Shape shape = elements.shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (has_axis(axes, axis)) shape[axis] = 1;
    }
    value.layout = *value.layout.broadcast(shape);
    value.device = elements.device;
    return value;
  }

  /// Gives the memory order of `reduce` to a result that came about in another way.
  [[nodiscard]] Value arranged(const Value& result) const {
    const Strides* strides = &elements.layout.strides;
    return arrange(result, result_order(elements.shape(), {&strides, 1}));
  }

  /// The slice at `index` of the reduced axis, of which there is at most one.
  [[nodiscard]] Value slice(Value value, int64_t index) const {
    if (axes == 0) return value;
    const size_t axis = std::countr_zero(axes);
    value.layout.shape[axis] = 1;
    value.layout.offset += index * value.layout.strides[axis];
    return value;
  }
};

/// NumPy counts every ufunc that has an identity as reorderable.
bool is_reorderable(const Ufunc& ufunc) {
  return info(ufunc.ops[0]).reorderable || !ufunc.identity.is_none();
}

Value reduce_unordered(const Reduction& job) {
  Value elements = job.elements;
  if (job.mask) {
    // The ops with no identity take extremes, so the initial value may repeat.
    const Value neutral = job.has_identity() ? job.identity() : *job.initial;
    elements = map("where"_op, *job.mask, elements, neutral);
  }
  if (job.length() > 1) elements = reduce(job.ufunc.ops[0], elements, job.axes, true);
  if (job.initial) return combine(job.ufunc, *job.initial, elements);
  // An identity can change a lone element: gcd(0, -3) is 3, and 0.0 + -0.0 is 0.0.
  if (job.length() == 1 && job.has_identity()) {
    return combine(job.ufunc, job.identity(), elements);
  }
  return job.length() == 1 ? job.arranged(elements) : elements;
}

Value reduce_ordered(const Reduction& job) {
  const Op op = job.ufunc.ops[0];
  if (!job.initial) return reduce(op, job.elements, job.axes, true);
  const Value parts[] = {job.spread(*job.initial), job.elements};
  const Value joined = concatenate(parts, std::countr_zero(job.axes));
  return job.arranged(reduce(op, joined, job.axes, true));
}

/// One operation for each step, for what a single row cannot express: an ordered op
/// under a mask, operands of two dtypes, a dtype's own op, or exponents that have to be
/// checked.
Value reduce_stepwise(const Reduction& job) {
  Value elements = job.elements;
  if (job.mask && job.ufunc.rule == Ufunc::Rule::power) {
    // A negative exponent that is masked out is no error.
    elements = map("where"_op, *job.mask, elements, constant(elements.dtype, 0));
  }
  // An Array, so that the runtime bounds the graph as it grows.
  Array total(job.initial ? job.spread(*job.initial)
                          : cast(job.slice(job.elements, 0), job.dtype));
  // With no elements, one step settles the dtype, however long the axis is.
  const int64_t steps =
      elements.size() == 0 ? std::min<int64_t>(job.length(), 2) : job.length();
  for (int64_t i = job.initial ? 0 : 1; i < steps; ++i) {
    host.check_interrupt();
    Value next = combine(job.ufunc, total.read(), job.slice(elements, i));
    if (job.mask) next = map("where"_op, job.slice(*job.mask, i), next, total.read());
    total = Array(std::move(next));
  }
  return job.arranged(total.read());
}

Value run(const Reduction& job) {
  if (!job.initial && !job.has_identity()) {
    if (job.mask) {
      fail<ValueError>(
          "{}: reduction operation '{}' does not have an identity, so to use a where "
          "mask one has to specify 'initial'.",
          job.caller, job.ufunc.name);
    }
    if (job.length() == 0) {
      fail<ValueError>(
          "{}: zero-size array to reduction operation {} which has no identity. The "
          "shape is {}. Give the result for no elements as 'initial'.",
          job.caller, job.ufunc.name, job.elements.shape());
    }
  }
  if (job.length() == 0) return job.spread(job.initial ? *job.initial : job.identity());
  if (is_reorderable(job.ufunc)) return reduce_unordered(job);
  const bool checks_exponents =
      job.ufunc.rule == Ufunc::Rule::power && is_signed(job.dtype.compute());
  const Codec* codec = job.dtype.codec();
  const bool is_own = codec && codec->own_ops.contains(job.ufunc.ops[0]);
  if (is_own || job.mask || job.length() == 1 || job.elements.dtype != job.dtype ||
      checks_exponents) {
    return reduce_stepwise(job);
  }
  return reduce_ordered(job);
}

Value prepare_and_run(Ufunc& ufunc, const Array& array, const ReduceOptions& options,
                      std::optional<DType> out, std::string_view caller) {
  const size_t ndim = array.shape().size();
  const AxisSet axes =
      given(options.axis) ? axes_from(options.axis, ndim, caller) : all_axes(ndim);
  const bool keepdims = flag_from(options.keepdims);
  const Loop& loop = ufunc.loops.find_reduction(
      array.dtype(), optional_dtype_from(options.dtype, caller), out);
  if (std::popcount(axes) > 1 && !is_reorderable(ufunc)) {
    fail<ValueError>(
        "{}: reduction operation '{}' is not reorderable, so at most one axis may be "
        "specified.",
        caller, ufunc.name);
  }
  Reduction job{ufunc, caller, loop[0], convert(array.read(), loop[1]), axes};
  if (given(options.initial)) {
    job.initial = value_as(options.initial, job.dtype, caller);
    if (job.initial->ndim() != 0) {
      fail<ValueError>("{}: initial must be a single number, but it has shape {}.",
                       caller, job.initial->shape());
    }
  }
  if (const nb::object mask = mask_from(options.where, caller); mask.is_valid()) {
    const Value chosen = array_of(mask).read();
    const auto layout = chosen.layout.broadcast(array.shape());
    if (!layout) {
      fail<ValueError>("{}: a mask of shape {} does not broadcast to shape {}.", caller,
                       chosen.shape(), array.shape());
    }
    job.mask = chosen.view(*layout);
  }

  Value result = run(job);
  for (size_t axis = ndim; !keepdims && axis-- > 0;) {
    if (has_axis(axes, axis)) result = without_axis(std::move(result), axis);
  }
  return result;
}

template <Op op>
nb::object accumulation(ArrayObject& self, Arguments arguments) {
  const std::string_view caller = op == "add"_op ? "sum" : "prod";
  const auto [axis, dtype, out, keepdims, initial, where] =
      arguments.match(caller, {"axis", "dtype", "out", "keepdims", "initial", "where"});
  return reduce_array(ufuncs[op], self.array(),
                      {axis, dtype, out, keepdims, initial, where}, caller);
}

template <Op op>
nb::object extreme(ArrayObject& self, Arguments arguments) {
  const std::string_view caller = op == "minimum"_op ? "min" : "max";
  const auto [axis, out, keepdims, initial, where] =
      arguments.match(caller, {"axis", "out", "keepdims", "initial", "where"});
  return reduce_array(ufuncs[op], self.array(),
                      {axis, {}, out, keepdims, initial, where}, caller);
}

template <Op op>
nb::object truth(ArrayObject& self, Arguments arguments) {
  const std::string_view caller = op == "logical_or"_op ? "any" : "all";
  const auto [axis, out, keepdims, where] =
      arguments.match(caller, {"axis", "out", "keepdims", "where"}, 0, 3);
  return reduce_array(ufuncs[op], self.array(),
                      {axis, dtype_object(Type::boolean), out, keepdims, {}, where},
                      caller);
}

template <Op op>
nb::object position(ArrayObject& self, Arguments arguments) {
  const char* caller = op == "minimum"_op ? "argmin" : "argmax";
  const auto [axis, out, keepdims] =
      arguments.match(caller, {"axis", "out", "keepdims"}, 0, 2);
  const bool keeps = flag_from(keepdims);
  const size_t ndim = self.array().shape().size();
  PyObject* const operand = &self.header;
  if (!given(out) && ndim != 0 && !has_traced({&operand, 1, nullptr})) {
    std::optional<size_t> along;
    if (given(axis)) along = wrap_axis(integer_from(axis, caller), ndim, caller);
    auto found = self.array().layout().size() != 0
                     ? locate_extremes(op, self.array().read(), along)
                     : std::nullopt;
    if (found) {
      while (keeps && found->ndim() < ndim)
        found = with_axis(*found, along.value_or(0));
      return new_result(*std::move(found));
    }
  }
  const auto or_none = [](nb::handle each) { return given(each) ? each : Py_None; };
  return call(
      nb::module_::import_("cxarray._searching").attr("locate"),
      {operand, nb::str(caller), or_none(axis), or_none(out), nb::bool_(keeps)});
}

}  // namespace

nb::object reduce_array(Ufunc& ufunc, const Array& array, const ReduceOptions& options,
                        std::string_view caller) {
  CommonDevice device(caller);
  device.include(array.device());
  for (const nb::handle other : {options.out, options.where}) device.include(other);
  nb::handle out = options.out;
  if (given(out) && PyTuple_Check(out.ptr())) {
    if (PyTuple_GET_SIZE(out.ptr()) != 1) {
      fail<ValueError>("{}: the 'out' tuple must have exactly one entry.", caller);
    }
    out = PyTuple_GET_ITEM(out.ptr(), 0);
  }
  if (!given(out) || out.is(Py_Ellipsis)) {
    Value result = prepare_and_run(ufunc, array, options, std::nullopt, caller);
    return given(out) ? new_array(std::move(result)) : new_result(std::move(result));
  }
  const Destination destination(out, caller);
  Value result = prepare_and_run(ufunc, array, options, destination.dtype(), caller);
  if (result.shape() != destination.shape()) {
    fail<ValueError>("{}: the result has shape {}, but the output has shape {}.",
                     caller, result.shape(), destination.shape());
  }
  destination.store(std::move(result), Casting::unsafe);
  return nb::borrow(out);
}

void add_reductions(ArrayType& type) {
  type.method<accumulation<"add"_op>>(
      "sum",
      "sum($self, axis=None, dtype=None, out=None, keepdims=False, initial=None, "
      "where=True)\n--\n\nAdd the elements along the given axes.");
  type.method<accumulation<"multiply"_op>>(
      "prod",
      "prod($self, axis=None, dtype=None, out=None, keepdims=False, initial=None, "
      "where=True)\n--\n\nMultiply the elements along the given axes.");
  type.method<extreme<"minimum"_op>>(
      "min",
      "min($self, axis=None, out=None, keepdims=False, initial=None, "
      "where=True)\n--\n\n"
      "Find the smallest element along the given axes, or NaN if there is one.");
  type.method<extreme<"maximum"_op>>(
      "max",
      "max($self, axis=None, out=None, keepdims=False, initial=None, "
      "where=True)\n--\n\n"
      "Find the largest element along the given axes, or NaN if there is one.");
  type.method<position<"minimum"_op>>(
      "argmin",
      "argmin($self, axis=None, out=None, *, keepdims=False)\n--\n\n"
      "Give the index of the first least element or NaN. See `cx.argmin`.");
  type.method<position<"maximum"_op>>(
      "argmax",
      "argmax($self, axis=None, out=None, *, keepdims=False)\n--\n\n"
      "Give the index of the first greatest element or NaN. See `cx.argmax`.");
  type.method<truth<"logical_or"_op>>(
      "any",
      "any($self, axis=None, out=None, keepdims=False, *, where=True)\n--\n\n"
      "Test whether any element along the given axes is nonzero.");
  type.method<truth<"logical_and"_op>>(
      "all",
      "all($self, axis=None, out=None, keepdims=False, *, where=True)\n--\n\n"
      "Test whether every element along the given axes is nonzero.");
}

}  // namespace cx::python
