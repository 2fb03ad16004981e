"""Each kind of operation under `vjp`, `jvp` and `vmap`, and twice differentiated."""

import functools

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from derivatives import assert_derivatives, assert_maps, assert_transforms
from floating_ops import ROWS, cases, operand_dtypes
from oracle import sample

pytestmark = pytest.mark.usefixtures("machinery")

real_and_complex = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def vjp(function, *inputs):
    """Give the gradients of the sum of a function's real parts."""
    result, pull_back = cx.vjp(function, *map(np.asarray, inputs))
    return list(map(np.array, pull_back(cx.ones_like(result))))


# The op table.


def row_problem(name, dtype):
    """Give a row as a function of its inexact operands, and a point in its domain."""
    dtypes = operand_dtypes(name, dtype)
    operands = [sample((4,), d, seed) for seed, d in enumerate(dtypes)]
    if dtype.kind == "f":
        if name in ("arcsin", "arccos", "arctanh"):
            operands[0] = np.tanh(operands[0])
        elif name in ("arccosh", "sqrt") or name.startswith("log") or "power" in name:
            operands[0] = 1.25 + abs(operands[0])
    inexact = [i for i, d in enumerate(dtypes) if d.kind in "fc"]

    def function(*arguments):
        given = dict(zip(inexact, arguments, strict=True))
        return _core.apply_row(name, *(given.get(i, x) for i, x in enumerate(operands)))

    return function, [operands[i] for i in inexact]


def has_inexact_result(name, dtype):
    function, inputs = row_problem(name, dtype)
    return function(*inputs).dtype.kind in "fc"


RULES = [
    case
    for case in cases(ROWS.keys() - {"nextafter"})
    if has_inexact_result(*case.values)
]
RULES.sort(key=lambda case: case.id)
DOUBLE = [case for case in RULES if np.finfo(case.values[1]).bits == 64]
NARROW = [case for case in RULES if np.finfo(case.values[1]).bits < 64]


@pytest.mark.parametrize(("name", "dtype"), DOUBLE)
def test_each_rule_matches_finite_differences(name, dtype):
    function, inputs = row_problem(name, dtype)
    assert_transforms(function, *inputs)


@pytest.mark.parametrize(("name", "dtype"), NARROW)
def test_each_rule_keeps_a_narrow_dtype(name, dtype):
    function, inputs = row_problem(name, dtype)
    wide = [x.astype(np.promote_types(x.dtype, np.float64)) for x in inputs]
    tolerance = 16 * np.finfo(dtype).eps
    pairs = zip(inputs, vjp(function, *inputs), vjp(function, *wide), strict=True)
    for x, got, want in pairs:
        assert got.dtype == x.dtype
        np.testing.assert_allclose(got, want, tolerance, tolerance)


def test_the_gradient_of_a_squared_magnitude_is_twice_the_argument():
    z = np.array([1 + 2j, -3j, 0])
    np.testing.assert_allclose(vjp(lambda z: (abs(z) ** 2).sum(), z), [2 * z])


