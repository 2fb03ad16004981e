"""Mapping a function over an axis of its arguments."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from cxarray import _core, _trees
from cxarray._conventions import as_extent, mapping, normalize_axis
from cxarray._core import Batch, ndarray
from cxarray._manipulation import moveaxis
from cxarray._transforms import traces
from cxarray._transforms.arguments import arrays_of, as_leaf, require_callable


def _axes_for(axes: Any, structure: _trees.Structure, name: str) -> list[int | None]:
    """Give each leaf its axis. An axis in place of a container is that of all in it."""
    own = _trees.flatten(axes)[1]
    if axes is None or own.kind is None:
        axis = None if axes is None else operator.index(axes)
        return [axis] * structure.size
    if set(own.keys) != set(structure.keys) or (own.kind is dict) != (
        structure.kind is dict
    ):
        raise ValueError(
            f"vmap: {name} has {axes} for arrays of the structure {structure}. Give "
            "an integer, None, or a container with an item for each."
        )
    pairs = zip(structure.keys, structure.children, strict=True)
    return [axis for key, child in pairs for axis in _axes_for(axes[key], child, name)]


def _batch_size(batches: Sequence[ndarray], given: int | None) -> int:
    sizes = [len(batch) for batch in batches]
    if given is not None:
        sizes.append(as_extent(given, "vmap"))
    if not sizes:
        raise ValueError(
            "vmap: no argument is mapped. Give in_axes an axis, or axis_size."
        )
    if len(set(sizes)) > 1:
        raise ValueError(
            f"vmap: the mapped axes must have one length, but have {sizes}. Give None "
            "in in_axes for an argument that is the same for the whole batch."
        )
    return sizes[0]


def _batch_of(leaf: object, axis: int) -> ndarray:
    array = as_leaf(leaf, "vmap", "a mapped argument")
    if array.ndim == 0:
        raise ValueError(
            "vmap: a number or a 0-d array has no axis to map. Give None for it in "
            "in_axes, and use cx.asarray on a list that is meant as an array."
        )
    return moveaxis(array, normalize_axis(axis, array.ndim, "vmap"), 0)


def _gather(trace: Batch, y: ndarray, axis: int | None) -> ndarray:
    if axis is not None:
        return trace.gathered(y)
    if trace.follows(y):
        raise ValueError(
            "vmap: out_axes is None for a result that depends on a mapped argument. "
            "Give it an axis."
        )
    return y


def _placed(batch: ndarray, axis: int | None) -> ndarray:
    if axis is None:
        return batch
    return moveaxis(batch.copy(), 0, normalize_axis(axis, batch.ndim, "vmap"))


def vmap(
    fun: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    axis_size: int | None = None,
) -> Callable[..., Any]:
    """Make a function that applies `fun` along an axis, as a loop and `stack` would.

    `fun` is called once, and each operation in it acts on the whole batch. So it cannot
    read a value that depends on a mapped argument, as `if` and a boolean index do. It
    gets copies of the mapped arguments, which it may change. A side effect happens
    once, so it may not draw random numbers: draw them outside and map over them.

    Args:
        fun: A function of arrays, or of containers of them.
        in_axes: The axis to map, or None for an argument that is passed whole. One of
            these stands for all arguments, and a tuple has an item for each, which may
            follow its containers further. Keyword arguments are mapped along axis 0.
        out_axes: Where that axis goes in the results, in the same way.
        axis_size: Its length, which is needed only if no argument is mapped.

    Examples:
        >>> cx.vmap(cx.dot, in_axes=(1, None))(cx.eye(2), cx.asarray([3.0, 4.0]))
        array([3., 4.])
    """
    require_callable(fun, "vmap")

    @functools.wraps(fun)
    def without_draws(*args: Any, **keywords: Any) -> Any:
        before, mapping.is_on = mapping.is_on, True
        try:
            return fun(*args, **keywords)
        finally:
            mapping.is_on = before

    return over_batch(without_draws, in_axes, out_axes, axis_size)


def over_batch(
    fun: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    axis_size: int | None = None,
) -> Callable[..., Any]:
    """Do as `vmap` does, for a batch whose elements are meant to share their draws."""

    @functools.wraps(fun)
    def mapped(*args: Any, **keywords: Any) -> Any:
        leaves, structure = _trees.flatten((args, keywords))
        axes = _axes_for((in_axes, 0), structure, "in_axes")
        batches = {
            i: _batch_of(leaves[i], axis)
            for i, axis in enumerate(axes)
            if axis is not None
        }
        trace = Batch(_batch_size(list(batches.values()), axis_size))

        def call() -> tuple[list[ndarray], list[int | None], _trees.Structure]:
            with traces.hearing([trace], _core.Hearing.nothing):
                for i in list(batches):
                    leaves[i] = _core.to_scalar(trace.watch(batches.pop(i)))
            args, keywords = structure.unflatten(leaves)
            leaves.clear()
            outputs, form = arrays_of(fun(*args, **keywords), "vmap", "the output")
            axes = _axes_for(out_axes, form, "out_axes")
            pairs = zip(outputs, axes, strict=True)
            return [_gather(trace, *pair) for pair in pairs], axes, form

        results, axes, form = traces.run(trace, call)
        return form.unflatten(map(_placed, results, axes))

    return mapped
