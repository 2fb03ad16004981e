"""The generalised ufuncs that are composed from `matmul`."""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.exceptions import AxisError
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import MISSING, normalize_axes, on_common_device
from cxarray._core import ndarray

# The core axes of each operand, and then of the result.
_CoreAxes: TypeAlias = list[tuple[Any, ...]]


def _operand(x: ArrayLike, core_axes: int, caller: str) -> ndarray:
    """Convert an operand that must have at least `core_axes` dimensions."""
    x = _core.asarray(x)
    if x.ndim < core_axes:
        raise ValueError(
            f"{caller}: an operand of shape {x.shape} does not have enough dimensions: "
            f"it needs at least {core_axes}."
        )
    return x


def _matmul(a: ndarray, b: ndarray, caller: str, keywords: dict[str, Any]) -> ndarray:
    if unknown := keywords.keys() - {"dtype", "signature", "casting", "order", "subok"}:
        raise TypeError(
            f"{caller}() got an unexpected keyword argument {min(unknown)!r}"
        )
    product: ndarray = _core.matmul(a, b, **keywords)
    return product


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
    return _matmul(a, b, caller, keywords)[(..., *keep)]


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


def _core_axes(axes: Any, counts: tuple[int, int, int], caller: str) -> _CoreAxes:
    """Read the `axes` keyword, given how many core axes each array has."""
    if not isinstance(axes, list):
        raise TypeError(f"{caller}: axes should be a list, not {axes!r}.")
    if len(axes) != len(counts):
        raise ValueError(
            f"{caller}: axes should have an entry for each operand and for the result, "
            f"unlike {axes}."
        )
    entries = [entry if isinstance(entry, tuple) else (entry,) for entry in axes]
    for entry, count in zip(entries, counts, strict=True):
        if len(entry) != count:
            raise AxisError(
                f"{caller}: the entry {entry} of axes is for an array with {count} "
                "core dimensions. Give one axis for each."
            )
    return entries


def _core_last(axes: tuple[Any, ...], ndim: int, caller: str) -> list[int]:
    """Give the order of axes that puts the core ones at the end."""
    core = normalize_axes(axes, ndim, caller)
    return [*(axis for axis in range(ndim) if axis not in core), *core]


def _apply(
    compute: Callable[[ndarray, ndarray], ndarray],
    operands: tuple[ArrayLike, ArrayLike],
    counts: tuple[int, int, int],
    axes: Any,
    caller: str,
) -> ndarray:
    """Call a function that takes and gives its core axes last, wherever they are."""
    a = _operand(operands[0], counts[0], caller)
    b = _operand(operands[1], counts[1], caller)
    if axes is MISSING:
        return compute(a, b)
    a_axes, b_axes, result_axes = _core_axes(axes, counts, caller)
    result = compute(
        a.transpose(_core_last(a_axes, a.ndim, caller)),
        b.transpose(_core_last(b_axes, b.ndim, caller)),
    )
    order = _core_last(result_axes, result.ndim, caller)
    return result.transpose([order.index(axis) for axis in range(result.ndim)])


@on_common_device
def matmul_on_axes(
    x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, axes: Any, **keywords: Any
) -> Any:
    """Compute `matmul` for a call that has the keyword `axes`."""

    def compute(a: ndarray, b: ndarray) -> ndarray:
        return _core.asarray(_matmul(a, b, "matmul", keywords))

    a, b = _operand(x1, 1, "matmul"), _operand(x2, 1, "matmul")
    left, right = min(a.ndim, 2), min(b.ndim, 2)
    result = _apply(compute, (a, b), (left, right, left + right - 2), axes, "matmul")
    return _deliver(result, out, "matmul", keywords)


@_core.with_shortcut
@on_common_device
def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    axes: Any = MISSING,
    axis: Any = MISSING,
    keepdims: bool = False,
    **keywords: Any,
) -> Any:
    """Compute the dot products of vectors, conjugating the first of each pair.

    Args:
        x1: The vectors to conjugate.
        x2: The other vectors. The remaining axes broadcast.
        out: Where to store the result.
        axes: A list of the axis of the vectors in `x1`, and of that in `x2`. With
            `keepdims`, a third entry places the kept axis.
        axis: One axis for all of those. The default is the last.
        keepdims: Whether to keep that axis, with length 1.
        **keywords: `dtype`, `casting` and `order`, as for any ufunc.

    Examples:
        >>> cx.vecdot([1j, 2], [1j, 3]).item()
        (7+0j)
    """

    def compute(a: ndarray, b: ndarray) -> ndarray:
        keep = (0, slice(None)) if keepdims else (0, 0)
        return _product(a.conj()[..., None, :], b[..., None], keep, "vecdot", keywords)

    if axis is not MISSING:
        if axes is not MISSING:
            raise TypeError("vecdot: cannot specify both 'axis' and 'axes'.")
        axes = [(axis,), (axis,), (axis,) if keepdims else ()]
    elif isinstance(axes, list) and len(axes) == 2:
        axes = [*axes, -1 if keepdims else ()]
    result = _apply(compute, (x1, x2), (1, 1, int(keepdims)), axes, "vecdot")
    return _deliver(result, out, "vecdot", keywords)


@_core.with_shortcut
@on_common_device
def matvec(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    axes: Any = MISSING,
    **keywords: Any,
) -> Any:
    """Multiply each matrix in `x1` by each vector in `x2`, broadcasting the stacks.

    `axes` says where the matrices, the vectors and the results lie. The default is
    `[(-2, -1), -1, -1]`.

    Examples:
        >>> cx.matvec([[1, 2], [3, 4]], [1, -1]).tolist()
        [-1, -1]
    """

    def compute(a: ndarray, b: ndarray) -> ndarray:
        return _product(a, b[..., None], (0,), "matvec", keywords)

    result = _apply(compute, (x1, x2), (2, 1, 1), axes, "matvec")
    return _deliver(result, out, "matvec", keywords)


@_core.with_shortcut
@on_common_device
def vecmat(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    axes: Any = MISSING,
    **keywords: Any,
) -> Any:
    """Multiply the conjugate of each vector in `x1` by each matrix in `x2`.

    `axes` says where the vectors, the matrices and the results lie. The default is
    `[-1, (-2, -1), -1]`.

    Examples:
        >>> cx.vecmat([1, -1], [[1, 2], [3, 4]]).tolist()
        [-2, -2]
    """

    def compute(a: ndarray, b: ndarray) -> ndarray:
        row = a.conj()[..., None, :]
        return _product(row, b, (0, slice(None)), "vecmat", keywords)

    result = _apply(compute, (x1, x2), (1, 2, 1), axes, "vecmat")
    return _deliver(result, out, "vecmat", keywords)
