"""The distinct elements of an array, which are found by sorting it."""

from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import along, as_constant, normalize_axis, on_common_device
from cxarray._core import asarray, iota, ndarray
from cxarray._dtypes import compute_dtype
from cxarray._manipulation import moveaxis
from cxarray._positions import true_positions
from cxarray._sorting import argsort, decoded, pick, precedes, sort, sort_keys

__all__ = ["unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]

# Two ranks below this fit in one uint64.
_MOST_ROWS = 2**32


def _differ(a: ndarray, b: ndarray) -> ndarray:
    """Tell which elements sort apart. Two real NaN may differ or not."""
    if a.dtype.kind == "c":
        (i, j), (k, m) = sort_keys(a), sort_keys(b)
        return (i != k) | (j != m)
    if a.dtype.kind != "f":
        return a != b
    i, j = a.view(f"i{a.itemsize}"), b.view(f"i{b.itemsize}")
    return (i != j) & ((i | j) << 1 != 0)


def _ranks(x: ndarray) -> ndarray:
    """Count the distinct values below each element in its own row of a matrix."""
    order = argsort(x, 1)
    ordered = pick(x, order, 1)
    rises = precedes(sort_keys(_core.roll(ordered, [0, 1])), sort_keys(ordered))
    counts = _core.scan("add", rises.astype(np.uint64), 1)
    ranks = _core.empty(x.shape, np.uint64)
    rows = along(iota(len(x)), 0, 2)
    _core.scatter(ranks, [rows, order], [0, 1], counts, "unique", checked=False)
    return ranks


def _row_keys(rows: ndarray) -> ndarray:
    """Give an integer for each row of a matrix, in lexicographic order.

    Pairs of columns merge into one, so the number of passes is logarithmic.
    """
    if len(rows) > _MOST_ROWS:
        raise ValueError(
            f"unique: the axis has length {len(rows)}, and at most {_MOST_ROWS} is "
            "supported. Find the distinct ones among each part first."
        )
    if rows.size == 0:
        return _core.full(len(rows), 0)
    columns = rows.T
    while len(columns) > 1:
        ranks = _ranks(columns)
        if len(ranks) % 2:
            ranks = _core.concatenate([ranks, ranks[-1:]])
        columns = ranks[0::2] * len(rows) + ranks[1::2]
    return columns[0]


@on_common_device
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Give the distinct elements in order. It waits once, to learn how many there are.

    Args:
        ar: The values.
        return_index: Whether to add the index at which each first occurs.
        return_inverse: Whether to add the indices into the result that rebuild `ar`.
        return_counts: Whether to add how often each occurs.
        axis: Compare whole slices along this axis. The default flattens the array.
        equal_nan: Whether all NaN count as one. Slices with a NaN are never equal.
        sorted: Has no effect, since the result is always sorted.

    Returns:
        The distinct elements, or a tuple of them and whatever else was asked for.

    Examples:
        >>> cx.unique([3, 1, 3, 2], return_counts=True)
        (array([1, 2, 3]), array([1, 1, 2]))
    """
    x = asarray(ar)
    inverse_shape = x.shape if axis is None else (-1,)
    if axis is None:
        x, axis = x.reshape(-1), 0
    else:
        axis = normalize_axis(axis, x.ndim, "unique")
        x = moveaxis(x, axis, 0)
    has_slices = x.ndim > 1
    keys = _row_keys(x.reshape(len(x), x[:1].size)) if has_slices else x

    if has_slices or return_index or return_inverse:
        order = argsort(keys, 0)
        ordered = pick(keys, order)
    else:
        ordered = sort(keys, 0)
    numbers = decoded(as_constant(ordered))
    before, after = numbers[:-1], numbers[1:]
    rises = _differ(before, after)
    if compute_dtype(x.dtype).kind in "fc":
        if has_slices:
            has_nan = ufuncs.isnan(x).any(tuple(range(1, x.ndim)))
            rises = rises | pick(has_nan, order[1:])
        elif equal_nan:
            rises = rises & ~ufuncs.isnan(before)
        else:
            rises = rises | ufuncs.isnan(after)
    starts = _core.concatenate([_core.full(min(len(x), 1), True), rises])
    firsts = true_positions(starts)

    if has_slices:
        slices = pick(x, along(pick(order, firsts), 0, x.ndim))
        results = [moveaxis(slices, 0, axis)]
    else:
        results = [pick(ordered, firsts)]
    if return_index:
        results.append(pick(order, firsts))
    if return_inverse:
        inverse = _core.empty(len(x), np.intp)
        run = _core.scan("add", starts.astype(np.intp), 0) - 1
        _core.scatter(inverse, [order], [0], run, "unique", checked=False)
        results.append(inverse.reshape(inverse_shape))
    if return_counts:
        bounds = _core.concatenate([firsts, _core.full(1, len(x), np.intp)])
        results.append(bounds[1:] - bounds[:-1])
    return results[0] if len(results) == 1 else tuple(results)


class UniqueAllResult(NamedTuple):
    """What `unique_all` gives."""

    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` gives."""

    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` gives."""

    values: ndarray
    inverse_indices: ndarray


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """Give everything that `unique` can, by name. Each NaN is distinct.

    Examples:
        >>> cx.unique_all([5, 3, 5]).indices
        array([1, 0])
    """
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """Give the distinct elements and how often each occurs. Each NaN is distinct.

    Examples:
        >>> cx.unique_counts([5, 3, 5])
        UniqueCountsResult(values=array([3, 5]), counts=array([1, 2]))
    """
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """Give the distinct elements and indices that rebuild `x`. Each NaN is distinct.

    Examples:
        >>> cx.unique_inverse([5, 3, 5]).inverse_indices
        array([1, 0, 1])
    """
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> ndarray:
    """Give the distinct elements in order. Each NaN is distinct.

    Examples:
        >>> cx.unique_values([5, 3, 5])
        array([3, 5])
    """
    values: ndarray = unique(x, equal_nan=False)
    return values
