"""Users' own Metal kernels, as operations of the lazy graph."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._conventions import Integers, is_weak, on_common_device
from cxarray._core import asarray, ndarray
from cxarray._dtypes import compute_dtype
from cxarray._metal_source import (
    ARRAY_SUFFIXES,
    METAL_TYPES,
    POSITION_NAMES,
    Definition,
    Signature,
    compile_kernel,
)

__all__ = ["metal_kernel"]

_TemplateValue: TypeAlias = DTypeLike | int | bool
_Template: TypeAlias = (
    Mapping[str, _TemplateValue] | Iterable[tuple[str, _TemplateValue]]
)

# Of Metal's 31 buffer slots, the shapes take one and the outputs together another.
_MOST_INPUTS = 29
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# The likely ones. The compiler reports the others.
_KEYWORDS = frozenset(
    {"constant", "device", "fragment", "kernel", "thread", "threadgroup", "vertex"}
    | {"cx", "metal", *METAL_TYPES.values()}
)


def metal_kernel(
    name: str,
    input_names: Sequence[str],
    output_names: Sequence[str],
    source: str,
    *,
    header: str = "",
) -> "MetalKernel":
    """Define a GPU operation by the body of a Metal kernel function.

    The function's signature is written for you, from the names and from the dtypes of
    each call. docs/custom-kernels.md lists what the body may use.

    Args:
        name: An identifier, for error messages and the generated source.
        input_names: What the body calls its inputs, of which there are at most 29.
        output_names: What it calls its outputs.
        source: The body, in Metal Shading Language 3.1.
        header: Code to go before the function, such as helper functions.

    Returns:
        A function that records a launch of the kernel, and returns its outputs.

    Examples:
        >>> rotate = cx.metal_kernel(
        ...     "rotate",
        ...     input_names=["z", "angle"],
        ...     output_names=["out"],
        ...     source='''
        ...         uint i = thread_position_in_grid.x;
        ...         out[i] = z[i] * cx::exp(cx::complex64(0, angle));
        ...     ''',
        ... )
        >>> z = cx.ones(1000, dtype=cx.complex64)
        >>> if "gpu" in cx.devices():
        ...     (out,) = rotate(
        ...         inputs=[z, cx.pi / 2],
        ...         output_shapes=[z.shape],
        ...         output_dtypes=[z.dtype],
        ...         grid=z.size,
        ...     )
        ...     assert abs(out - 1j).max() < 1e-6
    """
    for argument, text in {"name": name, "source": source, "header": header}.items():
        if not isinstance(text, str):
            raise TypeError(
                f"metal_kernel: {argument} must be a str, not {type(text).__name__}."
            )
        if "\0" in text:
            raise ValueError(f"metal_kernel: {argument} has a null character.")
    _check_identifier(name, "metal_kernel")
    inputs = _listed(input_names, "input_names", "metal_kernel")
    outputs = _listed(output_names, "output_names", "metal_kernel")
    return MetalKernel(Definition(name, inputs, outputs, source, header))


class MetalKernel:
    """What `metal_kernel` returns."""

    def __init__(self, definition: Definition) -> None:
        caller = definition.caller
        if not definition.output_names:
            raise ValueError(f"{caller}: output_names must name at least one output.")
        if len(definition.input_names) > _MOST_INPUTS:
            raise ValueError(
                f"{caller}: there are {len(definition.input_names)} inputs, but Metal "
                f"has slots for {_MOST_INPUTS}. Stack some into one array."
            )
        self._definition = definition
        self._names: set[str] = set()
        for name in definition.input_names + definition.output_names:
            _claim(name, self._names, caller)
            for suffix in ARRAY_SUFFIXES:
                _claim(name + suffix, self._names, caller)

    def __repr__(self) -> str:
        name, inputs, outputs, *_ = self._definition
        return f"<metal_kernel {name}({', '.join(inputs)}) -> {', '.join(outputs)}>"

    def __call__(
        self,
        *,
        inputs: Sequence[ArrayLike],
        output_shapes: Sequence[Integers],
        output_dtypes: Sequence[DTypeLike],
        grid: Integers,
        threadgroup: Integers | None = None,
        template: _Template | None = None,
        init_value: complex | None = 0,
    ) -> tuple[ndarray, ...]:
        """Compile the kernel if these dtypes are new to it, and record a launch.

        Args:
            inputs: An array or a number for each input name. The body gets a pointer
                to the elements in C order, or the value of one that has no axes.
            output_shapes: A shape for each output name.
            output_dtypes: A dtype for each output name.
            grid: How many threads run, along one to three axes.
            threadgroup: The shape of a threadgroup, which need not divide the grid.
                The default has up to 256 threads.
            template: Names for the body, each with a dtype, an int or a bool. They are
                fixed at compile time.
            init_value: What every output element starts as. With None, elements that
                the body does not write are arbitrary.

        Returns:
            A tuple of new arrays, in C order.

        Raises:
            RuntimeError: If the kernel does not compile, or there is no GPU to use.
            ValueError: If the inputs' device is "cpu".
        """
        definition = self._definition
        caller = definition.caller
        given = _listed(inputs, "inputs", caller, definition.input_names)
        shapes = _listed(
            output_shapes, "output_shapes", caller, definition.output_names
        )
        wanted = _listed(
            output_dtypes, "output_dtypes", caller, definition.output_names
        )
        dtypes = [_supported(dtype) for dtype in wanted]
        declarations = _declare(template, set(self._names), caller)
        _core.require_metal(caller, *(x for x in given if isinstance(x, ndarray)))

        written = [_dtype_in_body(dtype) for dtype in dtypes]
        arrays = _as_arrays(written, *given)
        signature = Signature(
            input_types=tuple(METAL_TYPES[x.dtype] for x in arrays),
            by_value=tuple(x.ndim == 0 for x in arrays),
            output_types=tuple(METAL_TYPES[dtype] for dtype in written),
            template=declarations,
        )
        fills = None
        if init_value is not None:
            fills = [_element_bytes(init_value, dtype, caller) for dtype in written]
        program = compile_kernel(definition, signature)
        outputs = _core.run_metal(
            caller, program, arrays, shapes, written, fills, grid, threadgroup
        )
        return tuple(
            x.astype(dtype, copy=False)
            for x, dtype in zip(outputs, dtypes, strict=True)
        )


def _listed(
    items: Iterable[Any], argument: str, caller: str, names: Sequence[str] | None = None
) -> tuple[Any, ...]:
    """Read a list, with an item for each name. A lone array or str is a mistake."""
    if not isinstance(items, Iterable) or isinstance(items, str | ndarray | np.ndarray):
        raise TypeError(
            f"{caller}: {argument} must be a list or tuple, not {type(items).__name__}."
        )
    listed = tuple(items)
    if names is not None and len(listed) != len(names):
        raise ValueError(
            f"{caller}: {argument} must have an item for each of {list(names)}, but it "
            f"has {len(listed)}."
        )
    return listed


def _check_identifier(name: object, caller: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"{caller}: a name must be a str, not {name!r}.")
    if not _IDENTIFIER.fullmatch(name):
        raise ValueError(
            f"{caller}: {name!r} is not a Metal identifier. Use ASCII letters, digits "
            "and underscores."
        )


def _claim(name: str, taken: set[str], caller: str) -> None:
    """Add a name to those that the body is given."""
    _check_identifier(name, caller)
    if name in _KEYWORDS or name in POSITION_NAMES or name.startswith(("cx_", "__")):
        raise ValueError(f"{caller}: the name {name!r} is reserved. Choose another.")
    if name in taken:
        raise ValueError(
            f"{caller}: the name {name!r} would have two meanings. Choose another."
        )
    taken.add(name)


def _supported(dtype: DTypeLike) -> np.dtype[Any]:
    """Read a dtype, and raise TypeError if no array can have it."""
    return _core.empty(0, dtype).dtype


def _dtype_in_body(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Give a dtype that Metal lacks, such as a narrow float, the one it computes in."""
    return dtype if dtype in METAL_TYPES else compute_dtype(dtype, "metal_kernel")


