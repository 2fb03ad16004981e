"""bfloat16, complex32 and the 8-bit floats, against ml_dtypes."""

import itertools
import pickle

import ml_dtypes
import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import run_python
from oracle import on_cpu

FLOAT8 = sorted(name for name in ml_dtypes.__all__ if name.startswith("float8"))
REAL = ["bfloat16", *FLOAT8]
MAIN = ["bfloat16", "complex32", "float8_e4m3fn", "float8_e5m2"]


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def every_value(name):
    size = np.dtype(name).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(name)


def modest(shape, name, seed=0):
    real, imag = np.random.default_rng(seed).uniform(0.5, 2, (2, *shape))
    return (real + 1j * imag if name == "complex32" else real).astype(name)


def assert_same(got, want):
    """Assert equal dtypes and numbers. The sign counts for zero, but not for NaN."""
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    got, want = (x.astype(complex).ravel().view(float) for x in (got, want))
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(want[got == 0]))


@on_cpu
def test_ml_dtypes_is_imported_only_when_needed():
    script = """if True:
        import sys
        import cxarray as cx
        cx.result_type(cx.ones(2, "float16").mean(), "int8")
        assert not hasattr(cx, "float8") and "ml_dtypes" not in sys.modules
        assert cx.ones(2, "bfloat16").dtype.type is sys.modules["ml_dtypes"].bfloat16
        assert cx.asarray(sys.modules["ml_dtypes"].float8_e5m2(3)).item() == 3
    """
    run_python(script)


@pytest.mark.parametrize("name", [*REAL, "complex32"])
def test_creation_and_conversion(name):
    dtype = getattr(ml_dtypes, name)
    assert getattr(cx, name) is dtype
    want = np.array([[0.5, 1], [2, 4]], dtype)
    x = cx.asarray([[0.5, 1], [2, 4]], name)
    for got in x, cx.asarray(want), pickle.loads(pickle.dumps(x)):
        assert_same(got, want)
    assert (repr(x), str(x), x.tolist()) == (repr(want), str(want), want.tolist())
    assert x[1, 0].item() == 2
    assert_same(cx.full(3, want[0, 0]), np.full(3, 0.5, dtype))
    assert_same(cx.arange(1, 5, dtype=name), np.arange(1, 5).astype(dtype))
    assert_same(cx.linspace(1, 4, 4, dtype=name), np.arange(1, 5).astype(dtype))
    assert cx.finfo(x).eps == cx.finfo(name).eps == ml_dtypes.finfo(dtype).eps
    assert cx.isdtype(dtype, "real floating") == (name != "complex32")


