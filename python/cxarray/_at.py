"""`ufunc.at`: updates in place, of which several may reach one element.

One scatter does it wherever the device can. The other ways first sort the updates by
destination, and then either combine each run in a tree or apply them in rounds.
"""

import functools
import itertools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cxarray import _core
from cxarray._conventions import MISSING, is_weak
from cxarray._core import asarray, ndarray, ufunc
from cxarray._dtypes import kind_of, machine_dtype, result_type
from cxarray._errstate import as_one_operation, is_checking
from cxarray._indexing import Key, Places, items_of, writing_to
from cxarray._positions import in_range, narrowest_index, true_positions
from cxarray._promotion import rules_of

_DType: TypeAlias = np.dtype[Any]

_ADD = _core.ufuncs["add"]
_LOGICAL = {"logical_and", "logical_or", "logical_xor"}
# The low bits of these results depend only on the low bits of the operands.
_MODULAR = {"add", "subtract", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"}
_REORDERABLE = _MODULAR | {"minimum", "maximum", "fmin", "fmax"}

# The GPU exchanges this many bytes atomically, and adds the wider types word by word.
_ATOMIC_BYTES = 4
_ADDED_BY_WORD = tuple(map(np.dtype, ["complex64", "int64", "uint64"]))
_CACHED_RULES = 256


class Rule(NamedTuple):
    """How a ufunc updates elements of one dtype.

    Attributes:
        function: The ufunc.
        element: The dtype of the array.
        update: The dtype to which the updates are converted first.
        result: The dtype of the ufunc's result.
        associative: Whether updates can be reordered and combined with each other, and
            change only the rounding.
        drops_imaginary: Whether the result is complex, and the array is real.
    """

    function: ufunc
    element: _DType
    update: _DType
    result: _DType
    associative: bool
    drops_imaginary: bool

    @property
    def is_integer_power(self) -> bool:
        return self.function.__name__ == "power" and self.result.kind == "i"

    @property
    def has_atomics(self) -> bool:
        """Whether the GPU can apply an update while others race with it."""
        return self.element.itemsize <= _ATOMIC_BYTES or (
            self.function.__name__ in ("add", "subtract")
            and self.element == self.update
            and self.element in _ADDED_BY_WORD
        )

    def apply(self, elements: ndarray, updates: ndarray) -> ndarray:
        if self.is_integer_power:  # The ufunc would evaluate the exponents.
            operands = elements.astype(self.result), updates.astype(self.result)
            result = _core.apply_row("power", *operands)
        else:
            result = self.function(*(elements, updates)[: self.function.nin])
        if self.drops_imaginary:
            result = result.real
        return result.astype(self.element, copy=False)


@functools.lru_cache(_CACHED_RULES)
def rule_for(function: ufunc, element: _DType, update: _DType) -> Rule:
    operands = [_core.empty(0, dtype) for dtype in (element, update)[: function.nin]]
    name, result = function.__name__, function(*operands).dtype
    kind = kind_of(element)
    drops = kind_of(result) == "c" and kind not in "bc"
    if name in _MODULAR and element.kind in "iu" and result.kind in "iu":
        result = element
    # Casting each result to an integer does more than round it.
    only_rounds = result == element or (kind in "fc" and not drops)
    associative = name in _LOGICAL or (name in _REORDERABLE and only_rounds)
    update = result if associative else update
    return Rule(function, element, update, result, associative, drops)


@functools.lru_cache(_CACHED_RULES)
def _combiner_for(rule: Rule, reorderable: bool) -> _core.Combiner | None:
    return _core.combiner(rule.apply, rule.element, rule.update, reorderable)


class _Queue(NamedTuple):
    """Updates in a line. Each is a row, for the table's axes that are not indexed.

    Attributes:
        table: A view with the indexed axes first.
        indices: A vector for each indexed axis, in range or else failing.
        keys: Equal for updates that have the same destination.
        updates: The rows.
    """

    table: ndarray
    indices: list[ndarray]
    keys: ndarray
    updates: ndarray

    def per_row(self, vector: ndarray) -> ndarray:
        return vector[(..., *[None] * (self.updates.ndim - 1))]

    def sorted_by(self, labels: ndarray) -> "_Queue":
        order = _core.argsort(labels, 0)

        def pick(array: ndarray) -> ndarray:
            rows = order if array.ndim == 1 else self.per_row(order)
            return _core.gather(array, [rows], [0], "at", False)

        indices = list(map(pick, self.indices))
        return _Queue(self.table, indices, pick(self.keys), pick(self.updates))

    def part(self, start: int, stop: int) -> "_Queue":
        rows = slice(start, stop)
        indices = [index[rows] for index in self.indices]
        return _Queue(self.table, indices, self.keys[rows], self.updates[rows])

    def accumulated(self, function: ufunc) -> "_Queue":
        """Combine each update with those before it in its run of equal keys."""
        totals, keys = self.updates, self.per_row(self.keys)
        if rules_of(totals.dtype) is None:
            totals = totals.astype(machine_dtype(totals.dtype), copy=False)
            keys = _core.broadcast_to(keys, totals.shape)
            return self._replace(updates=_core.scan(function.__name__, totals, 0, keys))
        # Only its ufuncs know the arithmetic of a registered dtype.
        for level in range((len(totals) - 1).bit_length()):
            reach = 2**level
            joined = function(totals[:-reach], totals[reach:])
            same = keys[:-reach] == keys[reach:]
            tail = _core.where(same, joined, totals[reach:])
            totals = _core.concatenate([totals[:reach], tail])
        return self._replace(updates=totals)

    def elements(self, caller: str) -> ndarray:
        """Read the destination of each update."""
        indices, axes = list(map(self.per_row, self.indices)), range(len(self.indices))
        return _core.gather(self.table, indices, axes, caller, False)

    def apply_last(self, rule: Rule, caller: str) -> None:
        """Apply to each destination the last of its updates."""
        indices, axes = list(map(self.per_row, self.indices)), range(len(self.indices))
        results = rule.apply(self.elements(caller), self.updates)
        _core.scatter(self.table, indices, axes, results, caller, None, False)


def _sorted_queue(places: Places, updates: ndarray, caller: str) -> _Queue:
    """Line up the updates by destination, and otherwise in NumPy's order."""
    table, block, before = places.table, places.block, places.before
    extents, rest = table.shape[: len(places.axes)], table.shape[len(places.axes) :]
    indices = [
        _core.broadcast_to(in_range(index, axis, extent, caller), block).ravel()
        for index, axis, extent in zip(
            places.indices, places.axes, extents, strict=True
        )
    ]
    keys = indices[0]
    for index, extent in zip(indices[1:], extents[1:], strict=True):
        keys = keys * extent + index

    updates = _core.broadcast_to(updates, places.shape)
    end = before + len(block)
    order = [*range(before, end), *range(before), *range(end, updates.ndim)]
    rows = updates.transpose(order).reshape(keys.size, *rest)
    labels = keys.astype(narrowest_index(math.prod(extents)))
    return _Queue(table, indices, keys, rows).sorted_by(labels)


def scatter_in_rounds(
    rule: Rule, places: Places, updates: ndarray, caller: str
) -> None:
    """Apply the first update of each destination, then the second, and so on."""
    queue = _sorted_queue(places, updates, caller)
    ones = _core.full(queue.keys.size, 1, np.int64)
    rounds = _core.scan("add", ones, 0, queue.keys)
    queue = queue._replace(keys=rounds).sorted_by(rounds)
    starts = (true_positions(queue.keys[1:] != queue.keys[:-1]) + 1).tolist()
    for start, stop in itertools.pairwise([0, *starts, rounds.size]):
        queue.part(start, stop).apply_last(rule, caller)


def _rehearse(rule: Rule, places: Places, updates: ndarray, caller: str) -> None:
    """Do a combiner's arithmetic in operations that `errstate` hears. Write nothing."""
    if rule.associative and kind_of(rule.result) in "biu":
        return
    if not rule.associative or machine_dtype(rule.element) != rule.element:
        copy = places._replace(table=places.table.copy())
        return scatter_in_rounds(rule, copy, updates, caller)
    queue = _sorted_queue(places, updates, caller)
    function, terms = rule.function, queue.updates
    if function.__name__ == "subtract":
        function, terms = _core.ufuncs["add"], -terms
    # Only the first of each run meets the element. A NaN in its place raises nothing.
    changes = queue.keys[1:] != queue.keys[:-1]
    is_first = queue.per_row(_core.concatenate([_core.full(1, True), changes]))
    joined = function(_core.where(is_first, queue.elements(caller), np.nan), terms)
    queue = queue._replace(updates=_core.where(is_first, joined, terms))
    queue.accumulated(function).updates.astype(rule.element)


def _check_fit(updates: ndarray, shape: tuple[int, ...], caller: str) -> None:
    pairs = zip(reversed(updates.shape), reversed(shape), strict=False)
    if updates.ndim > len(shape) or any(have not in (1, want) for have, want in pairs):
        raise ValueError(
            f"{caller}: the second operand has shape {updates.shape}, which does not "
            f"broadcast to the shape {shape} of the indexed elements."
        )


def scatter(rule: Rule, places: Places, updates: ndarray, caller: str) -> None:
    """Choose the way that suits the device."""
    if _core.is_traced(places.table, updates, places.indices):
        from cxarray._transforms import rules

        return rules.combine_at(rule, places, updates, caller)
    options = _core.get_thread_options() or _core.get_default_options()
    on_gpu = _core.effective_device(places.table, updates, *places.indices) == "gpu"
    fixed_order = options["deterministic"] and rule.element.kind not in "biu"
    # Equal updates give the same bits in any order, whatever the ufunc.
    any_order = updates.size == 1 or (rule.associative and not fixed_order)
    atomic = any_order and rule.has_atomics
    combiner = _combiner_for(rule, atomic)
    needs_tree = on_gpu and not (atomic and combiner is not None)

    if places.distinct and (needs_tree or combiner is None):
        places.scatter(rule.apply(places.gather(caller), updates), caller)
    elif needs_tree and rule.associative:
        name = rule.function.__name__
        total = _core.ufuncs["add" if name == "subtract" else name]
        queue = _sorted_queue(places, updates, caller)
        queue.accumulated(total).apply_last(rule, caller)
    elif combiner is None:
        scatter_in_rounds(rule, places, updates, caller)
    else:
        if is_checking():
            with as_one_operation(caller):
                _rehearse(rule, places, updates, caller)
        places.scatter(updates, caller, combiner)


def combine_at(function: ufunc, caller: str, x: ndarray, b: Any, *items: Any) -> None:
    """Do `function.at(x, items, b)`, on a device that the caller has chosen."""
    # NumPy gives a Python number its default dtype here, unlike in a call. A registered
    # dtype would not promote with that.
    adopts = is_weak(b) and rules_of(x.dtype) is not None
    updates = asarray(b, result_type(x, b) if adopts else None)
    rule = rule_for(function, x.dtype, updates.dtype)
    key = Key(x, items)
    places = key.places(caller) if key.arrays else None
    shape = key.table.shape if places is None else places.shape
    _check_fit(updates, shape, caller)
    if 0 in shape:
        if places is not None:
            places.gather(caller)  # It checks the indices.
        return
    if rule.is_integer_power:
        function(_core.full((), 1, rule.result), updates)  # It refuses negative ones.
    if rule.drops_imaginary:
        _core.empty(0, rule.result).astype(rule.element)  # It warns.

    updates = updates.astype(rule.update, copy=False)
    if places is None:
        key.table[...] = rule.apply(key.table, updates)
    else:
        scatter(rule, places, updates, caller)


def at(function: ufunc, a: object, indices: object, b: object = MISSING, /) -> None:
    """Apply a ufunc in place to `a[indices]`, once for each time an element is named.

    Examples:
        >>> x = cx.zeros(3)
        >>> cx.add.at(x, [0, 2, 0], [1, 2, 4])
        >>> x
        array([5., 0., 2.])
    """
    if function is _ADD and _core.try_add_at(a, indices, b):
        return
    caller = f"{function.__name__}.at"
    if function.signature is not None:
        raise TypeError(f"{caller}: a ufunc with a signature cannot update elements.")
    if function.nin > 2 or function.nout != 1:
        raise ValueError(
            f"{caller}: only unary and binary functions with one result can update."
        )
    if function.nin == 2 and b is MISSING:
        raise ValueError(f"{caller}: a second operand is needed, after the indices.")
    if function.nin == 1 and b is not MISSING:
        raise ValueError(f"{caller}: the ufunc is unary, so give no second operand.")
    with writing_to(a, caller) as x:
        operand = False if b is MISSING else b
        arguments = (function, caller, x, operand, *items_of(indices))
        _core.call_on_common_device(combine_at, arguments, {}, caller)
