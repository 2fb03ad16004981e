"""Uniform integers, with no rejection and so with no wait.

An integer below `count` is `floor(count * fraction)` for a fraction of 128 random bits.
No two values' probabilities differ by more than one part in 2**64.
"""

from typing import Any

import numpy as np

from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import kind_of
from cxarray.random._draw import Draw
from cxarray.random._request import Request, as_given, is_known
from cxarray.random._threefry import LOW_HALF, WHOLE_WORD
from cxarray.random._variates import WORD

_COST_IN_WORDS = 3


def _high_product(word: ndarray, count: Any) -> ndarray:
    """Give the upper 64 bits of a 128-bit product."""
    low, high = word & LOW_HALF, word >> 32
    count_low, count_high = count & LOW_HALF, count >> 32
    middle = high * count_low + ((low * count_low) >> 32)
    other_middle = low * count_high + (middle & LOW_HALF)
    result: ndarray = high * count_high + (middle >> 32) + (other_middle >> 32)
    return result


def _scaled(first: ndarray, second: ndarray, count: Any) -> ndarray:
    """Multiply the fraction that two words spell by `count`, and round down."""
    if type(count) is int and count <= LOW_HALF:
        carry = ((second & LOW_HALF) * count) >> 32
        for digit in (second >> 32, first & LOW_HALF, first >> 32):
            carry = (digit * count + carry) >> 32
        return carry
    below = first * count
    overflows: ndarray = below + _high_product(second, count) < below
    return _high_product(first, count) + overflows


def _up_to(draw: Draw, last: Any) -> ndarray:
    first = draw.next(WORD)
    if type(last) is not int:
        return where(
            last == WHOLE_WORD, first, _scaled(first, draw.next(WORD), last + 1)
        )
    if last & (last + 1) == 0:
        return first >> (64 - last.bit_length())
    return _scaled(first, draw.next(WORD), last + 1)


def up_to(draw: Draw, last: int | ndarray) -> ndarray:
    """Draw uint64 values from 0 to `last`, which is included."""
    if isinstance(last, int):
        return draw.fill(lambda piece: _up_to(piece, last), _COST_IN_WORDS)
    return draw.fill(_up_to, _COST_IN_WORDS, last)


def _bound(request: Request, value: Any, name: str) -> Any:
    """Read a Python int or an array of integers. As in NumPy, floats are truncated."""
    given = as_given(value)
    request.include(given, name)
    if type(given) in (int, float):
        return int(given)
    kind = "O" if given.dtype == object else kind_of(given.dtype)
    if kind not in "biufO":
        raise TypeError(
            f"{request.caller}: {name} must be integers, not {given.dtype}."
        )
    if isinstance(given, np.ndarray) and (kind in "fO" or not given.ndim):
        # NumPy makes floats of a list whose integers no one dtype holds.
        return np.frompyfunc(int, 1, 1)(np.asarray(value, object))
    return given.astype(np.uint64 if kind == "u" else np.int64, copy=False)


def _is_long(bound: Any) -> bool:
    """Tell whether a bound is an array of Python's integers."""
    return isinstance(bound, np.ndarray) and bound.dtype.kind == "O"


def _as_words(bound: Any) -> Any:
    """Wrap round to uint64, in which the difference of two bounds is still right."""
    if type(bound) is int:
        return bound & WHOLE_WORD
    if _is_long(bound):
        bound = bound & WHOLE_WORD
    return asarray(bound.astype(np.uint64))


def read_range(
    request: Request, low: Any, high: Any, dtype: np.dtype[Any], endpoint: bool
) -> tuple[Any, Any]:
    """Give the least value and the distance to the greatest, both modulo 2**64."""
    if dtype.kind not in "biu" or not dtype.isnative:
        raise TypeError(
            f"{request.caller}: dtype must be integer or bool, not {dtype}."
        )
    if high is None:
        low, high = 0, low
    first, stop = _bound(request, low, "low"), _bound(request, high, "high")
    if 0 in request.shape:
        return 0, 0
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    least = -(2 ** (bits - 1)) if dtype.kind == "i" else 0
    greatest, excess = least + 2**bits - 1, 0 if endpoint else 1
    for name, bound, limit in (("low", first, 0), ("high", stop, excess)):
        request.refuse(
            (bound < least) | (bound > greatest + limit),
            f"{name} is out of bounds for {dtype.type.__name__}",
            known=is_known(bound),
        )
    known = is_known(first) and is_known(stop)
    if _is_long(first):
        first = first.astype(dtype)
    if _is_long(stop):
        request.refuse(stop - excess < least, "low >= high", known=True)
        stop, excess = (stop - excess).astype(dtype), 0
    is_empty = first >= stop if excess else first > stop
    request.refuse(is_empty, "low > high" if endpoint else "low >= high", known=known)
    first = _as_words(first)
    last = stop - excess if type(stop) is int else _as_words(stop) - excess
    return first, _as_words(_as_words(last) - first)
