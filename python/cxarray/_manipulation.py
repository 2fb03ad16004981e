"""Shapes and views. What these return aliases its argument wherever NumPy's does."""

import math
import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy.exceptions import AxisError
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import (
    Axes,
    Integers,
    as_integers,
    normalize_axes,
    normalize_axis,
)
from cxarray._core import asarray, ndarray

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "matrix_transpose",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "reshape",
    "rollaxis",
    "rot90",
    "shape",
    "size",
    "squeeze",
    "swapaxes",
    "transpose",
    "unstack",
]

_SCALARS = (_core.scalar, np.generic)


def _scalar_like(a: ArrayLike, view: ndarray) -> ndarray:
    """Keep a scalar a scalar, if its view has no axes either."""
    return _core.to_scalar(view) if isinstance(a, _SCALARS) else view


def shape(a: ArrayLike) -> tuple[int, ...]:
    """Give the length of each axis.

    Examples:
        >>> cx.shape([[1, 2, 3]])
        (1, 3)
    """
    return a.shape if isinstance(a, np.ndarray) else asarray(a).shape


def ndim(a: ArrayLike) -> int:
    """Count the axes.

    Examples:
        >>> cx.ndim(1.5)
        0
    """
    return len(shape(a))


def size(a: ArrayLike, axis: Axes = None) -> int:
    """Count the elements, in all or along some axes.

    Examples:
        >>> cx.size(cx.zeros((2, 3, 4)), axis=(0, 2))
        8
    """
    extents = shape(a)
    return math.prod(extents[i] for i in normalize_axes(axis, len(extents), "size"))


def reshape(
    a: ArrayLike,
    /,
    shape: Integers,
    order: str | None = "C",
    *,
    copy: bool | None = None,
) -> ndarray:
    """Give the same elements another shape.

    Args:
        a: The array.
        shape: The new shape. One length may be -1, to be inferred.
        order: The order in which to read and place elements: "C", "F" or "A".
        copy: True always copies, and False raises ValueError rather than copy. The
            default gives a view if the strides allow one.

    Examples:
        >>> cx.reshape(cx.arange(4), (2, -1), order="F").tolist()
        [[0, 2], [1, 3]]
    """
    return _scalar_like(a, asarray(a).reshape(shape, order=order, copy=copy))


def ravel(a: ArrayLike, order: str | None = "C") -> ndarray:
    """Give the elements as a contiguous vector, which is a view if it can be.

    Examples:
        >>> cx.ravel([[1, 2], [3, 4]], order="F")
        array([1, 3, 2, 4])
    """
    return asarray(a).ravel(order)


def transpose(a: ArrayLike, axes: Integers | None = None) -> ndarray:
    """View with the axes in the order given, or else reversed.

    Examples:
        >>> cx.transpose(cx.zeros((2, 3, 4)), (1, 2, 0)).shape
        (3, 4, 2)
    """
    return _scalar_like(a, asarray(a).transpose(axes))


permute_dims = transpose


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """View with the last two axes swapped.

    Examples:
        >>> cx.matrix_transpose(cx.zeros((2, 3, 4))).shape
        (2, 4, 3)
    """
    return asarray(x).mT


def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> ndarray:
    """View with two axes swapped.

    Examples:
        >>> cx.swapaxes(cx.zeros((2, 3, 4)), 0, -1).shape
        (4, 3, 2)
    """
    return asarray(a).swapaxes(axis1, axis2)


def moveaxis(a: ArrayLike, source: Integers, destination: Integers) -> ndarray:
    """View with some axes in new places, and the others in their old order.

    Examples:
        >>> cx.moveaxis(cx.zeros((2, 3, 4)), 0, -1).shape
        (3, 4, 2)
    """
    x = asarray(a)
    origins = normalize_axes(as_integers(source), x.ndim, "moveaxis")
    places = normalize_axes(as_integers(destination), x.ndim, "moveaxis")
    if len(origins) != len(places):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} must have the "
            "same number of elements."
        )
    order = [axis for axis in range(x.ndim) if axis not in origins]
    for place, origin in sorted(zip(places, origins, strict=True)):
        order.insert(place, origin)
    return x.transpose(order)


