"""Reductions and scans that pass over NaN.

They are lazy, so none warns of a slice that holds nothing else.
"""

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core, _statistics
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import (
    Axes,
    Out,
    any_in_batch,
    deliver,
    is_weak,
    on_common_device,
    out_dtype,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import finfo, kind_of
from cxarray._errstate import errstate
from cxarray._scans import cumprod, cumsum
from cxarray._searching import argmax, argmin
from cxarray._statistics import as_precise_as_out, widen_half

__all__ = [
    "nan_to_num",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


def can_be_nan(x: ndarray) -> bool:
    """Tell whether the dtype is floating or complex."""
    return kind_of(x.dtype) in "fc"


def _filled(a: ArrayLike, value: float) -> ndarray:
    x = asarray(a)
    if not can_be_nan(x):
        return x
    return _core.where(ufuncs.isnan(x), asarray(value, x.dtype), x)


@on_common_device
def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Add elements, taking NaN for zero. The arguments are those of `sum`.

    Examples:
        >>> cx.nansum([1, cx.nan, 2])
        3.0
    """
    return _filled(a, 0).sum(axis, dtype, out, keepdims, initial, where)


@on_common_device
def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Multiply elements, taking NaN for one. The arguments are those of `prod`.

    Examples:
        >>> cx.nanprod([3, cx.nan, 2])
        6.0
    """
    return _filled(a, 1).prod(axis, dtype, out, keepdims, initial, where)


@on_common_device
def nancumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> ndarray:
    """Give the running sums, taking NaN for zero. See `cumsum`.

    Examples:
        >>> cx.nancumsum([1, cx.nan, 2])
        array([1., 1., 3.])
    """
    return cumsum(_filled(a, 0), axis, dtype, out)


@on_common_device
def nancumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> ndarray:
    """Give the running products, taking NaN for one. See `cumprod`.

    Examples:
        >>> cx.nancumprod([3, cx.nan, 2])
        array([3., 3., 6.])
    """
    return cumprod(_filled(a, 1), axis, dtype, out)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Give the least element that is not NaN, or NaN if there is none. See `min`.

    Examples:
        >>> cx.nanmin([3, cx.nan, 2])
        2.0
    """
    least: ndarray = ufuncs.fmin.reduce(a, axis, None, out, keepdims, initial, where)
    return least


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Give the greatest element that is not NaN, or NaN if there is none. See `max`.

    Examples:
        >>> cx.nanmax([3, cx.nan, 2])
        3.0
    """
    most: ndarray = ufuncs.fmax.reduce(a, axis, None, out, keepdims, initial, where)
    return most


def _searchable(
    a: ArrayLike, axis: SupportsIndex | None, extreme: _core.ufunc, caller: str
) -> ndarray:
    """Mark the elements that equal their slice's extreme, which must be a number."""
    x = asarray(a)
    best = extreme.reduce(x, axis, keepdims=True)
    if any_in_batch(ufuncs.isnan(best)):
        raise ValueError(
            f"{caller}: All-NaN slice encountered. Leave such slices out, or fill them "
            "with cx.nan_to_num."
        )
    found: ndarray = x == best
    return found


@on_common_device
def nanargmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    *,
    keepdims: bool = False,
) -> ndarray:
    """Give the index of the first least element that is not NaN. See `argmin`.

    It evaluates, since a slice of nothing but NaN raises ValueError.

    Examples:
        >>> cx.nanargmin([cx.nan, 3, 2])
        2
    """
    x = asarray(a)
    if not can_be_nan(x) or x.size == 0:
        return argmin(x, axis, out, keepdims=keepdims)
    found = _searchable(x, axis, ufuncs.fmin, "nanargmin")
    return argmax(found, axis, out, keepdims=keepdims)


@on_common_device
def nanargmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    *,
    keepdims: bool = False,
) -> ndarray:
    """Give the index of the first greatest element that is not NaN. See `nanargmin`.

    Examples:
        >>> cx.nanargmax([cx.nan, 3, 2])
        1
    """
    x = asarray(a)
    if can_be_nan(x) and x.size:
        x = _searchable(x, axis, ufuncs.fmax, "nanargmax")
    return argmax(x, axis, out, keepdims=keepdims)


def _counted(
    x: ndarray, where: ArrayLike, dtype: DTypeLike | None, out: Out, caller: str
) -> ndarray:
    """Mark the elements of a statistic, whose result must be able to hold NaN."""
    stored = None if out is None else out_dtype(out, caller)
    for name, given in (("dtype", dtype), ("out", stored)):
        if given is not None and kind_of(given) not in "fc":
            raise TypeError(
                f"{caller}: the values are {x.dtype}, so {name} must be floating or "
                f"complex, not {np.dtype(given)}."
            )
    numbers: ndarray = ~ufuncs.isnan(x)
    return numbers if where is True else numbers & where


