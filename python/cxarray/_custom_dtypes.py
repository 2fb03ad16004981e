"""Dtypes that are defined by how they convert to and from a machine dtype."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._codecs import Function, define_codec
from cxarray._core import ndarray
from cxarray._errstate import errstate
from cxarray._promotion import DType, Rules

__all__ = ["register_dtype"]


def _machine_dtype(dtype: DTypeLike, role: str) -> DType:
    machine = _core.supported_dtype(dtype, "register_dtype")
    description = _core.describe_dtype(machine)
    if dtype is None or machine == np.bool_ or description != (machine, None):
        raise TypeError(
            f"register_dtype: {role} must be an integer dtype, float32, float64, "
            f"complex64 or complex128, not {dtype!r}."
        )
    return machine


def _carrier(storage: Any) -> DType:
    """Give the machine dtype that holds the bits. Two floats travel as a complex."""
    if not isinstance(storage, tuple):
        return _machine_dtype(storage, "storage")
    parts = [_machine_dtype(part, "storage") for part in storage]
    if len(parts) != 2 or parts[0] != parts[1] or parts[0].kind != "f":
        raise TypeError(
            "register_dtype: a pair for storage must be two float32 or two float64, "
            f"not {storage!r}. Other fields can be shifted out of one integer."
        )
    return np.result_type(parts[0], 1j)


def _on_pairs(function: Function, carrier: DType, name: str, takes: bool) -> Function:
    """Show a function each element as a tuple of two arrays, and take one from it."""

    def call(*arrays: ndarray) -> Any:
        result = function(
            *((x.real, x.imag) if takes and x.dtype == carrier else x for x in arrays)
        )
        if not isinstance(result, tuple):
            return result
        part = np.finfo(carrier).dtype
        if [isinstance(x, ndarray) and x.dtype == part for x in result] != [True, True]:
            found = [getattr(x, "dtype", type(x)) for x in result]
            raise TypeError(
                f"register_dtype: {name} must give two cxarray arrays of {part}, but "
                f"it gave {found}."
            )
        return _core.apply_row("make_complex", *result)

    return call


def _by_row(ops: Mapping[str, Function]) -> dict[str, Function]:
    """Check the names, resolve aliases such as "abs", and add the ops that follow."""
    rows = {row["name"] for row in _core.op_table() if row["ufunc"]}
    found = {}
    for name, function in ops.items():
        row = getattr(getattr(ufuncs, str(name), None), "__name__", None)
        if row not in rows:
            raise ValueError(
                f"register_dtype: {name!r} is not the name of an elementwise ufunc "
                "with one result, such as 'add'."
            )
        found[row] = function
    if "multiply" in found:  # `x ** 2` is a square.
        found.setdefault("square", lambda x: found["multiply"](x, x))
    if {"minimum", "maximum"} <= found.keys():
        greater, lesser = found["maximum"], found["minimum"]
        found["clip"] = lambda x, low, high: lesser(greater(x, low), high)
    return found


def register_dtype(
    dtype: DTypeLike,
    /,
    *,
    storage: DTypeLike | tuple[DTypeLike, DTypeLike],
    compute: DTypeLike,
    decode: Callable[[Any], Any],
    encode: Callable[[Any], Any],
    ops: Mapping[str, Callable[..., Any]] | None = None,
    overrides: Mapping[str, Callable[..., Any]] | None = None,
) -> np.dtype[Any]:
    """Let arrays have a new dtype, which fuses and runs on every device.

    An operation decodes its operands, computes, and encodes its result. The functions
    are called only here, on stand-in arrays, and what they do is recorded. So they must
    be elementwise: ufuncs, `where`, `astype` and `view`, with constants.

    The dtype promotes with itself, with bool, and with Python numbers of a kind that
    `compute` holds. Any other mixture raises TypeError.

    Args:
        dtype: A NumPy dtype that cxarray lacks, such as a structured one or another
            package's. It stays registered until the process ends.
        storage: The dtype, of the same size, as which the functions see an element's
            bits. With `(float32, float32)` or `(float64, float64)`, they see a tuple of
            two arrays.
        compute: The dtype in which it computes, and through which it casts.
        decode: Converts from `storage` to `compute`.
        encode: Converts from `compute` to `storage`.
        ops: All of the dtype's arithmetic, by ufunc name, if that is not the arithmetic
            of `compute`. Each takes `storage`, and gives `storage`, or bool for a test.
            Any other operation then raises TypeError.
        overrides: Functions like those of `ops`, but every other operation still runs
            in `compute`. Give at most one of the two.

    Returns:
        The dtype, as a `numpy.dtype`.

    Examples:
        >>> sixteenths = cx.register_dtype(
        ...     [("sixteenths", "int8")],
        ...     storage=cx.int8,
        ...     compute=cx.float32,
        ...     decode=lambda bits: bits.astype(cx.float32) / 16,
        ...     encode=lambda x: cx.rint(x * 16).clip(-128, 127).astype(cx.int8),
        ... )
        >>> (cx.asarray([0.5, 1.3, 7.0], sixteenths) * 1.5).tolist()
        [0.75, 2.0, 7.9375]
    """
    new = np.dtype(dtype)
    taken = ValueError(
        f"register_dtype: cxarray has the dtype {new} already. To define it anew, "
        "restart Python, or give its fields other names."
    )
    if _core.describe_dtype(new) is not None:
        raise taken
    if new.hasobject or new.shape or not new.isnative:
        raise ValueError(
            f"register_dtype: {new} holds objects, has a shape, or is byte-swapped. "
            "Describe plain bytes in native order."
        )
    if ops is not None and overrides is not None:
        raise TypeError("register_dtype: give either ops or overrides, but not both.")
    carrier, machine = _carrier(storage), _machine_dtype(compute, "compute")

    functions = {"decode": decode, "encode": encode, **_by_row(ops or overrides or {})}
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(
                f"register_dtype: {name} must be callable, not {function!r}."
            )
        if isinstance(storage, tuple):
            functions[name] = _on_pairs(function, carrier, name, name != "encode")
    decode, encode = functions.pop("decode"), functions.pop("encode")
    rules = Rules(new, machine, frozenset(functions), ops is not None)
    # An open errstate could not stop listening mid-trace, if a function asked it to.
    with errstate(all="ignore"):
        if not define_codec(
            new, carrier, machine, decode, encode, functions, rules=rules
        ):
            raise taken
    return new
