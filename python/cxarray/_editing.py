"""Inserting and deleting elements."""

import math
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._assembly import concatenate, tile
from cxarray._conventions import (
    Integers,
    along,
    as_extent,
    as_integers,
    normalize_axes,
    on_common_device,
)
from cxarray._core import asarray, iota, ndarray, where
from cxarray._manipulation import moveaxis, order_of, part_along
from cxarray._positions import spread, true_positions
from cxarray._selection import (
    find_outside,
    places_along,
    slice_positions,
    truth,
    with_axis,
)
from cxarray._sorting import pick

__all__ = ["append", "delete", "insert", "resize", "trim_zeros"]


@on_common_device
def append(
    arr: ArrayLike, values: ArrayLike, axis: SupportsIndex | None = None
) -> ndarray:
    """Join `values` to the end of an axis. By default both are flattened first.

    Examples:
        >>> cx.append([[1, 2]], 3)
        array([1, 2, 3])
    """
    return concatenate([asarray(arr), asarray(values)], axis)


def _positions(obj: Any, extent: int, caller: str) -> ndarray:
    """Convert a slice, integers or a mask to an array."""
    if isinstance(obj, slice):
        return slice_positions(obj, extent)
    index = asarray(obj)
    if index.size == 0 and not hasattr(obj, "dtype"):
        return index.astype(np.intp)
    if index.dtype.kind not in "biu":
        raise IndexError(
            f"{caller}: positions must be integers or booleans, not {index.dtype}. "
            "Convert with .astype(int)."
        )
    return index


def _from_the_front(index: ndarray, extent: int, stop: int, caller: str) -> ndarray:
    """Check positions, which may be negative but must be less than `stop`."""
    stray = find_outside(index, -extent, stop)
    if stray is not None:
        raise IndexError(
            f"{caller}: index {stray} is out of bounds for an axis of size {extent}."
        )
    index = index.astype(np.intp)
    return where(index < 0, index + extent, index)


