"""Taking and putting elements by position, and finding the nonzero ones."""

from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import (
    Axes,
    Out,
    along,
    deliver,
    normalize_axis,
    on_common_device,
)
from cxarray._core import asarray, iota, ndarray
from cxarray._indexing import Places, writing_to
from cxarray._positions import in_range, true_positions, unravel

__all__ = [
    "argwhere",
    "compress",
    "count_nonzero",
    "flatnonzero",
    "ix_",
    "nonzero",
    "put",
    "put_along_axis",
    "take",
    "take_along_axis",
]


def integer_array(values: ArrayLike, what: str, caller: str) -> ndarray:
    """Convert to integers. As in NumPy, only what has no dtype may be truncated."""
    array = asarray(values, None if hasattr(values, "dtype") else np.intp)
    if array.dtype.kind not in "biu":
        raise TypeError(
            f"{caller}: {what} must be integers, not {array.dtype}. Convert with "
            ".astype(int)."
        )
    return array.astype(np.intp) if array.dtype.kind == "b" else array


def _under_mode(index: ndarray, extent: int, mode: str | None, caller: str) -> ndarray:
    """Wrap or clip an index. With no element to reach, it is left to raise."""
    if mode not in ("raise", "wrap", "clip", None):
        raise ValueError(
            f"{caller}: mode must be 'raise', 'wrap' or 'clip', not {mode!r}."
        )
    if mode in ("raise", None) or extent == 0:
        return index
    index = index.astype(np.intp)
    return index % extent if mode == "wrap" else _core.clip(index, 0, extent - 1)


def find_outside(index: ndarray, start: int, stop: int) -> int | None:
    """Give an integer of the array that is not in the range, if any. It waits."""
    index = _core.whole_batch(index)
    if index.size == 0:
        return None
    extremes = index.min(), index.max()
    _core.eval(*extremes)
    return next((i for i in map(int, extremes) if not start <= i < stop), None)


def within(index: ndarray, extent: int, mode: str | None, caller: str) -> ndarray:
    """Wrap or clip an index, or wait for it and refuse a negative or large one."""
    index = _under_mode(index, extent, mode, caller)
    if mode in ("raise", None) or extent == 0:
        stray = find_outside(index, 0, extent)
        if stray is not None:
            raise ValueError(
                f"{caller}: index {stray} is out of bounds. It must be at least 0 and "
                f"less than {extent}."
            )
    return index.astype(np.intp, copy=False)


def slice_positions(key: slice, extent: int) -> ndarray:
    """Give the positions that a slice picks from an axis."""
    chosen = range(extent)[key]
    return chosen.start + iota(len(chosen)) * (chosen.step if len(chosen) > 1 else 0)


def cycled(values: ndarray, count: int) -> ndarray:
    """Give a vector of `count` elements, going round those of a non-empty array."""
    values = values.reshape(-1)
    if values.size == 1:
        return _core.broadcast_to(values, count)
    if values.size >= count:
        return values[:count]
    return _core.gather(values, [iota(count) % values.size], [0], "put", False)


def with_axis(
    a: ArrayLike, axis: SupportsIndex | None, caller: str
) -> tuple[ndarray, int]:
    """Give an array and an axis of it. None stands for the only one, once flattened."""
    x = asarray(a)
    if axis is None or x.ndim == 0:
        x = x.reshape(-1)
    return x, normalize_axis(0 if axis is None else axis, x.ndim, caller)


def places_along(
    x: ndarray, index: ndarray, axis: int, trusted: bool = False
) -> Places:
    """Give the places of `x[:, ..., :, index]`."""
    table = x.transpose(axis, *(other for other in range(x.ndim) if other != axis))
    return Places(table, [index], [axis], index.shape, axis, checked=not trusted)


def _take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None,
    out: Out,
    mode: str | None,
) -> ndarray:
    x, axis = with_axis(a, axis, "take")
    index = integer_array(indices, "indices", "take")
    index = _under_mode(index, x.shape[axis], mode, "take")
    trusted = mode in ("wrap", "clip") or 0 in x.shape[:axis]
    result = places_along(x, index, axis, trusted).gather("take")
    return deliver(result, out, "take", "same_kind")


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    mode: str | None = "raise",
) -> ndarray:
    """Pick elements along an axis. The result fuses into whatever reads it.

    Args:
        a: The source.
        indices: The positions, whose axes take the place of `axis`.
        axis: The default picks from the flattened array.
        out: Where to store the result.
        mode: What an index that is out of range does: "raise", "wrap" or "clip". With
            "clip", a negative one stands for the first element.

    Examples:
        >>> cx.take([[1, 2, 3], [4, 5, 6]], [2, 0], axis=1)
        array([[3, 1],
               [6, 4]])
    """
    is_plain = out is None and mode == "raise"
    if is_plain and (taken := _core.try_take(a, indices, axis)) is not None:
        return taken
    arguments = (a, indices, axis, out, mode)
    result: ndarray = _core.call_on_common_device(_take, arguments, {}, "take")
    return result