@pytest.mark.parametrize("name", REAL)
def test_every_value_decodes_exactly_and_comes_back(name):
    values = every_value(name)
    wide = cx.asarray(values).astype(cx.float32)
    assert_same(wide, values.astype(np.float32))
    assert_same(wide.astype(name), values)


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("name", REAL)
def test_rounding_at_and_beside_every_tie(name, source, device):
    steps = np.unique(every_value(name).astype(np.float64))
    steps = steps[np.isfinite(steps)]
    ends = np.array([0, 1e-300, 1e-45, 3.4e38, 1e300, np.inf, np.nan])
    beyond = steps[-1] + (steps[-1] - steps[-2]) * np.array([0.5, 1, 2])
    ties = (steps[1:] + steps[:-1]) / 2
    if name == "bfloat16" and device != "cpu":
        ties = ties[::61]
    points = np.concatenate([ties, ends, -ends, beyond, -beyond]).astype(source)
    x = np.concatenate(
        [points, *(np.nextafter(points, end) for end in (-np.inf, np.inf))]
    )
    assert_same(cx.asarray(x).astype(name), x.astype(name))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_wide_integers_round_once(dtype):
    tops = [2**k for k in range(26, 8 * np.dtype(dtype).itemsize - 1)]
    signs = (1,) if dtype[0] == "u" else (1, -1)
    cases = list(itertools.product(signs, tops, (-1, 0, 1)))
    x = cx.asarray([sign * (top + top // 256 + off) for sign, top, off in cases], dtype)
    want = [sign * (top + top // 128 * (off > 0)) for sign, top, off in cases]
    assert x.astype(cx.bfloat16).tolist() == want


def test_complex32_rounds_each_part_once():
    just_over = 1 + 2.0**-11 + 2.0**-40
    z = np.array(
        [complex(just_over, -just_over), complex(7e4, -0.0), complex(1e-7, np.nan)]
    )
    for source in z, z.astype(np.complex64), z.real:
        assert_same(
            cx.asarray(source).astype(cx.complex32), source.astype(cx.complex32)
        )


@pytest.mark.parametrize("name", FLOAT8)
def test_arithmetic_on_every_pair(name, device):
    a, b = (
        every_value(name)[:, None],
        every_value(name)[:: 1 if device == "cpu" else 17],
    )
    if name == "float8_e8m0fnu" and device != "cpu":  # 2**-127 is subnormal there.
        a, b = a[70:], b[4:]
    names = ["add", "multiply", "nextafter"]
    if device == "cpu":
        names += ["subtract", "divide", "less", "equal", "fmod"]
    for op in names:
        assert_same(getattr(cx, op)(cx.asarray(a), b), getattr(np, op)(a, b))


@on_cpu
@pytest.mark.parametrize("name", REAL)
def test_exact_functions_of_every_value(name):
    x = every_value(name)
    for op in [
        "negative",
        "abs",
        "sqrt",
        "square",
        "reciprocal",
        "rint",
        "floor",
        "spacing",
        "isnan",
        "isinf",
    ]:
        assert_same(getattr(cx, op)(cx.asarray(x)), getattr(np, op)(x))
    for number in 3, 0.3, -1e6, True:
        assert_same(cx.asarray(x) * number, x * number)


@on_cpu
@pytest.mark.parametrize("name", MAIN)
def test_every_ufunc_has_the_dtype_and_nearly_the_values_of_ml_dtypes(name):
    eps = float(ml_dtypes.finfo(name).eps)
    for op, ufunc in _core.ufuncs.items():
        peer = getattr(np, op, None)
        if not isinstance(peer, np.ufunc):
            continue
        operands = [modest((8,), name, seed) for seed in range(peer.nin)]
        if op == "ldexp":
            operands[1] = np.arange(8, dtype=np.int32) - 4
        try:
            wanted = peer(*operands)
        except TypeError:
            with pytest.raises(TypeError):
                ufunc(*operands)
            continue
        results = ufunc(*operands)
        if peer.nout == 1:
            results, wanted = [results], [wanted]
        for got, want in zip(results, wanted, strict=True):
            assert got.dtype == want.dtype, op
            np.testing.assert_allclose(
                np.asarray(got, complex), want.astype(complex), eps, err_msg=op
            )


@on_cpu
@pytest.mark.parametrize("name", [*REAL, "complex32"])
def test_promotion(name):
    x = np.ones(2, name)
    dtypes = ["?", "i1", "u2", "i8", "f2", "f4", "f8", "c8", *MAIN, *FLOAT8]
    for other in [True, 2, 2.0, 2j, *(np.full(2, 2, dtype) for dtype in dtypes)]:
        assert_same(cx.asarray(x) + other, x + other)
        assert_same(cx.equal(other, x), other == x)
        assert_same(
            cx.where([True, False], x, other), np.where([True, False], x, other)
        )


@pytest.mark.unsampled
@pytest.mark.parametrize("name", MAIN)
def test_fusion_keeps_every_rounding(name):
    a, b = modest((300,), name, 1), modest((300,), name, 2)
    x, y = cx.asarray(a), cx.asarray(b)
    with cx.profile() as cost:
        got = np.array((x + y) * 3 - x)
    assert cost.kernels == 1
    assert_same(got, (a + b) * 3 - a)


@pytest.mark.parametrize("name", ["float16", *MAIN])
def test_reductions_accumulate_in_float32(name):
    x = cx.full((2, 3072), 1 / 16, name)
    assert_same(x.sum(axis=1), np.full(2, 192, name))
    assert_same(cx.mean(x), np.array(1 / 16, name))
    y = cx.asarray([1, 3, 1, 3], name)
    assert (y.max().item(), y.prod().item()) == (3, np.array(9, name).item())
    assert (cx.argmax(y), cx.std(y).item()) == (1, 1)
    assert cx.std(y).dtype == cx.linalg.norm(y).dtype == abs(y).dtype


@pytest.mark.parametrize("name", MAIN)
def test_products(name):
    a, b = modest((3, 4), name, 1), modest((4, 2), name, 2)
    exact = a.astype(complex) @ b.astype(complex)
    got = cx.asarray(a) @ b
    assert got.dtype == (a @ b).dtype
    np.testing.assert_allclose(np.asarray(got), exact, 1e-6)
    for got in cx.dot(a, b), cx.einsum("ij,jk", a, b):
        assert_same(got, np.asarray(cx.asarray(a) @ b).astype(name))
    assert cx.vdot(a, a).dtype == name


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_an_op_on_the_bits_reduces_one_step_at_a_time(name):
    x = np.array([1, 9, 9, 9], name)
    assert_same(cx.nextafter.reduce(cx.asarray(x)), np.nextafter.reduce(x))


def test_the_parts_of_complex32_are_float16_views():
    z = cx.asarray([1 + 2j, 3 - 4j], cx.complex32) * 2
    assert_same(z.imag, np.array([4, -8], np.float16))
    assert_same(z[1].real, np.float16(6))
    z.real[0], z.imag = 5, 1
    assert z.view(cx.float16).tolist() == [5, 1, 6, 1]
    assert z.conj().tolist() == [5 - 1j, 6 - 1j]
    with pytest.warns(np.exceptions.ComplexWarning):
        assert z.astype(cx.bfloat16).tolist() == [5, 6]


@on_cpu
@pytest.mark.parametrize("name", MAIN)
def test_a_scatter_can_trace_the_arithmetic(name):
    assert _core.combiner(cx.multiply, name, name, True) is not None


@on_cpu
@pytest.mark.parametrize("name", ["bfloat16", "complex32", "float8_e5m2"])
def test_errstate_hears_an_overflow(name):
    x = cx.full(3, float(ml_dtypes.finfo(name).max), name)
    with cx.errstate(all="raise"):
        assert (x / 2).dtype == name
        with pytest.raises(FloatingPointError, match="overflow encountered in add"):
            x + x


def test_complex32_rounds_and_has_an_angle():
    z = cx.asarray([1.25 + 2.75j, -2]).astype(cx.complex32)
    assert (z.round().dtype, z.round().tolist()) == (z.dtype, [1 + 3j, -2])
    assert cx.angle(z).tolist() == pytest.approx([np.angle(1.25 + 2.75j), np.pi], 1e-3)


def test_a_power_of_one_half_is_not_a_square_root():
    x = np.array([-np.inf, -0.0, 4], cx.bfloat16)
    assert np.array(cx.asarray(x) ** 0.5).tobytes() == (x**0.5).tobytes()
