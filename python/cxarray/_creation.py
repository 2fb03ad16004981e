"""Filled arrays, copies and conversions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._conventions import Integers, is_weak, on_common_device
from cxarray._core import asarray, ndarray
from cxarray._dtypes import result_type

__all__ = [
    "asanyarray",
    "ascontiguousarray",
    "asfortranarray",
    "astype",
    "copy",
    "copyto",
    "empty",
    "empty_like",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def device_like(like: object, caller: str, device: str | None = None) -> str | None:
    """Check a `like` argument. Its device is the default of `device`."""
    if like is None or isinstance(like, np.ndarray):
        return device
    if not isinstance(like, ndarray):
        raise TypeError(
            f"{caller}: like must be a cxarray or NumPy array, not "
            f"{type(like).__name__}. For another library's array, call numpy.{caller}."
        )
    return like.device if device is None and like.device != "auto" else device


def empty(
    shape: Integers,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: str | None = None,
    like: object = None,
) -> ndarray:
    """Make an array whose values are arbitrary until they are assigned.

    Examples:
        >>> cx.empty((2, 3), dtype=cx.complex64).nbytes
        48
    """
    return _core.empty(shape, dtype, order, device_like(like, "empty", device))


def zeros(
    shape: Integers,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: str | None = None,
    like: object = None,
) -> ndarray:
    """Make an array of zeros, float64 by default.

    Examples:
        >>> cx.zeros(3)
        array([0., 0., 0.])
    """
    device = device_like(like, "zeros", device)
    dtype = np.float64 if dtype is None else dtype
    return _core.full(shape, 0, dtype, order, device, "zeros")


def ones(
    shape: Integers,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: str | None = None,
    like: object = None,
) -> ndarray:
    """Make an array of ones, float64 by default.

    Examples:
        >>> cx.ones(2, dtype=complex)
        array([1.+0.j, 1.+0.j])
    """
    device = device_like(like, "ones", device)
    dtype = np.float64 if dtype is None else dtype
    return _core.full(shape, 1, dtype, order, device, "ones")


def full(
    shape: Integers,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: str | None = None,
    like: object = None,
) -> ndarray:
    """Make an array of one value. It takes no memory until something must store it.

    Args:
        shape: The length of each axis.
        fill_value: A number, or an array that broadcasts to `shape`.
        dtype: The default is that of `fill_value`.
        order: "C" or "F".
        device: Where operations on the result run.
        like: An array, whose device is the default.

    Examples:
        >>> cx.full((2, 2), [7, 8]).tolist()
        [[7, 8], [7, 8]]
    """
    device = device_like(like, "full", device)
    return _core.full(shape, fill_value, dtype, order, device)


def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Integers | None = None,
    *,
    device: str | None = None,
) -> ndarray:
    """Make an array like another, with arbitrary values. See `full_like`.

    Examples:
        >>> cx.empty_like([[1, 2, 3]]).shape
        (1, 3)
    """
    return _core.like("empty_like", prototype, dtype, order, shape, device)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Integers | None = None,
    *,
    device: str | None = None,
) -> ndarray:
    """Make an array like another, of zeros. See `full_like`.

    Examples:
        >>> cx.zeros_like([1, 2])
        array([0, 0])
    """
    return _core.like("zeros_like", a, dtype, order, shape, device, 0)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Integers | None = None,
    *,
    device: str | None = None,
) -> ndarray:
    """Make an array like another, of ones. See `full_like`.

    Examples:
        >>> cx.ones_like([0.5, 2.0])
        array([1., 1.])
    """
    return _core.like("ones_like", a, dtype, order, shape, device, 1)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Integers | None = None,
    *,
    device: str | None = None,
) -> ndarray:
    """Make an array of one value, with another's shape, dtype, order and device.

    Args:
        a: The model. It is not evaluated.
        fill_value: A number, or an array that broadcasts to the shape.
        dtype: Replaces the model's.
        order: "C", "F", "A" (F if the model is) or "K" (as near to it as possible).
        subok: Has no effect.
        shape: Replaces the model's.
        device: Replaces the common device of the model and the value.

    Examples:
        >>> cx.full_like([1, 2], 7.9)
        array([7, 7])
    """
    return _core.like("full_like", a, dtype, order, shape, device, fill_value)


def copy(a: ArrayLike, order: str | None = "K", subok: bool = False) -> ndarray:
    """Give an array that aliases nothing. No bytes move until they have to.

    Examples:
        >>> a = cx.zeros(2)
        >>> b = cx.copy(a)
        >>> a[0] = 1
        >>> b
        array([0., 0.])
    """
    return _core.array(a, order=order)


def asanyarray(
    a: object,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
    like: object = None,
) -> ndarray:
    """Convert to an array, exactly as `asarray` does.

    Examples:
        >>> cx.asanyarray([1, 2.5])
        array([1. , 2.5])
    """
    device = device_like(like, "asanyarray", device)
    return asarray(a, dtype, order, device=device, copy=copy)


def ascontiguousarray(
    a: object,
    dtype: DTypeLike | None = None,
    *,
    like: object = None,
) -> ndarray:
    """Give an array in C order with at least one axis, copying only if needed.

    Examples:
        >>> cx.ascontiguousarray(cx.zeros((2, 3)).T).strides
        (16, 8)
    """
    device = device_like(like, "ascontiguousarray")
    return _core.array(a, dtype, copy=None, order="C", ndmin=1, device=device)


def asfortranarray(
    a: object,
    dtype: DTypeLike | None = None,
    *,
    like: object = None,
) -> ndarray:
    """Give an array in Fortran order with at least one axis, copying only if needed.

    Examples:
        >>> cx.asfortranarray(cx.zeros((2, 3))).strides
        (8, 16)
    """
    device = device_like(like, "asfortranarray")
    return _core.array(a, dtype, copy=None, order="F", ndmin=1, device=device)


def astype(
    x: ArrayLike,
    dtype: DTypeLike | None,
    /,
    *,
    copy: bool = True,
    device: str | None = None,
) -> ndarray:
    """Convert to another dtype. With `copy=False`, `x` itself may be returned.

    Examples:
        >>> cx.astype(cx.asarray([1.7, -1.7]), cx.int8)
        array([ 1, -1], dtype=int8)
    """
    if isinstance(x, (np.ndarray, np.generic)):
        x = asarray(x)
    if not isinstance(x, ndarray):
        raise TypeError(
            f"astype: expected an array, not {type(x).__name__}. "
            "Use cx.asarray(x, dtype) instead."
        )
    return x.astype(dtype, copy=copy, device=device)


@on_common_device
def copyto(
    dst: ndarray | np.ndarray[Any, Any],
    src: ArrayLike,
    casting: str = "same_kind",
    where: ArrayLike = True,
) -> None:
    """Write one array into another.

    Args:
        dst: The destination. A NumPy array is written at once.
        src: The values, which broadcast to `dst` and may overlap it.
        casting: The conversions to allow.
        where: A boolean mask of the elements to write.

    Examples:
        >>> a = cx.zeros(3)
        >>> cx.copyto(a, 5, where=[True, False, True])
        >>> a
        array([5., 0., 5.])
    """
    if not isinstance(dst, (ndarray, np.ndarray)):
        raise TypeError(f"copyto: dst must be an array, not {type(dst).__name__}.")
    number: Any = src
    source = asarray(src, result_type(dst.dtype, number) if is_weak(src) else None)
    while source.ndim > dst.ndim and source.shape[0] == 1:
        source = source[0, ...]
    _core.store(dst, source, casting=casting, where=where, caller="copyto")
