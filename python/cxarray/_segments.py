"""`ufunc.reduceat`: reductions of the segments of an axis, by scans that restart."""

from types import EllipsisType
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._conventions import Out, along, deliver, normalize_axis, on_common_device
from cxarray._core import asarray, iota, ndarray, where
from cxarray._dtypes import compute_dtype
from cxarray._positions import spread
from cxarray._promotion import rules_of
from cxarray._scans import loop_dtype, single_out
from cxarray._selection import find_outside, integer_array
from cxarray._sorting import pick

# A scan adds in sequence. Adding at most this many at a time keeps the error of a long
# sum logarithmic in its length.
_BLOCK = 32


def _rows(x: ndarray, positions: ndarray) -> ndarray:
    return pick(x, along(positions, 0, x.ndim))


def _starts(lengths: ndarray) -> ndarray:
    return _core.scan("add", lengths, 0) - lengths


def _members(lengths: ndarray, total: int) -> tuple[ndarray, ndarray]:
    """Give the run that each of `total` elements is in, and its rank in that run."""
    starts = _starts(lengths)
    run = spread(iota(lengths.size), starts, total, "reduceat")
    return run, iota(total) - pick(starts, run)


def _reduce_runs(name: str, x: ndarray, lengths: ndarray) -> ndarray:
    """Reduce the runs, none of them empty, into which the first axis is divided."""
    starts = _starts(lengths)
    run = spread(iota(lengths.size), starts, len(x), "reduceat")
    totals = _core.scan(name, x, 0, _core.broadcast_to(along(run, 0, x.ndim), x.shape))
    return _rows(totals, starts + lengths - 1)


def _sum_blocks(x: ndarray, lengths: ndarray) -> tuple[ndarray, ndarray]:
    """Replace long runs by shorter ones that have the same sums."""
    while int(lengths.max()) > _BLOCK:
        counts = (lengths - 1) // _BLOCK + 1
        run, rank = _members(counts, int(counts.sum()))
        blocks = _core.clip(pick(lengths, run) - rank * _BLOCK, 0, _BLOCK)
        x, lengths = _reduce_runs("add", x, blocks), counts
    return x, lengths


def _reduce_segments(ufunc: _core.ufunc, x: ndarray, starts: ndarray) -> ndarray:
    stops = _core.concatenate([starts[1:], [len(x)]])
    lengths = where(stops > starts, stops - starts, 1)
    name, loop = ufunc.__name__, x.dtype
    # These have checks or arithmetic that a scan in the compute dtype would pass over.
    if rules_of(loop) or name in ("nextafter", "power"):
        segments = zip(starts.tolist(), lengths.tolist(), strict=True)
        return asarray([ufunc.reduce(x[i : i + n], 0, loop) for i, n in segments])

    x = x.astype(compute_dtype(loop), copy=False)
    if (stops > starts).all():
        x = x[int(starts[0]) :]
    else:
        run, rank = _members(lengths, int(lengths.sum()))
        x = _rows(x, pick(starts, run) + rank)
    if name == "add" and x.dtype.kind in "fc":
        x, lengths = _sum_blocks(x, lengths)
    return _reduce_runs(name, x, lengths).astype(loop, copy=False)


@on_common_device
def reduceat(
    ufunc: _core.ufunc,
    array: ArrayLike,
    /,
    indices: ArrayLike,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: Out | tuple[Out] | EllipsisType = None,
) -> ndarray:
    """Reduce from each index up to the next, or to the end. This is `ufunc.reduceat`.

    An index that is not less than the next gives just its own element. The call waits
    for the indices, but not for the array.
    """
    caller = f"{ufunc.__name__}.reduceat"
    if ufunc.signature is not None:
        raise RuntimeError(f"{caller}: a ufunc with a signature cannot reduce.")
    if (ufunc.nin, ufunc.nout) != (2, 1):
        raise ValueError(f"{caller}: only binary functions with one result can reduce.")
    out = single_out(out, caller)
    x, starts = asarray(array), integer_array(indices, "indices", caller)
    if x.ndim == 0:
        raise TypeError(f"{caller}: cannot reduce a scalar. Give it an axis.")
    if starts.ndim != 1:
        raise ValueError(f"{caller}: indices must be 1-d, not of shape {starts.shape}.")
    axis = normalize_axis(axis, x.ndim, caller)
    stray = find_outside(starts, 0, x.shape[axis])
    if stray is not None:
        raise IndexError(
            f"{caller}: index {stray} is out of bounds. It must be at least 0 and less "
            f"than {x.shape[axis]}."
        )
    loop = loop_dtype(ufunc, x, dtype, out, caller)
    x = x.astype(loop, copy=False).swapaxes(0, axis)
    if starts.size and x.size:
        result = _reduce_segments(ufunc, x, starts.astype(np.intp))
    else:
        result = _core.empty((starts.size, *x.shape[1:]), x.dtype)
    return deliver(result.swapaxes(0, axis), out, caller)
