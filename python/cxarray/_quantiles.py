"""Medians, quantiles and percentiles, picked from each slice once it is in order."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import (
    Integers,
    Out,
    as_constant,
    deliver,
    is_weak,
    normalize_axes,
    on_common_device,
)
from cxarray._core import asarray, ndarray, where
from cxarray._covariance import aligned_weights
from cxarray._dtypes import kind_of, result_type
from cxarray._errstate import errstate
from cxarray._nan_functions import can_be_nan, nanmean
from cxarray._quantile_positions import (
    METHODS,
    PLOTTING_POSITIONS,
    least_weights,
    locate,
)
from cxarray._sorting import argsort, partitioned, searchsorted, sort
from cxarray._statistics import mean, widen_half

__all__ = [
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
]


class _Slices(NamedTuple):
    """The axes to reduce, of an array of some shape."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]

    def rows(self, x: ndarray) -> ndarray:
        """Merge the axes into one, which comes last."""
        kept = [axis for axis in range(len(self.shape)) if axis not in self.axes]
        length = math.prod(self.shape[axis] for axis in self.axes)
        moved = _core.broadcast_to(x, self.shape).transpose([*kept, *sorted(self.axes)])
        return moved.reshape([*moved.shape[: len(kept)], length])

    def result_shape(self, keepdims: bool) -> list[int]:
        return [
            1 if axis in self.axes else extent
            for axis, extent in enumerate(self.shape)
            if keepdims or axis not in self.axes
        ]


def _pick(rows: ndarray, index: ArrayLike) -> ndarray:
    """Take from each row. The index broadcasts with the rows' other axes."""
    if isinstance(index, (np.ndarray, np.integer)) and index.size == 1:
        return rows[..., index.item()].copy()
    table = rows.transpose(-1, *range(rows.ndim - 1))
    return _core.gather(table, [asarray(index)], [0], "quantile", checked=False)


def _count_numbers(rows: ndarray) -> ndarray:
    count: ndarray = (~ufuncs.isnan(rows)).sum(-1)
    return count


def _spreading_nan(result: ndarray, ordered: ndarray) -> ndarray:
    """Give NaN for the rows that hold one, and so end in one."""
    if not can_be_nan(ordered):
        return result
    last = ordered[..., -1].astype(result.dtype)
    return where(ufuncs.isnan(last), last, result)


@errstate(over="ignore", invalid="ignore", under="ignore")
def _halfway(low: ndarray, high: ndarray) -> ndarray:
    x, y = widen_half(low), widen_half(high)
    total = x + y
    middle = where(ufuncs.isinf(total), x / 2 + y / 2, total / 2)
    return middle.astype(low.dtype, copy=False)


