"""Packing bits into bytes, and back. Eight bits at a time are the bytes of one word."""

import operator
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray._assembly import with_extent
from cxarray._conventions import on_common_device
from cxarray._core import asarray, ndarray
from cxarray._manipulation import moveaxis, order_of
from cxarray._selection import truth, with_axis

__all__ = ["packbits", "unpackbits"]

_EACH_BYTE = 0x0101010101010101
# Byte i of these has the bit that element i stands for.
_BITS = {"big": 0x0102040810204080, "little": 0x8040201008040201}
# A word of zeros and ones, times these, has each element at that bit of its top byte.
_GATHERERS = {"big": _BITS["little"], "little": _BITS["big"]}


def _check_bitorder(bitorder: str, caller: str) -> None:
    if bitorder not in _BITS:
        raise ValueError(
            f"{caller}: bitorder must be 'big' or 'little', not {bitorder!r}."
        )


def _restored(lines: ndarray, axis: int, model: ndarray) -> ndarray:
    return moveaxis(lines, -1, axis).copy(order_of(model))


@on_common_device
def packbits(
    a: ArrayLike, /, axis: SupportsIndex | None = None, bitorder: str = "big"
) -> ndarray:
    """Pack whether each element is nonzero into the bits of uint8 values.

    Args:
        a: Booleans or integers.
        axis: The axis to pack, which is filled up with zeros to a whole number of
            bytes. The default packs the flattened array.
        bitorder: Whether the first element is the "big" or the "little" end of a byte.

    Examples:
        >>> cx.packbits([1, 0, 1], bitorder="little")
        array([5], dtype=uint8)
    """
    _check_bitorder(bitorder, "packbits")
    x, axis = with_axis(a, axis, "packbits")
    if x.dtype.kind not in "biu":
        raise TypeError(
            f"packbits: expected booleans or integers, not {x.dtype}. Pass x != 0."
        )
    bits = moveaxis(truth(x), axis, -1).astype(np.uint8, "C")
    bits = with_extent(bits, -1, -(-bits.shape[-1] // 8) * 8, "packbits")
    words = asarray(bits, order="C").view(np.uint64)
    return _restored((words * _GATHERERS[bitorder] >> 56).astype(np.uint8), axis, x)


@on_common_device
def unpackbits(
    a: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    count: SupportsIndex | None = None,
    bitorder: str = "big",
) -> ndarray:
    """Spread the bits of uint8 values into zeros and ones.

    Args:
        a: The bytes.
        axis: The axis to unpack. The default unpacks the flattened array.
        count: How many bits to give along it, with zeros if there are too few. A
            negative number is how many to leave out at the end.
        bitorder: Whether the "big" or the "little" end of a byte comes first.

    Examples:
        >>> cx.unpackbits(cx.asarray([5], dtype=cx.uint8))
        array([0, 0, 0, 0, 0, 1, 0, 1], dtype=uint8)
    """
    _check_bitorder(bitorder, "unpackbits")
    x, axis = with_axis(a, axis, "unpackbits")
    if x.dtype != np.uint8:
        raise TypeError(
            f"unpackbits: expected uint8, not {x.dtype}. Use .astype or .view first."
        )
    held = 8 * x.shape[axis]
    length = held if count is None else operator.index(count)
    if length < -held:
        raise ValueError(f"unpackbits: cannot leave out {-length} of {held} bits.")
    words = moveaxis(x, axis, -1).astype(np.uint64, "C") * _EACH_BYTE & _BITS[bitorder]
    # Adding 127 carries any set bit of a byte up to its top one.
    words = (words + 127 * _EACH_BYTE) >> 7 & _EACH_BYTE
    bits = asarray(words, order="C").view(np.uint8)
    bits = with_extent(bits, -1, length + held * (length < 0), "unpackbits")
    return _restored(bits, axis, x)