@pytest.mark.parametrize(
    ("function", "x", "want"),
    [
        (lambda x: x**0, [0.0, 2.0], [0, 0]),
        (lambda x: 0.0**x, [2.0], [0]),
        (lambda x: cx.hypot(x, 0), [0.0, -2.0], [0, -1]),
        (lambda x: cx.heaviside(cx.asarray([0.0, 1.0]), x), [5.0, 5.0], [1, 0]),
        (lambda x: cx.maximum(x, 1), [0.0, 1.0, np.nan], [0, 0.5, 1]),
        (lambda x: cx.fmax(x, 1), [2.0, np.nan], [1, 0]),
        (lambda x: x.max(), [3.0, 1.0, 3.0], [0.5, 0, 0.5]),
        (lambda x: x.prod(), [2.0, 0.0, 3.0], [0, 6, 0]),
        (lambda x: x.prod(), [2.0, 0.0, 0.0], [0, 0, 0]),
        (lambda x: cx.sqrt(cx.where(x > 0, x, 0)), [-1.0, 4.0], [0, 0.25]),
        (lambda x: x.astype(int) * x, [2.5], [2]),
        (cx.expm1, [-50.0], [np.exp(-50)]),
        (cx.tanh, [30.0, 1000.0], [4 * np.exp(-60), 0]),
        (cx.arcsin, [-1.0, 1.0], [np.inf, np.inf]),
        (cx.tanh, [1000 + 1j], [0]),
        (cx.tan, [1 - 1000j], [0]),
        (lambda x: cx.logaddexp(x, -np.inf), [-np.inf, 0.0], [0.5, 1]),
        (cx.divide.reduce, [0.0, 2.0], [0.5, 0]),
        (cx.sign, [0j], [0]),
        (cx.angle, [0j], [0]),
    ],
)
def test_ties_zeros_and_extremes(function, x, want):
    np.testing.assert_allclose(vjp(function, x), [want], rtol=1e-14)


@pytest.mark.parametrize("name", ["arcsin", "arccos", "arccosh", "arcsinh", "sqrt"])
def test_a_signed_zero_chooses_the_side_of_a_branch_cut(name):
    def points(small):
        parts = [(a, b) for a in (2.0, -2.0) for b in (small, -small)]
        return [complex(*p) for p in parts] + [complex(*p[::-1]) for p in parts]

    function = getattr(cx, name)
    np.testing.assert_allclose(vjp(function, points(0.0)), vjp(function, points(1e-12)))


@pytest.mark.parametrize(
    ("function", "x", "want"),
    [
        (lambda p: p[0] ** p[1], [2.0, 0.0], [[0, 0.5], [0.5, np.log(2) ** 2]]),
        (lambda p: cx.tanh(p).sum(), [1000.0, 0.0], [[0, 0], [0, 0]]),
        (lambda p: cx.logaddexp(*p), [-1000.0, 0.0], [[0, 0], [0, 0]]),
        (lambda p: cx.logaddexp(*p), [1.0, 1.0], [[0.25, -0.25], [-0.25, 0.25]]),
    ],
)
def test_second_derivatives_at_extremes(function, x, want):
    got = np.array(cx.hessian(function)(cx.asarray(x)))
    np.testing.assert_allclose(got, want, atol=1e-13)


def test_a_product_has_second_derivatives_at_zeros():
    got = cx.hessian(cx.prod)(cx.asarray([2.0, 0.0, 0.0, 3.0]))
    want = np.zeros((4, 4))
    want[1, 2] = want[2, 1] = 6
    np.testing.assert_array_equal(np.array(got), want)


def test_a_squared_magnitude_has_second_derivatives_at_zero():
    got = cx.hessian(lambda x: abs(x[0] + 1j * x[1]) ** 2)(cx.zeros(2))
    np.testing.assert_array_equal(np.array(got), 2 * np.eye(2))
    got = cx.hessian(lambda x: (abs(x) ** 2).sum())(cx.zeros(2))
    np.testing.assert_array_equal(np.array(got), 2 * np.eye(2))


def test_the_gradient_of_a_gather_adds_in_more_than_half_precision():
    index = np.zeros(3000, int)
    slope = cx.grad(lambda x: x[index].astype("float32").sum())(cx.ones(1, "float16"))
    assert slope.tolist() == [len(index)]


@pytest.mark.parametrize(
    "name", ["hypot", "logaddexp", "logaddexp2", "fmin", "fmax", "subtract", "divide"]
)
def test_other_reductions(name):
    assert_transforms(lambda x: getattr(cx, name).reduce(x, 1), sample((2, 3)))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex32"])
