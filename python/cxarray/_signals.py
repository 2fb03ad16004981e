"""Sampled signals: interpolation, convolution, and the functions that shape filters."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import any_in_batch, on_common_device
from cxarray._convolution import convolution
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import compute_dtype, kind_of, result_type
from cxarray._errstate import errstate
from cxarray._sorting import argsort, bisect, pick
from cxarray._statistics import widen_half
from cxarray._transforms.primitive import Elementwise
from cxarray._type_checks import as_inexact

__all__ = ["convolve", "correlate", "i0", "interp", "sinc"]

_DOUBLE = np.dtype(np.float64)
_MODES = ("valid", "same", "full")
# By the size of a float: where i0 changes from its power series to its asymptotic one,
# and how many terms each needs there.
_I0_SERIES = {4: (10, 18, 11), 8: (20, 37, 26)}
# Dividing by this power of two keeps the power series' coefficients within float32.
_I0_SCALE = 16
# From here on i0 overflows in every dtype.
_I0_LIMIT = 1000
# The terms that give the slope of sinc to double precision, up to an angle of 1.
_SINC_TERMS = range(1, 11)


def _real_doubles(values: ArrayLike, name: str) -> ndarray:
    x = asarray(values)
    if x.dtype == _DOUBLE:
        return x
    if kind_of(x.dtype) == "c":
        raise TypeError(f"interp: {name} must be real, not {x.dtype}.")
    return x.astype(np.float64, copy=False)


@errstate(all="ignore")
def _on_segments(x: ndarray, knots: ndarray, y: ndarray, index: ndarray) -> ndarray:
    """Follow real values from the knots `index` towards the next ones."""
    gaps = knots[1:] - knots[:-1]
    slope = pick((y[1:] - y[:-1]) / where(gaps == 0, math.inf, gaps), index)
    x0, y0, x1, y1 = (pick(t, index) for t in (knots, y, knots[1:], y[1:]))
    # An infinite end gives NaN when approached from one side, but not from the other.
    forwards, backwards = slope * (x - x0) + y0, slope * (x - x1) + y1
    backwards = where(ufuncs.isnan(backwards) & (y0 == y1) & (x == x), y0, backwards)
    line = where(ufuncs.isnan(forwards), backwards, forwards)
    # The second test leaves the derivative at a knot to the line, where that is exact.
    return where(x == x1, y1, where((x == x0) & (line != y0), y0, line))


def _from_parts(points: ndarray, real: ndarray, imag: ndarray) -> ndarray:
    """Join interpolated parts. At a NaN, only the real one is NaN."""
    return _core.apply_row("make_complex", real, where(points == points, imag, 0))


def _interpolate_at_once(points: ndarray, knots: ndarray, y: ndarray) -> ndarray | None:
    """Run the CPU's own loop, if the operands suit it."""
    if y.dtype == _DOUBLE:
        return _core.interpolate(points, knots, y)
    real, imag = (_core.interpolate(points, knots, part) for part in (y.real, y.imag))
    if real is None or imag is None:
        return None
    return _core.to_scalar(_from_parts(points, real, imag))


def _interpolate_lazily(points: ndarray, knots: ndarray, y: ndarray) -> ndarray:
    """Record steps that fuse. They are right only from the first knot to the last."""
    if knots.size == 1:
        return y[0]
    index = bisect(knots[1:-1], points, "right")
    inside = points
    if _core.is_traced(points, knots, y):
        # The line to an infinite point is unused, but would make derivatives NaN.
        inside = where((points < knots[0]) | (points > knots[-1]), knots[0], points)
    real = _on_segments(inside, knots, y.real, index)
    if y.dtype == _DOUBLE:
        return real
    return _from_parts(points, real, _on_segments(inside, knots, y.imag, index))


@on_common_device
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> ndarray:
    """Interpolate linearly between samples. The result is float64 or complex128.

    Args:
        x: Where to evaluate.
        xp: The coordinates of the samples, ascending unless there is a `period`.
        fp: Their real or complex values.
        left: The result below `xp[0]`. The default is `fp[0]`.
        right: The result above `xp[-1]`. The default is `fp[-1]`.
        period: The period of the coordinates. With it, `left` and `right` are unused.

    Examples:
        >>> cx.interp([0, 1.5, 9], [1, 2, 3], [10, 20, 0])
        array([10., 15.,  0.])
    """
    points, knots, y = _real_doubles(x, "x"), _real_doubles(xp, "xp"), asarray(fp)
    is_complex = kind_of(y.dtype) == "c"
    y = y.astype(np.complex128 if is_complex else np.float64, copy=False)
    if knots.ndim != 1 or knots.shape != y.shape:
        raise ValueError(
            "interp: xp and fp must be vectors of the same length, but their shapes "
            f"are {knots.shape} and {y.shape}."
        )
    if knots.size == 0:
        raise ValueError("interp: the array of sample points is empty.")
    if period is not None:
        turn = abs(_real_doubles(period, "period"))
        if any_in_batch(turn == 0):
            raise ValueError("interp: period must be a non-zero value.")
        points, knots, left, right = points % turn, knots % turn, None, None
        order = argsort(knots)
        knots, y = pick(knots, order), pick(y, order)
        knots = _core.concatenate([knots[-1:] - turn, knots, knots[:1] + turn])
        y = _core.concatenate([y[-1:], y, y[:1]])

    result = _interpolate_at_once(points, knots, y)
    if result is None:
        result = _interpolate_lazily(points, knots, y)
    elif left is None and right is None:
        return result

    def beyond(value: ArrayLike | None, end: int) -> ndarray:
        if value is None:
            return y[end]
        number = asarray(value) if is_complex else _real_doubles(value, "left or right")
        if number.ndim:
            raise TypeError(
                f"interp: left and right must be scalars, not of shape {number.shape}."
            )
        return number.astype(y.dtype, copy=False)

    result = where(points < knots[0], beyond(left, 0), result)
    return _core.to_scalar(where(points > knots[-1], beyond(right, -1), result))


