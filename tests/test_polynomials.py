"""Polynomials as vectors of coefficients, and `poly1d`."""

import pickle

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, on_cpu, sample

PROGRAMS = {
    "polyval": lambda xp, p: (xp.polyval(p, p[:4].reshape(2, 2)), xp.polyval(p, 2)),
    "polyadd": lambda xp, p: (xp.polyadd(p, p[:2]), xp.polysub(p[:2], p)),
    "polymul": lambda xp, p: xp.polymul(p, [0, 1, 2]),
    "polydiv": lambda xp, p: xp.polydiv(p, [2, 1, 3]),
    "polyder": lambda xp, p: (xp.polyder(p), xp.polyder(p, 2)),
    "polyint": lambda xp, p: (xp.polyint(p), xp.polyint(p, 2, [3, 4])),
    "poly": lambda xp, p: xp.poly(p),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_on_each_device(name):
    assert_matches_numpy(PROGRAMS[name], sample(5), ulps=8)


@on_cpu
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_dtype(name):
    for dtype in DTYPES:
        assert_matches_numpy(PROGRAMS[name], sample(5, dtype), ulps=8)


@on_cpu
@pytest.mark.parametrize(
    "program",
    [
        lambda xp: xp.polyval([], [1.0, 2]),
        lambda xp: xp.polyval([[1, 2], [3, 4]], [5, 6]),
        lambda xp: xp.polyval([1, 2], [xp.inf, xp.nan]),
        lambda xp: xp.polyadd(1, []),
        lambda xp: xp.polymul([0, 0], [1, 2]),
        lambda xp: xp.polydiv([1, 2], [1, 2, 3]),
        lambda xp: xp.polydiv([1, 3, 2], [1, 1]),
        lambda xp: xp.polydiv([2, 4], 2),
        lambda xp: xp.polydiv([], [1]),
        lambda xp: (xp.polyder([1, 2], 0), xp.polyder([1, 2], 5)),
        lambda xp: xp.polyder([1], -1),
        lambda xp: (xp.polyint([], 2, 1), xp.polyint([1], 0)),
        lambda xp: xp.polyint([1], 3, [1, 2]),
        lambda xp: (xp.poly([]), xp.poly([1j, 2, -1j])),
        lambda xp: xp.poly([[1, 2], [-3, 4]]),
        lambda xp: xp.poly([[1, 2]]),
        lambda xp: (xp.roots([]), xp.roots([0, 0]), xp.roots([0, 3, 0, 0])),
        lambda xp: xp.sort(xp.roots([0, 1, -3, 2, 0])),
        lambda xp: xp.sort(xp.roots(xp.asarray([1, 2, 5], "f4"))),
        lambda xp: xp.roots([2j, 1]),
        lambda xp: xp.roots([[1, 2]]),
    ],
)
def test_corners_and_errors(program):
    assert_matches_numpy(program, ulps=16)


@on_cpu
@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"w": np.arange(1, 13)},
        {"w": [1]},
        {"cov": True},
        {"cov": "unscaled"},
        {"deg": -1},
    ],
    ids=str,
)
@pytest.mark.parametrize(("shape", "dtype"), [(12, "f8"), ((12, 2), "c16"), (5, "f8")])
def test_polyfit(shape, dtype, keywords):
    def program(xp, x, y):
        return xp.polyfit(x, y, **{"deg": 2, **keywords})

    assert_matches_numpy(program, sample(12), sample(shape, dtype, seed=1), ulps=200)


@on_cpu
def test_polyfit_reports_its_rank():
    x, y = np.arange(6), sample(6)
    for got, want in zip(
        cx.polyfit(x, y, 2, full=True), np.polyfit(x, y, 2, full=True), strict=True
    ):
        np.testing.assert_allclose(np.array(got), want, rtol=1e-12)
    with pytest.warns(cx.exceptions.RankWarning) as caught:
        cx.polyfit([1, 1, 2], [1, 2, 3], 2)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="unscaled"):
        cx.polyfit([1, 2], [1, 2], 1, cov=True)


@on_cpu
@pytest.mark.parametrize(
    "program",
    [
        lambda xp, p: (p + 1, 1 + p, p - [1, 0, 0], 2 - p, -p, +p),
        lambda xp, p: (p * 2, 2 * p, p * p, [1, 1] * p, p**3, p**0, p * p[0]),
        lambda xp, p: (p / 2, 6 / p, p / [1, 1], [1, 0, 0, 0] / p),
        lambda xp, p: p**-1,
        lambda xp, p: (p(2), p([1, 2]), p(p)),
        lambda xp, p: (p.deriv(), p.deriv(5), p.integ(2, 1), xp.sort(p.r)),
        lambda xp, p: (xp.polyadd(p, 1), xp.polymul([1, 1], p), xp.polyder(p)),
        lambda xp, p: (len(p), p.o, p.c, list(p), p[0], p[2], p[3], p[-1]),
        lambda xp, p: (bool(p == xp.poly1d(p.c)), p != p + 1, p == 1),
        lambda xp, p: (p.__setitem__(4, 7), p.__setitem__(0, 5), p),
        lambda xp, p: p.__setitem__(-1, 0),
        lambda xp, p: (
            xp.poly1d([1, 2], True),
            xp.poly1d([0, 0]),
            xp.poly1d(p, 0, "z"),
        ),
        lambda xp, p: xp.poly1d([[1]]),
        lambda xp, p: (pickle.loads(pickle.dumps(p)), xp.asarray(p)),
    ],
)
def test_poly1d(program):
    def unwrapped(xp, result):
        if isinstance(result, tuple):
            return [unwrapped(xp, item) for item in result]
        if isinstance(result, xp.poly1d):
            return result.coeffs, str(result), repr(result)
        return result

    assert_matches_numpy(
        lambda xp: unwrapped(xp, program(xp, xp.poly1d([0, 1, -3, 2]))), ulps=4
    )


@on_cpu
def test_horners_rule_is_one_kernel():
    x = cx.asarray(sample(100_000))
    with cx.profile() as cost:
        cx.eval(cx.polyval([1.0, 2, 3, 4, 5, 6], x))
    assert cost.kernels == 1
