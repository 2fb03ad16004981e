"""`cx.special` against mpmath for its values, and against SciPy for its conventions.

`pytest -rP -k bound` prints the errors that it measures, and SPECIAL_POINTS sets how
many arguments it draws from each range.
"""

import functools
import math
import os

import numpy as np
import pytest
import scipy.special
from mpmath import mp

import cxarray as cx
from cxarray import special
from oracle import is_double_single, sample
from ulp import to_mpmath

POINTS = int(os.environ.get("SPECIAL_POINTS", 40))
INF, NAN = math.inf, math.nan
REAL_ONLY = ["j0", "j1", "gammaln"]
UNARY = [*REAL_ONLY, "erf", "erfc", "erfcx", "wofz"]

each_real = pytest.mark.parametrize("dtype", ["float32", "float64"])
each_inexact = pytest.mark.parametrize(
    "dtype", ["float32", "float64", "complex64", "complex128"]
)


@pytest.fixture(autouse=True)
def precise():
    with mp.workprec(100):
        yield


def eps(dtype):
    return 2.0**-46 if is_double_single(dtype) else float(np.finfo(dtype).eps)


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


def true_gaussian(z):
    return mp.exp(-mp.fmul(z, z, exact=True))


def true_erfcx(z):
    if abs(z) < 12:
        with mp.workprec(mp.prec + 100):  # One part may be far smaller than the other.
            return mp.erfc(z) / true_gaussian(z)
    if z.real < 0:
        return 2 / true_gaussian(z) - true_erfcx(-z)
    terms = [1 / (z * mp.sqrt(mp.pi))]
    for k in range(60):
        terms.append(-terms[-1] * (k + 0.5) / z**2)
    return mp.fsum(terms)


def true_erfc(z):
    return 2 - true_erfc(-z) if z.real < 0 else true_erfcx(z) * true_gaussian(z)


def true_gammaln(x):
    return mp.inf if x <= 0 and mp.isint(x) else mp.loggamma(x).real


def true_spherical(n, z):
    if n < 0 or z == 0:
        return mp.mpf(n == 0)
    if z.real < 0:
        return (-1) ** n * true_spherical(n, -z)
    return mp.sqrt(mp.pi / (2 * z)) * mp.besselj(n + 0.5, z)


