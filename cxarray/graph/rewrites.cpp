#include "cxarray/graph/rewrites.h"

#include <cmath>
#include <cstring>

#include "cxarray/graph/elementwise.h"

namespace cx {
namespace {

/// Part 0 or 1 of a floating or complex scalar.
double scalar_part(const Node& node, int part) {
  if (real_of(node.type) == Type::float32) {
    float parts[2];
    std::memcpy(parts, node.immediate, sizeof parts);
    return parts[part];
  }
  double parts[2];
  std::memcpy(parts, node.immediate, sizeof parts);
  return parts[part];
}

Purity purity_of(const Value& value) {
  if (!shows_elements(value)) return Purity::mixed;
  const Node& node = *value.node;
  if (!node.is_scalar()) return node.purity;
  const double imag = scalar_part(node, 1);
  if (imag == 0 && !std::signbit(imag)) return Purity::real;
  return scalar_part(node, 0) == 0 ? Purity::imaginary : Purity::mixed;
}

/// `abs(z) ** 2`, without the square root.
std::optional<Value> square_of_absolute(const Value& base) {
  const Node& absolute = *base.node;
  if (!absolute.is_pending() || absolute.kind != Kind::map ||
      absolute.op != "absolute"_op || !is_complex(absolute.edges[0].type) ||
      !shows_elements(base)) {
    return std::nullopt;
  }
  const Value z = input_of(absolute, 0, base.device);
  const Order same_order = c_order(z.ndim());
  const Value squares =
      build({"abs2"_op, z.dtype.storage(), absolute.type}, {&z, 1}, &same_order);
  const Strides* strides = &base.layout.strides;
  return arrange(squares.view(base.layout), result_order(base.shape(), {&strides, 1}));
}

std::optional<Value> small_power(const Value& base, const Value& exponent) {
  if (!is_float(base.dtype.storage()) || !exponent.node->is_scalar() ||
      !shows_elements(exponent) || exponent.size() != 1 ||
      exponent.ndim() > base.ndim() ||
      (exponent.device != Device::automatic && exponent.device != base.device)) {
    return std::nullopt;
  }
  const double power = scalar_part(*exponent.node, 0);
  if (power == -1) return map("reciprocal"_op, base);
  if (power == 0.5) return map("sqrt"_op, base);
  if (power == 1) return map("positive"_op, base);
  if (power == 2) return map("square"_op, base);
  if (power == 3) return map("multiply"_op, map("multiply"_op, base, base), base);
  if (power == 4) return map("square"_op, map("multiply"_op, base, base));
  return std::nullopt;
}

}  // namespace

bool shows_elements(const Value& value) {
  int64_t bits = value.layout.offset;
  for (const int64_t stride : value.layout.strides) bits |= stride;
  return value.dtype == value.node->type && (bits & (value.dtype.itemsize() - 1)) == 0;
}

Purity purity_of(const Elementwise& step, std::span<const Value> operands) {
  if (step.is_cast) {
    return is_complex(step.loop) ? purity_of(operands[0]) : Purity::real;
  }
  const auto is = [&](size_t i, Purity purity) {
    return purity_of(operands[i]) == purity;
  };
  bool imaginary = false;
  switch (step.op) {
    case "copy"_op:
      return purity_of(operands[0]);
    case "negative"_op:
    case "conjugate"_op:
    case "divide_real"_op:
      imaginary = is(0, Purity::imaginary);
      break;
    case "add"_op:
    case "subtract"_op:
      imaginary = is(0, Purity::imaginary) && is(1, Purity::imaginary);
      break;
    case "multiply"_op:
      imaginary = (is(0, Purity::imaginary) && is(1, Purity::real)) ||
                  (is(0, Purity::real) && is(1, Purity::imaginary));
      break;
    default:
      break;
  }
  return imaginary ? Purity::imaginary : Purity::mixed;
}

std::optional<Value> rewrite(Op op, std::span<const Value> operands) {
  const Value& first = operands[0];
  const bool complex = is_complex(first.dtype.storage());
  switch (op) {
    case "exp"_op:
      if (!complex || purity_of(first) != Purity::imaginary) break;
      return map("cis"_op, imag_part(first));
    case "divide"_op: {
      if (!complex || purity_of(operands[1]) != Purity::real) break;
      // The error for shapes that do not fit should name the user's op.
      Shape shape = first.shape();
      if (!broadcast_with(shape, operands[1].shape())) break;
      return map("divide_real"_op, first, real_part(operands[1]));
    }
    case "power"_op:
      return small_power(first, operands[1]);
    case "square"_op:
      return square_of_absolute(first);
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace cx