def test_a_narrow_dtype_has_second_derivatives(dtype):
    x = cx.asarray([0.5, -1.5]).astype(getattr(cx, dtype))
    slope = cx.grad(lambda x: (x * x * x).real.sum())
    value, curvature = cx.jvp(slope, (x,), (cx.ones_like(x),))
    assert value.dtype == curvature.dtype == x.dtype
    assert (value.tolist(), curvature.tolist()) == ([0.75, 6.75], [3, -9])


# Views, and the other kinds of node.

READS = {
    "itself": lambda a: a,
    "slices": lambda a: a[::-1, 1:] * a[:, :-1],
    "element": lambda a: a[1, 2] * a,
    "transpose": lambda a: cx.sin(a.T).reshape(2, 3) * a,
    "reversed": lambda a: cx.sin(a[::-1, ::-1]),
    "broadcast": lambda a: a[:, None] * a[0] * cx.broadcast_to(a[1], (4, 1, 1, 3)),
    "broadcast result": lambda a: cx.broadcast_to(a[:, :1], (2, 2, 3)),
    "overlapping": lambda a: _core.strided_view(a, (4, 3), (a.itemsize,) * 2) ** 2,
    "parts": lambda a: a.real * a.imag[::-1] + a,
    "as real": lambda a: cx.sin(a.view(np.float64)),
    "as complex": lambda a: cx.sin(a.ravel().view(np.complex128)),
    "promotion": lambda a: cx.exp(1j * a.real) / a,
    "repeated": lambda a: cx.sin(a) + cx.sin(a) * a.copy(),
    "empty": lambda a: a[:0].sum() + a[:, :0] @ a.T[:0] + a[0, 0],
    "roll": lambda a: cx.roll(a.T, (-4, 1), (0, 1)),
    "roll by nothing": lambda a: _core.roll(a, (0, 3)) * a,
    "join": lambda a: cx.concatenate([a, cx.ones((2, 1)), a[:, :0], a[::-1] ** 2], 1),
    "sum": lambda a: a.sum(0) * a.T.sum(0, keepdims=True).T * a.sum(),
    "prod": lambda a: a.prod(1)[:, None] + a.prod(0),
    "squared magnitude": lambda a: abs(a[::-1]) ** 2 + cx.square(abs(a.T)).T,
    "rows and elements": lambda a: a[0] * a[1] + a[0, 0] * a[1, 1] + a[0, 0],
    "extremes": lambda a: a.max(0) * a.min(1, keepdims=True) + a.max(),
}


@real_and_complex
@pytest.mark.parametrize("name", READS)
def test_reads(name, dtype):
    assert_transforms(READS[name], sample((2, 3), dtype))


def test_an_argument_in_fortran_order():
    assert_transforms(lambda a: a * a[0], sample((3, 2)).T)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((2, 5), (5, 2)),
        ((3,), (3,)),
        ((3,), (2, 3, 2)),
        ((2, 2, 3), (3,)),
        ((2, 1, 1, 2), (3, 2, 2)),
    ],
)
def test_matmul(left, right):
    a, b = sample(left, "complex128"), sample(right, "complex128", seed=1)
    assert_transforms(cx.matmul, a, b)


def test_an_unused_argument_gets_zeros():
    _, unused = vjp(lambda x, _: x * 2, [1.0], np.ones((2, 3), np.complex64))
    np.testing.assert_array_equal(unused, np.zeros((2, 3), np.complex64), strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, s: x * 2.0 + 3 * (x * s),
        lambda x, s: x * s + 3 * (x * 2.0),
        lambda x, s: x**2 + 3 * x**s,
        lambda x, s: (lambda c: c * 2.0 + 3 * (c * s))(cx.arange(3.0)),
        lambda x, s: (lambda c: c * s + 3 * (c * 2.0))(cx.arange(3.0)),
    ],
)
def test_equal_values_keep_their_own_derivatives(function):
    assert_transforms(function, np.array([1.0, 2.0, 3.0]), np.array(2.0))


