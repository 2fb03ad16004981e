"""True values, error bounds and comparisons that the tests of `cx.special` share."""

import functools
import math

import numpy as np
import pytest
from mpmath import mp

import cxarray as cx
from comparisons import assert_same_numbers
from cxarray import special
from oracle import is_double_single
from ulp import to_mpmath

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


def assert_same(got, want, ulps=1000):
    """Compare with SciPy's result, which is the less accurate."""
    assert isinstance(got, cx.ndarray)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    tolerance = ulps * eps(want.dtype)
    np.testing.assert_allclose(np.array(got), want, rtol=tolerance, atol=tolerance / 10)


def assert_identical(got, want):
    assert_same_numbers(got, np.array(want, got.dtype))


FORMULAS = {name: getattr(special, name) for name in UNARY} | {
    "spherical_jn": lambda z: special.spherical_jn(4, z),
    "sph_harm_y": lambda x: special.sph_harm_y(6, 3, x, 2 * x),
}
COMPLEX_FORMULAS = [*COMPLEX_BOUNDS, "spherical_jn"]
FORMULA_CASES = [(name, "float64") for name in FORMULAS if name != "wofz"]
FORMULA_CASES += [(name, "complex128") for name in COMPLEX_FORMULAS]
each_formula = pytest.mark.parametrize(("name", "dtype"), FORMULA_CASES)
