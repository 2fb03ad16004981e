"""Choosing among arrays by conditions or indices, and writing under masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import Out, any_in_batch, deliver, is_weak, on_common_device
from cxarray._core import asarray, ndarray, where
from cxarray._creation import zeros_like
from cxarray._dtypes import can_cast, result_type
from cxarray._indexing import writing_to
from cxarray._manipulation import broadcast_shapes
from cxarray._positions import narrowest_index
from cxarray._selection import compress, cycled, integer_array, truth, within

__all__ = ["choose", "extract", "piecewise", "place", "putmask", "select"]

# Up to this many choices, computing them all in one kernel beats storing and indexing.
_FUSED_CHOICES = 16


def _promoted(values: Sequence[ArrayLike]) -> list[ndarray]:
    """Convert to one dtype, in which Python numbers have the least say."""
    operands = [value if is_weak(value) else asarray(value) for value in values]
    dtype = result_type(*operands)
    return [asarray(operand, dtype) for operand in operands]


def _select(count: int, *operands: ArrayLike) -> ndarray:
    conditions = list(map(asarray, operands[:count]))
    *choices, result = _promoted(operands[count:])
    for i in reversed(range(count)):
        if conditions[i].dtype.kind != "b":
            raise TypeError(
                f"select: condition {i} must be boolean, not {conditions[i].dtype}. "
                "Compare it with zero."
            )
        result = where(conditions[i], choices[i], result)
    return result


def select(
    condlist: Sequence[ArrayLike] | ndarray,
    choicelist: Sequence[ArrayLike] | ndarray,
    default: ArrayLike = 0,
) -> ndarray:
    """Take each element from the first choice whose condition holds. It fuses.

    Args:
        condlist: Boolean arrays.
        choicelist: An array or number for each. All of them broadcast together.
        default: What to take where no condition holds.

    Examples:
        >>> x = cx.arange(4)
        >>> cx.select([x < 1, x < 3], [-1, 10 * x], default=7)
        array([-1, 10, 20,  7])
    """
    count = len(condlist)
    if count == 0 or count != len(choicelist):
        raise ValueError(
            f"select: got {count} conditions and {len(choicelist)} choices. Give at "
            "least one condition, and a choice for each."
        )
    arguments = (count, *condlist, *choicelist, default)
    result: ndarray = _core.call_on_common_device(_select, arguments, {}, "select")
    return result


def _choose(a: ArrayLike, out: Out, mode: str, stacked: bool, *choices: Any) -> ndarray:
    given = asarray(a)
    options = asarray(choices[0]) if stacked else _promoted(choices)
    count = len(options)
    shapes = [x.shape for x in (options[:1] if stacked else options)]
    shape = broadcast_shapes(given.shape, *shapes)
    index = integer_array(given, "the indices", "choose")
    # Booleans cannot be out of range, so there is no need to wait for them.
    if 0 not in shape and not (
        given.dtype.kind == "b" and mode == "raise" and count > 1
    ):
        index = within(index, count, mode, "choose")

    if count <= _FUSED_CHOICES:
        result = options[0]
        for i in range(1, count):
            result = where(index == i, options[i], result)
    else:
        if not isinstance(options, ndarray):
            common = broadcast_shapes(*shapes)
            options = asarray([_core.broadcast_to(x, common) for x in options])
        result = _core.gather(options, [index], [0], "choose", checked=False)
    return deliver(_core.full(shape, result), out, "choose")


def choose(
    a: ArrayLike,
    choices: Sequence[ArrayLike] | ndarray,
    out: Out = None,
    mode: str = "raise",
) -> ndarray:
    """Take each element from the choice that `a` names for it.

    Args:
        a: The number of a choice for each element.
        choices: Arrays that broadcast with `a`, or one with them along its first axis.
        out: Where to store the result.
        mode: What a number that is negative or too large does: "raise" (which waits
            for `a`), "wrap" or "clip".

    Examples:
        >>> cx.choose([1, 0, 1], [[1, 2, 3], [10, 20, 30]])
        array([10,  2, 30])
    """
    if len(choices) == 0:
        raise ValueError("choose: need at least one choice.")
    stacked = isinstance(choices, ndarray | np.ndarray)
    arguments = (a, out, mode, stacked, *([choices] if stacked else choices))
    result: ndarray = _core.call_on_common_device(_choose, arguments, {}, "choose")
    return result


@on_common_device
def piecewise(
    x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any
) -> ndarray:
    """Evaluate a function that is defined in pieces.

    Each function sees only its own elements, so the call waits for the conditions.
    `select` does not, and fuses.

    Args:
        x: The argument, whose shape and dtype the result has.
        condlist: A mask for each piece. Where several hold, the last one wins.
        funclist: A function or a constant for each piece, and perhaps one more for
            where no mask holds. Without that, the result is zero there.
        *args: Passed on to each function, after the elements.
        **kw: Passed on to each function.

    Examples:
        >>> x = cx.asarray([-4.0, 0.0, 4.0])
        >>> cx.piecewise(x, [x < 0, x > 0], [-1, cx.sqrt])
        array([-1.,  0.,  2.])
    """
    points, masks = asarray(x), truth(condlist)
    # One mask may come without a list, and then its items are single booleans.
    if masks.ndim == 0 or (masks.ndim == 1 and points.ndim):
        masks = masks[None]
    pieces = list(masks)
    if len(funclist) == len(pieces) + 1:
        pieces.append(~masks.any(0))
    elif len(funclist) != len(pieces):
        raise ValueError(
            f"piecewise: {len(pieces)} conditions need {len(pieces)} or "
            f"{len(pieces) + 1} functions, not {len(funclist)}."
        )
    result = zeros_like(points)
    for mask, piece in zip(pieces, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (inside := points[mask]).size:
            result[mask] = piece(inside, *args, **kw)
    return result


def _mask_and_values(
    x: ndarray, mask: ArrayLike, values: ArrayLike, caller: str
) -> tuple[ndarray, ndarray]:
    chosen = truth(mask)
    if chosen.size != x.size:
        raise ValueError(
            f"{caller}: mask and data must be the same size, but their shapes are "
            f"{chosen.shape} and {x.shape}."
        )
    is_array = isinstance(values, ndarray | np.ndarray)
    if is_array and not isinstance(values, _core.scalar):
        values = asarray(values)
        if not can_cast(values.dtype, x.dtype):
            raise TypeError(
                f"{caller}: cannot safely cast values of {values.dtype} to {x.dtype}. "
                "Convert them with .astype() first."
            )
    return chosen.reshape(x.shape), asarray(values, x.dtype).reshape(-1)


@on_common_device
def putmask(a: ndarray, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where a mask is true, assign the value that has the same flat position.

    The values repeat if there are fewer than `a` has elements.

    Examples:
        >>> x = cx.zeros(4, dtype=int)
        >>> cx.putmask(x, [False, True, False, True], [7, 8])
        >>> x
        array([0, 8, 0, 8])
    """
    with writing_to(a, "putmask") as x:
        chosen, source = _mask_and_values(x, mask, values, "putmask")
        if source.size:
            source = cycled(source, x.size).reshape(x.shape)
            _core.store(x, source, where=chosen, caller="putmask")


