"""Einstein notation: from subscripts and shapes to a plan of pairwise contractions."""

import itertools
import math
import operator
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

# A letter's label is its code. The axes of an ellipsis count back from -1.
Labels: TypeAlias = tuple[int, ...]
Shapes: TypeAlias = tuple[tuple[int, ...], ...]
# The operands that have gone into an intermediate result, by position.
Group: TypeAlias = frozenset[int]
Pairs: TypeAlias = list[tuple[Group, Group]]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
# An exhaustive search takes 3 ** n steps.
_MOST_OPERANDS_SEARCHED = 6


class Step(NamedTuple):
    """Contract two intermediate results into one that has the labels `kept`."""

    left: Group
    right: Group
    kept: Labels


class Plan(NamedTuple):
    """How to compute one einsum. Axes of length 1 take no part in its steps."""

    inputs: tuple[Labels, ...]  # One label for each axis of each operand.
    needed: tuple[Labels, ...]  # Those of each operand that it cannot sum on its own.
    steps: tuple[Step, ...]
    output: Labels
    extents: dict[int, int]  # By label.


def spell_sublist(sublist: Iterable[Any]) -> str:
    """Write a list of integer labels and ellipses as subscripts."""
    text = ""
    for item in sublist:
        if item is Ellipsis:
            text += "..."
        elif 0 <= operator.index(item) < len(_LETTERS):
            text += _LETTERS[item]
        else:
            raise ValueError(f"einsum: subscript {item} is not in the range [0, 52).")
    return text


def _parse_term(term: str) -> tuple[Labels, bool, Labels]:
    """Give the labels before an ellipsis, whether there is one, and those after it."""
    before, ellipsis, after = term.partition("...")
    for character in before + after:
        if character not in _LETTERS:
            raise ValueError(
                f"einsum: invalid subscript {character!r} in {term!r}. Subscripts are "
                "letters, with at most one '...'."
            )
    return tuple(map(ord, before)), bool(ellipsis), tuple(map(ord, after))


def _label_operand(term: str, shape: tuple[int, ...]) -> Labels:
    """Give a label to each axis of an operand."""
    before, has_ellipsis, after = _parse_term(term)
    unnamed = len(shape) - len(before) - len(after)
    if unnamed < 0 or (unnamed > 0 and not has_ellipsis):
        raise ValueError(
            f"einsum: the subscripts {term!r} do not fit an operand of shape {shape}. "
            "Give one letter for each axis, or '...' for the rest."
        )
    return (*before, *range(-unnamed, 0), *after)


def _label_output(term: str | None, inputs: list[Labels]) -> Labels:
    """Label the result. Without a term, it has the letters that appear only once."""
    uses = Counter(itertools.chain(*inputs))
    if term is None:
        return tuple(sorted(label for label in uses if label < 0 or uses[label] == 1))
    before, has_ellipsis, after = _parse_term(term)
    unnamed = sorted(label for label in uses if label < 0)
    if unnamed and not has_ellipsis:
        raise ValueError(
            f"einsum: the output {term!r} needs a '...' for the {len(unnamed)} axes "
            "that the operands leave unnamed."
        )
    output = (*before, *unnamed, *after)
    for label in before + after:
        if label not in uses:
            raise ValueError(f"einsum: output subscript {chr(label)!r} is in no input.")
        if output.count(label) > 1:
            raise ValueError(f"einsum: output subscript {chr(label)!r} is repeated.")
    return output


def _measure(inputs: Sequence[Labels], shapes: Shapes) -> dict[int, int]:
    """Find the length of each label. Length 1 broadcasts, but only between operands."""
    extents: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        own: dict[int, int] = {}
        for label, extent in zip(labels, shape, strict=True):
            known = extents.get(label, 1)
            fits_others = 1 in (known, extent) or known == extent
            if own.setdefault(label, extent) != extent or not fits_others:
                name = chr(label) if label > 0 else "..."
                raise ValueError(
                    f"einsum: subscript {name!r} has lengths {known} and {extent} in "
                    f"operands of shapes {', '.join(map(str, shapes))}."
                )
            extents[label] = known if extent == 1 else extent
    return extents