def _put_flat(x: ndarray, index: ndarray, values: ndarray, caller: str) -> None:
    if x.ndim == 1 or x.flags.c_contiguous:
        _core.scatter(x.reshape(-1), [index], [0], values, caller)
    else:
        indices = unravel(in_range(index, 0, x.size, caller), x.shape)
        _core.scatter(x, indices, range(x.ndim), values, caller, None, False)


@on_common_device
def put(a: ndarray, ind: ArrayLike, v: ArrayLike, mode: str | None = "raise") -> None:
    """Assign to elements by their flat positions. The last value for each one wins.

    Args:
        a: The destination.
        ind: The positions, counted in C order.
        v: The values, which repeat if there are too few.
        mode: As for `take`.

    Examples:
        >>> x = cx.zeros(5, dtype=int)
        >>> cx.put(x, [0, 2, -1], [7, 8])
        >>> x
        array([7, 0, 8, 0, 7])
    """
    with writing_to(a, "put") as x:
        index = integer_array(ind, "indices", "put")
        index = _under_mode(index, x.size, mode, "put")
        if x.size == 0 and index.size:
            raise IndexError("put: cannot replace elements of an empty array.")
        values = asarray(v, x.dtype)
        if values.size and index.size:
            values = cycled(values, index.size).reshape(index.shape)
            _put_flat(x, index, values, "put")


def _index_like(indices: ArrayLike, ndim: int, caller: str) -> ndarray:
    index = asarray(indices)
    if index.dtype.kind not in "iu":
        raise IndexError(
            f"{caller}: indices must be integers, not {index.dtype}. Convert with "
            ".astype(int)."
        )
    if index.ndim != ndim:
        raise ValueError(
            f"{caller}: indices must have {ndim} dimensions, as the array does (or one "
            f"if axis is None), not {index.ndim}."
        )
    return index


def _lines(x: ndarray, axis: int) -> ndarray:
    """Move an axis to the front, and leave one of length 1 in its place."""
    return x[None].swapaxes(0, axis + 1)


@on_common_device
def take_along_axis(
    arr: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None = -1
) -> ndarray:
    """Pick from each line along an axis by the matching line of `indices`.

    Args:
        arr: The source.
        indices: As many axes as `arr`, and broadcasting with it in all but `axis`.
        axis: None picks from the flattened array.

    Examples:
        >>> cx.take_along_axis([[10, 30], [60, 40]], [[1], [0]], axis=1)
        array([[30],
               [60]])
    """
    caller = "take_along_axis"
    x = asarray(arr).reshape(-1) if axis is None else asarray(arr)
    axis = normalize_axis(0 if axis is None else axis, x.ndim, caller)
    index = _index_like(indices, x.ndim, caller)
    return _core.gather(_lines(x, axis), [index], [axis], caller)


@on_common_device
def put_along_axis(
    arr: ndarray, indices: ArrayLike, values: ArrayLike, axis: SupportsIndex | None
) -> None:
    """Assign `values`, broadcast, to the elements that `take_along_axis` would pick.

    Examples:
        >>> x = cx.zeros((2, 2), dtype=int)
        >>> cx.put_along_axis(x, [[1], [0]], 9, axis=1)
        >>> x
        array([[0, 9],
               [9, 0]])
    """
    caller = "put_along_axis"
    with writing_to(arr, caller) as x:
        source = asarray(values, x.dtype)
        if axis is None:
            _put_flat(x, _index_like(indices, 1, caller), source, caller)
        else:
            axis = normalize_axis(axis, x.ndim, caller)
            index = _index_like(indices, x.ndim, caller)
            _core.scatter(_lines(x, axis), [index], [axis], source, caller)


def truth(a: ArrayLike) -> ndarray:
    """Convert to booleans, without a copy if they are that already."""
    return asarray(a).astype(bool, copy=False)


