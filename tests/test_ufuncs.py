"""Every ufunc and cast, on every dtype, against NumPy. Accuracy is tested elsewhere."""

import ast
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core, _ufuncs
from oracle import DTYPES, assert_matches_numpy, epsilon, is_double_single, sample

pytestmark = pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")

ROWS = {row["name"]: row for row in _core.op_table()}
ELEMENTWISE = sorted(set(_core.ufuncs) - {"matmul"})
UNARY = [name for name in ELEMENTWISE if _core.ufuncs[name].nin == 1]
BINARY = [name for name in ELEMENTWISE if _core.ufuncs[name].nin == 2]
# IEEE 754 leaves open which zero is the larger, and NumPy's choice varies by machine.
UNORDERED_ZEROS = {"maximum", "minimum", "fmax", "fmin"}

in_few_kernels = pytest.mark.parametrize(
    "machinery", ["default", "small pieces"], indirect=True
)


def edge_values(dtype):
    """Give the values at which a dtype's arithmetic tends to go wrong."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        values = [low, low + 1, -7, -1, 0, 1, 2, 3, 12, bits - 1, bits, high - 1, high]
        return np.array([value for value in values if value >= low], dtype)
    if dtype.kind == "f":
        return np.array(
            [-np.inf, -7.5, -1, -0.0, 0, 0.3, 1, 2.5, np.inf, np.nan], dtype
        )
    return np.array([0, 1, -1j, 0.3 + 0.4j, 0.3 - 2j, -1.5 + 0.25j], dtype)


def outcome(function, *operands):
    """Give a tuple of arrays, or the built-in type of the error."""
    try:
        with np.errstate(all="ignore"):
            results = function(*operands)
    except (TypeError, ValueError) as error:
        return TypeError if isinstance(error, TypeError) else ValueError
    return results if isinstance(results, tuple) else (results,)


def assert_same_bits(got, want, message=""):
    np.testing.assert_array_equal(got, want, message, strict=True)
    if want.dtype.kind == "f":
        number = ~np.isnan(want)
        np.testing.assert_array_equal(
            np.signbit(got[number]), np.signbit(want[number]), message
        )


def check_ufunc(name, cases):
    """Evaluate every tuple of operands together, so that they share a few kernels."""
    arrays = {}

    def convert(x):
        return arrays.setdefault((x.dtype, x.shape, x.tobytes()), cx.asarray(x))

    outcomes = [outcome(getattr(cx, name), *map(convert, case)) for case in cases]
    cx.eval(outcomes)
    for operands, results in zip(cases, outcomes, strict=True):
        check_outcome(name, operands, results)


def check_outcome(name, operands, results):
    message = f"{name} of {[x.dtype.name for x in operands]}"
    wanted = outcome(getattr(np, name), *operands)
    if isinstance(wanted, type) or isinstance(results, type):
        assert results is wanted, message
        return
    if name in ("floor_divide", "divmod") and wanted[0].dtype.kind == "f":
        # With an infinity, the Array API's answer is the plain quotient.
        infinite = np.isinf(operands[0]) | np.isinf(operands[1])
        (quotient,) = outcome(np.divide, *operands)
        wanted = (np.where(infinite, quotient, wanted[0]), *wanted[1:])
    row = ROWS.get(name, {"max_ulp": 0, "complex_ulp": 0})
    is_complex = any(x.dtype.kind == "c" for x in operands)
    exact = row["complex_ulp"] == 0 if is_complex else row["max_ulp"] <= 0.5
    for got, want in zip(map(np.array, results), wanted, strict=True):
        if want.dtype.kind in "biu" or name in UNORDERED_ZEROS:
            np.testing.assert_array_equal(got, want, message, strict=True)
        elif exact and (row["max_ulp"] == 0 or not is_double_single(want.dtype)):
            assert_same_bits(got, want, message)
        else:
            tolerance = 32 * epsilon(want.dtype)
            np.testing.assert_allclose(
                got, want, tolerance, tolerance, err_msg=message, strict=True
            )


def operand_for(name, dtype, partner):
    """Give edge values, except where NumPy's own result is inaccurate or arbitrary."""
    values = edge_values(dtype)
    if "c" in (dtype.kind, partner.kind) and ROWS.get(name, {}).get("complex_ulp"):
        magnitude = np.abs(values.astype(complex))
        return values[
            (magnitude > 0) & (magnitude < 13) & (values != 1) & (values != -1j)
        ]
    if name == "reciprocal" and dtype.kind in "biu":
        return values[values != 0]  # NumPy converts an infinity to an integer.
    return values


