"""Whole Jacobians and Hessians, as derivatives mapped over a basis."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from cxarray import _core, _trees
from cxarray._core import ndarray
from cxarray._dtypes import kind_of
from cxarray._transforms.arguments import (
    Argnums,
    partial_in,
    primals_of,
    require_callable,
)
from cxarray._transforms.derivatives import Recorded, forward
from cxarray._transforms.mapping import over_batch


def _is_complex(x: ndarray) -> bool:
    return kind_of(x.dtype) == "c"


def _check_kinds(
    inputs: Sequence[ndarray],
    outputs: Sequence[ndarray],
    holomorphic: bool,
    caller: str,
) -> None:
    for y in outputs:
        if kind_of(y.dtype) not in "fc":
            raise TypeError(
                f"{caller}: the function returns {y.dtype}, which has no derivative. "
                "Return floating or complex arrays, and the rest with has_aux=True."
            )
    if holomorphic and not all(map(_is_complex, [*inputs, *outputs])):
        raise TypeError(
            f"{caller}: with holomorphic=True, every argument and result must be "
            "complex. Convert the real ones, or leave it out."
        )
    if (
        not holomorphic
        and any(map(_is_complex, inputs))
        and any(map(_is_complex, outputs))
    ):
        raise TypeError(
            f"{caller}: a complex result or gradient has one derivative in a complex "
            "argument only if it is holomorphic. Pass holomorphic=True if it is, or "
            "else make the real and imaginary parts separate arguments."
        )


class _Basis:
    """A direction for each real number of some arrays, or for each complex one.

    Attributes:
        directions: For each array, its share of every direction, along a first axis.
    """

    def __init__(self, arrays: Sequence[ndarray], holomorphic: bool) -> None:
        self._arrays = arrays
        self._doubled = [_is_complex(x) and not holomorphic for x in arrays]
        self._starts = [0]
        for x, doubled in zip(arrays, self._doubled, strict=True):
            self._starts.append(self._starts[-1] + x.size * (1 + doubled))
        self.size = self._starts[-1]
        self.directions = list(map(self._directions, range(len(arrays))))

    def _directions(self, i: int) -> ndarray:
        x = self._arrays[i]
        rows = _core.iota(self.size, device=x.device)[:, None] - self._starts[i]
        columns = _core.iota(x.size, device=x.device)
        units = (rows == columns).astype(x.dtype)
        if self._doubled[i]:
            units = _core.where(rows == columns + x.size, 1j, units).astype(x.dtype)
        return units.reshape(self.size, *x.shape)

    def block(self, i: int, derivatives: ndarray) -> ndarray:
        """Give those along array `i`'s directions, with its axes first."""
        x, start = self._arrays[i], self._starts[i]
        block = derivatives[start : start + x.size]
        if self._doubled[i]:
            block = block + 1j * derivatives[start + x.size : start + 2 * x.size]
        return block.reshape((*x.shape, *derivatives.shape[1:]))


def _assemble(
    block: Callable[[int, int], ndarray],
    outputs: tuple[int, _trees.Structure],
    inputs: tuple[int, _trees.Structure],
) -> Any:
    return outputs[1].unflatten(
        inputs[1].unflatten(
            _core.to_scalar(block(i, j).copy()) for j in range(inputs[0])
        )
        for i in range(outputs[0])
    )


def _by_columns(
    fun: Callable[[Any], Any],
    argument: Any,
    has_aux: bool,
    holomorphic: bool,
    caller: str,
) -> tuple[Any, Any]:
    inputs, structure = primals_of(argument, caller)
    basis = _Basis(inputs, holomorphic)
    extras = []

    def column(directions: list[ndarray]) -> Any:
        _, tangent, aux = forward(fun, argument, directions, has_aux, caller)
        extras.append(aux)
        return tangent

    columns, output_structure = _trees.flatten(
        over_batch(column, axis_size=basis.size)(basis.directions)
    )
    _check_kinds(inputs, columns, holomorphic, caller)

    def block(i: int, j: int) -> ndarray:
        part, leading = basis.block(j, columns[i]), inputs[j].ndim
        return part.transpose([*range(leading, part.ndim), *range(leading)])

    outputs = len(columns), output_structure
    return _assemble(block, outputs, (len(inputs), structure)), extras[0]


def _by_rows(
    fun: Callable[[Any], Any],
    argument: Any,
    has_aux: bool,
    holomorphic: bool,
    caller: str,
) -> tuple[Any, Any]:
    call = Recorded(fun, argument, has_aux, caller)
    _check_kinds(call.inputs, call.outputs, holomorphic, caller)
    basis = _Basis(call.outputs, holomorphic)
    rows = over_batch(lambda g: call.pull_back(g, last=True), axis_size=basis.size)(
        basis.directions
    )

    def block(i: int, j: int) -> ndarray:
        part = basis.block(i, rows[j])
        return part.conj() if holomorphic else part

    outputs = len(call.outputs), call.output_structure
    return _assemble(block, outputs, (len(rows), call.input_structure)), call.aux


def _transform(
    method: Callable[..., tuple[Any, Any]],
    fun: Callable[..., Any],
    argnums: Argnums,
    has_aux: bool,
    holomorphic: bool,
    caller: str,
) -> Callable[..., Any]:
    require_callable(fun, caller)

    @functools.wraps(fun)
    def jacobian(*args: Any, **keywords: Any) -> Any:
        partial, argument = partial_in(fun, argnums, args, keywords, caller)
        blocks, aux = method(partial, argument, has_aux, holomorphic, caller)
        return (blocks, aux) if has_aux else blocks

    return jacobian


def jacfwd(
    fun: Callable[..., Any],
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., Any]:
    """Make a function that gives the Jacobian by columns, which suits few inputs.

    The Jacobian has the containers of the output, and within each leaf those of the
    argument. Each array has the axes of its output, and then those of its argument. For
    a real output and a complex argument it holds gradients, as `grad` gives them.

    Args:
        fun: The function.
        argnums: As in `grad`.
        has_aux: As in `grad`.
        holomorphic: A promise that the function is, which complex outputs of complex
            arguments need. The result is then `df/dz`.

    Examples:
        >>> cx.jacfwd(lambda x: x * x[0])(cx.asarray([2.0, 3.0]))
        array([[4., 0.],
               [3., 2.]])
    """
    return _transform(_by_columns, fun, argnums, has_aux, holomorphic, "jacfwd")


def jacrev(
    fun: Callable[..., Any],
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., Any]:
    """Give what `jacfwd` does, by rows, which suits few outputs.

    Examples:
        >>> cx.jacrev(lambda z: z**2, holomorphic=True)(1 + 2j)
        (2+4j)
    """
    return _transform(_by_rows, fun, argnums, has_aux, holomorphic, "jacrev")


def hessian(
    fun: Callable[..., Any],
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., Any]:
    """Make a function that gives the second derivatives: `jacfwd` of `jacrev`.

    The arguments must be real, unless the function is holomorphic.

    Examples:
        >>> cx.hessian(lambda x: x[0] ** 2 * x[1])(cx.asarray([1.0, 3.0]))
        array([[6., 2.],
               [2., 0.]])
    """
    settings = argnums, has_aux, holomorphic, "hessian"
    return _transform(_by_columns, _transform(_by_rows, fun, *settings), *settings)
