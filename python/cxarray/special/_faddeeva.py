"""The error functions of a complex number, all from one quadrature.

Above the real axis, `wofz(z)` is the integral of `i exp(-t^2) / (pi (z - t))`. The
trapezoidal rule with step h gives it as a sum S, plus the residue of the pole at z:

    wofz(z) = S + exp(-z^2) 2 E / (1 + E)

where E is `exp(2 pi i z / h)` for nodes at the half steps, and its negative for nodes
at the whole steps. Each element takes the nodes that are further from it, so that the
two terms do not cancel. This is the method of Matta and Reichel, with the choice of
nodes of Hunter and Regan. Unlike a polynomial in z, it keeps the digits of a part that
is far smaller than the other, such as the wing of a Voigt profile.

The work is done in the first quadrant, on the parts x and y.
"""

import math
from typing import NamedTuple

import numpy as np

from cxarray import _ufuncs as ufuncs
from cxarray._core import ndarray, where
from cxarray.special._coefficients import TRAPEZOID_STEP, TRAPEZOID_WEIGHTS
from cxarray.special._formulas import (
    cis,
    exact_product,
    largest,
    make_complex,
    multiply_add,
    precision_of,
)

# By precision. Beyond this size S falls as 1 / z, and below it z^4 does not overflow.
_FAR = {4: 2.0**14, 8: 2.0**28}
# Beside a part this large, the Gaussian is zero, infinite or without a phase.
_HUGE = {4: 2.0**100, 8: 2.0**900}


class _Quadrature(NamedTuple):
    """The terms of the rule, as pairs of parts."""

    total: tuple[ndarray, ndarray]  # S
    residue: tuple[ndarray, ndarray]  # 2 E / (1 + E)
    complement: ndarray  # 1 minus the real part of that, without cancellation.
    no_residue: ndarray  # Where the pole is too far from the axis to count.


