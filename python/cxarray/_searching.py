"""The positions of extremes."""

from collections.abc import Callable
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray._conventions import (
    Out,
    along,
    deliver,
    normalize_axis,
    on_common_device,
    out_dtype,
)
from cxarray._core import asarray, iota, ndarray, where
from cxarray._dtypes import kind_of

__all__ = ["argmax", "argmin"]


def _locate(
    extreme: Callable[..., ndarray],
    a: ArrayLike,
    axis: SupportsIndex | None,
    out: Out,
    keepdims: bool,
    caller: str,
) -> ndarray:
    """Find the extreme, and then the least index that holds it.

    Both passes fuse with whatever computes `a`. They agree because an array has the
    same bits wherever it is used.
    """
    x = asarray(a)
    if axis is not None:
        axis = normalize_axis(axis, max(x.ndim, 1), caller)
    if axis is None or x.ndim == 0:
        # Shaping the index rather than flattening the data leaves any strides alone.
        axis, index = None, iota(x.size).reshape(x.shape)
    else:
        index = along(iota(x.shape[axis]), axis, x.ndim)
    if index.size == 0:
        raise ValueError(f"attempt to get {caller} of an empty sequence")
    if out is not None and not np.can_cast(out_dtype(out, caller), np.intp):
        raise TypeError(f"{caller}: out must hold integers, not {out.dtype}.")
    if index.size <= np.iinfo(np.int32).max:
        index = index.astype(np.int32)

    found = x == extreme(x, axis, keepdims=True)
    if kind_of(x.dtype) in "fc":
        found = found | ~(x == x)  # One NaN makes the extreme NaN.
    first = where(found, index, index.size).min(axis, keepdims=keepdims)
    return deliver(first.astype(np.intp, "C"), out, caller)


@on_common_device
def argmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    *,
    keepdims: bool = False,
) -> ndarray:
    """Give the index of the first least element, or of the first NaN if there is one.

    Args:
        a: The values. Complex ones are ordered by real part, then imaginary part.
        axis: The axis to search along. The default searches the flattened array.
        out: Where to store the result.
        keepdims: Whether to keep the searched axes, with length 1.

    Examples:
        >>> cx.argmin([[3, 1, 1], [0, 2, 0]], axis=1)
        array([1, 0])
    """
    return _locate(ndarray.min, a, axis, out, keepdims, "argmin")


@on_common_device
def argmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    *,
    keepdims: bool = False,
) -> ndarray:
    """Give the index of the first greatest element or NaN. See `argmin`.

    Examples:
        >>> cx.argmax([[3, 1], [7, 7]])
        2
    """
    return _locate(ndarray.max, a, axis, out, keepdims, "argmax")
