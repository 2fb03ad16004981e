"""Evenly spaced values and grids. All come from `iota`, so they fuse into uses."""

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import (
    along,
    any_in_batch,
    as_extent,
    as_integers,
    is_weak,
    on_common_device,
)
from cxarray._core import asarray, iota, ndarray, where
from cxarray._creation import device_like
from cxarray._dtypes import as_dtype, kind_of, machine_dtype, part_dtype, result_type
from cxarray._manipulation import (
    broadcast_arrays,
    broadcast_shapes,
    expand_dims,
    moveaxis,
)
from cxarray._promotion import rules_of

__all__ = ["arange", "geomspace", "indices", "linspace", "logspace", "meshgrid"]

_INT64, _FLOAT64 = np.dtype(np.int64), np.dtype(np.float64)
# Below this, Python's ints and floats do arithmetic together as NumPy's do.
_EXACT_LIMIT = 2**52


def _are_modest(*numbers: Any) -> bool:
    """Tell whether all are Python ints or floats within `_EXACT_LIMIT`."""
    for number in numbers:
        if type(number) not in (int, float) or not abs(number) < _EXACT_LIMIT:
            return False
    return True


def _host_number(x: Any) -> Any:
    """Read a bound of `arange`, on which the shape of its result depends."""
    if isinstance(x, ndarray | np.ndarray):
        if x.ndim:
            raise TypeError(
                f"arange: expected a scalar, not an array of shape {x.shape}."
            )
        return np.array(x)[()]
    if isinstance(x, list | tuple):
        raise TypeError(f"arange: expected a scalar, not a {type(x).__name__}.")
    return x


def _count_steps(start: Any, stop: Any, step: Any, dtype: np.dtype[Any]) -> int:
    """Count the values of `arange`. A complex range ends when either part does."""
    if step == 0:
        raise ZeroDivisionError("arange: the step must not be zero.")
    span = stop - start
    ratio = span / step
    if ratio == 0 and span != 0:  # The division underflowed.
        return int(math.copysign(1, ratio.real) > 0)
    is_complex = dtype.kind == "c" and isinstance(ratio, complex)
    parts = (ratio.real, ratio.imag) if is_complex else (float(ratio),)
    if not all(abs(part) <= sys.maxsize for part in parts):
        raise ValueError(
            f"arange: cannot compute the length from {start} to {stop} in steps of "
            f"{step}. It must be finite and fit in 64 bits."
        )
    return max(0, min(math.ceil(part) for part in parts))


def _rounds_every_sum(x: ndarray) -> bool:
    """Tell whether `x` computes in double-single, where even adding zero can round."""
    return _core.effective_device(x) == "gpu" and x.dtype in (float, complex)


def _progression(index: ndarray, head: list[Any], dtype: np.dtype[Any]) -> ndarray:
    """Continue the first two values of a range, with NumPy's roundings."""
    working = machine_dtype(dtype)
    first, second = (working.type(value) for value in head)
    difference = second - first
    values = index.astype(working)
    if difference != 1:
        values = values * difference
    if first != 0 or difference.real < 0:  # Adding zero turns -0.0 into 0.0.
        values = values + first
    for position, value in enumerate((first, second)):
        computed = first + working.type(position) * difference
        if computed.tobytes() != value.tobytes() or _rounds_every_sum(values):
            values = where(index == position, value, values)
    return values.astype(dtype, copy=False)


def _plain_range(
    start: float, stop: float, step: float, dtype: DTypeLike | None, device: str | None
) -> ndarray | None:
    """Give a range of modest numbers by Python's arithmetic, unless it needs care."""
    is_whole = type(start + stop + step) is int
    own = _INT64 if is_whole else _FLOAT64
    wanted = own if dtype is None else _core.supported_dtype(dtype, "arange")
    ratio = (stop - start) / step if step else 0
    if not 2 < ratio < _EXACT_LIMIT or (wanted is not own and wanted is not _FLOAT64):
        return None
    values, second = iota(math.ceil(ratio), device), start + step
    difference = second - start
    if wanted is _FLOAT64:
        values = values.astype(wanted)
        is_exact = start + difference == second and (
            start or math.copysign(1, start) > 0
        )
        if not is_exact or _rounds_every_sum(values):
            return None
    if difference != 1:
        values = values * difference
    return values + start if start or difference < 0 else values


