"""Repeating elements by their counts, and counting them."""

import math
import operator
from collections.abc import Sequence
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._at import combine_at
from cxarray._conventions import MOST_AXES, on_common_device
from cxarray._core import asarray, iota, ndarray
from cxarray._positions import spread
from cxarray._selection import integer_array, places_along, with_axis

__all__ = ["bincount", "repeat"]


def _require_counts(least: int, caller: str, what: str) -> None:
    if least < 0:
        raise ValueError(f"{caller}: {what} must not be negative, but one is {least}.")


def _repeated_positions(counts: ndarray) -> ndarray:
    """Give each position of a vector as many times as it says. It waits for the sum."""
    ends = _core.scan("add", counts, 0)
    least, least_end, total = asarray([counts.min(), ends.min(), ends[-1]]).tolist()
    _require_counts(least, "repeat", "repeats")
    if least_end < 0:
        raise ValueError("repeat: the repeats add up to more than an array can hold.")
    return spread(iota(counts.size), ends - counts, total, "repeat")


@on_common_device
def repeat(
    a: ArrayLike, repeats: ArrayLike, axis: SupportsIndex | None = None
) -> ndarray:
    """Repeat each slice along an axis.

    Args:
        a: The source.
        repeats: One count for all slices, or one for each. It waits for them.
        axis: The default repeats the elements of the flattened array.

    Examples:
        >>> cx.repeat([1, 2], 2)
        array([1, 1, 2, 2])
        >>> cx.repeat([1, 2, 3], [2, 0, 1])
        array([1, 1, 3])
    """
    x, axis = with_axis(a, axis, "repeat")
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    if x.ndim == MOST_AXES:  # There is no room for the axis that the steps below add.
        merged = x.reshape(math.prod(before), x.shape[axis], math.prod(after))
        result = repeat(merged, repeats, 1)
        return result.reshape(*before, result.shape[1], *after)

    counts, extent = integer_array(repeats, "repeats", "repeat"), x.shape[axis]
    if counts.shape not in ((), (1,), (extent,)):
        raise ValueError(
            f"repeat: repeats has shape {counts.shape}. Give one count, or {extent} "
            "for the slices along the axis."
        )
    if counts.size > 1:
        index = _repeated_positions(counts.astype(np.intp))
        return places_along(x, index, axis, trusted=True).gather("repeat")

    count = counts.item() if extent else 0
    _require_counts(count, "repeat", "repeats")
    spread = _core.broadcast_to(
        x.reshape(*before, extent, 1, *after), (*before, extent, count, *after)
    )
    return spread.copy().reshape(*before, extent * count, *after)


@on_common_device
def bincount(
    x: ArrayLike, /, weights: ArrayLike | None = None, minlength: SupportsIndex = 0
) -> ndarray:
    """Count how often each whole number occurs. It waits for the largest.

    Args:
        x: A vector of integers, none of them negative.
        weights: What each adds to its bin, in float64, instead of 1.
        minlength: The least number of bins.

    Examples:
        >>> cx.bincount([0, 3, 3])
        array([1, 0, 0, 2])
        >>> cx.bincount([0, 1, 1], weights=[0.5, 1, 2])
        array([0.5, 3. ])
    """
    bins, length = asarray(x), operator.index(minlength)
    if bins.ndim != 1:
        raise ValueError(f"bincount: x must be a 1-d array, not of shape {bins.shape}.")
    if length < 0:
        raise ValueError(f"bincount: minlength must not be negative, got {length}.")
    if bins.size == 0 and isinstance(x, Sequence):
        bins = bins.astype(np.intp)
    bins = integer_array(bins, "x", "bincount")

    amounts = asarray(1 if weights is None else weights)
    if weights is not None:
        if not np.can_cast(amounts.dtype, np.float64):
            raise TypeError(
                f"bincount: weights of {amounts.dtype} do not fit in float64. Use "
                "cx.add.at instead."
            )
        if amounts.shape != bins.shape:
            raise ValueError(
                f"bincount: weights has shape {amounts.shape}, but x has {bins.shape}."
            )
        amounts = amounts.astype(np.float64, copy=False)
    if bins.size == 0:
        return _core.full(length, 0, np.intp)

    if _core.effective_device(bins) != "gpu" and not _core.is_traced(bins):
        _core.eval(bins)
    bounds = _core.index_bounds(bins)
    if bounds is None:
        least, most = bins.min(), bins.max()
        _core.eval(bins, least, most)
        bounds = int(least), int(most)
    _require_counts(bounds[0], "bincount", "the elements of x")
    totals = _core.full(max(length, bounds[1] + 1), 0, amounts.dtype)
    if _core.is_at_hand(bins):
        _core.eval(totals)
    if not _core.try_add_at(totals, bins, amounts):
        combine_at(ufuncs.add, "bincount", totals, amounts, bins)
    return totals
