// Rows for powers, logarithms and trigonometry. See cxarray/ops/table.h.
// clang-format off

CX_UNARY(exp, {
    .name = "exp",
    .doc = "Compute ``e**x``.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 1.5,
    .complex_ulp = 4,
})
CX_UNARY(exp2, {
    .name = "exp2",
    .doc = "Compute ``2**x``.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 1.5,
    .complex_ulp = 4,
})
CX_UNARY(expm1, {
    .name = "expm1",
    .doc = "Compute ``exp(x) - 1``, accurately for small ``x``.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 1.5,
    .complex_ulp = 5,
})
CX_UNARY(log, {
    .name = "log",
    .doc = "Compute the natural logarithm.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 1,
    .complex_ulp = 4,
})
CX_UNARY(log2, {
    .name = "log2",
    .doc = "Compute the logarithm to base 2.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2.5,
    .complex_ulp = 4,
})
CX_UNARY(log10, {
    .name = "log10",
    .doc = "Compute the logarithm to base 10.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2.5,
    .complex_ulp = 4,
})
CX_UNARY(log1p, {
    .name = "log1p",
    .doc = "Compute ``log(1 + x)``, accurately for small ``x``.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 1.5,
    .complex_ulp = 4,
})
CX_BINARY(logaddexp, {
    .name = "logaddexp",
    .doc = "Compute ``log(exp(x1) + exp(x2))``, with no overflow in between.",
    .types = Types::floating,
    .cost = Cost::transcendental,
    .max_ulp = 4,
    .cancels = true,
})
CX_BINARY(logaddexp2, {
    .name = "logaddexp2",
    .doc = "Compute ``log2(2**x1 + 2**x2)``, with no overflow in between.",
    .types = Types::floating,
    .cost = Cost::transcendental,
    .max_ulp = 4,
    .cancels = true,
})
CX_BINARY(any_power, {
    .name = "power",
    .doc = "Compute ``x1 ** x2``. For complex operands, the error "
           "bound grows by the factor ``max(1, abs(x2), abs(x2 * log(x1)))``.",
    .types = Types::number,
    .cost = Cost::slow,
    .max_ulp = 1,
    .complex_ulp = 8,
})
CX_BINARY(any_power, {
    .name = "float_power",
    .doc = "Compute ``x1 ** x2`` in double precision, to the bound of `power`.",
    .types = only(Type::float64) | only(Type::complex128),
    .cost = Cost::slow,
    .max_ulp = 1,
    .complex_ulp = 8,
})
CX_UNARY(cbrt, {
    .name = "cbrt",
    .doc = "Compute the real cube root.",
    .types = Types::floating,
    .cost = Cost::transcendental,
    .max_ulp = 1,
})
CX_BINARY(hypot, {
    .name = "hypot",
    .doc = "Compute ``sqrt(x1**2 + x2**2)``, with no overflow in between.",
    .types = Types::floating,
    .cost = Cost::divide,
    .max_ulp = 1.5,
})
CX_UNARY(sin, {
    .name = "sin",
    .doc = "Compute the sine of an angle in radians.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2,
    .complex_ulp = 5,
})
CX_UNARY(cos, {
    .name = "cos",
    .doc = "Compute the cosine of an angle in radians.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2,
    .complex_ulp = 5,
})
CX_UNARY(tan, {
    .name = "tan",
    .doc = "Compute the tangent of an angle in radians.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 3.5,
    .complex_ulp = 7,
})
CX_UNARY(arcsin, {
    .name = "arcsin",
    .doc = "Compute the inverse sine, in radians.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 1.5,
    .complex_ulp = 6,
})
CX_UNARY(arccos, {
    .name = "arccos",
    .doc = "Compute the inverse cosine, in radians.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 1.5,
    .complex_ulp = 6,
})
CX_UNARY(arctan, {
    .name = "arctan",
    .doc = "Compute the inverse tangent, in radians.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2,
    .complex_ulp = 5,
})
CX_BINARY(arctan2, {
    .name = "arctan2",
    .doc = "Compute the angle of the point ``(x2, x1)``, from -pi to pi.",
    .types = Types::floating,
    .cost = Cost::transcendental,
    .max_ulp = 2,
})
CX_UNARY(sinh, {
    .name = "sinh",
    .doc = "Compute the hyperbolic sine.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2,
    .complex_ulp = 5,
})
CX_UNARY(cosh, {
    .name = "cosh",
    .doc = "Compute the hyperbolic cosine.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2,
    .complex_ulp = 5,
})
CX_UNARY(tanh, {
    .name = "tanh",
    .doc = "Compute the hyperbolic tangent.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2,
    .complex_ulp = 7,
})
CX_UNARY(arcsinh, {
    .name = "arcsinh",
    .doc = "Compute the inverse hyperbolic sine.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2.5,
    .complex_ulp = 6,
})
CX_UNARY(arccosh, {
    .name = "arccosh",
    .doc = "Compute the inverse hyperbolic cosine.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2.5,
    .complex_ulp = 6,
})
CX_UNARY(arctanh, {
    .name = "arctanh",
    .doc = "Compute the inverse hyperbolic tangent.",
    .types = Types::inexact,
    .cost = Cost::transcendental,
    .max_ulp = 2.5,
    .complex_ulp = 5,
})
