"""The array methods that deal in the bytes of the elements."""

import operator
import pickle
from typing import TYPE_CHECKING, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._conventions import on_common_device
from cxarray._core import ndarray
from cxarray._dtypes import kind_of
from cxarray._indexing import writing_to

if TYPE_CHECKING:
    from cxarray._replacing import File


def _reverse_bytes(words: ndarray) -> ndarray:
    """Swap neighbouring bytes of unsigned integers, then pairs of them, and so on."""
    ones, shift = 2 ** (8 * words.itemsize) - 1, 8
    while shift < 8 * words.itemsize:
        lower = ones // (2**shift + 1)  # Groups of ones and of zeros, in turn.
        words = (words & lower) << shift | (words >> shift) & lower
        shift *= 2
    return words


@on_common_device
def byteswap(self: ndarray, /, inplace: bool = False) -> ndarray:
    """Reverse the bytes of each number, or of each part of a complex one.

    Examples:
        >>> cx.asarray([1, 256], dtype=cx.int16).byteswap()
        array([256,   1], dtype=int16)
    """
    if self.dtype.names:
        raise TypeError(
            f"byteswap: the dtype {self.dtype} has fields. Swap a NumPy copy instead: "
            "np.array(x).byteswap()."
        )
    width = self.itemsize // 2 if kind_of(self.dtype) == "c" else self.itemsize
    result = _core.array(self, order="A")
    words = result.ravel("K").view(f"u{width}")
    words[...] = _reverse_bytes(words)
    if not inplace:
        return _core.to_scalar(result) if isinstance(self, _core.scalar) else result
    with writing_to(self, "byteswap") as x:
        x[...] = result
    return self


def _field(x: ndarray, dtype: DTypeLike, offset: SupportsIndex, caller: str) -> ndarray:
    wanted, start = _core.supported_dtype(dtype, caller), operator.index(offset)
    if not 0 <= start <= x.itemsize - wanted.itemsize:
        raise ValueError(
            f"{caller}: a {wanted} at offset {start} does not lie within the "
            f"{x.itemsize} bytes of a {x.dtype}."
        )
    held = x[..., None].view(np.uint8)[..., start : start + wanted.itemsize]
    return held.view(dtype)[..., 0]


def getfield(self: ndarray, /, dtype: DTypeLike, offset: SupportsIndex = 0) -> ndarray:
    """View as another dtype the bytes of each element from `offset` on.

    Examples:
        >>> cx.asarray([1 + 2j]).getfield(cx.float64, 8)
        array([2.])
    """
    field = _field(self, dtype, offset, "getfield")
    return _core.to_scalar(field) if isinstance(self, _core.scalar) else field


def setfield(
    self: ndarray, val: ArrayLike, /, dtype: DTypeLike, offset: SupportsIndex = 0
) -> None:
    """Assign to the view that `getfield` gives."""
    with writing_to(self, "setfield") as x:
        _field(x, dtype, offset, "setfield")[...] = val


def data(self: ndarray) -> memoryview:
    """The elements' memory, which is shared until the memoryview is released."""
    return np.asarray(self).data


def refuse_ctypes(self: ndarray) -> NoReturn:
    """Not available, since an address would outlive the bytes that it points to."""
    raise AttributeError(
        "ctypes: the bytes of a cxarray move unless they are shared. Keep "
        "n = np.asarray(x) alive for as long as you use n.ctypes."
    )


def tofile(self: ndarray, fid: "File", /, sep: str = "", format: str = "%s") -> None:
    """Write the elements in C order, with no shape or dtype.

    If writing to a path fails, the old file stays whole.

    Args:
        self: The array.
        fid: A path or an open file.
        sep: What to put between elements, which are then written as text.
        format: The `%` format of an element in text.
    """
    from cxarray._files import write_raw  # It loads at first use.

    write_raw(self, fid, sep, format)


def dumps(self: ndarray, /) -> bytes:
    """Give the pickle of the array."""
    return pickle.dumps(self)


def dump(self: ndarray, /, file: "File") -> None:
    """Write the pickle of the array to a path or an open file."""
    from cxarray._files import write_pickle

    write_pickle(self, file)
