"""The recording hook, and the private reverse-mode derivative that is built on it."""

import contextlib

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from floating_ops import ROWS, cases, operand_dtypes
from oracle import sample

pytestmark = pytest.mark.usefixtures("machinery")

real_and_complex = pytest.mark.parametrize("dtype", ["float64", "complex128"])


@contextlib.contextmanager
def running(recorder):
    recorder.start()
    try:
        yield
    finally:
        recorder.stop()


def trace(function, *inputs):
    """Give the tape of a call, and its result."""
    tape = _core.Tape()
    arguments = [tape.watch(cx.asarray(x)) for x in inputs]
    with running(tape):
        return tape, function(*arguments)


def vjp(function, *inputs, cotangent=1):
    tape, result = trace(function, *inputs)
    return [np.array(g) for g in tape.vjp(result, cotangent)]


def assert_matches_differences(function, *inputs):
    """Check each part of each input element against a central difference."""
    step = 1e-6
    tape, result = trace(function, *inputs)
    cotangent = sample(result.shape, result.dtype, seed=9)

    def loss(i, change):
        moved = [x + change if j == i else x for j, x in enumerate(inputs)]
        return np.vdot(cotangent, np.array(function(*map(cx.array, moved)))).real

    for i, (x, got) in enumerate(zip(inputs, tape.vjp(result, cotangent), strict=True)):
        want = np.zeros_like(x)
        for index in np.ndindex(x.shape):
            for direction in (1, 1j) if x.dtype.kind == "c" else (1,):
                change = np.zeros_like(x)
                change[index] = step * direction
                want[index] += (
                    direction * (loss(i, change) - loss(i, -change)) / step / 2
                )
        np.testing.assert_allclose(np.array(got), want, 1e-6, 1e-7, strict=True)


# The rules.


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
    assert_matches_differences(function, *inputs)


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
    "extremes": lambda a: a.max(0) * a.min(1, keepdims=True) + a.max(),
}


@real_and_complex
@pytest.mark.parametrize("name", READS)
def test_reads(name, dtype):
    assert_matches_differences(READS[name], sample((2, 3), dtype))


def test_an_argument_in_fortran_order():
    assert_matches_differences(lambda a: a * a[0], sample((3, 2)).T)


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
    assert_matches_differences(cx.matmul, a, b)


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
    assert_matches_differences(function, np.array([1.0, 2.0, 3.0]), np.array(2.0))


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
    assert_matches_differences(program, sample((4,), dtype), sample((4,), dtype, 1))


# Evaluation.


def test_the_tape_survives_evaluation_and_later_writes():
    def program(x):
        y = cx.sin(x)
        cx.eval(y)
        y *= y
        float(y[0])
        y[1:] *= 2
        return y

    x = sample((1000,))
    want = np.sin(2 * x) * np.r_[1, np.full(999, 2)]
    tape, y = trace(program, x)
    result = y[...] * 1  # The tape has stopped, so this is a constant.
    np.testing.assert_array_equal(np.array(tape.vjp(result, 1)[0]), 0 * x)
    for _ in range(2):
        np.testing.assert_allclose(np.array(tape.vjp(y, 1)[0]), want, atol=1e-14)
        cx.eval(y)


@pytest.mark.parametrize("eager", [False, True])
def test_the_tape_survives_a_flush(eager):
    steps = 2 * _core.get_tuning()["flush_nodes"] + 1

    def program(x):
        for _ in range(steps):
            x = cx.sin(x)
        return x

    x = sample((300,))
    with cx.options(eager=eager):
        with cx.profile() as cost:
            tape, y = trace(program, x)
        (got,) = tape.vjp(y, 1)
    assert cost.kernels > 0
    want = np.ones_like(x)
    for _ in range(steps):
        want, x = want * np.cos(x), np.sin(x)
    np.testing.assert_allclose(np.array(got), want, rtol=1e-10)


# Refusals.


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: cx.nextafter(x, 9), "nextafter has no derivative"),
        (cx.subtract.reduce, r"subtract\.reduce has no derivative"),
        (lambda x: x.view(np.float32), "reinterprets"),
        (lambda x: x.view(np.float32) * 2, "reinterprets"),
        (lambda x: (x.view(np.int64) + 1).view(np.float64), "reinterprets"),
        (lambda x: x.view(np.uint8)[4:12].view(np.float64) * 2, "reinterprets"),
        (lambda x: x.view(np.int64)[:1].fill(0), "reinterprets"),
        (lambda x: x * cx.asarray(np.ones(3), copy=False), "shared"),
        (lambda x: cx.asarray(np.ones(3), copy=False)[1:].fill(x[0]), "shared"),
    ],
)
def test_what_has_no_derivative_is_refused(function, message):
    with pytest.raises(TypeError, match=message):
        vjp(function, [1.0, 2.0, 3.0])


def test_lending_a_followed_array_is_refused():
    with pytest.raises(TypeError, match="shared"):
        vjp(lambda x: (np.asarray(x), x * 2)[1], [1.0, 2.0])


def test_an_op_off_the_path_needs_no_derivative():
    assert vjp(lambda x: (cx.nextafter(x, 9), x * 2)[1], 1.0) == [2]


def test_integers_cannot_be_watched():
    with pytest.raises(TypeError, match="not int64"):
        _core.Tape().watch(cx.arange(3))


def test_a_shared_argument_is_a_snapshot():
    memory = np.array([1.0, 2.0])
    tape, y = trace(cx.square, cx.asarray(memory, copy=False))
    memory[:] = 0
    assert tape.vjp(y, 1)[0].tolist() == [2, 4]


# The hook.


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex128"])
@pytest.mark.parametrize("size", [3, 40])
def test_the_recorder_hears_each_op_once(dtype, size):
    a = cx.asarray(sample((size, size), dtype))
    three = cx.asarray(3, dtype)
    heard = []
    with running(_core.Recorder(lambda kind, op, *_: heard.append((kind, op)))):
        b = cx.exp(a.T[::-1]) ** three
        again = cx.exp(a.T[::-1])
        b[0] = (b @ again).sum(0)
        cx.eval(cx.concatenate([_core.roll(b, (1, 0)), a]).astype(np.complex64))
    assert heard == [
        ("map", "exp"),
        ("map", "power"),
        ("map", "exp"),
        ("matmul", None),
        ("reduce", "add"),
        ("update", None),
        ("roll", None),
        ("join", None),
        ("cast", None),
    ]


def test_tapes_nest():
    outer = _core.Tape()
    x = outer.watch(cx.asarray([0.5, 2.0]))
    with running(outer):
        inner, y = trace(lambda x: x * x * x + x * x, x)
        (slope,) = inner.vjp(y, 1)
    assert slope.tolist() == [1.75, 16]
    assert outer.vjp(slope, 1)[0].tolist() == [5, 14]
