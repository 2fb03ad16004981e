"""Running totals along an axis."""

import functools
from types import EllipsisType
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import (
    Axes,
    Out,
    any_in_batch,
    deliver,
    normalize_axes,
    normalize_axis,
    on_common_device,
    out_dtype,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import INEXACT_MACHINE_DTYPES, compute_dtype
from cxarray._promotion import rules_of

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]


@functools.cache
def _resolve(
    ufunc: _core.ufunc,
    given: np.dtype[Any],
    asked: np.dtype[Any] | None,
    out: np.dtype[Any] | None,
    caller: str,
) -> np.dtype[Any]:
    name = ufunc.__name__
    stored = None if out is None else compute_dtype(out, caller)
    total, element, _ = getattr(np, name).resolve_dtypes(
        (stored, compute_dtype(given, caller), None),
        signature=(None if asked is None else compute_dtype(asked, caller), None, None),
        casting="unsafe",
        reduction=True,
    )
    if total != element:
        raise TypeError(
            f"{caller}: each total becomes an operand, so {name} must take "
            f"two of one dtype, but it takes {total} and {element}."
        )
    if asked is not None:
        return asked
    keeps_dtype = total == compute_dtype(given) and (out is None or out == given)
    return given if keeps_dtype else np.dtype(total)


def loop_dtype(
    ufunc: _core.ufunc, x: ndarray, dtype: DTypeLike | None, out: Out, caller: str
) -> np.dtype[Any]:
    """Give the dtype of the totals, by NumPy's rules for the machine dtypes."""
    asked = None if dtype is None else _core.supported_dtype(dtype, caller)
    stored = None if out is None else out_dtype(out, caller)
    return _resolve(ufunc, x.dtype, asked, stored, caller)


def single_out(out: Out | tuple[Out] | EllipsisType, caller: str) -> Out:
    """Read the `out` of a ufunc's method, which has one result."""
    if not isinstance(out, tuple):
        return None if isinstance(out, EllipsisType) else out
    if len(out) != 1:
        raise ValueError(f"{caller}: the 'out' tuple must have exactly one entry.")
    return out[0]


def _stepwise(ufunc: _core.ufunc, x: ndarray, axis: int) -> ndarray:
    totals = x.copy("K")
    rows = totals.swapaxes(0, axis)
    for i in range(1, len(rows)):
        rows[i] = ufunc(rows[i - 1], rows[i])
    return totals


def _scan(
    ufunc: _core.ufunc,
    x: ndarray,
    axis: int,
    dtype: DTypeLike | None,
    out: Out,
    caller: str,
) -> ndarray:
    """Give the totals, which the caller has yet to store in `out`."""
    loop = loop_dtype(ufunc, x, dtype, out, caller)
    name, compute = ufunc.__name__, compute_dtype(loop)
    if 0 in x.strides and not x.flags.forc:
        # The totals take a ufunc's memory order, in which a broadcast axis has no say.
        x = _core.apply_row("copy", x)
    x = x.astype(loop, copy=False)
    # The compute dtype cannot stand in for these. Its `nextafter` would round away.
    rules = rules_of(loop)
    if (name == "nextafter" and compute != loop) or (rules and name in rules.own_ops):
        return _stepwise(ufunc, x, axis)
    if (
        name == "power"
        and compute.kind == "i"
        and any_in_batch(x.swapaxes(0, axis)[1:] < 0)
    ):
        raise ValueError(
            f"{caller}: Integers to negative integer powers are not allowed. Pass a "
            "floating dtype, or use cx.float_power."
        )
    totals = _core.scan(name, x.astype(compute, copy=False), axis)
    return totals.astype(loop, copy=False)