def test_one_array_can_be_two_arguments():
    x = cx.arange(3.0)
    got = vjp(lambda a, b: a * 2 + b * 3 + x * 2, x, x)
    np.testing.assert_array_equal(got, [[2] * 3, [3] * 3])


# Writes.


def write_slice(a, b):
    before = a * a
    a[::-2] = b[:2] * a[:2]
    return a * before


def write_broadcast(a, b):
    a.reshape(2, 2).T[1:] = b[0]
    return a * a


def write_parts(a, b):
    z = a * (1 + 2j)
    z.real[1:] = b.real[:-1]
    z.imag *= b.real
    return z * z


def write_overlapping(a, b):
    a[1:] += a[:-1]
    a[:-1] *= a[1:]
    return a * b


def write_whole(a, b):
    before = cx.sin(a)
    a[...] = b
    a[::-1] = a * before
    return a


def write_constant(a, b):
    a[1:3] = 7
    b[...] = 1
    return a * b


def write_into_constant(a, b):
    out = cx.zeros(5, a.dtype)
    for i in range(4):
        out[i + 1] = out[i] * a[i] + b[i]
    return out


def write_masked(a, b):
    cx.multiply(a[:3], b[1:], out=a[1:], where=cx.asarray([True, False, True]))
    return a


@real_and_complex
@pytest.mark.parametrize(
    "program",
    [
        write_slice,
        write_broadcast,
        write_parts,
        write_overlapping,
        write_whole,
        write_constant,
        write_into_constant,
        write_masked,
    ],
)
def test_writes(program, dtype):
    assert_transforms(program, sample((4,), dtype), sample((4,), dtype, 1))


# Gathers and scatters.

ROWS_TWICE = np.array([2, 0, 2, -1])
MASK = np.array([[True, False], [False, False], [True, True]])


def assigned(key):
    def program(a, b):
        before = a * 2
        a[key] = b.ravel()[: a[key].size].reshape(a[key].shape)
        return a * a, before

    return program


def updated(name, key):
    def program(a, b):
        getattr(cx, name).at(a, key, b.ravel()[: a[key].size].reshape(a[key].shape))
        return a * a

    return program


def fill_under_a_mask(a, b):
    a[a.real > 0] = b[0, 0]
    return a * a


def update_a_view(a, b):
    cx.add.at(a.T[::-1], (1, ROWS_TWICE), b[0, :1] * a[0, 0])
    return a * a


INDEXING = {
    "rows": lambda a, b: a[ROWS_TWICE] * b[:, :2],
    "columns": lambda a, b: a[:, [1, 1, 0]] * b[:3, :3],
    "elements": lambda a, b: a[ROWS_TWICE[:, None], [1, 0, 1]] * b[:, :3],
    "mask": lambda a, b: a[MASK] * b[0, :3],
    "pending index": lambda a, b: a[b.real.argmax(0) % 3] * a[a.real.argmin(0)[0]],
    "along an axis": lambda a, b: (
        cx.take_along_axis(b, np.array([[3, 3, 0]]).T, 0) * a[0, 0]
    ),
    "clipped": lambda a, b: cx.take(a, [7, -9, 1], mode="clip") * b[0, 0],
    "repeat": lambda a, b: cx.repeat(a, [2, 0, 2], axis=0) * b[:, :2],
    "assign rows": assigned(ROWS_TWICE),
    "assign columns": assigned(np.s_[1:, [1, 1, 0]]),
    "assign mask": assigned(MASK),
    "fill mask": fill_under_a_mask,
    "update a view": update_a_view,
    **{
        f"{name}.at {kind}": updated(name, key)
        for name in ("add", "subtract", "multiply", "maximum")
        for kind, key in (("rows", ROWS_TWICE), ("columns", np.s_[:, [1, 1, 0]]))
    },
}


@real_and_complex
@pytest.mark.parametrize("name", INDEXING)
def test_indexing(name, dtype):
    assert_transforms(INDEXING[name], sample((3, 2), dtype), sample((4, 4), dtype, 1))