@on_common_device
def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
    like: object = None,
) -> ndarray:
    """Count from `start` up to, but not including, `stop`.

    Args:
        start: The first value. Given alone, it is `stop`, and the count starts at 0.
        stop: The bound.
        step: The spacing. For one that is not an integer, `linspace` is safer.
        dtype: The default is int64, float64 or complex128, to suit the arguments.
        device: Where operations on the result run.
        like: An array, whose device is the default.

    Examples:
        >>> cx.arange(4)
        array([0, 1, 2, 3])
        >>> cx.arange(1, 0, -0.25)
        array([1.  , 0.75, 0.5 , 0.25])
    """
    device = device_like(like, "arange", device)
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange: a stop value is required.")
    start, step = 0 if start is None else start, 1 if step is None else step
    if _are_modest(start, stop, step):
        values = _plain_range(start, stop, step, dtype, device)
        if values is not None:
            return values
    start, stop, step = map(_host_number, (start, stop, step))
    if dtype is None:
        dtype = np.result_type(np.intp, *map(np.asarray, (start, stop, step)))
    dtype = _core.supported_dtype(dtype, "arange")
    if rules_of(dtype):  # It has no scalar type to count in.
        count = _count_steps(start, stop, step, machine_dtype(dtype))
        first, stride = (asarray(x, dtype, device=device) for x in (start, step))
        return first + iota(count, device=device).astype(dtype) * stride

    with np.errstate(all="ignore"):
        count = _count_steps(start, stop, step, dtype)
        # A value that the range never reaches need not fit the dtype.
        head = [dtype.type(value) for value in (start, start + step)[:count]]
        if count <= 2:
            return _core.array(head, dtype, device=device)
        if dtype.kind == "b":
            raise TypeError(f"arange: a bool range has at most 2 values, not {count}.")
        return _progression(iota(count, device=device), head, dtype)


def _from_first(offset: ndarray, first: ndarray, index: ndarray) -> ndarray:
    """Add offsets that begin at zero, so that the values begin at exactly `first`."""
    values = offset + first
    if not _rounds_every_sum(values):
        return values
    # As in NumPy, -0.0 becomes 0.0, and an infinite span gives NaN.
    return where((index == 0) & (offset == 0) & (first != 0), first, values)


def _plain_space(
    start: Any, stop: Any, count: int, intervals: int, device: str | None
) -> tuple[ndarray, ndarray] | None:
    """Do as `_interpolate`, with the step worked out here, unless that needs care."""
    first, last = float(start), float(stop)
    step, index = (last - first) / intervals, iota(count, device)
    position = index.astype(_FLOAT64)
    if abs(step) < sys.float_info.min or _rounds_every_sum(position):
        return None
    values = position * step + first
    if intervals < count and (intervals * step + first != last or last == 0):
        values = where(index == intervals, last, values)
    return values, _core.to_scalar(asarray(step, device=device))


def _interpolate(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex,
    endpoint: bool,
    device: str | None,
    caller: str,
) -> tuple[ndarray, ndarray | float]:
    """Give the values of `linspace` along a new first axis, and the step."""
    count = operator.index(num)
    if count < 0:
        raise ValueError(f"{caller}: the number of samples, {count}, is negative.")
    intervals = count - 1 if endpoint else count
    if intervals > 0 and _are_modest(start, stop):
        plain = _plain_space(start, stop, count, intervals, device)
        if plain is not None:
            return plain
    may_be_pending = isinstance(start, ndarray) or isinstance(stop, ndarray)
    ends = [end if is_weak(end) else asarray(end) for end in (start, stop)]
    dtype = result_type(*ends, 1.0)
    first, last = (asarray(end, dtype, device=device) for end in ends)

    span = last - first
    index = along(iota(count, device=device), 0, span.ndim + 1)
    position = index.astype(dtype)
    if intervals <= 0:
        return _from_first(position * span, first, index), math.nan

    if dtype.kind == "c":  # NumPy's complex division rounds this way.
        step = span * (1 / part_dtype(dtype).type(intervals))
    else:
        step = span / intervals
    # A step can underflow to zero although the span does not.
    vanishes = (step == 0).any()
    if may_be_pending or vanishes:
        offset = where(vanishes, position / intervals * span, position * step)
    else:
        offset = position * step
    values = _from_first(offset, first, index)
    return where(index == intervals, last, values) if endpoint else values, step


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: str | None = None,
) -> ndarray: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: str | None = None,
) -> Any: ...
@on_common_device
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: str | None = None,
) -> ndarray | tuple[ndarray, ndarray | float]:
    """Give `num` evenly spaced values from `start` to `stop`.

    Args:
        start: The first value, or an array of them.
        stop: The last value, or an array that broadcasts with `start`.
        num: How many values to give.
        endpoint: Whether `stop` is the last value, or one step past it.
        retstep: Whether to return the pair (values, step).
        dtype: The values are converted to it at the end. Integers round down.
        axis: Where the new axis goes, if the ends are arrays.
        device: Where operations on the result run.

    Examples:
        >>> cx.linspace(0, 1, 5)
        array([0.  , 0.25, 0.5 , 0.75, 1.  ])
        >>> cx.linspace(0, [3, 6], 3, endpoint=False, axis=1).tolist()
        [[0.0, 1.0, 2.0], [0.0, 2.0, 4.0]]
    """
    values, step = _interpolate(start, stop, num, endpoint, device, "linspace")
    if axis != 0:
        values = moveaxis(values, 0, axis)
    if dtype is not None:
        if kind_of(dtype) in "iu":
            values = ufuncs.floor(values)
        values = values.astype(dtype, copy=False)
    return (values, step) if retstep else values


