"""The product of two tensors with labelled axes, as one batched matmul on views."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cxarray import _core
from cxarray._core import ndarray

# With fewer rows than this in each matrix, one copy costs less than many thin products.
_FEWEST_BATCHED_ROWS = 16


class Tensor(NamedTuple):
    """An array with a distinct label on each axis."""

    array: ndarray
    labels: tuple[int, ...]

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

    def grouped(self, groups: Sequence[Sequence[int]]) -> ndarray:
        """Give the array with one axis for each group of labels."""
        axes = [
            self.labels.index(label)
            for group in groups
            for label in group
            if label in self.labels
        ]
        return self.array.transpose(axes).reshape([self.size(g) for g in groups])

    def arranged(self, labels: Sequence[int]) -> ndarray:
        """View the array with one axis for each label."""
        return self.grouped([[label] for label in labels])


def _matrix_axes(tensor: Tensor, labels: list[int]) -> list[int]:
    """Choose which of an operand's own axes to merge. The others become batch axes."""
    ordered = tensor.slowest_first(labels)
    longest = max(tensor.runs(ordered), key=tensor.size, default=[])
    return longest if tensor.size(longest) >= _FEWEST_BATCHED_ROWS else ordered


def contract(a: Tensor, b: Tensor, kept: Sequence[int]) -> Tensor:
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
    if not summed or (needs_copy and not own_a and not own_b):
        # Each element is read once, so a fused sum beats copying for a matmul.
        labels = [*kept, *summed]
        product = a.arranged(labels) * b.arranged(labels)
        if summed:
            product = product.sum(tuple(range(len(kept), len(labels))), product.dtype)
        return Tensor(product, tuple(kept))

    if own_a and own_b and kept.index(own_a[-1]) > kept.index(own_b[-1]):
        a, b, own_a, own_b = b, a, own_b, own_a
    rows, columns = _matrix_axes(a, own_a), _matrix_axes(b, own_b)
    batch = [label for label in kept if label not in rows and label not in columns]
    stacks = [[label] for label in batch]
    product = _core.matmul(
        a.grouped([*stacks, rows, summed]), b.grouped([*stacks, summed, columns])
    )
    shape = [*product.shape[:-2], *map(a.extent, rows), *map(b.extent, columns)]
    return Tensor(product.reshape(shape), (*batch, *rows, *columns))
