"""The reductions that the array type has natively, as functions, and `ptp`."""

from numpy.typing import ArrayLike, DTypeLike

from cxarray import _ufuncs as ufuncs
from cxarray._conventions import Axes, Out, on_common_device
from cxarray._core import asarray, ndarray

__all__ = ["all", "amax", "amin", "any", "max", "min", "prod", "ptp", "sum"]


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Add elements pairwise, in the same kernel that computes them.

    Args:
        a: The values.
        axis: The axes to reduce. The default is all of them.
        dtype: The dtype to add in. By default, bools and integers widen to 64 bits.
        out: Where to store the result.
        keepdims: Whether to keep the reduced axes, with length 1.
        initial: A value to start from.
        where: A boolean mask of the elements to include.

    Examples:
        >>> cx.sum([[1, 2], [3, 4]], axis=0)
        array([4, 6])
    """
    return asarray(a).sum(axis, dtype, out, keepdims, initial, where)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Multiply elements together. The arguments are those of `sum`.

    Examples:
        >>> cx.prod([[1, 2], [3, 4]])
        24
    """
    return asarray(a).prod(axis, dtype, out, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Give the least element, or NaN if there is one.

    The arguments are those of `sum`. An empty axis, or `where`, needs `initial`.

    Examples:
        >>> cx.min([[1, 5], [3, 2]], axis=1)
        array([1, 2])
    """
    return asarray(a).min(axis, out, keepdims, initial, where)


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Give the greatest element, or NaN if there is one.

    The arguments are those of `sum`. An empty axis, or `where`, needs `initial`.

    Examples:
        >>> cx.max([1, 5, 3], where=[True, False, True], initial=0)
        3
    """
    return asarray(a).max(axis, out, keepdims, initial, where)


amin = min
amax = max


@on_common_device
def ptp(
    a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False
) -> ndarray:
    """Give `max - min`, from one pass. In a signed integer dtype it can wrap around.

    Examples:
        >>> cx.ptp([[1, 5], [3, 2]], axis=1)
        array([4, 1])
    """
    x = asarray(a)
    most, least = x.max(axis, keepdims=keepdims), x.min(axis, keepdims=keepdims)
    spread: ndarray = ufuncs.subtract(most, least, out=out)
    return spread


def any(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Tell whether any element is non-zero. The arguments are those of `sum`.

    Examples:
        >>> cx.any([[0, 0], [0, 2]], axis=1)
        array([False,  True])
    """
    return asarray(a).any(axis, out, keepdims, where=where)


def all(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Tell whether every element is non-zero. The arguments are those of `sum`.

    Examples:
        >>> cx.all([1, 2, 0])
        False
    """
    return asarray(a).all(axis, out, keepdims, where=where)
