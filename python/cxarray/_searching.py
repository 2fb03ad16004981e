"""The positions of extremes."""

from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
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


def _by_reductions(x: ndarray, name: str, axis: int | None, keepdims: bool) -> ndarray:
    """Find the extreme, and then the least index that holds it.

    Both passes fuse with whatever computes `x`. They agree because an array has the
    same bits wherever it is used.
    """
    if axis is None:
        # Shaping the index rather than flattening the data leaves any strides alone.
        index = iota(x.size).reshape(x.shape)
    else:
        index = along(iota(x.shape[axis]), axis, x.ndim)
    if index.size <= np.iinfo(np.int32).max:
        index = index.astype(np.int32)

    extreme = x.min if name == "argmin" else x.max
    found = x == extreme(axis, keepdims=True)
    if kind_of(x.dtype) in "fc":
        found = found | ~(x == x)  # One NaN makes the extreme NaN.
    first = where(found, index, index.size).min(axis, keepdims=keepdims)
    return first.astype(np.intp, "C")


def _by_rule(x: ndarray, name: str, axis: int | None, keepdims: bool) -> ndarray:
    from cxarray._transforms.axis_rules import Argreduce

    if axis is None:
        (found,) = Argreduce(name, 0)(x.reshape(-1))
        return found.reshape([1] * x.ndim * keepdims)
    (found,) = Argreduce(name, axis)(x)
    return found if keepdims else found.squeeze(axis)


@on_common_device
def locate(
    x: ndarray, name: str, axis: SupportsIndex | None, out: Out, keepdims: bool
) -> ndarray:
    """Do what the method `argmin` or `argmax` cannot hand straight to its kernel."""
    if axis is not None:
        axis = normalize_axis(axis, max(x.ndim, 1), name)
    if x.ndim == 0:
        axis = None
    if (x.size if axis is None else x.shape[axis]) == 0:
        raise ValueError(f"attempt to get {name} of an empty sequence")
    if out is not None:
        if not np.can_cast(out_dtype(out, name), np.intp):
            raise TypeError(f"{name}: out must hold integers, not {out.dtype}.")
        return deliver(getattr(x, name)(axis, keepdims=keepdims), out, name)
    find = _by_rule if _core.is_traced(x) else _by_reductions
    return _core.to_scalar(find(x, name, axis, keepdims))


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
    return asarray(a).argmin(axis, out, keepdims=keepdims)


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
    return asarray(a).argmax(axis, out, keepdims=keepdims)