@on_common_device
def delete(
    arr: ArrayLike, obj: slice | ArrayLike, axis: SupportsIndex | None = None
) -> ndarray:
    """Copy an array without some positions of an axis.

    Args:
        arr: The array.
        obj: A slice, integers, or a mask as long as the axis. It waits for an array.
        axis: The default deletes from the flattened array.

    Examples:
        >>> cx.delete([[1, 2, 3], [4, 5, 6]], 1, axis=1).tolist()
        [[1, 3], [4, 6]]
    """
    x, axis = with_axis(arr, axis, "delete")
    extent = x.shape[axis]
    if type(obj) is int and -extent <= obj < extent:
        obj = slice(obj, obj + 1 or None)

    if isinstance(obj, slice):
        gone = range(extent)[obj]
        gone = gone[::-1] if gone.step < 0 else gone
        if len(gone) <= 1 or gone.step == 1:
            start = gone[0] if gone else 0
            parts = (
                part_along(x, axis, 0, start),
                part_along(x, axis, start + len(gone), None),
            )
            return asarray(_core.concatenate(parts, axis), order=order_of(x))
        kept = iota(extent - len(gone))
        kept += _core.clip((kept - gone.start) // (gone.step - 1) + 1, 0, len(gone))
    else:
        index = mask = _positions(obj, extent, "delete")
        if index.dtype.kind != "b":
            mask = _core.full(extent, False)
            mask[_from_the_front(index, extent, extent, "delete")] = True
        elif mask.shape != (extent,):
            raise ValueError(
                f"delete: a mask must have shape {(extent,)}, to match the axis, not "
                f"{mask.shape}."
            )
        kept = true_positions(~mask)
    result = places_along(x, kept, axis, trusted=True).gather("delete")
    return asarray(result, order=order_of(x))


def _insert_at(x: ndarray, axis: int, place: int, values: ndarray) -> ndarray:
    shape = (*x.shape[:axis], values.shape[axis], *x.shape[axis + 1 :])
    middle = _core.full(shape, values, caller="insert")
    parts = part_along(x, axis, 0, place), middle, part_along(x, axis, place, None)
    return asarray(_core.concatenate(parts, axis), order=order_of(x))


@on_common_device
def insert(
    arr: ArrayLike,
    obj: slice | ArrayLike,
    values: ArrayLike,
    axis: SupportsIndex | None = None,
) -> ndarray:
    """Copy an array with values put in before some positions of an axis.

    Args:
        arr: The array.
        obj: The positions, as a slice, integers or a mask. It waits for an array.
        values: One slice across the axis for each position. A single position takes
            any number, and if it is a scalar they lie along the first axis of `values`.
        axis: The default inserts into the flattened array.

    Examples:
        >>> cx.insert([1, 2, 3], [1, 3], [8, 9])
        array([1, 8, 2, 3, 9])
        >>> cx.insert([[1, 2], [3, 4]], 1, [8, 9], axis=1).tolist()
        [[1, 8, 2], [3, 9, 4]]
    """
    x, axis = with_axis(arr, axis, "insert")
    extent = x.shape[axis]
    index = _positions(obj, extent, "insert")
    is_mask = index.dtype.kind == "b"
    if index.ndim > 1 or (is_mask and index.ndim == 0):
        raise ValueError(
            "insert: obj must be an integer, a slice or a vector, not an array of "
            f"{index.dtype} with shape {index.shape}."
        )
    if is_mask:
        index = true_positions(index)
    index = _from_the_front(index, extent, extent + 1, "insert")
    new = _core.array(values, x.dtype, copy=None, ndmin=x.ndim)
    if index.size == 1:
        if index.ndim == 0:
            new = moveaxis(new, 0, axis)
        return _insert_at(x, axis, index.item(), new)

    # Each element moves up by the number of new ones that go before it.
    order = _core.argsort(index, 0)
    ordered, places = pick(index, order), _core.empty(index.size, np.intp)
    places[order] = ordered + iota(index.size)
    moved = iota(extent) + spread(iota(index.size) + 1, ordered, extent, "insert")
    shape = (*x.shape[:axis], extent + index.size, *x.shape[axis + 1 :])
    result = _core.empty(shape, x.dtype, order_of(x))
    places_along(result, moved, axis, trusted=True).scatter(x, "insert")
    places_along(result, places, axis, trusted=True).scatter(new, "insert")
    return result


@on_common_device
def resize(a: ArrayLike, new_shape: Integers) -> ndarray:
    """Fill a new shape with the elements in C order, going round them as needed.

    Examples:
        >>> cx.resize([1, 2, 3], (2, 2)).tolist()
        [[1, 2], [3, 1]]
    """
    x = asarray(a).reshape(-1)
    shape = [as_extent(extent, "resize") for extent in as_integers(new_shape)]
    if x.size == 0:
        return _core.full(shape, 0, x.dtype, caller="resize")
    count = math.prod(shape)
    return tile(x, -(-count // x.size))[:count].reshape(shape)


def resize_method(self: ndarray, /, *new_shape: Any, refcheck: bool = True) -> None:
    """Raise ValueError, unless the shape is the present one. See `cx.resize`."""
    given = new_shape[0] if len(new_shape) == 1 else new_shape or None
    if given is not None and as_integers(given) != self.shape:
        raise ValueError(
            f"resize: an array of shape {self.shape} cannot take the shape {given} in "
            "place. Assign the result of x.reshape, cx.pad (which adds zeros) or "
            "cx.resize (which repeats the elements)."
        )


def _nonzero_span(mask: ndarray, axis: int) -> ndarray:
    """Give the start and stop, along an axis, of the part that has true elements."""
    extent = mask.shape[axis]
    index = along(iota(extent), axis, mask.ndim)
    first = where(mask, index, extent).min(initial=extent)
    return asarray([first, where(mask, index + 1, 0).max(initial=0)])


@on_common_device
def trim_zeros(filt: Any, trim: str = "fb", axis: Integers | None = None) -> Any:
    """Slice away the ends that hold only zeros. It waits to learn where they are.

    Args:
        filt: An array, which gives a view, or a flat list or tuple, which gives one.
        trim: "f" for the front, "b" for the back, or "fb" for both.
        axis: The axes to trim. The default is all of them.

    Examples:
        >>> cx.trim_zeros(cx.asarray([0, 1, 0, 2, 0]))
        array([1, 0, 2])
    """
    sides = trim.lower()
    if sides not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim_zeros: trim must be 'f', 'b' or 'fb', not {trim!r}.")
    x = asarray(filt)
    source = x if isinstance(filt, np.ndarray) or x.ndim > 1 else filt
    axes = normalize_axes(axis, x.ndim, "trim_zeros")
    if not axes:
        return source
    key, mask = [slice(None)] * x.ndim, truth(x)
    spans = asarray([_nonzero_span(mask, i) for i in axes]).tolist()
    for i, (start, stop) in zip(axes, spans, strict=True):
        keeps_back = stop and "b" not in sides
        key[i] = slice(start if "f" in sides else 0, None if keeps_back else stop)
    return source[key[0] if x.ndim == 1 else tuple(key)]
