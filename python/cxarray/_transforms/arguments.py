"""How the transforms take their functions' arguments apart, and check the results."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from cxarray import _core, _trees
from cxarray._core import asarray, ndarray
from cxarray._dtypes import kind_of

Argnums: TypeAlias = int | Sequence[int]


def require_callable(fun: object, caller: str) -> None:
    """Raise TypeError unless `fun` is a function."""
    if not callable(fun):
        raise TypeError(f"{caller}: expected a function, not {type(fun).__name__}.")


def as_leaf(leaf: object, caller: str, name: str) -> ndarray:
    """Convert a leaf of a tree. A number becomes a scalar."""
    if not isinstance(leaf, ndarray | np.ndarray | np.generic | int | float | complex):
        raise TypeError(
            f"{caller}: {name} must hold only arrays and numbers, in tuples, lists and "
            f"dicts, but holds a {type(leaf).__name__}."
        )
    array = asarray(leaf)
    return array if isinstance(leaf, ndarray | np.ndarray) else _core.to_scalar(array)


def arrays_of(
    tree: object, caller: str, name: str
) -> tuple[list[ndarray], _trees.Structure]:
    """Give the leaves of a tree as arrays, and its structure."""
    leaves, structure = _trees.flatten(tree)
    return [as_leaf(leaf, caller, name) for leaf in leaves], structure


def primals_of(tree: object, caller: str) -> tuple[list[ndarray], _trees.Structure]:
    """The same for the arguments to differentiate."""
    leaves, structure = arrays_of(tree, caller, "the arguments to differentiate")
    for leaf in leaves:
        if kind_of(leaf.dtype) not in "fc":
            raise TypeError(
                f"{caller}: only floating and complex arguments have derivatives, not "
                f"{leaf.dtype}. Write 1.0 for 1, convert with .astype(cx.float64), or "
                "leave it out of the arguments to differentiate."
            )
    return leaves, structure


def like(array: ndarray, model: ndarray) -> ndarray:
    """Make a scalar of `array` if `model` is one."""
    return _core.to_scalar(array) if isinstance(model, _core.scalar) else array


def as_change(change: object, x: ndarray, caller: str, name: str) -> ndarray:
    """Convert a tangent or a cotangent of `x`."""
    array = as_leaf(change, caller, name)
    if array.shape != x.shape:
        raise ValueError(
            f"{caller}: an array of {name} has shape {array.shape}, but belongs to one "
            f"of shape {x.shape}. They must be the same."
        )
    if kind_of(array.dtype) == "c" and kind_of(x.dtype) != "c":
        raise TypeError(
            f"{caller}: an array of {name} is {array.dtype}, but belongs to one of "
            f"{x.dtype}. Pass its real part."
        )
    return array.astype(x.dtype, copy=False) if kind_of(x.dtype) in "fc" else array


def split_aux(result: Any, has_aux: bool, caller: str) -> tuple[Any, Any]:
    """Give a function's output, and what it returns beside that."""
    if not has_aux:
        return result, None
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(
            f"{caller}: with has_aux=True the function must return a pair, not "
            f"{_trees.flatten(result)[1]}, where * is an array."
        )
    return result[0], result[1]


def partial_in(
    fun: Callable[..., Any],
    argnums: Argnums,
    args: Sequence[Any],
    keywords: dict[str, Any],
    caller: str,
) -> tuple[Callable[[Any], Any], Any]:
    """Give `fun` as a function of one tree of the chosen arguments, and that tree."""
    several = isinstance(argnums, Sequence)
    numbers = list(map(operator.index, argnums if several else [argnums]))  # type: ignore[arg-type]
    if not all(-len(args) <= number < len(args) for number in numbers):
        raise TypeError(
            f"{caller}: argnums is {argnums}, but the call has {len(args)} positional "
            "arguments. Pass by position those to differentiate."
        )
    numbers = [number % len(args) for number in numbers]
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"{caller}: argnums {argnums} names an argument twice.")

    def of_chosen(chosen: Any) -> Any:
        given = dict(zip(numbers, chosen if several else [chosen], strict=True))
        return fun(*(given.get(i, each) for i, each in enumerate(args)), **keywords)

    chosen = tuple(args[number] for number in numbers)
    return of_chosen, chosen if several else chosen[0]