@on_common_device
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: str | None = None,
) -> ndarray:
    """Raise `base` to the values of `linspace`. An array base broadcasts with the ends.

    Examples:
        >>> cx.logspace(0, 3, 4, base=2)
        array([1., 2., 4., 8.])
    """
    if asarray(base).ndim:
        ndim = max(asarray(x).ndim for x in (start, stop, base))
        start, stop, base = (_core.array(x, ndmin=ndim) for x in (start, stop, base))
        base = expand_dims(base, axis)
    exponents = linspace(start, stop, num, endpoint, axis=axis, device=device)
    values: ndarray = ufuncs.power(base, exponents)
    return values if dtype is None else values.astype(dtype, copy=False)


@on_common_device
def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: str | None = None,
) -> ndarray:
    """Give a geometric progression with exact ends. The arguments are `linspace`'s.

    The ends are evaluated at the call, since a zero among them raises ValueError.

    Examples:
        >>> cx.geomspace(-1, -1000, 4).round(9).tolist()
        [-1.0, -10.0, -100.0, -1000.0]
    """
    ends = [asarray(end, device=device) for end in (start, stop)]
    if any(any_in_batch(end == 0) for end in ends):
        raise ValueError("geomspace: a geometric sequence cannot include zero.")
    working = result_type(
        *ends,
        machine_dtype(dtype) if rules_of(as_dtype(dtype)) else as_dtype(dtype),
        1.0,
    )
    first, last = (end.astype(working) for end in ends)

    # Starting on the positive real axis keeps the path clear of the branch cut.
    direction = ufuncs.sign(first)
    logarithms = ufuncs.log10(first / direction), ufuncs.log10(last / direction)
    exponents, _ = _interpolate(*logarithms, num, endpoint, device, "geomspace")
    values = ufuncs.power(10.0, exponents) * direction
    index = along(iota(num), 0, values.ndim)
    if endpoint:
        values = where(index == len(values) - 1, last, values)
    values = moveaxis(where(index == 0, first, values), 0, axis)
    return values.astype(working if dtype is None else dtype, copy=False)


@on_common_device
def stacked_grid(lines: Sequence[ndarray]) -> ndarray:
    """Broadcast and stack by choosing, which unlike a join fuses into its readers."""
    shape = (len(lines), *broadcast_shapes(*(line.shape for line in lines)))
    which, grid = along(iota(len(lines)), 0, len(shape)), lines[0]
    for axis in range(1, len(lines)):
        grid = where(which == axis, lines[axis], grid)
    return _core.full(shape, grid)


def indices(
    dimensions: Sequence[SupportsIndex],
    dtype: DTypeLike | None = int,
    sparse: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """Give the index along each axis of every element of a grid.

    Returns:
        An array of shape `(len(dimensions), *dimensions)`, or with `sparse` a tuple of
        arrays that broadcast to the grid.

    Examples:
        >>> cx.indices((2, 2)).tolist()
        [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    shape = tuple(
        as_extent(extent, "indices") for extent in as_integers(iter(dimensions))
    )
    dtype = _core.supported_dtype(as_dtype(dtype), "indices")
    lines = tuple(
        along(arange(extent, dtype=dtype, device=device), axis, len(shape))
        for axis, extent in enumerate(shape)
    )
    if sparse:
        return lines
    if not shape:
        return _core.empty(0, dtype, device=device)
    return stacked_grid(lines)


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """Spread coordinate vectors over the grid that they span.

    The copies are lazy, so a grid that only feeds arithmetic takes no memory.

    Args:
        *xi: The coordinates along each axis.
        copy: Whether to give new arrays. Views that repeat elements are read-only.
        sparse: Whether to leave the other axes of each result at length 1.
        indexing: "ij" keeps the axes in order, and "xy" swaps the first two.

    Examples:
        >>> x, y = cx.meshgrid([1, 2, 3], [10, 20])
        >>> (x + y).tolist()
        [[11, 12, 13], [21, 22, 23]]
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}.")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = [along(asarray(x), i, len(xi)) for x, i in zip(xi, axes, strict=True)]
    if not sparse:
        grids = list(broadcast_arrays(*grids))
    return tuple(grid.copy() if copy else grid for grid in grids)
