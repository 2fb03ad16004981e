"""Linear algebra."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _ufuncs as ufuncs
from cxarray._conventions import Axes, normalize_axes
from cxarray._core import asarray, ndarray, to_scalar
from cxarray._dtypes import kind_of, part_dtype
from cxarray._statistics import squared_magnitude, widen_half

__all__ = ["norm", "vector_norm"]


def __dir__() -> list[str]:
    return __all__


def _vector_norm(x: ndarray, order: Any, axes: tuple[int, ...], caller: str) -> ndarray:
    """Reduce `axes` as one vector, and keep them with length 1."""
    result: ndarray
    if isinstance(order, str):
        raise ValueError(f"{caller}: invalid norm order {order!r} for vectors.")
    power = 2.0 if order is None else float(order)
    if power == 2:
        result = ufuncs.sqrt(squared_magnitude(x).sum(axes, keepdims=True))
    elif power == math.inf:
        result = abs(x).max(axes, keepdims=True, initial=0)
    elif power == -math.inf:
        result = abs(x).min(axes, keepdims=True)
    elif power == 0:
        result = (x != 0).sum(axes, keepdims=True)
    elif power == 1:
        result = abs(x).sum(axes, keepdims=True)
    else:
        result = (abs(x) ** power).sum(axes, keepdims=True) ** (1 / power)
    return result


def _matrix_norm(x: ndarray, order: Any, axes: tuple[int, ...]) -> ndarray:
    """Reduce the axes of the rows and of the columns, and keep them with length 1."""
    if order in (None, "fro", "f"):
        return _vector_norm(x, 2, axes, "norm")
    if order in (2, -2, "nuc"):
        raise NotImplementedError(
            f"norm: the matrix norm of order {order!r} needs singular values, which "
            "cxarray does not compute. Use numpy.linalg.norm(numpy.asarray(x), ...)."
        )
    if order not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"norm: invalid norm order {order!r} for matrices.")
    summed, compared = axes if abs(order) == 1 else axes[::-1]
    sums = abs(x).sum(summed, keepdims=True)
    return _vector_norm(sums, math.copysign(math.inf, order), (compared,), "norm")


def _as_inexact(x: ArrayLike) -> tuple[ndarray, np.dtype[Any]]:
    """Give the values to compute with, and the real dtype of their norm."""
    x = asarray(x)
    if kind_of(x.dtype) not in "fc":
        x = x.astype(np.float64)
    return widen_half(x), part_dtype(x.dtype)


def _finish(
    result: ndarray, dtype: np.dtype[Any], axes: tuple[int, ...], keepdims: bool
) -> ndarray:
    """Round to the norm's dtype, and drop the reduced axes unless they are wanted."""
    result = result.astype(dtype, copy=False)
    return to_scalar(result if keepdims else result.squeeze(axes))


def norm(
    x: ArrayLike,
    ord: float | str | None = None,
    axis: Axes = None,
    keepdims: bool = False,
) -> ndarray:
    """Give a vector or matrix norm.

    Args:
        x: The values.
        ord: For vectors, as in `vector_norm`. For matrices, "fro", 1 or -1 (the largest
            or least column sum), or inf or -inf (the same for rows). The default is the
            root of the sum of squares.
        axis: One axis for vectors, or two for matrices. The default is all of them.
        keepdims: Whether to keep the reduced axes, with length 1.

    Raises:
        NotImplementedError: For the matrix orders 2, -2 and "nuc".

    Examples:
        >>> cx.linalg.norm([3, 4j])
        5.0
        >>> cx.linalg.norm([[1, -2], [3, 4]], ord=1)
        6.0
    """
    values, dtype = _as_inexact(x)
    if isinstance(axis, list):
        raise TypeError(f"norm: axis must be None, an integer or a tuple, not {axis}.")
    axes = normalize_axes(axis, values.ndim, "norm")
    if len(axes) == 1 or (axis is None and ord is None):
        result = _vector_norm(values, ord, axes, "norm")
    elif len(axes) == 2:
        result = _matrix_norm(values, ord, axes)
    else:
        raise ValueError(
            f"norm: improper number of dimensions to norm: {len(axes)}. Name one axis "
            "or two, or use vector_norm."
        )
    return _finish(result, dtype, axes, keepdims)


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> ndarray:
    """Give `sum(abs(x) ** ord) ** (1 / ord)` over any number of axes.

    Args:
        x: The values.
        axis: The axes that make up one vector. The default is all of them.
        keepdims: Whether to keep them, with length 1.
        ord: Any number. inf and -inf give the largest and least magnitude, and 0 counts
            the elements that are not zero.

    Examples:
        >>> cx.linalg.vector_norm([[1, -2], [3, 4]], ord=1)
        10.0
    """
    values, dtype = _as_inexact(x)
    axes = normalize_axes(axis, values.ndim, "vector_norm")
    return _finish(
        _vector_norm(values, ord, axes, "vector_norm"), dtype, axes, keepdims
    )
