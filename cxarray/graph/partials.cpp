#include "cxarray/graph/partials.h"

#include <bit>
#include <map>
#include <numbers>
#include <vector>

#include "cxarray/core/element.h"
#include "cxarray/core/error.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/reduction.h"
#include "cxarray/graph/sources.h"
#include "cxarray/ops/elementwise.h"

namespace cx {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

/// A value in its compute type, or a number, with which a rule reads as a formula.
struct Term : Value {
  Term(const Value& value) : Value(cast(value, value.dtype.compute())) {}
  Term(double number) : Value(constant(Type::float64, number)) {}

  [[nodiscard]] Type type() const { return dtype.storage(); }
  [[nodiscard]] bool is_real() const { return !is_complex(type()); }
};

/// Applies a row, and promotes. The operands of an op have one precision, so a wider
/// term is a number from a formula, and yields.
template <Op op>
Term call(const auto&... arguments) {
  std::vector<Value> terms{Term(arguments)...};
  Type loop = Type::float64;
  bool complex = false;
  for (const Value& term : terms) {
    if (real_of(term.dtype.storage()) == Type::float32) loop = Type::float32;
    complex |= is_complex(term.dtype.storage());
  }
  if (complex) loop = complex_of(loop);
  for (size_t i = 0; i < terms.size(); ++i) {
    terms[i] = cast(terms[i], type_in(info(op).operands[i], loop));
  }
  return map(op, terms);
}

Term complex(const Term& re, const Term& im) { return call<"make_complex"_op>(re, im); }
Term rint(const Term& x) { return call<"rint"_op>(x); }
Term sign(const Term& x) { return call<"sign"_op>(x); }
Term sqrt(const Term& x) { return call<"sqrt"_op>(x); }
Term square(const Term& x) { return call<"square"_op>(x); }
Term is_zero(const Term& x) { return call<"equal"_op>(x, 0); }
Term where(const Term& mask, const Term& x, const Term& y) {
  return call<"where"_op>(mask, x, y);
}

// A real term has no imaginary part, rather than one of +0. That keeps the side of a
// branch cut in a sum, and keeps inf * 0 out of a product.

Term operator+(const Term& x, const Term& y) {
  if (x.is_real() == y.is_real()) return call<"add"_op>(x, y);
  return x.is_real() ? complex(x + real_part(y), imag_part(y)) : y + x;
}
Term operator*(const Term& x, const Term& y) {
  if (x.type() == Type::boolean) return where(x, y, 0);
  if (is_constant(x, 1)) return y;
  if (is_constant(x, -1)) return call<"negative"_op>(y);
  if (x.is_real() == y.is_real()) return call<"multiply"_op>(x, y);
  return x.is_real() ? complex(x * real_part(y), x * imag_part(y)) : y * x;
}
Term operator-(const Term& x) { return call<"negative"_op>(x); }
Term operator-(const Term& x, const Term& y) { return x + -y; }
Term operator/(const Term& x, const Term& y) { return call<"divide"_op>(x, y); }

Term times_i(const Term& z) { return complex(-imag_part(z), real_part(z)); }

/// 1 in place of 0, for a formula that is singular there.
Term nonzero(const Term& x) { return where(is_zero(x), 1, x); }

/// `1 / x`, or 0 at 0.
Term inverse(const Term& x) { return where(is_zero(x), 0, 1 / nonzero(x)); }

/// 1 where `x` is the element that an op chose as `y`, and 0 elsewhere.
Term chosen(const Term& x, const Term& y) {
  const Value equal = call<"equal"_op>(x, y);
  const Value both_nan = map("logical_and"_op, map("isnan"_op, x), map("isnan"_op, y));
  return cast(map("logical_or"_op, equal, both_nan), real_of(y.type()));
}

/// For an op that chooses one of its operands. Those that tie share equally.
Term share(std::span<const Value> operands, size_t i, const Term& y) {
  Term ties = chosen(operands[0], y);
  for (const Value& operand : operands.subspan(1)) ties = ties + chosen(operand, y);
  return chosen(operands[i], y) / ties;
}

/// The slope of `y = x ** w` in `x`, or else in `w`. It is 0 for `x ** 0` and `0 ** w`.
Term power_slope(bool in_x, const Term& x, const Term& w, const Term& y) {
  if (!in_x) return y * call<"log"_op>(nonzero(x));
  // An exponent that is traced must stay itself wherever the formula allows.
  const Term exponent =
      w.node->identity == 0 ? nonzero(w) : where(is_zero(x), nonzero(w), w);
  return w * call<"power"_op>(x, exponent - 1);
}

/// `x` or `-x`, whichever has no positive real part.
Term leftward(const Term& x) { return where(call<"less"_op>(real_part(x), 0), x, -x); }

/// `1 / cosh(x) ** 2`, with no overflow in between.
Term sech_squared(const Term& x) {
  const Term decay = call<"exp"_op>(2 * leftward(x));
  return 4 * decay / square(1 + decay);
}

/// The share of `own` in a sum of the exponentials of two logarithms.
template <Op exp>
Term share_of_sum(const Term& own, const Term& other) {
  const Term tie =
      map("logical_and"_op, call<"equal"_op>(own, other), map("isinf"_op, own));
  const Term lead = where(tie, 0, own) - where(tie, 0, other);
  const Term decay = call<exp>(leftward(lead));
  return where(call<"less"_op>(lead, 0), decay, 1) / (1 + decay);
}

/// True at index 0 of the axis that an ordered reduction runs along.
Term is_first(const Term& x, AxisSet axes) {
  if (axes == 0) return constant(Type::boolean, 1);
  const size_t axis = std::countr_zero(axes);
  Value positions = iota(x.shape()[axis], x.device);
  while (positions.ndim() < x.ndim() - axis) positions = with_axis(positions, 1);
  return map("equal"_op, positions, constant(Type::int64, 0));
}

/// `side / (x^2 + w^2)`, with no overflow in between, and 0 at the origin.
Term over_radius2(const Term& side, const Term& x, const Term& w) {
  const Term radius = nonzero(call<"hypot"_op>(x, w));
  return side / radius / radius;
}

/// Also serves any function of a real operand.
Partial holomorphic(const Term& a) { return {.a = a}; }
Partial antiholomorphic(const Term& b) { return {.b = b}; }
Partial real_valued(const Term& b) { return {.b = b, .is_real = true}; }
/// Constant between its jumps.
Partial stepwise() { return {}; }

/// For `y = z / abs(z)`. It is taken as constant at 0.
Partial direction(const Term& z, const Term& y) {
  const Term a = 0.5 * inverse(call<"absolute"_op>(z));
  return {a, -a * square(y)};
}

}  // namespace

