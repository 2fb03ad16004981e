"""The error bounds of `cx.special`, against mpmath.

`pytest -rP -k bound` prints the errors that it measures, and SPECIAL_POINTS sets how
many arguments it draws from each range.
"""

import math
import os

import numpy as np
import pytest
from mpmath import mp

from cxarray import special
from oracle import is_double_single, sample
from special_cases import (
    COMPLEX_BOUNDS,
    INF,
    REAL_BOUNDS,
    assert_within,
    check_bound,
    each_inexact,
    each_real,
    errors,
    exactly,
    true_harmonic,
    true_spherical,
    true_values,
)
from special_cases import precise as precise

POINTS = int(os.environ.get("SPECIAL_POINTS", 40))


def representable(values, dtype):
    """Round so that the device's arithmetic takes the numbers as they are."""
    with np.errstate(over="ignore"):
        values = np.array(values, dtype)
    if is_double_single(dtype):
        values.view(np.uint64)[...] &= ~np.uint64(0x1F)
    return values


def spread(rng, low, high, count=POINTS):
    """Draw positive numbers whose logarithms are uniform."""
    return np.exp(rng.uniform(math.log(low), math.log(high), count))


def signed(rng, values):
    return values * rng.choice([-1, 1], len(values))


def real_points(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    close = signed(rng, spread(rng, info.eps, 0.3))
    ranges = [rng.uniform(-reach, reach, POINTS) for reach in (1, 3, 7, 10, 30)]
    ranges += [signed(rng, spread(rng, info.tiny, info.max / 2))]
    ranges += [signed(rng, spread(rng, 1e-9, 1e9)), 1 + close, 2 + close]
    ranges += [close - rng.integers(1, 20, POINTS)]
    ranges += [[6, 8, 0.5, -9.3, -26.6, 9.1, 26.5, info.max, -info.max, info.tiny]]
    return representable(np.concatenate(ranges), dtype)


def complex_points(dtype):
    rng, info = np.random.default_rng(1), np.finfo(dtype)

    def around(radii):
        return radii * np.exp(2j * np.pi * rng.random(POINTS))

    strip = rng.uniform(-8, 8, POINTS) + 1j * signed(rng, spread(rng, 1e-20, 1))
    diagonal = spread(rng, 3, 1e3)
    edge = math.sqrt(math.log(info.max))
    ranges = [around(rng.uniform(0, reach, POINTS)) for reach in (1, 3, 8, 30)]
    ranges += [around(spread(rng, 1e-9, 1e9)), strip, 1j * strip]
    ranges += [signed(rng, diagonal) + 1j * signed(rng, diagonal + 1 / diagonal)]
    ranges += [around(spread(rng, info.tiny * 1e4, math.sqrt(info.max)))]
    # The nodes of the quadrature, the axes, and a Gaussian that only just overflows.
    ranges += [np.arange(24) / 8, 1j * np.arange(-3, 9), [0.1 + (edge + 0.05) * 1j]]
    ranges += [[info.max / 1e3 * (1 + 0.5j), info.max * (1 + 0j), info.max * 1j]]
    return representable(np.concatenate(ranges), dtype)


@each_real
@pytest.mark.parametrize("name", REAL_BOUNDS)
def test_real_bound(name, dtype):
    check_bound(name, real_points(dtype), *REAL_BOUNDS[name])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", COMPLEX_BOUNDS)
def test_complex_bound(name, dtype):
    check_bound(name, complex_points(dtype), *COMPLEX_BOUNDS[name])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_bound_on_each_part_of_wofz_above_the_axis(dtype):
    z = complex_points(dtype)
    got, want = np.array(special.wofz(z)), true_values("wofz", tuple(z))
    above = np.flatnonzero(z.imag >= 0)
    for part in ("real", "imag"):
        true = [getattr(want[i], part) for i in above]
        found = errors(getattr(got[above], part), true, [0] * len(true))
        assert_within(32, found, z[above])


def spherical_envelope(n, z):
    return mp.cosh(z.imag) / abs(z) if z and abs(z) >= n else 0


@each_inexact
@pytest.mark.parametrize("n", [0, 1, 2, 12])
def test_spherical_jn_bound(n, dtype):
    check_spherical_jn(n, dtype)


# The simulator is slow to compile a long formula.
@pytest.mark.devices("cpu")
@each_inexact
@pytest.mark.parametrize("n", [40, 300])
def test_spherical_jn_bound_at_high_orders(n, dtype):
    check_spherical_jn(n, dtype)


def check_spherical_jn(n, dtype):
    rng, count = np.random.default_rng(n), POINTS // 4
    ranges = [spread(rng, 1e-30, 1e30, count), spread(rng, 1e-2, 4 * n * n + 9, count)]
    ranges += [rng.uniform(0, 2 * n + 4, count), n + 1 + rng.uniform(-1, 1, count)]
    z = signed(rng, np.concatenate([*ranges, [0, n + 1, np.pi]]))
    if np.dtype(dtype).kind == "c":
        z = z * np.exp(1j * signed(rng, spread(rng, 1e-3, np.pi / 2, len(z))))
        reach = math.log(np.finfo(dtype).max) - 9
        z = z.real + 1j * np.clip(z.imag, -reach, reach)
    z = representable(z, dtype)
    points = exactly(z)
    want = [true_spherical(n, x) for x in points]
    found = errors(
        special.spherical_jn(n, z), want, [spherical_envelope(n, x) for x in points]
    )
    assert_within(6 + n * (1.5 if np.iscomplexobj(z) else 0.5), found, z)


@each_real
@pytest.mark.parametrize(
    ("n", "m"),
    [(0, 0), (1, -1), (1, 0), (3, 2), (12, 5), (256, 94), (256, -256)],
)
def test_sph_harm_y_bound(n, m, dtype):
    check_sph_harm_y(n, m, dtype)


@pytest.mark.devices("cpu")
@each_real
@pytest.mark.parametrize(("n", "m"), [(60, 1), (250, 0), (400, 147), (600, 2)])
def test_sph_harm_y_bound_after_many_steps(n, m, dtype):
    check_sph_harm_y(n, m, dtype)


def check_sph_harm_y(n, m, dtype):
    rng, count = np.random.default_rng(n), POINTS // 4
    near = spread(rng, 1e-5, 0.3, count)
    turning = np.arcsin(abs(m) / (n + 1)) * rng.uniform(0.9, 1.1, count)
    ranges = [rng.uniform(0, np.pi, count), near, 3.1415925 - near, turning]
    theta = representable(np.concatenate([*ranges, [0, np.pi / 2, np.pi]]), dtype)
    phi = representable(rng.uniform(0, 2 * np.pi, len(theta)), dtype)
    got = special.sph_harm_y(n, m, theta, phi)
    assert got.real.dtype == dtype
    angles = zip(exactly(theta), exactly(phi), strict=True)
    want = [true_harmonic(n, m, *pair) for pair in angles]
    peak = math.sqrt((2 * n + 1) / (4 * math.pi))
    assert_within(4 + 2 * n, errors(got, want, [peak] * len(want)), theta)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("m", [920, 1800])
def test_the_highest_degree_neither_overflows_nor_underflows(m):
    theta = np.array([0, 1e-3, 0.2, math.asin(m / 2500), 1.5])
    want = [true_harmonic(2500, m, x, 0) for x in exactly(theta)]
    found = errors(special.sph_harm_y(2500, m, theta, 0), want, [20] * len(want))
    assert found.max() < 5004


@each_inexact
@pytest.mark.parametrize("weighted", [False, True])
def test_logsumexp_bound(dtype, weighted):
    rng = np.random.default_rng(2)
    a = sample((POINTS, 7), dtype).real * spread(rng, 1e-3, 1e4)[:, None]
    if np.dtype(dtype).kind == "c":
        a = a + 1j * rng.uniform(-0.7, 0.7, a.shape)
    a = representable(a, dtype)
    b = representable(rng.uniform(0.1, 3, 7), a.real.dtype) if weighted else None
    weights = exactly(b) if weighted else [1] * 7
    want = [mp.log(mp.fdot(map(mp.exp, exactly(row)), weights)) for row in a]
    floors = np.maximum(abs(a.real.max(1)), 1).tolist()
    assert_within(4, errors(special.logsumexp(a, 1, b), want, floors), a[:, 0])


@each_real
def test_logsumexp_keeps_what_a_sum_adds_to_one(dtype):
    got = special.logsumexp(np.array([0, -50, -INF], dtype))
    assert errors(got, [mp.log1p(mp.exp(-50))], [0]) <= 4