def _median(
    x: ndarray,
    axis: Integers | None,
    out: Out,
    keepdims: bool,
    skips_nan: bool,
    caller: str,
) -> ndarray:
    slices = _Slices(x.shape, normalize_axes(axis, x.ndim, caller))
    if x.size == 0:
        return (nanmean if skips_nan else mean)(x, slices.axes, None, out, keepdims)
    rows = slices.rows(x)
    length = rows.shape[-1]
    if skips_nan and can_be_nan(x):
        ordered, count = sort(rows), _count_numbers(rows)
        low = _pick(ordered, ufuncs.maximum(count - 1, 0) >> 1)
        result = where(count & 1, low, _halfway(low, _pick(ordered, count >> 1)))
    else:
        if kind_of(x.dtype) == "c":
            ordered = sort(rows)
        else:
            ordered = partitioned(rows, -1, (length - 1) // 2, length // 2)
        dtype = x.dtype if can_be_nan(x) else np.float64
        result = ordered[..., length // 2].astype(dtype)
        if length % 2 == 0:
            result = _halfway(ordered[..., length // 2 - 1].astype(dtype), result)
        result = _spreading_nan(result, ordered)
    return deliver(result.reshape(slices.result_shape(keepdims)), out, caller)


@on_common_device
def median(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """Give the middle element, or the mean of the middle two. One NaN gives NaN.

    Args:
        a: The values.
        axis: The axes to reduce. The default is all of them.
        out: Where to store the result.
        overwrite_input: Has no effect, since `a` never changes.
        keepdims: Whether to keep the reduced axes, with length 1.

    Examples:
        >>> cx.median([[7, 1, 4], [3, 2, 10]], axis=1)
        array([4., 3.])
    """
    return _median(asarray(a), axis, out, keepdims, False, "median")


@on_common_device
def nanmedian(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """Give the median of the elements that are not NaN. See `median`.

    Examples:
        >>> cx.nanmedian([7, cx.nan, 4])
        5.5
    """
    return _median(asarray(a), axis, out, keepdims, True, "nanmedian")


@errstate(over="ignore", invalid="ignore", under="ignore")
def _between(low: ndarray, high: ndarray, fraction: ndarray) -> ndarray:
    """Step from the nearer end, so that both are exact and results never decrease."""
    is_upper = fraction >= 0.5
    start, share = where(is_upper, high, low), where(is_upper, fraction - 1, fraction)
    span = high - low
    step = where(ufuncs.isinf(span), high * share - low * share, span * share)
    if _core.effective_device(start) == "gpu":  # There, even adding zero can round.
        return where(step == 0, start, start + step)
    return start + step


class _Levels(NamedTuple):
    """The argument `q`, as shares of 1.

    Attributes:
        shape: Its own shape.
        known: Its values, with an axis of length 1 for each that the result keeps.
        traced: If it is being differentiated, zeros that vary as `known` would with it.
        is_weak: Whether it was a Python number.
    """

    shape: tuple[int, ...]
    known: np.ndarray[Any, Any]
    traced: ndarray | None
    is_weak: bool


def _read_levels(q: ArrayLike, kept: int, caller: str) -> _Levels:
    """Evaluate `q`, since a value out of range raises."""
    whole = 100 if caller.endswith("percentile") else 1
    if type(q) in (int, float) and 0 <= q <= whole:  # type: ignore[operator]
        share = np.array(q, ndmin=kept)
        return _Levels(
            (), np.asarray(share / whole) if whole > 1 else share, None, True
        )
    given = asarray(q)
    if kind_of(given.dtype) == "c":
        raise TypeError(f"{caller}: q must be real, not {given.dtype}.")
    if given.ndim > 2:
        raise ValueError(f"{caller}: q has shape {given.shape}. Pass at most 2 axes.")
    shape = given.shape
    given = given.reshape([*shape, *[1] * kept])
    if given.dtype != np.float16:
        given = widen_half(given)
    values = np.array(as_constant(given))
    outside = values[~((values >= 0) & (values <= whole))]
    if outside.size:
        raise ValueError(
            f"{caller}: q must be in the range [0, {whole}], but it holds {outside[0]}."
        )
    known = np.asarray(values / whole) if whole > 1 else values
    if known.dtype.kind != "f":
        known = known.astype(np.intp)
    traced = (given - values) / whole if _core.is_traced(given) else None
    return _Levels(shape, known, traced, is_weak(q))


def _unweighted(
    rows: ndarray, levels: _Levels, method: str, skips_nan: bool
) -> ndarray:
    q = levels.known
    count: Any = np.asarray(rows.shape[-1])
    if skips_nan:
        count = _count_numbers(rows)
        # Mapped counts cannot be read, and a rounding hardly moves an interpolation.
        stays = _core.is_traced(count) and method in PLOTTING_POSITIONS
        if _core.effective_device(rows) == "gpu" and not stays:
            count = np.array(count)
    position = locate(count, asarray(q) if isinstance(count, ndarray) else q, method)

    if skips_nan or q.size == 0:
        ordered = sort(rows)
    else:
        above = position.below if position.above is None else position.above
        ordered = partitioned(rows, -1, int(position.below.min()), int(above.max()))
    result = _pick(ordered, position.below)
    if position.fraction is not None:
        if rows.dtype == np.bool:
            raise TypeError(
                f"quantile: method {method!r} cannot interpolate between bools. "
                "Convert them with .astype(float), or pass method='inverted_cdf'."
            )
        dtype = result_type(rows, 1.0 if levels.is_weak else position.fraction.dtype)
        low, high = result, _pick(ordered, position.above)
        low, high = (widen_half(end.astype(dtype, copy=False)) for end in (low, high))
        fraction = asarray(position.fraction, low.dtype)
        if levels.traced is not None and method in PLOTTING_POSITIONS:
            # This adds zero, but gives the result its derivative with respect to q.
            slope = asarray(count + 1 - sum(PLOTTING_POSITIONS[method]), low.dtype)
            fraction = fraction + slope * levels.traced.astype(low.dtype)
        # Whole shares lie at an end of the sample, with nothing to interpolate.
        if kind_of(dtype) == "f":
            result = _between(low, high, fraction).astype(dtype, copy=False)
        else:
            result = low
    return result if skips_nan else _spreading_nan(result, ordered)


def _weighted(
    rows: ndarray,
    weights: ndarray,
    q: np.ndarray[Any, Any],
    skips_nan: bool,
    caller: str,
) -> ndarray:
    """Pick the first element at which the running weight reaches each share."""
    if (weights < 0).any():
        raise ValueError(
            f"{caller}: Weights must be non-negative, but one is {weights.min()}."
        )
    weights = as_constant(weights).astype(np.float64, copy=False)
    if skips_nan:
        weights = where(ufuncs.isnan(rows), 0.0, weights)
    order = argsort(rows).transpose(-1, *range(rows.ndim - 1))
    ordered, weights = _pick(rows, order), _pick(weights, order)
    running = _core.scan("add", weights, 0)
    if _core.effective_device(rows) == "gpu":
        # Its sums can fall, or rise at an element of no weight, by a rounding error.
        running = _core.scan("maximum", where(weights == 0, 0.0, running), 0)

    totals = np.array(running[-1])
    is_valid = np.isfinite(totals) & (totals > 0)
    if skips_nan:
        is_valid |= np.array(ufuncs.isnan(ordered[0]))
    if not is_valid.all():
        raise ValueError(f"{caller}: Weights included NaN, inf or were all zero.")
    least = asarray(least_weights(q, totals))
    if rows.ndim == 1:
        index = searchsorted(running, least)
    else:
        index = (running[(slice(None), *[None] * (q.ndim - totals.ndim))] < least).sum(
            0
        )
    ordered = ordered.transpose(*range(1, rows.ndim), 0)
    result = _pick(ordered, ufuncs.minimum(index, len(running) - 1))
    return result if skips_nan else _spreading_nan(result, ordered)


def _quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Integers | None,
    out: Out,
    method: str,
    keepdims: bool,
    weights: ArrayLike | None,
    caller: str,
) -> ndarray:
    """Do the work of the function that `caller` names."""
    x = asarray(a)
    if kind_of(x.dtype) == "c":
        raise TypeError(f"{caller}: a must be an array of real numbers, not {x.dtype}.")
    if method not in METHODS:
        raise ValueError(
            f"{caller}: {method!r} is not a valid method. Use one of "
            f"{', '.join(METHODS)}."
        )
    if weights is not None and method != "inverted_cdf":
        raise ValueError(
            f"{caller}: only method 'inverted_cdf' supports weights, not {method!r}."
        )
    slices = _Slices(x.shape, normalize_axes(axis, x.ndim, caller))
    rows, skips_nan = slices.rows(x), caller.startswith("nan")
    levels = _read_levels(q, rows.ndim - 1, caller)
    if skips_nan and x.size == 0:
        return nanmean(x, slices.axes, None, out, keepdims)
    if rows.shape[-1] == 0:
        raise IndexError(
            f"{caller}: the axes {slices.axes} of shape {x.shape} hold no elements."
        )

    skips_nan = skips_nan and can_be_nan(x)
    if weights is None:
        result = _unweighted(rows, levels, method, skips_nan)
    else:
        w = aligned_weights(weights, x, None if axis is None else slices.axes, caller)
        result = _weighted(rows, slices.rows(w), levels.known, skips_nan, caller)
    shape = [*levels.shape, *slices.result_shape(keepdims)]
    return deliver(result.reshape(shape), out, caller, "same_kind")


@on_common_device
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Integers | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Give the values below which the shares `q` of the elements lie.

    One NaN in a slice gives NaN. The result has the axes of `q` first.

    Args:
        a: The real values.
        q: The shares, from 0 to 1. They are evaluated and checked at the call.
        axis: The axes to reduce. The default is all of them.
        out: Where to store the result.
        overwrite_input: Has no effect, since `a` never changes.
        method: How to choose between neighbours. Hyndman and Fan's nine are, in order,
            "inverted_cdf", "averaged_inverted_cdf", "closest_observation",
            "interpolated_inverted_cdf", "hazen", "weibull", "linear", "median_unbiased"
            and "normal_unbiased". "lower", "higher", "nearest" and "midpoint" round the
            position that "linear" finds.
        keepdims: Whether to keep the reduced axes, with length 1.
        weights: For "inverted_cdf" only, in the shape of `a` or of the reduced axes.
            With them the call evaluates, to check their sums.

    Examples:
        >>> cx.quantile([4, 1, 3, 2, 5], [0.25, 0.875])
        array([2. , 4.5])
    """
    return _quantile(a, q, axis, out, method, keepdims, weights, "quantile")


@on_common_device
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Integers | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Give the quantiles for percentages `q`, from 0 to 100. See `quantile`.

    Examples:
        >>> cx.percentile([4, 1, 3, 2], 50, method="lower")
        2
    """
    return _quantile(a, q, axis, out, method, keepdims, weights, "percentile")


@on_common_device
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Integers | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Give the quantiles of the elements that are not NaN. See `quantile`.

    With `device="gpu"` it waits for the number of those in each slice.

    Examples:
        >>> cx.nanquantile([1, cx.nan, 3], 0.25)
        1.5
    """
    return _quantile(a, q, axis, out, method, keepdims, weights, "nanquantile")


@on_common_device
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Integers | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Give the percentiles of the elements that are not NaN. See `nanquantile`.

    Examples:
        >>> cx.nanpercentile([1, cx.nan, 3], 25)
        1.5
    """
    return _quantile(a, q, axis, out, method, keepdims, weights, "nanpercentile")
