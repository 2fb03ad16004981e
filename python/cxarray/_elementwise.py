"""Elementwise functions that are not ufuncs, and comparisons of whole arrays."""

import math
import operator
from typing import Any, SupportsIndex, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import MISSING, Out, deliver, is_weak, on_common_device
from cxarray._core import asarray, ndarray
from cxarray._dtypes import kind_of, result_type
from cxarray._errstate import errstate
from cxarray._protocols import run_in_numpy
from cxarray._selection import nonzero

__all__ = [
    "allclose",
    "angle",
    "around",
    "array_equal",
    "clip",
    "imag",
    "isclose",
    "real",
    "round",
    "where",
]

# 10.0 to this power is infinite.
_DECIMALS_LIMIT = 309


@overload
def where(condition: ArrayLike, /) -> tuple[ndarray, ...]: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> ndarray: ...
def where(
    condition: ArrayLike, x: ArrayLike = MISSING, y: ArrayLike = MISSING, /
) -> ndarray | tuple[ndarray, ...]:
    """Take `x` where `condition` is true, and `y` elsewhere. All three broadcast.

    Given only the condition, it is `nonzero`.

    Examples:
        >>> a = cx.arange(4)
        >>> cx.where(a < 2, a, -1)
        array([ 0,  1, -1, -1])
        >>> cx.where(a > 1)
        (array([2, 3]),)
    """
    if x is MISSING:
        return nonzero(condition)
    if y is MISSING:
        raise ValueError("where: give both x and y, or neither.")
    return _core.where(condition, x, y)


@on_common_device
def clip_method(
    a: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Out = None,
    **kwargs: Any,
) -> ndarray:
    """Limit the values to an interval. See `cx.clip`."""
    x = asarray(a)
    if x.dtype.kind in "iu":
        # A Python integer beyond the dtype limits nothing, and would not convert.
        limits = np.iinfo(x.dtype)
        if type(min) is int and min <= limits.min:
            min = None
        if type(max) is int and max >= limits.max:
            max = None

    if min is None and max is None:
        result = ufuncs.positive(x, out=out, **kwargs)
    elif min is None:
        result = ufuncs.minimum(x, max, out=out, **kwargs)
    elif max is None:
        result = ufuncs.maximum(x, min, out=out, **kwargs)
    else:
        result = _core.clip(x, min, max, out=out, **kwargs)
    return cast("ndarray", result)


def _bound(value: Any, older: Any, name: str) -> Any:
    """Read a bound of `clip`, which has two names."""
    if older is MISSING:
        return None if value is MISSING else value
    if value is not MISSING:
        raise ValueError(f"clip: got both {name} and a_{name}. Pass only one of them.")
    return older


@on_common_device
def clip(
    a: ArrayLike,
    min: ArrayLike | None = MISSING,
    max: ArrayLike | None = MISSING,
    out: Out = None,
    *,
    a_min: ArrayLike | None = MISSING,
    a_max: ArrayLike | None = MISSING,
    **kwargs: Any,
) -> ndarray:
    """Limit values to an interval. A NaN among the values or the bounds gives NaN.

    Args:
        a: The values.
        min: The lower bound. Leave it out, or pass None, for none.
        max: The upper bound, likewise. It wins if the bounds cross.
        out: Where to store the result.
        a_min: NumPy's older name for `min`.
        a_max: NumPy's older name for `max`.
        **kwargs: As for any ufunc.

    Examples:
        >>> cx.clip([1, 5, 9], 2, 6)
        array([2, 5, 6])
        >>> cx.clip([1, 5, 9], max=4)
        array([1, 4, 4])
    """
    low, high = _bound(min, a_min, "min"), _bound(max, a_max, "max")
    return clip_method(a, low, high, out, **kwargs)


def _array_or_scalar(x: ArrayLike) -> ndarray:
    """Convert as `asarray` does, except that a scalar of any kind stays a scalar."""
    if isinstance(x, ndarray):
        return x
    return asarray(x) if isinstance(x, np.ndarray) else _core.to_scalar(asarray(x))


def real(val: ArrayLike) -> ndarray:
    """View the real parts.

    Examples:
        >>> cx.real([1 + 2j, 3j])
        array([1., 0.])
    """
    return _array_or_scalar(val).real


