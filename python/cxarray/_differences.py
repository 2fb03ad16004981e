"""Finite differences and their inverses: derivatives, integrals and unwrapping."""

import math
import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import (
    Integers,
    along,
    is_weak,
    normalize_axes,
    normalize_axis,
    on_common_device,
)
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import can_cast, kind_of, result_type
from cxarray._errstate import errstate
from cxarray._manipulation import part_along
from cxarray._scans import cumsum
from cxarray._statistics import widen_half

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]

# The GPU's float64 difference of two phases is this close to the true one, relatively.
_DOUBLE_SINGLE_SLACK = 2.0**-43


def _steps(x: ndarray, axis: int) -> ndarray:
    later, earlier = part_along(x, axis, 1, None), part_along(x, axis, None, -1)
    return later != earlier if x.dtype.kind == "b" else later - earlier


def _operand(x: ArrayLike) -> Any:
    """Convert anything but a Python number, which adopts its partner's precision."""
    return x if is_weak(x) else asarray(x)


def _axis_to_difference(x: ndarray, axis: SupportsIndex, caller: str) -> int:
    if x.ndim == 0:
        raise ValueError(f"{caller}: the input must be at least one dimensional.")
    return normalize_axis(axis, x.ndim, caller)


@on_common_device
def diff(
    a: ArrayLike,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> ndarray:
    """Subtract from each element the one before it. Bools tell whether they differ.

    Args:
        a: The values.
        n: How many times to do so.
        axis: The axis to run along.
        prepend: Values to put before `a` first. A scalar fills one slice.
        append: Values to put after it.

    Examples:
        >>> cx.diff([1, 4, 9, 16])
        array([3, 5, 7])
    """
    x, order = asarray(a), operator.index(n)
    if order < 0:
        raise ValueError(f"diff: the order must be non-negative, not {order}.")
    if order == 0:
        return x
    axis = _axis_to_difference(x, axis, "diff")
    if prepend is not None or append is not None:
        one_slice = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = [asarray(part) for part in (prepend, x, append) if part is not None]
        parts = [p if p.ndim else _core.broadcast_to(p, one_slice) for p in parts]
        x = _core.concatenate(parts, axis, caller="diff")
    for _ in range(min(order, x.shape[axis] + 1)):
        x = _steps(x, axis)
    return x


@on_common_device
def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> ndarray:
    """Give the differences of the flattened array, between optional other values.

    Examples:
        >>> cx.ediff1d([[1, 4], [9, 16]], to_begin=0)
        array([0, 3, 5, 7])
    """
    x = asarray(ary).reshape(-1)

    def extension(values: ArrayLike | None, name: str) -> list[ndarray]:
        if values is None:
            return []
        given = asarray(values)
        if not can_cast(given, x.dtype, "same_kind"):
            raise TypeError(
                f"ediff1d: {name} is {given.dtype}, which does not cast to {x.dtype} "
                "under the same_kind rule. Convert one of them first."
            )
        return [given.reshape(-1).astype(x.dtype, copy=False)]

    steps = x[1:] - x[:-1]
    parts = [*extension(to_begin, "to_begin"), steps, *extension(to_end, "to_end")]
    return _core.concatenate(parts) if len(parts) > 1 else steps


def _even_slopes(f: ndarray, axis: int, h: Any, edge_order: int) -> list[ndarray]:
    """Give the derivative at the first point, the inner ones and the last."""

    def at(start: int, stop: int | None) -> ndarray:
        return part_along(f, axis, start, stop)

    inner = (at(2, None) - at(0, -2)) / (2.0 * h)
    if edge_order == 1:
        return [(at(1, 2) - at(0, 1)) / h, inner, (at(-1, None) - at(-2, -1)) / h]
    first = -1.5 / h * at(0, 1) + 2.0 / h * at(1, 2) - 0.5 / h * at(2, 3)
    last = 0.5 / h * at(-3, -2) - 2.0 / h * at(-2, -1) + 1.5 / h * at(-1, None)
    return [first, inner, last]


def _end_slope(f: ndarray, axis: int, gaps: ndarray, edge_order: int) -> ndarray:
    """Differentiate, at the first point, the line or parabola through the first few."""
    f0, f1, f2 = (part_along(f, axis, i, i + 1) for i in range(3))
    if edge_order == 1:
        return (f1 - f0) / gaps[0]
    near, far = gaps[0], gaps[1]
    both = near + far
    return (
        -(near + both) / both / near * f0
        + both / far / near * f1
        - near / both / far * f2
    )


def _uneven_slopes(
    f: ndarray, axis: int, gaps: ndarray, edge_order: int
) -> list[ndarray]:
    """Do as `_even_slopes`. No two gaps are multiplied, since that could underflow."""
    left, right = (along(part, axis, f.ndim) for part in (gaps[:-1], gaps[1:]))
    both = left + right
    inner = (
        -right / both / left * part_along(f, axis, 0, -2)
        + (right - left) / left / right * part_along(f, axis, 1, -1)
        + left / both / right * part_along(f, axis, 2, None)
    )
    backwards = f[(*[slice(None)] * axis, slice(None, None, -1))]
    last = _end_slope(backwards, axis, -gaps[::-1], edge_order)
    return [_end_slope(f, axis, gaps, edge_order), inner, last]


def _slopes(f: ndarray, axis: int, spacing: Any, edge_order: int) -> list[ndarray]:
    if is_weak(spacing) or spacing.ndim == 0:
        return _even_slopes(f, axis, spacing, edge_order)
    if spacing.shape != (f.shape[axis],):
        raise ValueError(
            f"gradient: the coordinates of axis {axis} have shape {spacing.shape}. "
            f"Pass a scalar spacing, or a vector of length {f.shape[axis]}."
        )
    if kind_of(spacing.dtype) in "biu":
        spacing = spacing.astype(np.float64)
    gaps = _steps(widen_half(spacing), 0)
    # With equal gaps the centre has no weight, and a NaN there must not spread.
    is_even = (gaps == gaps[0]).all()
    with errstate(all="ignore"):
        even = _even_slopes(f, axis, gaps[0], edge_order)
    uneven = _uneven_slopes(f, axis, gaps, edge_order)
    return [where(is_even, *pair) for pair in zip(even, uneven, strict=True)]


@on_common_device
def gradient(
    f: ArrayLike,
    *varargs: ArrayLike,
    axis: Integers | None = None,
    edge_order: int = 1,
) -> Any:
    """Estimate derivatives by central differences, and one-sided ones at the ends.

    Args:
        f: The samples.
        *varargs: One spacing for every axis, or for each its spacing or coordinates.
        axis: The axes to differentiate along. The default is all of them.
        edge_order: The order of accuracy at the ends, 1 or 2. Inside, it is 2.

    Returns:
        An array like `f` for a single axis, and otherwise a tuple with one for each.

    Examples:
        >>> cx.gradient([0, 1, 4, 9], edge_order=2)
        array([0., 2., 4., 6.])
    """
    x = asarray(f)
    axes = normalize_axes(axis, x.ndim, "gradient")
    spacings = list(map(_operand, varargs or (1.0,)))
    if len(spacings) == 1 and getattr(spacings[0], "ndim", 0) == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(
            f"gradient: got {len(spacings)} spacings for {len(axes)} axes. Pass one "
            "scalar, or one argument for each axis."
        )
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order}.")
    if kind_of(x.dtype) in "iu":
        x = x.astype(np.float64)

    results = []
    for i, spacing in zip(axes, spacings, strict=True):
        if x.shape[i] <= edge_order:
            raise ValueError(
                f"gradient: axis {i} of shape {x.shape} is too small. It needs at "
                f"least edge_order + 1 = {edge_order + 1} elements."
            )
        parts = _slopes(widen_half(x), i, spacing, edge_order)
        results.append(_core.concatenate(parts, i, dtype=x.dtype, casting="unsafe"))
    return results[0] if len(results) == 1 else tuple(results)