def test_mapped_indices():
    def program(table, index, values):
        total = cx.zeros_like(table)
        cx.add.at(total, index, values)
        copy = table.copy()
        copy[index] = values
        cx.maximum.at(copy, index[::-1], values)
        return table[index], table[index[0]], table[:, index % 2], total, copy

    index = sample((3, 4), "int64") % 5 - 2
    assert_maps(program, sample((3, 5, 2)), index, sample((3, 4, 2), seed=1))


def test_a_mapped_index_is_checked_for_every_element():
    with pytest.raises(IndexError, match="index 7"):
        cx.eval(cx.vmap(lambda i: cx.arange(3.0)[i])(cx.asarray([0, 7])))


# Scans, sorts, recurrences and FFTs.

ALONG_AXES = {
    "cumsum": lambda a: cx.cumsum(a, 0) * cx.cumsum(a[::-1], 1),
    "cumprod": lambda a: cx.cumprod(a, 1),
    "cumprod past a zero": lambda a: cx.cumprod(a * [1, 0, 1, 1, 1], 1),
    "running maximum": lambda a: cx.maximum.accumulate(a, 1),
    "running difference": lambda a: cx.subtract.accumulate(a, 1) ** 2,
    "sort": lambda a: cx.sort(a, 0) * cx.sort(a),
    "argsort": lambda a: a[0] * cx.argsort(a[1]),
    "recurrence": lambda a: cx.linear_recurrence(a / 2, a[::-1], 1),
    "constant recurrence": lambda a: cx.linear_recurrence(a[0] / 2, a, 0),
    "driven recurrence": lambda a: cx.linear_recurrence(0.5, a, 1),
    "associative scan": lambda a: cx.associative_scan(cx.multiply, a, 1, reverse=True),
}


@real_and_complex
@pytest.mark.parametrize("name", ALONG_AXES)
def test_along_axes(name, dtype):
    assert_transforms(ALONG_AXES[name], sample((4, 5), dtype))


@pytest.mark.parametrize("norm", ["backward", "ortho"])
@pytest.mark.parametrize("length", [4, 5])
@pytest.mark.parametrize(
    "name",
    [name for name in np.fft.__all__ if "freq" not in name and "shift" not in name],
)
def test_each_fft(name, length, norm):
    takes_real = name.startswith(("rfft", "ihfft"))
    size = {"s": (3, length), "axes": (1, 0)} if name[-1] in "2n" else {"n": length}
    x = sample((4, 3), "float64" if takes_real else "complex128")
    assert_transforms(lambda x: getattr(cx.fft, name)(x, **size, norm=norm), x)


def test_an_fft_of_real_numbers_has_a_real_gradient():
    assert_derivatives(lambda x: cx.fft.fftshift(cx.fft.fft(x)), sample((6,)))


def test_mapping_integers_and_bits():
    def program(x):
        bits = x.view(np.int64)
        return bits >> 60, cx.cumsum(bits & 3), cx.sort(bits), (x > 0).any(), x.argmax()

    assert_maps(program, sample((3, 5)))


@functools.cache
def offset_dtype():
    return cx.register_dtype(
        [("offset_sixteenths", "uint8")],
        storage=cx.uint8,
        compute=cx.float32,
        decode=lambda bits: (bits.astype(cx.float32) - 128) / 16,
        encode=lambda x: (cx.rint(x * 16) + 128).clip(0, 255).astype(cx.uint8),
    )


@pytest.mark.parametrize("gradient", [cx.grad, cx.jacfwd])
def test_a_dtype_whose_zero_has_bits_set(gradient):
    def loss(x):
        y = x.astype(offset_dtype())
        y[0], y[1] = y[2] * y[2], 1
        return y[:3].astype("float32").sum()

    assert gradient(loss)(cx.ones(4, "float32")).tolist() == [0, 0, 3, 0]
