"""The generalised ufuncs that are composed from `matmul`."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import on_common_device
from cxarray._core import ndarray


def _operand(x: ArrayLike, core_axes: int, caller: str) -> ndarray:
    """Convert an operand that must have at least `core_axes` dimensions."""
    x = _core.asarray(x)
    if x.ndim < core_axes:
        raise ValueError(
            f"{caller}: an operand of shape {x.shape} does not have enough dimensions: "
            f"it needs at least {core_axes}."
        )
    return x


def _product(
    a: ndarray,
    b: ndarray,
    keep: tuple[Any, ...],
    caller: str,
    keywords: dict[str, Any],
) -> ndarray:
    """Multiply stacks of matrices, and index the last two axes with `keep`."""
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(
            f"{caller}: the operands mismatch in their core dimension: size "
            f"{a.shape[-1]} is different from {b.shape[-2]}."
        )
    if unknown := keywords.keys() - {"dtype", "signature", "casting", "order", "subok"}:
        raise TypeError(
            f"{caller}() got an unexpected keyword argument {min(unknown)!r}"
        )
    product: ndarray = _core.matmul(a, b, **keywords)
    return product[(..., *keep)]


def _deliver(result: ndarray, out: Any, caller: str, keywords: dict[str, Any]) -> Any:
    """Return `result` as a ufunc does: through `out` if there is one."""
    if isinstance(out, tuple):
        (out,) = out
    if out is ...:
        return result
    if out is None:
        return _core.to_scalar(result) if result.ndim == 0 else result
    casting = keywords.get("casting", "same_kind")
    return _core.store(out, result, casting=casting, caller=caller)


def _axis_last(x: ndarray, axis: int, caller: str) -> ndarray:
    """Move one axis to the end."""
    axis = normalize_axis_index(axis, x.ndim, caller)
    return x.transpose(*range(axis), *range(axis + 1, x.ndim), axis)


@on_common_device
def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    **keywords: Any,
) -> Any:
    """Compute the dot products of vectors, conjugating the first of each pair.

    Args:
        x1: The vectors to conjugate.
        x2: The other vectors. The remaining axes broadcast.
        out: Where to store the result.
        axis: The axis along which the vectors lie.
        keepdims: Whether to keep that axis, with length 1.
        **keywords: `dtype`, `casting` and `order`, as for any ufunc.

    Examples:
        >>> cx.vecdot([1j, 2], [1j, 3]).item()
        (7+0j)
    """
    a, b = (_axis_last(_operand(x, 1, "vecdot"), axis, "vecdot") for x in (x1, x2))
    keep = (0, slice(None)) if keepdims else (0, 0)
    result = _product(a.conj()[..., None, :], b[..., None], keep, "vecdot", keywords)
    if keepdims:
        order = list(range(result.ndim - 1))
        order.insert(axis % result.ndim, result.ndim - 1)
        result = result.transpose(order)
    return _deliver(result, out, "vecdot", keywords)


@on_common_device
def matvec(x1: ArrayLike, x2: ArrayLike, /, out: Any = None, **keywords: Any) -> Any:
    """Multiply each matrix in `x1` by each vector in `x2`, broadcasting the stacks.

    Examples:
        >>> cx.matvec([[1, 2], [3, 4]], [1, -1]).tolist()
        [-1, -1]
    """
    a, b = _operand(x1, 2, "matvec"), _operand(x2, 1, "matvec")
    result = _product(a, b[..., None], (0,), "matvec", keywords)
    return _deliver(result, out, "matvec", keywords)


@on_common_device
def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: Any = None, **keywords: Any) -> Any:
    """Multiply the conjugate of each vector in `x1` by each matrix in `x2`.

    Examples:
        >>> cx.vecmat([1, -1], [[1, 2], [3, 4]]).tolist()
        [-2, -2]
    """
    a, b = _operand(x1, 1, "vecmat"), _operand(x2, 2, "vecmat")
    result = _product(a.conj()[..., None, :], b, (0, slice(None)), "vecmat", keywords)
    return _deliver(result, out, "vecmat", keywords)