Partial map_partial(Op op, std::span<const Value> operands, const Value& result,
                    size_t i) {
  // The op is y = f(x) or y = f(x, w, ...). `own` is operand i, and `other` is its
  // partner among the first two.
  const bool first = i == 0;
  const Term x = operands[0];
  const Term w = operands[operands.size() > 1];
  const Term y = result;
  const Term& own = first ? x : w;
  const Term& other = first ? w : x;
  const Term one = constant(real_of(y.type()), 1);

  // clang-format off
  switch (op) {
    case "copy"_op:
    case "positive"_op:
    case "modf_fraction"_op:
    case "add"_op:          return holomorphic(one);
    case "subtract"_op:     return holomorphic(first ? one : -one);
    case "negative"_op:     return holomorphic(-one);
    case "multiply"_op:     return holomorphic(other);
    case "fma"_op:
    case "multiply_add"_op: return holomorphic(i == 2 ? one : other);
    case "divide_real"_op:
    case "divide"_op:       return holomorphic((first ? one : -y) / w);
    case "reciprocal"_op:   return holomorphic(-square(y));
    case "remainder"_op:
    case "fmod"_op:         return holomorphic(first ? one : rint((y - x) / w));
    case "radians"_op:
    case "deg2rad"_op:      return holomorphic(pi / 180);
    case "degrees"_op:
    case "rad2deg"_op:      return holomorphic(180 / pi);
    case "ldexp"_op:        return holomorphic(call<"ldexp"_op>(one, w));
    case "frexp_mantissa"_op: return holomorphic(where(is_zero(x), 1, y / x));

    case "conjugate"_op:    return antiholomorphic(one);
    case "make_complex"_op: return holomorphic(first ? one : complex(0, one));
    case "fabs"_op:
    case "absolute"_op:     return real_valued(0.5 * sign(x));
    case "abs2"_op:         return real_valued(x);
    case "angle"_op:        return real_valued(times_i(0.5 * inverse(conjugated(x))));
    case "sign"_op:         return x.is_real() ? stepwise() : direction(x, y);
    case "copysign"_op:     return first ? holomorphic(sign(x) * sign(y)) : stepwise();

    case "where"_op:        return holomorphic(i == 1 ? x : is_zero(x));
    case "maximum"_op:
    case "minimum"_op:
    case "fmax"_op:
    case "fmin"_op:
    case "clip"_op:         return holomorphic(share(operands, i, y));
    case "heaviside"_op:    return first ? stepwise() : holomorphic(is_zero(x));
    case "floor_divide"_op:
    case "rint"_op:
    case "floor"_op:
    case "ceil"_op:
    case "trunc"_op:
    case "spacing"_op:      return stepwise();

    case "square"_op:       return holomorphic(2 * x);
    case "sqrt"_op:         return holomorphic(0.5 / y);
    case "cbrt"_op:         return holomorphic(1 / (3 * square(y)));
    case "hypot"_op:        return holomorphic(own / nonzero(y));
    case "float_power"_op:
    case "power"_op:        return holomorphic(power_slope(first, x, w, y));
    case "exp"_op:          return holomorphic(y);
    case "exp2"_op:         return holomorphic(ln2 * y);
    // Not y + 1, which cancels for very negative x.
    case "expm1"_op:        return holomorphic(call<"exp"_op>(x));
    case "log"_op:          return holomorphic(1 / x);
    case "log2"_op:         return holomorphic(1 / ln2 / x);
    case "log10"_op:        return holomorphic(1 / ln10 / x);
    case "log1p"_op:        return holomorphic(1 / (1 + x));
    // Not exp(own - y), which magnifies the rounding of a large y.
    case "logaddexp"_op:    return holomorphic(share_of_sum<"exp"_op>(own, other));
    case "logaddexp2"_op:   return holomorphic(share_of_sum<"exp2"_op>(own, other));

    case "cis"_op:          return holomorphic(times_i(y));
    case "sin"_op:          return holomorphic(call<"cos"_op>(x));
    case "cos"_op:          return holomorphic(-call<"sin"_op>(x));
    case "sinh"_op:         return holomorphic(call<"cosh"_op>(x));
    case "cosh"_op:         return holomorphic(call<"sinh"_op>(x));
    // Not 1 + y^2 and 1 - y^2, which cancel where y saturates.
    case "tan"_op:          return holomorphic(x.is_real() ? square(1 / call<"cos"_op>(x))
                                                           : sech_squared(times_i(x)));
    case "tanh"_op:         return holomorphic(sech_squared(x));
    // A product of two roots has the function's own branch cuts, and cannot overflow.
    case "arcsin"_op:       return holomorphic(1 / (sqrt(1 - x) * sqrt(1 + x)));
    case "arccos"_op:       return holomorphic(-1 / (sqrt(1 - x) * sqrt(1 + x)));
    case "arccosh"_op:      return holomorphic(1 / (sqrt(x - 1) * sqrt(x + 1)));
    case "arcsinh"_op:      return holomorphic(1 / call<"cosh"_op>(y));
    case "arctan"_op:       return holomorphic(1 / (1 + square(x)));
    case "arctanh"_op:      return holomorphic(1 / ((1 - x) * (1 + x)));
    case "arctan2"_op:      return holomorphic(over_radius2(first ? w : -x, x, w));
    default:                break;
  }
  // clang-format on
  fail<TypeError>("{} has no derivative. Use cx.stop_gradient on its operands.",
                  info(op).name);
}

