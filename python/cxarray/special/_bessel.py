"""Bessel functions of the first kind: cylindrical of orders 0 and 1, and spherical."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import Out, on_common_device
from cxarray._core import ndarray, where
from cxarray.special import _coefficients as tables
from cxarray.special._coefficients import BESSEL_CENTRE, BESSEL_SPLIT, INVERSE_ROOT_PI
from cxarray.special._formulas import (
    apply,
    as_operand,
    cis,
    horner,
    is_complex,
    make_complex,
    multiply_add,
    polynomial,
    quietly,
    with_slope,
)
from cxarray.special._orders import (
    Order,
    as_factor,
    as_order,
    check_order,
    choose,
    common_shape,
    highest,
    of_orders,
    whole_numbers,
)

# Each order takes two operations, so a far higher one would seem to hang.
_HIGHEST_ORDER = 100_000
# The logarithm of the factor by which the upward recurrence may magnify its errors.
_UPWARD_LOSS = 2.0
# Below this, J1(x) / x comes from its Taylor series, of so many terms.
_TAYLOR_LIMIT = 2.0
_TAYLOR_TERMS = 14


def _far_form(
    size: ndarray,
    even: Mapping[int, Sequence[float]],
    odd: Mapping[int, Sequence[float]],
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Give Hankel's P and Q, and `cos(x) + sin(x)` and `sin(x) - cos(x)`, scaled.

    Subtracting pi / 4 from the angle itself would round it.
    """
    inverse = 1 / size
    square = inverse * inverse
    p = multiply_add(polynomial(even, square), square, 1.0)
    q = polynomial(odd, square) * inverse
    turn = cis(where(size == math.inf, 0.0, size))
    scale = INVERSE_ROOT_PI / ufuncs.sqrt(size)
    return p, q, (turn.real + turn.imag) * scale, (turn.imag - turn.real) * scale


def _j1_slope(x: ndarray, value: ndarray) -> ndarray:
    """Give `J0(x) - J1(x) / x`, in a form that can be differentiated at zero too."""
    near = abs(x) < _TAYLOR_LIMIT
    series = [
        (-0.25) ** k / (2 * math.factorial(k) * math.factorial(k + 1))
        for k in range(_TAYLOR_TERMS)
    ]
    ratio = horner(series, ufuncs.square(where(near, x, 0.0)))
    return _j0(x) - where(near, ratio, value / where(near, 1.0, x))


@with_slope(lambda x, _: -_j1(x))
def _j0(x: ndarray) -> ndarray:
    size, square = abs(x), x * x
    near = multiply_add(polynomial(tables.J0_NEAR, square - BESSEL_CENTRE), square, 1.0)
    p, q, cosine, sine = _far_form(size, tables.J0_EVEN, tables.J0_ODD)
    return where(size < BESSEL_SPLIT, near, multiply_add(p, cosine, -q * sine))


@with_slope(_j1_slope)
def _j1(x: ndarray) -> ndarray:
    size, square = abs(x), x * x
    near = multiply_add(polynomial(tables.J1_NEAR, square - BESSEL_CENTRE), square, 0.5)
    p, q, cosine, sine = _far_form(size, tables.J1_EVEN, tables.J1_ODD)
    far = multiply_add(p, sine, q * cosine) * ufuncs.copysign(1.0, x)
    return where(size < BESSEL_SPLIT, near * x, far)


@on_common_device
def j0(x: ArrayLike, /, out: Out = None) -> ndarray:
    """Compute the Bessel function of the first kind of order 0.

    The error is at most 8 eps of the envelope `min(1, 1 / sqrt(abs(x)))`, for any `x`.
    So it is absolute next to a zero.

    Examples:
        >>> cx.special.j0([0, 1, 10]).round(4)
        array([ 1.    ,  0.7652, -0.2459])
    """
    return apply(_j0, as_operand(x, "j0", real=True), out, "j0")


@on_common_device
def j1(x: ArrayLike, /, out: Out = None) -> ndarray:
    """Compute the Bessel function of the first kind of order 1.

    The error is at most 12 eps of the envelope `min(abs(x) / 2, 1 / sqrt(abs(x)))`, for
    any `x`. So it is relative for small `x`, and absolute next to the other zeros.

    Examples:
        >>> cx.special.j1([0, 1, 10]).round(4)
        array([0.    , 0.4401, 0.0435])
    """
    return apply(_j1, as_operand(x, "j1", real=True), out, "j1")


def _fraction_depth(top: int, z: ndarray) -> int:
    """Count the terms that `_ratio` needs wherever it is used, up to order `top`."""
    wanted = math.log(4 / float(np.finfo(z.dtype).eps))
    depth, gained = 0, 0.0
    while gained < wanted:  # On the real axis, the worst case is z = top + 1.
        depth += 1
        gained += 2 * math.acosh((top + depth + 0.5) / (top + 1))
    if is_complex(z):
        # Off it, the error falls as exp(-(last^2 - n^2) |Im z| / |z|^2).
        depth += math.ceil(top * (math.sqrt(1 + wanted / _UPWARD_LOSS) - 1))
    return depth


