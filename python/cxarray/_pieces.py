"""Long copies, a piece at a time, since NumPy answers no Ctrl-C during one.

The extension calls these for large arrays only.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np

from cxarray._conventions import MOST_AXES

_Host: TypeAlias = np.ndarray[Any, Any]

_COPIED_ELEMENTS = 2**20
_PARSED_ELEMENTS = 2**16
# Those of Python's numbers. Unlike int8, uint8 and float16, they promote to the same
# dtype however they are grouped.
_PLAIN_DTYPES = {np.dtype(code) for code in ("?", "i8", "u8", "f8", "c16")}


def blocks(host: _Host, most: int) -> Iterator[_Host]:
    """Give views that cover an array in C order, with at most so many elements each."""
    if host.size <= max(1, most):
        yield host
    elif len(host) == 1:
        yield from blocks(host[0, ...], most)
    else:
        step = max(1, most * len(host) // host.size)
        for start in range(0, len(host), step):
            yield from blocks(host[start : start + step], most)


def slowest_first(host: _Host) -> list[int]:
    """Give the axes in the order in which they lie in memory."""
    return sorted(range(host.ndim), key=lambda axis: -abs(host.strides[axis]))


def copyto(
    target: _Host,
    source: _Host,
    casting: Literal["equiv", "unsafe"],
    where: _Host | Literal[True] = True,
) -> None:
    """Do as `np.copyto`, for arrays that do not overlap."""
    axes = slowest_first(target)
    operands = [source] if where is True else [source, where]
    arrays = [target, *(np.broadcast_to(each, target.shape) for each in operands)]
    split = [blocks(each.transpose(axes), _COPIED_ELEMENTS) for each in arrays]
    for to, values, *mask in zip(*split, strict=True):
        np.copyto(to, values, casting, *mask)


def astype(host: _Host, dtype: np.dtype[Any]) -> _Host:
    """Do as the method of a NumPy array."""
    if dtype.shape or not dtype.itemsize:  # NumPy has to work out the result's form.
        return host.astype(dtype)
    result = np.empty_like(host, dtype)
    copyto(result, host, "unsafe")
    return result


def _leading_shape(items: Any) -> tuple[int, ...]:
    """Give the shape of nested sequences, if their first items are typical."""
    shape: list[int] = []
    while isinstance(items, list | tuple | range) and items and len(shape) < MOST_AXES:
        shape.append(len(items))
        items = items[0]
    return (*shape, *(items.shape if isinstance(items, np.ndarray) else ()))


def _parsed_blocks(items: Any, shape: tuple[int, ...], dtype: Any) -> Iterator[_Host]:
    """Convert nested sequences in C order. Raises ValueError if they are irregular."""
    if isinstance(items, np.ndarray) and items.shape == shape:
        for block in blocks(np.asarray(items), _COPIED_ELEMENTS):
            yield np.asarray(block, dtype)
        return
    if type(items) not in (list, tuple, range) or len(items) != shape[0]:
        raise ValueError
    step = _PARSED_ELEMENTS // max(1, math.prod(shape[1:]))
    if step == 0:
        for item in items:
            yield from _parsed_blocks(item, shape[1:], dtype)
        return
    for start in range(0, shape[0], step):
        block = np.asarray(items[start : start + step], dtype)
        if block.shape[1:] != shape[1:]:
            raise ValueError
        yield block


def _parse_regular(items: Any, dtype: Any) -> _Host:
    shape = _leading_shape(items)
    flat, done = None, 0
    for block in _parsed_blocks(items, shape, dtype):
        if flat is None:
            flat = np.empty(math.prod(shape), block.dtype)
        elif block.dtype != flat.dtype:
            if not {block.dtype, flat.dtype} <= _PLAIN_DTYPES:
                raise ValueError
            if (common := np.promote_types(block.dtype, flat.dtype)) != flat.dtype:
                earlier, flat = flat[:done], np.empty(flat.size, common)
                copyto(flat[:done], earlier, "unsafe")
        flat[done : done + block.size].reshape(block.shape)[...] = block
        done += block.size
    if flat is None or done != flat.size:  # The list has changed meanwhile.
        raise ValueError
    return flat.reshape(shape)


def parse(items: Any, dtype: np.dtype[Any] | None) -> _Host:
    """Do as `np.asarray`, which is left to judge irregular sequences as a whole."""
    with contextlib.suppress(ValueError):
        return _parse_regular(items, dtype)
    return np.asarray(items, dtype)