Needs map_needs(Op op, std::span<const Value> operands, const Value& result, size_t i) {
  static auto& known = *new std::map<std::tuple<Op, size_t, Type>, Needs>;
  const std::tuple key(op, i, operands[i].dtype.compute());
  if (const auto found = known.find(key); found != known.end()) return found->second;

  // The formula itself tells, when it is given stand-ins too large to compute at once.
  const Recording unheard;
  const auto stand_in = [](const Value& value) {
    return uninitialized(value.dtype.compute(), {2 * kMaxTinyElements}, c_order(1));
  };
  std::vector<Value> values;
  for (const Value& operand : operands) values.push_back(stand_in(operand));
  const Value y = stand_in(result);
  Needs needs;
  try {
    const Partial partial = map_partial(op, values, y, i);
    const auto is_used = [](const Value& value) {
      return value.node->readers != 0 || value.node->handles > 1;
    };
    for (size_t j = 0; j < values.size(); ++j)
      needs.operands |= is_used(values[j]) << j;
    needs.result = is_used(y);
  } catch (const TypeError&) {
    // It is raised again if a cotangent gets this far.
  }
  return known[key] = needs;
}

Partial reduce_partial(Op op, const Value& operand, const Value& result, AxisSet axes) {
  const Term x = operand;
  const auto total = [&](const Value& each) {
    return reduce("add"_op, each, axes, true);
  };
  switch (op) {
    case "add"_op:
      return holomorphic(1);
    case "multiply"_op: {
      // The product of the other elements. It is not result / x where x is zero. A
      // lone zero among them stays a factor, for the sake of the second derivative.
      const Term zero = is_zero(x);
      const Value counts = cast(zero, Type::int64);
      const Term others =
          cast(map("subtract"_op, total(counts), counts), real_of(x.type()));
      const Term zeros = where(zero, x, 0);
      const Term lone = where(call<"equal"_op>(others, 1), total(zeros) - zeros, 0);
      const Term factors = nonzero(x);
      const Term rest = reduce(op, factors, axes, true) / factors;
      return holomorphic(where(is_zero(others), rest, lone * rest));
    }
    case "subtract"_op: {
      const Term one = constant(real_of(x.type()), 1);
      return holomorphic(where(is_first(x, axes), one, -one));
    }
    case "divide"_op: {
      const Term first = is_first(x, axes);
      const Term divisors = where(first, 1, x);
      return holomorphic(
          where(first, reduce(op, divisors, axes, true), -Term(result) / divisors));
    }
    case "hypot"_op:
      return holomorphic(x / nonzero(result));
    case "logaddexp"_op:
      return holomorphic(call<"exp"_op>(x - result));
    case "logaddexp2"_op:
      return holomorphic(call<"exp2"_op>(x - result));
    case "maximum"_op:
    case "minimum"_op:
    case "fmax"_op:
    case "fmin"_op: {
      const Term ties = chosen(x, result);
      return holomorphic(ties / total(ties));
    }
    default:
      fail<TypeError>(
          "{}.reduce has no derivative. Write it with elementwise ops and sum, "
          "prod, max or min, or use cx.stop_gradient.",
          info(op).name);
  }
}

std::optional<Value> pull_back(const Partial& partial, const Value& g) {
  const auto& [a, b, is_real] = partial;
  if (is_real) return *b * (Term(g) + g);
  if (a && b) return conjugated(*a) * g + *b * conjugated(g);
  if (a) return conjugated(*a) * g;
  if (b) return *b * conjugated(g);
  return std::nullopt;
}

std::optional<Value> push_forward(const Partial& partial, const Value& v) {
  const auto& [a, b, is_real] = partial;
  if (is_real) return 2 * Term(real_part(conjugated(*b) * v));
  if (a && b) return *a * v + *b * conjugated(v);
  if (a) return *a * v;
  if (b) return *b * conjugated(v);
  return std::nullopt;
}

bool is_constant(const Value& value, double number) {
  Node& node = *value.node;
  if (!node.is_scalar() || node.identity != 0 || value.ndim() != 0 ||
      value.dtype != node.type)
    return false;
  if (node.type == Type::float32) return read_element<float>(node.data()) == number;
  return node.type == Type::float64 && read_element<double>(node.data()) == number;
}

Value conjugated(const Value& value) {
  return is_complex(value.dtype.compute()) ? map("conjugate"_op, value) : value;
}

}  // namespace cx