@on_common_device
def _as_arrays(outputs: list[np.dtype[Any]], *inputs: Any) -> list[ndarray]:
    """Convert the inputs. A Python float or complex adopts the arrays' precision."""
    arrays = {}
    for i, x in enumerate(inputs):
        if not is_weak(x):
            array = asarray(x)
            arrays[i] = array.astype(_dtype_in_body(array.dtype), copy=False)
    dtypes = [x.dtype for x in arrays.values()] + outputs
    widths = [np.finfo(dtype).bits for dtype in dtypes if dtype.kind in "fc"]
    weak: dict[type, DTypeLike] = {}
    if max(widths, default=64) < 64:
        weak = {float: np.float32, complex: np.complex64}
    return [
        arrays[i] if i in arrays else asarray(x, dtype=weak.get(type(x)))
        for i, x in enumerate(inputs)
    ]


def _element_bytes(value: complex, dtype: np.dtype[Any], caller: str) -> bytes:
    if np.asarray(value).dtype.kind not in "biufc" or np.ndim(value) != 0:
        raise TypeError(
            f"{caller}: init_value must be a number or None, not {value!r}."
        )
    try:
        return np.array(np.asarray(value).item(), dtype).tobytes()
    except (OverflowError, TypeError, ValueError) as error:
        raise type(error)(
            f"{caller}: an output of dtype {dtype} cannot hold init_value={value!r}."
        ) from None


def _declare(
    template: _Template | None, taken: set[str], caller: str
) -> tuple[str, ...]:
    """Write a declaration for each template argument."""
    pairs = template.items() if isinstance(template, Mapping) else template or ()
    declarations = []
    for pair in _listed(pairs, "template", caller):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(
                f"{caller}: template must be a dict or a list of (name, value) pairs, "
                f"but it has {pair!r}."
            )
        name, value = pair
        _claim(name, taken, caller)
        declarations.append(_declaration(name, value, caller))
    return tuple(declarations)


def _declaration(name: str, value: Any, caller: str) -> str:
    if isinstance(value, bool | np.bool_):
        return f"constexpr bool {name} = {str(bool(value)).lower()};"
    if isinstance(value, int | np.integer):
        number = operator.index(value)
        if abs(number) >= 2**63:
            raise OverflowError(f"{caller}: {name}={number} does not fit in a long.")
        return (
            f"constexpr {'int' if abs(number) < 2**31 else 'long'} {name} = {number};"
        )
    if not isinstance(value, np.dtype | type | str):
        raise TypeError(
            f"{caller}: the template argument {name} must be a dtype, an int or a "
            f"bool, not {value!r}. Pass other numbers as inputs."
        )
    return f"using {name} = {METAL_TYPES[_dtype_in_body(_supported(value))]};"
