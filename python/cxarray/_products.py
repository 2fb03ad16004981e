"""Products of arrays, on top of `matmul`."""

import operator
from collections.abc import Iterable, Sequence
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._contraction import Tensor, contract
from cxarray._conventions import (
    Integers,
    Out,
    deliver,
    normalize_axes,
    on_common_device,
    out_dtype,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import kind_of, result_type
from cxarray._manipulation import diagonal
from cxarray._statistics import widen_half

__all__ = ["dot", "inner", "outer", "tensordot", "trace", "vdot"]


def _sum_products(
    x: ndarray, y: ndarray, x_axes: Integers, y_axes: Integers, caller: str
) -> ndarray:
    """Contract pairs of axes. The result has the other axes of `x`, then of `y`."""
    x_summed = normalize_axes(x_axes, x.ndim, caller)
    y_summed = normalize_axes(y_axes, y.ndim, caller)
    if [x.shape[i] for i in x_summed] != [y.shape[i] for i in y_summed]:
        raise ValueError(
            f"{caller}: shapes {x.shape} and {y.shape} not aligned: axes {x_summed} of "
            f"the first must have the lengths of axes {y_summed} of the second."
        )
    partners = dict(zip(y_summed, x_summed, strict=True))
    x_labels = tuple(range(x.ndim))
    y_labels = tuple(partners.get(i, x.ndim + i) for i in range(y.ndim))
    kept = [label for label in x_labels + y_labels if label not in x_summed]

    dtype = result_type(x, y)
    x, y = (widen_half(z.astype(dtype, copy=False)) for z in (x, y))
    product = contract(Tensor(x, x_labels), Tensor(y, y_labels), kept)
    return asarray(product.arranged(kept), dtype, order="C")


@on_common_device
def tensordot(
    a: ArrayLike, b: ArrayLike, axes: SupportsIndex | Sequence[Integers] = 2
) -> ndarray:
    """Sum products over pairs of axes.

    Args:
        a: The first operand.
        b: The second operand.
        axes: A number n, to pair the last n axes of `a` with the first n of `b`, or the
            axes of `a` and then those of `b` that pair with them.

    Returns:
        An array with the other axes of `a`, followed by the other axes of `b`.

    Examples:
        >>> cx.tensordot(cx.ones((2, 3, 4)), cx.ones((4, 3)), ([1, 2], [1, 0]))
        array([12., 12.])
    """
    if not isinstance(axes, Iterable) or getattr(axes, "ndim", 1) == 0:
        count = operator.index(axes)  # type: ignore[arg-type]
        axes = range(-count, 0), range(count)
    a_axes, b_axes = axes
    return _sum_products(asarray(a), asarray(b), a_axes, b_axes, "tensordot")


@on_common_device
def dot(a: ArrayLike, b: ArrayLike, out: Out = None) -> ndarray:
    """Sum products over the last axis of `a` and the second to last, or only, of `b`.

    Args:
        a: The first operand. A scalar on either side simply multiplies.
        b: The second operand.
        out: Where to store the result. It must have exactly its shape and dtype.

    Examples:
        >>> cx.dot([[1, 2], [3, 4]], [1j, 1])
        array([2.+1.j, 4.+3.j])
    """
    x, y = asarray(a), asarray(b)
    if x.ndim == 0 or y.ndim == 0:
        result = x * y
    elif x.ndim <= 2 and y.ndim <= 2 and x.shape[-1] == y.shape[0]:
        # Unlike `dot`, the `@` of ml_dtypes widens.
        result = (x @ y).astype(result_type(x, y), copy=False)
    else:
        result = _sum_products(x, y, -1, max(y.ndim - 2, 0), "dot")
    if out is not None and out_dtype(out, "dot") != result.dtype:
        raise ValueError(f"dot: out must have dtype {result.dtype}, not {out.dtype}.")
    return deliver(result, out, "dot")


@on_common_device
def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Sum products over the last axis of both operands, conjugating neither.

    Examples:
        >>> cx.inner([[1, 2], [3, 4]], [1, 10])
        array([21, 43])
    """
    x, y = asarray(a), asarray(b)
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    return _core.to_scalar(_sum_products(x, y, -1, -1, "inner"))


@on_common_device
def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Give the dot product of two flattened arrays, conjugating the first.

    Examples:
        >>> cx.vdot([1j, 2], [1j, 3])
        (7+0j)
    """
    x, y = asarray(a), asarray(b)
    if x.size != y.size:
        raise ValueError(
            f"vdot: shapes {x.shape} and {y.shape} must have the same size."
        )
    if kind_of(x.dtype) == "c":
        x = x.conj()
    return (x.reshape(-1) @ y.reshape(-1)).astype(result_type(x, y), copy=False)


@on_common_device
def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> ndarray:
    """Multiply each element of flattened `a` by each of flattened `b`.

    Examples:
        >>> cx.outer([1, 2], [1, 10]).tolist()
        [[1, 10], [2, 20]]
    """
    column, row = asarray(a).reshape(-1)[:, None], asarray(b).reshape(-1)
    result: ndarray = ufuncs.multiply(column, row, out=out)
    return result


@on_common_device
def trace(
    a: ArrayLike,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> ndarray:
    """Sum along a diagonal. The arguments are those of `diagonal` and `sum`.

    Examples:
        >>> cx.trace([[1, 2], [3, 4]])
        5
    """
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)
