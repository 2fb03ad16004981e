"""The pickled elements of a large array, in pieces between which Ctrl-C is answered."""

from typing import Any, TypeAlias

import numpy as np

from cxarray import _core
from cxarray._conventions import require_room
from cxarray._pieces import blocks, slowest_first

_Host: TypeAlias = np.ndarray[Any, Any]

_PICKLED_BYTES = 2**24


class _Call:
    """Pickles as a call. Python code then runs both at its dump and at its load."""

    def __init__(self, function: Any, *arguments: object) -> None:
        self._reduced = function, arguments

    def __reduce__(self) -> tuple[Any, tuple[object, ...]]:
        return self._reduced


def for_pickle(host: _Host) -> object:
    """Give what unpickles as an array with these elements."""
    if host.nbytes <= _PICKLED_BYTES:
        return host
    axes = slowest_first(host)
    if not host.transpose(axes).flags.c_contiguous:
        # Pickle keeps a copy of each piece, and a broadcast array can have any number.
        require_room(host.size, "pickle", host.itemsize)
        axes.sort()
    ordered = host.transpose(axes)
    split = blocks(ordered, _PICKLED_BYTES // host.itemsize)
    pieces = [_Call(unpickle_piece, piece) for piece in split]
    return _Call(unpickle_whole, pieces, host.shape, axes)


# This module's name, and the names and arguments of these two, are in users' files.


def unpickle_piece(piece: _Host) -> _Host:
    """Let Python answer a signal."""
    return piece


def unpickle_whole(
    pieces: list[_Host], shape: tuple[int, ...], axes: list[int]
) -> _core.ndarray:
    """Join the pieces of an array whose axes lie in memory in the given order."""
    result = _core.empty([shape[axis] for axis in axes], pieces[0].dtype)
    rest = np.asarray(result).reshape(-1)
    for piece in pieces:
        rest[: piece.size].reshape(piece.shape)[...] = piece
        rest = rest[piece.size :]
    return result.transpose(np.argsort(axes).tolist())
