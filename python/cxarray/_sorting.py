"""Sorting, and binary search in what is sorted.

Elements are compared through integer keys made of their bits. A GPU's own comparisons
would take subnormal numbers for zero, and overlook the last bits of a float64.
"""

import math
import operator
import sys
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import (
    any_in_batch,
    as_constant,
    normalize_axis,
    on_common_device,
)
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import MACHINE_DTYPES, compute_dtype

__all__ = ["argsort", "searchsorted", "sort", "sort_complex"]

# The bits of infinity, by the size of a float.
_INFINITY = {4: 0x7F80_0000, 8: 0x7FF0_0000_0000_0000}


def decoded(x: ndarray) -> ndarray:
    """Convert to a dtype that the kernels can sort."""
    if x.dtype in MACHINE_DTYPES:
        return x
    return x.astype(compute_dtype(x.dtype, "sort"), copy=False)


def _float_key(x: ndarray) -> ndarray:
    """Give integers in the order of floats. All zeros have one, and so have all NaN."""
    bits = x.view(f"i{x.itemsize}")
    magnitude = bits & (2 ** (8 * x.itemsize - 1) - 1)
    nan = _INFINITY[x.itemsize] + 1
    return where(magnitude >= nan, nan, where(bits < 0, -magnitude, magnitude))


def sort_keys(x: ndarray) -> tuple[ndarray, ...]:
    """Give one or two arrays of integers that compare, in turn, as `x` sorts."""
    x = decoded(as_constant(x))
    if x.dtype.kind == "f":
        return (_float_key(x),)
    if x.dtype.kind != "c":
        return (x,)
    real, imag = _float_key(x.real), _float_key(x.imag)
    nan = _INFINITY[real.itemsize] + 1
    first = where(real == nan, nan + 1, where(imag == nan, nan, real))
    return first, where(first == nan, real, imag)


def precedes(a: tuple[ndarray, ...], b: tuple[ndarray, ...]) -> ndarray:
    """Tell where one set of `sort_keys` goes before another."""
    if len(a) == 1:
        return a[0] < b[0]
    return where(a[0] == b[0], a[1] < b[1], a[0] < b[0])


def pick(table: ndarray, positions: ndarray, axis: int = 0) -> ndarray:
    """Take along an axis, at positions that are known to be in range."""
    if axis == 0:
        return _core.gather(table, [positions], [0], "sort", checked=False)
    return pick(table.swapaxes(0, axis), positions.swapaxes(0, axis)).swapaxes(0, axis)


def _mirrored(x: ndarray) -> ndarray:
    """Reverse the order of numbers, and leave NaN last. Doing so twice gives `x`."""
    mirrored: ndarray = ~x if x.dtype.kind in "biu" else -x
    return mirrored


def _order(x: ndarray, axis: int, descending: bool) -> ndarray:
    values = decoded(x)
    return _core.argsort(_mirrored(values) if descending else values, axis)


def _sorted(x: ndarray, axis: int, descending: bool = False) -> ndarray:
    if x.dtype in MACHINE_DTYPES:
        if descending:
            return _mirrored(_core.sort(_mirrored(x), axis))
        return _core.sort(x, axis)
    axis = normalize_axis(axis, x.ndim, "sort")
    # Encoding the sorted values again could change the bits of a NaN.
    result = x.copy("K")
    result[...] = pick(x, _order(x, axis, descending), axis)
    return result


def partitioned(x: ndarray, axis: int, first: int, last: int) -> ndarray:
    """Put in place at least the elements that a sort would put from `first` to `last`.

    A line of real numbers that has a NaN also ends in one.
    """
    if last - first > 1 or x.dtype not in MACHINE_DTYPES:
        return _sorted(x, axis)
    return _core.sort(x, axis, first, last > first)


def check_method(kind: object, order: object, stable: object, caller: str) -> None:
    """Check the keywords that choose how NumPy would sort."""
    if order is not None:
        raise ValueError(
            f"{caller}: cannot specify order when the array has no fields."
        )
    if kind is None:
        return
    if not isinstance(kind, str):
        raise TypeError(f"{caller}: sort kind must be str, not {type(kind).__name__}.")
    if not kind.lower().startswith(("q", "h", "m", "s")):
        raise ValueError(
            f"{caller}: sort kind must be one of 'quick', 'heap' or 'stable', not "
            f"{kind!r}."
        )
    if stable is not None:
        raise ValueError(f"{caller}: got both kind and stable. Pass only one of them.")


def sort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """Give a sorted copy. NaN goes last, and equal elements keep their order.

    Args:
        a: The values. Complex ones are ordered by real part, then imaginary part.
        axis: The axis to sort along. None sorts the flattened array.
        kind: Any of NumPy's names. It has no effect, since every sort is stable.
        order: Must be None, since no dtype has fields.
        stable: Has no effect.
        descending: Whether the largest come first. NaN still goes last.

    Examples:
        >>> cx.sort([3.0, cx.nan, 1.0, 2.0])
        array([ 1.,  2.,  3., nan])
    """
    if kind is not None or order is not None:
        check_method(kind, order, stable, "sort")
    x = asarray(a)
    if axis is None:
        x, axis = x.reshape(-1), 0
    return _sorted(x, operator.index(axis), descending)


