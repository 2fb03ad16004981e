"""The functions of `cx.emath`."""

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _ufuncs as ufuncs
from cxarray._conventions import any_in_batch, on_common_device
from cxarray._core import asarray, ndarray
from cxarray._dtypes import kind_of


def _in_domain(x: ArrayLike, least: int, most: int | None = None) -> ndarray:
    """Convert to complex if some real element lies outside the bounds."""
    values = asarray(x)
    if kind_of(values.dtype) in "bc":
        return values
    outside = values < least if most is None else (values < least) | (values > most)
    if not any_in_batch(outside):
        return values
    return values.astype(
        np.complex64 if values.dtype.char in "bBhHf" else np.complex128
    )


def sqrt(x: ArrayLike) -> ndarray:
    """Compute the square root, which is imaginary for a negative number.

    Examples:
        >>> cx.emath.sqrt([4, -4])
        array([2.+0.j, 0.+2.j])
    """
    result: ndarray = ufuncs.sqrt(_in_domain(x, 0))
    return result


def log(x: ArrayLike) -> ndarray:
    """Compute the natural logarithm, which is complex for a negative number.

    Examples:
        >>> cx.emath.log(-1).imag
        3.141592653589793
    """
    result: ndarray = ufuncs.log(_in_domain(x, 0))
    return result


def log2(x: ArrayLike) -> ndarray:
    """Compute the logarithm to base 2, which is complex for a negative number.

    Examples:
        >>> cx.emath.log2([8, -8]).real
        array([3., 3.])
    """
    result: ndarray = ufuncs.log2(_in_domain(x, 0))
    return result


def log10(x: ArrayLike) -> ndarray:
    """Compute the logarithm to base 10, which is complex for a negative number.

    Examples:
        >>> cx.emath.log10([100, -100]).real
        array([2., 2.])
    """
    result: ndarray = ufuncs.log10(_in_domain(x, 0))
    return result


def arccos(x: ArrayLike) -> ndarray:
    """Compute the inverse cosine, which is complex beyond -1 and 1.

    Examples:
        >>> cx.emath.arccos(2).round(3)
        -1.317j
    """
    result: ndarray = ufuncs.arccos(_in_domain(x, -1, 1))
    return result


def arcsin(x: ArrayLike) -> ndarray:
    """Compute the inverse sine, which is complex beyond -1 and 1.

    Examples:
        >>> cx.emath.arcsin(2).round(3)
        (1.571+1.317j)
    """
    result: ndarray = ufuncs.arcsin(_in_domain(x, -1, 1))
    return result


def arctanh(x: ArrayLike) -> ndarray:
    """Compute the inverse hyperbolic tangent, which is complex beyond -1 and 1.

    Examples:
        >>> cx.emath.arctanh(2).round(3)
        (0.549+1.571j)
    """
    result: ndarray = ufuncs.arctanh(_in_domain(x, -1, 1))
    return result


@on_common_device
def logn(n: ArrayLike, x: ArrayLike) -> ndarray:
    """Compute the logarithm of `x` to base `n`. Either may be negative.

    Examples:
        >>> cx.emath.logn(3, [9, 81])
        array([2., 4.])
    """
    return log(x) / log(n)


@on_common_device
def power(x: ArrayLike, p: ArrayLike) -> ndarray:
    """Compute `x ** p`: complex if a base is negative, and floating if an exponent is.

    Examples:
        >>> cx.emath.power([2, 4], -1)
        array([0.5 , 0.25])
    """
    exponents = asarray(p)
    if exponents.dtype.kind == "i" and any_in_batch(exponents < 0):
        exponents = exponents.astype(np.float64)
    result: ndarray = ufuncs.power(_in_domain(x, 0), exponents)
    return result
