"""Partial sorts, and sorts by several keys."""

from collections.abc import Sequence
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import normalize_axis
from cxarray._core import asarray, ndarray
from cxarray._selection import with_axis
from cxarray._sorting import argsort, check_method, decoded, partitioned, pick, sort

__all__ = ["argpartition", "lexsort", "partition"]


def _places(
    x: ndarray, kth: ArrayLike, axis: int, kind: object, order: object, caller: str
) -> tuple[int, int] | None:
    """Check the arguments, and give the first and the last of the places, if any."""
    if order is not None:
        check_method(None, order, None, caller)
    if kind != "introselect":
        error = ValueError if isinstance(kind, str) else TypeError
        raise error(f"{caller}: kind must be 'introselect', not {kind!r}.")
    extent = x.shape[axis]
    if type(kth) is int and -extent <= kth < extent:
        return kth % extent, kth % extent
    places = asarray(kth)
    if places.dtype.kind not in "iu" or places.ndim > 1:
        error = ValueError if places.dtype.kind in "biu" else TypeError
        raise error(
            f"{caller}: kth must be an integer or a vector of them, but it has dtype "
            f"{places.dtype} and shape {places.shape}."
        )
    listed = _core.whole_batch(places).reshape(-1).tolist() if x.size else []
    for place in listed:
        if not -extent <= place < extent:
            raise ValueError(
                f"{caller}: kth {place} is out of bounds for an axis of size {extent}."
            )
    ranks = [place % extent for place in listed]
    return (min(ranks), max(ranks)) if ranks else None


def partition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> ndarray:
    """Give a copy with no larger element before position `kth`, and no smaller after.

    Args:
        a: The values, which are ordered as by `sort`.
        kth: A position, or a vector of them.
        axis: The axis to rearrange. None takes the flattened array.
        kind: Must be "introselect".
        order: Must be None, since no dtype has fields.

    Examples:
        >>> cx.partition([7, 1, 5, 3], 2)[2]
        5
    """
    x = asarray(a).reshape(-1) if axis is None else asarray(a)
    axis = normalize_axis(0 if axis is None else axis, x.ndim, "partition")
    places = _places(x, kth, axis, kind, order, "partition")
    return partitioned(x, axis, *places) if places else sort(x, axis)


def partition_method(
    self: ndarray,
    kth: ArrayLike,
    /,
    axis: SupportsIndex = -1,
    kind: str = "introselect",
    order: None = None,
) -> None:
    """Partition in place. See `cx.partition`, but `axis` cannot be None."""
    axis = normalize_axis(axis, self.ndim, "partition")
    _core.store(self, partition(self, kth, axis, kind, order), caller="partition")


def argpartition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> ndarray:
    """Give indices that would partition the array. See `partition`.

    Examples:
        >>> cx.argpartition([7, 1, 5, 3], 2)[2]
        2
    """
    x, axis = with_axis(a, axis, "argpartition")
    places = _places(x, kth, axis, kind, order, "argpartition")
    if places is None or places[1] - places[0] > 1:
        return argsort(x, axis)
    found = _core.argsort(decoded(x), axis, places[0], places[1] > places[0])
    return found.astype(np.intp, "C", copy=False)


def _sort_by_each(axis: int, first: ndarray, *others: ndarray) -> ndarray:
    """Sort by each key in turn. On a tie, a stable sort keeps the order so far."""
    order = argsort(first, axis)
    for key in others:
        order = pick(order, argsort(pick(key, order, axis), axis), axis)
    return asarray(order, np.intp, "C")


def lexsort(keys: Sequence[ArrayLike] | ndarray, axis: SupportsIndex = -1) -> ndarray:
    """Give the indices that sort by the last key, then by the one before it, and so on.

    Args:
        keys: Arrays of one shape, or an array with the keys along its first axis.
        axis: The axis of each key to sort along.

    Examples:
        >>> cx.lexsort(([9, 4, 0], [1, 2, 1]))
        array([2, 0, 1])
    """
    arrays = [asarray(key) for key in tuple(keys)]  # Too many are refused at once.
    if not arrays:
        raise TypeError("lexsort: need a sequence of at least one key.")
    if len(shapes := {key.shape for key in arrays}) > 1:
        raise ValueError(
            f"lexsort: all keys need to be the same shape, but got {sorted(shapes)}."
        )
    axis = normalize_axis(axis, max(arrays[0].ndim, 1), "lexsort")
    if arrays[0].ndim == 0:
        return _core.to_scalar(_core.full((), 0, device=arrays[0].device))
    order: ndarray = _core.call_on_common_device(
        _sort_by_each, (axis, *arrays), {}, "lexsort"
    )
    return order
