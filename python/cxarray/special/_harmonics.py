"""Spherical harmonics.

With `m = |order|` and `k = n - m`, the polar factor is `N sin(theta)^m G[k]`, where
G[k] is the Gegenbauer polynomial in `|cos(theta)|` that is 1 at the pole. It comes from
a recurrence on the differences `G[k + 1] - G[k]`, in `1 - |cos(theta)|`. One in the
cosine itself would lose n^2 eps near the poles, where the cosine is flat.
"""

import functools
import math
import operator
from typing import Any, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._assembly import stack
from cxarray._conventions import is_weak, on_common_device
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import result_type
from cxarray.special._formulas import (
    cis,
    loop_dtype,
    make_complex,
    multiply_add,
    quietly,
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
)

# N is up to 10^(0.21 n), and is applied in two halves. These degrees leave each half
# well within the range of float32 and of float64.
_HIGHEST_SINGLE_DEGREE = 256
_HIGHEST_DEGREE = 2500


@functools.lru_cache(maxsize=4)
def _factorials(count: int) -> tuple[list[float], list[int]]:
    """Give the first factorials, as significands and even powers of two."""
    significands, exponents, factorial = [], [], 1
    for k in range(1, count + 1):
        exponents.append(factorial.bit_length() // 2 * 2)
        significands.append(factorial / (1 << exponents[-1]))
        factorial *= k
    return significands, exponents


def _norm(n: Order, m: Order, top: int, like: ndarray) -> tuple[Any, Any]:
    """Give N as two factors of about one size. The first is a power of two.

    N is the root of `(2n + 1) (n + m)! / (4 pi (n - m)! 4^m m!^2)`.
    """
    # Tables whose sizes are powers of two serve many degrees.
    tables: Any = _factorials(2 << top.bit_length())
    library: Any = math
    if isinstance(n, ndarray) or isinstance(m, ndarray):
        tables, library = (asarray(tables[0], like.dtype), asarray(tables[1])), ufuncs
    significands, exponents = tables
    square = significands[n + m] / (significands[n - m] * significands[m] ** 2)
    square = square * as_factor(2 * n + 1, like) / (4 * math.pi)
    exponent = (exponents[n + m] - exponents[n - m]) // 2 - exponents[m] - m
    return (
        library.ldexp(like.dtype.type(1), exponent // 2),
        library.ldexp(library.sqrt(square), exponent - exponent // 2),
    )


def _times_power(value: ndarray, base: ndarray, exponent: Order) -> ndarray:
    """Multiply by a power of a base that is at most 1 in size."""
    if isinstance(exponent, ndarray):
        power: ndarray = base ** as_factor(exponent, base)
        return value * power
    while exponent:
        value = value * base if exponent % 2 else value
        base, exponent = base * base, exponent // 2
    return value


def _exists(n: Any, m: Any) -> ndarray | bool:
    """Tell whether a degree has a harmonic of an order."""
    exists: ndarray | bool = abs(m) <= n
    return exists


def _polar_values(theta: ndarray, degree: Order, order: Order) -> ndarray:
    """Give the harmonic at `phi = 0`, continued smoothly beyond the poles."""
    exists = _exists(degree, order)
    n, m = choose(exists, degree, 0), choose(exists, abs(order), 0)
    top = highest(n)
    check_order(top, _HIGHEST_DEGREE, "sph_harm_y")
    if top > _HIGHEST_SINGLE_DEGREE and theta.dtype == np.float32:
        return _polar_values(theta.astype(np.float64), degree, order).astype(np.float32)

    turn = cis(theta)
    sine, height = turn.imag, abs(turn.real)
    drop = sine * sine / (-1 - height)  # It is height - 1.
    first, second = _norm(n, m, top, theta)
    steps, twice_m = n - m, as_factor(2 * m, theta)
    # A NaN angle gives NaN even for the constant harmonic.
    value = first * choose(steps > 0, height, 0 * height + 1)
    difference = first * drop
    for k in range(1, highest(steps)):
        change = drop * value
        difference = multiply_add(difference + change, k / (twice_m + (k + 1)), change)
        value = choose(k < steps, value + difference, value)

    # The Condon-Shortley phase, and the parity in the cosine.
    second = choose((order > 0) & (m % 2 == 1), -second, second)
    value = _times_power(value, sine, m // 2) * second
    value = _times_power(value, sine, m - m // 2)
    value = choose(steps % 2 == 1, value * ufuncs.copysign(1.0, turn.real), value)
    return value if exists is True else where(exists, value, 0.0)


def _polar_derivative(count: int, theta: ndarray, n: Order, m: Order) -> ndarray:
    """Differentiate so many times, by a relation that holds at the poles too."""
    if count == 0:
        slope = functools.partial(_polar_derivative, 1)
        return of_orders(_polar_values, slope, theta, n, m)

    def neighbour(step: int) -> ndarray:
        square = choose(_exists(n, m), (n - step * m) * (n + step * m + 1), 0)
        weight = as_factor(square, theta) ** 0.5 / 2
        term: ndarray = weight * _polar_derivative(count - 1, theta, n, m + step)
        return term

    return neighbour(1) - neighbour(-1)


def _angles(theta: ArrayLike, phi: ArrayLike) -> list[ndarray]:
    """Convert both to the dtype that they compute in."""
    given = [x if is_weak(x) else asarray(x) for x in (theta, phi)]
    dtype = loop_dtype(result_type(*given), "sph_harm_y", real=True)
    return [asarray(x, dtype) for x in given]


@overload
def sph_harm_y(
    n: ArrayLike,
    m: ArrayLike,
    theta: ArrayLike,
    phi: ArrayLike,
    *,
    diff_n: Literal[0] = 0,
) -> ndarray: ...
@overload
def sph_harm_y(
    n: ArrayLike,
    m: ArrayLike,
    theta: ArrayLike,
    phi: ArrayLike,
    *,
    diff_n: SupportsIndex,
) -> ndarray | tuple[ndarray, ...]: ...
@on_common_device
def sph_harm_y(
    n: ArrayLike,
    m: ArrayLike,
    theta: ArrayLike,
    phi: ArrayLike,
    *,
    diff_n: SupportsIndex = 0,
) -> ndarray | tuple[ndarray, ...]:
    """Compute an orthonormal spherical harmonic, with the Condon-Shortley phase.

    The error is at most `4 + 2 n` eps of `sqrt((2 n + 1) / (4 pi))`, which is the
    largest value of any harmonic of that degree.

    Args:
        n: The degree, an integer up to 2,500. The cost grows with the highest degree,
            and an array is evaluated to find that.
        m: The order, an integer. The result is zero unless `abs(m) <= n`.
        theta: The polar angle, from 0 to pi.
        phi: The azimuth, from 0 to 2 pi.
        diff_n: How many derivatives to give as well: 0, 1 or 2.

    Returns:
        The harmonic. With `diff_n`, a tuple of that, its gradient, and for 2 its
        Hessian. Their last axes run over `theta` and `phi`.

    Examples:
        >>> cx.special.sph_harm_y(1, [-1, 0, 1], cx.pi / 3, 0).real.round(4)
        array([ 0.2992,  0.2443, -0.2992])
    """
    derivatives = operator.index(diff_n)
    if derivatives not in (0, 1, 2):
        raise ValueError(
            f"sph_harm_y: diff_n must be 0, 1 or 2, not {derivatives}. Use cx.grad for "
            "higher derivatives."
        )
    degree, order = as_order(n, "sph_harm_y", "n"), as_order(m, "sph_harm_y", "m")
    theta, phi = _angles(theta, phi)
    common_shape("sph_harm_y", degree, order, theta, phi)

    with quietly():
        polar = [
            _polar_derivative(count, theta, degree, order)
            for count in range(derivatives + 1)
        ]
        if isinstance(order, ndarray) or order % 2:
            # SciPy takes the size of the sine. float32 rounds pi up, past the pole.
            beyond = (theta < 0) | (theta > math.pi)
            flips = beyond & (cis(theta).imag < 0) & (order % 2 == 1)
            polar = [where(flips, -each, each) for each in polar]
        rate = as_factor(order, phi)
        turn = cis(rate * phi)

        def partial(in_theta: int, in_phi: int) -> ndarray:
            real, imag = polar[in_theta] * turn.real, polar[in_theta] * turn.imag
            for _ in range(in_phi):
                real, imag = -rate * imag, rate * real
            return make_complex(real, imag)

        results = [_core.to_scalar(partial(0, 0))]
        if derivatives > 0:
            results.append(stack([partial(1, 0), partial(0, 1)], axis=-1))
        if derivatives > 1:
            rows = [[partial(2 - i - j, i + j) for j in (0, 1)] for i in (0, 1)]
            results.append(stack([stack(row, axis=-1) for row in rows], axis=-2))
    return tuple(results) if derivatives else results[0]
