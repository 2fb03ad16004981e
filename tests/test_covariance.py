"""Weighted averages, covariances, correlations and `ptp`."""

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, on_cpu, sample

COUNTS = np.array([1, 0, 3, 2, 1, 1])
IMPORTANCE = np.array([0.5, 1, 2, 0.25, 3, 1])

PROGRAMS = {
    "ptp": lambda xp, x: (xp.ptp(x), xp.ptp(x.T, 1, keepdims=True)),
    "average": lambda xp, x: xp.average(x, 0, returned=True),
    "weighted": lambda xp, x: xp.average(x, 1, COUNTS, True, keepdims=True),
    "two axes": lambda xp, x: xp.average(x, (1, 0), abs(x.T) + True),
    "cov": lambda xp, x: xp.cov(x),
    "columns": lambda xp, x: xp.cov(x, x[:, :1], rowvar=False, bias=True),
    "vector": lambda xp, x: (xp.cov(x[0], ddof=2), xp.corrcoef(x[0])),
    "fweights": lambda xp, x: xp.cov(x, fweights=COUNTS),
    "both weights": lambda xp, x: xp.cov(x, fweights=COUNTS, aweights=IMPORTANCE),
    "corrcoef": lambda xp, x: xp.corrcoef(x, x[0, ::-1]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_complex_values(name):
    assert_matches_numpy(PROGRAMS[name], sample((3, 6), "c16"), ulps=8)


@on_cpu
@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(name, dtype):
    assert_matches_numpy(PROGRAMS[name], sample((3, 6), dtype), ulps=8)


@on_cpu
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: xp.ptp(x[:0]),
        lambda xp, x: xp.ptp(x, 0, xp.zeros(6)),
        lambda xp, x: xp.ptp(xp.asarray([-100, 100], "i1")),
        lambda xp, x: xp.average(x, weights=COUNTS),
        lambda xp, x: xp.average(x, 0, COUNTS),
        lambda xp, x: xp.average(x, 1, 0 * COUNTS),
        lambda xp, x: xp.average(x, 2),
        lambda xp, x: xp.average([1, 2], returned=True),
        lambda xp, x: xp.cov(x[:0]),
        lambda xp, x: xp.cov(x[:, :0]),
        lambda xp, x: xp.cov(x[:, :1]),
        lambda xp, x: xp.cov(x[None]),
        lambda xp, x: xp.cov(x, x.T),
        lambda xp, x: xp.cov(x, ddof=0.5),
        lambda xp, x: xp.cov(x, dtype="f4"),
        lambda xp, x: xp.cov(x, dtype=int),
        lambda xp, x: xp.cov(x, aweights=IMPORTANCE, ddof=0),
        lambda xp, x: xp.cov(x, aweights=-IMPORTANCE),
        lambda xp, x: xp.cov(x, fweights=IMPORTANCE),
        lambda xp, x: xp.cov(x, fweights=0 * COUNTS),
        lambda xp, x: xp.corrcoef(x, rowvar=False, dtype="f4"),
        lambda xp, x: xp.corrcoef(x[:0]),
        lambda xp, x: xp.corrcoef(x[0], xp.ones(6)),
    ],
)
def test_corners_and_errors(program):
    assert_matches_numpy(program, sample((3, 6)), ulps=8)


def test_weights_must_match_the_observations():
    with pytest.raises(RuntimeError, match="there are 3 observations"):
        cx.cov([1, 2, 3], aweights=[1, 2])


def test_a_large_mean_costs_no_digits():
    assert cx.cov(1e9 + cx.asarray([1.0, 2, 3])) == 1


def test_float16_does_not_overflow_in_between():
    x = cx.asarray([1000, 3000], dtype="f2")
    assert cx.average(x, weights=x) == 2500
    assert cx.corrcoef(x, -x, dtype="f2").tolist() == [[1, -1], [-1, 1]]


@on_cpu
def test_they_are_lazy_without_weights():
    x = cx.asarray(sample((30, 500)))
    with cx.profile() as cost:
        cx.corrcoef(x), cx.average(x, 1, returned=True), cx.ptp(x)
    assert cost.bytes_allocated < 1000