def of_one_length(values, name, device):
    """Repeat values, since only arrays of one shape share a kernel."""
    # These would give float32 subnormals, which the GPU flushes.
    if device != "cpu" and name in ("nextafter", "spacing"):
        values = values[values != 0]
    if device != "cpu" and name == "ldexp" and values.dtype == np.int8:
        values = values[values > -120]
    return np.resize(values, 13)


@pytest.mark.parametrize("name", UNARY)
@in_few_kernels
def test_unary_ufuncs_match_numpy_on_every_dtype(name, device, machinery):
    operands = (operand_for(name, dtype, dtype) for dtype in DTYPES)
    check_ufunc(name, [(of_one_length(x, name, device),) for x in operands])


@pytest.mark.parametrize("name", BINARY)
@in_few_kernels
def test_binary_ufuncs_match_numpy_on_every_pair_of_dtypes(name, device, machinery):
    cases = []
    for first, second in itertools.product(DTYPES, repeat=2):
        a, b = operand_for(name, first, second), operand_for(name, second, first)
        column = of_one_length(a, name, device)[:, None]
        cases.append((column, of_one_length(b, name, device)))
        if name == "power" and second.kind == "i":
            cases.append((column, of_one_length(b[b >= 0], name, device)))
    check_ufunc(name, cases)


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.kind in "biu"], ids=str)
def test_integer_ops_are_exact_on_every_instruction_set(dtype, instruction_set):
    values = np.tile(edge_values(dtype), 3)
    for name in BINARY:
        if contains_loop(name, dtype):
            other = values[values >= 0] if name == "power" else values
            check_ufunc(name, [(values[:, None], other)])


def contains_loop(name, dtype):
    return name in ROWS and dtype.name in ROWS[name]["types"]


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_casts_match_numpy_for_every_pair(source, device, machinery):
    for target in DTYPES:
        values = edge_values(source)
        if source.kind in "fc" and target.kind in "iu":
            # C leaves the result undefined outside the target's range.
            lowest = -128 if target.kind == "i" else -1
            values = values[np.isfinite(values) & (values.real > lowest)]
        with np.errstate(all="ignore"):
            want = values.astype(target)
        got = np.array(cx.asarray(values).astype(target))
        assert_same_bits(got, want, f"{source} to {target}")


@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
def test_casting_rules_are_numpys(casting):
    for source, target in itertools.product(DTYPES, repeat=2):
        x, out = sample(3, source), np.zeros(3, target)
        assert_matches_numpy(
            lambda xp, x, t: x.astype(t, casting=casting).dtype, x, target
        )
        assert_matches_numpy(
            lambda xp, x, out: xp.maximum(x, x, out=out, casting=casting).dtype, x, out
        )


@pytest.mark.parametrize("number", [True, 3, -2, 1.5, 2 - 1j])
@pytest.mark.parametrize("name", ["add", "divide", "less", "left_shift", "logical_or"])
def test_python_numbers_are_weak(name, number, device):
    def program(xp, *operands):
        return getattr(xp, name)(*operands)

    for dtype in DTYPES:
        assert_matches_numpy(program, sample(4, dtype), number, ulps=4)
        assert_matches_numpy(program, number, sample(4, dtype), ulps=4)
        assert_matches_numpy(program, dtype.type(2), number, ulps=4)
    for other in (False, 2, 0.25, 1j):
        assert_matches_numpy(program, number, other, ulps=4)


def test_calls_on_bare_numbers(device):
    assert_matches_numpy(lambda xp: xp.add(1 + 2j, 3 + 4j))
    assert_matches_numpy(lambda xp: xp.array(1.0))
    assert_matches_numpy(lambda xp: xp.array(np.double(1.0)))
    assert_matches_numpy(lambda xp: xp.negative(2**63))
    assert_matches_numpy(lambda xp: xp.add(2**64, 1.0))
    assert_matches_numpy(lambda xp: xp.add(2**63, 1))
    assert_matches_numpy(lambda xp: (xp.less(2**70, 2**71), xp.equal(-1, 2**64 - 1)))


def test_python_and_numpy_numbers_make_arrays():
    assert_matches_numpy(
        lambda xp: (xp.add(1 + 2j, 3 + 4j), xp.array(1.0), xp.array(np.double(1.0)))
    )


@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
def test_python_integers_out_of_range(dtype, device):
    x = edge_values(dtype)
    for number in (-(2**70), -(2**63) - 1, -129, -1, 128, 256, 2**63, 2**64, 10**400):
        assert_matches_numpy(lambda xp, x, n: xp.add(x, n), x, number)
        for name in ("equal", "not_equal", "less", "less_equal", "greater"):
            assert_matches_numpy(
                lambda xp, x, n, f: (getattr(xp, f)(x, n), getattr(xp, f)(n, x)),
                *(x, number, name),
            )


