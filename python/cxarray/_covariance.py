"""Weighted averages, covariances and correlation coefficients."""

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import (
    Integers,
    any_in_batch,
    normalize_axes,
    on_common_device,
    warn,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import as_dtype, kind_of, result_type
from cxarray._manipulation import diagonal
from cxarray._statistics import mean, widen_half

__all__ = ["average", "corrcoef", "cov"]


def aligned_weights(
    weights: ArrayLike, x: ndarray, axes: tuple[int, ...] | None, caller: str
) -> ndarray:
    """Broadcast weights that have the shape of `x`, or of its `axes` in that order."""
    w = asarray(weights)
    if w.shape == x.shape:
        return w
    if axes is None:
        raise TypeError(
            f"{caller}: the weights have shape {w.shape} and the values {x.shape}. "
            "Axis must be specified when they differ."
        )
    expected = tuple(x.shape[axis] for axis in axes)
    if w.shape != expected:
        raise ValueError(
            f"{caller}: the weights have shape {w.shape}. They need {x.shape}, or "
            f"{expected} for the axes {axes}."
        )
    w = w.transpose([axes.index(axis) for axis in sorted(axes)])
    return w[tuple(slice(None) if i in axes else None for i in range(x.ndim))]


def _require_weight(totals: ndarray, caller: str) -> None:
    if any_in_batch(totals == 0):
        raise ZeroDivisionError(f"{caller}: Weights sum to zero, can't be normalized.")


@overload
def average(
    a: ArrayLike,
    axis: Integers | None = None,
    weights: ArrayLike | None = None,
    returned: Literal[False] = False,
    *,
    keepdims: bool = False,
) -> ndarray: ...
@overload
def average(
    a: ArrayLike,
    axis: Integers | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any: ...
@on_common_device
def average(
    a: ArrayLike,
    axis: Integers | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> ndarray | tuple[ndarray, ndarray]:
    """Give the weighted mean.

    Args:
        a: The values.
        axis: The axes to reduce. The default is all of them.
        weights: In the shape of `a`, or of the reduced axes. Their sums are evaluated
            at the call, since a zero raises ZeroDivisionError.
        returned: Whether to return the pair (means, sums of the weights).
        keepdims: Whether to keep the reduced axes, with length 1.

    Examples:
        >>> cx.average([1, 2, 4], weights=[2, 1, 1])
        2.0
    """
    x = asarray(a)
    axes = None if axis is None else normalize_axes(axis, x.ndim, "average")
    if weights is None:
        result = mean(x, axes, keepdims=keepdims)
        totals = asarray(x.size / max(result.size, 1), device=x.device)
    else:
        w = aligned_weights(weights, x, axes, "average")
        dtype = result_type(x, w, *[np.float64] * (kind_of(x.dtype) in "biu"))
        x, w = (widen_half(each.astype(dtype, copy=False)) for each in (x, w))
        totals = w.sum(axes, keepdims=keepdims)
        _require_weight(totals, "average")
        result = (x * w).sum(axes, keepdims=keepdims) / totals
        result = _core.to_scalar(result.astype(dtype, copy=False))
    if not returned:
        return result
    totals = _core.broadcast_to(totals, result.shape).astype(result.dtype, "C")
    return result, _core.to_scalar(totals)


def _variables(
    m: ArrayLike, y: ArrayLike | None, rowvar: bool, dtype: DTypeLike | None
) -> ndarray:
    """Give one matrix with a row for each variable."""
    given = [asarray(each) for each in (m, y) if each is not None]
    if any(each.ndim > 2 for each in given):
        raise ValueError(
            "cov: the observations can have at most 2 dimensions, but their shapes are "
            f"{[each.shape for each in given]}."
        )
    dtype = result_type(*given, np.float64) if dtype is None else as_dtype(dtype)
    if kind_of(dtype) not in "fc":
        raise TypeError(f"cov: dtype must be floating or complex, not {dtype}.")
    first, *more = (_core.array(each, dtype, copy=None, ndmin=2) for each in given)
    if not rowvar and given[0].ndim != 1:
        first = first.T
    if not more or len(first) == 0:
        return first
    second = more[0] if rowvar or len(more[0]) == 1 else more[0].T
    return _core.concatenate([first, second], caller="cov")


def _observation_weights(
    weights: ArrayLike | None, count: int, name: str
) -> ndarray | None:
    if weights is None:
        return None
    w = asarray(weights, np.float64)
    if name == "fweights" and any_in_batch(w != ufuncs.rint(w)):
        raise TypeError("cov: fweights must be integers. Pass others as aweights.")
    if w.shape != (count,):
        raise RuntimeError(
            f"cov: {name} has shape {w.shape}, but there are {count} observations."
        )
    if any_in_batch(w < 0):
        raise ValueError(f"cov: {name} cannot be negative, but one is {w.min()}.")
    return w


@on_common_device
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """Estimate the covariance of each pair of variables. Weights are evaluated.

    Args:
        m: A row of observations for each variable, or one vector of them.
        y: More variables, laid out as `m` is.
        rowvar: Whether the variables are rows, rather than columns.
        bias: Whether `ddof` is 0 by default, rather than 1.
        ddof: What to subtract from the number of observations before dividing.
        fweights: How many times each observation occurred.
        aweights: The relative importance of each observation.
        dtype: The dtype of the result. The default is float64 or complex128.

    Examples:
        >>> cx.cov([0, 1, 2], [4, 2, 0])
        array([[ 1., -2.],
               [-2.,  4.]])
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, not {ddof}.")
    lost = int(not bias if ddof is None else ddof)
    rows = _variables(m, y, rowvar, dtype)
    if len(rows) == 0:
        return _core.empty((0, 0))
    x, count = widen_half(rows), rows.shape[1]
    repeats = _observation_weights(fweights, count, "fweights")
    importance = _observation_weights(aweights, count, "aweights")
    w = importance if repeats is None else repeats

    freedom: int | ndarray
    if w is None:
        if count <= lost:
            warn("Degrees of freedom <= 0 for slice")
        result_dtype, freedom = rows.dtype, max(count - lost, 0)
        weighted = centred = x - mean(x, 1, keepdims=True)
    else:
        if repeats is not None and importance is not None:
            w = repeats * importance
        total = w.sum()
        _require_weight(total, "cov")
        share = 1 if importance is None else (w * importance).sum() / total
        freedom = ufuncs.maximum(total - lost * share, 0)
        centred = x - (x * w).sum(1, keepdims=True) / total
        result_dtype, weighted = centred.dtype, centred * w
    products = centred @ weighted.conj().T
    return (products / freedom).astype(result_dtype, copy=False).squeeze()


@on_common_device
def corrcoef(
    x: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """Give Pearson's coefficient for each pair of variables. See `cov`.

    Examples:
        >>> cx.corrcoef([0, 1, 2], [4, 2, 0])
        array([[ 1., -1.],
               [-1.,  1.]])
    """
    rows = _variables(x, y, rowvar, dtype)
    # The covariances of a narrow dtype may overflow where the coefficients do not.
    wide = widen_half(rows)
    c = cov(wide, dtype=wide.dtype)
    if c.ndim == 0:
        return _core.to_scalar((c / c).astype(rows.dtype, copy=False))
    deviations = ufuncs.sqrt(diagonal(c).real)
    r = c / deviations[:, None] / deviations
    if kind_of(r.dtype) == "c":
        parts = (_core.clip(part, -1, 1) for part in (r.real, r.imag))
        return _core.apply_row("make_complex", *parts).astype(rows.dtype, copy=False)
    clipped: ndarray = _core.clip(r, -1, 1)
    return clipped.astype(rows.dtype, copy=False) if len(rows) else clipped
