"""Sums, extremes, their positions, statistics and norms, against NumPy."""

import itertools
import math

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, sample

pytestmark = [
    pytest.mark.usefixtures("device", "machinery"),
    pytest.mark.filterwarnings("ignore:Mean of empty|Degrees of freedom"),
]

INF, NAN = np.inf, np.nan
STATISTICS = ["mean", "var", "std"]
POSITIONS = ["argmin", "argmax"]
ROUNDED = ["sum", "prod", *STATISTICS]
NAMES = [*ROUNDED, "min", "max", "any", "all", *POSITIONS]


def assert_reduces(name, x, prepare=lambda x: x, order=False, ulps=8, **keywords):
    """Check the function and the method."""

    def program(xp, x):
        x = prepare(x)
        return getattr(xp, name)(x, **keywords), getattr(x, name)(**keywords)

    assert_matches_numpy(program, x, ulps=ulps * (name in ROUNDED), order=order)


@pytest.mark.parametrize("name", NAMES)
def test_every_dtype(name):
    for dtype, axis in itertools.product(DTYPES, [None, 0, 1]):
        assert_reduces(name, sample((5, 6), dtype), axis=axis)


@pytest.mark.parametrize("name", NAMES)
def test_axes_and_layouts(name):
    x = sample((7, 5, 11), "i1" if name == "prod" else "f8")
    axes = [None, 0, 1, -1, (), (0, 2), (2, 1, 0), 3, (0, 0), 1.0, [0]]
    layouts = [lambda x: x, lambda x: (x + 1).T, lambda x: x[::-2, :1, 1::3]]
    for axis, keepdims, layout in itertools.product(axes, [False, True], layouts):
        assert_reduces(name, x, layout, order=True, axis=axis, keepdims=keepdims)


@pytest.mark.parametrize("name", NAMES)
def test_empty_and_zero_dimensional_arrays(name):
    shapes = [(), 0, 1, (0, 3), (3, 0), (0, 0)]
    for shape, axis, keepdims in itertools.product(
        shapes, [None, 0, -1], [False, True]
    ):
        assert_reduces(name, sample(shape), axis=axis, keepdims=keepdims)
    assert_matches_numpy(lambda xp: [getattr(xp, name)(x) for x in (3, [[1, 2.5]])])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("length", [4, 333])
def test_infinities_and_nan(name, length):
    x = np.ones((6, length))
    x[0, -1] = x[1, 1] = x[1, 2] = x[4, 0] = NAN
    x[2, 2] = x[3, 1] = x[4, 2] = INF
    x[3, 2] = x[5, :] = -INF
    for axis in (None, 0, 1):
        assert_reduces(name, x, axis=axis, ulps=length)


@pytest.mark.parametrize("name", ["min", "max", *POSITIONS])
def test_complex_numbers_are_ordered_by_real_part_first(name):
    z = sample((9, 40), "i1") + 1j * sample((9, 40), "i1", seed=1)
    z[1, 5], z[1, 7], z[2, 9] = complex(0, NAN), NAN, complex(INF, -INF)
    for axis in (None, 0, 1):
        assert_reduces(name, z, axis=axis)


@pytest.mark.parametrize("name", POSITIONS)
def test_the_first_of_equal_extremes_wins(name):
    assert_reduces(name, sample((40, 50), "i1"), lambda x: x.T[::-1])
    assert_reduces(name, np.array([0.0, -0.0, 0.0]))
    assert_reduces(name, np.array([2**63 + 1, 2**63, 2**63 + 2], "u8"))


def test_an_extreme_of_a_pending_array_is_found_in_it():
    y = cx.sin(cx.linspace(0, 100, 5000) * 1.7) ** 3
    assert y[int(y.argmax())] == y.max()


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("name", ROUNDED)
@pytest.mark.parametrize("source", ["bool", "int8", "float32", "complex64"])
def test_the_dtype_argument(name, source):
    x = sample((3, 4), source)
    if x.dtype.kind in "fc":
        x = np.round(x * 2**16) / 2**16  # Its sum cancels, so let any order be exact.
    for dtype, axis in itertools.product(["i2", "f4", "f8", "c16"], [None, 0]):
        assert_reduces(name, x, axis=axis, dtype=dtype)


@pytest.mark.parametrize("name", NAMES)
def test_out(name):
    def program(xp, x, out, keepdims):
        assert getattr(xp, name)(x, 0, out=out, keepdims=keepdims) is out
        return out

    x = sample((5, 4))
    want = getattr(np, name)(x, 0)
    # In an integer `out`, NumPy would truncate the intermediate results too.
    for dtype in ["f4", "c16"] + ["i4"] * (name not in ROUNDED):
        assert_matches_numpy(program, x, np.zeros(4, dtype), False, ulps=8)
    for shape, keepdims in itertools.product([4, (1, 4), 3], [False, True]):
        assert_matches_numpy(program, x, np.zeros(shape, want.dtype), keepdims, ulps=8)

    out = np.zeros_like(want)
    assert getattr(cx, name)(x, 0, out=out) is out
    np.testing.assert_allclose(out, want)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in POSITIONS])
