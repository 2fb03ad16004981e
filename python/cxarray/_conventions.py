"""NumPy's conventions for axes, shapes, `out` and warnings, shared by the chapters."""

import functools
import itertools
import operator
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from types import FrameType
from typing import Any, SupportsIndex, TypeAlias, TypeVar, cast

import numpy as np

from cxarray import _core
from cxarray._core import ndarray
from cxarray._core import normalize_axes as normalize_axes
from cxarray._core import normalize_axis as normalize_axis

Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
Out: TypeAlias = ndarray | np.ndarray[Any, Any] | None

MOST_AXES = 64
_MANY = 2**16
_OBJECT_BYTES = 256  # About what a view or a small Python object takes.


class _Missing:
    """The default of a parameter for which None has a meaning."""

    def __repr__(self) -> str:
        return "<no value>"


MISSING: Any = _Missing()


class _Mapping(threading.local):
    is_on = False


# Whether this thread is inside a function that `vmap` has called.
mapping = _Mapping()

_Function = TypeVar("_Function", bound=Callable[..., Any])


def on_common_device(function: _Function) -> _Function:
    """Run every step on the device that the arguments, or a `device` keyword, name.

    A function needs this if some step starts from only a part of its arrays, or none.
    """

    name = function.__name__

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        return _core.call_on_common_device(function, args, keywords, name)

    return cast("_Function", call)


def is_weak(x: object) -> bool:
    """Tell whether `x` is a Python number, which adopts its partner's precision."""
    return type(x) in (int, float, complex)


def as_constant(x: ndarray) -> ndarray:
    """Hide an array from derivatives, for a use that has none. It may give `x`."""
    if not _core.is_traced(x):
        return x
    from cxarray._transforms import stop_gradient

    constant: ndarray = stop_gradient(x)
    return constant


def any_in_batch(mask: ndarray) -> bool:
    """Tell whether an element is true, under `vmap` anywhere in the batch. It waits."""
    return bool(_core.whole_batch(mask).any())


def _too_deep() -> ValueError:
    return ValueError(
        f"A list is nested more than {MOST_AXES} deep, or contains itself."
    )


def acyclic(value: Any) -> Any:
    """Pass a value on to NumPy, unless it is a list that NumPy would never leave."""
    first = value
    for _ in range(MOST_AXES + 1):  # The first leaf bounds NumPy's depth.
        if not (isinstance(first, (list, tuple)) and first):
            return value
        first = first[0]
    raise _too_deep()


def holds_arrays(value: object, depth: int = 0) -> bool:
    """Tell whether a value is a cxarray array, or a list or tuple with one inside."""
    if isinstance(value, (list, tuple)):
        if depth > MOST_AXES:
            raise _too_deep()
        return any(map(holds_arrays, value, itertools.repeat(depth + 1)))
    return isinstance(value, ndarray)


def as_integers(value: Any) -> tuple[int, ...]:
    """Read an integer or a sequence of them, such as a shape."""
    if type(value) is int:
        return (value,)
    if isinstance(value, (tuple, list, Iterable)) and getattr(value, "ndim", 1) != 0:
        integers = tuple(map(operator.index, itertools.islice(value, MOST_AXES + 1)))
        if len(integers) > MOST_AXES:
            raise ValueError(
                f"An array has at most {MOST_AXES} dimensions, but more than that many "
                "lengths or axes were given."
            )
        return integers
    return (operator.index(value),)


def as_extent(value: SupportsIndex, caller: str) -> int:
    """Read the length of an axis."""
    extent = operator.index(value)
    if extent < 0:
        raise ValueError(
            f"{caller}: negative dimensions are not allowed, got {extent}."
        )
    return extent


def as_text(value: object, caller: str, name: str) -> str:
    """Read a parameter that must be a string."""
    if not isinstance(value, str):
        raise TypeError(f"{caller}: {name} must be a str, not {type(value).__name__}.")
    return value


def require_room(count: int, caller: str, itemsize: int = _OBJECT_BYTES) -> None:
    """Refuse a loop whose results could never fit, before it fills the memory."""
    if count < _MANY:
        return
    try:
        _core.empty((count, itemsize), np.uint8)  # Its pages are never touched.
    except (MemoryError, ValueError):
        raise MemoryError(
            f"{caller}: unable to allocate {count} items. Ask for fewer."
        ) from None


def along(vector: ndarray, axis: int, ndim: int) -> ndarray:
    """View a vector with `ndim` axes, of which all but `axis` have length 1."""
    shape = [1] * ndim
    shape[axis] = vector.size
    return vector.reshape(shape)


def out_dtype(out: object, caller: str) -> np.dtype[Any]:
    """Give the dtype of an `out` argument, which must be an array."""
    if not isinstance(out, (ndarray, np.ndarray)):
        raise TypeError(f"{caller}: out must be an array, not {type(out).__name__}.")
    return out.dtype


def deliver(result: ndarray, out: Out, caller: str, casting: str = "unsafe") -> ndarray:
    """Return a result through `out`, or else as a scalar if it has no axes."""
    if out is None:
        return _core.to_scalar(result)
    out_dtype(out, caller)
    if out.shape != result.shape:
        raise ValueError(
            f"{caller}: the result has shape {result.shape}, but out has shape "
            f"{out.shape}. They must be the same."
        )
    stored: ndarray = _core.store(out, result, casting=casting, caller=caller)
    return stored


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__package__")).partition(".")[0] == __package__


def warn(message: str) -> None:
    """Issue a RuntimeWarning from the nearest line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and _is_ours(frame):
        frame = frame.f_back
        level += 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)
