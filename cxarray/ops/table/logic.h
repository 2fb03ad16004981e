// Rows for comparisons, logic and bits. See cxarray/ops/table.h.
// clang-format off

CX_BINARY(equal, {
    .name = "equal",
    .doc = "Test ``x1 == x2``.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_BINARY(not_equal, {
    .name = "not_equal",
    .doc = "Test ``x1 != x2``.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_BINARY(less, {
    .name = "less",
    .doc = "Test ``x1 < x2``. Complex numbers compare by real part first.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_BINARY(less_equal, {
    .name = "less_equal",
    .doc = "Test ``x1 <= x2``. Complex numbers compare by real part first.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_BINARY(greater, {
    .name = "greater",
    .doc = "Test ``x1 > x2``. Complex numbers compare by real part first.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_BINARY(greater_equal, {
    .name = "greater_equal",
    .doc = "Test ``x1 >= x2``. Complex numbers compare by real part first.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_UNARY(isnan, {
    .name = "isnan",
    .doc = "Test whether either part is NaN.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_UNARY(isinf, {
    .name = "isinf",
    .doc = "Test whether either part is infinite.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_UNARY(isfinite, {
    .name = "isfinite",
    .doc = "Test whether no part is infinite or NaN.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_BINARY(logical_and, {
    .name = "logical_and",
    .doc = "Test whether both operands are nonzero.",
    .types = Types::all,
    .result = Role::boolean,
    .reorderable = true,
})
CX_BINARY(logical_or, {
    .name = "logical_or",
    .doc = "Test whether either operand is nonzero.",
    .types = Types::all,
    .result = Role::boolean,
    .reorderable = true,
})
CX_BINARY(logical_xor, {
    .name = "logical_xor",
    .doc = "Test whether exactly one operand is nonzero.",
    .types = Types::all,
    .result = Role::boolean,
    .reorderable = true,
})
CX_UNARY(logical_not, {
    .name = "logical_not",
    .doc = "Test whether ``x`` is zero.",
    .types = Types::all,
    .result = Role::boolean,
})
CX_BINARY(bitwise_and, {
    .name = "bitwise_and",
    .doc = "Compute ``x1 & x2``.",
    .types = Types::boolean | Types::integer,
    .reorderable = true,
})
CX_BINARY(bitwise_or, {
    .name = "bitwise_or",
    .doc = "Compute ``x1 | x2``.",
    .types = Types::boolean | Types::integer,
    .reorderable = true,
})
CX_BINARY(bitwise_xor, {
    .name = "bitwise_xor",
    .doc = "Compute ``x1 ^ x2``.",
    .types = Types::boolean | Types::integer,
    .reorderable = true,
})
CX_UNARY(invert, {
    .name = "invert",
    .doc = "Compute ``~x``.",
    .types = Types::boolean | Types::integer,
})
CX_BINARY(left_shift, {
    .name = "left_shift",
    .doc = "Compute ``x1 << x2``. A count out of range shifts every bit out.",
    .types = Types::integer,
})
CX_BINARY(right_shift, {
    .name = "right_shift",
    .doc = "Compute ``x1 >> x2``. A count out of range shifts every bit out.",
    .types = Types::integer,
})
CX_UNARY(bitwise_count, {
    .name = "bitwise_count",
    .doc = "Count the bits that are set in ``abs(x)``.",
    .types = Types::integer,
    .result = Role::uint8,
    .cost = Cost::divide,
})
