"""Means, variances and standard deviations."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import (
    Axes,
    Out,
    as_constant,
    deliver,
    normalize_axes,
    on_common_device,
    out_dtype,
    warn,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import (
    INEXACT_MACHINE_DTYPES,
    MACHINE_DTYPES,
    has_own_arithmetic,
    kind_of,
    machine_dtype,
    part_dtype,
    promote_types,
)

__all__ = ["mean", "std", "var"]


def squared_magnitude(x: ndarray) -> ndarray:
    """Compute `abs(x) ** 2` without the square root."""
    return _core.apply_row("abs2", x) if kind_of(x.dtype) == "c" else x * x


def power_of_size(size: ndarray, power: Callable[[ndarray], ndarray]) -> ndarray:
    """Apply a power to a magnitude. Its slope at zero is zero, as that of `abs` is."""
    if not _core.is_traced(size):
        return power(size)
    is_zero = size == 0
    others = power(_core.where(is_zero, 1, size))
    return _core.where(is_zero, power(as_constant(size)), others)


def _widened(dtype: np.dtype[Any]) -> np.dtype[Any]:
    is_kept = dtype in MACHINE_DTYPES or has_own_arithmetic(dtype)
    return dtype if is_kept else machine_dtype(dtype)


def widen_half(x: ndarray) -> ndarray:
    """Convert a narrow dtype, whose sums soon overflow, to the one it computes in."""
    return x if x.dtype in MACHINE_DTYPES else x.astype(_widened(x.dtype), copy=False)


def as_precise_as_out(
    a: ArrayLike, dtype: DTypeLike | None, out: Out, caller: str
) -> ndarray:
    """Convert the values. Without a dtype, a more precise `out` lends them its own."""
    x = asarray(a)
    if dtype is not None or out is None:
        return x
    stored = out_dtype(out, caller)
    if kind_of(stored) in "fc" and kind_of(x.dtype) in "fc":
        return x.astype(promote_types(x.dtype, part_dtype(stored)), copy=False)
    return x


def _accumulator(x: ndarray, dtype: DTypeLike | None) -> DTypeLike | None:
    """Choose the dtype to add in. None leaves it to the values."""
    if dtype is not None or x.dtype in INEXACT_MACHINE_DTYPES:
        return dtype
    wide = _widened(x.dtype)
    if wide.kind in "biu":
        return np.float64
    return None if wide == x.dtype else wide


def _narrow_half(result: ndarray, x: ndarray, dtype: DTypeLike | None) -> ndarray:
    """Round once to a narrow dtype what was accumulated in a wider one."""
    if (
        dtype is not None
        or _widened(x.dtype) == x.dtype
        or kind_of(x.dtype) not in "fc"
    ):
        return result
    return result.astype(x.dtype if result.dtype.kind == "c" else part_dtype(x.dtype))


def _count(
    x: ndarray, axis: Axes, keepdims: bool, where: ArrayLike, caller: str
) -> int | ndarray:
    """Count the elements behind each result."""
    if where is True and axis is None:
        return x.size
    if where is True:
        return math.prod([x.shape[i] for i in normalize_axes(axis, x.ndim, caller)])
    return _core.broadcast_to(where, x.shape).sum(axis, np.intp, keepdims=keepdims)


def _divide(total: ndarray, count: float | ndarray) -> ndarray:
    """Divide by a count and keep the dtype, so that float32 needs no doubles."""
    if total.dtype in INEXACT_MACHINE_DTYPES and not isinstance(count, ndarray):
        return total / count
    wide = widen_half(total)
    if isinstance(count, ndarray) and has_own_arithmetic(wide.dtype):
        count = count.astype(wide.dtype)
    elif isinstance(count, ndarray) and wide.dtype.kind in "fc":
        count = count.astype(part_dtype(wide.dtype))
    return (wide / count).astype(total.dtype, copy=False)


@on_common_device
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Give the arithmetic mean.

    Args:
        a: The values.
        axis: The axes to reduce. The default is all of them.
        dtype: The dtype to add in and to return. By default integers give float64, and
            float16 is added in float32.
        out: Where to store the result.
        keepdims: Whether to keep the reduced axes, with length 1.
        where: A boolean mask of the elements to include.

    Examples:
        >>> cx.mean([[1, 2], [3, 4]], axis=0)
        array([2., 3.])
    """
    x = as_precise_as_out(a, dtype, out, "mean")
    count = _count(x, axis, keepdims, where, "mean")
    if isinstance(count, int) and count == 0:
        warn("Mean of empty slice")
    total = x.sum(axis, _accumulator(x, dtype), keepdims=keepdims, where=where)
    return deliver(_narrow_half(_divide(total, count), x, dtype), out, "mean")


def _variance(
    x: ndarray,
    axis: Axes,
    dtype: DTypeLike | None,
    ddof: Any,
    keepdims: bool,
    where: ArrayLike,
    centre: ArrayLike | None,
    correction: Any,
    caller: str,
) -> ndarray:
    """Average the squared distances from the mean, which a first pass finds."""
    if correction is not None:
        if ddof != 0:
            raise ValueError(f"{caller}: give either ddof or correction, but not both.")
        ddof = correction
    lost = float(ddof)
    accumulator = _accumulator(x, dtype)
    count = _count(x, axis, keepdims, where, caller)
    if isinstance(count, int):
        if count <= lost:
            warn("Degrees of freedom <= 0 for slice")
        freedom = max(count - lost, 0)
    else:
        freedom = ufuncs.maximum(count - lost, 0)

    if centre is None:
        total = x.sum(axis, accumulator, keepdims=True, where=where)
        centre = _divide(total, _count(x, axis, True, where, caller))
    distances = widen_half(x) - centre
    if where is not True and _core.is_traced(distances):
        # A NaN that is only left out of the sum would still reach the derivatives.
        distances = _core.where(where, distances, 0)
    squares = squared_magnitude(distances)
    total = squares.sum(
        axis, _accumulator(squares, dtype), keepdims=keepdims, where=where
    )
    return _divide(total, freedom)


@on_common_device
def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """Give the variance, in two passes so that a large mean costs no digits.

    Args:
        a: The values. The variance of complex ones is real.
        axis: The axes to reduce. The default is all of them.
        dtype: The dtype to add in and to return, with the defaults of `mean`.
        out: Where to store the result.
        ddof: What to subtract from the count. 1 gives the unbiased estimate.
        keepdims: Whether to keep the reduced axes, with length 1.
        where: A boolean mask of the elements to include.
        mean: The mean if it is known, as `keepdims=True` shapes it. It saves a pass.
        correction: The Array API's name for `ddof`.

    Examples:
        >>> cx.var([1j, -1j, 1, -1])
        1.0
    """
    x = as_precise_as_out(a, dtype, out, "var")
    result = _variance(x, axis, dtype, ddof, keepdims, where, mean, correction, "var")
    return deliver(_narrow_half(result, x, dtype), out, "var")


@on_common_device
def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """Give the standard deviation: the square root of `var`, with its arguments.

    Examples:
        >>> cx.std([1, 3, 5], ddof=1)
        2.0
    """
    x = as_precise_as_out(a, dtype, out, "std")
    variance = _variance(x, axis, dtype, ddof, keepdims, where, mean, correction, "std")
    if variance.ndim and kind_of(variance.dtype) not in "fc":
        raise TypeError(
            f"std: cannot store square roots as {variance.dtype}. Use a floating dtype."
        )
    result = power_of_size(variance, ufuncs.sqrt).astype(variance.dtype, copy=False)
    return deliver(_narrow_half(result, x, dtype), out, "std")