def flatnonzero(a: ArrayLike) -> ndarray:
    """Give the flat positions of the nonzero elements. It waits for their number.

    Examples:
        >>> cx.flatnonzero([[0, 3], [4, 0]])
        array([1, 2])
    """
    found = _core.try_nonzero(a, True)
    return true_positions(truth(a)) if found is None else found


def nonzero(a: ArrayLike) -> tuple[ndarray, ...]:
    """Give, for each axis, the indices of the nonzero elements in C order.

    It waits for their number, which is the shape of the results.

    Examples:
        >>> cx.nonzero([[0, 3], [4, 0]])
        (array([0, 1]), array([1, 0]))
    """
    if (found := _core.try_nonzero(a, False)) is not None:
        return found
    mask = truth(a)
    if mask.ndim == 0:
        raise ValueError("nonzero: a 0-d array has no indices. Use .reshape(1) first.")
    return tuple(unravel(true_positions(mask), mask.shape))


@on_common_device
def argwhere(a: ArrayLike) -> ndarray:
    """Give a row of indices for each nonzero element. It waits for their number.

    Examples:
        >>> cx.argwhere([[0, 3], [4, 0]])
        array([[0, 1],
               [1, 0]])
    """
    mask = truth(a)
    if mask.ndim == 0:
        return _core.empty((int(mask), 0), np.intp)
    return _core.concatenate([index[None] for index in nonzero(mask)]).T


def count_nonzero(
    a: ArrayLike, axis: Axes = None, *, keepdims: bool = False
) -> ndarray:
    """Count the nonzero elements along the given axes, or all of them. It is lazy.

    Examples:
        >>> cx.count_nonzero([[0, 3, 1], [4, 0, 0]], axis=1)
        array([2, 1])
    """
    is_plain = axis is None and not keepdims
    if is_plain and (total := _core.try_count_nonzero(a)) is not None:
        return total
    return truth(a).sum(axis, np.intp, keepdims=keepdims)


def _compress(
    condition: ArrayLike, a: ArrayLike, axis: SupportsIndex | None, out: Out
) -> ndarray:
    mask = truth(condition)
    if mask.ndim != 1:
        raise ValueError(
            f"compress: condition must be a 1-d array, not of shape {mask.shape}."
        )
    x, axis = with_axis(a, axis, "compress")
    index, fits = true_positions(mask), mask.size <= x.shape[axis]
    if not fits:
        _core.eval(index)  # So that a bad one raises here.
    result = places_along(x, index, axis, fits).gather("compress")
    return deliver(result, out, "compress", "same_kind")


def compress(
    condition: ArrayLike,
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
) -> ndarray:
    """Keep the slices along an axis for which a vector is true. It waits for that.

    Args:
        condition: If it is shorter than the axis, the rest counts as false.
        a: The source.
        axis: The default selects from the flattened array.
        out: Where to store the result.

    Examples:
        >>> cx.compress([False, True], [[1, 2], [3, 4]], axis=0)
        array([[3, 4]])
    """
    if out is None and (kept := _core.try_compress(a, condition, axis)) is not None:
        return kept
    arguments = (condition, a, axis, out)
    result: ndarray = _core.call_on_common_device(_compress, arguments, {}, "compress")
    return result


def compress_method(
    a: ndarray,
    /,
    condition: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
) -> ndarray:
    """Keep the slices along an axis for which a vector is true. See `cx.compress`."""
    return compress(condition, a, axis, out)


def put_method(
    a: ndarray, /, indices: ArrayLike, values: ArrayLike, mode: str | None = "raise"
) -> None:
    """Assign to elements by their flat positions. See `cx.put`."""
    put(a, indices, values, mode)


@on_common_device
def ix_(*args: ArrayLike) -> tuple[ndarray, ...]:
    """Shape vectors of indices or booleans so that they index their cross product.

    Examples:
        >>> cx.arange(9).reshape(3, 3)[cx.ix_([0, 2], [True, True, False])]
        array([[0, 1],
               [6, 7]])
    """
    mesh = []
    for axis, given in enumerate(args):
        vector = asarray(given)
        if vector.ndim != 1:
            raise ValueError(
                f"ix_: each index must be 1-dimensional, but number {axis} has shape "
                f"{vector.shape}."
            )
        if vector.size == 0 and not hasattr(given, "dtype"):
            vector = vector.astype(np.intp)
        if vector.dtype.kind == "b":
            vector = true_positions(vector)
        mesh.append(along(vector, axis, len(args)))
    return tuple(mesh)
