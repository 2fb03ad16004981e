"""Finite differences, the trapezoidal rule and phase unwrapping."""

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, on_cpu, sample

COORDINATES = np.array([0, 0.5, 2, 2.25, 4])

PROGRAMS = {
    "diff": lambda xp, x: (xp.diff(x), xp.diff(x.T, 2, 0)),
    "extended": lambda xp, x: xp.diff(x, axis=0, prepend=0, append=x[:2]),
    "ediff1d": lambda xp, x: (xp.ediff1d(x.T), xp.ediff1d(x, x[0], x[0, 0])),
    "gradient": lambda xp, x: xp.gradient(x),
    "spaced": lambda xp, x: xp.gradient(x, 0.5, 2, axis=(1, 0), edge_order=2),
    "uneven": lambda xp, x: xp.gradient(x, COORDINATES, axis=1),
    "second order": lambda xp, x: xp.gradient(x.T, COORDINATES, axis=0, edge_order=2),
    "trapezoid": lambda xp, x: (xp.trapezoid(x), xp.trapezoid(x, dx=0.5j, axis=0)),
    "coordinates": lambda xp, x: xp.trapezoid(x, COORDINATES),
    "path": lambda xp, x: xp.trapezoid(x, xp.arange(20).reshape(4, 5), axis=0),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_on_each_device(name):
    assert_matches_numpy(PROGRAMS[name], sample((4, 5)), ulps=8)


@on_cpu
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_dtype(name, machinery):
    # NumPy adds neighbours in their own dtype, which is exact for these but bools.
    adds = name in ("trapezoid", "coordinates", "path", "second order")
    for dtype in DTYPES[adds:]:
        x = sample((4, 5), dtype)
        x = np.round(x * 8) / 8 if dtype.kind in "fc" else x
        assert_matches_numpy(PROGRAMS[name], x, ulps=8)


@on_cpu
@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: xp.diff(x, 0),
        lambda xp, x: xp.diff(x, 9),
        lambda xp, x: xp.diff(x, -1),
        lambda xp, x: xp.diff(x[0, 0]),
        lambda xp, x: xp.diff(x, axis=2),
        lambda xp, x: xp.diff(x, prepend=[1]),
        lambda xp, x: xp.ediff1d(x[:0], to_end=[1, 2]),
        lambda xp, x: xp.ediff1d(x, to_begin=1j),
        lambda xp, x: xp.gradient(x[:2, :2], [0, 2], 3),
        lambda xp, x: xp.gradient(x[:1]),
        lambda xp, x: xp.gradient(x[:0], axis=1),
        lambda xp, x: xp.gradient(x[:2], edge_order=2),
        lambda xp, x: xp.gradient(x, edge_order=3),
        lambda xp, x: xp.gradient(x, 1, 2, 3),
        lambda xp, x: xp.gradient(x, [1, 2], axis=0),
        lambda xp, x: xp.gradient(x, x, axis=0),
        lambda xp, x: xp.gradient(x[0], xp.asarray([9, 7, 4, 2, 1], "u1")),
        lambda xp, x: xp.gradient([0, 1, xp.nan, 9, 16], xp.arange(5)),
        lambda xp, x: xp.gradient(x[0, 0]),
        lambda xp, x: xp.trapezoid(x[:, :0]),
        lambda xp, x: xp.trapezoid(x[0], xp.exp(1j * x[1])),
        lambda xp, x: xp.trapezoid(x, dx=x[0, 1:]),
        lambda xp, x: xp.trapezoid(x, [1, 2, 3]),
        lambda xp, x: xp.trapezoid(x, axis=2),
        lambda xp, x: xp.unwrap(x[:, :0]),
        lambda xp, x: xp.unwrap(x[0, 0]),
        lambda xp, x: xp.unwrap(x * 1j),
    ],
)
def test_corners_and_errors(program):
    assert_matches_numpy(program, sample((4, 5)), ulps=8)


@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
@pytest.mark.parametrize(
    "keywords", [{}, {"period": 4}, {"period": 5, "discont": 4, "axis": 0}], ids=str
)
def test_unwrap(dtype, keywords):
    x = (sample((6, 9), "i4") + (dtype != "i4") / 4).astype(dtype)
    assert_matches_numpy(lambda xp, x: xp.unwrap(x, **keywords), x, ulps=8)


def test_a_step_of_half_a_period_is_kept():
    assert_matches_numpy(lambda xp: xp.unwrap([0, np.pi, 0, -np.pi, 0]))


def test_nothing_overflows_in_between():
    assert cx.trapezoid(np.uint8([200, 200]), np.uint8([3, 1])) == -400
    assert cx.unwrap(np.uint8([9, 8, 1]), period=10).tolist() == [9, 8, 11]
    tiny = np.float32([0, 1, 3]) * np.float32(2**-90)
    np.testing.assert_allclose(np.array(cx.gradient(tiny, tiny)), 1, rtol=1e-6)


@on_cpu
def test_differences_fuse_with_their_readers():
    x = cx.asarray(sample(100_000))
    with cx.profile() as cost:
        cx.eval(abs(cx.diff(x * 2)).max())
        cx.eval(cx.trapezoid(x * x, x))
    assert cost.kernels == 2
    assert cost.bytes_allocated < x.size