def test_negative_integer_powers_raise_at_the_call(device, machinery):
    x = cx.arange(1000)
    with pytest.raises(ValueError, match="negative integer powers"):
        x ** (x - 1)
    with pytest.raises(ValueError, match="negative integer powers"):
        x**-1
    assert (x[:0] ** -1).shape == (0,)
    masked = cx.power(2, x[:4] - 1, out=cx.zeros(4, int), where=x[:4] > 0)
    assert masked.tolist() == [0, 1, 2, 4]


KEYWORD_PROGRAMS = {
    "out": lambda xp, a, b, out: (xp.add(a, b, out=out) is out, out),
    "positional out": lambda xp, a, b, out: (xp.add(a, b, out) is out, out),
    "out tuple": lambda xp, a, b, out: (xp.add(a, b, out=(out,)) is out, out),
    "out none": lambda xp, a, b, out: xp.add(a, b, out=(None,)),
    "out ellipsis": lambda xp, a, b, out: xp.add(b[0], b[1], out=...),
    "out broadcasts": lambda xp, a, b, out: xp.negative(b, out=out),
    "out view": lambda xp, a, b, out: (xp.negative(b[:2], out=out[1, ::-2]), out),
    "out overlaps": lambda xp, a, b, out: (xp.add(a[:-1], a[1:], out=a[1:]), a),
    "out 0-d": lambda xp, a, b, out: xp.add(1, 2, out=out[0, 0, ...]),
    "where": lambda xp, a, b, out: xp.add(a, b, out=out, where=a > 0),
    "where list": lambda xp, a, b, out: xp.add(a, b, out=out, where=[1, 0, 0, 1]),
    "where false": lambda xp, a, b, out: xp.add(a, b, out=out, where=False),
    "two outputs": lambda xp, a, b, out: (xp.divmod(a, 0.5, out=(a, out)), a, out),
    "one of two": lambda xp, a, b, out: (xp.modf(a, out=(None, out)), out),
    "two positional": lambda xp, a, b, out: (xp.modf(a, out, a), a, out),
    "dtype": lambda xp, a, b, out: xp.add(a, b, dtype="float32"),
    "dtype widens": lambda xp, a, b, out: xp.add(b, 300, dtype=xp.int16),
    "dtype unsafe": lambda xp, a, b, out: xp.add(a, 1.5, dtype=int, casting="unsafe"),
    "dtype refused": lambda xp, a, b, out: xp.add(a, b, dtype=int),
    "dtype of a test": lambda xp, a, b, out: xp.less(a, b, dtype=bool),
    "lone number": lambda xp, a, b, out: xp.sqrt(4.0, dtype="f4"),
    "lone number safe": lambda xp, a, b, out: xp.sqrt(4.0, dtype="f4", casting="safe"),
    "casting": lambda xp, a, b, out: xp.add(a, b, casting="no"),
    "signature": lambda xp, a, b, out: xp.add(a, b, signature="ff->f"),
    "signature tuple": lambda xp, a, b, out: xp.add(b, b, signature=(None, None, "f")),
    "order K": lambda xp, a, b, out: xp.add(a.T, 1),
    "order C": lambda xp, a, b, out: xp.add(a.T, 1, order="C"),
    "order F": lambda xp, a, b, out: xp.add(a, b, order="F"),
    "order A": lambda xp, a, b, out: xp.add(a.T, a.T, order="A"),
    "subok": lambda xp, a, b, out: xp.add(a, b, subok=False),
    "outer": lambda xp, a, b, out: xp.subtract.outer(a, b),
    "outer of numbers": lambda xp, a, b, out: (xp.add.outer(b, 2), xp.add.outer(1, 2)),
    "outer keywords": lambda xp, a, b, out: xp.multiply.outer(a[:, 0], b, out=out),
    "outer twice": lambda xp, a, b, out: xp.divmod.outer(b, b),
}


@pytest.mark.parametrize("name", KEYWORD_PROGRAMS)
def test_keywords(name, device, machinery):
    inputs = sample((3, 4)), sample(4, "int8"), sample((3, 4), seed=1)
    assert_matches_numpy(KEYWORD_PROGRAMS[name], *inputs, order=True)


def test_where_without_out_computes_the_chosen_elements():
    result = cx.add([1, 2, 3], 10, where=[[True], [False]])
    assert result.shape == (2, 3)
    assert result[0].tolist() == [11, 12, 13]


REDUCIBLE = [name for name in BINARY if name != "divmod"]


@pytest.mark.parametrize("name", REDUCIBLE)
def test_reduce_matches_numpy_on_every_dtype(name, device, machinery):
    def program(xp, x, axis):
        return getattr(xp, name).reduce(x, axis)

    for dtype, axis in itertools.product(DTYPES, [0, -1, None, ()]):
        x = sample((3, 2), dtype)
        if dtype.kind in "fc":
            x = x / 8 + 1  # Keeps chains of powers and remainders well conditioned.
        assert_matches_numpy(program, x, axis, ulps=16)
        assert_matches_numpy(program, x[:0], axis)
        assert_matches_numpy(program, x[:1], axis, ulps=16)


