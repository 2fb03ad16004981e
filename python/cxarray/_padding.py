"""Padding.

The array is written into the middle of the result, and the margins are then filled in
place, an axis at a time. So each element is stored once, however many axes there are.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import (
    acyclic,
    along,
    as_extent,
    holds_arrays,
    normalize_axis,
    on_common_device,
)
from cxarray._core import asarray, iota, ndarray
from cxarray._manipulation import moveaxis, order_of
from cxarray._quantiles import median
from cxarray._ranges import linspace
from cxarray._statistics import mean

__all__ = ["pad"]

_Pair: TypeAlias = tuple[Any, Any]


class _Side(NamedTuple):
    """One end of an axis, in a view that starts with that axis and runs outwards.

    Attributes:
        lines: The array's own elements, and then the margin.
        extent: How many are its own.
    """

    lines: ndarray
    extent: int

    @property
    def inside(self) -> ndarray:
        return self.lines[: self.extent]

    @property
    def margin(self) -> ndarray:
        return self.lines[self.extent :]

    @property
    def edge(self) -> ndarray:
        return self.lines[self.extent - 1 : self.extent]

    def copy_from(self, positions: ndarray) -> None:
        """Fill the margin with the lines inside that are at these positions."""
        index = along(positions, 0, self.lines.ndim)
        self.margin[...] = _core.gather(self.inside, [index], [0], "pad", False)


def _constant(side: _Side, value: Any) -> None:
    side.margin[...] = value


def _edge(side: _Side, _: None) -> None:
    side.margin[...] = side.edge


def _linear_ramp(side: _Side, end: Any) -> None:
    count, dtype = len(side.margin), side.lines.dtype
    side.margin[::-1] = linspace(end, side.edge[0], count, False, dtype=dtype)


def _wrap(side: _Side, _: None) -> None:
    count = len(side.margin)
    if count <= side.extent:
        side.margin[...] = side.inside[:count]
    else:
        side.copy_from(iota(count) % side.extent)


def _mirror(skipped: int) -> Callable[[_Side, str], None]:
    """Make the mode that reflects about the edge element, or just beyond it."""

    def fill(side: _Side, kind: str) -> None:
        if side.extent == 1:
            return _edge(side, None)
        lines, done, period = side.lines, side.extent, side.extent - skipped
        # Each round reflects a whole number of periods, and doubles their number.
        while done < len(lines):
            count = min((done - skipped) // period * period, len(lines) - done)
            image = lines[: done - skipped][::-1][:count]
            if kind == "odd":
                image = 2 * lines[done - 1 : done] - image
            lines[done : done + count] = image
            done += count

    return fill


def _statistic(function: Callable[..., ndarray]) -> Callable[[_Side, Any], None]:
    """Make the mode that reduces the elements nearest to each end."""

    def fill(side: _Side, length: int | None) -> None:
        nearest = side.inside
        if length is not None:
            nearest = nearest[max(side.extent - length, 0) :]
        value = function(nearest, 0, keepdims=True)
        if side.lines.dtype.kind in "iu" and value.dtype.kind == "f":
            value = ufuncs.rint(value)
        side.margin[...] = value

    return fill


# For each mode: how it fills a side, its keyword, and the default of that.
_MODES: dict[str, tuple[Callable[[_Side, Any], None], str | None, Any]] = {
    "constant": (_constant, "constant_values", 0),
    "edge": (_edge, None, None),
    "empty": (_constant, None, 0),
    "linear_ramp": (_linear_ramp, "end_values", 0),
    "maximum": (_statistic(ndarray.max), "stat_length", None),
    "mean": (_statistic(mean), "stat_length", None),
    "median": (_statistic(median), "stat_length", None),
    "minimum": (_statistic(ndarray.min), "stat_length", None),
    "reflect": (_mirror(1), "reflect_type", "even"),
    "symmetric": (_mirror(0), "reflect_type", "even"),
    "wrap": (_wrap, None, None),
}


def _pairs(value: Any, ndim: int, name: str) -> list[_Pair]:
    """Give a value for each end of each axis. Those that are cxarrays stay lazy."""
    table = asarray(value) if holds_arrays(value) else np.asarray(value)
    if table.size == 1 or (table.size == 2 and table.shape != (2, 1)):
        ends = table.reshape(-1)
        return [(ends[0], ends[-1])] * ndim
    if table.shape not in ((ndim, 2), (ndim, 1)):
        raise ValueError(
            f"pad: {name} has shape {table.shape}. Give one value, one pair, or a pair "
            f"for each of the {ndim} axes."
        )
    rows = table if isinstance(table, ndarray) else table.tolist()
    return [(row[0], row[-1]) for row in rows]


def _widths(pad_width: Any, ndim: int) -> list[_Pair]:
    if type(pad_width) is int and 0 <= pad_width <= sys.maxsize:
        return [(pad_width, pad_width)] * ndim
    if isinstance(pad_width, dict):
        by_axis = [(0, 0)] * ndim
        for axis, width in pad_width.items():
            by_axis[normalize_axis(axis, ndim, "pad")] = _widths(width, 1)[0]
        return by_axis
    table = np.array(acyclic(pad_width))
    if table.dtype.kind not in "iu":
        raise TypeError(f"pad: pad_width must be of integral type, not {table.dtype}.")
    return _lengths(table, ndim, "pad_width")


def _lengths(table: np.ndarray[Any, Any], ndim: int, name: str) -> list[_Pair]:
    caller = f"pad: {name}"
    pairs = _pairs(table, ndim, name)
    return [(as_extent(low, caller), as_extent(high, caller)) for low, high in pairs]


def _settings(mode: str, keywords: dict[str, Any], ndim: int) -> list[_Pair]:
    """Check a mode, and give the value of its keyword for each end of each axis."""
    if mode not in _MODES:
        raise ValueError(
            f"pad: mode {mode!r} is not supported. Give a function or one of "
            f"{', '.join(_MODES)}."
        )
    _, name, default = _MODES[mode]
    if unknown := sorted(keywords.keys() - {name}):
        raise ValueError(
            f"pad: unsupported keyword arguments for mode {mode!r}: {unknown}. It "
            f"takes {name or 'none'}."
        )
    value = keywords.get(name or "", default)
    if name == "reflect_type" and value not in ("even", "odd"):
        raise ValueError(f"pad: reflect_type must be 'even' or 'odd', not {value!r}.")
    if name in (None, "reflect_type") or (name == "stat_length" and value is None):
        return [(value, value)] * ndim
    if name != "stat_length":
        return _pairs(value, ndim, str(name))
    lengths = _lengths(np.round(np.array(value)).astype(np.intp), ndim, name)
    if mode in ("maximum", "minimum") and any(0 in pair for pair in lengths):
        raise ValueError(f"pad: a stat_length of 0 yields no {mode}. Give at least 1.")
    return lengths


def _framed(x: ndarray, widths: list[_Pair], zeroed: bool) -> tuple[ndarray, Any]:
    """Give the result with only its middle written, and the key of that middle."""
    axes = list(zip(x.shape, widths, strict=True))
    shape = [before + extent + after for extent, (before, after) in axes]
    middle = tuple(slice(before, before + extent) for extent, (before, _) in axes)
    order = order_of(x)
    if zeroed:
        result = _core.full(shape, 0, x.dtype, order, device=x.device)
    else:
        result = _core.empty(shape, x.dtype, order, device=x.device)
    result[middle] = x
    return result, middle


@on_common_device
def pad(
    array: ArrayLike,
    pad_width: Any,
    mode: str | Callable[..., object] = "constant",
    **kwargs: Any,
) -> ndarray:
    """Add margins around an array. A corner is filled from the earlier axes' margins.

    Args:
        array: The array.
        pad_width: One width, one pair (before, after), a pair for each axis, or a dict
            from axes to widths or pairs.
        mode: What the margins hold: a "constant", the "edge" value, a "linear_ramp"
            from it, the "maximum", "minimum", "mean" or "median" of each line, its
            mirror image without ("reflect") or with ("symmetric") the edge, its other
            end ("wrap"), or anything ("empty"). A function is called as
            `mode(line, (before, after), axis, kwargs)` to fill in each line.
        **kwargs: `constant_values`, `end_values` for a ramp, or `stat_length` for how
            many elements a statistic takes, each given as `pad_width` is. Or
            `reflect_type="odd"`, which also reflects the values about the edge value.

    Examples:
        >>> cx.pad([1, 2, 3], (1, 2))
        array([0, 1, 2, 3, 0, 0])
        >>> cx.pad([1, 2, 3], 2, "reflect")
        array([3, 2, 1, 2, 3, 2, 1])
    """
    x = asarray(array)
    widths = _widths(pad_width, x.ndim)
    if callable(mode):
        result, _ = _framed(x, widths, zeroed=True)
        for axis, pair in enumerate(widths):
            lines = moveaxis(result, axis, -1)
            for index in np.ndindex(lines.shape[:-1]):
                mode(lines[(*index, ...)], pair, axis, kwargs)
        return result

    settings, (fill, *_) = _settings(mode, kwargs, x.ndim), _MODES[mode]
    result, middle = _framed(x, widths, zeroed=False)
    for axis, extent in enumerate(x.shape):
        before, after = widths[axis]
        if extent == 0 and before + after and fill is not _constant:
            raise ValueError(
                f"pad: can't extend empty axis {axis} in mode {mode!r}. Use 'constant' "
                "or 'empty'."
            )
        lines = result[(..., *middle[axis + 1 :])].swapaxes(0, axis)
        outwards = lines[: before + extent][::-1], lines[before:]
        for view, setting in zip(outwards, settings[axis], strict=True):
            side = _Side(view, extent)
            if side.margin.size:
                fill(side, setting)
    return result