@on_common_device
def trapezoid(
    y: ArrayLike,
    x: ArrayLike | None = None,
    dx: ArrayLike = 1.0,
    axis: SupportsIndex = -1,
) -> ndarray:
    """Integrate along an axis by the trapezoidal rule.

    Args:
        y: The samples.
        x: Their coordinates, as a vector or an array that broadcasts with `y`.
        dx: Their spacing, if there is no `x`.
        axis: The axis to integrate along.

    Examples:
        >>> cx.trapezoid([1, 2, 3], x=[0, 1, 3])
        6.5
    """
    heights = asarray(y)
    own_axis = normalize_axis(axis, heights.ndim, "trapezoid")
    spacing = _operand(dx) if x is None else asarray(x)
    # In their own dtype, the sums of integers or of float16 could overflow.
    dtype = result_type(result_type(heights, spacing), 1.0)
    heights = widen_half(heights.astype(dtype, copy=False))
    if x is not None:
        if spacing.dtype.kind in "iu":  # Exact, even for descending unsigned ones.
            spacing = spacing.astype(np.int64)
        if spacing.ndim == 1:
            spacing = along(_steps(widen_half(spacing), 0), own_axis, heights.ndim)
        else:
            spacing = diff(widen_half(spacing), axis=axis)
        if spacing.dtype.kind == "i":
            spacing = spacing.astype(heights.real.dtype)
    pairs = part_along(heights, own_axis, 1, None) + part_along(
        heights, own_axis, None, -1
    )
    area: ndarray = (spacing * pairs / 2.0).sum(axis)
    return _core.to_scalar(area.astype(dtype, copy=False))


@on_common_device
def unwrap(
    p: ArrayLike,
    discont: ArrayLike | None = None,
    axis: SupportsIndex = -1,
    *,
    period: ArrayLike = 2 * math.pi,
) -> ndarray:
    """Remove the jumps from a phase, by adding whole periods.

    Args:
        p: The wrapped values.
        discont: The least step that counts as a jump. It is at least half a period.
        axis: The axis to run along.
        period: The range over which the values wrap. Integers stay so if it is one.

    Examples:
        >>> cx.unwrap([300, 350, 40, 90], period=360)
        array([300, 350, 400, 450])
    """
    x, turn = asarray(p), _operand(period)
    axis = _axis_to_difference(x, axis, "unwrap")
    dtype = result_type(x, turn)
    is_whole = kind_of(dtype) in "biu"
    # Small or unsigned integers would wrap around in a step.
    x = x.astype(np.int64) if is_whole else widen_half(x.astype(dtype, copy=False))
    if is_whole and not is_weak(turn):
        turn = turn.astype(np.int64)
    half = turn // 2 if is_whole else turn / 2
    steps = _steps(x, axis)

    shortest = (steps + half) % turn - half
    # A step of exactly half a period keeps its direction.
    is_tie = (shortest == -half) & (steps > 0)
    shortest = where(is_tie & (turn % 2 == 0) if is_whole else is_tie, half, shortest)
    is_smooth = abs(steps) < (turn / 2 if discont is None else discont)
    if x.dtype == np.float64 and _core.effective_device(x) == "gpu":
        is_smooth = is_smooth | (abs(steps) <= half * (1 + _DOUBLE_SINGLE_SLACK))
    shifts = cumsum(where(is_smooth, 0, shortest - steps), axis)
    parts = [part_along(x, axis, 0, 1), part_along(x, axis, 1, None) + shifts]
    return _core.concatenate(parts, axis, dtype=dtype, casting="unsafe")