def imag(val: ArrayLike) -> ndarray:
    """View the imaginary parts. Those of a real array are read-only zeros.

    Examples:
        >>> cx.imag([1 + 2j, 3j])
        array([2., 3.])
    """
    return _array_or_scalar(val).imag


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """Give the argument of complex numbers, from -pi to pi or else in degrees.

    Examples:
        >>> cx.angle([1, 1j, -1], deg=True)
        array([  0.,  90., 180.])
    """
    z = asarray(z)
    radians: ndarray
    if kind_of(z.dtype) == "c":
        radians = _core.to_scalar(_core.apply_row("angle", z))
    else:
        radians = ufuncs.arctan2(0, z)
    return radians * (180 / math.pi) if deg else radians


def _round_real(x: ndarray, decimals: int) -> ndarray:
    """Scale, round to an integer and scale back."""
    if decimals == 0:
        return cast("ndarray", ufuncs.rint(x))
    # Repeated products give the powers that NumPy uses, which pow misses past 1e22.
    scale = math.prod([10.0] * min(abs(decimals), _DECIMALS_LIMIT))
    if decimals > 0:
        result = ufuncs.rint(x * scale) / scale
    else:
        result = ufuncs.rint(x / scale) * scale
    return cast("ndarray", result)


@on_common_device
def round(a: ArrayLike, decimals: SupportsIndex = 0, out: Out = None) -> ndarray:
    """Round to a number of decimal places, with ties going to the even digit.

    Args:
        a: The values. The parts of complex ones are rounded separately.
        decimals: The places to keep. A negative number rounds left of the point.
        out: Where to store the result.

    Examples:
        >>> cx.round([0.5, 1.5, 2.26], 0)
        array([0., 2., 2.])
        >>> cx.round([1234, 1250], -2)
        array([1200, 1200])
    """
    x, places = asarray(a), operator.index(decimals)
    kind = kind_of(x.dtype)
    if kind == "b" and places:
        raise TypeError("round: cannot round bools to decimals. Convert them first.")
    if kind in "iu":
        result = x.copy("K") if places >= 0 else _round_real(x, places).astype(x.dtype)
    elif kind == "c":
        parts = _round_real(x.real, places), _round_real(x.imag, places)
        result = _core.apply_row("make_complex", *parts).astype(x.dtype, copy=False)
    else:
        result = _round_real(x, places)
    return deliver(result, out, "round", "same_kind")


around = round


@on_common_device
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> ndarray:
    """Tell for each element whether `abs(a - b) <= atol + rtol * abs(b)`.

    An infinity is close only to itself, and NaN only to NaN and only with `equal_nan`.

    Examples:
        >>> cx.isclose([1.0, 1.0, cx.inf], [1.000001, 1.1, cx.inf])
        array([ True, False,  True])
    """
    operands: list[Any] = [v if is_weak(v) else asarray(v) for v in (a, b, rtol, atol)]
    x, y, relative, absolute = operands
    # In integers the difference could wrap around.
    if isinstance(y, ndarray):
        y = y.astype(result_type(y, 1.0), copy=False)
    elif isinstance(y, int):
        y = float(y)

    with errstate(invalid="ignore"):
        within = ufuncs.less_equal(abs(x - y), absolute + relative * abs(y))
        close: ndarray = within & ufuncs.isfinite(y) | ufuncs.equal(x, y)
    if equal_nan:
        close = close | ufuncs.isnan(x) & ufuncs.isnan(y)
    return close


@on_common_device
def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Tell whether `isclose` holds everywhere. It evaluates, to give a Python bool.

    Examples:
        >>> cx.allclose([1e10, 1e-9], [1.00001e10, 0])
        True
    """
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


@on_common_device
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Tell whether shapes and values are equal. It evaluates, to give a Python bool.

    Examples:
        >>> cx.array_equal([1, 2], [1.0, 2.0])
        True
    """
    try:
        x, y = asarray(a1), asarray(a2)
    except TypeError:  # Strings, objects and long doubles can be equal too.
        return bool(run_in_numpy(np.array_equal, a1, a2, equal_nan))
    except ValueError:  # What is not an array equals none.
        return False
    if x.shape != y.shape:
        return False
    same = x == y
    if equal_nan:
        same = same | ufuncs.isnan(x) & ufuncs.isnan(y)
    return bool(same.all())
