"""Views with strides of the caller's choosing."""

from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import Integers, as_extent, as_integers, normalize_axis
from cxarray._core import asarray, ndarray
from cxarray._memory import owner_of


def _address(x: Any) -> int:
    """Find the first element. It stays there only while the memory is shared."""
    address: int = x.__array_interface__["data"][0]
    return address


def _within_owner(
    x: Any, shape: tuple[int, ...], strides: tuple[int, ...], writeable: bool
) -> ndarray:
    """View bytes that may lie outside `x`, though not outside what it is a view of."""
    owner = owner_of(x)
    whole, part = np.asarray(owner), np.asarray(x)
    if isinstance(owner, np.ndarray):
        owner = asarray(whole, copy=False)
    if owner.dtype != x.dtype and owner.flags.forc:
        raw = owner.ravel("K").view(np.uint8)
        skipped = (_address(part) - _address(whole)) % x.itemsize
        end = raw.size - (raw.size - skipped) % x.itemsize
        owner = raw[skipped:end].view(x.dtype)
        whole = np.asarray(owner)
    if owner.dtype != x.dtype:
        return _core.strided_view(
            asarray(x, copy=False), shape, strides, writeable=writeable
        )
    offset = _address(part) - _address(whole)
    return _core.strided_view(owner, shape, strides, offset, writeable=writeable)


def as_strided(
    x: ArrayLike,
    shape: Iterable[SupportsIndex] | None = None,
    strides: Iterable[SupportsIndex] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> ndarray:
    """View the memory of an array with any shape and strides.

    Args:
        x: The array, at whose first element the view starts. A NumPy array is shared.
        shape: The default is that of `x`.
        strides: In bytes. The default is those of `x`, or C order if `x` has that.
        subok: Has no effect.
        writeable: False gives a read-only view. One that overlaps itself always is.

    Raises:
        ValueError: If the view would leave the array that owns the memory, or would
            not lie on its elements.

    Examples:
        >>> from cxarray.lib.stride_tricks import as_strided
        >>> as_strided(cx.arange(4)[1:], (2, 3), (-8, 8)).tolist()
        [[1, 2, 3], [0, 1, 2]]
    """
    # A copy of a NumPy array would have other strides than those that the caller knows.
    array: Any = x if isinstance(x, np.ndarray) else asarray(x)
    extents = array.shape if shape is None else as_integers(shape)
    if strides is not None:
        steps = as_integers(strides)
    elif array.flags.c_contiguous:
        steps = _core.full(extents, 0, array.dtype, caller="as_strided").strides
    else:
        steps = array.strides
    writeable = writeable and array.flags.writeable
    try:
        if isinstance(array, ndarray):
            try:
                return _core.strided_view(array, extents, steps, writeable=writeable)
            except ValueError:
                if array.base is None:
                    raise
        return _within_owner(array, extents, steps, writeable)
    except ValueError as error:
        raise ValueError(str(error).replace("strided_view", "as_strided")) from None


def sliding_window_view(
    x: ArrayLike,
    window_shape: Integers,
    axis: Integers | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    """View every position of a window that slides over an array.

    Args:
        x: The array.
        window_shape: The length of the window along each of `axis`.
        axis: The axes to slide along, which may repeat. The default is all of them.
        subok: Has no effect.
        writeable: Whether the view may be written, unless its windows overlap.

    Returns:
        A view with the positions along the axes of `x`, followed by the window's axes.

    Examples:
        >>> from cxarray.lib.stride_tricks import sliding_window_view
        >>> sliding_window_view(cx.arange(4), 2).tolist()
        [[0, 1], [1, 2], [2, 3]]
    """
    caller, array = "sliding_window_view", asarray(x)
    window = [as_extent(length, caller) for length in as_integers(window_shape)]
    given = range(array.ndim) if axis is None else as_integers(axis)
    axes = [normalize_axis(i, array.ndim, caller) for i in given]
    if len(window) != len(axes):
        raise ValueError(
            f"{caller}: window_shape {tuple(window)} must have a length for each of "
            f"the axes {tuple(axes)}."
        )
    shape = list(array.shape)
    for i, length in zip(axes, window, strict=True):
        if length > shape[i]:
            raise ValueError(
                f"{caller}: the window {tuple(window)} cannot be larger than the "
                f"array, which has shape {array.shape}."
            )
        shape[i] -= length - 1
    strides = [*array.strides, *(array.strides[i] for i in axes)]
    return _core.strided_view(array, shape + window, strides, writeable=writeable)