def rollaxis(a: ArrayLike, axis: SupportsIndex, start: SupportsIndex = 0) -> ndarray:
    """View with an axis moved to just before axis `start`. `moveaxis` is simpler.

    Examples:
        >>> cx.rollaxis(cx.zeros((2, 3, 4)), 0, 2).shape
        (3, 2, 4)
    """
    x, place = asarray(a), operator.index(start)
    axis = normalize_axis(axis, x.ndim, "rollaxis")
    if abs(place) > x.ndim:
        raise AxisError(
            f"rollaxis: start must be from {-x.ndim} to {x.ndim}, not {place}."
        )
    if place < 0:
        place += x.ndim
    return moveaxis(x, axis, place - (axis < place))


def squeeze(a: ArrayLike, axis: Axes = None) -> ndarray:
    """View without the given axes of length 1, or else without all of them.

    Examples:
        >>> cx.squeeze(cx.zeros((1, 3, 1))).shape
        (3,)
    """
    return _scalar_like(a, asarray(a).squeeze(axis))


def expand_dims(a: ArrayLike, axis: Integers) -> ndarray:
    """View with new axes of length 1, at the given places in the result.

    Examples:
        >>> cx.expand_dims([1, 2], (0, -1)).shape
        (1, 2, 1)
    """
    x, given = asarray(a), as_integers(axis)
    extents = list(x.shape)
    for place in sorted(normalize_axes(given, x.ndim + len(given), "expand_dims")):
        extents.insert(place, 1)
    return x.reshape(extents)


def _at_least(arrays: tuple[ArrayLike, ...], keys: list[Any]) -> Any:
    """Index each array that has too few axes with the key for its number of them."""
    if len(arrays) != 1:
        return tuple(_at_least((each,), keys) for each in arrays)
    x = asarray(arrays[0])
    return x[keys[x.ndim]] if x.ndim < len(keys) else x


def atleast_1d(*arys: ArrayLike) -> Any:
    """View each argument with at least one axis. Several give a tuple.

    Examples:
        >>> cx.atleast_1d(5)
        array([5])
    """
    return _at_least(arys, [None])


def atleast_2d(*arys: ArrayLike) -> Any:
    """View each argument with at least two axes. A vector becomes a row.

    Examples:
        >>> cx.atleast_2d([1, 2])
        array([[1, 2]])
    """
    return _at_least(arys, [(None, None), None])


def atleast_3d(*arys: ArrayLike) -> Any:
    """View each argument with at least three axes. A matrix gains a last one.

    Examples:
        >>> cx.atleast_3d([1, 2]).shape
        (1, 2, 1)
    """
    return _at_least(arys, [(None, None, None), (None, ..., None), (..., None)])


def broadcast_shapes(*args: Integers) -> tuple[int, ...]:
    """Give the shape that several shapes broadcast to.

    Examples:
        >>> cx.broadcast_shapes((3, 1), 4)
        (3, 4)
    """
    shapes = [as_integers(arg) for arg in args]
    result = [1] * max(map(len, shapes), default=0)
    for extents in shapes:
        for axis, extent in enumerate(extents, len(result) - len(extents)):
            if extent < 0:
                raise ValueError(f"broadcast: negative dimension in shape {extents}.")
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                raise ValueError(
                    f"broadcast: shape mismatch: {', '.join(map(str, shapes))} cannot "
                    "be broadcast to a single shape."
                )
    return tuple(result)


