"""Handing the core a dtype's decode and encode, so that every cast rounds once."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._core import ndarray
from cxarray._promotion import DType, Rules

Function: TypeAlias = Callable[..., Any]
# What the core traces: a function of a tuple of arrays.
Traced: TypeAlias = Callable[[tuple[ndarray, ...]], Any]


def _odd_float32(x: ndarray) -> ndarray:
    """Narrow to float32 by rounding to odd, so that only the next rounding is felt.

    It works on the bits, since the GPU has neither doubles nor subnormals.
    """
    bits = x.view(np.int64)
    size = bits & (2**63 - 1)
    field = (size >> 52) - (1023 - 127)
    significand = (size & (2**52 - 1)) | 2**52
    shift = ufuncs.minimum(ufuncs.maximum(30 - field, 29), 62)
    kept = significand >> shift
    inexact = (kept << shift != significand) & (size != 0)
    narrow = (ufuncs.maximum(field - 1, 0) << 23) + kept | inexact
    special = _core.where(size == 0x7FF << 52, 0x7F800000, 0x7FC00000)
    narrow = _core.where(
        size < 0x7FF << 52, ufuncs.minimum(narrow, 0x7F7FFFFF), special
    )
    return (narrow | (bits >> 63 << 31)).astype(np.int32).view(np.float32)


def _narrow_integer(x: ndarray) -> ndarray:
    """Do the same for an integer, first shortening it to fit a double-single."""
    if x.itemsize == 8:
        low = x & (2**24 - 1)
        odd = (x ^ low) | ((low + (2**24 - 1)) & 2**24)
        x = _core.where((x >= 2**44) | (x <= -(2**44)), odd, x)
    return _odd_float32(x.astype(np.float64))


def _narrow_complex(z: ndarray) -> ndarray:
    return _core.apply_row("make_complex", _odd_float32(z.real), _odd_float32(z.imag))


def _encoders(encode: Function, storage: DType, compute: DType) -> dict[DType, Traced]:
    """Extend `encode` to the dtypes that rounding to `compute` would round twice."""

    def after(narrow: Function) -> Traced:
        return lambda arrays: encode(narrow(*arrays).astype(compute, copy=False))

    encoders: dict[DType, Traced] = {compute: lambda arrays: encode(*arrays)}
    # Rounding to odd needs two bits to spare.
    if (
        compute in (np.float32, np.complex64)
        and 2 * storage.itemsize <= compute.itemsize
    ):
        encoders[np.dtype(np.float64)] = after(_odd_float32)
        for integer in ("int32", "uint32", "int64", "uint64"):
            encoders[np.dtype(integer)] = after(_narrow_integer)
        if compute == np.complex64:
            encoders[np.dtype(np.complex128)] = after(_narrow_complex)
    return encoders


def _on_tuple(function: Function) -> Traced:
    return lambda arrays: function(*arrays)


def define_codec(
    dtype: DType,
    storage: DType,
    compute: DType,
    decode: Function,
    encode: Function,
    ops: Mapping[str, Function],
    *,
    part: DTypeLike | None = None,
    rules: Rules | None = None,
) -> bool:
    """Trace the functions and add the dtype. Tell whether it was new.

    Without `rules`, NumPy has to know how the dtype promotes and casts.
    """
    return _core.define_dtype(
        dtype,
        storage,
        compute,
        _on_tuple(decode),
        _encoders(encode, storage, compute),
        {name: _on_tuple(function) for name, function in ops.items()},
        rules is not None and rules.only_own_ops,
        part,
        rules,
    )