@on_common_device
def accumulate(
    ufunc: _core.ufunc,
    array: ArrayLike,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: Out | tuple[Out] | EllipsisType = None,
) -> ndarray:
    """Combine each element with all that precede it. This is `ufunc.accumulate`.

    Examples:
        >>> cx.maximum.accumulate([1, 3, 2, 5])
        array([1, 3, 3, 5])
    """
    caller = f"{ufunc.__name__}.accumulate"
    if ufunc.signature is not None:
        raise RuntimeError(f"{caller}: a ufunc with a signature cannot accumulate.")
    if (ufunc.nin, ufunc.nout) != (2, 1):
        raise ValueError(
            f"{caller}: only binary functions with one result can accumulate."
        )
    out = single_out(out, caller)
    x = asarray(array)
    if x.ndim == 0:
        raise TypeError(f"{caller}: cannot accumulate on a scalar. Give it an axis.")
    if axis is not None and not isinstance(axis, tuple):
        axis = normalize_axis(axis, x.ndim, caller)
    axes = normalize_axes(axis, x.ndim, caller)
    if len(axes) != 1:
        raise ValueError(f"{caller}: it takes exactly one axis, but got {axes}.")
    return deliver(_scan(ufunc, x, axes[0], dtype, out, caller), out, caller)


def _cumulate(
    ufunc: _core.ufunc,
    x: ndarray,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    out: Out,
    caller: str,
    include_initial: bool = False,
) -> ndarray:
    if x.ndim != 1 and (axis is None or x.ndim == 0):
        x = x.reshape(-1)
    axis = 0 if axis is None else normalize_axis(axis, x.ndim, caller)
    is_plain = dtype is None and out is None and not include_initial
    if is_plain and x.dtype in INEXACT_MACHINE_DTYPES and 0 not in x.strides:
        return _core.scan(ufunc.__name__, x, axis)
    totals = _scan(ufunc, x, axis, dtype, out, caller)
    if include_initial:
        shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        initial = _core.full(shape, ufunc.identity, totals.dtype)
        totals = _core.concatenate([initial, totals], axis, caller=caller)
    return deliver(totals, out, caller)


def _with_clear_axis(x: ArrayLike, axis: SupportsIndex | None, caller: str) -> ndarray:
    x = asarray(x)
    if axis is None and x.ndim > 1:
        raise ValueError(
            f"{caller}: the array has shape {x.shape}, so it needs an axis."
        )
    return x


@on_common_device
def cumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> ndarray:
    """Give the running sums along an axis.

    The CPU adds from the first element to the last, as NumPy does. A narrow dtype such
    as float16 adds in the dtype in which it computes, and each sum is rounded once.

    Args:
        a: The values.
        axis: The axis to run along. The default runs along the flattened array.
        dtype: The dtype to add in. By default, bools and integers widen to 64 bits.
        out: Where to store the result.

    Examples:
        >>> cx.cumsum([[1, 2], [3, 4]])
        array([ 1,  3,  6, 10])
    """
    return _cumulate(ufuncs.add, asarray(a), axis, dtype, out, "cumsum")


@on_common_device
def cumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> ndarray:
    """Give the running products along an axis. The arguments are those of `cumsum`.

    Examples:
        >>> cx.cumprod([1, 2, 3, 4])
        array([ 1,  2,  6, 24])
    """
    return _cumulate(ufuncs.multiply, asarray(a), axis, dtype, out, "cumprod")


@on_common_device
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> ndarray:
    """Give the running sums, as `cumsum` does, but never flatten.

    Args:
        x: The values.
        axis: The axis to run along. It may be left out if there is only one.
        dtype: The dtype to add in. By default, bools and integers widen to 64 bits.
        out: Where to store the result.
        include_initial: Whether to start with the sum of no elements.

    Examples:
        >>> cx.cumulative_sum([1, 2, 3], include_initial=True)
        array([0, 1, 3, 6])
    """
    caller = "cumulative_sum"
    x = _with_clear_axis(x, axis, caller)
    return _cumulate(ufuncs.add, x, axis, dtype, out, caller, include_initial)


@on_common_device
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> ndarray:
    """Give the running products. The arguments are those of `cumulative_sum`.

    Examples:
        >>> cx.cumulative_prod([2, 3, 4], include_initial=True)
        array([ 1,  2,  6, 24])
    """
    caller = "cumulative_prod"
    x = _with_clear_axis(x, axis, caller)
    return _cumulate(ufuncs.multiply, x, axis, dtype, out, caller, include_initial)
