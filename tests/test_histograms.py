"""Histograms, whose bins must be NumPy's even for values at an edge."""

import numpy as np
import pytest

import cxarray as cx
from cxarray._bin_edges import ESTIMATORS
from oracle import DTYPES, assert_call_matches, assert_matches_numpy, on_cpu, sample

INF, NAN = np.inf, np.nan
REAL = [dtype for dtype in DTYPES if dtype.kind in "iuf"]

check = assert_call_matches


def around(edges):
    """Give each edge, its neighbours, and values that belong to no bin."""
    neighbours = [np.nextafter(edges, side) for side in edges.dtype.type([-INF, INF])]
    x = np.concatenate([edges, *neighbours, np.array([NAN, INF, -INF], edges.dtype)])
    return x[~(abs(x) < np.finfo(x.dtype).tiny) | (x == 0)]


@pytest.mark.parametrize(
    ("dtype", "ends"),
    [
        ("f8", (-0.7, 2.3)),
        ("f8", (1e9, 1e9 + 0.1)),
        ("f8", (1, 1 + 2.0**-44)),
        ("f8", (-8e307, 8e307)),
        ("f8", (1e-305, 3e-305)),
        ("f4", (-0.7, 2.3)),
        ("f4", (1000, 1000.01)),
        ("f2", (-0.7, 2.3)),
    ],
)
def test_values_at_the_edges(dtype, ends):
    edges = np.histogram_bin_edges(np.zeros(0, dtype), 30, ends)
    x = around(edges)
    counts, ours = cx.histogram(x, 30, ends)
    np.testing.assert_array_equal(np.array(ours), edges, strict=True)
    np.testing.assert_array_equal(np.array(counts), np.histogram(x, edges)[0])
    check("histogram", x, edges, weights=np.arange(x.size))


@pytest.mark.parametrize(
    "edges",
    [[0.1, 0.2, 0.7, 5], [0, 1, 1, 2, 2], [-INF, 0, INF], [0, 1.2, 1.8, 3], [1], []],
    ids=str,
)
def test_uneven_edges(edges):
    x = around(np.array(edges, float))
    check("histogram", x, edges)
    check("histogram", x, edges, weights=np.arange(x.size))
    for right in (False, True):
        check("digitize", x, edges, right)
        check("digitize", x, edges[::-1], right)


@on_cpu
@pytest.mark.parametrize("dtype", REAL, ids=str)
def test_every_dtype(dtype, machinery):
    x = sample((20, 15), dtype)
    for values in (x, x.T, x[:0], x[0, 0, ...]):
        check("histogram", values)
        check("histogram", values, 4, (-1, 3))
    check("histogram", x, np.array([0, 2, 4], "u1"), density=True, ulps=2)
    check("histogram", x, 7, density=True, ulps=2)
    check("digitize", x.T, [0, 1.5, 3])


@pytest.mark.parametrize("dtype", ["i1", "u8", "f4", "f8", "c8", "c16"])
def test_weights(dtype):
    x, w = sample(50), sample(50, dtype, seed=1)
    x[0] = 99
    if w.dtype.kind in "fc":
        w[0] = NAN  # It lies outside the range.
    check("histogram", x, 5, (-2, 2), weights=w, ulps=2)


@on_cpu
def test_weighted_density_and_exact_weights():
    x, w = sample(50), abs(sample(50, seed=1))
    check("histogram", x, [-2, 0, 1, 3], weights=w, density=True, ulps=16)
    assert cx.histogram([0, 1], [0, 1, 2], weights=[1e20, 1])[0].tolist() == [1e20, 1]
    assert cx.histogram([0], 1, weights=[2**60 + 1])[0].tolist() == [2**60 + 1]


def test_integers_beyond_float64():
    x = 2**60 + np.array([-1, 0, 1, 2**20, 2**20 + 1])
    check("histogram", x, 2, (2**60, 2**60 + 2**20))
    check("histogram", x, x[:4])
    check("histogram", x, 2**60 + 2**30 * np.arange(3))


