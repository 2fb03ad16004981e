"""Recurrences along an axis: the linear one, and scans by any associative function."""

from collections.abc import Callable
from typing import Any, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import is_weak, normalize_axis, on_common_device
from cxarray._core import asarray, ndarray
from cxarray._dtypes import compute_dtype, has_own_arithmetic, kind_of, result_type
from cxarray._manipulation import broadcast_shapes, flip
from cxarray._promotion import rules_of
from cxarray._trees import flatten

__all__ = ["associative_scan", "linear_recurrence"]

_Leaves: TypeAlias = list[ndarray]


def _scan_leaves(
    combine: Callable[[_Leaves, _Leaves], _Leaves], leaves: _Leaves, axis: int
) -> _Leaves:
    """Scan the totals of pairs, which gives every odd result, and fill in the rest."""
    length = leaves[0].shape[axis]
    if length < 2:
        return [leaf.copy() for leaf in leaves]

    def at(start: int, stop: int, step: int = 1) -> tuple[slice, ...]:
        return (*[slice(None)] * axis, slice(start, stop, step))

    def cut(arrays: _Leaves, key: tuple[slice, ...]) -> _Leaves:
        return [x[key] for x in arrays]

    first, odd, even = at(0, 1), at(1, length, 2), at(2, length, 2)
    pairs = combine(cut(leaves, at(0, length - 1, 2)), cut(leaves, odd))
    totals = _scan_leaves(combine, pairs, axis)
    keys, parts = [first, odd], [cut(leaves, first), totals]
    if length > 2:
        keys.append(even)
        parts.append(combine(cut(totals, at(0, (length - 1) // 2)), cut(leaves, even)))

    results = []
    for leaf, *pieces in zip(leaves, *parts, strict=True):
        result = _core.empty(leaf.shape, result_type(*pieces), device=leaf.device)
        for key, piece in zip(keys, pieces, strict=True):
            result[key] = piece
        results.append(result)
    return results


def _common_axis(leaves: _Leaves, axis: SupportsIndex, caller: str) -> int:
    if not leaves:
        raise ValueError(f"{caller}: elems holds no arrays.")
    if any(leaf.ndim == 0 for leaf in leaves):
        raise ValueError(
            f"{caller}: elems holds a scalar, which has no axis to scan. A list counts "
            "as a container, so convert a list of numbers with cx.asarray first."
        )
    axis = normalize_axis(axis, leaves[0].ndim, caller)
    lengths = {leaf.shape[normalize_axis(axis, leaf.ndim, caller)] for leaf in leaves}
    if len(lengths) > 1:
        raise ValueError(
            f"{caller}: the arrays must have the same length along axis {axis}, but "
            f"their shapes are {[leaf.shape for leaf in leaves]}."
        )
    return axis


def associative_scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    axis: SupportsIndex = 0,
    reverse: bool = False,
) -> Any:
    """Give the running totals of any associative function, as JAX's function does.

    The results are `x[0]`, `fn(x[0], x[1])`, `fn(fn(x[0], x[1]), x[2])` and so on,
    grouped as a tree. For `n` elements, `fn` is called about `2 * log2(n)` times, on
    fewer than `2 * n` pairs in all.

    Args:
        fn: Takes the earlier and the later operand, and need not be commutative. Both
            are read-only slices of `elems` along `axis`, and it combines them position
            by position. Its result must have their structure and shapes.
        elems: An array, or nested tuples, lists and dicts of arrays that have the same
            length along `axis`.
        axis: The axis to run along. A negative one counts by the first array's axes.
        reverse: Whether to start from the end. The first operand of `fn` is then the
            one that is nearer to the end.

    Returns:
        New arrays, with the structure and shapes of `elems`. Each dtype holds both the
        elements and the results of `fn`.

    Examples:
        >>> cx.associative_scan(cx.maximum, cx.asarray([1, 3, 2, 5]))
        array([1, 3, 3, 5])
        >>> steps = cx.broadcast_to(cx.asarray([[1, 1], [1, 0]]), (7, 2, 2))
        >>> cx.associative_scan(cx.matmul, steps)[:, 0, 1]
        array([ 1,  1,  2,  3,  5,  8, 13])
    """
    caller = "associative_scan"
    if not callable(fn):
        raise TypeError(f"{caller}: fn must be callable, not {type(fn).__name__}.")
    given, structure = flatten(elems)

    def operand(leaves: _Leaves) -> Any:
        return structure.unflatten(_core.broadcast_to(x, x.shape) for x in leaves)

    def combine(earlier: _Leaves, later: _Leaves) -> _Leaves:
        tree = fn(operand(earlier), operand(later))
        leaves = structure.leaves_of(tree, caller, "the result of fn")
        results = [asarray(leaf) for leaf in leaves]
        for result, model in zip(results, later, strict=True):
            if result.shape != model.shape:
                raise ValueError(
                    f"{caller}: fn turned operands of shape {model.shape} into a "
                    f"result of shape {result.shape}. It must keep the shape."
                )
        return results

    def scan(*arrays: ArrayLike) -> _Leaves:
        leaves = [asarray(x) for x in arrays]
        if named := [x.device for x in leaves if x.device != "auto"]:
            leaves = [x.to_device(named[0]) for x in leaves]
        along = _common_axis(leaves, axis, caller)
        if not reverse:
            return _scan_leaves(combine, leaves, along)
        results = _scan_leaves(combine, [flip(x, along) for x in leaves], along)
        return [flip(x, along) for x in results]

    return structure.unflatten(
        _core.call_on_common_device(scan, tuple(given), {}, caller)
    )


def _without_repeats(x: ndarray) -> ndarray:
    """Undo a broadcast, so that converting `x` does not expand it in memory."""
    if all(x.strides):
        return x
    return x[tuple(slice(None if stride else 1) for stride in x.strides)]


def _compose(earlier: _Leaves, later: _Leaves) -> _Leaves:
    """Chain two maps `h -> a * h + b`."""
    return [later[0] * earlier[0], later[0] * earlier[1] + later[1]]


def _step_by_step(a: ndarray, b: ndarray, axis: int) -> ndarray:
    h = b.copy()
    factors, rows = a.swapaxes(0, axis), h.swapaxes(0, axis)
    for t in range(1, len(rows)):
        rows[t] = factors[t] * rows[t - 1] + rows[t]
    return h


@on_common_device
def linear_recurrence(a: ArrayLike, b: ArrayLike, axis: SupportsIndex = 0) -> ndarray:
    """Solve `h[t] = a[t] * h[t - 1] + b[t]` along an axis, from `h[0] = b[0]`.

    On the CPU the result has the bits that a loop over `t` gives. The GPU may group the
    steps otherwise, which rounds differently. A narrow dtype such as float16 keeps `h`
    in the dtype in which it computes, and each result is rounded once. Integers and
    bools stay what they are, and are exact: they wrap round as the loop would.

    Args:
        a: The factors. They broadcast against `b`, at no cost in memory. Those of the
            first step are not used.
        b: The terms. To start from a state `s`, add `a[0] * s` to `b[0]`.
        axis: The axis of the broadcast shape along which `t` runs.

    Returns:
        Every `h[t]`, with the shape and dtype of `a * b`.

    Examples:
        >>> cx.linear_recurrence(0.5, [1.0, 0.0, 0.0, 1.0])
        array([1.   , 0.5  , 0.25 , 1.125])
        >>> cx.linear_recurrence([2, 10], [[1, 1], [1, 2], [1, 3]]).tolist()
        [[1, 1], [3, 12], [7, 123]]
    """
    caller = "linear_recurrence"
    operands = [x if is_weak(x) else asarray(x) for x in (a, b)]
    dtype = result_type(*operands)
    a, b = (asarray(x, dtype if is_weak(x) else None) for x in operands)
    try:
        shape = broadcast_shapes(a.shape, b.shape)
    except ValueError:
        raise ValueError(
            f"{caller}: a has shape {a.shape} and b has shape {b.shape}, which do not "
            "broadcast together. Their last axes are the ones that are lined up."
        ) from None
    axis = normalize_axis(axis, len(shape), caller)

    rules = rules_of(dtype)
    is_own = has_own_arithmetic(dtype) or (
        rules and rules.own_ops & {"add", "multiply"}
    )
    working = dtype if is_own else compute_dtype(dtype, caller)
    a, b = (
        _core.broadcast_to(_without_repeats(x).astype(working, copy=False), shape)
        for x in (a, b)
    )
    if is_own:
        return _step_by_step(a, b, axis)  # Its arithmetic need not be associative.
    if kind_of(working) in "fc":
        return _core.recurrence(a, b, axis).astype(dtype, copy=False)
    a = _without_repeats(a)
    a = _core.broadcast_to(a, (*a.shape[:axis], shape[axis], *a.shape[axis + 1 :]))
    return _scan_leaves(_compose, [a, b], axis)[1].astype(dtype, copy=False)
