"""Counting values in bins.

Only comparisons with the edges decide a value's bin, and those are exact on every
device.
"""

import math
from collections.abc import Sequence, Sized
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._at import combine_at
from cxarray._bin_edges import (
    ESTIMATORS,
    Edges,
    equal_edges,
    estimated_edges,
    given_edges,
    number_of_bins,
    outer_edges,
)
from cxarray._conventions import along, any_in_batch, on_common_device, warn
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import compute_dtype, kind_of
from cxarray._errstate import errstate
from cxarray._positions import narrowest_index
from cxarray._sorting import searchsorted, sort

__all__ = ["digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]

# By the size of a float: a bin this narrow, against its edges' magnitude, is still many
# times wider than the rounding errors of any device.
_NARROWEST = {4: 2.0**-18, 8: 2.0**-40}
# Sorting so many values takes less time than recording the steps that find their bins.
_FEW_VALUES = 2**14
_ACCUMULATORS = {"b": "i8", "i": "i8", "u": "u8", "f": "f8", "c": "c16"}


def _is_scalar(argument: object) -> bool:
    is_sequence = isinstance(argument, Sized) and not isinstance(argument, str)
    return not is_sequence or getattr(argument, "ndim", 1) == 0


def _real(a: ArrayLike, caller: str) -> ndarray:
    """Convert values to a dtype that NumPy can compare and make edges of."""
    x = asarray(a)
    if kind_of(x.dtype) == "c":
        raise TypeError(
            f"{caller}: the values may not be complex. Pass their abs or .real, or "
            "both parts to histogram2d."
        )
    if x.dtype == np.float16:
        return x
    return x.astype(compute_dtype(x.dtype, caller), copy=False)


def _floating(x: ndarray, edges: Edges) -> np.dtype[Any]:
    """Give the dtype in which to estimate where values lie among edges."""
    return np.result_type(compute_dtype(x.dtype), compute_dtype(edges.dtype), 1.0)


def _even_width(edges: Edges, dtype: np.dtype[Any]) -> float | None:
    """Give the bins' width, if dividing by it in `dtype` errs by under half a bin."""
    first, last = float(edges[0]), float(edges[-1])
    width, limits = (last - first) / (len(edges) - 1), np.finfo(dtype)
    magnitude = max(abs(first), abs(last), float(limits.tiny / limits.eps**2))
    if not _NARROWEST[dtype.itemsize] * magnitude < width:
        return None
    if not magnitude < float(limits.max * limits.eps):
        return None
    drift = abs(edges.astype(np.float64) - np.linspace(first, last, len(edges))).max()
    return width if drift < width / 4 else None


@errstate(all="ignore")
def _find_bins(x: ndarray, edges: Edges) -> tuple[ndarray, ndarray]:
    """Give each value's bin, and whether it has one. The last includes its far edge."""
    count = len(edges) - 1
    if count < 1:
        return _core.full(x.shape, 0, np.int32), _core.full(x.shape, False)
    common = np.promote_types(compute_dtype(x.dtype), compute_dtype(edges.dtype))
    x, edges = x.astype(common, copy=False), edges.astype(common)
    table = asarray(edges)
    floating = _floating(x, edges)
    width = _even_width(edges, floating)
    if width is None:
        index = searchsorted(table, x, "right") - 1
        inside = (index >= 0) & ((index < count) | (x == edges[-1]))
        return ufuncs.minimum(index, count - 1), inside

    def edge(position: ndarray) -> ndarray:
        return _core.gather(table, [position], [0], "histogram", checked=False)

    inside = (x >= edges[0]) & (x <= edges[-1])
    steps = (x.astype(floating, copy=False) - float(edges[0])) * (1 / width)
    # The value is in one of the two bins that meet at the nearest edge.
    nearest = where(inside, steps + 0.5, 0).astype(narrowest_index(count + 1))
    return ufuncs.minimum(nearest - (x < edge(nearest)), count - 1), inside


def _add_up(
    index: ndarray, inside: ndarray, count: int, weights: ndarray | None
) -> ndarray:
    """Sum the weights in each bin, in 64 bits. One more bin takes the outliers."""
    if weights is None:
        amounts = asarray(1, np.intp)
    else:
        amounts = weights.astype(_ACCUMULATORS[compute_dtype(weights.dtype).kind])
    totals = _core.full(count + 1, 0, amounts.dtype)
    combine_at(ufuncs.add, "histogram", totals, amounts, where(inside, index, count))
    return totals[:count].copy()


def _tally(x: ndarray, edges: Edges) -> ndarray:
    """Count the values in each bin."""
    count = len(edges) - 1
    is_few = x.size <= _FEW_VALUES and _core.is_at_hand(x)
    if count < 1 or not (is_few or _even_width(edges, _floating(x, edges)) is None):
        return _add_up(*_find_bins(x, edges), max(count, 0), None)
    # One sort costs less than a search for each value.
    ordered = sort(x)
    if is_few:
        _core.eval(ordered)  # Only then are the searches done with no plan.
    starts = searchsorted(ordered, edges[:-1])
    ends = [starts[1:], searchsorted(ordered, edges[-1:], "right")]
    return _core.concatenate(ends) - starts


def _widths(edges: Edges) -> ndarray:
    # Integers are subtracted first, as unsigned ones, so that no digit is lost.
    ends = edges.astype(np.uint64 if edges.dtype.kind in "biu" else edges.dtype)
    with np.errstate(all="ignore"):
        return asarray(np.diff(ends), np.float64)


def _device_of(*arguments: object) -> str:
    """Give the device for results in a tuple, which `on_common_device` leaves alone."""
    devices = {each.device for each in arguments if isinstance(each, ndarray)}
    return next(iter(devices - {"auto"}), "auto")


def _flat_samples(
    a: ArrayLike, weights: ArrayLike | None, caller: str
) -> tuple[ndarray, ndarray | None]:
    x = _real(a, caller)
    if x.dtype == np.bool:
        warn("Converting input from bool to uint8 for compatibility.")
        x = x.astype(np.uint8)
    if weights is None:
        return x.reshape(-1), None
    w = asarray(weights)
    if w.shape != x.shape:
        raise ValueError(
            f"{caller}: weights should have the same shape as a, but they have "
            f"{w.shape} and {x.shape}."
        )
    return x.reshape(-1), w.reshape(-1)


def _edges(x: ndarray, bins: Any, limits: Any, is_weighted: bool, caller: str) -> Edges:
    if isinstance(bins, str):
        if bins not in ESTIMATORS:
            raise ValueError(
                f"{caller}: {bins!r} is not a valid estimator for bins. Use one of "
                f"{', '.join(ESTIMATORS)}."
            )
        if is_weighted:
            raise TypeError(
                f"{caller}: the estimator {bins!r} does not support weights. Pass a "
                "number of bins, or their edges."
            )
        return estimated_edges(x, bins, limits, _tally, caller)
    if _is_scalar(bins):
        count = number_of_bins(bins, caller)
        return equal_edges(x, outer_edges(x, limits, caller), count, caller)
    return given_edges(bins, caller)


@on_common_device
def histogram_bin_edges(
    a: ArrayLike,
    bins: ArrayLike | str = 10,
    range: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Give the edges that `histogram` would use, with the same arguments.

    Examples:
        >>> cx.histogram_bin_edges([0, 1, 5, 6], "sqrt")
        array([0., 3., 6.])
    """
    caller = "histogram_bin_edges"
    x, w = _flat_samples(a, weights, caller)
    edges = _edges(x, bins, range, w is not None, caller)
    return asarray(edges, device=_device_of(x, bins, w))


@on_common_device
def histogram(
    a: ArrayLike,
    bins: ArrayLike | str = 10,
    range: ArrayLike | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, ndarray]:
    """Count the values in each bin, from its lower edge up to its upper one.

    Only the last bin includes its upper edge. The edges are evaluated at the call, and
    so is `a` if they depend on it. A few computed values are counted at the call too.

    Args:
        a: The real values, which are flattened.
        bins: The number of equal bins, or the ascending edges, or an estimator of the
            width: "auto", "doane", "fd", "rice", "scott", "sqrt", "stone" or "sturges".
        range: The ends of equal bins. The default is the least and greatest value.
        density: Whether to scale the result so that its integral is 1.
        weights: What each value adds to its bin, instead of 1. They may be complex.

    Returns:
        The counts, in the dtype of the weights if there are any, and the edges.

    Examples:
        >>> cx.histogram([0, 1, 1, 4], bins=2)
        (array([3, 1]), array([0., 2., 4.]))
    """
    x, w = _flat_samples(a, weights, "histogram")
    edges = _edges(x, bins, range, w is not None, "histogram")
    if range is not None and _is_scalar(bins) and x.dtype in (np.int64, np.uint64):
        # An integer just outside the range may round to its end.
        first, last = outer_edges(x, range, "histogram")
        x = where((x >= first) & (x <= last), x, math.nan)
    if w is None:
        counts = _tally(x, edges)
    else:
        counts = _add_up(*_find_bins(x, edges), max(len(edges) - 1, 0), w)
    if density:
        counts = counts / _widths(edges) / counts.sum()
    elif w is not None:
        counts = counts.astype(w.dtype, copy=False)
    device = _device_of(x, bins, w)
    return counts.to_device(device), asarray(edges, device=device)


def _per_axis(given: Any, dimensions: int, name: str, caller: str) -> Sequence[Any]:
    """Give an argument for each dimension. A scalar or None serves for them all."""
    if _is_scalar(given):
        return [given] * dimensions
    if len(given) != dimensions:
        raise ValueError(
            f"{caller}: {name} must have one entry for each of the {dimensions} "
            f"dimensions, but it has {len(given)}."
        )
    return list(given)


@on_common_device
def _count_points(
    *columns: ndarray,
    bins: Any,
    limits: Any,
    density: bool | None,
    weights: ArrayLike | None,
    caller: str,
) -> tuple[ndarray, list[ndarray]]:
    """Make the histogram of points that have a coordinate in each column."""
    all_edges: list[Edges] = []
    for x, own_bins, own_limits in zip(
        columns,
        _per_axis(bins, len(columns), "bins", caller),
        _per_axis(limits, len(columns), "range", caller),
        strict=True,
    ):
        if _is_scalar(own_bins):
            count = number_of_bins(own_bins, caller)
            all_edges.append(
                np.linspace(*outer_edges(x, own_limits, caller), count + 1)
            )
        else:
            all_edges.append(given_edges(own_bins, caller))
    shape = [max(len(edges) - 1, 0) for edges in all_edges]
    if math.prod(shape) >= np.iinfo(np.intp).max:
        raise ValueError(f"{caller}: a histogram of shape {shape} is too large.")

    w = None if weights is None else asarray(weights)
    if w is not None and kind_of(w.dtype) == "c":
        raise TypeError(f"{caller}: weights must be real. Pass each part in turn.")
    if w is not None and w.shape != columns[0].shape:
        raise ValueError(
            f"{caller}: weights has shape {w.shape}, but there are {len(columns[0])} "
            "points."
        )
    flat, inside = asarray(0, narrowest_index(math.prod(shape) + 1)), asarray(True)
    for x, edges, count in zip(columns, all_edges, shape, strict=True):
        index, has_bin = _find_bins(x, edges)
        flat, inside = flat * count + index, inside & has_bin
    counts = (
        _add_up(flat, inside, math.prod(shape), w).astype(np.float64).reshape(shape)
    )
    if density:
        total = counts.sum()
        for axis, edges in enumerate(all_edges):
            counts = counts / along(_widths(edges), axis, len(shape))
        counts = counts / total
    device = _device_of(*columns, bins, w)
    return counts.to_device(device), [asarray(e, device=device) for e in all_edges]


def histogramdd(
    sample: ArrayLike,
    bins: ArrayLike | Sequence[ArrayLike] = 10,
    range: Sequence[ArrayLike | None] | ArrayLike | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, list[ndarray]]:
    """Count points in a grid of bins. Each axis is binned as by `histogram`.

    Args:
        sample: An array with a row for each point, or a sequence with a vector for each
            coordinate.
        bins: A number of bins for every axis, or for each a number or the edges.
        range: For each axis, the ends of its equal bins or None.
        density: Whether to scale the result so that its integral is 1.
        weights: The real amount that each point adds to its bin, instead of 1.

    Returns:
        The counts in float64, and a list of the edges of each axis.

    Examples:
        >>> cx.histogramdd(cx.asarray([[0, 0], [0, 1], [1, 1]]), bins=2)[0].tolist()
        [[1.0, 1.0], [0.0, 1.0]]
    """
    points = _real(sample, "histogramdd")
    if points.ndim < 2:
        points = points.reshape(1, -1)
    elif hasattr(sample, "shape"):
        points = points.T
    if points.ndim > 2 or len(points) == 0:
        raise ValueError(
            "histogramdd: the sample must be a vector, or a matrix with at least one "
            f"coordinate, but it has {points.ndim} axes and {points.size} elements."
        )
    return _count_points(
        *points,
        bins=bins,
        limits=range,
        density=density,
        weights=weights,
        caller="histogramdd",
    )


@on_common_device
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: ArrayLike | Sequence[ArrayLike] = 10,
    range: Sequence[ArrayLike | None] | ArrayLike | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """Count the points (x, y) in a grid of bins. See `histogramdd`.

    One vector of more than two edges serves for both axes.

    Returns:
        The counts, with `x` along the first axis, then the edges of `x` and of `y`.

    Examples:
        >>> cx.histogram2d([0, 0, 1], [0, 1, 1], bins=[0, 1, 2])[0].tolist()
        [[1.0, 1.0], [0.0, 1.0]]
    """
    first, second = _real(x, "histogram2d"), _real(y, "histogram2d")
    if first.ndim != 1 or first.shape != second.shape:
        raise ValueError(
            "histogram2d: x and y must be vectors of the same length, but their shapes "
            f"are {first.shape} and {second.shape}."
        )
    dtype = np.promote_types(first.dtype, second.dtype)
    columns = [first.astype(dtype, copy=False), second.astype(dtype, copy=False)]
    if not _is_scalar(bins) and len(cast("Sized", bins)) > 2:
        bins = [asarray(bins)] * 2
    counts, edges = _count_points(
        *columns,
        bins=bins,
        limits=range,
        density=density,
        weights=weights,
        caller="histogram2d",
    )
    return counts, edges[0], edges[1]


@on_common_device
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> ndarray:
    """Give the number of each value's bin, which is 0 before the first edge.

    Args:
        x: The real values.
        bins: The edges, ascending or descending. They are checked at the call.
        right: Whether a bin includes its greater edge, rather than its lesser.

    Examples:
        >>> cx.digitize([0.5, 1, 7], [1, 2, 4])
        array([0, 1, 3])
    """
    values, edges = _real(x, "digitize"), _real(bins, "digitize")
    if edges.ndim != 1:
        raise ValueError(f"digitize: bins must be 1d, not of shape {edges.shape}.")
    if not any_in_batch(edges[:-1] > edges[1:]):
        return searchsorted(edges, values, "left" if right else "right")
    if any_in_batch(edges[:-1] < edges[1:]):
        raise ValueError(
            "digitize: bins must be monotonically increasing or decreasing. Sort them."
        )
    return len(edges) - searchsorted(edges[::-1], values, "left" if right else "right")
