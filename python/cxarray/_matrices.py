"""Diagonal and triangular matrices, as comparisons of indices that fuse."""

import operator
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._conventions import as_extent, on_common_device
from cxarray._core import asarray, iota, ndarray, where
from cxarray._creation import device_like, ones, zeros
from cxarray._dtypes import result_type
from cxarray._indexing import writing_to
from cxarray._manipulation import diagonal, require_axes
from cxarray._promotion import rules_of
from cxarray._scans import cumprod
from cxarray._selection import cycled

__all__ = [
    "diag",
    "diagflat",
    "eye",
    "fill_diagonal",
    "identity",
    "tri",
    "tril",
    "triu",
    "vander",
]

_SMALL_MATRIX = 2**11


def _columns(
    rows: SupportsIndex,
    columns: SupportsIndex | None,
    k: SupportsIndex,
    device: str | None,
    caller: str,
) -> tuple[ndarray, ndarray]:
    """Give each element's column, and the one at which its row meets diagonal `k`."""
    row = iota(as_extent(rows, caller), device)
    column = row if columns is None else iota(as_extent(columns, caller), device)
    if offset := operator.index(k):
        row = row + max(-row.size, min(offset, column.size))
    return column, row[:, None]


def _one_diagonal(
    rows: int, columns: int, k: int, dtype: DTypeLike | None, device: str | None
) -> ndarray:
    """Mark diagonal `k`, in bool or else in `dtype`. The elements may share memory.

    A large matrix views one line, shifted in each row, so that it compares and converts
    once for each diagonal instead of once for each element.
    """
    if rows * columns <= _SMALL_MATRIX:
        column, on_diagonal = _columns(rows, columns, k, device, "eye")
        return column == on_diagonal
    line = iota(rows + columns, device) == rows - 1 + max(-rows, min(k, columns))
    line = line.astype(dtype)
    return _core.strided_view(line, [rows, columns], line.strides * 2)[::-1]


@on_common_device
def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = float,
    order: str = "C",
    *,
    device: str | None = None,
    like: object = None,
) -> ndarray:
    """Make an `N` by `M` matrix with ones on diagonal `k` and zeros elsewhere.

    Examples:
        >>> cx.eye(2, 3, k=1, dtype=int).tolist()
        [[0, 1, 0], [0, 0, 1]]
    """
    device = device_like(like, "eye", device)
    if order not in ("C", "F", "c", "f", None):
        raise ValueError(f"eye: order must be 'C' or 'F', not {order!r}.")
    rows = as_extent(N, "eye")
    columns = rows if M is None else as_extent(M, "eye")
    mask = _one_diagonal(rows, columns, operator.index(k), dtype, device)
    return mask.astype(dtype, order or "C")


def identity(
    n: SupportsIndex,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
    like: object = None,
) -> ndarray:
    """Make the `n` by `n` identity matrix.

    Examples:
        >>> cx.identity(2).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
    """
    device = device_like(like, "identity", device)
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
    on_diagonal = _one_diagonal(x.size, x.size, offset, bool, None)
    values = x[:, None] if offset > 0 else x
    return where(on_diagonal, values, zeros((), x.dtype))


