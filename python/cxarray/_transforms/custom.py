"""Control over what is differentiated, how, and what is saved for it."""

import contextlib
import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cxarray import _core, _trees
from cxarray._core import Batch, Hearing, Tangents, Tape, ndarray
from cxarray._transforms import traces
from cxarray._transforms.arguments import (
    arrays_of,
    as_change,
    like,
    require_callable,
)
from cxarray._transforms.mapping import vmap
from cxarray._transforms.primitive import is_inexact, with_tangents
from cxarray._transforms.traces import Changes

# Leaves in which no cxarray can hide.
_PLAIN = np.ndarray | np.generic | numbers.Number | str | bytes


def _copy(x: ndarray) -> ndarray:
    """Copy by an operation, where `.copy()` might share the node."""
    return like(_core.asarray(_core.apply_row("copy", x)).copy("K"), x)


def stop_gradient(x: Any) -> Any:
    """Give a copy of an array, or of a container of them, that counts as a constant.

    Examples:
        >>> cx.grad(lambda x: x * cx.stop_gradient(x))(3.0)
        3.0
    """
    leaves, structure = _trees.flatten(x)
    for leaf in leaves:
        if not isinstance(leaf, ndarray | _PLAIN):
            raise TypeError(
                f"stop_gradient: cannot look for arrays in a {type(leaf).__name__}. "
                "Pass its arrays, alone or in tuples, lists and dicts."
            )
    with traces.paused():
        return structure.unflatten(
            [_copy(leaf) if isinstance(leaf, ndarray) else leaf for leaf in leaves]
        )