def true_harmonic(n, m, theta, phi):
    """Sum the explicit polynomial, whose terms cancel by about n bits."""
    size = abs(m)
    with mp.workprec(mp.prec + 2 * n):
        cosine = mp.cos(theta)
        coefficients = [
            (-1) ** k
            * math.comb(n, k)
            * math.comb(2 * n - 2 * k, n)
            * math.perm(n - 2 * k, size)
            for k in range((n - size) // 2 + 1)
        ]
        total = mp.polyval(coefficients, cosine**2) * cosine ** ((n - size) % 2)
        norm = mp.sqrt((2 * n + 1) / (4 * mp.pi) / math.perm(n + size, 2 * size)) / 2**n
        phase = (-1) ** max(m, 0) * mp.expj(m * phi)
        return norm * total * mp.sin(theta) ** size * phase


TRUE = {
    "erf": lambda z: mp.erf(z) if abs(z) < 1 else 1 - true_erfc(z),
    "erfc": true_erfc,
    "erfcx": true_erfcx,
    "wofz": lambda z: true_erfcx(-1j * z),
    "gammaln": true_gammaln,
    "j0": mp.j0,
    "j1": mp.j1,
}


def nothing(_):
    return 0


# The bound in eps, and the least magnitude that it is a fraction of.
REAL_BOUNDS = {
    "erf": (3, nothing),
    "erfc": (4, nothing),
    "erfcx": (4, nothing),
    "gammaln": (6, lambda x: max(1, mp.loggamma(1 - x)) if x < 0 else 0),
    "j0": (8, lambda x: min(1, abs(x) ** -0.5)),
    "j1": (12, lambda x: min(abs(x) / 2, abs(x) ** -0.5)),
}
COMPLEX_BOUNDS = {
    "erf": (32, lambda z: min(abs(z), 1)),
    "erfc": (12, lambda z: z.real < 0),
    "erfcx": (12, lambda z: 1 / abs(true_gaussian(z)) if z.real < 0 else 0),
    "wofz": (12, lambda z: abs(true_gaussian(z)) if z.imag < 0 else 0),
}


def errors(got, want, floors):
    """Measure in eps. Underflow may cost a few of the least normal number."""
    got = np.array(got)
    info, unit = np.finfo(got.dtype), eps(got.dtype)
    limit, found = mp.mpf(float(info.max)), []
    for value, true, floor in zip(got.flat, want, floors, strict=True):
        if max(abs(true.real), abs(true.imag)) > limit:
            overflows = np.isinf(value) and not np.isnan(value)
            right = np.iscomplexobj(value) or np.sign(value) == mp.sign(true)
            found.append(0 if overflows and right else INF)
        else:
            size = max(abs(true), floor, 4 * float(info.tiny) / unit)
            found.append(float(abs(to_mpmath(value) - true) / size / unit))
    return np.nan_to_num(np.array(found), nan=INF, posinf=INF)


def assert_within(bound, found, arguments):
    worst = found.argmax()
    print(f"largest error: {found[worst]:.1f} eps of {bound:g}, at {arguments[worst]}")
    assert found[worst] <= bound


def exactly(values):
    return [to_mpmath(x) for x in values]


@functools.cache
def true_values(name, arguments):
    return [TRUE[name](x) for x in exactly(arguments)]


def check_bound(name, x, bound, floor):
    got = getattr(special, name)(x)
    assert got.dtype == x.dtype
    want = true_values(name, tuple(x))
    found = errors(got, want, map(floor, exactly(x)))
    if x.dtype.kind == "c" and is_double_single(x.dtype):
        # The Gaussian's exponent has no digits to spare, wherever it matters.
        exponents = np.array([float(abs((z * z).real)) for z in exactly(x)])
        found -= np.where(exponents < 750, exponents, 0)
    assert_within(bound, found, x)
    assert f" {bound} eps" in " ".join(getattr(special, name).__doc__.split())


# Values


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


# Special values and conventions


def assert_same(got, want, ulps=1000):
    """Compare with SciPy's result, which is the less accurate."""
    assert isinstance(got, cx.ndarray)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    tolerance = ulps * eps(want.dtype)
    np.testing.assert_allclose(np.array(got), want, rtol=tolerance, atol=tolerance / 10)


def assert_identical(got, want):
    got = np.array(got)
    want = np.array(want, got.dtype)
    for part in (np.real, np.imag):
        np.testing.assert_array_equal(part(got), part(want))
        zeros = part(want) == 0
        np.testing.assert_array_equal(
            np.signbit(part(got))[zeros], np.signbit(part(want))[zeros]
        )


SPECIAL_VALUES = {
    "erf": [0.0, -0.0, 1, -1, NAN],
    "erfc": [1, 1, 0.0, 2, NAN],
    "erfcx": [1, 1, 0.0, INF, NAN],
    "gammaln": [INF, INF, INF, -INF, NAN],
    "j0": [1, 1, 0.0, 0.0, NAN],
    "j1": [0.0, -0.0, 0.0, -0.0, NAN],
}


@each_real
@pytest.mark.parametrize("name", SPECIAL_VALUES)
def test_zeros_infinities_and_nan(name, dtype):
    x = np.array([0.0, -0.0, INF, -INF, NAN], dtype)
    assert_identical(getattr(special, name)(x), SPECIAL_VALUES[name])


@each_real
def test_zeros_and_poles_of_gammaln(dtype):
    x = np.array([1, 2, -1, -2, -100, -(2.0**60), np.finfo(dtype).min], dtype)
    assert_identical(special.gammaln(x), [0.0, 0.0, *[INF] * 5])


@pytest.mark.devices("cpu")
@each_real
@pytest.mark.parametrize("name", REAL_BOUNDS)
def test_subnormal_arguments(name, dtype):
    x = np.finfo(dtype).smallest_subnormal * np.array([1, -1, 77, -12345], dtype)
    check_bound(name, x, *REAL_BOUNDS[name])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", COMPLEX_BOUNDS)
def test_complex_infinities_and_nan_are_scipys(name, dtype):
    parts = [0, 1, -1, INF, -INF]
    z = [complex(x, y) for x in parts for y in parts]
    z = np.array([*z, complex(NAN, 1), complex(1, NAN), complex(INF, NAN)], dtype)
    assert_same(getattr(special, name)(z), getattr(scipy.special, name)(z))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_erf_keeps_signed_zeros_and_its_axes(dtype):
    zeros = [complex(x, y) for x in (0.0, -0.0) for y in (0.0, -0.0)]
    assert_identical(special.erf(np.array(zeros, dtype)), zeros)
    line = np.linspace(-9, 9, 61)
    assert not special.erf(line.astype(dtype)).imag.any()
    assert not special.erf((1j * line).astype(dtype)).real.any()
    assert (special.erfc((1j * line).astype(dtype)).real == 1).all()


@each_real
def test_special_values_of_spherical_jn(dtype):
    x = np.array([0.0, -0.0, INF, -INF, NAN], dtype)
    want = [[1, 1, 0.0, 0.0, NAN], [0.0, -0.0, 0.0, -0.0, NAN], [0.0] * 4 + [NAN]]
    for n in range(3):
        assert_identical(special.spherical_jn(n, x), want[n])
    assert_identical(special.spherical_jn([[0], [1], [2], [-1]], x), [*want, [NAN] * 5])
    assert_identical(special.spherical_jn(-1, x), [NAN] * 5)


@pytest.mark.parametrize(("dtype", "reach"), [("complex64", 87), ("complex128", 708)])
def test_spherical_jn_is_nan_beyond_its_reach(dtype, reach):
    z = np.array([3 + reach * 1j, 3 - (reach + 1) * 1j], dtype)
    got = special.spherical_jn(1, z)
    assert errors(got[:1], [true_spherical(1, to_mpmath(z[0]))], [0]) <= 7.5
    assert cx.isnan(got[1])


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("name", UNARY)
def test_result_dtypes_are_scipys(name, dtype):
    x = np.zeros((0, 2), dtype)
    if name in REAL_ONLY and x.dtype.kind == "c":
        with pytest.raises(TypeError, match=f"{name}: the argument must be real"):
            getattr(special, name)(x)
    else:
        assert_same(getattr(special, name)(x), getattr(scipy.special, name)(x))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", UNARY)
def test_operands_and_out(name, machinery):
    ours, theirs = getattr(special, name), getattr(scipy.special, name)
    x = sample((6, 50))
    assert_same(ours(cx.asarray(x).T[::-2]), theirs(x.T[::-2]))
    assert_same(ours([1, 2]), theirs([1, 2]))
    assert_same(ours(cx.asarray([1, 2], cx.bfloat16)), theirs([1, 2]))
    assert isinstance(ours(1.5), cx._core.scalar)

    want = theirs(x)
    for out in (cx.zeros((2, 6, 50), want.dtype), np.zeros((2, 6, 50), want.dtype)):
        assert ours(x, out) is out
        assert ours(x, out=(out,)) is out
        assert_same(cx.asarray(out)[1], want)
    own = cx.asarray(x, want.dtype)
    assert_same(ours(own, out=own), want)
    with pytest.raises(TypeError, match=name):
        ours(x, out=cx.zeros(x.shape, int))
    with pytest.raises(ValueError, match="shape"):
        ours(x, out=cx.zeros(3, want.dtype))


@each_inexact
@pytest.mark.parametrize("derivative", [False, True])
def test_arrays_of_orders_of_spherical_jn(dtype, derivative):
    n, z = np.arange(5, dtype=np.uint8)[:, None], 3 * sample(30, dtype)
    want = scipy.special.spherical_jn(n, z, derivative).astype(dtype)
    assert_same(special.spherical_jn(n, z, derivative), want)
    assert_same(special.spherical_jn(cx.asarray(3), z, derivative), want[3])
    assert_same(special.spherical_jn(3.0, z, derivative), want[3])
    assert special.spherical_jn(n[:0], z, derivative).shape == (0, 30)


@pytest.mark.devices("cpu", "gpu")
@pytest.mark.parametrize("diff_n", [0, 1, 2])
@pytest.mark.parametrize(
    ("n", "m"), [(3, -1), (2, 3), (np.arange(-1, 5)[:, None, None], np.c_[-3:4])]
)
def test_sph_harm_y_is_scipys(n, m, diff_n):
    theta, phi = np.array([0, 0.4, 2, 3, 4, -1]), np.array([1.0, 0, 2, 6, -1, 9])
    got = special.sph_harm_y(n, m, theta, phi, diff_n=diff_n)
    want = scipy.special.sph_harm_y(n, m, theta, phi, diff_n=diff_n)
    for pair in zip(got, want, strict=True) if diff_n else [(got, want)]:
        assert_same(*pair)


@pytest.mark.devices("cpu")
@each_real
def test_arrays_of_high_degrees_agree_with_single_ones(dtype):
    n, m = [0, 256, 200, 256, 5], [0, 94, -200, 0, 2**63 - 1]
    theta = np.linspace(0, 3, 20, dtype=dtype)
    got = special.sph_harm_y(np.c_[n], np.c_[m], theta, 0.5)
    for row, degree, order in zip(got, n, m, strict=True):
        assert_same(row, np.array(special.sph_harm_y(degree, order, theta, 0.5)))


def test_dtypes_and_scalars_of_sph_harm_y():
    single = np.ones(2, np.float32)
    assert special.sph_harm_y(2, [1, 0], single, 0.5).dtype == np.complex64
    assert special.sph_harm_y(2, 1, single, np.ones(2)).dtype == np.complex128
    assert special.sph_harm_y(2, 1, [], 1).dtype == np.complex128
    assert isinstance(special.sph_harm_y(0, 0, 1, 1), cx._core.scalar)
    assert cx.isnan(special.sph_harm_y([0, 2], 0, NAN, 1)).all()


LOGSUMEXP_CASES = [
    (sample((3, 4, 5)), {}),
    (sample((3, 4, 5), "f4"), {"axis": (0, -1), "keepdims": True}),
    (sample((3, 4), "f4"), {"axis": 0, "b": 2.0}),
    (sample(4, "f4"), {"axis": 1, "b": sample((3, 4), "i8"), "return_sign": True}),
    (sample((3, 4), "c16"), {"axis": 1}),
    (sample((3, 4), "c8"), {"axis": 1, "b": sample(4, "f4"), "return_sign": True}),
    (sample(4), {"b": sample(4, "c16")}),
    (sample(4, "f2"), {}),
    (sample(4, "i1"), {}),
    (1, {"keepdims": True}),
    (np.zeros((0, 3)), {"axis": 0}),
    ([[-INF, -INF], [INF, 1], [NAN, 1], [-INF, 3], [INF, -INF]], {"axis": 1}),
    (
        [[-INF, -INF], [INF, INF], [1, 1]],
        {"axis": 1, "b": [1, -1], "return_sign": True},
    ),
    ([[NAN, 1], [INF, 1], [1e4, 1]], {"axis": 1, "b": [0, 1]}),
    ([1, 2], {"b": [1, -1]}),
    ([1, 2], {"b": 0}),
]


@pytest.mark.parametrize(("a", "keywords"), LOGSUMEXP_CASES)
def test_logsumexp_is_scipys(a, keywords):
    got = special.logsumexp(a, **keywords)
    with np.errstate(all="ignore"):
        want = scipy.special.logsumexp(a, **keywords)
    pairs = zip(got, want, strict=True) if "return_sign" in keywords else [(got, want)]
    for pair in pairs:
        assert_same(*pair, ulps=20)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: special.spherical_jn(1.5, 1), TypeError, "n must be an integer"),
        (lambda: special.spherical_jn(10**9, 1), ValueError, "at most 100000"),
        (lambda: special.spherical_jn(np.uint64([2**63]), 1), ValueError, "at most"),
        (lambda: special.spherical_jn([1, 2], [1, 2, 3]), ValueError, "spherical_jn"),
        (lambda: special.sph_harm_y(1, [0.5], 1, 1), TypeError, "m must be an integer"),
        (lambda: special.sph_harm_y([2501], 0, 1, 1), ValueError, "at most 2500"),
        (lambda: special.sph_harm_y(1, 0, 1j, 1), TypeError, "must be real"),
        (lambda: special.sph_harm_y(1, 0, 1, 1, diff_n=3), ValueError, "diff_n"),
        (lambda: special.logsumexp([1, 2], 1), np.exceptions.AxisError, "logsumexp"),
        (lambda: special.logsumexp([1, 2], b=[1, 2, 3]), ValueError, "logsumexp"),
        (lambda: special.erf(1, out=[0]), TypeError, "erf: out must be an array"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


FORMULAS = {name: getattr(special, name) for name in UNARY} | {
    "spherical_jn": lambda z: special.spherical_jn(4, z),
    "sph_harm_y": lambda x: special.sph_harm_y(6, 3, x, 2 * x),
}
COMPLEX_FORMULAS = [*COMPLEX_BOUNDS, "spherical_jn"]
FORMULA_CASES = [(name, "float64") for name in FORMULAS if name != "wofz"]
FORMULA_CASES += [(name, "complex128") for name in COMPLEX_FORMULAS]
each_formula = pytest.mark.parametrize(("name", "dtype"), FORMULA_CASES)


@each_formula
def test_each_is_one_kernel_and_reads_nothing(name, dtype):
    x = cx.asarray(sample(1000, dtype))
    with cx.profile() as cost:
        y = FORMULAS[name](x)
    assert cost.kernels == 0
    assert len(cx.explain(y)) == 1


@pytest.mark.devices("cpu")
@each_formula
def test_branches_not_taken_raise_nothing(name, dtype):
    x = np.array([0, 1, 1e200], dtype)
    with cx.errstate(all="raise"):
        assert cx.isfinite(FORMULAS[name](x)[1:]).all()


@pytest.mark.devices("gpu")
@pytest.mark.unsampled
def test_results_stay_on_the_device_of_an_argument():
    with cx.options(device="auto"):
        x = cx.asarray(np.ones(300, np.float32), device="gpu")
        results = [special.erf(x), special.logsumexp([1], b=x)]
        results += [special.spherical_jn([1], x), special.sph_harm_y([1], 0, 1.0, x)]
        assert {y.device for y in results} == {"gpu"}
        cx.eval(results)


# Derivatives


def forward(function):
    """Differentiate an elementwise function, which may be holomorphic."""
    return lambda x: cx.jvp(function, (x,), (cx.ones_like(x),))[1]


def backward(function):
    """Do the same in reverse, which gives the conjugate."""

    def derivative(x):
        y, pull_back = cx.vjp(function, x)
        return pull_back(cx.ones_like(y))[0].conj()

    return derivative


def real_harmonic(n, m):
    return (
        lambda x: special.sph_harm_y(n, m, x, 0.25).real,
        lambda x: true_harmonic(n, m, x, mp.mpf(0.25)).real,
    )


def spherical(n):
    return lambda z: special.spherical_jn(n, z), lambda z: true_spherical(n, z)


LINE = [0, 2.0**-30, 0.75, -1.875, 2.125, 5.5, -6.5, 7.25, 20, 2.0**20]
PLANE = [0, 0.5 + 0.25j, -2 + 1j, 1 - 2j, 6 + 3j, 3 + 8j, -9 - 8j, 8 - 9j]
ANGLES = [0, 2.0**-20, 1, np.pi / 2, 2.5, np.pi]
# The function, its true value, the arguments, and the least size that errors go by.
DERIVATIVES = {
    "erf": (special.erf, lambda x: -true_erfc(x), LINE[:-1], 0),
    "erfc": (special.erfc, true_erfc, LINE[:-1], 0),
    "erfcx": (special.erfcx, true_erfcx, LINE, 0),
    "complex erf": (special.erf, TRUE["erf"], PLANE, 0),
    "complex erfc": (special.erfc, true_erfc, PLANE, 0),
    "wofz": (special.wofz, TRUE["wofz"], [*PLANE, 4096 + 1j], 0),
    "gammaln": (special.gammaln, true_gammaln, [2.0**-12, 1, 2, *LINE[2:]], 0),
    "j0": (special.j0, mp.j0, LINE, 1e-3),
    "j1": (special.j1, mp.j1, LINE, 1e-3),
    "spherical_jn 0": (*spherical(0), LINE, 1e-3),
    "spherical_jn 1": (*spherical(1), LINE, 1e-3),
    "spherical_jn 2": (*spherical(2), LINE, 1e-3),
    "complex spherical_jn": (*spherical(1), PLANE, 1e-3),
    "sph_harm_y 3 0": (*real_harmonic(3, 0), ANGLES, 1),
    "sph_harm_y 3 1": (*real_harmonic(3, 1), ANGLES, 1),
    "sph_harm_y 2 -2": (*real_harmonic(2, -2), ANGLES, 1),
}


@functools.cache
def true_derivatives(name, order):
    _, true, points, _ = DERIVATIVES[name]
    with mp.workprec(250):
        return [mp.diff(true, mp.mpmathify(x), order, h=2.0**-60) for x in points]


@pytest.mark.devices("cpu", "gpu")
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", DERIVATIVES)
def test_derivatives(name, order, request):
    function, _, points, floor = DERIVATIVES[name]
    on_cpu = request.node.callspec.params["device"] == "cpu"
    x, want = cx.asarray(points), true_derivatives(name, order)
    # Just short of its series, each derivative of erfcx cancels by about 2 |z|^2.
    bound = 1000 * 50 ** (order - 1) if name in ("erfcx", "wofz") else 300
    for mode in (backward, forward) if on_cpu else (backward,):
        derivative = mode(function if order == 1 else backward(function))
        assert_within(
            bound, errors(derivative(x), want, [floor or 1e-30] * len(x)), points
        )


@each_real
def test_slopes_at_infinity_are_zero(dtype):
    x = cx.asarray([INF, np.finfo(dtype).max], dtype)
    for name in ["erf", "erfc", "erfcx", "j0", "j1", "spherical_jn"]:
        assert (abs(backward(FORMULAS[name])(x)) < 1e-18).all(), name


@pytest.mark.devices("cpu")
@each_real
def test_gammaln_has_six_derivatives_and_then_says_so(dtype):
    x, function = np.array([0.01, 0.5, 1, 3.25, 40, 1e4], dtype), special.gammaln
    for order in range(6):
        function = forward(function)
        want = [mp.polygamma(order, each) for each in exactly(x)]
        assert_within(16, errors(function(cx.asarray(x)), want, [order == 0] * 6), x)
        true = mp.diff(true_gammaln, -2.25, order + 1)
        assert errors(function(cx.asarray([-2.25], dtype)), [true], [0]) <= 16
    with pytest.raises(NotImplementedError, match="gammaln: only the first 6"):
        forward(function)(cx.asarray(x))


def test_the_gradient_at_a_pole_that_float32_rounds_past():
    function, true = real_harmonic(1, 1)
    got = backward(function)(cx.asarray([np.pi], cx.float32))
    assert errors(got, [mp.diff(true, mp.pi)], [0]) <= 8


def test_gradients_with_arrays_of_orders():
    n, m = np.c_[0:4], np.array([0, 1, -2])
    theta, phi = np.array([0, 1, 2.0]), np.array([0.5, 1, 3])
    got = cx.grad(lambda *x: special.sph_harm_y(n, m, *x).real.sum(), (0, 1))(
        theta, phi
    )
    want = scipy.special.sph_harm_y(n, m, theta, phi, diff_n=1)[1].real.sum(0)
    assert_same(cx.stack(got, axis=-1), want)
    got = cx.grad(lambda x: special.spherical_jn(n, x).sum())(theta)
    assert_same(got, scipy.special.spherical_jn(n, theta, derivative=True).sum(0))


@pytest.mark.parametrize(
    "a", [[0.5, -1, 2], [1, 1, -INF], [0, -40, -INF], [800, 799, 0]]
)
def test_derivatives_of_logsumexp(a):
    a = np.array(a, float)
    weights = scipy.special.softmax(a)
    assert_same(cx.grad(special.logsumexp)(a), weights, ulps=20)
    assert_same(cx.jacfwd(special.logsumexp)(a), weights, ulps=20)
    want = np.diag(weights) - np.outer(weights, weights)
    assert_same(cx.hessian(special.logsumexp)(a), want, ulps=20)


def test_logsumexp_of_nothing_has_no_gradient():
    a = np.array([[-INF, -INF], [0, 0]])
    got = cx.grad(lambda a: special.logsumexp(special.logsumexp(a, 1)))(a)
    assert_same(got, np.array([[0, 0], [0.5, 0.5]]), ulps=4)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gradients_of_logsumexp_with_weights(dtype):
    a, b = sample(4, dtype), np.array([0, -3, 1, 0.5], dtype)
    got = cx.grad(lambda a, b: special.logsumexp(a, b=b, return_sign=True)[0], (0, 1))(
        a, b
    )
    shares = np.exp(a) / (b * np.exp(a)).sum()
    assert_same(got[0], (b * shares).conj(), ulps=50)
    assert_same(got[1], shares.conj(), ulps=50)


@each_formula
def test_vmap_equals_a_loop(name, dtype):
    x = cx.asarray(3 * sample((3, 4), dtype))
    want = cx.stack([FORMULAS[name](column) for column in x.T])
    assert_identical(cx.vmap(FORMULAS[name], 1)(x), want)


def test_vmap_over_orders_weights_and_gradients():
    n, x = cx.arange(3), cx.asarray(abs(sample((3, 4))))
    functions = [
        special.spherical_jn,
        lambda n, x: special.sph_harm_y(2, n, x, 1.0),
        lambda n, x: special.logsumexp(x, b=n + 1),
        cx.grad(lambda n, x: special.spherical_jn(n, x).sum(), 1),
    ]
    for function in functions:
        want = cx.stack([function(*row) for row in zip(n, x, strict=True)])
        assert_same(cx.vmap(function)(n, x), np.array(want))
    want = special.spherical_jn(n[:, None], x[0])
    assert_same(cx.vmap(special.spherical_jn, (0, None))(n, x[0]), np.array(want))
