"""Making and converting the positions that gathers and scatters take."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cxarray import _core
from cxarray._conventions import on_common_device
from cxarray._core import iota, ndarray

# From this size on, it pays to take a mask's elements a word at a time.
_LONG_MASK = 2**15
# The top byte of a word of zeros and ones, times these, is their sum or their bits.
_SUM_OF_BYTES = 0x0101010101010101
_BYTES_AS_BITS = 0x0102040810204080
# A word has 8 bytes, so 8 fields of 3 bits can list them.
_LIST_BITS = 24


def narrowest_index(limit: int) -> type[np.signedinteger[Any]]:
    """Give the dtype for scanning or sorting whole numbers up to `limit`."""
    return np.int32 if limit < 2**31 else np.int64


def _at_starts(labels: ndarray, starts: ndarray, total: int, caller: str) -> ndarray:
    """Put each run's label at its start, in a vector of zeros as long as all the runs.

    An empty run starts where the next does, which wins by being assigned later.
    """
    marks = _core.full(total + 1, 0, np.intp, device=starts.device)
    _core.scatter(marks, [starts], [0], labels, caller, None, False)
    return marks[:total]


def spread(labels: ndarray, starts: ndarray, total: int, caller: str) -> ndarray:
    """Fill each run with its label. The labels must ascend from 0 or more."""
    if total == 0:
        return iota(0, device=starts.device)
    return _core.scan("maximum", _at_starts(labels, starts, total, caller), 0)


def _starts_and_total(lengths: ndarray) -> tuple[ndarray, int]:
    ends = _core.scan("add", lengths, 0)
    _core.eval(ends)
    return ends - lengths, int(ends[-1])


@functools.cache
def _lists_of_bits() -> np.ndarray[Any, Any]:
    """For each byte and first field, list the set bits in fields that wrap around."""
    lists = np.zeros((256, 8), np.int64)
    for byte in range(256):
        for rank, bit in enumerate(bit for bit in range(8) if byte >> bit & 1):
            lists[byte] |= bit << 3 * ((np.arange(8) + rank) % 8)
    return lists


def _true_positions_by_word(mask: ndarray) -> ndarray:
    """Give each result the position of its word, and a list of its true bytes."""
    padding = _core.full(-mask.size % 8, 0, np.uint8)
    words = _core.concatenate([mask.astype(np.uint8).ravel(), padding]).view(np.uint64)
    starts, total = _starts_and_total((words * _SUM_OF_BYTES >> 56).view(np.int64))
    bits = (words * _BYTES_AS_BITS >> 56).view(np.int64)
    lists = _core.gather(_lists_of_bits(), [bits, starts & 7], [0, 1], "nonzero", False)
    labels = iota(words.size) * (8 << _LIST_BITS) | lists
    found = spread(labels, starts, total, "nonzero")
    return (found >> _LIST_BITS) | (found >> 3 * (iota(total) & 7) & 7)


@on_common_device
def true_positions(mask: ndarray) -> ndarray:
    """Give the flat positions at which a mask is true. It waits for their number."""
    if (found := _core.try_nonzero(mask, True)) is not None:
        return found
    if mask.size == 0:
        return iota(0)
    if mask.size >= _LONG_MASK:
        return _true_positions_by_word(mask)
    # Each element is a run of length 0 or 1, so a true one starts at every place.
    starts, total = _starts_and_total(mask.astype(np.int32).ravel())
    return _at_starts(iota(mask.size), starts, total, "nonzero")


def unravel(positions: ndarray, shape: Sequence[int]) -> list[ndarray]:
    """Give the index along each axis, for flat positions that are in range."""
    indices = []
    for extent in reversed(shape[1:]):
        quotient = positions // max(extent, 1)
        indices.append(positions - quotient * extent)
        positions = quotient
    return [positions, *reversed(indices)]


def in_range(index: ndarray, axis: int, extent: int, caller: str) -> ndarray:
    """Count an index from the front, and have a bad one raise as in a gather."""
    zeros = _core.broadcast_to(np.int64(0), extent)
    position = index.astype(np.int64) + _core.gather(zeros, [index], [axis], caller)
    return _core.where(position < 0, position + extent, position)
