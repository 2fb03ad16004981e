"""The derivatives of `cx.special`, and its functions under `vmap`."""

import functools

import numpy as np
import pytest
import scipy.special
from mpmath import mp

import cxarray as cx
from cxarray import special
from oracle import sample
from special_cases import (
    FORMULAS,
    INF,
    TRUE,
    assert_identical,
    assert_same,
    assert_within,
    each_formula,
    each_real,
    errors,
    exactly,
    true_erfc,
    true_erfcx,
    true_gammaln,
    true_harmonic,
    true_spherical,
)
from special_cases import precise as precise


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