def _ratio(z: ndarray, n: Order, depth: int) -> ndarray:
    """Give `j[n + 1] / j[n]` by its continued fraction."""
    odd, negated_square = as_factor(2 * n + 1, z), -z * z
    tail = odd + 2 * (depth + 1)
    for k in range(depth, 0, -1):
        tail = negated_square / tail + (odd + 2 * k)
    result: ndarray = z / tail
    return result


def _recur(
    z: ndarray, first: ndarray, second: ndarray, n: Order, top: int
) -> tuple[ndarray, ndarray]:
    """Give orders n and n + 1 of a spherical Bessel function, from orders 0 and 1."""
    kept = first, second
    for k in range(1, top + 1):
        first, second = second, multiply_add((2 * k + 1) / z, second, -first)
        kept = choose(n == k, first, kept[0]), choose(n == k, second, kept[1])
    return kept


def _spherical_values(z: ndarray, n: Order) -> ndarray:
    """Give j[n], for n >= 0.

    Where j[n] oscillates, its upward recurrence is stable. Elsewhere that of a second
    solution v is, and their Wronskian gives `j[n] = 1 / (v[n + 1] - v[n] j[n + 1] /
    j[n])`. So one recurrence serves both, from different first terms. v is `-z^2 y[n]`
    for real z, and for complex z the Hankel function that decays, times `+-i z^2`.
    """
    top = highest(n)
    check_order(top, _HIGHEST_ORDER, "spherical_jn")
    order = as_factor(n, z.real)
    size = abs(z)
    upward = size > order + 1
    if is_complex(z):
        upward = upward & (abs(z.imag) / size * (order * order) < _UPWARD_LOSS * size)
        sine, cosine = ufuncs.sin(z), ufuncs.cos(z)
        turned = make_complex(-abs(z.imag), z.real * ufuncs.copysign(1.0, z.imag))
        wave = ufuncs.exp(turned)
        other = z * wave, wave * (1 - turned)
    else:
        turn = cis(z)
        sine, cosine = turn.imag, turn.real
        other = z * cosine, multiply_add(z, sine, cosine)
    j_0 = sine / z
    first, second = (
        where(upward, j_0, other[0]),
        where(upward, (j_0 - cosine) / z, other[1]),
    )
    value, following = _recur(z, first, second, n, top)

    inverse = following - value * _ratio(z, n, _fraction_depth(top, z))
    # Where v overflows, j[n] underflows. An odd function keeps the sign of its zero.
    zero = 0.0 if is_complex(z) else choose(n % 2 == 1, ufuncs.copysign(0.0, z), 0.0)
    underflows = ~upward & ~ufuncs.isfinite(inverse) & ufuncs.isfinite(z)
    vanishes = underflows | ufuncs.isinf(z.real) & ufuncs.isfinite(z.imag)
    result = where(vanishes, zero, where(upward, value, 1 / inverse))
    if is_complex(z):
        # The first terms of v would underflow, and lose their digits.
        reach = math.floor(-math.log(np.finfo(z.dtype).tiny))
        result = where(abs(z.imag) > reach, complex(math.nan, math.nan), result)
    return result


def _spherical_slope(z: ndarray, n: Order) -> ndarray:
    """Give the derivative from the neighbouring orders, which never divides by z."""
    order = as_factor(n, z.real)
    above: ndarray = (order + 1) / (2 * order + 1) * _spherical(z, n + 1)
    if isinstance(n, int) and n == 0:
        return -above
    below = order / (2 * order + 1) * _spherical(z, choose(n > 0, n - 1, 0))
    result: ndarray = below - above
    return result


def _spherical(z: ndarray, n: Order) -> ndarray:
    return of_orders(_spherical_values, _spherical_slope, z, n)


@on_common_device
def spherical_jn(n: ArrayLike, z: ArrayLike, derivative: bool = False) -> ndarray:
    """Compute the spherical Bessel function of the first kind, or its derivative.

    The error is at most `6 + n / 2` eps, or `6 + 3 n / 2` for complex `z`. That is of
    the result where `abs(z) < n`, and beyond that of the larger of the result and the
    envelope `cosh(z.imag) / abs(z)`. The derivative is a weighted difference of orders
    `n - 1` and `n + 1`, and has their errors.

    Args:
        n: The order, a whole number up to 100,000. A negative one gives NaN. The cost
            grows with the highest order, and an array is evaluated to find that.
        z: The argument, real or complex. The result is NaN where `abs(z.imag)` is over
            708, or 87 in single precision.
        derivative: Whether to give the derivative with respect to `z`.

    Examples:
        >>> cx.special.spherical_jn([0, 1, 2], 1.0).round(4)
        array([0.8415, 0.3012, 0.062 ])
        >>> cx.special.spherical_jn(1, 0.0, derivative=True).round(4)
        0.3333
    """
    orders = as_order(whole_numbers(n), "spherical_jn", "n")
    x = as_operand(z, "spherical_jn")
    common_shape("spherical_jn", orders, x)
    with quietly():
        function = _spherical_slope if derivative else _spherical
        result = function(x, choose(orders < 0, 0, orders))
        if isinstance(orders, ndarray) or orders < 0:
            result = where(orders < 0, math.nan, result)
    return _core.to_scalar(result)
