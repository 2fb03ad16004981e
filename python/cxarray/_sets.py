"""Set operations. NaN equals nothing, so it is in no set, not even its own."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import on_common_device
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import compute_dtype
from cxarray._editing import append
from cxarray._positions import true_positions
from cxarray._sorting import argsort, pick, searchsorted, sort, sort_keys
from cxarray._unique import unique

__all__ = ["intersect1d", "isin", "setdiff1d", "setxor1d", "union1d"]

# Up to this many members, comparing with each is quicker than any search.
_FEW_MEMBERS = 8
# A table of flags may have this many entries for each element of the two arrays.
_TABLE_ENTRIES = 6


def _equal(a: ndarray, b: ndarray) -> ndarray:
    """Compare by the keys that sorting uses, which are exact on a GPU too."""
    first, *others = (i == j for i, j in zip(sort_keys(a), sort_keys(b), strict=True))
    same = first & others[0] if others else first
    return same & ~ufuncs.isnan(a) if compute_dtype(a.dtype).kind in "fc" else same


def _by_comparison(x: ndarray, members: ndarray) -> ndarray:
    found = _core.full(x.shape, False)
    for member in members:
        found = found | _equal(x, member)
    return found


def _by_search(x: ndarray, members: ndarray) -> ndarray:
    # Signed and unsigned integers are searched for by their bits, and then compared.
    ordered = sort(members.astype(x.dtype, copy=False))
    nearest = pick(ordered, searchsorted(ordered[:-1], x))
    return _equal(x, nearest.astype(members.dtype, copy=False))


def _by_table(x: ndarray, members: ndarray, least: int, most: int) -> ndarray:
    """Look integers up in a table that has a flag for each from `least` to `most`."""
    flags = _core.full(most - least + 2, False, caller="isin")
    origin = asarray(least, members.dtype).astype(np.intp)
    _core.scatter(
        flags, [members.astype(np.intp) - origin], [0], True, "isin", None, False
    )
    inside = (x >= least) & (x <= most)
    return pick(flags, where(inside, x.astype(np.intp) - origin, flags.size - 1))


def _find(x: ndarray, members: ndarray, kind: str | None) -> ndarray:
    dtypes = [compute_dtype(each.dtype, "isin") for each in (x, members)]
    are_integers = all(dtype.kind in "biu" for dtype in dtypes)
    if kind == "table" and not are_integers:
        raise ValueError(
            f"isin: kind='table' takes booleans and integers, not {x.dtype} and "
            f"{members.dtype}. Use kind='sort' or None."
        )
    common = np.promote_types(*dtypes)
    if are_integers and common.kind == "f":  # That would round them.
        dtypes = [np.dtype(f"{dtype.kind}8") for dtype in dtypes]
    else:
        dtypes = [np.dtype(np.uint8) if common.kind == "b" else common] * 2
    is_known = _core.is_at_hand(members)
    x, members = x.astype(dtypes[0], copy=False), members.astype(dtypes[1], copy=False)

    if members.size <= _FEW_MEMBERS:
        return _by_comparison(x, members)
    if are_integers and (kind == "table" or (kind is None and is_known)):
        least, most = asarray([members.min(), members.max()]).tolist()
        if most - least <= _TABLE_ENTRIES * (x.size + members.size):
            return _by_table(x, members, least, most)
    return _by_search(x, members)


@on_common_device
def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> ndarray:
    """Tell which elements are among some values. The test fuses, as a comparison does.

    Args:
        element: The elements, whose shape the result has.
        test_elements: The values to look for, in any shape.
        assume_unique: Has no effect.
        invert: Whether to tell instead which are not.
        kind: "sort" searches the sorted values. "table" waits for their range, and
            looks integers up in a table if that is small. The default does so too,
            but only if the values are already computed.

    Examples:
        >>> cx.isin([[1, 2], [3, 4]], [4, 1]).tolist()
        [[True, False], [False, True]]
    """
    if kind not in (None, "sort", "table"):
        raise ValueError(f"isin: kind must be None, 'sort' or 'table', not {kind!r}.")
    found = _find(asarray(element), asarray(test_elements).reshape(-1), kind)
    return _core.array(~found if invert else found, order="C")


def _as_set(values: ArrayLike, assume_unique: bool) -> ndarray:
    return asarray(values).reshape(-1) if assume_unique else unique(values)


@on_common_device
def union1d(ar1: ArrayLike, ar2: ArrayLike) -> ndarray:
    """Give the distinct values that are in either array, in order.

    Examples:
        >>> cx.union1d([3, 1], [2, 3])
        array([1, 2, 3])
    """
    return _as_set(append(ar1, ar2), assume_unique=False)


@on_common_device
def intersect1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    return_indices: bool = False,
) -> Any:
    """Give the distinct values that are in both arrays, in order.

    Args:
        ar1: One array.
        ar2: The other.
        assume_unique: Whether each is known to have no repeats, which saves two sorts.
        return_indices: Whether to add the flat position at which each value first
            occurs in `ar1`, and that in `ar2`.

    Examples:
        >>> cx.intersect1d([3, 1, 3], [2, 3], return_indices=True)
        (array([3]), array([0]), array([1]))
    """
    origins = None
    if return_indices and not assume_unique:
        (first, second), origins = zip(
            unique(ar1, True), unique(ar2, True), strict=True
        )
    else:
        first, second = _as_set(ar1, assume_unique), _as_set(ar2, assume_unique)
    both = append(first, second)
    order = argsort(both) if return_indices else None
    ordered = sort(both) if order is None else pick(both, order)
    pairs = true_positions(_equal(ordered[:-1], ordered[1:]))
    if order is None:
        return pick(ordered, pairs)

    # The sort is stable, so of each pair the one from `ar1` is first.
    indices = [pick(order, pairs), pick(order, pairs + 1) - first.size]
    if origins is not None:
        indices = list(map(pick, origins, indices))
    return pick(ordered, pairs), *indices


@on_common_device
def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """Give the distinct values of `ar1` that are not in `ar2`.

    They are sorted, unless `assume_unique` says that `ar1` has no repeats to remove.

    Examples:
        >>> cx.setdiff1d([3, 1, 2, 1], [2])
        array([1, 3])
    """
    values = _as_set(ar1, assume_unique)
    return values[isin(values, ar2, invert=True)]


@on_common_device
def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """Give the distinct values that are in just one of the arrays, in order.

    Examples:
        >>> cx.setxor1d([3, 1], [2, 3])
        array([1, 2])
    """
    ordered = sort(append(_as_set(ar1, assume_unique), _as_set(ar2, assume_unique)))
    if ordered.size == 0:
        return ordered
    paired = _core.concatenate([[False], _equal(ordered[:-1], ordered[1:]), [False]])
    return ordered[~(paired[:-1] | paired[1:])]
