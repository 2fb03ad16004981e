"""Products of arrays, on top of `matmul`."""

import functools
import operator
import warnings
from collections.abc import Iterable, Sequence
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._assembly import stack
from cxarray._contraction import CACHED_PLANS, Contraction, need_no_cast
from cxarray._conventions import (
    Integers,
    Out,
    as_integers,
    deliver,
    normalize_axes,
    normalize_axis,
    on_common_device,
    out_dtype,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import kind_of, result_type
from cxarray._manipulation import diagonal, moveaxis
from cxarray._statistics import widen_half
from cxarray._subscripts import Shapes, make_plan

__all__ = ["cross", "dot", "inner", "kron", "outer", "tensordot", "trace", "vdot"]


@functools.lru_cache(maxsize=CACHED_PLANS)
def _pairing(
    shapes: Shapes, x_axes: tuple[int, ...], y_axes: tuple[int, ...], caller: str
) -> Contraction:
    """Check that axes pair up, and plan the sum over them."""
    x_shape, y_shape = shapes
    x_summed = normalize_axes(x_axes, len(x_shape), caller)
    y_summed = normalize_axes(y_axes, len(y_shape), caller)
    if [x_shape[i] for i in x_summed] != [y_shape[i] for i in y_summed]:
        raise ValueError(
            f"{caller}: shapes {x_shape} and {y_shape} not aligned: axes {x_summed} of "
            f"the first must have the lengths of axes {y_summed} of the second."
        )
    partners = dict(zip(y_summed, x_summed, strict=True))
    x_labels = tuple(range(len(x_shape)))
    y_labels = tuple(partners.get(i, len(x_shape) + i) for i in range(len(y_shape)))
    kept = tuple(label for label in x_labels + y_labels if label not in x_summed)
    return Contraction(make_plan([x_labels, y_labels], kept, shapes))


def _sum_products(
    x: ndarray,
    y: ndarray,
    x_axes: tuple[int, ...],
    y_axes: tuple[int, ...],
    caller: str,
) -> ndarray:
    """Contract pairs of axes. The result has the other axes of `x`, then of `y`."""
    contraction = _pairing((x.shape, y.shape), x_axes, y_axes, caller)
    if need_no_cast([x, y]):
        return asarray(contraction([x, y]), order="C")
    dtype = result_type(x, y)
    product = contraction([widen_half(z.astype(dtype, copy=False)) for z in (x, y)])
    return asarray(product, dtype, order="C")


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
        a_axes, b_axes = tuple(range(-count, 0)), tuple(range(count))
    else:
        a_axes, b_axes = map(as_integers, axes)
    return _sum_products(asarray(a), asarray(b), a_axes, b_axes, "tensordot")


@_core.with_shortcut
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
        result = _sum_products(x, y, (-1,), (max(y.ndim - 2, 0),), "dot")
    if out is not None and out_dtype(out, "dot") != result.dtype:
        raise ValueError(f"dot: out must have dtype {result.dtype}, not {out.dtype}.")
    return deliver(result, out, "dot")


@_core.with_shortcut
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
    return _core.to_scalar(_sum_products(x, y, (-1,), (-1,), "inner"))


@_core.with_shortcut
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
def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Give the Kronecker product: a copy of `b`, scaled, for each element of `a`.

    The operand with fewer axes gains leading ones of length 1.

    Examples:
        >>> cx.kron([[1, 0], [0, -1]], [1, 2]).tolist()
        [[1, 2, 0, 0], [0, 0, -1, -2]]
    """
    x, y = asarray(a), asarray(b)
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    ndim = max(x.ndim, y.ndim)
    x_shape, y_shape = ((1,) * (ndim - z.ndim) + z.shape for z in (x, y))
    pairs = list(zip(x_shape, y_shape, strict=True))
    # The operands take alternate axes. Without those of length 1, there are few enough.
    axes = [axis for m, n in pairs for axis in ((m, 1), (1, n)) if axis != (1, 1)]
    x, y = x.reshape([m for m, _ in axes]), y.reshape([n for _, n in axes])
    blocks: ndarray = ufuncs.multiply(x, y, order="C", out=...)
    return blocks.reshape([m * n for m, n in pairs])


def _components(vectors: ndarray, axis: SupportsIndex, name: str) -> list[ndarray]:
    axis = normalize_axis(axis, vectors.ndim, name)
    if vectors.shape[axis] not in (2, 3):
        raise ValueError(
            f"cross: incompatible dimensions for cross product: axis {axis} of shape "
            f"{vectors.shape} must have length 2 or 3."
        )
    first = moveaxis(vectors, axis, 0)
    return [first[i, ...] for i in range(len(first))]


@on_common_device
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
) -> ndarray:
    """Give the cross products of vectors with three components.

    A vector with two components, which NumPy deprecates, has zero for its third. If
    both operands have two, the result is only the third component.

    Args:
        a: The first vectors.
        b: The second vectors. The remaining axes broadcast.
        axisa: The axis along which the vectors of `a` lie.
        axisb: The same for `b`.
        axisc: The same for the result.
        axis: If given, it replaces all three.

    Examples:
        >>> cx.cross([1, 0, 0], [[0, 1, 0], [0, 0, 1]]).tolist()
        [[0, 0, 1], [0, -1, 0]]
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = asarray(a), asarray(b)
    if x.ndim == 0 or y.ndim == 0:
        raise ValueError(
            f"cross: operands need at least one dimension, but have shapes {x.shape} "
            f"and {y.shape}."
        )
    dtype = result_type(x, y)
    u = _components(x.astype(dtype, copy=False), axisa, "cross: axisa")
    v = _components(y.astype(dtype, copy=False), axisb, "cross: axisb")
    if 2 in (len(u), len(v)):
        warnings.warn(
            "cross: Arrays of 2-dimensional vectors are deprecated. Give each vector a "
            "third component of zero.",
            DeprecationWarning,
            stacklevel=3,
        )

    def minor(i: int, j: int) -> ndarray:
        """Leave out the term of a missing component, since 0 * inf is NaN."""
        if i >= len(u) or j >= len(v):
            return -(u[j] * v[i])
        if j >= len(u) or i >= len(v):
            return u[i] * v[j]
        return u[i] * v[j] - u[j] * v[i]

    if len(u) == len(v) == 2:
        return asarray(minor(0, 1))
    vectors = stack([minor(1, 2), minor(2, 0), minor(0, 1)], axis=-1)
    return moveaxis(vectors, -1, normalize_axis(axisc, vectors.ndim, "cross: axisc"))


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
