"""Powers and chains of matrices, and the Array API's forms of top-level products."""

import operator
from collections.abc import Iterable, Sequence
from typing import SupportsIndex

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core, _gufuncs, _manipulation, _products
from cxarray._conventions import Integers, Out, normalize_axis
from cxarray._core import asarray, ndarray
from cxarray._matrices import eye
from cxarray.linalg._equations import inv
from cxarray.linalg._operands import squares


def matrix_power(a: ArrayLike, n: SupportsIndex) -> ndarray:
    """Raise square matrices to an integer power, by repeated squaring.

    A negative power inverts them first. Otherwise the result has their dtype.

    Examples:
        >>> cx.linalg.matrix_power([[1, 1], [1, 0]], 10).tolist()
        [[89, 55], [55, 34]]
    """
    base = squares(a, "matrix_power")
    try:
        exponent = operator.index(n)
    except TypeError:
        raise TypeError(
            f"matrix_power: exponent must be an integer, not {n!r}."
        ) from None
    if exponent == 0:
        identity = eye(base.shape[-1], dtype=base.dtype, device=base.device)
        return _core.full(base.shape, identity, device=base.device)
    if exponent < 0:
        base = inv(base)
    result = base
    for digit in f"{abs(exponent):b}"[1:]:
        result = result @ result
        if digit == "1":
            result = result @ base
    return result


def _cheapest_splits(sides: list[int]) -> dict[tuple[int, int], int]:
    """Find where to split each run of a chain, for the fewest multiplications.

    Matrix `i` is `sides[i]` by `sides[i + 1]`. A run is its start and its end.
    """
    count = len(sides) - 1
    costs = {(i, i + 1): 0 for i in range(count)}
    splits = {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            end = start + length
            outputs = sides[start] * sides[end]
            costs[start, end], splits[start, end] = min(
                (costs[start, i] + costs[i, end] + outputs * sides[i], i)
                for i in range(start + 1, end)
            )
    return splits


def multi_dot(arrays: Iterable[ArrayLike], *, out: Out = None) -> ndarray:
    """Multiply a chain of matrices, in the order that takes the least work.

    Args:
        arrays: At least two. The first and the last may be vectors.
        out: Where to store the result, as for `dot`.

    Examples:
        >>> cx.linalg.multi_dot([[1, 1], [[1, 2], [3, 4]], [1, 10]])
        64
    """
    chain = [asarray(x) for x in arrays]
    if len(chain) < 2:
        raise ValueError(f"multi_dot: Expecting at least two arrays, not {len(chain)}.")
    if len(chain) == 2:
        return _products.dot(chain[0], chain[1], out)
    first, *middle, last = chain
    if {first.ndim, last.ndim} - {1, 2} or any(x.ndim != 2 for x in middle):
        raise LinAlgError(
            f"multi_dot: the shapes are {[x.shape for x in chain]}, but each array "
            "must be two-dimensional. Only the first and the last may be vectors."
        )
    rows = first.shape[0] if first.ndim == 2 else 1
    columns = last.shape[1] if last.ndim == 2 else 1
    splits = _cheapest_splits([rows, *(len(x) for x in chain[1:]), columns])

    # A run comes after those that contain it. A long chain is too deep to recurse.
    runs = [(0, len(chain))]
    for start, end in runs:
        if end - start > 1:
            runs += [(start, splits[start, end]), (splits[start, end], end)]
    products = {(i, i + 1): x for i, x in enumerate(chain)}
    for start, end in reversed(runs):
        if split := splits.get((start, end)):
            left, right = products.pop((start, split)), products.pop((split, end))
            products[start, end] = _products.dot(left, right, None if products else out)
    return products[0, len(chain)]


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Give `x1 @ x2`.

    Examples:
        >>> cx.linalg.matmul([[1, 2], [3, 4]], [1, 10])
        array([21, 43])
    """
    result: ndarray = _core.matmul(x1, x2)
    return result


def tensordot(
    x1: ArrayLike, x2: ArrayLike, /, *, axes: SupportsIndex | Sequence[Integers] = 2
) -> ndarray:
    """Sum products over pairs of axes, as `cx.tensordot` does.

    Examples:
        >>> cx.linalg.tensordot(cx.ones((2, 3)), cx.ones(3), axes=1)
        array([3., 3.])
    """
    return _products.tensordot(x1, x2, axes)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """Sum `conj(x1) * x2` along an axis.

    Examples:
        >>> cx.linalg.vecdot([1j, 2], [1j, 3])
        (7+0j)
    """
    result: ndarray = _gufuncs.vecdot(x1, x2, axis=axis)
    return result


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Multiply each element of one vector by each of another.

    Examples:
        >>> cx.linalg.outer([1, 2], [1, 10]).tolist()
        [[1, 10], [2, 20]]
    """
    x, y = asarray(x1), asarray(x2)
    if x.ndim != 1 or y.ndim != 1:
        raise ValueError(
            f"outer: Input arrays must be one-dimensional, but have shapes {x.shape} "
            f"and {y.shape}. cx.outer flattens them."
        )
    return _products.outer(x, y)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """Give the cross products of vectors of three elements along an axis.

    Examples:
        >>> cx.linalg.cross([1, 0, 0], [0, 1, 0])
        array([0, 0, 1])
    """
    x, y = asarray(x1), asarray(x2)
    if any(z.shape[normalize_axis(axis, z.ndim, "cross")] != 3 for z in (x, y)):
        raise ValueError(
            f"cross: both arrays must have 3 elements along axis {axis}, but their "
            f"shapes are {x.shape} and {y.shape}."
        )
    return _products.cross(x, y, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: SupportsIndex = 0) -> ndarray:
    """View a diagonal of each matrix in the last two axes.

    Examples:
        >>> cx.linalg.diagonal([[[1, 2], [3, 4]]])
        array([[1, 4]])
    """
    return _manipulation.diagonal(x, offset, -2, -1)


def trace(
    x: ArrayLike, /, *, offset: SupportsIndex = 0, dtype: DTypeLike | None = None
) -> ndarray:
    """Sum a diagonal of each matrix in the last two axes.

    Examples:
        >>> cx.linalg.trace([[[1, 2], [3, 4]]])
        array([5])
    """
    return _products.trace(x, offset, -2, -1, dtype)


matrix_transpose = _manipulation.matrix_transpose