@pytest.mark.parametrize(
    "name", ["add", "multiply", "maximum", "subtract", "power", "gcd", "bitwise_and"]
)
@pytest.mark.parametrize(
    "keywords",
    [
        {"axis": (0, 2)},
        {"axis": (2, -3), "keepdims": True},
        {"axis": 1, "dtype": "int16"},
        {"axis": 1, "initial": 3},
        {"axis": (), "initial": 3},
        {"axis": 2, "where": [True, False, True, True]},
        {"axis": 2, "where": [True, False, True, True], "initial": 2},
        {"axis": 0, "where": False, "initial": 2, "keepdims": True},
    ],
    ids=str,
)
def test_reduce_keywords(name, keywords, device, machinery):
    def program(xp, x):
        return getattr(xp, name).reduce(x, **keywords)

    for x in (sample((2, 3, 4), "uint8"), sample((2, 3, 4), "int32")):
        assert_matches_numpy(program, x)
        assert_matches_numpy(program, x[:, :0])


@pytest.mark.parametrize("method", ["sum", "prod", "min", "max", "any", "all"])
def test_reduction_methods(method, device, machinery):
    def program(xp, x, out):
        reduce = getattr(x, method)
        return [
            *(reduce(), reduce(1), reduce(axis=(0, 1), keepdims=True)),
            *(reduce(0, out=out) is out, out),
            *(getattr(x[0, 0], method)(), getattr(x[0, 0, ...], method)(axis=0)),
        ]

    for dtype in DTYPES:
        out = np.zeros(3, "complex128" if dtype.kind == "c" else "float64")
        x = sample((4, 3), dtype)
        if dtype.kind in "fc":
            x = np.round(16 * x) / 16  # Sums are then exact, in whatever order.
        assert_matches_numpy(program, x, out, ulps=8 if method == "prod" else 0)


def test_reduce_into_a_narrower_out_accumulates_first():
    assert_matches_numpy(
        lambda xp, x, out: xp.add.reduce(x, out=out),
        *(np.array([1.5, 2.5, 0.5]), np.array(0)),
    )


def test_a_sum_of_negative_zeros_is_positive(machinery):
    for count in (1, 2, 500):
        assert not np.signbit(float(cx.full(count, -0.0).sum()))


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex128"])
def test_generalised_ufuncs(dtype, device):
    def program(xp, m, v, out):
        return [
            *(xp.vecdot(m, v), xp.vecdot(v, v), xp.vecdot(m, m, axis=1)),
            xp.vecdot(m, m, axis=0, keepdims=True),
            xp.vecdot(v, v, out=...),
            *(xp.matvec(m, v), xp.vecmat(v, m.mT), xp.matmul(m, v, dtype=complex)),
            *(xp.matvec(m, v, out=out) is out, out),
        ]

    inputs = sample((2, 3, 4), dtype), sample(4, dtype), np.zeros((2, 3), dtype)
    assert_matches_numpy(program, *inputs, ulps=8)
    assert_matches_numpy(lambda xp, m, v, out: xp.vecdot(m, v[:1]), *inputs)
    assert_matches_numpy(lambda xp, m, v, out: xp.matvec(v, v), *inputs)


def test_every_numpy_ufunc_has_a_counterpart():
    # Not `vars(np)`, to which numexpr adds a name.
    for name, peer in ((name, vars(np).get(name)) for name in np.__all__):
        if isinstance(peer, np.ufunc) and name != "isnat":
            assert getattr(cx, name) is getattr(cx, peer.__name__)


@pytest.mark.parametrize("name", _core.ufuncs)
def test_attributes(name):
    ours, peer = getattr(cx, name), getattr(np, name)
    assert isinstance(ours, cx.ufunc)
    for attribute in ("__name__", "nin", "nout", "nargs", "identity", "signature"):
        assert getattr(ours, attribute) == getattr(peer, attribute)
    assert ours.types == [loop for loop in peer.types if not set(loop) & set("gGOmM")]
    assert ours.__doc__.startswith(f"{name}(x")
    assert pickle.loads(pickle.dumps(ours)) is ours


def test_the_stub_names_every_ufunc():
    stub = ast.parse(Path(_ufuncs.__file__).with_suffix(".pyi").read_text())
    declared = {node.target.id for node in stub.body if isinstance(node, ast.AnnAssign)}
    actual = {name for name, x in vars(_ufuncs).items() if isinstance(x, cx.ufunc)}
    assert declared == actual, "add or remove `name: ufunc` in _ufuncs.pyi"
