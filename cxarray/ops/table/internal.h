// Rows that are not NumPy ufuncs. See cxarray/ops/table.h.
// clang-format off

CX_UNARY(copy, {
    .name = "copy",
    .doc = "Give ``x`` unchanged.",
    .types = Types::all,
    .cost = Cost::free,
    .ufunc = false,
})
CX_TERNARY(where, {
    .name = "where",
    .doc = "Take ``x2`` where ``x1`` is true, and ``x3`` elsewhere.",
    .types = Types::all,
    .operands = {Role::boolean, Role::same, Role::same},
    .ufunc = false,
})
CX_TERNARY(clip, {
    .name = "clip",
    .doc = "Limit ``x1`` to between ``x2`` and ``x3``. A NaN in any of them wins.",
    .types = Types::all,
    .ufunc = false,
})
CX_TERNARY(multiply_add, {
    .name = "multiply_add",
    .doc = "Compute ``x1 * x2 + x3``, fused where the hardware can.",
    .types = Types::all,
    .max_ulp = 1,
    .complex_ulp = 3,
    .cancels = true,
    .ufunc = false,
})
CX_TERNARY(fma, {
    .name = "fma",
    .doc = "Compute ``x1 * x2 + x3`` with one rounding.",
    .types = Types::floating,
    .max_ulp = 0.5,
    .ufunc = false,
})
CX_BINARY(make_complex, {
    .name = "make_complex",
    .doc = "Join a real part and an imaginary part.",
    .types = Types::floating,
    .result = Role::complex,
    .cost = Cost::free,
    .ufunc = false,
})
CX_UNARY(cis, {
    .name = "cis",
    .doc = "Compute ``exp(1j * x)``.",
    .types = Types::floating,
    .result = Role::complex,
    .cost = Cost::transcendental,
    .complex_ulp = 2.5,
    .ufunc = false,
})
CX_UNARY(abs2, {
    .name = "abs2",
    .doc = "Compute ``abs(x) ** 2``.",
    .types = Types::complex,
    .result = Role::real,
    .complex_ulp = 2,
    .ufunc = false,
})
CX_BINARY(divide_real, {
    .name = "divide_real",
    .doc = "Divide a complex number by a real one.",
    .types = Types::complex,
    .operands = {Role::same, Role::real},
    .cost = Cost::divide,
    .complex_ulp = 1,
    .ufunc = false,
})
CX_UNARY(angle, {
    .name = "angle",
    .doc = "Compute the argument, from -pi to pi.",
    .types = Types::complex,
    .result = Role::real,
    .cost = Cost::transcendental,
    .complex_ulp = 2,
    .ufunc = false,
})
CX_UNARY(modf_fraction, {
    .name = "modf_fraction",
    .doc = "Compute ``x - trunc(x)``, with the sign of ``x``.",
    .types = Types::floating,
    .ufunc = false,
})
CX_UNARY(frexp_mantissa, {
    .name = "frexp_mantissa",
    .doc = "Scale ``x`` by a power of two to a magnitude in [0.5, 1).",
    .types = Types::floating,
    .ufunc = false,
})
CX_UNARY(frexp_exponent, {
    .name = "frexp_exponent",
    .doc = "Give the power of two that `frexp_mantissa` takes out.",
    .types = Types::floating,
    .result = Role::int32,
    .ufunc = false,
})
CX_BINARY(threefry, {
    .name = "threefry",
    .doc = "Hash a counter with a key, to 64 random bits.",
    .types = only(Type::uint64),
    .cost = Cost::transcendental,
    .ufunc = false,
})

// float16, as its bits.

CX_UNARY(decode_float16, {
    .name = "decode_float16",
    .doc = "Widen a float16.",
    .types = only(Type::uint16),
    .result = Role::float32,
    .ufunc = false,
})
CX_UNARY(encode_float16, {
    .name = "encode_float16",
    .doc = "Round to the nearest float16.",
    .types = Types::floating,
    .result = Role::uint16,
    .max_ulp = 0.5,
    .ufunc = false,
})
CX_BINARY(nextafter_float16, {
    .name = "nextafter_float16",
    .doc = "Compute `nextafter` for float16.",
    .types = only(Type::uint16),
    .ufunc = false,
})
CX_UNARY(spacing_float16, {
    .name = "spacing_float16",
    .doc = "Compute `spacing` for float16.",
    .types = only(Type::uint16),
    .ufunc = false,
})