def broadcast_to(array: ArrayLike, shape: Integers, subok: bool = False) -> ndarray:
    """Repeat an array to a larger shape, as a read-only view.

    Examples:
        >>> cx.broadcast_to([1, 2], (2, 2)).tolist()
        [[1, 2], [1, 2]]
    """
    return _core.broadcast_to(array, shape)


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[ndarray, ...]:
    """View arrays with one common shape. Those that had to grow are read-only.

    Examples:
        >>> [x.shape for x in cx.broadcast_arrays([1, 2, 3], [[1], [2]])]
        [(2, 3), (2, 3)]
    """
    arrays = [asarray(arg) for arg in args]
    common = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(x if x.shape == common else broadcast_to(x, common) for x in arrays)


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[ndarray, ...]:
    """Split along an axis into views that lack it.

    Examples:
        >>> cx.unstack(cx.asarray([[1, 2], [3, 4]]), axis=1)
        (array([1, 3]), array([2, 4]))
    """
    x = asarray(x)
    return tuple(moveaxis(x, normalize_axis(axis, x.ndim, "unstack"), 0))


def flip(m: ArrayLike, axis: Integers | None = None) -> ndarray:
    """View with the given axes, or else all of them, running backwards.

    Examples:
        >>> cx.flip([[1, 2], [3, 4]], axis=1).tolist()
        [[2, 1], [4, 3]]
    """
    x = asarray(m)
    key = [slice(None)] * x.ndim
    for i in normalize_axes(axis, x.ndim, "flip"):
        key[i] = slice(None, None, -1)
    return x[tuple(key)]


def part_along(x: ndarray, axis: int, start: int | None, stop: int | None) -> ndarray:
    """View a range of one axis, which must be counted from the front."""
    return x[(slice(None),) * axis + (slice(start, stop),)] if axis else x[start:stop]


def order_of(x: ndarray) -> str:
    """Give the memory order that NumPy's edited copies of an array have."""
    return "F" if x.flags.fnc else "C"


def require_axes(a: ArrayLike, count: int, caller: str) -> ndarray:
    """Convert to an array, which must have at least `count` axes."""
    x = asarray(a)
    if x.ndim < count:
        raise ValueError(
            f"{caller}: the array must be at least {count}-d, but has shape {x.shape}."
        )
    return x


def fliplr(m: ArrayLike) -> ndarray:
    """View with the second axis running backwards.

    Examples:
        >>> cx.fliplr([[1, 2], [3, 4]]).tolist()
        [[2, 1], [4, 3]]
    """
    return require_axes(m, 2, "fliplr")[:, ::-1]


def flipud(m: ArrayLike) -> ndarray:
    """View with the first axis running backwards.

    Examples:
        >>> cx.flipud([[1, 2], [3, 4]]).tolist()
        [[3, 4], [1, 2]]
    """
    return require_axes(m, 1, "flipud")[::-1]


def rot90(m: ArrayLike, k: SupportsIndex = 1, axes: Integers = (0, 1)) -> ndarray:
    """View turned by `k` right angles, from the first of `axes` towards the second.

    Examples:
        >>> cx.rot90([[1, 2], [3, 4]]).tolist()
        [[2, 4], [1, 3]]
    """
    x = asarray(m)
    plane = normalize_axes(as_integers(axes), x.ndim, "rot90")
    if len(plane) != 2:
        raise ValueError(f"rot90: axes must name two axes, but is {axes}.")
    turns = operator.index(k) % 4
    flipped = flip(x, [(), plane[1:], plane, plane[:1]][turns])
    return flipped.swapaxes(*plane) if turns % 2 else flipped


def diagonal(
    a: ArrayLike,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
) -> ndarray:
    """Give a read-only view of a diagonal.

    Args:
        a: An array with at least two axes.
        offset: Which diagonal. Positive ones lie above the main one.
        axis1: The axis of the rows.
        axis2: The axis of the columns.

    Returns:
        The other axes of `a`, followed by one that runs along the diagonal.

    Examples:
        >>> cx.diagonal(cx.arange(9).reshape(3, 3), 1)
        array([1, 5])
    """
    return asarray(a).diagonal(offset, axis1, axis2)
