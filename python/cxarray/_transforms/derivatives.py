"""Gradients, and products of a Jacobian with a vector."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from cxarray import _core, _trees
from cxarray._core import Tangents, Tape, ndarray
from cxarray._dtypes import kind_of
from cxarray._transforms import traces
from cxarray._transforms.arguments import (
    Argnums,
    arrays_of,
    as_change,
    like,
    partial_in,
    primals_of,
    require_callable,
    split_aux,
)
from cxarray._transforms.traces import Changes


def _own(change: ndarray | None, x: ndarray) -> ndarray:
    """Give a derivative that the caller may change, and a scalar if it has no axes."""
    return _core.to_scalar(traces.zeros_like(x) if change is None else change.copy("K"))


class Recorded:
    """One call of a function of a tree, ready to be run backwards.

    Attributes:
        inputs: Stand-ins with the shapes and dtypes of the argument's leaves.
        outputs: The leaves of the function's output.
        aux: What it returned beside that.
    """

    def __init__(
        self, fun: Callable[[Any], Any], argument: Any, has_aux: bool, caller: str
    ) -> None:
        leaves, self.input_structure = primals_of(argument, caller)
        self.inputs = [traces.zeros_like(leaf) for leaf in leaves]
        self._tape = Tape()
        watched = self.input_structure.unflatten(
            [like(self._tape.watch(leaf), leaf) for leaf in leaves]
        )

        def record() -> tuple[list[ndarray], _trees.Structure, Any]:
            output, aux = split_aux(fun(watched), has_aux, caller)
            leaves, structure = arrays_of(output, caller, "the output")
            return [leaf.copy("K") for leaf in leaves], structure, aux

        self.outputs, self.output_structure, self.aux = traces.run(self._tape, record)

    def output(self) -> Any:
        """Give a copy of the output."""
        return self.output_structure.unflatten(_own(y, y) for y in self.outputs)

    def pull_back(self, cotangents: Changes, last: bool = False) -> list[ndarray]:
        """Give the cotangent of each input. The `last` call frees the tape."""
        pairs = zip(self.outputs, cotangents, strict=True)
        seeded = [(y, g) for y, g in pairs if g is not None]
        found = self._tape.vjp([y for y, _ in seeded], [g for _, g in seeded], last)
        return [_own(g, x) for g, x in zip(found, self.inputs, strict=True)]


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> Any:
    """Call a function, and give with its output a function that runs it backwards.

    Args:
        fun: A function of floating or complex arrays, or of containers of them.
        *primals: Its arguments. It gets copies, which it may change.
        has_aux: Whether it returns a pair, whose second item is not differentiated.

    Returns:
        `(output, pull_back)`, and with `has_aux` that item too. Given `g` in the form
        of the output, `pull_back(g)` gives a tuple with an item for each argument: the
        gradient of `vdot(g, output).real`. It may be called many times.

    Examples:
        >>> y, pull_back = cx.vjp(lambda z: 1j * z, 2 + 0j)
        >>> y, pull_back(1 + 0j)
        (2j, (-1j,))
    """
    require_callable(fun, "vjp")
    call = Recorded(lambda args: fun(*args), primals, has_aux, "vjp")

    def pull_back(cotangent: Any) -> Any:
        given = call.output_structure.leaves_of(cotangent, "vjp", "the cotangent")
        pairs = zip(given, call.outputs, strict=True)
        seeds = [as_change(g, y, "vjp", "the cotangent") for g, y in pairs]
        return call.input_structure.unflatten(call.pull_back(seeds))

    return (call.output(), pull_back, *[call.aux] * has_aux)


def forward(
    fun: Callable[[Any], Any], argument: Any, dx: Changes, has_aux: bool, caller: str
) -> tuple[Any, Any, Any]:
    """Give a function's output, its tangent, and what it returns beside it."""
    leaves, structure = primals_of(argument, caller)
    trace = Tangents()
    watched = structure.unflatten(
        [
            like(x.copy("K") if v is None else trace.watch(x, v), x)
            for x, v in zip(leaves, dx, strict=True)
        ]
    )

    def follow() -> tuple[list[ndarray], Changes, _trees.Structure, Any]:
        output, aux = split_aux(fun(watched), has_aux, caller)
        leaves, structure = arrays_of(output, caller, "the output")
        return leaves, [trace.tangent_of(y) for y in leaves], structure, aux

    leaves, dy, structure, aux = traces.run(trace, follow)
    return (
        structure.unflatten(_own(y, y) for y in leaves),
        structure.unflatten(map(_own, dy, leaves)),
        aux,
    )


