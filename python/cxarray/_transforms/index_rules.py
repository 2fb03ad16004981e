"""The rules of gathers and scatters.

A table and its indices are as `_core.gather` takes them: the indices and the table's
other axes all broadcast together.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _at, _core
from cxarray._conventions import along
from cxarray._core import asarray, ndarray
from cxarray._indexing import Places
from cxarray._manipulation import broadcast_shapes
from cxarray._statistics import widen_half
from cxarray._transforms import traces
from cxarray._transforms.primitive import Arrays, Primitive, align
from cxarray._transforms.traces import Changes, or_zeros


def _shape_of(table: ndarray, indices: Arrays) -> tuple[int, ...]:
    return broadcast_shapes(table.shape[len(indices) :], *(i.shape for i in indices))


class _Indexed(Primitive):
    """Its operands are a table, `_values` arrays of the indexed shape, and indices."""

    _values = 0

    def __init__(self, axes: Sequence[int], caller: str, checked: bool) -> None:
        self._axes, self._caller, self._checked = list(axes), caller, checked

    def _with_batch(self) -> "_Indexed":
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, _axes=[0, *self._axes])
        return other

    def _gather(self, table: ndarray, indices: Arrays) -> ndarray:
        return _Gather(self._axes, self._caller, self._checked)(table, *indices)[0]

    def _assign(self, table: ndarray, values: ndarray, indices: Arrays) -> ndarray:
        assign = _Assign(self._axes, self._caller, self._checked)
        return assign(
            table, _core.broadcast_to(values, _shape_of(table, indices)), *indices
        )[0]

    def needs(self, wanted: Sequence[bool], results: int) -> Sequence[bool]:
        return [i > self._values for i in range(len(wanted))] + [False]

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        table, first = x[0], 1 + self._values
        own = (each.ndim - 1 for each in x[1:])
        ndim = max(table.ndim - 1 - len(self._axes), *own, 0)
        if not self._values and not mapped[0] and len(table):
            # Any that is mapped gives the result its batch axis.
            return self(table[0, ...], *(align(each, ndim) for each in x[1:]))
        # What is not mapped would repeat its checks and offsets for each element.
        indices = [
            align(index if is_mapped else index[:1], ndim)
            for index, is_mapped in zip(x[first:], mapped[first:], strict=True)
        ]
        rows = align(_core.iota(len(table), device=table.device), ndim)
        return self._with_batch()(table, *x[1:first], rows, *indices)


class _Gather(_Indexed):
    def compute(self, *x: ndarray) -> Arrays:
        return [_core.gather(x[0], x[1:], self._axes, self._caller, self._checked)]

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        return self(or_zeros(dx[0], x[0]), *x[1:])

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        # In float16, the sum for an element that is taken often would stop growing.
        g = widen_half(or_zeros(dy[0], y[0]))
        rule = _at.rule_for(_core.ufuncs["add"], g.dtype, g.dtype)
        add = _Combine(self._axes, self._caller, self._checked, rule)
        (total,) = add(
            _core.full(x[0].shape, 0, g.dtype, device=x[0].device), g, *x[1:]
        )
        return [total, *[None] * len(self._axes)]


class _Assign(_Indexed):
    _values = 1

    def compute(self, *x: ndarray) -> Arrays:
        table = x[0].copy()
        _core.scatter(table, x[2:], self._axes, x[1], self._caller, None, self._checked)
        return [table]

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        return self(or_zeros(dx[0], x[0]), or_zeros(dx[1], x[1]), *x[2:])

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        g, indices = or_zeros(dy[0], y[0]), x[2:]
        changes: list[ndarray | None] = [None] * len(x)
        if wanted[0]:
            changes[0] = self._assign(g, _core.full((), 0, g.dtype), indices)
        if wanted[1]:
            # Of the values for one element, only the last has any effect.
            numbers = _core.iota(x[1].size, device=g.device).reshape(x[1].shape)
            blank = _core.full(g.shape, 0, np.int64, device=g.device)
            last = self._assign(blank, numbers, indices)
            counts = self._gather(last, indices) == numbers
            changes[1] = _core.where(counts, self._gather(g, indices), 0)
        return changes


def _clamped(index: ndarray, extent: int) -> ndarray:
    """Give the element that an index picks if it is not checked."""
    index = index.astype(np.int64)
    position = _core.where(index < 0, index + extent, index)
    return _core.where((position < 0) | (position >= extent), extent - 1, position)


class _Combine(_Indexed):
    """`ufunc.at`."""

    _values = 1

    def __init__(
        self, axes: Sequence[int], caller: str, checked: bool, rule: _at.Rule
    ) -> None:
        super().__init__(axes, caller, checked)
        self._rule = rule
        self._sign = {"add": 1, "subtract": -1}.get(rule.function.__name__)

    def _places(self, table: ndarray, indices: Arrays) -> Places:
        """Name the elements as a key would, with the block of indices first."""
        count, shape = len(indices), _shape_of(table, indices)
        indices = [
            index.reshape((1,) * (len(shape) - index.ndim) + index.shape)
            for index in indices
        ]
        if not self._checked:
            indices = list(map(_clamped, indices, table.shape))
        rest = (1,) * (len(shape) + count - table.ndim) + table.shape[count:]
        # The block ends with the last axis along which the table's own is not enough.
        ndim = len(shape)
        while (
            ndim
            and rest[ndim - 1] == shape[ndim - 1]
            and all(index.shape[ndim - 1] == 1 for index in indices)
        ):
            ndim -= 1
        indices = [index.reshape(index.shape[:ndim]) for index in indices]
        inside = [axis for axis in range(ndim) if rest[axis] != 1]
        indices += [
            along(_core.iota(rest[axis], device=table.device), axis, ndim)
            for axis in inside
        ]
        kept = (*table.shape[:count], *(rest[axis] for axis in inside), *rest[ndim:])
        axes = [*self._axes, *inside]
        return Places(
            table.reshape(kept), indices, axes, shape[:ndim], 0, self._checked
        )

    def _applied(self, method: Any, x: Arrays) -> Arrays:
        table = x[0].copy()
        if math.prod(x[1].shape):
            method(self._rule, self._places(table, x[2:]), x[1], self._caller)
        return [table]

    def compute(self, *x: ndarray) -> Arrays:
        return self._applied(_at.scatter, x)

    def _in_rounds(self, *x: ndarray) -> Arrays:
        """Do it by operations that have rules, whatever the ufunc."""
        return self._applied(_at.scatter_in_rounds, x)

    def needs(self, wanted: Sequence[bool], results: int) -> Sequence[bool]:
        return (
            super().needs(wanted, results)
            if self._sign
            else [*[True] * len(wanted), False]
        )

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        if not self._sign:
            return traces.push_forward(self._in_rounds, x, dx)
        return self(or_zeros(dx[0], x[0]), or_zeros(dx[1], x[1]), *x[2:])

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        none = [None] * len(self._axes)
        if not self._sign:
            chosen = [
                each if want else None for each, want in zip(x, wanted, strict=True)
            ]

            def of_chosen(*given: ndarray | None) -> Arrays:
                pairs = zip(given, x, strict=True)
                return self._in_rounds(
                    *(old if new is None else new for new, old in pairs)
                )

            return traces.pull_back(of_chosen, chosen, dy)
        g = or_zeros(dy[0], y[0])
        taken = self._gather(g, x[2:]) if wanted[1] else None
        return [g, -taken if taken is not None and self._sign < 0 else taken, *none]


def gather(
    table: ArrayLike,
    indices: Sequence[ArrayLike],
    axes: Sequence[int],
    caller: str,
    checked: bool = True,
) -> ndarray:
    return _Gather(axes, caller, checked)(asarray(table), *map(asarray, indices))[0]


def _write(
    primitive: _Indexed, table: ndarray, values: ndarray, indices: Arrays
) -> None:
    shape = _shape_of(table, indices)
    while values.ndim > len(shape) and len(values) == 1:
        values = values[0, ...]
    table[...] = primitive(table, _core.broadcast_to(values, shape), *indices)[0]


def scatter(
    table: ndarray,
    indices: Sequence[ArrayLike],
    axes: Sequence[int],
    values: ArrayLike,
    caller: str,
    combiner: _core.Combiner | None = None,
    checked: bool = True,
) -> None:
    assert combiner is None, "a traced `ufunc.at` goes to `combine_at`"
    arrays = list(map(asarray, indices))
    _write(_Assign(axes, caller, checked), table, asarray(values, table.dtype), arrays)


def combine_at(rule: _at.Rule, places: Places, updates: ndarray, caller: str) -> None:
    table, indices = places.aligned()
    _write(_Combine(places.axes, caller, places.checked, rule), table, updates, indices)
