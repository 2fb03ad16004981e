"""Medians, quantiles and percentiles."""

import functools

import numpy as np
import pytest

import cxarray as cx
from cxarray._quantile_positions import METHODS
from oracle import DTYPES, assert_call_matches, assert_matches_numpy, on_cpu, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INF, NAN = np.inf, np.nan
# Their products with small counts fall on, just under and just over whole numbers.
SHARES = np.concatenate([np.arange(21) / 20, np.linspace(0, 1, 11), [1 / 3, 2 / 3]])

check = functools.partial(assert_call_matches, ulps=2)


def staircase(length):
    """Give rows that hold from `length` numbers down to none, and otherwise NaN."""
    x = sample((length + 1, length))
    x[np.tril_indices(length + 1, -1, length)] = NAN
    return x


@pytest.mark.parametrize("method", METHODS)
def test_each_method_picks_numpys_neighbours(method):
    for length in (10, 21):
        check("quantile", sample(length), SHARES, method=method)
    check("nanquantile", staircase(21), SHARES, 1, method=method)


@on_cpu
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["quantile", "nanpercentile"])
def test_result_dtypes(name, method):
    for dtype in DTYPES:
        x = np.array([9, 1, 4, 12, 6, 3, 7], dtype)
        for q in (0.3, 1, [0, 1], [0.25, 0.6], np.float32(0.3), np.float64(0.7)):
            if (
                dtype.kind != "b"
                or isinstance(q, float)
                or method != "averaged_inverted_cdf"
            ):
                check(name, x, q, method=method, ulps=4)


@on_cpu
@pytest.mark.parametrize("name", ["quantile", "percentile", "nanquantile"])
def test_axes_and_shapes(name, machinery):
    x = sample((3, 4, 5))
    x[1, 2, 3] = NAN
    for axis in (None, 0, -1, (2, 0), (0, 1, 2), 3, (1, 1)):
        for q in (0.4, [0.1, 0.9]):
            check(name, x.T, q, axis)
            check(name, x, q, axis, keepdims=True)
    for values in (np.array(2.0), x[:0], [3, 1, 2]):
        check(name, values, [0.5])
    check(name, x, [[0.2], [0.8]], 1)
    check(name, x[:0], 0.5, 1)
    check(name, x, [])


@pytest.mark.parametrize("name", ["median", "nanmedian"])
@pytest.mark.parametrize("length", [6, 7])
def test_median_with_nan(name, length):
    check(name, staircase(length), 1)


@on_cpu
@pytest.mark.parametrize("name", ["median", "nanmedian"])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_median_of_dtypes_and_axes(name, dtype):
    x = sample((3, 4, 2), dtype)
    for axis in (None, 0, 1, (0, 2), 5):
        check(name, x.T, axis)
        check(name, x, axis, keepdims=True)
    for values in (x[:0], x[0, 0, 0, ...], x.tolist()):
        check(name, values)


@on_cpu
def test_out_and_the_input():
    def program(xp, x):
        a, b = xp.zeros(3), xp.zeros((2, 3, 1), "f4")
        results = xp.median(x, 1, a), xp.percentile(x, [5, 50], 1, b, keepdims=True)
        results[0][0] = 9
        return results[0] is a, results[1] is b, a, b, x

    assert_matches_numpy(program, sample((3, 5)), ulps=1)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_weights_pick_numpys_element_at_ties(name, dtype):
    q, method = SHARES.astype(dtype), "inverted_cdf"
    weights = np.array([0, 1, 2, 0, 3, 1, 1, 2, 0, 0])
    check(name, np.arange(10.0), q, method=method, weights=weights)
    x = staircase(10)
    check(name, x, q, 1, method=method, weights=np.ones(x.shape))


@on_cpu
def test_weights_of_each_shape():
    x, method = sample((3, 4, 5), "i2"), "inverted_cdf"
    for axis, shape in [(None, x.shape), (1, 4), ((2, 0), (5, 3)), (None, 5), (1, 5)]:
        w = abs(sample(shape))
        check("percentile", x, [0, 40, 100], axis, method=method, weights=w)
        check("quantile", x, 0.4, axis, method=method, weights=w, keepdims=True)
    for bad in ([1, -1], [0, 0], [1, NAN], [1, INF]):
        check("quantile", [1.0, 2.0], 0.5, method=method, weights=bad)
    check("quantile", [1.0, 2.0], 0.5, weights=[1, 1])


@on_cpu
@pytest.mark.parametrize("q", [-0.1, 1.1, NAN, [0.5, 2], 101, np.zeros((1, 1, 1))])
def test_bad_shares_raise(q):
    check("quantile", sample(4), q)
    check("percentile", sample(4), q)
    check("quantile", sample(4), 0.5, method="middle")


def test_the_ends_are_elements_bit_for_bit():
    x = np.random.default_rng(0).standard_normal(9)
    assert cx.quantile(x, [0, 0.5, 1]).tolist() == np.sort(x)[::4].tolist()
    assert float(cx.median(x)) == np.sort(x)[4]


def test_infinities_give_what_numpy_gives():
    x = np.array([[1, 2, INF], [-INF, 0, INF], [INF, INF, INF]])
    check("quantile", x, [0, 0.25, 0.5, 0.75, 1], 1)
    check("median", x[:, ::2], 1)


def test_nothing_overflows_in_between():
    assert cx.quantile(np.int8([-100, 100]), 0.25) == -50
    big = 2.0**1023
    assert cx.quantile([-big, big], 0.75) == big / 2
    assert cx.median([big, big]) == big
    assert cx.median(np.float16([60000, 60000])) == 60000


@on_cpu
@pytest.mark.parametrize("name", ["quantile", "nanquantile", "median", "nanmedian"])
def test_they_are_lazy(name):
    x = cx.asarray(sample((20, 500)))
    with cx.profile() as cost:
        getattr(cx, name)(x + 1, *[[0.2, 0.7]] * name.endswith("quantile"), axis=1)
    assert cost.bytes_allocated < x.size


@on_cpu
def test_the_result_varies_with_the_share():
    slope = cx.grad(lambda q: cx.percentile([0.0, 10, 40], q))(30.0)
    assert float(slope) == pytest.approx(20 / 100)