@on_common_device
def place(arr: ndarray, mask: ArrayLike, vals: ArrayLike) -> None:
    """Where a mask is true, assign the values in turn. They repeat if they run out.

    Unlike `arr[mask] = vals`, it does not wait for the mask.

    Examples:
        >>> x = cx.zeros(4, dtype=int)
        >>> cx.place(x, [False, True, False, True], [7, 8])
        >>> x
        array([0, 7, 0, 8])
    """
    with writing_to(arr, "place") as x:
        chosen, source = _mask_and_values(x, mask, vals, "place")
        if source.size == 0:
            if any_in_batch(chosen):
                raise ValueError("place: cannot insert from an empty array of values.")
            return
        if source.size > 1:
            counts = chosen.astype(narrowest_index(x.size)).reshape(-1)
            turn = _core.scan("add", counts, 0) - counts
            if source.size < x.size:
                turn %= source.size
            source = _core.gather(source, [turn], [0], "place", checked=False)
        source = cycled(source, x.size).reshape(x.shape) if x.size else x
        _core.store(x, source, where=chosen, caller="place")


@on_common_device
def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """Give the elements at the flat positions where `condition` is true. It waits.

    Examples:
        >>> cx.extract([[0, 1], [1, 0]], [[1, 2], [3, 4]])
        array([2, 3])
    """
    return compress(truth(condition).reshape(-1), arr)
