"""Moving the elements of arrays to and from open files."""

import errno
import io
import math
import os
import stat
from collections.abc import Iterator
from typing import IO, Any, Literal, TypeAlias

import numpy as np

from cxarray import _core
from cxarray._core import asarray
from cxarray._pieces import blocks

Host: TypeAlias = np.ndarray[Any, Any]
Order: TypeAlias = Literal["C", "F"]

# Ctrl-C is answered between pieces, and a strided array is packed a piece at a time.
PIECE_BYTES = 2**20
# The `isbuiltin` of another package's dtype, such as bfloat16.
USER_DEFINED = 2


def is_supported(dtype: np.dtype[Any]) -> bool:
    """Tell whether arrays can have a dtype, in one byte order or the other."""
    return _core.describe_dtype(dtype) is not None


def adopted(read: Any, device: str | None = None) -> Any:
    """Convert what NumPy has read, unless no cxarray can stand for it."""
    if type(read) is np.ndarray and is_supported(read.dtype):
        return asarray(read, device=device)
    return read


class Sink:
    """An open file that takes all that is written to it, or raises.

    NumPy writes to a real file through C's buffers, and ignores an error in emptying
    them, such as a full disk. It does not take this for a real file.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, data: Any) -> None:
        """Write bytes. An unbuffered file may take only some at each call."""
        if not isinstance(self._stream, io.RawIOBase):
            self._stream.write(data)
            return
        rest = memoryview(data).cast("B")
        while rest:
            taken = self._stream.write(rest)
            if not taken:
                raise BlockingIOError(errno.EAGAIN, "the file takes no more bytes")
            rest = rest[taken:]


def pieces(host: Host) -> Iterator[Host]:
    """Give the elements in C order as contiguous vectors, which are views if can be."""
    for block in blocks(host, PIECE_BYTES // max(1, host.itemsize)):
        yield np.ascontiguousarray(block).reshape(-1)


def write_elements(stream: IO[bytes], host: Host) -> None:
    """Write the bytes of the elements, in C order."""
    for piece in pieces(host):
        Sink(stream).write(piece.view(np.uint8).data)


def bytes_left(stream: IO[bytes]) -> int | None:
    """Count the bytes after the position, if that takes no reading."""
    if isinstance(stream, io.BytesIO):
        position = stream.tell()
        end = stream.seek(0, os.SEEK_END)
        return max(0, end - stream.seek(position))
    # The descriptor of a compressed file says nothing of what it expands to.
    if isinstance(getattr(stream, "raw", stream), io.FileIO):
        status = os.fstat(stream.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return max(0, status.st_size - stream.tell())
    return None


def read_up_to(stream: IO[bytes], size: int | None) -> bytes:
    """Read `size` bytes or to the end, and take memory only for those that come."""
    gathered = io.BytesIO()
    while size is None or gathered.tell() < size:
        wanted = PIECE_BYTES if size is None else size - gathered.tell()
        if not (piece := stream.read(min(wanted, PIECE_BYTES))):
            break
        gathered.write(piece)
    return gathered.getvalue()


def measured(stream: IO[bytes], size: int | None) -> tuple[IO[bytes], int]:
    """Give a file with the next `size` bytes, or all, and how many it really has."""
    left = bytes_left(stream)
    if left is None:
        held = read_up_to(stream, size)
        return io.BytesIO(held), len(held)
    return stream, left if size is None else min(left, size)


def read_elements(
    stream: IO[bytes],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    order: Order = "C",
    device: str | None = None,
) -> Any:
    """Read straight into a new array, which is NumPy's if we lack the dtype.

    Raises:
        EOFError: If the file ends first.
    """
    result: Any
    if is_supported(dtype):
        result = _core.empty(shape, _core.supported_dtype(dtype), order, device=device)
    else:
        result = np.ndarray(shape, dtype, order=order)
    if math.prod(shape) * dtype.itemsize == 0:
        return result
    host = np.asarray(result)
    for piece in pieces(host.T if order == "F" else host):
        held = read_up_to(stream, piece.nbytes)
        if len(held) < piece.nbytes:
            raise EOFError("the file ends before the last element")
        piece[...] = np.frombuffer(held, dtype)
    return result