def diagflat(v: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Put the elements of any array on diagonal `k` of a new matrix.

    Examples:
        >>> cx.diagflat([[1], [2]]).tolist()
        [[1, 0], [0, 2]]
    """
    return diag(asarray(v).ravel(), k)


def require_cube(x: ndarray, caller: str) -> None:
    """Raise ValueError unless all the axes have one length."""
    if len(set(x.shape)) > 1:
        raise ValueError(
            f"{caller}: all axes must be of equal length, but the shape is {x.shape}."
        )


@on_common_device
def fill_diagonal(a: ndarray, val: ArrayLike, wrap: bool = False) -> None:
    """Assign to the elements whose indices are all equal.

    Args:
        a: A matrix, or an array with more axes, all of one length.
        val: The values, which repeat if there are too few.
        wrap: Whether the diagonal of a tall matrix starts again after skipping a row.

    Examples:
        >>> a = cx.zeros((2, 3), dtype=int)
        >>> cx.fill_diagonal(a, [5, 6])
        >>> a.tolist()
        [[5, 0, 0], [0, 6, 0]]
    """
    caller = "fill_diagonal"
    with writing_to(a, caller) as x:
        if require_axes(x, 2, caller).ndim > 2:
            require_cube(x, caller)
        values = asarray(val, x.dtype)
        if values.size == 0 or x.size == 0:
            return
        rows, columns = x.shape[:2]
        if wrap and rows > columns + 1:
            step = iota(rows - rows // (columns + 1))
            indices = [step + step // columns, step % columns]
            _core.scatter(
                x, indices, [0, 1], cycled(values, step.size), caller, checked=False
            )
        else:
            line = _core.strided_view(x, [min(rows, columns)], [sum(x.strides)])
            line[...] = cycled(values, line.size)


@on_common_device
def vander(
    x: ArrayLike, N: SupportsIndex | None = None, increasing: bool = False
) -> ndarray:
    """Make a matrix whose columns are the powers of a vector, by repeated products.

    Args:
        x: The vector.
        N: The number of columns. The default makes the matrix square.
        increasing: Whether the zeroth power comes first, instead of last.

    Examples:
        >>> cx.vander([2, 3], 3).tolist()
        [[4, 2, 1], [9, 3, 1]]
    """
    base = asarray(x)
    if base.ndim != 1:
        raise ValueError(f"vander: x must be 1-d, not of shape {base.shape}.")
    count = base.size if N is None else as_extent(N, "vander")
    dtype = base.dtype if rules_of(base.dtype) else result_type(base, np.intp)
    factors = _core.broadcast_to(base[:, None], (base.size, max(count - 1, 0)))
    parts = [ones((base.size, min(count, 1)), dtype), cumprod(factors, 1, dtype)]
    if not increasing:
        parts = [part[:, ::-1] for part in reversed(parts)]
    return asarray(_core.concatenate(parts, 1), order="C")


@on_common_device
def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = float,
    *,
    device: str | None = None,
    like: object = None,
) -> ndarray:
    """Make an `N` by `M` matrix with ones on and below diagonal `k`.

    Examples:
        >>> cx.tri(2, 3, dtype=int).tolist()
        [[1, 0, 0], [1, 1, 0]]
    """
    device = device_like(like, "tri", device)
    rows = max(operator.index(N), 0)
    columns = rows if M is None else max(operator.index(M), 0)
    column, on_diagonal = _columns(rows, columns, k, device, "tri")
    return (column <= on_diagonal).astype(dtype)


def _columns_of(x: ndarray, k: SupportsIndex, caller: str) -> tuple[ndarray, ndarray]:
    """Give `_columns` for a stack of matrices. A vector is each row of a square."""
    if x.ndim == 0:
        raise TypeError(f"{caller}: the input must have at least one axis.")
    return _columns(x.shape[-2:][0], x.shape[-1], k, None, caller)


@on_common_device
def tril(m: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Copy matrices with the elements above diagonal `k` set to zero.

    Examples:
        >>> cx.tril([[1, 2], [3, 4]]).tolist()
        [[1, 0], [3, 4]]
    """
    x = asarray(m)
    column, on_diagonal = _columns_of(x, k, "tril")
    return where(column <= on_diagonal, x, zeros((), x.dtype))


@on_common_device
def triu(m: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Copy matrices with the elements below diagonal `k` set to zero.

    Examples:
        >>> cx.triu([[1, 2], [3, 4]]).tolist()
        [[1, 2], [0, 4]]
    """
    x = asarray(m)
    column, on_diagonal = _columns_of(x, k, "triu")
    return where(column >= on_diagonal, x, zeros((), x.dtype))
