"""New arrays made by joining, rotating or repeating others."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._conventions import (
    Integers,
    Out,
    as_extent,
    as_integers,
    deliver,
    is_weak,
    normalize_axis,
    out_dtype,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import result_type
from cxarray._manipulation import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    part_along,
)

__all__ = [
    "block",
    "column_stack",
    "concat",
    "concatenate",
    "dstack",
    "hstack",
    "roll",
    "row_stack",
    "stack",
    "tile",
    "vstack",
]


def _parts(arrays: Any, caller: str) -> list[Any]:
    """List the arrays to join, of which there must be at least one."""
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(
            f"{caller}: the arrays must come in a sequence, such as a list or tuple, "
            f"not a {type(arrays).__name__}."
        )
    parts = list(arrays)
    if not parts:
        raise ValueError(f"{caller}: need at least one array to {caller}.")
    return parts


def _join(
    parts: Sequence[ArrayLike],
    axis: SupportsIndex,
    out: Out,
    dtype: DTypeLike | None,
    casting: str,
    caller: str,
) -> ndarray:
    """Concatenate, converting each part straight to the dtype of the destination."""
    if out is None:
        return _core.concatenate(parts, axis, dtype, casting, caller)
    if dtype is not None:
        raise TypeError(f"{caller}: give either out or dtype, but not both.")
    result = _core.concatenate(parts, axis, out_dtype(out, caller), casting, caller)
    return deliver(result, out, caller)


def concatenate(
    arrays: Sequence[ArrayLike] | ndarray,
    /,
    axis: SupportsIndex | None = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> ndarray:
    """Join arrays along an axis that they have.

    Args:
        arrays: Arrays whose shapes differ only along `axis`.
        axis: The axis to join along. None flattens the arrays first.
        out: Where to store the result.
        dtype: The dtype of the result. The default is the one the arrays promote to.
        casting: The conversions to allow.

    Examples:
        >>> cx.concatenate([[1, 2], [3.5]])
        array([1. , 2. , 3.5])
    """
    parts = _parts(arrays, "concatenate")
    if axis is None:
        if any(map(is_weak, parts)):
            parts = [part if is_weak(part) else asarray(part) for part in parts]
            common = result_type(*parts)
            parts = [asarray(x, common) if is_weak(x) else x for x in parts]
        parts = [asarray(part).ravel() for part in parts]
        axis = 0
    return _join(parts, axis, out, dtype, casting, "concatenate")


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike] | ndarray,
    axis: SupportsIndex = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> ndarray:
    """Join arrays of one shape along a new axis. The arguments are `concatenate`'s.

    Examples:
        >>> cx.stack([[1, 2], [3, 4]], axis=-1).tolist()
        [[1, 3], [2, 4]]
    """
    parts = [asarray(part) for part in _parts(arrays, "stack")]
    shape = parts[0].shape
    for part in parts:
        if part.shape != shape:
            raise ValueError(
                "stack: all input arrays must have the same shape, but got "
                f"{shape} and {part.shape}."
            )
    axis = normalize_axis(axis, len(shape) + 1, "stack")
    new_axis = (*[slice(None)] * axis, None)
    return _join([part[new_axis] for part in parts], axis, out, dtype, casting, "stack")


def hstack(
    tup: Sequence[ArrayLike] | ndarray,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> ndarray:
    """Join arrays along their second axis, or vectors and scalars end to end.

    Examples:
        >>> cx.hstack([1, [2, 3]])
        array([1, 2, 3])
    """
    parts = [atleast_1d(part) for part in _parts(tup, "hstack")]
    return _join(parts, 0 if parts[0].ndim == 1 else 1, None, dtype, casting, "hstack")


def vstack(
    tup: Sequence[ArrayLike] | ndarray,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> ndarray:
    """Join arrays along their first axis, taking vectors as rows.

    Examples:
        >>> cx.vstack([[1, 2], [3, 4]]).tolist()
        [[1, 2], [3, 4]]
    """
    parts = [atleast_2d(part) for part in _parts(tup, "vstack")]
    return _join(parts, 0, None, dtype, casting, "vstack")


def row_stack(
    tup: Sequence[ArrayLike] | ndarray,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> ndarray:
    """Do what `vstack` does. As in NumPy, this name is deprecated.

    Examples:
        >>> cx.row_stack([[1, 2], [3, 4]]).shape  # doctest: +SKIP
        (2, 2)
    """
    warnings.warn("row_stack is deprecated. Use vstack.", DeprecationWarning, 2)
    return vstack(tup, dtype=dtype, casting=casting)


def dstack(tup: Sequence[ArrayLike] | ndarray) -> ndarray:
    """Join arrays along their third axis, once `atleast_3d` has given them one.

    Examples:
        >>> cx.dstack([[1, 2], [3, 4]]).tolist()
        [[[1, 3], [2, 4]]]
    """
    parts = [atleast_3d(part) for part in _parts(tup, "dstack")]
    return _join(parts, 2, None, None, "same_kind", "dstack")


def column_stack(tup: Sequence[ArrayLike] | ndarray) -> ndarray:
    """Join arrays along their second axis, taking vectors as columns.

    Examples:
        >>> cx.column_stack([[1, 2], [3, 4]]).tolist()
        [[1, 3], [2, 4]]
    """
    arrays = map(asarray, _parts(tup, "column_stack"))
    parts = [x.reshape(x.size, 1) if x.ndim < 2 else x for x in arrays]
    return _join(parts, 1, None, None, "same_kind", "column_stack")


def with_extent(x: ndarray, axis: int, extent: int, caller: str) -> ndarray:
    """Crop the end of an axis, or pad it with zeros."""
    shape = list(x.shape)
    if extent == shape[axis]:
        return x
    if extent < shape[axis]:
        return part_along(x, axis % x.ndim, None, extent)
    shape[axis] = extent - shape[axis]
    zeros = _core.like(caller, x, None, None, shape, None, 0)
    return _core.concatenate((x, zeros), axis)


def _blocks(nest: Any, path: str = "arrays") -> Iterator[tuple[str, ndarray]]:
    """Give each block in nested lists, after the expression that reaches it."""
    if isinstance(nest, tuple):
        raise TypeError(f"block: {path} is a tuple. Arrange the blocks with lists.")
    if not isinstance(nest, list):
        yield path, asarray(nest)
    elif not nest:
        raise ValueError(f"block: the list at {path} cannot be empty.")
    else:
        for i, item in enumerate(nest):
            yield from _blocks(item, f"{path}[{i}]")


def block(arrays: Any) -> ndarray:
    """Assemble an array from nested lists of blocks.

    The innermost lists join along the last axis, those around them along the one
    before it, and so on. Blocks gain leading axes as needed, but do not broadcast.

    Examples:
        >>> cx.block([[cx.eye(2), cx.zeros((2, 1))], [7, 8, 9]]).tolist()
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [7.0, 8.0, 9.0]]
    """
    paths, blocks = zip(*_blocks(arrays), strict=True)
    depth = paths[0].count("[")
    for path in paths:
        if path.count("[") != depth:
            raise ValueError(
                f"block: list depths are mismatched: {paths[0]} and {path} are both "
                "blocks. Nest every block equally deep."
            )
    ndim = max(depth, *(x.ndim for x in blocks))
    dtype, remaining = result_type(*blocks), iter(blocks)

    def assemble(nest: Any, axis: int) -> ndarray:
        if axis == ndim:
            return _core.array(next(remaining), ndmin=ndim)
        parts = [assemble(item, axis + 1) for item in nest]
        return _core.concatenate(parts, axis, dtype=dtype, caller="block")

    result: ndarray = _core.call_on_common_device(
        lambda *_: assemble(arrays, ndim - depth), blocks, {}, "block"
    )
    return result


def roll(a: ArrayLike, shift: Integers, axis: Integers | None = None) -> ndarray:
    """Rotate elements along axes, so that those that leave one end enter at the other.

    The rotation is an index map, so it fuses into whatever reads the result.

    Args:
        a: The array.
        shift: How far to move towards higher indices, for all the axes or for each.
        axis: The axes to rotate. The default rotates the flattened array.

    Examples:
        >>> cx.roll([0, 1, 2, 3], 1)
        array([3, 0, 1, 2])
    """
    x = asarray(a)
    if axis is None:
        return roll(x.ravel(), shift, 0).reshape(x.shape)
    shifts = as_integers(shift)
    axes = tuple(normalize_axis(i, x.ndim, "roll") for i in as_integers(axis))
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    elif len(shifts) != len(axes):
        raise ValueError(f"roll: shifts {shifts} do not broadcast with axes {axes}.")

    totals = [0] * x.ndim
    for distance, i in zip(shifts, axes, strict=True):
        totals[i] = (totals[i] + distance) % max(x.shape[i], 1)
    return _core.roll(x, totals)


def tile(A: ArrayLike, reps: Integers) -> ndarray:
    """Repeat a whole array along each axis, as many times as `reps` says.

    The shorter of `reps` and the array's shape gains leading ones.

    Examples:
        >>> cx.tile([1, 2], (2, 2)).tolist()
        [[1, 2, 1, 2], [1, 2, 1, 2]]
    """
    counts = [as_extent(count, "tile") for count in as_integers(reps)]
    x = _core.array(A, copy=None, ndmin=len(counts))
    if all(count == 1 for count in counts):
        return x.copy("K")
    counts = [1] * (x.ndim - len(counts)) + counts

    # Each repetition is a broadcast axis just outside the axis that it repeats.
    narrow: list[int] = []
    wide: list[int] = []
    for count, extent in zip(counts, x.shape, strict=True):
        if count != 1:
            narrow.append(1)
            wide.append(count)
        if extent != 1:
            narrow.append(extent)
            wide.append(extent)
    shape = [count * extent for count, extent in zip(counts, x.shape, strict=True)]
    return _core.broadcast_to(x.reshape(narrow), wide).copy().reshape(shape)