@on_cpu
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("rule", ESTIMATORS)
def test_estimators(rule):
    skewed = np.exp(sample(256))
    for x in (skewed, skewed.astype("f4"), sample(100, "i1"), [1, 1], [], [1.0, 2]):
        check("histogram_bin_edges", x, rule)
    check("histogram", skewed, rule, (0.5, 3))
    check("histogram", skewed, rule, (-2, -1))
    check("histogram", np.int8([-128, -60, 0, 5, 60, 127]), rule)


def test_the_default_estimator_on_each_device():
    check("histogram", sample(64), "auto")


@on_cpu
@pytest.mark.parametrize(
    "keywords",
    [
        {"bins": 0},
        {"bins": 2.5},
        {"bins": None},
        {"bins": "best"},
        {"bins": [2, 1]},
        {"bins": [[1, 2]]},
        {"bins": "auto", "weights": [1, 1, 1]},
        {"range": (2, 1)},
        {"range": (0, INF)},
        {"range": (1, 1)},
        {"range": (1, 1 + 1e-15)},
        {"range": (1, 2, 3)},
        {"weights": [1, 2]},
    ],
    ids=str,
)
def test_bad_arguments(keywords):
    check("histogram", [1.0, 2, 3], **keywords)


@on_cpu
def test_bad_values():
    check("histogram", [1, NAN])
    check("digitize", [1j], [1])
    check("digitize", [1], [1, 3, 2])
    check("digitize", [1], [[1]])
    check("digitize", 1.5, [1, 2])
    with pytest.raises(TypeError, match="complex"):
        cx.histogram([1j])
    with pytest.warns(RuntimeWarning, match="uint8"):
        check("histogram", [True, False])


@on_cpu
def test_arguments_may_be_lazy():
    def program(xp, x):
        return xp.histogram(x, (x > 0).sum(), (x.min(), x.max() / 2))

    assert_matches_numpy(program, sample(20, "f4"))


@pytest.mark.parametrize(
    "keywords",
    [
        {"bins": 3},
        {"bins": [2, [-1, 0, 0.5, 3]], "density": True},
        {"bins": [4, 2], "range": [(-1, 1), None], "weights": sample(40)},
    ],
    ids=["count", "density", "weights"],
)
def test_two_dimensions(keywords):
    check("histogram2d", sample(40), sample(40, "i1", seed=1), **keywords, ulps=4)


@on_cpu
def test_many_dimensions(machinery):
    x = sample((200, 3), "f4")
    for points in (x, x[:0], x[:, 0], list(x.T), x[None]):
        check("histogramdd", points, 3)
    for bins in ([2, 3, 4], [2, 3], [2, 0, 1], [2, 2.5, 1], [[0, 1], [1, 0], [0, 1]]):
        check("histogramdd", x, bins)
    check("histogramdd", x, range=[(0, 1)])
    check("histogramdd", x, weights=x[:, 0] * 1j)
    check("histogramdd", x, weights=x[:5, 0])
    check("histogram2d", x[:, 0], x[:, 1], [-1, 0, 2])
    check("histogram2d", x[:, 0], x[:5, 1])


@on_cpu
def test_even_edges_need_no_sort():
    x = cx.asarray(sample(100_000))
    with cx.profile() as cost:
        cx.eval(cx.histogram(2 * x, np.linspace(-3, 3, 51)))
    assert cost.bytes_allocated < 2 * x.nbytes
    assert "sort" not in str(cost)


def test_results_keep_the_device_of_their_arguments(device):
    x = cx.asarray([1, 2, 4], "f4", device=device)
    with cx.options(device="auto"):
        counts, edges = cx.histogramdd([x, x], 2)
        results = [counts, *edges, *cx.histogram(x, 2), *cx.histogram([1, 2], x)]
        cx.eval(results)
    assert {result.device for result in results} == {device}
