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


def _dtype_if_array(x: Any) -> Any:
    """Stand an array's dtype in for it, so that NumPy never reads its values."""
    return x.dtype if isinstance(x, ndarray | np.ndarray) else x


def compute_dtype(dtype: Any) -> np.dtype[Any]:
    """Give the machine dtype in which a dtype computes, such as float32 for float16."""
    dtype = np.dtype(dtype)
    return np.dtype(float32) if dtype == float16 else dtype


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """Give the dtype that arrays, dtypes and Python numbers promote to.

    Examples:
        >>> cx.result_type(cx.zeros(3, dtype=cx.float32), 1j)
        dtype('complex64')
    """
    return np.result_type(*map(_dtype_if_array, arrays_and_dtypes))


def promote_types(type1: Any, type2: Any, /) -> np.dtype[Any]:
    """Give the smallest dtype to which both cast safely.

    Examples:
        >>> cx.promote_types(cx.int8, cx.uint8)
        dtype('int16')
    """
    return np.promote_types(_dtype_if_array(type1), _dtype_if_array(type2))


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> builtins.bool:
    """Tell whether a casting rule allows a dtype, or an array's, to become another.

    Examples:
        >>> cx.can_cast(cx.arange(3), cx.float32)
        False
    """
    return np.can_cast(_dtype_if_array(from_), _dtype_if_array(to), casting)


def issubdtype(arg1: Any, arg2: Any) -> builtins.bool:
    """Tell whether the first type lies at or below the second in NumPy's hierarchy.

    Examples:
        >>> cx.issubdtype(cx.complex64, cx.inexact)
        True
    """
    return np.issubdtype(_dtype_if_array(arg1), _dtype_if_array(arg2))


def isdtype(dtype: Any, kind: Any) -> builtins.bool:
    """Tell whether a dtype is of a kind that the Array API names, or of any in a tuple.

    Examples:
        >>> cx.isdtype(cx.float16, ("integral", "real floating"))
        True
    """
    return np.isdtype(_dtype_if_array(dtype), kind)


def finfo(dtype: Any) -> "np.finfo[Any]":
    """Give the limits of a floating or complex dtype, or of an array's.

    Examples:
        >>> cx.finfo(cx.zeros(3, dtype=cx.complex64)).bits
        32
    """
    return np.finfo(_dtype_if_array(dtype))


def iinfo(int_type: Any) -> "np.iinfo[Any]":
    """Give the limits of an integer dtype, or of an array's.

    Examples:
        >>> cx.iinfo(cx.int8).max
        127
    """
    return np.iinfo(_dtype_if_array(int_type))
