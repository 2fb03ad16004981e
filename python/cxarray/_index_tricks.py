"""Objects that build arrays from the syntax of an index."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import index_exp, s_

from cxarray import _core
from cxarray._conventions import along, as_extent, is_weak
from cxarray._core import asarray, iota, ndarray
from cxarray._dtypes import kind_of, result_type
from cxarray._indexing import items_of
from cxarray._ranges import arange, linspace, stacked_grid

__all__ = ["c_", "index_exp", "mgrid", "ogrid", "r_", "s_"]


class _Range(NamedTuple):
    """A slice with its defaults. An imaginary step is a count, and includes `stop`."""

    start: Any
    stop: Any
    step: Any

    @classmethod
    def of(cls, key: object, caller: str) -> "_Range":
        if not isinstance(key, slice) or key.stop is None:
            raise TypeError(f"{caller}: expected a slice with a stop, not {key!r}.")
        start = 0 if key.start is None else key.start
        return cls(start, key.stop, 1 if key.step is None else key.step)

    @property
    def is_counted(self) -> bool:
        return kind_of(result_type(self.step)) == "c"

    @property
    def numbers(self) -> tuple[Any, Any, Any]:
        """What the dtype of its values follows."""
        return self.start, self.stop, abs(self.step)

    def values(self, dtype: np.dtype[Any], caller: str) -> ndarray:
        """Give one axis of a grid. With a count, the ends may stay pending."""
        span, step = self.stop - self.start, self.step
        if self.is_counted:
            count = int(abs(step))
            step = span / (count - 1) if count != 1 else 1
        else:
            count = as_extent(math.ceil(float(span / step)), caller)
        values: ndarray = iota(count).astype(dtype) * step + self.start
        return values.astype(dtype, copy=False)


class _Grid:
    """Gives the coordinates of the grid that has a slice for each axis.

    `mgrid` stacks them in one array, and `ogrid` gives a tuple of arrays that
    broadcast. An imaginary step is the number of points, and includes the stop.

    Examples:
        >>> cx.mgrid[:2, 3:5].tolist()
        [[[0, 0], [1, 1]], [[3, 4], [3, 4]]]
        >>> cx.ogrid[0:1:3j, :2][0].tolist()
        [[0.0], [0.5], [1.0]]
    """

    def __init__(self, name: str, sparse: bool) -> None:
        self._name = name
        self.sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        ranges = [_Range.of(item, self._name) for item in items_of(key)]
        numbers = [number for each in ranges for number in each.numbers]
        return _core.call_on_common_device(
            lambda *_: self._build(ranges, numbers, isinstance(key, slice)),
            tuple(numbers),
            {},
            self._name,
        )

    def _build(self, ranges: list[_Range], numbers: list[Any], is_lone: bool) -> Any:
        if is_lone and not ranges[0].is_counted:
            return arange(*ranges[0])
        dtype = result_type(0, *numbers)
        lines = [
            along(each.values(dtype, self._name), axis, len(ranges))
            for axis, each in enumerate(ranges)
        ]
        if is_lone:
            return lines[0]
        if self.sparse:
            return tuple(lines)
        return stacked_grid(lines) if lines else _core.empty(0, dtype)


class _Joiner:
    """Joins the arrays, numbers and ranges in an index.

    `r_` joins along the first axis. `c_` joins along the last, and takes vectors as
    columns. A slice is a range, whose step may be imaginary as for `mgrid`.

    A first item "axis,ndim,place" sets the axis to join along, the least number of axes
    of each item, and where among those its own axes start. The last two are optional.

    Examples:
        >>> cx.r_[1:3, 0, [7, 8]]
        array([1, 2, 0, 7, 8])
        >>> cx.c_[[1, 2], [3, 4]].tolist()
        [[1, 3], [2, 4]]
    """

    def __init__(self, name: str, axis: int, ndim: int, place: int) -> None:
        self._name = name
        self._defaults = [axis, ndim, place]

    def _read_directive(self, text: str) -> list[int]:
        try:
            given = [int(field) for field in text.split(",")]
        except ValueError:
            given = []
        if not 1 <= len(given) <= len(self._defaults):
            raise ValueError(
                f"{self._name}: unknown special directive {text!r}. Give up to three "
                "integers, such as '0,2'. There is no matrix type for 'r' and 'c'."
            )
        return given + self._defaults[len(given) :]

    def _operand(self, item: Any) -> Any:
        if isinstance(item, str):
            raise ValueError(
                f"{self._name}: the directive {item!r} must be the first entry."
            )
        if not isinstance(item, slice):
            return item if is_weak(item) else asarray(item)
        steps = _Range.of(item, self._name)
        if steps.is_counted:
            return linspace(steps.start, steps.stop, int(abs(steps.step)))
        return arange(*steps)

    def _widened(self, x: ndarray, ndim: int, place: int) -> ndarray:
        added = ndim - x.ndim
        if added <= 0:
            return x
        before = place + added + 1 if place < 0 else place
        if x.ndim and not 0 <= before <= added:
            raise ValueError(
                f"{self._name}: an item of shape {x.shape} cannot start at axis "
                f"{place} of {ndim}."
            )
        before = min(max(before, 0), added)
        return x.reshape(*[1] * before, *x.shape, *[1] * (added - before))

    def _join(self, *items: Any) -> ndarray:
        axis, ndim, place = self._defaults
        if items and isinstance(items[0], str):
            (axis, ndim, place), items = self._read_directive(items[0]), items[1:]
        if not items:
            raise ValueError(f"{self._name}: need at least one array to concatenate.")
        operands = list(map(self._operand, items))
        dtype = result_type(*operands)
        parts = [self._widened(asarray(x, dtype), ndim, place) for x in operands]
        return _core.concatenate(parts, axis, caller=self._name)

    def __getitem__(self, key: Any) -> ndarray:
        result: ndarray = _core.call_on_common_device(
            self._join, items_of(key), {}, self._name
        )
        return result


mgrid = _Grid("mgrid", sparse=False)
ogrid = _Grid("ogrid", sparse=True)
r_ = _Joiner("r_", axis=0, ndim=1, place=-1)
c_ = _Joiner("c_", axis=-1, ndim=2, place=0)
