"""Products of tensors with labelled axes, as batched matmuls on views.

Choosing the views takes far longer than making them. So the calls that a contraction
makes are noted the first time, and repeated for operands with the same layouts.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from cxarray import _core
from cxarray._core import ndarray
from cxarray._subscripts import Labels, Plan

# With fewer rows than this in each matrix, one copy costs less than many thin products.
_FEWEST_BATCHED_ROWS = 16
# Up to this size a copy and a product run at the call, and so beat a fused sum.
_MOST_COPIED_ELEMENTS = 256
CACHED_PLANS = 512
_CACHED_LAYOUTS = 16  # For each plan.

# A function, the position of the operand that its result replaces, and that of a second
# operand if it takes one.
Call: TypeAlias = tuple[Callable[..., ndarray], int, int | None]


class _Tensor(NamedTuple):
    """An array with a distinct label on each axis, and a note of how it was made."""

    array: ndarray
    labels: Labels
    position: int
    calls: list[Call]  # Shared by all the tensors of a contraction.

    def through(
        self,
        function: Callable[..., ndarray],
        labels: Sequence[int] = (),
        other: "_Tensor | None" = None,
    ) -> "_Tensor":
        """Apply a function, whose result takes this tensor's place."""
        if other is None:
            self.calls.append((function, self.position, None))
            array = function(self.array)
        else:
            self.calls.append((function, self.position, other.position))
            array = function(self.array, other.array)
        return self._replace(array=array, labels=tuple(labels))

    def reshaped(self, shape: Sequence[int], labels: Sequence[int] = ()) -> "_Tensor":
        if self.array.shape == tuple(shape):
            return self._replace(labels=tuple(labels))
        return self.through(operator.methodcaller("reshape", tuple(shape)), labels)

    def summed_to(self, kept: Sequence[int]) -> "_Tensor":
        """Sum along the axes whose labels are not kept, in the tensor's own dtype."""
        axes = tuple(i for i, label in enumerate(self.labels) if label not in kept)
        if not axes:
            return self
        labels = [label for label in self.labels if label in kept]
        return self.through(lambda x: x.sum(axes, x.dtype), labels)

    def extent(self, label: int) -> int:
        return self.array.shape[self.labels.index(label)]

    def stride(self, label: int) -> int:
        return self.array.strides[self.labels.index(label)]

    def size(self, labels: Sequence[int]) -> int:
        """Count the elements along some axes. One that is missing has length 1."""
        return math.prod(self.extent(label) for label in labels if label in self.labels)

    def slowest_first(self, labels: Sequence[int]) -> list[int]:
        return sorted(labels, key=lambda label: -abs(self.stride(label)))

    def runs(self, labels: Sequence[int]) -> list[list[int]]:
        """Split axes, in order, into groups that each reshape to one without a copy."""
        runs: list[list[int]] = []
        for label in labels:
            span = self.stride(label) * self.extent(label)
            if runs and self.stride(runs[-1][-1]) == span:
                runs[-1].append(label)
            else:
                runs.append([label])
        return runs

    def grouped(self, groups: Sequence[Sequence[int]]) -> "_Tensor":
        """Give it one unlabelled axis for each group of labels."""
        axes = tuple(
            self.labels.index(label)
            for group in groups
            for label in group
            if label in self.labels
        )
        shape = [self.size(group) for group in groups]
        if axes == tuple(range(len(axes))):
            return self.reshaped(shape)
        return self.through(operator.methodcaller("transpose", axes)).reshaped(shape)

    def arranged(self, labels: Sequence[int]) -> "_Tensor":
        """View it with one axis for each label."""
        view = self.grouped([[label] for label in labels])
        return view._replace(labels=tuple(labels))


def _simplified(tensor: _Tensor) -> _Tensor:
    """View without the axes of length 1, and with a diagonal for a repeated label."""
    x = tensor.array
    extents: dict[int, int] = {}
    strides: dict[int, int] = {}
    for label, extent, stride in zip(tensor.labels, x.shape, x.strides, strict=True):
        if extent != 1:
            extents[label] = extent
            strides[label] = strides.get(label, 0) + stride
    shape, steps = list(extents.values()), list(strides.values())
    if len(shape) == x.ndim - x.shape.count(1):
        return tensor.reshaped(shape, list(extents))
    return tensor.through(lambda x: _core.strided_view(x, shape, steps), list(extents))


