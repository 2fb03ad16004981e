"""The dtypes, which are NumPy's own objects, and the questions to ask of them."""

import builtins
from typing import Any

import numpy as np
from numpy import (
    bool,
    bool_,
    byte,
    cdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    double,
    dtype,
    float16,
    float32,
    float64,
    floating,
    generic,
    half,
    inexact,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    long,
    longlong,
    number,
    short,
    signedinteger,
    single,
    ubyte,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    ulonglong,
    unsignedinteger,
    ushort,
)

from cxarray import _core, _narrow, _promotion
from cxarray._core import ndarray

__all__ = [
    "bool",
    "bool_",
    "byte",
    "can_cast",
    "cdouble",
    "complex64",
    "complex128",
    "complexfloating",
    "csingle",
    "double",
    "dtype",
    "finfo",
    "float16",
    "float32",
    "float64",
    "floating",
    "generic",
    "half",
    "iinfo",
    "inexact",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "integer",
    "intp",
    "isdtype",
    "issubdtype",
    "long",
    "longlong",
    "number",
    "promote_types",
    "result_type",
    "short",
    "signedinteger",
    "single",
    "ubyte",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintc",
    "uintp",
    "ulong",
    "ulonglong",
    "unsignedinteger",
    "ushort",
]

# The dtypes that compute as they are stored. No codec or rules apply to them.
MACHINE_DTYPES = frozenset(map(np.dtype, "?bhiqBHIQfdFD"))
INEXACT_MACHINE_DTYPES = frozenset(map(np.dtype, "fdFD"))
_PARTS = {each: np.dtype(each.char.lower()) for each in INEXACT_MACHINE_DTYPES}


def _dtype_if_array(x: Any) -> Any:
    """Stand an array's dtype in for it, so that NumPy never reads its values."""
    if isinstance(x, (ndarray, np.ndarray)):
        return x.dtype
    if isinstance(x, str) and x in _narrow.NAMES:
        return _core.supported_dtype(x)
    return x


def as_dtype(dtype: Any) -> np.dtype[Any]:
    """Read a `dtype` argument, even "bfloat16" before ml_dtypes is imported."""
    if type(dtype) is ndarray:
        return _core.supported_dtype(dtype)  # It raises, where NumPy would take .dtype.
    read: np.dtype[Any] = np.dtype(
        _dtype_if_array(dtype) if isinstance(dtype, str) else dtype
    )
    return read


def machine_dtype(dtype: Any) -> np.dtype[Any]:
    """Give the dtype through which a dtype casts, which may have fewer digits."""
    description = _core.describe_dtype(dtype) or _core.describe_dtype(as_dtype(dtype))
    return description[0] if description else as_dtype(dtype)


def kind_of(dtype: Any) -> str:
    """Give the `kind` of a dtype's numbers. NumPy's is "V" for bfloat16."""
    description = _core.describe_dtype(dtype)
    return (description[0] if description else machine_dtype(dtype)).kind


def has_own_arithmetic(dtype: np.dtype[Any]) -> builtins.bool:
    """Tell whether a dtype was registered with `ops`, so that no other stands in."""
    rules = _promotion.rules_of(dtype)
    return rules is not None and rules.only_own_ops


def compute_dtype(dtype: Any, caller: str = "cxarray") -> np.dtype[Any]:
    """Give the machine dtype in which a dtype computes, such as float32 for float16.

    Raises:
        TypeError: If the dtype has its own arithmetic, whose digits that would lose.
    """
    description = _core.describe_dtype(dtype) or _core.describe_dtype(as_dtype(dtype))
    compute, rules = description or (as_dtype(dtype), None)
    if rules and rules.only_own_ops:
        rules.refuse_operation(caller)
    return compute