def test_where_and_initial(name):
    masks = [sample((6, 7), bool), sample(7, bool), False, [True, False]]
    for mask, dtype, axis in itertools.product(masks, ["i2", "f4"], [None, 0, 1]):
        x = sample((6, 7), dtype)
        assert_reduces(name, x, axis=axis, where=mask)
        assert_reduces(name, x, axis=axis, where=mask, keepdims=True, initial=2)


@pytest.mark.parametrize("name", ["var", "std"])
def test_degrees_of_freedom_and_a_known_mean(name):
    x = sample((5, 4), "c8")
    for ddof in (1, 0.5, 5, 9, -1):
        assert_reduces(name, x, axis=0, ddof=ddof)
        assert_reduces(name, x, axis=0, ddof=ddof, where=sample((5, 4), bool))
    for keywords in [
        {"correction": 1},
        {"correction": 1, "ddof": 1},
        {"mean": x.mean(0, keepdims=True)},
    ]:
        assert_matches_numpy(
            lambda xp, x, k: getattr(xp, name)(x, 0, **k), x, keywords, ulps=8
        )


def test_statistics_of_too_few_elements_warn_at_the_callers_line():
    with pytest.warns(RuntimeWarning, match="Mean of empty slice") as caught:
        assert math.isnan(cx.mean([]))
    assert caught[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        cx.ones(1).std(ddof=1)


def test_long_sums_keep_their_digits_along_any_axis():
    x = cx.full((100_000, 2), 0.1, cx.float32)
    want = float(np.float32(0.1))
    for mean in (x.mean(), x.mean(0), x.T.copy().mean(1)):
        np.testing.assert_allclose(np.array(mean), want, rtol=2e-6)


@pytest.mark.parametrize("name", STATISTICS)
def test_a_double_out_makes_the_sums_double(name):
    x = sample((50, 3), "f4")
    got = getattr(cx, name)(x, 0, out=np.zeros(3))
    np.testing.assert_allclose(got, getattr(np, name)(x.astype("f8"), 0), rtol=1e-12)


def test_a_large_mean_costs_the_variance_no_digits():
    x = sample(1000)
    assert math.isclose(cx.var(x + 1e8), x.var(), rel_tol=1e-7)


def test_float16_accumulates_in_float32():
    x = cx.full(70_000, 300, cx.float16)
    x[::2] = -300
    results = (
        abs(x).mean(),
        x.std(),
        cx.linalg.norm(x[:4]),
        (x != 0).astype("f2")[:4096].sum(),
    )
    assert [result.dtype for result in results] == [np.float16] * 4
    assert [float(result) for result in results] == [300, 300, 600, 4096]


@pytest.mark.parametrize("name", [*NAMES, "norm"])
def test_a_reduction_stores_nothing_of_what_it_reads(name):
    x = cx.asarray(sample(400))
    reduction = cx.linalg.norm if name == "norm" else getattr(cx, name)
    with cx.profile() as cost:
        cx.eval(reduction(x[:, None] - x))
    assert cost.bytes_allocated < x.size**2


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex128"])
def test_vector_norms(dtype):
    def norm(xp, x, order, axis, keepdims):
        return xp.linalg.norm(x, order, axis, keepdims)

    def vector_norm(xp, x, order, axis, keepdims):
        return xp.linalg.vector_norm(x, ord=order, axis=axis, keepdims=keepdims)

    x = sample((3, 4, 5), dtype)
    for order, keepdims in itertools.product([2, 1, 0, INF, -INF, 3, 0.5, -1], [0, 1]):
        for axis in (0, -1, (1,), 3):
            assert_matches_numpy(norm, x, order, axis, keepdims, ulps=8)
        for axis in (None, 1, (2, 0)):
            assert_matches_numpy(vector_norm, x, order, axis, keepdims, ulps=16)


@pytest.mark.parametrize("order", [None, "fro", 1, -1, INF, -INF, 0, 3, "max"])
def test_matrix_norms(order):
    def program(xp, x, axis, keepdims):
        return xp.linalg.norm(x, order, axis, keepdims)

    shapes = [(), 0, 5, (3, 4), (3, 4, 2)]
    axes = [None, (0, 1), (-1, 0), (0, 0), (0, 1, 2)]
    for shape, axis, keepdims in itertools.product(shapes, axes, [False, True]):
        assert_matches_numpy(program, sample(shape, "c8"), axis, keepdims, ulps=8)


@pytest.mark.parametrize("name", NAMES)
def test_a_bad_axis_names_the_call(name):
    with pytest.raises(np.exceptions.AxisError, match=f"{name}: axis 2 "):
        getattr(cx, name)(cx.zeros((2, 3)), axis=2)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_a_product_overflows_only_if_a_running_product_does(dtype, machinery):
    huge = 2.0 ** (np.finfo(dtype).maxexp - 9)
    for x in (
        np.arange(1000, dtype=dtype),
        np.tile([huge, 1 / huge], 500).astype(dtype),
    ):
        columns = np.stack([x, x], 1)
        assert_matches_numpy(
            lambda xp, x, c: (x.prod(), c.prod(0), c.T.prod(1)), x, columns
        )
