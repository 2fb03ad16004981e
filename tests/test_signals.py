"""Interpolation, convolution, `sinc`, `i0` and the windows."""

import functools
import itertools

import mpmath
import numpy as np
import pytest

import cxarray as cx
from cxarray import _convolution
from oracle import (
    DTYPES,
    assert_call_matches,
    assert_matches_numpy,
    epsilon,
    is_double_single,
    on_cpu,
    sample,
)

INF, NAN = np.inf, np.nan
MODES = ["full", "same", "valid"]
KNOTS = np.array([-1, -0.25, 0, 0.125, 1.5, 2])

check = functools.partial(assert_call_matches, ulps=4)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize(
    "keywords", [{}, {"left": -9, "right": 9}, {"period": -3.5}], ids=str
)
def test_interp(dtype, keywords):
    x = np.concatenate([2 * sample(30), KNOTS, [NAN, INF, -INF]])
    check("interp", x, KNOTS, sample(6, dtype), **keywords)


def test_interp_is_exact_at_the_knots():
    knots, y = np.sort(np.random.default_rng(0).random((2, 9)))
    assert cx.interp(knots, knots, y).tolist() == y.tolist()


def test_interp_keeps_infinities_to_their_own_segments():
    x = np.arange(-1, 15) / 2
    check("interp", x, np.arange(8.0), [1, INF, INF, 2, NAN, 3, 4, -INF])
    check("interp", x, [-INF, 0, 1, INF], [1, 2, 3, 3])


@on_cpu
def test_interp_corners_and_errors():
    for dtype in DTYPES:
        check("interp", sample((2, 3), dtype).T, [0, 1, 4], sample(3, dtype))
    check("interp", [0.5, 1, 1.5], [0, 1, 1, 2], [1, 2, 5, 6])
    check("interp", 0.5, [0, 1], [2, 3])
    check("interp", [0, 1, 2, NAN], [1], [5], left=4)
    check("interp", [], [0, 1], [2, 3])
    check("interp", [], [], [])
    check("interp", [1], [], [])
    check("interp", [1], [0, 1], [2])
    check("interp", [1], [[0, 1]], [[2, 3]])
    check("interp", [1], [0, 1], [2, 3], period=0)
    check("interp", [1], [0, 1], [2, 3], left=1j)


@on_cpu
def test_interp_is_lazy():
    x, knots = cx.asarray(sample(50_000)), cx.asarray(np.linspace(-3, 3, 1000))
    with cx.profile() as cost:
        cx.interp(x, knots, knots * knots)
    assert cost.kernels == 0


@pytest.mark.parametrize("lengths", [(40, 4), (70, 90)], ids=str)
@pytest.mark.parametrize("dtype", ["i8", "f4", "c16"])
def test_sliding_sums_on_each_device(lengths, dtype):
    check("correlate", *(sample(n, dtype, seed=n) for n in lengths), "full", ulps=8)


@on_cpu
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_every_alignment(name, mode, monkeypatch):
    monkeypatch.setattr(_convolution, "_KERNEL_PIECE", 81)
    monkeypatch.setattr(_convolution, "_TEMPORARY_ELEMENTS", 900)
    monkeypatch.setattr(_convolution, "_LEAST_SIGNAL_PIECE", 1)
    for n, m in itertools.product([1, 2, 5, 64, 67, 170, 301], repeat=2):
        check(name, sample(n, "i8"), sample(m, "i8", seed=1), mode)


@on_cpu
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_sliding_sums_of_every_dtype(dtype, machinery):
    for m in (3, 70):
        a, v = sample(160, dtype), sample(m, dtype, seed=1)
        assert_matches_numpy(lambda xp, a, v: xp.convolve(a[::-2], v), a, v, ulps=8)
    check("correlate", a, [0.5, 1j])


@on_cpu
@pytest.mark.parametrize("length", [3, 70])
def test_only_sums_with_an_infinity_are_not_finite(length):
    for which, position in itertools.product((0, 1), (0, 1, -1)):
        operands = [np.ones(100), np.ones(length)]
        operands[which][position] = INF
        check("convolve", *operands)


@on_cpu
def test_small_results_keep_their_digits():
    decay = 0.5 ** np.arange(300)
    got = np.array(cx.convolve(decay, decay))
    np.testing.assert_allclose(got, np.convolve(decay, decay), rtol=1e-14)
    assert cx.convolve([2**60 + 1], [3, 1]).tolist() == [3 * 2**60 + 3, 2**60 + 1]


@on_cpu
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_sliding_sums_refuse_bad_arguments(name):
    for arguments in [([], [1]), ([1], []), ([[1]], [1]), (2, [1, 3]), ([1], [1], "x")]:
        check(name, *arguments)
    check(name, [1, 2, 3], [1, 2], 1)


@on_cpu
@pytest.mark.parametrize(("n", "m"), [(100_000, 40), (6000, 5000)])
def test_the_products_are_never_stored(n, m):
    a, v = cx.asarray(sample(n)), cx.asarray(sample(m))
    with cx.profile() as cost:
        cx.eval(cx.convolve(a, v))
    assert cost.bytes_allocated < n * m * a.itemsize / 8


@pytest.mark.parametrize("dtype", ["i2", "f2", "f4", "f8", "c16"])
def test_sinc(dtype):
    check("sinc", np.append(sample(20, dtype), np.zeros(1, dtype)))


@pytest.mark.parametrize(("dtype", "limit"), [("f4", 91.8), ("f8", 713.9)])
def test_i0_is_within_its_bound(dtype, limit):
    x = np.concatenate([np.linspace(-25, 25, 300), np.linspace(25, limit, 30)])
    x = (np.round(x * 2**16) / 2**16 if is_double_single(dtype) else x).astype(dtype)
    want = [float(mpmath.besseli(0, float(value))) for value in x]
    np.testing.assert_allclose(np.array(cx.i0(x)), want, rtol=16 * epsilon(dtype))
    special = cx.i0(np.array([0, 800, -INF, NAN], dtype))
    np.testing.assert_array_equal(np.array(special), [1, INF, INF, NAN])


@on_cpu
def test_i0_of_every_dtype():
    for dtype in DTYPES:
        check("i0", sample((2, 3), dtype), ulps=16)
    check("i0", 2.0)
    check("sinc", 0.5)


@pytest.mark.parametrize(
    "name", ["bartlett", "blackman", "hamming", "hanning", "kaiser"]
)
def test_windows(name):
    beta = [5.5] * (name == "kaiser")
    for length in (-1, 0, 1, 4, np.uint8(9), 64.0):
        check(name, length, *beta, ulps=8)
    window = getattr(cx, name)(64, *beta)
    assert (window == window[::-1]).all()


@on_cpu
def test_a_window_fuses_into_its_use():
    x = cx.asarray(sample(100_000))
    with cx.profile() as cost:
        cx.eval((x * cx.hanning(x.size)).sum())
    assert (cost.kernels, cost.bytes_allocated < x.size) == (1, True)