def jvp(
    fun: Callable[..., Any],
    primals: Sequence[Any],
    tangents: Sequence[Any],
    has_aux: bool = False,
) -> Any:
    """Call a function, and give with its output the derivative in one direction.

    It keeps no tape, so its memory does not grow with the length of a loop.

    Args:
        fun: A function of floating or complex arrays, or of containers of them.
        primals: A tuple of its arguments. It gets copies, which it may change.
        tangents: The direction, in the same form.
        has_aux: Whether it returns a pair, whose second item is not differentiated.

    Returns:
        `(output, tangent)`, and with `has_aux` that item too.

    Examples:
        >>> cx.jvp(lambda x: x**3, (2.0,), (1.0,))
        (8.0, 12.0)
    """
    require_callable(fun, "jvp")
    if not all(isinstance(each, tuple | list) for each in (primals, tangents)):
        raise TypeError(
            "jvp: primals and tangents must be tuples with an item for each argument, "
            f"not {type(primals).__name__} and {type(tangents).__name__}."
        )
    leaves, structure = primals_of(tuple(primals), "jvp")
    given = structure.leaves_of(tuple(tangents), "jvp", "the tangents")
    pairs = zip(given, leaves, strict=True)
    dx = [as_change(v, x, "jvp", "the tangents") for v, x in pairs]
    argument = structure.unflatten(leaves)
    results = forward(lambda args: fun(*args), argument, dx, has_aux, "jvp")
    return results if has_aux else results[:2]


def _check_loss(call: Recorded, caller: str) -> None:
    if call.output_structure.kind is not None:
        raise TypeError(
            f"{caller}: the function must return one real number, not "
            f"{call.output_structure}. Pass has_aux=True if it returns (loss, extra)."
        )
    (loss,) = call.outputs
    if loss.shape != ():
        raise TypeError(
            f"{caller}: the function must return one real number, not an array of "
            f"shape {loss.shape}. Sum it, or use cx.jacrev or cx.vjp."
        )
    if kind_of(loss.dtype) == "c":
        raise TypeError(
            f"{caller}: the function returns {loss.dtype}, but only a real loss has a "
            "gradient. Return its .real or abs() ** 2, or use cx.jacrev with "
            "holomorphic=True."
        )
    if kind_of(loss.dtype) != "f":
        raise TypeError(
            f"{caller}: the function returns {loss.dtype}, which has no gradient. "
            "Return a floating number."
        )


def _gradient(
    fun: Callable[[Any], Any], argument: Any, has_aux: bool, caller: str
) -> tuple[Recorded, list[ndarray]]:
    call = Recorded(fun, argument, has_aux, caller)
    _check_loss(call, caller)
    return call, call.pull_back([_core.full((), 1, call.outputs[0].dtype)], last=True)


def grad(
    fun: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Make a function that gives the gradient of one that returns a real number.

    For a complex argument `x + 1j * y` the gradient is `df/dx + 1j * df/dy`, so a step
    against it goes downhill.

    Args:
        fun: The function. It gets copies of the chosen arguments, which it may change.
        argnums: The position of the argument to differentiate, or a tuple of them. Each
            is a floating or complex array or number, or a container of those.
        has_aux: Whether `fun` returns `(loss, extra)`. The result is then
            `(gradient, extra)`.

    Examples:
        >>> cx.grad(lambda z: abs(z) ** 2)(3 + 4j)
        (6+8j)
    """
    require_callable(fun, "grad")

    @functools.wraps(fun)
    def gradient(*args: Any, **keywords: Any) -> Any:
        partial, argument = partial_in(fun, argnums, args, keywords, "grad")
        call, leaves = _gradient(partial, argument, has_aux, "grad")
        slope = call.input_structure.unflatten(leaves)
        return (slope, call.aux) if has_aux else slope

    return gradient


def value_and_grad(
    fun: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but the function gives `(loss, gradient)`, which share their work.

    With `has_aux` it gives `((loss, extra), gradient)`.

    Examples:
        >>> cx.value_and_grad(lambda p: p["a"] * p["b"])({"a": 2.0, "b": 5.0})
        (10.0, {'a': 5.0, 'b': 2.0})
    """
    require_callable(fun, "value_and_grad")

    @functools.wraps(fun)
    def both(*args: Any, **keywords: Any) -> Any:
        partial, argument = partial_in(fun, argnums, args, keywords, "value_and_grad")
        call, leaves = _gradient(partial, argument, has_aux, "value_and_grad")
        loss = call.output()
        if not traces.attentive():
            # Read one by one, each would compute again what they have in common.
            _core.start_computing(loss, *leaves)
        value = (loss, call.aux) if has_aux else loss
        return value, call.input_structure.unflatten(leaves)

    return both