def sort_method(
    self: ndarray,
    /,
    axis: SupportsIndex = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> None:
    """Sort in place. The arguments are those of `sort`, but `axis` cannot be None.

    Examples:
        >>> a = cx.asarray([3, 1, 2])
        >>> a.sort()
        >>> a
        array([1, 2, 3])
    """
    axis = normalize_axis(axis, self.ndim, "sort")
    values = sort(self, axis, kind, order, stable=stable, descending=descending)
    _core.store(self, values, caller="sort")


def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """Give the indices from which `sort` takes its elements, with the same arguments.

    Examples:
        >>> cx.argsort([30, 10, 20, 10])
        array([1, 3, 2, 0])
    """
    check_method(kind, order, stable, "argsort")
    x = asarray(a)
    if axis is None or x.ndim == 0:
        x = x.reshape(-1)
    axis = 0 if axis is None else normalize_axis(axis, x.ndim, "argsort")
    return _order(x, axis, descending).astype(np.intp, "C", copy=False)


def sort_complex(a: ArrayLike) -> ndarray:
    """Sort along the last axis, and give the result a complex dtype.

    Examples:
        >>> cx.sort_complex([2 + 1j, 1 + 2j, 1 + 1j])
        array([1.+1.j, 1.+2.j, 2.+1.j])
    """
    x = sort(a)
    if compute_dtype(x.dtype).kind == "c":
        return x
    return x.astype(np.complex64 if x.dtype.char in "bhBH" else np.complex128)


def _as_sorter(sorter: ArrayLike, length: int) -> ndarray:
    indices = asarray(sorter)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise TypeError(
            "searchsorted: sorter must be a vector of integers, but it has shape "
            f"{indices.shape} and dtype {indices.dtype}."
        )
    if indices.size != length:
        raise ValueError(
            f"searchsorted: sorter.size must equal a.size, but they are {indices.size} "
            f"and {length}."
        )
    if any_in_batch((indices < 0) | (indices >= length)):
        raise ValueError(
            f"searchsorted: a sorter index is out of range for {length} elements. Pass "
            "the result of argsort(a)."
        )
    return indices


def _holds_long_integers(v: object) -> bool:
    if isinstance(v, list | tuple):
        return any(map(_holds_long_integers, v))
    return isinstance(v, int) and not -(2**63) <= v < 2**64


def _float_beside(number: Any, upwards: bool) -> float:
    """Round a Python number to a float, in the given direction."""
    if not isinstance(number, int):
        return float(number)
    nearest = float(min(max(number, -sys.float_info.max), sys.float_info.max))
    if nearest == number or (nearest > number) == upwards:
        return nearest
    return math.nextafter(nearest, math.inf if upwards else -math.inf)


def _search_for_long_integers(
    table: ndarray, v: Any, side: Literal["left", "right"], sorter: ArrayLike | None
) -> ndarray:
    """Search exactly for Python numbers, of which some do not fit in 64 bits.

    Rounding one up to the table's type keeps its left place, and down its right one.
    """
    numbers = np.array(v, object)
    upwards, dtype = side == "left", compute_dtype(table.dtype, "searchsorted")
    if dtype.kind in "fc":
        floats = [_float_beside(number, upwards) for number in numbers.flat]
        return searchsorted(table, np.reshape(floats, numbers.shape), side, sorter)

    limits = np.iinfo(np.uint8 if dtype.kind == "b" else dtype)
    with np.errstate(invalid="ignore"):  # NaN goes above.
        below, above = np.less(numbers, limits.min), ~np.less_equal(numbers, limits.max)
    inside = np.where(below | above, 0, numbers)
    whole = [(math.ceil if upwards else math.floor)(number) for number in inside.flat]
    values = np.array(whole, limits.dtype).reshape(numbers.shape)
    found = searchsorted(table, values, side, sorter)
    return _core.to_scalar(where(below, 0, where(above, table.size, found)))


@on_common_device
def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> ndarray:
    """Find where values would go in a sorted vector.

    On the CPU, computed operands are searched at the call. Otherwise the search fuses
    with whatever computes `v` and whatever reads the result.

    Args:
        a: A vector in the order of `sort`, unless there is a `sorter`.
        v: The values to place.
        side: Whether a value goes to the "left" or the "right" of those equal to it.
        sorter: The indices that sort `a`. They are evaluated and checked at the call.

    Examples:
        >>> cx.searchsorted([10, 20, 20, 30], [5, 20, 35])
        array([0, 1, 4])
    """
    if not isinstance(side, str):
        raise TypeError(f"searchsorted: side must be str, not {type(side).__name__}.")
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}.")
    table = asarray(a)
    try:
        values = asarray(v)
    except (OverflowError, TypeError):
        if not _holds_long_integers(v):
            raise
        return _search_for_long_integers(table, v, side, sorter)
    if table.ndim != 1:
        raise ValueError(
            f"searchsorted: a must be a vector, but it has shape {table.shape}."
        )
    order = None if sorter is None else _as_sorter(sorter, table.size)
    dtype = table.dtype
    if values.dtype != dtype or dtype not in MACHINE_DTYPES:
        dtype = np.promote_types(compute_dtype(dtype), compute_dtype(values.dtype))
        values = values.astype(dtype, copy=False)
    if order is None:
        places = _core.search_at_once(table, values, side == "right")
        if places is not None:
            return places
    return bisect(table, values, side, order)


def bisect(
    table: ndarray, values: ndarray, side: str, order: ndarray | None = None
) -> ndarray:
    """Record a search as steps that fuse. It compares in the dtype of `values`."""
    sought = sort_keys(values)

    def goes_after(position: ndarray) -> ndarray:
        element = pick(table, position if order is None else pick(order, position))
        found = sort_keys(element.astype(values.dtype, copy=False))
        return precedes(found, sought) if side == "left" else ~precedes(sought, found)

    # Each answer is between `first` and `first + length`, both included.
    first, length = _core.full(values.shape, 0, np.intp), table.size
    while length > 1:
        middle = first + length // 2
        first = where(goes_after(middle), middle, first)
        length -= length // 2
    if length:
        first = first + goes_after(first)
    return _core.to_scalar(first.astype(np.intp, "C", copy=False))