def _slide(
    a: ndarray, v: ndarray, mode: Any, leans_right: bool, caller: str
) -> ndarray:
    """Convolve. With `leans_right`, "same" drops its odd result from the front."""
    if a.ndim != 1 or v.ndim != 1 or a.size == 0 or v.size == 0:
        raise ValueError(
            f"{caller}: a and v must be vectors and cannot be empty, but their shapes "
            f"are {a.shape} and {v.shape}."
        )
    if not isinstance(mode, str | int):
        raise TypeError(f"{caller}: mode must be str, not {type(mode).__name__}.")
    if mode not in (*_MODES, *range(len(_MODES))):
        raise ValueError(
            f"{caller}: mode must be 'valid', 'same' or 'full', not {mode!r}."
        )
    dtype = result_type(a, v)
    signal, kernel = (
        widen_half(x.astype(dtype, copy=False)) for x in sorted((a, v), key=len)[::-1]
    )
    overhang = len(kernel) - 1
    start, count = {
        "valid": (overhang, len(signal) - overhang),
        "same": ((overhang + leans_right) // 2, len(signal)),
        "full": (0, len(signal) + overhang),
    }[mode if isinstance(mode, str) else _MODES[mode]]
    return convolution(signal, kernel, start, start + count).astype(dtype, copy=False)


@on_common_device
def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> ndarray:
    """Give the sums of `a[j] * v[k - j]` over `j`, for each shift `k`.

    The sums are direct, so small results keep their digits and integers are exact. The
    time grows as the product of the lengths.

    Args:
        a: A vector.
        v: Another.
        mode: "full" for every shift at which they overlap, "valid" for those at which
            one covers the other, or "same" for the middle, as long as the longer.

    Examples:
        >>> cx.convolve([1, 2, 3], [1, 10])
        array([ 1, 12, 23, 30])
    """
    first, second = (_core.array(x, copy=None, ndmin=1) for x in (a, v))
    return _slide(first, second, mode, False, "convolve")


@on_common_device
def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> ndarray:
    """Give the sums of `a[j + k] * conj(v[j])` over `j`. See `convolve`.

    Examples:
        >>> cx.correlate([1, 2, 3], [1, 10])
        array([21, 32])
    """
    first, second = asarray(a), asarray(v)
    if second.ndim == 1:
        second = (second.conj() if kind_of(second.dtype) == "c" else second)[::-1]
    return _slide(first, second, mode, second.size > first.size, "correlate")


def _sinc(x: ndarray) -> ndarray:
    is_zero = x == 0
    angle = where(is_zero, 1, x * math.pi)
    return where(is_zero, 1, ufuncs.sin(angle) / angle)


def _sinc_slope(x: ndarray, y: ndarray) -> ndarray:
    """The quotient rule cancels near zero, so a series takes its place there."""
    angle = x * math.pi
    is_near = abs(angle) < 1
    small = where(is_near, angle, 0)
    series = [(-1) ** k * 2 * k / math.factorial(2 * k + 1) for k in _SINC_TERMS]
    near = math.pi * small * _power_series(series, small * small)
    return where(is_near, near, (ufuncs.cos(angle) - y) / where(is_near, 1, x))


def sinc(x: ArrayLike) -> ndarray:
    """Compute `sin(pi * x) / (pi * x)`, which is 1 at zero.

    Examples:
        >>> cx.sinc([0, 0.5]).round(4)
        array([1.    , 0.6366])
    """
    values = as_inexact(x)
    result = Elementwise(_sinc, _sinc_slope).of(widen_half(values))
    return _core.to_scalar(result.astype(values.dtype, copy=False))


@functools.cache
def _i0_coefficients(itemsize: int) -> tuple[list[float], list[float]]:
    """Give the series in `(x / _I0_SCALE) ** 2` and in `1 / x`, lowest power first."""
    _, near_terms, far_terms = _I0_SERIES[itemsize]
    factorial = math.factorial
    near = [(_I0_SCALE // 2) ** (2 * k) / factorial(k) ** 2 for k in range(near_terms)]
    far = [
        factorial(2 * k) ** 2 / (32**k * factorial(k) ** 3) for k in range(far_terms)
    ]
    return near, far


def _power_series(coefficients: Sequence[float], x: ndarray) -> ndarray:
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]


def i0(x: ArrayLike) -> ndarray:
    """Compute the modified Bessel function of the first kind and order 0, for real `x`.

    The error is at most 16 ulp.

    Examples:
        >>> cx.i0([0, 1, 2]).round(4)
        array([1.    , 1.2661, 2.2796])
    """
    values = as_inexact(x)
    if kind_of(values.dtype) == "c":
        raise TypeError("i0: complex values are not supported. Pass real ones.")
    signed = values.astype(compute_dtype(values.dtype, "i0"), copy=False)
    size = abs(signed)
    change, _, _ = _I0_SERIES[size.itemsize]
    near_series, far_series = _i0_coefficients(size.itemsize)
    is_near = size <= change

    scaled = where(is_near, signed, 0) / _I0_SCALE
    near = _power_series(near_series, scaled * scaled)
    large = where(is_near, change, ufuncs.minimum(size, _I0_LIMIT))
    # The whole exponential would overflow before the result does.
    root = ufuncs.exp(large / 2)
    factor = _power_series(far_series, 1 / large) / ufuncs.sqrt(math.tau * large)
    return where(is_near, near, root * factor * root).astype(values.dtype, copy=False)