def _matrix_axes(tensor: _Tensor, labels: list[int]) -> list[int]:
    """Choose which of an operand's own axes to merge. The others become batch axes."""
    ordered = tensor.slowest_first(labels)
    longest = max(tensor.runs(ordered), key=tensor.size, default=[])
    return longest if tensor.size(longest) >= _FEWEST_BATCHED_ROWS else ordered


def _contract(a: _Tensor, b: _Tensor, kept: Sequence[int]) -> _Tensor:
    """Multiply two tensors of one dtype, and sum over the labels that are not kept.

    Args:
        a: One operand.
        b: The other. Both have every label that is summed.
        kept: The labels of the result, in the order that is best for it in memory.
    """
    own_a = [label for label in kept if label not in b.labels]
    own_b = [label for label in kept if label not in a.labels]
    larger = a if a.array.size >= b.array.size else b
    summed = larger.slowest_first([label for label in a.labels if label not in kept])
    needs_copy = len(a.runs(summed)) > 1 or len(b.runs(summed)) > 1
    copy_is_dear = needs_copy and larger.array.size > _MOST_COPIED_ELEMENTS
    if not summed or (copy_is_dear and not own_a and not own_b):
        # Each element is read once, so a fused sum beats copying for a matmul.
        labels = [*kept, *summed]
        product = a.arranged(labels).through(operator.mul, labels, b.arranged(labels))
        return product.summed_to(kept)

    if own_a and own_b and kept.index(own_a[-1]) > kept.index(own_b[-1]):
        a, b, own_a, own_b = b, a, own_b, own_a
    rows, columns = _matrix_axes(a, own_a), _matrix_axes(b, own_b)
    batch = [label for label in kept if label not in rows and label not in columns]
    stacks = [[label] for label in batch]
    left, right = (
        a.grouped([*stacks, rows, summed]),
        b.grouped([*stacks, summed, columns]),
    )
    product = left.through(operator.matmul, other=right)
    shape = [*product.array.shape[:-2], *map(a.extent, rows), *map(b.extent, columns)]
    return product.reshaped(shape, (*batch, *rows, *columns))


def need_no_cast(arrays: list[ndarray]) -> bool:
    """Tell whether the operands share a dtype that is computed in as it is."""
    dtype = arrays[0].dtype
    for x in arrays:
        if x.dtype is not dtype:
            return False
    return dtype.isbuiltin == 1 and dtype.type is not np.float16


class Contraction:
    """Carries out a plan on arrays of its shapes, which must have one dtype."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._known: dict[tuple[tuple[int, ...], ...], list[Call]] = {}

    def noted_calls(self, arrays: Sequence[ndarray]) -> list[Call] | None:
        """Give the calls that it made for operands with these layouts, if it has."""
        return self._known.get(tuple([x.strides for x in arrays]))

    def __call__(self, arrays: list[ndarray]) -> ndarray:
        """Give the result, which is a view if there is one operand and no sum."""
        layouts = tuple([x.strides for x in arrays])
        calls = self._known.get(layouts)
        if calls is None:
            result = self._work_out(arrays)
            if len(self._known) >= _CACHED_LAYOUTS:
                self._known.clear()
            self._known[layouts] = result.calls
            return result.array
        values = arrays.copy()
        for function, first, second in calls:
            if second is None:
                values[first] = function(values[first])
            else:
                values[first] = function(values[first], values[second])
        return values[first]

    def _work_out(self, arrays: list[ndarray]) -> _Tensor:
        plan = self.plan
        calls: list[Call] = []
        results = {}
        for i, x in enumerate(arrays):
            tensor = _simplified(_Tensor(x, plan.inputs[i], i, calls))
            results[frozenset([i])] = tensor.summed_to(plan.needed[i])
        for left, right, kept in plan.steps:
            a, b = results.pop(left), results.pop(right)
            results[left | right] = _contract(a, b, kept)
        (result,) = results.values()
        result = result.arranged(plan.output)
        return result if calls else result.through(ndarray.view, plan.output)
