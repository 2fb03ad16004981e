"""Diagonal and triangular matrices, as comparisons of indices that fuse."""

import operator
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._conventions import as_extent, on_common_device
from cxarray._core import asarray, iota, ndarray, where
from cxarray._creation import zeros
from cxarray._manipulation import diagonal

__all__ = ["diag", "eye", "identity", "tri", "tril", "triu"]


def _diagonal_numbers(
    rows: SupportsIndex, columns: SupportsIndex | None, device: str | None, caller: str
) -> ndarray:
    """Number each element by its diagonal: 0 on the main one and positive above."""
    row = iota(as_extent(rows, caller), device=device)
    column = row if columns is None else iota(as_extent(columns, caller), device=device)
    return column - row[:, None]


@on_common_device
def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = float,
    order: str = "C",
    *,
    device: str | None = None,
) -> ndarray:
    """Make an `N` by `M` matrix with ones on diagonal `k` and zeros elsewhere.

    Examples:
        >>> cx.eye(2, 3, k=1, dtype=int).tolist()
        [[0, 1, 0], [0, 0, 1]]
    """
    if order not in ("C", "F", "c", "f", None):
        raise ValueError(f"eye: order must be 'C' or 'F', not {order!r}.")
    on_diagonal = _diagonal_numbers(N, M, device, "eye") == operator.index(k)
    return on_diagonal.astype(dtype, order)


def identity(
    n: SupportsIndex, dtype: DTypeLike | None = None, *, device: str | None = None
) -> ndarray:
    """Make the `n` by `n` identity matrix.

    Examples:
        >>> cx.identity(2).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
    """
    return eye(n, dtype=dtype, device=device)


@on_common_device
def diag(v: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Put a vector on diagonal `k` of a new matrix, or view that diagonal of a matrix.

    Examples:
        >>> cx.diag([1, 2], k=-1).tolist()
        [[0, 0, 0], [1, 0, 0], [0, 2, 0]]
        >>> cx.diag([[1, 2], [3, 4]])
        array([1, 4])
    """
    x, offset = asarray(v), operator.index(k)
    if x.ndim == 2:
        return diagonal(x, offset)
    if x.ndim != 1:
        raise ValueError(f"diag: the input must be 1-d or 2-d, not of shape {x.shape}.")
    if offset:
        x = _core.concatenate([x, zeros(abs(offset), x.dtype)])
    on_diagonal = _diagonal_numbers(x.size, None, None, "diag") == offset
    return where(on_diagonal, x[:, None] if offset > 0 else x, zeros((), x.dtype))


@on_common_device
def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = float,
    *,
    device: str | None = None,
) -> ndarray:
    """Make an `N` by `M` matrix with ones on and below diagonal `k`.

    Examples:
        >>> cx.tri(2, 3, dtype=int).tolist()
        [[1, 0, 0], [1, 1, 0]]
    """
    rows = max(operator.index(N), 0)
    columns = rows if M is None else max(operator.index(M), 0)
    numbers = _diagonal_numbers(rows, columns, device, "tri")
    return (numbers <= operator.index(k)).astype(dtype)


def _diagonals_of(x: ndarray, caller: str) -> ndarray:
    """Number the diagonals of a stack of matrices. A vector is each row of a square."""
    if x.ndim == 0:
        raise TypeError(f"{caller}: the input must have at least one axis.")
    return _diagonal_numbers(x.shape[-2:][0], x.shape[-1], None, caller)


@on_common_device
def tril(m: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Copy matrices with the elements above diagonal `k` set to zero.

    Examples:
        >>> cx.tril([[1, 2], [3, 4]]).tolist()
        [[1, 0], [3, 4]]
    """
    x = asarray(m)
    return where(_diagonals_of(x, "tril") <= operator.index(k), x, zeros((), x.dtype))


@on_common_device
def triu(m: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Copy matrices with the elements below diagonal `k` set to zero.

    Examples:
        >>> cx.triu([[1, 2], [3, 4]]).tolist()
        [[1, 2], [0, 4]]
    """
    x = asarray(m)
    return where(_diagonals_of(x, "triu") >= operator.index(k), x, zeros((), x.dtype))
