"""`x.flat`: the elements of an array as one sequence, in C order."""

import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._choosing import place
from cxarray._conventions import on_common_device
from cxarray._core import asarray, ndarray
from cxarray._indexing import _normalized, items_of, writing_to
from cxarray._positions import in_range, unravel
from cxarray._selection import cycled, put, slice_positions, take


def _coordinates(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Unravel one position. Past the end, only the first index is out of range."""
    indices = []
    for extent in reversed(shape[1:]):
        position, index = divmod(position, max(extent, 1))
        indices.append(index)
    return (position, *reversed(indices))[: len(shape)]


def _element(x: ndarray, position: int) -> tuple[int, ...]:
    if not -x.size <= position < x.size:
        raise IndexError(f"flat: index {position} is out of bounds for size {x.size}.")
    return _coordinates(position % x.size, x.shape)


def _item(x: ndarray, key: object) -> Any:
    """Reduce a key to an int, a slice, an array of integers or a mask."""
    items = items_of(key)
    if len(items) > 1:
        raise IndexError(f"flat: it has 1 dimension, but {len(items)} were indexed.")
    item = _normalized(items[0]) if items else Ellipsis
    if item is None:
        raise IndexError("flat: None is not a valid index. Use x.reshape(1, -1).")
    if isinstance(item, ndarray) and item.dtype.kind == "b" and item.shape != (x.size,):
        raise IndexError(
            f"flat: a mask must have shape {(x.size,)}, not {item.shape}. Flatten it "
            "with .ravel()."
        )
    return slice(None) if item is Ellipsis else item


@on_common_device
def _get_flat(x: ndarray, item: Any) -> ndarray:
    if isinstance(item, int):
        return x[_element(x, item)]
    if isinstance(item, slice):
        if x.ndim == 1 or x.flags.c_contiguous or len(range(x.size)[item]) == x.size:
            return x.reshape(-1)[item].copy()
        item = slice_positions(item, x.size)
    if item.dtype.kind == "b":
        return x[item.reshape(x.shape)].reshape(-1)
    return take(x, item) if x.flags.c_contiguous or x.ndim == 1 else _gather(x, item)


def _gather(x: ndarray, positions: ndarray) -> ndarray:
    """Take from an array that could not be flattened without copying all of it."""
    indices = unravel(in_range(positions, 0, x.size, "flat"), x.shape)
    return _core.to_scalar(_core.gather(x, indices, range(x.ndim), "flat", False))


@on_common_device
def set_flat(a: ndarray, value: ArrayLike, item: Any = slice(None)) -> None:
    """Assign values, which repeat if there are too few, to `a.flat[item]`."""
    with writing_to(a, "flat") as x:
        if isinstance(item, int):
            x[_element(x, item)] = value
            return
        values = asarray(value, x.dtype)
        if values.size == 0:
            return
        if not isinstance(item, slice):
            (place if item.dtype.kind == "b" else put)(x, item, values)
        elif x.ndim == 1 or x.flags.c_contiguous:
            line = x.reshape(-1)[item]
            line[...] = cycled(values, line.size)
        elif range(x.size)[item] == range(x.size):
            x[...] = cycled(values, x.size).reshape(x.shape)
        else:
            put(x, slice_positions(item, x.size), values)


def _comparison(compare: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: compare(self.copy(), other)


class flatiter:
    """What `x.flat` gives: an iterator over the elements that can also be indexed.

    A key is one integer, slice, array of integers or mask. Reading gives a copy, and
    assigning repeats the values if there are too few.

    Examples:
        >>> x = cx.zeros((2, 2), dtype=int)
        >>> x.T.flat[1:] = [7, 8]
        >>> x.tolist(), x.flat[2]
        ([[0, 8], [7, 7]], 7)
    """

    __slots__ = ("_array", "_position")

    def __init__(self, array: ndarray, /) -> None:
        if not isinstance(array, ndarray):
            raise TypeError("flatiter cannot be called. Use the attribute x.flat.")
        self._array = array
        self._position = 0

    @property
    def base(self) -> ndarray:
        """The array."""
        return self._array

    @property
    def index(self) -> int:
        """The flat position of the next element."""
        return self._position

    @property
    def coords(self) -> tuple[int, ...]:
        """The indices of the next element."""
        return _coordinates(self._position, self._array.shape)

    def copy(self) -> ndarray:
        """Give all the elements as a new vector."""
        return self._array.flatten()

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> ndarray:
        if self._position >= self._array.size:
            raise StopIteration
        element = self._array[self.coords]
        self._position += 1
        return element

    def __getitem__(self, key: object) -> ndarray:
        return _get_flat(self._array, _item(self._array, key))

    def __setitem__(self, key: object, value: ArrayLike) -> None:
        set_flat(self._array, value, _item(self._array, key))

    def __array__(
        self, dtype: DTypeLike | None = None, /, *, copy: bool | None = None
    ) -> np.ndarray[Any, Any]:
        return np.array(self._array.reshape(-1, copy=copy), dtype, copy=copy)

    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
