// Calling a ufunc: casts, the few loops that no row matches, `where` and `out`.

#include <limits>

#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/matmul.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/trace/batch.h"
#include "python/src/common_device.h"
#include "python/src/numbers.h"
#include "python/src/numpy_memory.h"
#include "python/src/ufunc.h"

namespace cx::python {
namespace {

using Rule = Ufunc::Rule;

/// The result of a comparison whose first operand is known to be the smaller, or else
/// the larger.
Value known_outcome(Op comparison, bool first_is_smaller) {
  const bool ascending = comparison == "less"_op || comparison == "less_equal"_op;
  const bool outcome = comparison == "not_equal"_op ||
                       (comparison != "equal"_op && ascending == first_is_smaller);
  return constant(Type::boolean, outcome);
}

/// Compares an int64 with a uint64 exactly, in either order.
Value compare_mixed(Op op, const Value& a, const Value& b) {
  const bool first_is_signed = a.dtype == Type::int64;
  const Value negative =
      map("less"_op, first_is_signed ? a : b, constant(Type::int64, 0));
  return map("where"_op, negative, known_outcome(op, first_is_signed),
             map(op, cast(a, Type::uint64), cast(b, Type::uint64)));
}

/// The result of comparing integers with a Python int outside their range, if that is
/// what the operands are.
std::optional<Value> compare_out_of_range(Op op, const Loop& loop,
                                          std::span<const Operand> operands) {
  for (size_t i = 0; i < 2; ++i) {
    const Operand& other = operands[1 - i];
    if (operands[i].key() != Operand::kInt || other.is_weak() ||
        !is_integer(loop[i].compute()) ||
        !is_integer(other.array().dtype().compute())) {
      continue;
    }
    const int side = range_side(operands[i].object(), loop[i].compute());
    if (side == 0) continue;
    Value outcome = known_outcome(op, (side < 0) == (i == 0));
    outcome.layout = *outcome.layout.broadcast(other.array().shape());
    outcome.device = other.array().device();
    return arrange(outcome, copy_order(other.array().layout(), loop[i].itemsize()));
  }
  return std::nullopt;
}

/// Any exponent past int32 overflows or underflows just as its limit does.
Value narrow_exponent(const Value& exponent) {
  using Limits = std::numeric_limits<int32_t>;
  if (exponent.dtype == Type::int32) return exponent;
  return cast(map("clip"_op, exponent, constant(exponent.dtype, Limits::min()),
                  constant(exponent.dtype, Limits::max())),
              Type::int32);
}

/// Evaluates the exponent, since the error has to come at the call.
void check_integer_exponent(const Value& base, const Value& exponent, nb::handle mask) {
  if (!is_signed(exponent.dtype.compute()) || base.size() == 0) return;
  Value used = exponent;
  if (mask.is_valid()) {
    used = map("where"_op, array_of(mask).read(), used, constant(used.dtype, 0));
  }
  used = Batch::whole(used);
  if (used.size() == 0) return;
  const Recording unheard;
  if (used.ndim() != 0) used = reduce("minimum"_op, used, all_axes(used.ndim()), false);
  if (const auto least = nb::cast<int64_t>(to_python(used)); least < 0) {
    fail<ValueError>(
        "power: Integers to negative integer powers are not allowed, and an exponent "
        "is {}. Convert an operand to a floating dtype, or use cx.float_power.",
        least);
  }
}

Value compute_binary(const Ufunc& ufunc, Op op, std::span<const Value, 2> values,
                     nb::handle mask) {
  const Value& a = values[0];
  const Value& b = values[1];
  switch (ufunc.rule) {
    case Rule::comparison:
      if (a.dtype != b.dtype) return compare_mixed(op, a, b);
      break;
    case Rule::power:
      check_integer_exponent(a, b, mask);
      break;
    case Rule::ldexp:
      return map(op, a, narrow_exponent(b));
    case Rule::matmul:
      return matmul(a, b);
    case Rule::none:
      break;
  }
  return map(op, std::span<const Value>(values));
}

/// Replaces the elements that a mask leaves out with ones on which no op signals, so
/// that `errstate` judges only the others.
Value silenced(const Value& operand, nb::handle mask) {
  const bool has_nan = is_inexact(operand.dtype.compute());
  const double quiet = has_nan ? std::numeric_limits<double>::quiet_NaN() : 1;
  return map("where"_op, array_of(mask).read(), operand,
             constant(operand.dtype, quiet));
}

/// One result. The operands' Values end here, so that a write that follows is in place.
Value compute(const Ufunc& ufunc, Op op, const Loop& loop,
              std::span<const Operand> operands, nb::handle mask = {}) {
  const auto operand = [&](size_t i) {
    Value value = operands[i].as(loop[i], ufunc.name);
    if (mask.is_valid() && Recorder::listening()) value = silenced(value, mask);
    return value;
  };
  if (ufunc.nin == 2) {
    if (ufunc.rule == Rule::comparison) {
      if (auto known = compare_out_of_range(op, loop, operands))
        return std::move(*known);
    }
    const Value values[] = {operand(0), operand(1)};
    return compute_binary(ufunc, op, values, mask);
  }
  if (ufunc.nin == 1) {
    const Value value = operand(0);
    return map(op, std::span(&value, 1));
  }
  const Value values[] = {operand(0), operand(1), operand(2)};
  return map(op, std::span<const Value>(values));
}

void make_strong(Operand& number, std::string_view caller) {
  number = Operand(operand_array(number.object(), caller), caller);
}

/// Handles the two cases in which NumPy looks at the values of Python ints.
void settle_integers(const Ufunc& ufunc, std::span<Operand> operands) {
  if (operands[0].key() != Operand::kInt) return;
  if (ufunc.nin == 1) {
    make_strong(operands[0], ufunc.name);
  } else if (ufunc.rule == Rule::comparison && operands[1].key() == Operand::kInt) {
    const nb::handle a = operands[0].object();
    const nb::handle b = operands[1].object();
    operands[0] = Operand(nb::int_(int(a > b) - int(a < b)), ufunc.name);
    operands[1] = Operand(nb::int_(0), ufunc.name);
    for (Operand& operand : operands) make_strong(operand, ufunc.name);
  }
}

const Loop& choose_loop(Loops& loops, std::span<const Operand> operands,
                        const CallOptions& options) {
  if (given(options.signature)) {
    return loops.find_matching(operands, options.signature, options.casting);
  }
  const bool plain = !options.dtype && options.casting == Casting::same_kind;
  return plain ? loops.find(operands)
               : loops.find(operands, options.dtype, options.casting);
}

Order requested_order(MemoryOrder order, std::span<const Operand> operands,
                      size_t ndim) {
  const auto is_fortran = [](const Operand& operand) {
    return operand.is_weak() ||
           operand.array().layout().is_f_contiguous(operand.array().dtype().itemsize());
  };
  const bool fortran = order == MemoryOrder::fortran ||
                       (order == MemoryOrder::any &&
                        std::all_of(operands.begin(), operands.end(), is_fortran));
  return fortran ? f_order(ndim) : c_order(ndim);
}

/// The `out` of one result, if it has one.
std::optional<Destination> destination_of(const Ufunc& ufunc, const Loop& loop,
                                          const CallOptions& options, size_t result) {
  if (!given(options.out[result])) return std::nullopt;
  Destination destination(options.out[result], ufunc.name);
  destination.check_cast(loop[ufunc.nin + result], options.casting);
  return destination;
}

/// Writes one result to its `out`, or makes an array of it.
nb::object deliver(const Ufunc& ufunc, Value result, std::span<const Operand> operands,
                   const CallOptions& options, const std::optional<Destination>& out,
                   nb::handle mask) {
  if (out) {
    if (ufunc.rule == Rule::matmul && result.shape() != out->shape()) {
      fail<ValueError>("matmul: the product has shape {}, but the output has shape {}.",
                       result.shape(), out->shape());
    }
    out->store(std::move(result), options.casting, mask);
    return nb::borrow(out->object());
  }
  // NumPy leaves the other elements uninitialised, and zero is as good as any value.
  if (mask.is_valid()) {
    result = map("where"_op, array_of(mask).read(), result, constant(result.dtype, 0));
  }
  if (options.order != MemoryOrder::keep) {
    result = arrange(result, requested_order(options.order, operands, result.ndim()));
  }
  return options.keep_arrays ? new_array(std::move(result))
                             : new_result(std::move(result));
}

}  // namespace

nb::object apply(Ufunc& ufunc, std::span<Operand> operands) {
  if (ufunc.nout() != 1) return apply(ufunc, operands, {});
  CommonDevice device(ufunc.name);
  for (const Operand& operand : operands) device.include(operand.object());
  settle_integers(ufunc, operands);
  return new_result(compute(ufunc, ufunc.ops[0], ufunc.loops.find(operands), operands));
}

nb::object apply(Ufunc& ufunc, std::span<Operand> operands,
                 const CallOptions& options) {
  CommonDevice device(ufunc.name);
  for (const Operand& operand : operands) device.include(operand.object());
  for (const nb::handle other : {options.out[0], options.out[1], options.where})
    device.include(other);
  settle_integers(ufunc, operands);
  // A lone number has no partner to take a dtype from, so casting rules bind it.
  if (ufunc.nin == 1 && operands[0].is_weak()) make_strong(operands[0], ufunc.name);
  const Loop& loop = choose_loop(ufunc.loops, operands, options);
  const nb::object mask = mask_from(options.where, ufunc.name);
  // As in NumPy, a wrong dtype is reported before a wrong shape, and before any write.
  const auto first_out = destination_of(ufunc, loop, options, 0);
  const auto second_out = destination_of(ufunc, loop, options, 1);

  Value first = compute(ufunc, ufunc.ops[0], loop, operands, mask);
  if (ufunc.nout() == 1) {
    return deliver(ufunc, std::move(first), operands, options, first_out, mask);
  }
  // As an Array, it has read any shared memory before the first result is written.
  const Array second(compute(ufunc, ufunc.ops[1], loop, operands, mask));
  const nb::object head =
      deliver(ufunc, std::move(first), operands, options, first_out, mask);
  return nb::make_tuple(
      head, deliver(ufunc, second.read(), operands, options, second_out, mask));
}

Value combine(const Ufunc& ufunc, const Value& a, const Value& b) {
  const Value values[] = {a, b};
  return compute_binary(ufunc, ufunc.ops[0], values, {});
}

nb::object mask_from(nb::handle where, std::string_view caller) {
  if (!given(where) || where.is(Py_True)) return {};
  nb::object mask = operand_array(where, caller, Type::boolean);
  if (array_of(mask).dtype() != Type::boolean) {
    fail<TypeError>("{}: where must be boolean, not {}. Compare it with zero first.",
                    caller, array_of(mask).dtype());
  }
  return mask;
}

Destination::Destination(nb::handle out, std::string_view caller)
    : out_(out), caller_(caller) {
  if (is_array(out)) {
    require_writeable(array_object(out), caller);
    dtype_ = array_of(out).dtype();
    shape_ = array_of(out).shape();
    return;
  }
  if (!is_instance(out, numpy.ndarray)) {
    fail<TypeError>("{}: out must be an array, not {}.", caller, class_name(out));
  }
  const NumPyArray array(out, caller);
  if (array.read_only()) {
    fail<ValueError>("{}: the destination is read-only. Write to a .copy() of it.",
                     caller);
  }
  dtype_ = array.dtype();
  shape_ = array.layout().shape;
}

void Destination::check_cast(DType result, Casting casting) const {
  if (result == dtype_ || can_cast(result, dtype_, casting)) return;
  fail<TypeError>(
      "{}: cannot store a {} result in a {} array. Assign to a new name, or convert "
      "the target first with .astype(cx.{}).",
      caller_, result, dtype_, result);
}

void Destination::store(Value result, Casting casting, nb::handle mask) const {
  check_cast(result.dtype, casting);
  const auto check_fits = [&](const Layout& layout, std::string_view what) {
    if (layout.shape != shape_ && !layout.broadcast(shape_)) {
      fail<ValueError>(
          "{}: the {} has shape {}, which does not broadcast to the output's shape {}. "
          "Assign to a new name instead.",
          caller_, what, layout.shape, shape_);
    }
  };
  check_fits(result.layout, "result");
  if (mask.is_valid()) check_fits(array_of(mask).layout(), "mask");
  if (result.dtype != dtype_) result = convert(std::move(result), dtype_);

  if (is_array(out_)) {
    const Array& target = array_of(out_);
    if (mask.is_valid())
      return target.write_where(array_of(mask).read(), std::move(result));
    return target.write(std::move(result));
  }
  write_to_numpy(out_, count(shape_), std::move(result),
                 mask.is_valid() ? std::optional(array_of(mask).read()) : std::nullopt);
}

}  // namespace cx::python
