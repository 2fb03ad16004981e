"""Norms and condition numbers."""

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from cxarray import _ufuncs as ufuncs
from cxarray._conventions import Axes, normalize_axes, normalize_axis, on_common_device
from cxarray._core import asarray, ndarray, to_scalar, where
from cxarray._dtypes import INEXACT_MACHINE_DTYPES, part_dtype
from cxarray._manipulation import expand_dims, moveaxis
from cxarray._matrices import eye
from cxarray._statistics import power_of_size, squared_magnitude, widen_half
from cxarray._type_checks import as_inexact
from cxarray.linalg import _routines
from cxarray.linalg._operands import doubled, matrices, promoted, squares

_MATRIX_AXES = (-2, -1)
# A dot product beats a fused sum while its operand, which it stores, stays in cache.
_SHORT_VECTOR = 2**17


def _vector_norm(x: ndarray, order: Any, axes: tuple[int, ...], caller: str) -> ndarray:
    """Reduce `axes` as one vector, and keep them with length 1."""
    result: ndarray
    if isinstance(order, str):
        raise ValueError(f"{caller}: invalid norm order {order!r} for vectors.")
    power = 2.0 if order is None else float(order)
    if power == 2:
        result = power_of_size(
            squared_magnitude(x).sum(axes, keepdims=True), ufuncs.sqrt
        )
    elif power == math.inf:
        result = abs(x).max(axes, keepdims=True, initial=0)
    elif power == -math.inf:
        result = abs(x).min(axes, keepdims=True)
    elif power == 0:
        result = (x != 0).sum(axes, keepdims=True)
    elif power == 1:
        result = abs(x).sum(axes, keepdims=True)
    else:
        terms = power_of_size(abs(x), lambda size: size**power)
        total = terms.sum(axes, keepdims=True)
        result = power_of_size(total, lambda size: size ** (1 / power))
    return result


def _matrix_norm(x: ndarray, order: Any, axes: tuple[int, ...], caller: str) -> ndarray:
    """Reduce the axes of the rows and of the columns, and keep them with length 1."""
    if order in (None, "fro", "f"):
        return _vector_norm(x, 2, axes, caller)
    if order in (2, -2, "nuc"):
        values = _routines.svdvals(*promoted(caller, moveaxis(x, axes, _MATRIX_AXES)))
        power = 1 if order == "nuc" else math.copysign(math.inf, order)
        return expand_dims(_vector_norm(values, power, (-1,), caller)[..., 0], axes)
    if order not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"{caller}: invalid norm order {order!r} for matrices.")
    summed, compared = axes if abs(order) == 1 else axes[::-1]
    sums = abs(x).sum(summed, keepdims=True)
    return _vector_norm(sums, math.copysign(math.inf, order), (compared,), caller)


def _as_inexact(x: ArrayLike) -> tuple[ndarray, np.dtype[Any]]:
    """Give the values to compute with, and the real dtype of their norm."""
    x = as_inexact(x)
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
        ord: For vectors, as in `vector_norm`. For matrices, as in `matrix_norm`. The
            default is the root of the sum of squares.
        axis: One axis for vectors, or two for matrices. The default is all of them.
        keepdims: Whether to keep the reduced axes, with length 1.

    Examples:
        >>> cx.linalg.norm([3, 4j])
        5.0
        >>> cx.linalg.norm([[1, -2], [3, 4]], ord=1)
        6.0
    """
    x = asarray(x)
    is_plain = ord is None and (axis is None or type(axis) is int)
    if is_plain and x.dtype in INEXACT_MACHINE_DTYPES:
        if isinstance(axis, int):
            axis = normalize_axis(axis, x.ndim, "norm")
        is_short = x.ndim == 1 and x.size <= _SHORT_VECTOR
        if is_short and x.dtype.kind == "f" and not keepdims:
            total = x @ x
        else:
            total = squared_magnitude(x).sum(axis, None, None, bool(keepdims))
        return to_scalar(power_of_size(total, ufuncs.sqrt))
    values, dtype = _as_inexact(x)
    if isinstance(axis, list):
        raise TypeError(f"norm: axis must be None, an integer or a tuple, not {axis}.")
    axes = normalize_axes(axis, values.ndim, "norm")
    if len(axes) == 1 or (axis is None and ord is None):
        result = _vector_norm(values, ord, axes, "norm")
    elif len(axes) == 2:
        result = _matrix_norm(values, ord, axes, "norm")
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


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro"
) -> ndarray:
    """Give a norm of each matrix in the last two axes.

    Args:
        x: The matrices.
        keepdims: Whether to keep those axes, with length 1.
        ord: "fro" is the root of the sum of squares, and "nuc" the sum of the singular
            values. 1, inf and 2 give the largest column sum, row sum and singular
            value, and their negatives give the least.

    Examples:
        >>> cx.linalg.matrix_norm([[3, 0], [0, -4]], ord="nuc")
        7.0
    """
    values, dtype = _as_inexact(x)
    axes = normalize_axes(_MATRIX_AXES, values.ndim, "matrix_norm")
    result = _matrix_norm(values, ord, axes, "matrix_norm")
    return _finish(result, dtype, axes, keepdims)


@on_common_device
def cond(x: ArrayLike, p: float | str | None = None) -> ndarray:
    """Give the norm of each matrix times that of its inverse, or inf if it has none.

    Args:
        x: The matrices. They must be square unless `p` is None, 2 or -2.
        p: The order of `matrix_norm`. The default is 2.

    Examples:
        >>> cx.linalg.cond([[4, 0], [0, 0.5]])
        8.0
    """
    by_singular_values = p in (None, 2, -2)
    (a,) = promoted("cond", (matrices if by_singular_values else squares)(x, "cond"))
    if 0 in a.shape[-2:]:
        raise LinAlgError(f"cond is not defined on empty arrays, such as {a.shape}.")
    wide = doubled(a)
    if by_singular_values:
        values = _routines.svdvals(wide)
        largest, least = values[..., 0], values[..., -1]
        above, below = (least, largest) if p == -2 else (largest, least)
        result = where(below == 0, math.inf, above / where(below == 0, 1, below))
    else:
        axes = normalize_axes(_MATRIX_AXES, a.ndim, "cond")
        size = _matrix_norm(wide, p, axes, "cond")
        inverse = _routines.solve_or_nan(wide, eye(a.shape[-1], dtype=wide.dtype))
        result = (size * _matrix_norm(inverse, p, axes, "cond"))[..., 0, 0]
    is_singular = ufuncs.isnan(result) & ~ufuncs.isnan(a).any(_MATRIX_AXES)
    return to_scalar(where(is_singular, math.inf, result).astype(part_dtype(a.dtype)))
