// Rows for arithmetic and rounding. See cxarray/ops/table.h.
// clang-format off

CX_BINARY(add, {
    .name = "add",
    .doc = "Compute ``x1 + x2``.",
    .types = Types::all,
    .max_ulp = 0.5,
    .complex_ulp = 1,
    .reorderable = true,
})
CX_BINARY(subtract, {
    .name = "subtract",
    .doc = "Compute ``x1 - x2``.",
    .types = Types::number,
    .max_ulp = 0.5,
    .complex_ulp = 1,
})
CX_BINARY(multiply, {
    .name = "multiply",
    .doc = "Compute ``x1 * x2``.",
    .types = Types::all,
    .max_ulp = 0.5,
    .complex_ulp = 2.5,
    .reorderable = true,
})
CX_BINARY(divide, {
    .name = "divide",
    .doc = "Compute ``x1 / x2``.",
    .types = Types::inexact,
    .cost = Cost::divide,
    .max_ulp = 0.5,
    .complex_ulp = 6,
})
CX_UNARY(negative, {
    .name = "negative",
    .doc = "Compute ``-x``.",
    .types = Types::number,
})
CX_UNARY(copy, {
    .name = "positive",
    .doc = "Compute ``+x``.",
    .types = Types::number,
    .cost = Cost::free,
})
CX_UNARY(conjugate, {
    .name = "conjugate",
    .doc = "Negate the imaginary part.",
    .types = Types::number,
})
CX_UNARY(absolute, {
    .name = "absolute",
    .doc = "Compute the magnitude, with no overflow in between.",
    .types = Types::all,
    .result = Role::real,
    .complex_ulp = 2,
})
CX_UNARY(absolute, {
    .name = "fabs",
    .doc = "Compute the magnitude of a real number.",
    .types = Types::floating,
})
CX_UNARY(sign, {
    .name = "sign",
    .doc = "Compute ``x / abs(x)``, or 0 where ``x`` is 0.",
    .types = Types::number,
    .complex_ulp = 4,
})
CX_UNARY(square, {
    .name = "square",
    .doc = "Compute ``x * x``.",
    .types = Types::number,
    .max_ulp = 0.5,
    .complex_ulp = 2.5,
})
CX_UNARY(reciprocal, {
    .name = "reciprocal",
    .doc = "Compute ``1 / x``, truncated for integers.",
    .types = Types::number,
    .cost = Cost::divide,
    .max_ulp = 0.5,
    .complex_ulp = 5,
})
CX_UNARY(sqrt, {
    .name = "sqrt",
    .doc = "Compute the square root whose real part is not negative.",
    .types = Types::inexact,
    .cost = Cost::divide,
    .max_ulp = 0.5,
    .complex_ulp = 3,
})
CX_BINARY(floor_divide, {
    .name = "floor_divide",
    .doc = "Compute ``x1 // x2``. An integer divided by zero is 0.",
    .types = Types::real,
    .cost = Cost::transcendental,
})
CX_BINARY(remainder, {
    .name = "remainder",
    .doc = "Compute ``x1 % x2``, which has the sign of ``x2``.",
    .types = Types::real,
    .cost = Cost::transcendental,
    .max_ulp = 0.5,
})
CX_BINARY(fmod, {
    .name = "fmod",
    .doc = "Compute the remainder that has the sign of ``x1``.",
    .types = Types::real,
    .cost = Cost::transcendental,
})
CX_BINARY(gcd, {
    .name = "gcd",
    .doc = "Compute the greatest common divisor.",
    .types = Types::integer,
    .cost = Cost::slow,
})
CX_BINARY(lcm, {
    .name = "lcm",
    .doc = "Compute the least common multiple.",
    .types = Types::integer,
    .cost = Cost::slow,
})
CX_BINARY(maximum, {
    .name = "maximum",
    .doc = "Take the larger operand, or NaN if either is NaN.",
    .types = Types::all,
    .reorderable = true,
})
CX_BINARY(minimum, {
    .name = "minimum",
    .doc = "Take the smaller operand, or NaN if either is NaN.",
    .types = Types::all,
    .reorderable = true,
})
CX_BINARY(fmax, {
    .name = "fmax",
    .doc = "Take the larger operand, ignoring a NaN.",
    .types = Types::all,
    .reorderable = true,
})
CX_BINARY(fmin, {
    .name = "fmin",
    .doc = "Take the smaller operand, ignoring a NaN.",
    .types = Types::all,
    .reorderable = true,
})
CX_BINARY(heaviside, {
    .name = "heaviside",
    .doc = "Give 0 where ``x1 < 0``, ``x2`` where it is 0, and 1 above.",
    .types = Types::floating,
})
CX_UNARY(deg2rad, {
    .name = "deg2rad",
    .doc = "Convert degrees to radians.",
    .types = Types::floating,
    .max_ulp = 2,
})
CX_UNARY(deg2rad, {
    .name = "radians",
    .doc = "Convert degrees to radians.",
    .types = Types::floating,
    .max_ulp = 2,
})
CX_UNARY(rad2deg, {
    .name = "rad2deg",
    .doc = "Convert radians to degrees.",
    .types = Types::floating,
    .max_ulp = 2,
})
CX_UNARY(rad2deg, {
    .name = "degrees",
    .doc = "Convert radians to degrees.",
    .types = Types::floating,
    .max_ulp = 2,
})

// Rounding and the floating-point format.

CX_UNARY(rint, {
    .name = "rint",
    .doc = "Round to the nearest integer, and a tie to the even one.",
    .types = Types::inexact,
})
CX_UNARY(floor, {
    .name = "floor",
    .doc = "Round down to an integer.",
    .types = Types::boolean | Types::real,
})
CX_UNARY(ceil, {
    .name = "ceil",
    .doc = "Round up to an integer.",
    .types = Types::boolean | Types::real,
})
CX_UNARY(trunc, {
    .name = "trunc",
    .doc = "Round toward zero to an integer.",
    .types = Types::boolean | Types::real,
})
CX_UNARY(signbit, {
    .name = "signbit",
    .doc = "Test whether the sign bit is set.",
    .types = Types::floating,
    .result = Role::boolean,
})
CX_BINARY(copysign, {
    .name = "copysign",
    .doc = "Give the magnitude of ``x1`` the sign of ``x2``.",
    .types = Types::floating,
})
CX_BINARY(nextafter, {
    .name = "nextafter",
    .doc = "Step from ``x1`` to its neighbour in the direction of ``x2``.",
    .types = Types::floating,
})
CX_UNARY(spacing, {
    .name = "spacing",
    .doc = "Compute the step from ``x`` to its neighbour further from zero.",
    .types = Types::floating,
})
CX_BINARY(ldexp, {
    .name = "ldexp",
    .doc = "Compute ``x1 * 2**x2``.",
    .types = Types::floating,
    .operands = {Role::same, Role::int32},
    .cost = Cost::divide,
    .max_ulp = 0.5,
})
