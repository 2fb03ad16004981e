"""Arrays from iterators, buffers, text and DLPack."""

import itertools
import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from cxarray import _core, _dlpack
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import any_in_batch
from cxarray._core import asarray, ndarray
from cxarray._creation import device_like
from cxarray._dtypes import as_dtype, kind_of

__all__ = ["asarray_chkfinite", "from_dlpack", "frombuffer", "fromiter", "fromstring"]

# How many Python objects `fromiter` holds at once.
_BATCH = 2**14


def fromiter(
    iter: Iterable[Any],
    dtype: DTypeLike | None,
    count: SupportsIndex = -1,
    *,
    like: object = None,
) -> ndarray:
    """Make a vector of what an iterable yields. Lazy scalars stay lazy.

    Args:
        iter: The source.
        dtype: The dtype. With one such as `(float, 3)`, each item is a row.
        count: How many items to take. The default takes them all.
        like: An array, whose device the result takes.

    Examples:
        >>> cx.fromiter((i * i for i in range(4)), float)
        array([0., 1., 4., 9.])
    """
    device, wanted = device_like(like, "fromiter"), operator.index(count)
    kind = as_dtype(dtype)
    element = _core.supported_dtype(kind.base, "fromiter")
    items = itertools.islice(iter, wanted if wanted >= 0 else None)
    parts = [_core.empty((0, *kind.shape), element, device=device)]
    while batch := list(itertools.islice(items, _BATCH)):
        part = asarray(batch, element, device=device)
        if part.ndim - 1 > kind.ndim:
            raise TypeError(
                f"fromiter: the items have shape {part.shape[1:]}. Give the dtype as "
                f"{(element.name, part.shape[1:])}."
            )
        part = part[(slice(None), *[None] * (kind.ndim + 1 - part.ndim))]
        parts.append(_core.broadcast_to(part, (len(batch), *kind.shape)))
    result = _core.concatenate(parts, caller="fromiter")
    if len(result) < wanted:
        raise ValueError(
            f"fromiter: iterator too short: expected {wanted} items, got {len(result)}."
        )
    return asarray(result, order="C")


def frombuffer(
    buffer: Any,
    dtype: DTypeLike | None = float,
    count: SupportsIndex = -1,
    offset: SupportsIndex = 0,
    *,
    like: object = None,
) -> ndarray:
    """View the memory of an object as a vector.

    While memory is shared, operations on it run at once. So `bytes`, which cannot
    change, are copied instead, and so are data of the other byte order. Such a copy is
    read-only.

    Args:
        buffer: An array, or anything with the buffer protocol.
        dtype: What the bytes hold.
        count: How many elements to take. The default takes them all.
        offset: How many bytes to skip.
        like: An array, whose device the result takes.

    Examples:
        >>> cx.frombuffer(bytes([1, 2, 3]), cx.uint8, offset=1)
        array([2, 3], dtype=uint8)
    """
    device = device_like(like, "frombuffer")
    if isinstance(buffer, ndarray):
        buffer = np.asarray(buffer)
    host = np.frombuffer(buffer, as_dtype(dtype), count, offset)
    if host.dtype.isnative and not isinstance(buffer, bytes):
        return asarray(host, device=device, copy=False)
    result = asarray(host, device=device)
    result.flags.writeable = False
    return result


def from_dlpack(
    x: object, /, *, device: str | None = None, copy: bool | None = None
) -> ndarray:
    """View the memory of another library's array, such as a PyTorch tensor.

    While memory is shared, operations on it run at once. Pass `copy=True` for an array
    whose operations fuse. The view is read-only if its source is, as a JAX array is.

    Args:
        x: An object with the methods `__dlpack__` and `__dlpack_device__`.
        device: Where operations on the result run.
        copy: True always copies. False never does, and raises BufferError if it must.

    Examples:
        >>> import numpy as np
        >>> host = np.zeros(2)
        >>> cx.from_dlpack(host)[0] = 1
        >>> host
        array([1., 0.])
    """
    if isinstance(x, ndarray):
        return asarray(x[...], device=device, copy=copy or None)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(
            f"from_dlpack: a {type(x).__name__} has no __dlpack__ method. Pass an "
            "array, or convert with asarray."
        )
    return asarray(_dlpack.to_numpy(x, copy), device=device, copy=bool(copy))


def fromstring(
    string: str | bytes,
    dtype: DTypeLike | None = float,
    count: SupportsIndex = -1,
    sep: str = "",
    *,
    like: object = None,
) -> ndarray:
    """Parse a vector from text, with NumPy's parser.

    Args:
        string: The text.
        dtype: The dtype of the numbers.
        count: How many to read. The default reads them all.
        sep: What separates them, besides white space. It must be given.
        like: An array, whose device the result takes.

    Examples:
        >>> cx.fromstring("1, 2.5", sep=",")
        array([1. , 2.5])
    """
    device, wanted = device_like(like, "fromstring"), operator.index(count)
    if not sep:
        raise ValueError("fromstring: give a sep, or use frombuffer for binary data.")
    # Given a count, NumPy would leave arbitrary values where the text runs out.
    try:
        host = np.fromstring(string, as_dtype(dtype), sep=sep)
    except ValueError:  # What it cannot parse may lie beyond the count.
        host = np.fromstring(string, as_dtype(dtype), wanted, sep=sep)
    if host.size < wanted:
        raise ValueError(
            f"fromstring: expected {wanted} numbers, but the text has {host.size}."
        )
    return asarray(host if wanted < 0 else host[:wanted], device=device)


def asarray_chkfinite(
    a: object, dtype: DTypeLike | None = None, order: str | None = None
) -> ndarray:
    """Convert as `asarray` does, but wait for the values and refuse NaN and infinity.

    Examples:
        >>> cx.asarray_chkfinite([1, 2.5])
        array([1. , 2.5])
    """
    x = asarray(a, dtype, order)
    if kind_of(x.dtype) in "fc" and any_in_batch(~ufuncs.isfinite(x)):
        raise ValueError(
            "asarray_chkfinite: array must not contain infs or NaNs. Replace them, for "
            "example with nan_to_num."
        )
    return x