def _node_sum(x: ndarray, y: ndarray, halves: ndarray) -> tuple[ndarray, ndarray]:
    """Sum `i z w / (z^2 - t^2)` over the nodes t >= 0, whose weights are w."""
    size = precision_of(x)
    step, weights, far = TRAPEZOID_STEP[size], TRAPEZOID_WEIGHTS[size], _FAR[size]
    shrink = far / ufuncs.maximum(ufuncs.maximum(x, y), far)
    # An infinite part makes a NaN here, and a NaN part lives on in `shrink`.
    x, y = ufuncs.fmin(x * shrink, far), ufuncs.fmin(y * shrink, far)
    norm, four_y_squared = multiply_add(x, x, y * y), ufuncs.square(2 * y)
    number = x.dtype.type

    # |z^2 - t^2|^2 = gap^2 + 4 y^2 t^2, where gap = |z|^2 - t^2.
    plain = with_gaps = None
    for k in reversed(range(len(weights) // 2)):
        node = where(halves, *(number((n * step) ** 2) for n in (k + 0.5, k)))
        weight = where(halves, number(weights[2 * k + 1]), number(weights[2 * k]))
        gap = norm - node
        term = weight / multiply_add(gap, gap, four_y_squared * node)
        plain = term if plain is None else plain + term
        with_gaps = multiply_add(term, gap, 0.0 if with_gaps is None else with_gaps)
    assert plain is not None and with_gaps is not None
    return y * (2 * norm * plain - with_gaps) * shrink, x * with_gaps * shrink


def _quadrature(x: ndarray, y: ndarray) -> _Quadrature:
    """Apply the rule at `x + iy`."""
    step = TRAPEZOID_STEP[precision_of(x)]
    half_steps = ufuncs.fmin(x, _HUGE[precision_of(x)]) / (step / 2)
    nearest = ufuncs.rint(half_steps)
    halves = ufuncs.rint(nearest * 0.5) == nearest * 0.5

    no_residue = y > math.pi / step
    exponent = where(no_residue, -math.inf, y * (-2 * math.pi / step))
    modulus, turn = ufuncs.exp(exponent), cis((half_steps - nearest) * math.pi)
    real, imag, square = modulus * turn.real, modulus * turn.imag, modulus * modulus
    scale = 2 / (multiply_add(real, 2.0, square) + 1)
    return _Quadrature(
        _node_sum(x, y, halves),
        ((real + square) * scale, imag * scale),
        ufuncs.expm1(2 * exponent) * (-0.5 * scale),
        no_residue,
    )


def _times_gaussian(
    x: ndarray,
    y: ndarray,
    factor: tuple[ndarray, ndarray],
    skip: ndarray | bool = False,
) -> tuple[ndarray, ndarray]:
    """Multiply by `exp(-(x + iy)^2)`. Where `skip` holds, the factor is zero.

    The exponent is kept to twice the precision, since its absolute error is the
    result's relative error.
    """
    x, y = ufuncs.minimum(x, largest(x)), ufuncs.minimum(y, largest(y))
    high, low = ufuncs.maximum(x, y), ufuncs.minimum(x, y)
    total, difference = high + low, high - low
    power, rest = exact_product(total, difference)
    rest = multiply_add(total, (high - difference) - low, rest)
    rest = multiply_add(difference, low - (total - high), rest)
    # It is this large, or NaN, only where the result is zero or infinite.
    rest = ufuncs.fmin(ufuncs.fmax(rest, -0.5), 0.5)
    sign = ufuncs.copysign(1.0, y - x)
    # The modulus comes in two halves, since it may overflow where the result does not.
    root = ufuncs.exp(power * (0.5 * sign))
    corrected = multiply_add(root, rest * sign, root)
    corrected = where(ufuncs.isinf(root), root, corrected)

    angle, excess = exact_product(x, y)
    vanishes = (root == 0) | skip
    phase = cis(where(vanishes, 0.0, -2 * angle)) * cis(
        where(vanishes, 0.0, -2 * excess)
    )
    turned = phase * make_complex(*factor)
    real, imag = (
        where(part == 0, part, part * corrected * root)
        for part in (turned.real, turned.imag)
    )
    return real, imag


def _signed(part: ndarray, like: ndarray) -> ndarray:
    """Negate where `like` has its sign bit. A zero counts as positive before that."""
    signed: ndarray = (part + 0.0) * ufuncs.copysign(1.0, like)
    return signed


def gaussian(z: ndarray) -> ndarray:
    """Give `exp(-z^2)`."""
    x = abs(z.real)
    one = where(ufuncs.isnan(z), x.dtype.type(np.nan), x.dtype.type(1))
    real, imag = _times_gaussian(x, abs(z.imag), (one, one - 1))
    return make_complex(real, _signed(imag, z.real) * ufuncs.copysign(1.0, z.imag))


def wofz(real: ndarray, imag: ndarray) -> ndarray:
    """Give `wofz(real + 1j * imag)`, from `wofz(-z) = 2 exp(-z^2) - wofz(z)` below."""
    x, y, below = abs(real), abs(imag), imag < 0
    rule = _quadrature(x, y)
    factor = (
        where(below, 2 - rule.residue[0], rule.residue[0]),
        where(below, -rule.residue[1], rule.residue[1]),
    )
    u, v = _times_gaussian(x, y, factor, rule.no_residue & ~below)
    return make_complex(
        where(below, u - rule.total[0], u + rule.total[0]),
        _signed(where(below, rule.total[1] - v, rule.total[1] + v), real),
    )


def _erfc_terms(z: ndarray) -> tuple[_Quadrature, ndarray, ndarray]:
    """Split erfc in the first quadrant: the residue, and the parts of the rest.

    It is `exp(-z^2) conj(wofz(y + ix))`, in which the residue's Gaussian cancels.
    """
    x, y, huge = abs(z.real), abs(z.imag), _HUGE[precision_of(z)]
    # A sum that underflowed would hide an infinite Gaussian.
    rule = _quadrature(ufuncs.minimum(y, huge), ufuncs.minimum(x, huge))
    return rule, *_times_gaussian(x, y, (rule.total[0], -rule.total[1]))


def erf(z: ndarray) -> ndarray:
    """Give `erf(z)`, which is odd in each part."""
    rule, u, v = _erfc_terms(z)
    return make_complex(
        _signed(rule.complement - u, z.real), _signed(rule.residue[1] - v, z.imag)
    )


def erfc(z: ndarray) -> ndarray:
    """Give `erfc(z)`, from `erfc(-z) = 2 - erfc(z)` on the left."""
    rule, u, v = _erfc_terms(z)
    # On the imaginary axis the real part is exactly 1.
    real = where(z.real == 0, 1.0, rule.residue[0]) + u
    return make_complex(
        where(z.real < 0, 2 - real, real), -_signed(rule.residue[1] - v, z.imag)
    )
