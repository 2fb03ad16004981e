"""The error function and its relatives."""

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _ufuncs as ufuncs
from cxarray._conventions import Out, on_common_device
from cxarray._core import ndarray, where
from cxarray.special import _faddeeva
from cxarray.special._coefficients import (
    ERF,
    ERF_LIMIT,
    ERF_SCALE,
    ERFCX,
    ERFCX_SCALE,
    ERFCX_SERIES_START,
    ERFCX_SLOPE,
    INVERSE_ROOT_PI,
)
from cxarray.special._formulas import (
    apply,
    as_operand,
    exact_product,
    is_complex,
    make_complex,
    multiply_add,
    polynomial,
    with_slope,
)

# Beyond this, `exp(-x^2)` is zero and `exp(x^2)` infinite in every precision.
_GAUSSIAN_REACH = 28.0
# Beyond this, `x / (x + ERFCX_SCALE)` rounds to 1.
_ERFCX_REACH = 2.0**64


def _exp_of_square(size: ndarray, sign: float) -> ndarray:
    """Give `exp(sign * size^2)`, without the error of rounding the square."""
    size = ufuncs.minimum(size, _GAUSSIAN_REACH)
    power, rest = exact_product(size, sign * size)
    result: ndarray = ufuncs.exp(power) * (1 + rest)
    return result


def _scaled_tail(size: ndarray) -> ndarray:
    """Give erfcx of a number that is not negative."""
    bounded = ufuncs.minimum(size, _ERFCX_REACH)
    u = bounded / (bounded + ERFCX_SCALE)
    excess = u * polynomial(ERFCX, u - 0.5)
    leading = INVERSE_ROOT_PI / (size + INVERSE_ROOT_PI)
    return multiply_add(leading, excess, leading)


def _gaussian_slope(z: ndarray, value: ndarray) -> ndarray:
    return -2 * (where(ufuncs.isinf(z), 0, z) * value)


@with_slope(_gaussian_slope)
def _gaussian(z: ndarray) -> ndarray:
    return _faddeeva.gaussian(z) if is_complex(z) else _exp_of_square(abs(z), -1.0)


@with_slope(lambda z, _: 2 * INVERSE_ROOT_PI * _gaussian(z))
def _erf(z: ndarray) -> ndarray:
    if is_complex(z):
        return _faddeeva.erf(z)
    # In this form, one polynomial serves both the tiny values and those near 1.
    size = ufuncs.minimum(abs(z), ERF_LIMIT)
    rate = size + polynomial(ERF, size / (size + ERF_SCALE))
    result: ndarray = ufuncs.copysign(ufuncs.expm1(-size * rate), z)
    return result


@with_slope(lambda z, _: -2 * INVERSE_ROOT_PI * _gaussian(z))
def _erfc(z: ndarray) -> ndarray:
    if is_complex(z):
        return _faddeeva.erfc(z)
    size = abs(z)
    tail = _exp_of_square(size, -1.0) * _scaled_tail(size)
    return where(z < 0, 2 - tail, tail)


def _erfcx_slope(z: ndarray, value: ndarray) -> ndarray:
    """Give `2 z erfcx(z) - 2 / sqrt(pi)`, by its series where the two terms cancel."""
    far = abs(z) >= ERFCX_SERIES_START
    left = far & (z.real < 0)
    if not is_complex(z):
        far = far & ~left
    near = 2 * (where(far, 0, z) * where(far, 0, value) - INVERSE_ROOT_PI)
    inverse = where(ufuncs.isinf(z), 0, 1 / where(far & ufuncs.isfinite(z), z, 1))
    series = inverse * polynomial(ERFCX_SLOPE, inverse * inverse) * inverse
    if is_complex(z):
        # On the left, erfcx(z) = 2 exp(z^2) - erfcx(-z).
        own = where(left, z, 0)
        series = series + 4 * own * _gaussian(make_complex(-own.imag, own.real))
    return where(far, series, near)


@with_slope(_erfcx_slope)
def _erfcx(z: ndarray) -> ndarray:
    if is_complex(z):
        return _faddeeva.wofz(-z.imag, z.real)
    size = abs(z)
    tail = _scaled_tail(size)
    return where(z < 0, 2 * _exp_of_square(size, 1.0) - tail, tail)


@on_common_device
def erf(z: ArrayLike, /, out: Out = None) -> ndarray:
    """Compute the error function, the integral of `2 exp(-t^2) / sqrt(pi)` from 0 to z.

    The relative error is at most 3 eps for real `z`. For complex `z` it is at most 32
    eps of the modulus, or of `min(abs(z), 1)` near a zero.

    Examples:
        >>> cx.special.erf([-cx.inf, 0, 1]).round(4)
        array([-1.    ,  0.    ,  0.8427])
    """
    return apply(_erf, as_operand(z, "erf"), out, "erf")


@on_common_device
def erfc(z: ArrayLike, /, out: Out = None) -> ndarray:
    """Compute `1 - erf(z)`, accurately where that is small.

    The relative error is at most 4 eps for real `z`. For complex `z` it is at most 12
    eps of the modulus, or of 1 near a zero. The zeros have negative real parts.

    Examples:
        >>> f"{cx.special.erfc(10):.6e}"
        '2.088488e-45'
    """
    return apply(_erfc, as_operand(z, "erfc"), out, "erfc")


@on_common_device
def erfcx(z: ArrayLike, /, out: Out = None) -> ndarray:
    """Compute `exp(z^2) erfc(z)`, which does not underflow for large `z`.

    The relative error is at most 4 eps for real `z`. For complex `z` it is at most 12
    eps of the modulus, or of `abs(exp(z^2))` near a zero. It is `wofz(1j * z)`.

    Examples:
        >>> cx.special.erfcx([0, 1000]).round(6)
        array([1.00e+00, 5.64e-04])
    """
    return apply(_erfcx, as_operand(z, "erfcx"), out, "erfcx")


@on_common_device
def wofz(z: ArrayLike, /, out: Out = None) -> ndarray:
    """Compute the Faddeeva function, `exp(-z^2) erfc(-iz)`.

    The error is at most 12 eps of the modulus, or of `abs(exp(-z^2))` near a zero. The
    zeros are below the real axis. On and above it, each part is also within 32 eps of
    itself, so the wings of a Voigt profile keep their digits. A real argument of any
    dtype gives complex128.

    Examples:
        >>> cx.special.wofz(1 + 1j).round(4)
        (0.3047+0.2082j)
    """
    values = as_operand(z, "wofz")
    if not is_complex(values):
        values = values.astype(np.complex128)
    return apply(lambda z: _erfcx(make_complex(z.imag, -z.real)), values, out, "wofz")
