"""Indexing by arrays, lists and masks. The extension deals with basic keys itself."""

import contextlib
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cxarray import _core
from cxarray._conventions import MOST_AXES
from cxarray._core import asarray, ndarray
from cxarray._positions import true_positions, unravel

_ALL = slice(None)

_LONG_ROW = 16


@contextlib.contextmanager
def writing_to(a: object, caller: str) -> Iterator[ndarray]:
    """Give an array whose writes reach `a`, which may be NumPy's."""
    if not isinstance(a, ndarray | np.ndarray) or isinstance(a, _core.scalar):
        raise TypeError(
            f"{caller}: the destination must be an array, not {type(a).__name__}."
        )
    if not a.flags.writeable:
        raise ValueError(
            f"{caller}: the destination is read-only. Write to a .copy() of it."
        )
    if isinstance(a, ndarray):
        yield a
    elif a.dtype.isnative:
        yield asarray(a, copy=False)
    else:
        native = asarray(a)
        yield native
        _core.store(a, native, caller=caller)


class Places(NamedTuple):
    """The elements that a key picks, as `_core.gather` and `_core.scatter` take them.

    Attributes:
        table: A view with the indexed axes first.
        indices: An array for each of those axes.
        axes: What an error calls each of them.
        block: The shape to which the indices broadcast.
        before: How many of the table's other axes precede the block in the result.
        checked: Whether an index might be out of range.
        distinct: Whether no element can be named twice.
    """

    table: ndarray
    indices: list[ndarray]
    axes: list[int]
    block: tuple[int, ...]
    before: int
    checked: bool = True
    distinct: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the result."""
        rest = self.table.shape[len(self.indices) :]
        return rest[: self.before] + self.block + rest[self.before :]

    def aligned(self) -> tuple[ndarray, list[ndarray]]:
        """Give the table and indices new axes, so that they broadcast to `shape`."""
        table, indices = self.table, self.indices
        leading = len(indices) + self.before
        if after := table.ndim - leading:
            indices = [index[(..., *[None] * after)] for index in indices]
        if self.before:
            table = table[(*[_ALL] * leading, *[None] * len(self.block))]
        return table, indices

    def gather(self, caller: str) -> ndarray:
        """Read the elements."""
        return _core.gather(*self.aligned(), self.axes, caller, self.checked)

    def scatter(
        self, values: ndarray, caller: str, combiner: _core.Combiner | None = None
    ) -> None:
        """Assign to the elements, or combine values into them."""
        table, indices = self.aligned()
        _core.scatter(table, indices, self.axes, values, caller, combiner, self.checked)


def _index_array(item: Any) -> ndarray:
    """Convert an item of a key to an array of integers or booleans."""
    is_array = isinstance(item, ndarray | np.ndarray)
    array = None
    with contextlib.suppress(TypeError):  # It holds no numbers.
        array = asarray(item)
    if array is not None and array.dtype.kind in "biu":
        return array
    if is_array:
        raise IndexError(
            "arrays used as indices must be of integer (or boolean) type, not "
            f"{item.dtype}. Convert with .astype(int)."
        )
    if array is not None and array.size == 0:
        return array.astype(np.intp)
    held = "" if array is None or array.ndim == 0 else f" of {array.dtype}"
    raise IndexError(
        "only integers, slices (`:`), ellipsis (`...`), newaxis (`None`) and integer "
        f"or boolean arrays are valid indices, not {type(item).__name__}{held}."
    )


def _normalized(item: Any) -> Any:
    """Give None, an ellipsis, a slice, an int or an index array."""
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    # A 0-d array of ours stays one, since it may be pending.
    if not isinstance(item, ndarray | bool | np.bool_):
        with contextlib.suppress(TypeError):
            return operator.index(item)
    return _index_array(item)


def _is_mask(item: object) -> bool:
    return isinstance(item, ndarray) and item.dtype.kind == "b"


def _check_mask(mask: ndarray, shape: tuple[int, ...], first: int) -> None:
    for axis, length in enumerate(mask.shape, first):
        # NumPy lets an empty mask stand for an axis of any length.
        if length not in (shape[axis], 0):
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of "
                f"axis is {shape[axis]} but size of corresponding boolean axis is "
                f"{length}"
            )


class Key:
    """A key with its basic part applied, and its masks not yet evaluated.

    Attributes:
        table: A view that has first the axes that arrays index, and then the others.
        arrays: The index arrays and masks. A 0-d mask gains an axis, as does the table.
        axes: For each indexed axis of the table, its number in the original array.
        before: How many of the other axes precede the indexed ones in the result.
    """

    def __init__(self, x: ndarray, key: Sequence[Any]) -> None:
        items = [_normalized(item) for item in key]
        spare = x.ndim - sum(
            item.ndim if _is_mask(item) else item is not None and item is not Ellipsis
            for item in items
        )
        if sum(item is Ellipsis for item in items) > 1:
            raise IndexError("an index can only have a single ellipsis ('...')")
        if spare < 0:
            raise IndexError(
                f"too many indices for array: array is {x.ndim}-dimensional, but "
                f"{x.ndim - spare} were indexed"
            )

        self.arrays: list[ndarray] = []
        self.axes: list[int] = []
        basic: list[Any] = []
        indexed: list[int] = []  # Axes of `x[basic]`.
        # For each array or integer: its place in the key, and the axes kept before it.
        advanced: list[tuple[int, int]] = []
        axis = kept = 0
        for place, item in enumerate(items):
            if item is Ellipsis:
                basic += [_ALL] * spare
                axis += spare
                kept += spare
            elif item is None or isinstance(item, slice):
                basic.append(item)
                axis += item is not None
                kept += 1
            elif isinstance(item, int):
                advanced.append((place, kept))
                basic.append(item)
                axis += 1
            else:
                advanced.append((place, kept))
                width = 1
                if _is_mask(item):
                    _check_mask(item, x.shape, axis)
                    width = item.ndim
                self.arrays.append(item if width else item[None])
                for offset in range(max(width, 1)):
                    basic.append(_ALL if width else None)
                    indexed.append(kept + len(indexed))
                    self.axes.append(axis + offset)
                axis += width

        view = x[(*basic, ...)]
        others = [axis for axis in range(view.ndim) if axis not in indexed]
        self.table = view.transpose(indexed + others)
        adjacent = advanced and advanced[-1][0] - advanced[0][0] < len(advanced)
        self.before = advanced[0][1] if adjacent else 0

    @property
    def lone_mask(self) -> ndarray | None:
        """The only array of the key, if that is a mask."""
        is_lone = len(self.arrays) == 1 and _is_mask(self.arrays[0])
        return self.arrays[0] if is_lone else None

    def places(self, caller: str) -> Places:
        """Evaluate the masks. The key must have an array."""
        table, mask = self.table, self.lone_mask
        if mask is not None and mask.size and table.flags.c_contiguous:
            # One flat index spares the divisions that would split it.
            flat = true_positions(mask)
            table = table.reshape(mask.size, *table.shape[mask.ndim :])
            return Places(
                table,
                [flat],
                self.axes[:1],
                flat.shape,
                self.before,
                checked=False,
                distinct=True,
            )

        indices: list[ndarray] = []
        for array in self.arrays:
            is_mask = _is_mask(array)
            indices += (
                unravel(true_positions(array), array.shape) if is_mask else [array]
            )
        block = _common_shape([index.shape for index in indices], caller)
        if (ndim := len(block) + table.ndim - len(indices)) > MOST_AXES:
            raise IndexError(
                f"an array has at most {MOST_AXES} dimensions, but this index would "
                f"give {ndim}."
            )
        if 0 in block:  # NumPy does not check arrays that broadcast to nothing.
            indices = [_core.broadcast_to(i, block) if i.ndim else i for i in indices]
        lone = mask is not None
        return Places(
            table,
            indices,
            self.axes,
            block,
            self.before,
            checked=not lone,
            distinct=lone,
        )


def _common_shape(shapes: list[tuple[int, ...]], caller: str) -> tuple[int, ...]:
    if len(set(shapes)) == 1:
        return shapes[0]
    common = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, -len(shape)):
            if common[axis] == 1:
                common[axis] = length
            elif length not in (1, common[axis]):
                raise IndexError(
                    f"{caller}: shape mismatch: indexing arrays could not be broadcast "
                    f"together with shapes {' '.join(map(str, shapes))}"
                )
    return tuple(common)


def items_of(key: object) -> tuple[Any, ...]:
    """Give the items of a key, which need not be a tuple."""
    return key if isinstance(key, tuple) else (key,)


def _read(x: ndarray, *items: Any) -> ndarray:
    key = Key(x, items)
    if not key.arrays:
        return x[tuple(map(_normalized, items))]
    return _core.to_scalar(key.places("indexing").gather("indexing"))


def _write(x: ndarray, value: Any, *items: Any) -> None:
    key = Key(x, items)
    if not key.arrays:
        x[tuple(map(_normalized, items))] = value
        return
    values, table, mask = asarray(value, x.dtype), key.table, key.lone_mask
    if mask is not None:
        if len(items) == 1 and values.ndim > 1 and np.ndim(items[0]) == x.ndim:
            raise TypeError(
                "assignment: a mask over every axis takes a 0 or 1-dimensional input, "
                f"not one of shape {values.shape}. Flatten it with .ravel()."
            )
        others = table.ndim - mask.ndim
        if values.size == 1:
            values = values.reshape(())
        # Values that are the same for every true element do not depend on their number.
        is_uniform = values.ndim <= others - key.before and mask.size
        # But a pass over the whole table is dear beside one over a known mask of rows.
        picks_rows = table.size >= _LONG_ROW * mask.size and _core.is_at_hand(mask)
        if is_uniform and not picks_rows:
            chosen = mask[(..., *[None] * others)]
            _core.store(table, values, where=chosen, caller="assignment")
            return
    key.places("assignment").scatter(values, "assignment")


def get_item(x: ndarray, key: object) -> ndarray:
    """Give `x[key]`."""
    arguments = (x, *items_of(key))
    result: ndarray = _core.call_on_common_device(_read, arguments, {}, "indexing")
    return result


def set_item(x: ndarray, key: object, value: object) -> None:
    """Do `x[key] = value`, for an array that may be written."""
    _core.call_on_common_device(_write, (x, value, *items_of(key)), {}, "assignment")