def checkpoint(fun: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function whose intermediates a gradient computes again, and does not save.

    It saves the arrays that `fun` takes from outside. The backward pass repeats the
    recorded operations and does not call `fun`, so closures, random numbers and side
    effects are safe. Checkpoints nest.

    Examples:
        >>> cx.grad(cx.checkpoint(lambda x: cx.sin(cx.sin(x))))(0.0)
        1.0
    """
    require_callable(fun, "checkpoint")

    @functools.wraps(fun)
    def checkpointed(*args: Any, **keywords: Any) -> Any:
        with contextlib.ExitStack() as regions:
            for trace in traces.attentive():
                if isinstance(trace, Tape):
                    trace.open_region()
                    regions.callback(trace.close_region)
            return fun(*args, **keywords)

    return checkpointed


class _Packed:
    """The arrays of a tree, and how to build it again round others."""

    def __init__(self, tree: Any) -> None:
        leaves, self.structure = _trees.flatten(tree)
        self.positions = [i for i, x in enumerate(leaves) if isinstance(x, ndarray)]
        self.arrays: list[ndarray] = [leaves[i] for i in self.positions]
        self._scalars = [isinstance(x, _core.scalar) for x in self.arrays]
        self._others = [None if isinstance(x, ndarray) else x for x in leaves]

    @property
    def holds_function(self) -> bool:
        """Whether a leaf may be a closure, whose arrays are out of sight."""
        return any(map(callable, self._others))

    def snapshot(self) -> None:
        """Copy the arrays, NumPy's too, so that later writes to them do not count."""
        self.arrays = [each.copy("K") for each in self.arrays]
        self._others = [
            x.copy("K") if isinstance(x, np.ndarray) else x for x in self._others
        ]

    def round(self, arrays: Sequence[ndarray]) -> Any:
        leaves = list(self._others)
        for i, scalar, x in zip(self.positions, self._scalars, arrays, strict=True):
            leaves[i] = _core.to_scalar(x) if scalar else x
        return self.structure.unflatten(leaves)

    def changes_in(self, tree: Any, like: Sequence[ndarray]) -> Changes:
        """Pick the arrays' cotangents from a tuple with an item for each argument."""
        children = self.structure.children
        if not isinstance(tree, tuple | list) or len(tree) != len(children):
            raise TypeError(
                "custom_vjp: the backward function must return a tuple of "
                f"{len(children)}, with an item for each argument, not "
                f"{_trees.flatten(tree)[1]}."
            )
        leaves: list[Any] = []
        for child, item in zip(children, tree, strict=True):
            if item is None:
                leaves += [None] * child.size
            else:
                leaves += child.leaves_of(item, "custom_vjp", "a cotangent")
        return [
            None if leaves[i] is None else _as_cotangent(leaves[i], x)
            for i, x in zip(self.positions, like, strict=True)
        ]


def _as_cotangent(g: Any, x: ndarray) -> ndarray | None:
    return as_change(g, x, "custom_vjp", "the cotangents") if is_inexact(x) else None


class custom_vjp:
    """Give a function a backward rule of your own, as a decorator.

    Call `defvjp` before differentiating it. If the rule is linear in the cotangent, it
    gives forward derivatives too. The function must take every array that is being
    differentiated as an argument, or in a tuple, list or dict that is one.

    Examples:
        >>> @cx.custom_vjp
        ... def clipped(x):
        ...     return x
        >>> clipped.defvjp(lambda x: (x, None), lambda _, g: (cx.clip(g, -1, 1),))
        >>> cx.grad(lambda x: 5 * clipped(x))(2.0)
        1.0
    """

    def __init__(self, fun: Callable[..., Any]) -> None:
        require_callable(fun, "custom_vjp")
        functools.update_wrapper(self, fun, updated=())
        self._fun = fun
        self._rules: tuple[Callable[..., Any], Callable[[Any, Any], Any]] | None = None

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[[Any, Any], Any]) -> None:
        """Set the rule.

        Args:
            fwd: Takes the arguments, and returns `(output, residuals)`.
            bwd: Takes the residuals and the output's cotangent. It returns a tuple with
                the cotangent of each argument, or None for one that has none.
        """
        require_callable(fwd, "defvjp")
        require_callable(bwd, "defvjp")
        self._rules = fwd, bwd

    def __call__(self, *args: Any) -> Any:
        """Call the function, with arguments by position."""
        packed = _Packed(args)
        inner = traces.from_innermost(packed.arrays)
        if not inner:
            # An array that reached it another way would get round the rule.
            with traces.paused(Hearing.refuses):
                return self._fun(*args)
        trace = inner[0]
        with traces.hearing(inner, Hearing.nothing):
            if isinstance(trace, Batch):
                x = [
                    trace.gathered(a) if trace.follows(a) else a for a in packed.arrays
                ]
            else:
                x = list(map(_copy, packed.arrays))
        if isinstance(trace, Batch):
            axes = [0 if trace.follows(a) else None for a in packed.arrays]
            with traces.hearing(inner, Hearing.refuses):
                y, structure = _trees.flatten(self._mapped(packed, axes)(*x))
                return structure.unflatten([_core.to_scalar(trace.watch(a)) for a in y])

        with traces.hearing(inner, Hearing.refuses):
            output, residuals = self._forward(packed.round(x))
            y, structure = arrays_of(output, "custom_vjp", "the output")
            y = [each.copy("K") for each in y]
            saved = _Packed(residuals)
            saved.snapshot()
        del x, output, residuals

        def pull_back(
            x: Sequence[ndarray], y: Sequence[ndarray], dy: Changes
        ) -> Changes:
            cotangent = structure.unflatten(
                _core.to_scalar(traces.or_zeros(g, each).copy("K"))
                for g, each in zip(dy, y, strict=True)
            )
            residuals = saved.round([each.copy("K") for each in saved.arrays])
            return packed.changes_in(self._backward(residuals, cotangent), x)

        arrays, packed.arrays = packed.arrays, []
        with traces.hearing(inner, Hearing.nothing):
            if isinstance(trace, Tangents):
                dy = traces.transposed(
                    lambda *g: pull_back(arrays, y, g),
                    [each if is_inexact(each) else None for each in y],
                    [trace.tangent_of(each) for each in arrays],
                )
                y = with_tangents(trace, y, dy)
            else:
                y = trace.add(
                    arrays, y, [False] * (len(arrays) + len(y)), pull_back, None
                )
        return structure.unflatten([_core.to_scalar(each) for each in y])

    def _defined(self) -> tuple[Callable[..., Any], Callable[[Any, Any], Any]]:
        if self._rules is None:
            raise TypeError(
                "custom_vjp: the function has no rule yet. Call its defvjp."
            )
        return self._rules

    def _forward(self, args: Sequence[Any]) -> tuple[Any, Any]:
        pair = self._defined()[0](*args)
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(
                "custom_vjp: the forward function must return (output, residuals), not "
                f"{_trees.flatten(pair)[1]}, where * is an array."
            )
        return pair[0], pair[1]

    def _backward(self, residuals: Any, cotangent: Any) -> Any:
        return self._defined()[1](residuals, cotangent)

    def _mapped(self, packed: _Packed, axes: list[int | None]) -> "custom_vjp":
        """Give this function of the packed arrays, and its rule, for a batch."""

        def fwd(*x: ndarray) -> tuple[Any, Any]:
            kept: list[_Packed] = []

            def one(*x: ndarray) -> tuple[Any, list[ndarray]]:
                output, residuals = self._forward(packed.round(x))
                kept.append(_Packed(residuals))
                arrays, kept[0].arrays = kept[0].arrays, []
                return output, arrays

            output, arrays = vmap(one, axes)(*x)
            if kept[0].holds_function:  # Its arrays end with this call of vmap.
                return output, (None, [], list(x))
            kept[0].snapshot()
            return output, (kept[0], arrays, list(map(traces.zeros_like, x)))

        def bwd(residuals: Any, cotangent: Any) -> Changes:
            saved, arrays, like = residuals

            def one(arrays: list[ndarray], g: Any, x: list[ndarray]) -> Changes:
                residuals = (
                    saved.round(arrays) if saved else self._forward(packed.round(x))[1]
                )
                return packed.changes_in(self._backward(residuals, g), x)

            changes = vmap(one, (0, 0, axes))(arrays, cotangent, like)
            return [
                g.sum(0) if g is not None and axis is None else g
                for g, axis in zip(changes, axes, strict=True)
            ]

        mapped = custom_vjp(vmap(lambda *x: self._fun(*packed.round(x)), axes))
        mapped.defvjp(fwd, bwd)
        return mapped
