"""Applying Python functions over arrays."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._conventions import Integers, as_integers, normalize_axis
from cxarray._core import asarray, ndarray
from cxarray._creation import device_like
from cxarray._manipulation import expand_dims, moveaxis
from cxarray._ranges import indices
from cxarray._vectorize import vectorize

__all__ = ["apply_along_axis", "apply_over_axes", "fromfunction", "vectorize"]


def apply_along_axis(
    func1d: Callable[..., ArrayLike],
    axis: SupportsIndex,
    arr: ArrayLike,
    *args: Any,
    **kwargs: Any,
) -> ndarray:
    """Call a function on each line along an axis, in a Python loop.

    Args:
        func1d: Takes a view of a line. The axes of its result take the place of `axis`,
            and its first result decides their lengths and the dtype.
        axis: The axis that the lines run along.
        arr: The array.
        *args: Passed on to `func1d`, after the line.
        **kwargs: Passed on to `func1d`.

    Examples:
        >>> cx.apply_along_axis(lambda v: v[0] - v[1], 0, [[5, 7], [1, 2]])
        array([4, 5])
    """
    x = asarray(arr)
    axis = normalize_axis(axis, x.ndim, "apply_along_axis")
    lines = moveaxis(x, axis, -1)
    outer, result = lines.shape[:-1], None
    for index in np.ndindex(outer):
        value = func1d(lines[(*index, ...)], *args, **kwargs)
        if result is None:
            value = asarray(value)
            result = _core.empty(outer + value.shape, value.dtype, device=x.device)
        result[(*index, ...)] = value
    if result is None:
        raise ValueError(
            f"apply_along_axis: an array of shape {x.shape} has no line along axis "
            f"{axis}, so the shape of the result is unknown."
        )
    inner = range(len(outer), result.ndim)
    return moveaxis(result, inner, range(axis, axis + len(inner)))


def apply_over_axes(
    func: Callable[[ndarray, int], ArrayLike], a: ArrayLike, axes: Integers
) -> ndarray:
    """Call `func(array, axis)` for each axis in turn, keeping any axis that it drops.

    Examples:
        >>> cx.apply_over_axes(cx.sum, cx.ones((2, 3, 4)), (0, 2)).tolist()
        [[[8.0], [8.0], [8.0]]]
    """
    x = asarray(a)
    for given in as_integers(axes):
        axis = normalize_axis(given, x.ndim, "apply_over_axes")
        result = asarray(func(x, axis))
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(
                f"apply_over_axes: the function turned shape {x.shape} into "
                f"{result.shape}. It must keep every axis, or drop only axis {axis}."
            )
        x = result if result.ndim == x.ndim else expand_dims(result, axis)
    return x


def fromfunction(
    function: Callable[..., Any],
    shape: Sequence[SupportsIndex],
    *,
    dtype: DTypeLike | None = float,
    like: object = None,
    **kwargs: Any,
) -> Any:
    """Call a function once, with an array of every element's index along each axis.

    The indices are lazy, so they take no memory in the arithmetic that they fuse into.

    Examples:
        >>> cx.fromfunction(lambda i, j: 10 * i + j, (2, 2), dtype=int).tolist()
        [[0, 1], [10, 11]]
    """
    lines = indices(shape, dtype, True, device=device_like(like, "fromfunction"))
    return function(*(_core.full(shape, line) for line in lines), **kwargs)
