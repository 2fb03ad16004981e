"""Making and converting indices, and iterating with them."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy import ndindex
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import Integers, as_extent, as_integers, on_common_device
from cxarray._core import asarray, iota, ndarray
from cxarray._flat import flatiter
from cxarray._manipulation import broadcast_shapes, require_axes
from cxarray._matrices import require_cube
from cxarray._positions import spread, unravel
from cxarray._selection import integer_array, nonzero, within
from cxarray._sorting import pick

__all__ = [
    "broadcast",
    "diag_indices",
    "diag_indices_from",
    "flatiter",
    "mask_indices",
    "ndenumerate",
    "ndindex",
    "ravel_multi_index",
    "tril_indices",
    "tril_indices_from",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]


def diag_indices(n: SupportsIndex, ndim: SupportsIndex = 2) -> tuple[ndarray, ...]:
    """Index the main diagonal of an array with `ndim` axes of length `n`.

    Examples:
        >>> cx.diag_indices(2)
        (array([0, 1]), array([0, 1]))
    """
    return (iota(max(operator.index(n), 0)),) * operator.index(ndim)


def diag_indices_from(arr: ArrayLike) -> tuple[ndarray, ...]:
    """Index the main diagonal of an array whose axes all have one length.

    Examples:
        >>> cx.diag_indices_from(cx.eye(2))
        (array([0, 1]), array([0, 1]))
    """
    x = require_axes(arr, 2, "diag_indices_from")
    require_cube(x, "diag_indices_from")
    return (iota(len(x), device=x.device),) * x.ndim


def _staircase(steps: int, height: int) -> int:
    """Add up `min(i, height)` for `i` from 1 to `steps`."""
    rising = min(max(steps, 0), height)
    return rising * (rising + 1) // 2 + max(steps - height, 0) * height


def _triangle(
    n: SupportsIndex, k: SupportsIndex, m: SupportsIndex | None, upper: bool
) -> tuple[ndarray, ndarray]:
    """Index a triangle. Its size has a closed form, so nothing waits."""
    rows = max(operator.index(n), 0)
    columns = rows if m is None else max(operator.index(m), 0)
    # An upper triangle is what the lower one below it leaves.
    diagonal = min(max(operator.index(k) - upper, -rows), columns)
    total = _staircase(rows + diagonal, columns) - _staircase(diagonal, columns)
    lengths = _core.clip(iota(rows) + (diagonal + 1), 0, columns)
    if upper:
        total, lengths = rows * columns - total, columns - lengths
    ends = _core.scan("add", lengths, 0)
    row = spread(iota(rows), ends - lengths, total, "indices")
    origins = ends - (columns if upper else lengths)
    return row, iota(total) - pick(origins, row)


def _from_matrix(
    arr: ArrayLike, k: SupportsIndex, upper: bool, caller: str
) -> tuple[ndarray, ndarray]:
    x = asarray(arr)
    if x.ndim != 2:
        raise ValueError(f"{caller}: the array must be 2-d, not of shape {x.shape}.")
    rows, columns = _triangle(x.shape[0], k, x.shape[1], upper)
    return rows.to_device(x.device), columns.to_device(x.device)


def tril_indices(
    n: SupportsIndex, k: SupportsIndex = 0, m: SupportsIndex | None = None
) -> tuple[ndarray, ndarray]:
    """Index the elements on and below diagonal `k` of an `n` by `m` matrix.

    Examples:
        >>> cx.tril_indices(2)
        (array([0, 1, 1]), array([0, 0, 1]))
    """
    return _triangle(n, k, m, upper=False)


def triu_indices(
    n: SupportsIndex, k: SupportsIndex = 0, m: SupportsIndex | None = None
) -> tuple[ndarray, ndarray]:
    """Index the elements on and above diagonal `k` of an `n` by `m` matrix.

    Examples:
        >>> cx.triu_indices(3, k=1)
        (array([0, 0, 1]), array([1, 2, 2]))
    """
    return _triangle(n, k, m, upper=True)


@on_common_device
def tril_indices_from(arr: ArrayLike, k: SupportsIndex = 0) -> tuple[ndarray, ndarray]:
    """Index the elements on and below diagonal `k` of a matrix.

    Examples:
        >>> cx.tril_indices_from(cx.eye(2), -1)
        (array([1]), array([0]))
    """
    return _from_matrix(arr, k, False, "tril_indices_from")


@on_common_device
def triu_indices_from(arr: ArrayLike, k: SupportsIndex = 0) -> tuple[ndarray, ndarray]:
    """Index the elements on and above diagonal `k` of a matrix.

    Examples:
        >>> cx.triu_indices_from(cx.eye(2), 1)
        (array([0]), array([1]))
    """
    return _from_matrix(arr, k, True, "triu_indices_from")


def mask_indices(
    n: SupportsIndex, mask_func: Callable[[ndarray, Any], ArrayLike], k: Any = 0
) -> tuple[ndarray, ...]:
    """Index the elements that `mask_func(ones, k)` keeps of an `n` by `n` matrix.

    Examples:
        >>> cx.mask_indices(2, cx.triu)
        (array([0, 0, 1]), array([0, 1, 1]))
    """
    return nonzero(mask_func(_core.full((n, n), 1, caller="mask_indices"), k))


def _extents(shape: Integers, order: str, caller: str) -> tuple[list[int], int]:
    """Read a shape, and give the step through it from the slowest axis."""
    if order not in ("C", "F", "c", "f", None):
        raise ValueError(f"{caller}: order must be 'C' or 'F', not {order!r}.")
    extents = [as_extent(extent, caller) for extent in as_integers(shape)]
    if math.prod(extents) > np.iinfo(np.intp).max:
        raise ValueError(
            f"{caller}: the shape {tuple(extents)} has more elements than an int64 "
            "can number."
        )
    return extents, -1 if order in ("F", "f") else 1


@on_common_device
def unravel_index(
    indices: ArrayLike, shape: Integers, order: str = "C"
) -> tuple[ndarray, ...]:
    """Turn flat positions into an index for each axis. It waits, to check them.

    Examples:
        >>> cx.unravel_index([1, 5], (2, 3))
        (array([0, 1]), array([1, 2]))
    """
    caller = "unravel_index"
    extents, step = _extents(shape, order, caller)
    positions = integer_array(asarray(indices), "indices", caller)
    if positions.ndim and not extents:
        raise ValueError(
            f"{caller}: a 0-d shape takes one index, not an array of them."
        )
    positions = within(positions, math.prod(extents), "raise", caller).copy()
    found = unravel(positions, extents[::step])[: len(extents)]
    return tuple(map(_core.to_scalar, found[::step]))


def _ravel_indices(extents: list[int], modes: list[str], *indices: ndarray) -> ndarray:
    caller = "ravel_multi_index"
    position = _core.full(broadcast_shapes(*(index.shape for index in indices)), 0)
    for given, extent, mode in zip(indices, extents, modes, strict=True):
        index = integer_array(given, "indices", caller)
        if position.size:
            position = position * extent + within(index, extent, mode, caller)
    return _core.to_scalar(position)


def ravel_multi_index(
    multi_index: Sequence[ArrayLike] | ndarray,
    dims: Integers,
    mode: str | Sequence[str] = "raise",
    order: str = "C",
) -> ndarray:
    """Turn an index for each axis into flat positions.

    Args:
        multi_index: The indices, which broadcast together.
        dims: The shape that they index.
        mode: What one that is negative or too large does, for all axes or for each:
            "raise" (which waits for them), "wrap" or "clip".
        order: Whether positions count in "C" or in "F" order.

    Examples:
        >>> cx.ravel_multi_index(([0, 1], [1, 2]), (2, 3))
        array([1, 5])
    """
    caller = "ravel_multi_index"
    extents, step = _extents(dims, order, caller)
    modes = list(mode) if isinstance(mode, list | tuple) else [mode] * len(extents)
    if not len(multi_index) == len(modes) == len(extents):
        raise ValueError(
            f"{caller}: the shape {tuple(extents)} needs {len(extents)} indices and "
            f"modes, but got {len(multi_index)} and {len(modes)}."
        )
    indices = list(map(asarray, multi_index))
    arguments = (extents[::step], modes[::step], *indices[::step])
    result: ndarray = _core.call_on_common_device(_ravel_indices, arguments, {}, caller)
    return result


class ndenumerate:
    """Iterate over the index and the value of each element, in C order.

    Examples:
        >>> list(cx.ndenumerate([[5, 6]]))
        [((0, 0), 5), ((0, 1), 6)]
    """

    def __init__(self, arr: ArrayLike) -> None:
        self.iter = flatiter(asarray(arr))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[tuple[int, ...], ndarray]:
        return self.iter.coords, next(self.iter)


class broadcast:
    """Describe how arrays broadcast together, and iterate over tuples of elements.

    Attributes:
        shape: The common shape.
        ndim: Its length, which `nd` is too.
        size: Its number of elements.
        iters: A flat iterator over each array, broadcast.
        numiter: How many those are.
        index: The flat position of the next tuple.

    Examples:
        >>> pairs = cx.broadcast([1, 2], [[3]])
        >>> pairs.shape, list(pairs)
        ((1, 2), [(1, 3), (2, 3)])
    """

    def __init__(self, *arrays: "ArrayLike | broadcast") -> None:
        operands: list[ndarray] = []
        for x in arrays:
            operands += x._operands if isinstance(x, broadcast) else [asarray(x)]
        self._operands: list[ndarray] = operands
        self.shape = broadcast_shapes(*(x.shape for x in operands))
        self.nd = self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.numiter = len(operands)
        self.reset()

    def reset(self) -> None:
        """Go back to the first elements."""
        self.index = 0
        self.iters = tuple(
            flatiter(_core.broadcast_to(x, self.shape)) for x in self._operands
        )

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[ndarray, ...]:
        if self.index >= self.size:
            raise StopIteration
        self.index += 1
        return tuple(next(elements) for elements in self.iters)