def part_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Give the dtype of `abs` of an array."""
    if dtype in _PARTS:
        return _PARTS[dtype]
    if kind_of(dtype) != "c":
        return dtype
    return finfo(machine_dtype(dtype) if _promotion.rules_of(dtype) else dtype).dtype


def _slot(x: Any) -> _promotion.Slot:
    """Give what promotion goes by: a dtype, or the type of a Python number."""
    if type(x) in (int, float, complex):
        return type(x)
    return np.result_type(x)


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """Give the dtype that arrays, dtypes and Python numbers promote to.

    Examples:
        >>> cx.result_type(cx.zeros(3, dtype=cx.float32), 1j)
        dtype('complex64')
    """
    items = list(map(_dtype_if_array, arrays_and_dtypes))
    for item in items:
        if rules := _promotion.rules_of(item):
            return rules.promote_types(*map(_slot, items), caller="result_type")
    return np.result_type(*items)


def promote_types(type1: Any, type2: Any, /) -> np.dtype[Any]:
    """Give the smallest dtype to which both cast safely.

    Examples:
        >>> cx.promote_types(cx.int8, cx.uint8)
        dtype('int16')
    """
    first, second = (np.dtype(_dtype_if_array(x)) for x in (type1, type2))
    rules = _promotion.rules_of(first) or _promotion.rules_of(second)
    return (rules or np).promote_types(first, second)


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> builtins.bool:
    """Tell whether a casting rule allows a dtype, or an array's, to become another.

    Examples:
        >>> cx.can_cast(cx.arange(3), cx.float32)
        False
    """
    return _promotion.can_cast(_dtype_if_array(from_), _dtype_if_array(to), casting)


def issubdtype(arg1: Any, arg2: Any) -> builtins.bool:
    """Tell whether the first type lies at or below the second in NumPy's hierarchy.

    Examples:
        >>> cx.issubdtype(cx.complex64, cx.inexact)
        True
    """
    return np.issubdtype(_dtype_if_array(arg1), _dtype_if_array(arg2))


def _is_foreign(dtype: Any) -> builtins.bool:
    """Tell whether it is a narrow or registered dtype, of which NumPy knows no kind."""
    if isinstance(dtype, type) and dtype.__module__ == "ml_dtypes":
        dtype = np.dtype(dtype)
    if not isinstance(dtype, np.dtype) or dtype.type is float16:
        return False
    return _core.describe_dtype(dtype) not in (None, (dtype.newbyteorder("="), None))


def _as_tuple(x: Any) -> tuple[Any, ...]:
    return x if isinstance(x, tuple) else (x,)


def isdtype(dtype: Any, kind: Any) -> builtins.bool:
    """Tell whether a dtype is of a kind that the Array API names, or of any in a tuple.

    Examples:
        >>> cx.isdtype(cx.float16, ("integral", "real floating"))
        True
    """
    dtype = _dtype_if_array(dtype)
    if not _is_foreign(dtype) and not any(map(_is_foreign, _as_tuple(kind))):
        return np.isdtype(dtype, kind)
    return any(
        np.isdtype(machine_dtype(dtype), each)
        if isinstance(each, str)
        else np.dtype(dtype) == each
        for each in _as_tuple(kind)
    )


class _Float32Limits:
    """NumPy's `finfo`, with Python floats where the Array API requires them."""

    def __init__(self) -> None:
        for name in ("eps", "max", "min", "smallest_normal"):
            setattr(self, name, float(getattr(np.finfo(float32), name)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"'finfo' object has no attribute {name!r}")
        return getattr(np.finfo(float32), name)

    def __repr__(self) -> str:
        return repr(np.finfo(float32))

    def __str__(self) -> str:
        return str(np.finfo(float32))


_FLOAT32_LIMITS: Any = _Float32Limits()


def finfo(dtype: Any) -> "np.finfo[Any]":
    """Give the limits of a floating or complex dtype, or of an array's.

    For the dtypes of the Array API, `eps`, `max`, `min` and `smallest_normal` are
    instances of Python's `float`.

    Examples:
        >>> cx.finfo(cx.zeros(3, dtype=cx.complex64)).bits
        32
    """
    dtype = _dtype_if_array(dtype)
    if not _is_foreign(dtype) or np.dtype(dtype).type.__module__ != "ml_dtypes":
        limits = np.finfo(dtype)
        return _FLOAT32_LIMITS if limits.dtype == float32 else limits
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def iinfo(int_type: Any) -> "np.iinfo[Any]":
    """Give the limits of an integer dtype, or of an array's.

    Examples:
        >>> cx.iinfo(cx.int8).max
        127
    """
    return np.iinfo(_dtype_if_array(int_type))
