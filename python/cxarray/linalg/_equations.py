"""Linear equations, inverses and determinants."""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple, SupportsIndex

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from cxarray._conventions import any_in_batch, normalize_axes, on_common_device
from cxarray._core import asarray, full, ndarray, to_scalar
from cxarray._dtypes import part_dtype
from cxarray._statistics import squared_magnitude
from cxarray.linalg import _routines
from cxarray.linalg._operands import columns, promoted, squares


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


@on_common_device
def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Solve `a @ x = b`.

    Args:
        a: Square matrices.
        b: One vector, or matrices whose batch axes broadcast with those of `a`.

    Raises:
        LinAlgError: If a matrix is singular, or is not square.

    Examples:
        >>> cx.linalg.solve([[2, 0], [1, 1]], [2, 3j])
        array([ 1.+0.j, -1.+3.j])
    """
    x, y = promoted("solve", squares(a, "solve"), asarray(b))
    solution = _routines.solve(x, columns(x, y, "solve"))
    return solution[..., 0] if y.ndim == 1 else solution


def inv(a: ArrayLike) -> ndarray:
    """Invert square matrices. To apply an inverse, `solve` is faster and more accurate.

    Raises:
        LinAlgError: If a matrix is singular, or is not square.

    Examples:
        >>> cx.linalg.inv([[2, 0], [1, 1]]).tolist()
        [[0.5, 0.0], [-0.5, 1.0]]
    """
    return _routines.inv(*promoted("inv", squares(a, "inv")))


def det(a: ArrayLike) -> ndarray:
    """Give the determinants of square matrices, lazily.

    Examples:
        >>> cx.linalg.det([[1, 2], [4, 4]])
        -4.0
    """
    return to_scalar(_routines.det(*promoted("det", squares(a, "det"))))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """Give determinants as `sign * exp(logabsdet)`, which cannot overflow.

    A complex sign has magnitude 1. A singular matrix gives 0 and -inf.

    Examples:
        >>> cx.linalg.slogdet([[0, 1], [1, 0]])
        SlogdetResult(sign=-1.0, logabsdet=0.0)
    """
    parts = _routines.slogdet(*promoted("slogdet", squares(a, "slogdet")))
    return SlogdetResult(*map(to_scalar, parts))


def _fit(a: ndarray, b: ndarray, cutoff: float) -> tuple[ndarray, ...]:
    """Do as `_routines.lstsq` does, for empty matrices too."""
    (m, n), k = a.shape, b.shape[1]
    if a.size == 0:
        return (
            full((n, k), 0, a.dtype, device=a.device),
            squared_magnitude(b).sum(0),
            full((), 0, np.int32, device=a.device),
            full(0, 0, part_dtype(a.dtype), device=a.device),
        )
    if k > 0:
        return _routines.lstsq(a, b, cutoff=cutoff)
    x, residuals, *rest = _routines.lstsq(a, full((m, 1), 0, a.dtype), cutoff=cutoff)
    return x[:, :0], residuals[:0], *rest


@on_common_device
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Find the shortest `x` among those that minimise the norm of `a @ x - b`.

    Args:
        a: One matrix, of m rows and n columns.
        b: A vector of m elements, or a matrix of m rows.
        rcond: Singular values up to this fraction of the largest count as zero. The
            default is `max(m, n)` times float64's epsilon, and a negative one is that
            epsilon.

    Returns:
        `x`, the squared residual of each column, the rank of `a` and its singular
        values. The residuals are empty unless the rank is n, and m is greater.

    Examples:
        >>> x, residuals, rank, _ = cx.linalg.lstsq([[1], [1]], [1, 3])
        >>> x.round(9), residuals.round(9), rank
        (array([2.]), array([2.]), 1)
    """
    matrix, sides = asarray(a), asarray(b)
    if matrix.ndim != 2 or sides.ndim not in (1, 2) or len(matrix) != len(sides):
        raise LinAlgError(
            f"lstsq: Incompatible dimensions {matrix.shape} and {sides.shape}. a must "
            "be one matrix, and b a vector or a matrix with as many rows."
        )
    matrix, sides = promoted("lstsq", matrix, sides)
    m, n = matrix.shape
    cutoff = float(np.finfo(np.float64).eps * max(m, n) if rcond is None else rcond)
    x, residuals, rank, values = _fit(matrix, columns(matrix, sides, "lstsq"), cutoff)
    if m <= n or any_in_batch(rank != n):
        residuals = residuals[:0].copy()
    return x[:, 0] if sides.ndim == 1 else x, residuals, to_scalar(rank), values


@on_common_device
def tensorsolve(
    a: ArrayLike, b: ArrayLike, axes: Sequence[SupportsIndex] | None = None
) -> ndarray:
    """Solve `tensordot(a, x, x.ndim) = b`.

    Args:
        a: Its shape is that of `b` and then that of `x`, which have the same size.
        b: The right-hand side.
        axes: Axes of `a` to move to the end first.

    Examples:
        >>> cx.linalg.tensorsolve(2 * cx.eye(4).reshape(4, 2, 2), [2, 4, 6, 8]).tolist()
        [[1.0, 2.0], [3.0, 4.0]]
    """
    tensor, sides = asarray(a), asarray(b)
    if axes is not None:
        moved = normalize_axes(axes, tensor.ndim, "tensorsolve")
        kept = [axis for axis in range(tensor.ndim) if axis not in moved]
        tensor = tensor.transpose([*kept, *moved])
    # With as many axes as `b` has, this takes them all, as NumPy does.
    shape = tensor.shape[-(tensor.ndim - sides.ndim) :]
    size = math.prod(shape)
    if tensor.size != size * size:
        raise LinAlgError(
            f"tensorsolve: shapes {tensor.shape} and {sides.shape} do not fit. The "
            "leading axes of a, one for each of b's, must have the size of the rest."
        )
    return solve(tensor.reshape(size, size), sides.reshape(-1)).reshape(shape)


def tensorinv(a: ArrayLike, ind: SupportsIndex = 2) -> ndarray:
    """Invert a tensor as a matrix whose rows are its first `ind` axes.

    The result has the other axes first.

    Examples:
        >>> cx.linalg.tensorinv(cx.eye(6).reshape(2, 3, 6)).shape
        (6, 2, 3)
    """
    tensor, count = asarray(a), operator.index(ind)
    if count <= 0:
        raise ValueError(
            f"tensorinv: Invalid ind argument {count}. It must be positive."
        )
    leading, trailing = tensor.shape[:count], tensor.shape[count:]
    matrix = tensor.reshape(math.prod(leading), math.prod(trailing))
    return inv(squares(matrix, "tensorinv")).reshape(trailing + leading)
