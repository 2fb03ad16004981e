"""Splitting an array into views."""

import itertools
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike

from cxarray._conventions import normalize_axis, require_room
from cxarray._core import asarray, ndarray
from cxarray._manipulation import require_axes

__all__ = ["array_split", "dsplit", "hsplit", "split", "vsplit"]


def _split(
    x: ndarray, cuts: Any, axis: SupportsIndex, caller: str, evenly: bool = True
) -> list[ndarray]:
    axis = normalize_axis(axis, x.ndim, caller)
    extent = x.shape[axis]
    if isinstance(cuts, ndarray):
        require_room(cuts.size, caller)
        cuts = cuts.tolist()
    if hasattr(cuts, "__len__") and getattr(cuts, "ndim", 1) != 0:
        bounds = [0, *cuts, extent]
    else:
        count = int(cuts)
        if count <= 0:
            raise ValueError(
                f"{caller}: the number of sections must be larger than 0, not {cuts}."
            )
        length, longer = divmod(extent, count)
        if evenly and (longer or count != cuts):
            raise ValueError(
                f"{caller}: array split does not result in an equal division of "
                f"{extent} elements into {cuts} sections. Use array_split."
            )
        require_room(count, caller)
        bounds = [i * length + min(i, longer) for i in range(count + 1)]
    leading = [slice(None)] * axis
    return [x[(*leading, slice(*ends))] for ends in itertools.pairwise(bounds)]


def split(
    ary: ArrayLike, indices_or_sections: ArrayLike, axis: SupportsIndex = 0
) -> list[ndarray]:
    """Cut an array into views along an axis.

    Args:
        ary: The array.
        indices_or_sections: The number of equal sections, or the positions to cut at.
        axis: The axis to cut.

    Examples:
        >>> cx.split(cx.arange(5), [2, 3])
        [array([0, 1]), array([2]), array([3, 4])]
    """
    return _split(asarray(ary), indices_or_sections, axis, "split")


def array_split(
    ary: ArrayLike, indices_or_sections: ArrayLike, axis: SupportsIndex = 0
) -> list[ndarray]:
    """Cut as `split` does, but let the first sections be longer by one.

    Examples:
        >>> cx.array_split(cx.arange(5), 2)
        [array([0, 1, 2]), array([3, 4])]
    """
    return _split(asarray(ary), indices_or_sections, axis, "array_split", evenly=False)


def hsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[ndarray]:
    """Cut the second axis, or the only one. See `split`.

    Examples:
        >>> cx.hsplit(cx.asarray([[1, 2, 3]]), [1])
        [array([[1]]), array([[2, 3]])]
    """
    x = require_axes(ary, 1, "hsplit")
    return _split(x, indices_or_sections, min(x.ndim - 1, 1), "hsplit")


def vsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[ndarray]:
    """Cut the first of at least two axes. See `split`.

    Examples:
        >>> cx.vsplit(cx.asarray([[1, 2], [3, 4]]), 2)
        [array([[1, 2]]), array([[3, 4]])]
    """
    return _split(require_axes(ary, 2, "vsplit"), indices_or_sections, 0, "vsplit")


def dsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[ndarray]:
    """Cut the third axis. See `split`.

    Examples:
        >>> cx.dsplit(cx.asarray([[[1, 2]]]), 2)
        [array([[[1]]]), array([[[2]]])]
    """
    return _split(require_axes(ary, 3, "dsplit"), indices_or_sections, 2, "dsplit")