class _Network:
    """Prices the orders in which operands could be contracted."""

    def __init__(self, terms: list[Labels], output: Labels, extents: dict[int, int]):
        self._terms, self._output, self._extents = terms, output, extents
        self._labels: dict[Group, Labels] = {}
        self._best: dict[Group, tuple[int, Pairs]] = {}

    def labels(self, group: Group) -> Labels:
        """Give the labels of a group that the output or another operand needs."""
        if group not in self._labels:
            inside = {label for i in group for label in self._terms[i]}
            outside = (term for i, term in enumerate(self._terms) if i not in group)
            wanted = dict.fromkeys(itertools.chain(self._output, *outside))
            self._labels[group] = tuple(label for label in wanted if label in inside)
        return self._labels[group]

    def _size(self, *groups: Group) -> int:
        """Count the elements of one group, or the multiplications that join two."""
        labels = {label for group in groups for label in self.labels(group)}
        return math.prod(self._extents[label] for label in labels)

    def cheapest(self, group: Group) -> tuple[int, Pairs]:
        """Try every order, counting multiplications and stored elements."""
        if len(group) == 1:
            return 0, []
        if group not in self._best:
            first, *others = sorted(group)
            choices = []
            for count in range(len(others)):
                for companions in itertools.combinations(others, count):
                    left = frozenset((first, *companions))
                    right = group - left
                    left_cost, left_pairs = self.cheapest(left)
                    right_cost, right_pairs = self.cheapest(right)
                    cost = left_cost + right_cost + self._size(left, right)
                    choices.append((cost, [*left_pairs, *right_pairs, (left, right)]))
            cost, pairs = min(choices, key=operator.itemgetter(0))
            self._best[group] = cost + self._size(group), pairs
        return self._best[group]

    def greedy(self) -> Pairs:
        """Keep joining the connected pair that shrinks the problem most."""

        def price(pair: tuple[Group, Group]) -> tuple[bool, int, int]:
            left, right = pair
            is_outer = set(self.labels(left)).isdisjoint(self.labels(right))
            growth = self._size(left | right) - self._size(left) - self._size(right)
            return is_outer, growth, self._size(left, right)

        groups = [frozenset([i]) for i in range(len(self._terms))]
        pairs = []
        while len(groups) > 1:
            left, right = min(itertools.combinations(groups, 2), key=price)
            groups = [*(g for g in groups if g not in (left, right)), left | right]
            pairs.append((left, right))
        return pairs


def label_axes(subscripts: str, shapes: Shapes) -> tuple[list[Labels], Labels]:
    """Give the labels of each operand, and those of the result."""
    sources, arrow, target = subscripts.replace(" ", "").partition("->")
    terms = sources.split(",")
    if len(terms) != len(shapes):
        raise ValueError(
            f"einsum: the subscripts {subscripts!r} describe {len(terms)} operands, "
            f"but {len(shapes)} were given."
        )
    inputs = list(map(_label_operand, terms, shapes))
    return inputs, _label_output(target if arrow else None, inputs)


def make_plan(inputs: Sequence[Labels], output: Labels, shapes: Shapes) -> Plan:
    """Check that the lengths of each label agree, and choose an order of work."""
    varying = [
        tuple(label for label, n in zip(labels, shape, strict=True) if n != 1)
        for labels, shape in zip(inputs, shapes, strict=True)
    ]
    extents = _measure(inputs, shapes)
    network = _Network(varying, output, extents)
    if len(inputs) <= _MOST_OPERANDS_SEARCHED:
        _, pairs = network.cheapest(frozenset(range(len(inputs))))
    else:
        pairs = network.greedy()
    return Plan(
        inputs=tuple(inputs),
        needed=tuple(network.labels(frozenset([i])) for i in range(len(inputs))),
        steps=tuple(Step(a, b, network.labels(a | b)) for a, b in pairs),
        output=output,
        extents=extents,
    )