@on_common_device
def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Give the mean of the elements that are not NaN. See `mean`.

    Examples:
        >>> cx.nanmean([1, cx.nan, 2])
        1.5
    """
    x = asarray(a)
    if can_be_nan(x):
        where = _counted(x, where, dtype, out, "nanmean")
    with errstate(invalid="ignore"):
        return _statistics.mean(x, axis, dtype, out, keepdims, where=where)


def _spread(
    statistic: Callable[..., ndarray],
    x: ndarray,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Out,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    **keywords: Any,
) -> ndarray:
    """Apply `var` or `std`, and give NaN where no degree of freedom is left."""
    if not can_be_nan(x):
        return statistic(x, axis, dtype, out, ddof, keepdims, where=where, **keywords)
    caller = f"nan{statistic.__name__}"
    counted = _counted(x, where, dtype, out, caller)
    x = as_precise_as_out(x, dtype, out, caller)
    lost = keywords["correction"] or ddof
    if lost and _core.is_traced(x):
        # The NaN of a slice with no freedom would otherwise reach its derivatives.
        x = _core.where(counted.sum(axis, keepdims=True) > math.floor(lost), x, 0)
    with errstate(invalid="ignore", divide="ignore"):
        result = statistic(
            x, axis, dtype, None, ddof, keepdims, where=counted, **keywords
        )
    if lost:
        is_free = counted.sum(axis, keepdims=keepdims) > math.floor(lost)
        result = _core.where(is_free, result, asarray(math.nan, result.dtype))
    return deliver(result, out, caller)


@on_common_device
def nanvar(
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
    """Give the variance of the elements that are not NaN. See `var`.

    Examples:
        >>> cx.nanvar([1, cx.nan, 2])
        0.25
    """
    arguments = asarray(a), axis, dtype, out, ddof, keepdims, where
    return _spread(_statistics.var, *arguments, mean=mean, correction=correction)


@on_common_device
def nanstd(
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
    """Give the standard deviation of the elements that are not NaN. See `std`.

    Examples:
        >>> cx.nanstd([1, cx.nan, 2])
        0.5
    """
    arguments = asarray(a), axis, dtype, out, ddof, keepdims, where
    return _spread(_statistics.std, *arguments, mean=mean, correction=correction)


def _finite(
    x: ndarray, nan: ArrayLike, posinf: ArrayLike | None, neginf: ArrayLike | None
) -> ndarray:
    """Replace what is not finite in a real array."""

    def substitute(value: ArrayLike | None, sign: int) -> ndarray:
        if value is None:
            value = sign * float(finfo(x.dtype).max)
        if is_weak(value):
            return asarray(value, x.dtype)
        converted = asarray(value).astype(x.dtype, casting="same_kind")
        return _core.broadcast_to(converted, x.shape)

    bound = _core.where(x > 0, substitute(posinf, 1), substitute(neginf, -1))
    bounded = _core.where(ufuncs.isinf(x), bound, x)
    return _core.where(ufuncs.isnan(x), substitute(nan, 0), bounded)


@on_common_device
def nan_to_num(
    x: ArrayLike,
    copy: bool | None = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> ndarray:
    """Replace NaN and infinities with finite numbers, in each part of a complex one.

    Args:
        x: The values.
        copy: Whether to leave `x` as it is. Otherwise an array changes in place.
        nan: What NaN becomes.
        posinf: What infinity becomes. The default is the dtype's largest number.
        neginf: What negative infinity becomes. The default is its most negative.

    Examples:
        >>> cx.nan_to_num([1, cx.nan, cx.inf], posinf=9)
        array([1., 0., 9.])
    """
    values = asarray(x)
    if not can_be_nan(values):
        return _core.to_scalar(values.copy("K") if copy else values)
    if kind_of(values.dtype) == "c":
        parts = (_finite(p, nan, posinf, neginf) for p in (values.real, values.imag))
        result = _core.apply_row("make_complex", *map(widen_half, parts))
        result = result.astype(values.dtype, copy=False)
    else:
        result = _finite(values, nan, posinf, neginf)
    if copy or isinstance(x, _core.scalar) or not isinstance(x, ndarray | np.ndarray):
        return _core.to_scalar(result)
    stored: ndarray = _core.store(x, result, caller="nan_to_num")
    return stored if result.ndim else _core.to_scalar(result)
