"""Random indices, and the rearranging of sequences by them."""

import math
import operator
from collections.abc import MutableSequence
from typing import Any

import numpy as np

from cxarray import _core
from cxarray._conventions import normalize_axis
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import compute_dtype, kind_of
from cxarray._errstate import errstate
from cxarray._scans import cumsum
from cxarray._selection import take
from cxarray._sorting import pick, searchsorted
from cxarray._ufuncs import ldexp, log
from cxarray.random._draw import SMALL_DRAW, Draw
from cxarray.random._integers import up_to
from cxarray.random._request import Request, Size, anywhere, as_given, is_known, widened
from cxarray.random._stream import Stream
from cxarray.random._variates import EXPONENTIAL, WORD

# A sample without replacement sorts the population, unless that is so many times
# larger.
_SPARSE = 16
# Probabilities are summed as integers, in units of 2**-62: exactly, on every device.
_WEIGHT_BITS = 62


def as_population(x: Any) -> Any:
    """Convert to a cxarray array, or to NumPy's for strings and objects."""
    given = as_given(x)
    if isinstance(given, np.ndarray) and _core.describe_dtype(given.dtype) is None:
        return given
    return asarray(given)


def taken(population: Any, indices: ndarray, axis: int) -> Any:
    """Take from an array of either library."""
    if isinstance(population, np.ndarray):
        return population.take(np.array(indices), axis)
    return take(population, indices, axis)


def random_order(draw: Draw, axis: int = 0) -> ndarray:
    """Give a permutation of each line along an axis, by sorting random words."""
    return _core.argsort(draw.next(WORD), axis)


def shuffle(stream: Stream, x: Any, axis: int) -> None:
    """Permute an array or a mutable sequence in place."""
    if isinstance(x, ndarray | np.ndarray):
        if x.ndim == 0:
            raise TypeError("shuffle: x must have an axis, but it is 0-d.")
        axis = normalize_axis(axis, x.ndim, "shuffle")
        if not x.flags.writeable:
            raise ValueError("shuffle: x is read-only. Use permutation, which copies.")
        x[...] = taken(x, random_order(stream._reserve((x.shape[axis],))), axis)
        return
    if not isinstance(x, MutableSequence):
        raise TypeError(
            f"shuffle: x must be an array or a list, not {type(x).__name__}."
        )
    if axis != 0:
        raise NotImplementedError("shuffle: only an array has an axis other than 0.")
    items = list(x)
    for i, source in enumerate(random_order(stream._reserve((len(items),))).tolist()):
        x[i] = items[source]


def _distinct(draw: Draw, count: int) -> ndarray:
    """Draw again for each repeated index. No index is favoured, so it is uniform."""
    indices = up_to(draw, count - 1)
    while draw.size > 1:
        order = _core.argsort(indices, 0)
        ordered = pick(indices, order)
        follows_its_equal = ordered[1:] == ordered[:-1]
        if not anywhere(follows_its_equal):
            break
        repeats = _core.full(draw.shape, False)
        _core.scatter(
            repeats, [order[1:]], [0], follows_its_equal, "choice", None, False
        )
        indices = where(repeats, up_to(draw, count - 1), indices)
    return indices.astype(np.int64)


def _probabilities(request: Request, p: Any, count: int, least_nonzero: int) -> ndarray:
    given = as_given(p)
    if getattr(given, "shape", ()) != (count,):
        raise ValueError(
            f"choice: p must have shape ({count},), a probability for each item, not "
            f"{getattr(given, 'shape', ())}."
        )
    if kind_of(given.dtype) not in "biuf":
        raise TypeError(f"choice: p must be real, not {given.dtype}.")
    is_single = compute_dtype(given.dtype) == np.float32
    epsilon = np.finfo(np.float32 if is_single else np.float64).eps
    if given.dtype == np.float16:
        epsilon = np.finfo(np.float16).eps
    known, wide = is_known(given), widened(given)
    for broken, complaint in (
        (~(wide >= 0), "p must not be negative or NaN"),
        (abs(wide.sum() - 1) > math.sqrt(epsilon), "p must sum to 1"),
        ((wide > 0).sum() < least_nonzero, "p has fewer non-zero entries than size"),
    ):
        request.refuse(broken, complaint, known=known)
    return asarray(wide)


def _indices(
    stream: Stream, request: Request, count: int, replace: bool, p: Any
) -> ndarray:
    shape, size = request.shape, math.prod(request.shape)
    if count <= 0 < size:
        raise ValueError(f"choice: cannot take {size} from a population of {count}.")
    if count > 2**63:
        raise OverflowError(f"choice: the indices below {count} do not fit an int64.")
    if not replace and size > max(count, 0):
        raise ValueError(
            f"choice: cannot take {size} from a population of {count} with "
            "replace=False."
        )
    if p is not None:
        p = _probabilities(request, p, count, 0 if replace else size)
    if size == 0:
        return _core.empty(shape, np.int64)
    if replace and p is None:
        return up_to(stream._reserve(shape), count - 1).astype(np.int64)
    if replace:
        totals = cumsum(ldexp(p, _WEIGHT_BITS).astype(np.uint64))
        points = up_to(stream._reserve(shape), totals[-1] - 1)
        return request.checked(searchsorted(totals[:-1], points, "right"))
    if p is not None:
        # The order of exponential arrivals at these rates is that of successive draws.
        with errstate(all="ignore"):
            times = log(stream._reserve((count,)).next(EXPONENTIAL)) - log(p)
        order = _core.argsort(times, 0)
    elif count > max(_SPARSE * size, SMALL_DRAW):
        order = _distinct(stream._reserve((size,)), count)
    else:
        order = random_order(stream._reserve((count,)))
    return request.checked(order[:size].reshape(shape).copy())


def choice(stream: Stream, a: Any, size: Size, replace: bool, p: Any, axis: int) -> Any:
    """Sample from an array along an axis, or from `arange(a)`."""
    request = Request("choice", size)
    population: Any = a if type(a) is int else as_population(a)
    if getattr(population, "ndim", 0) == 0:
        try:
            count = operator.index(population)
        except TypeError:
            raise ValueError(
                f"choice: a must be a sequence or an integer, not {a!r}."
            ) from None
        indices = _indices(stream, request, count, replace, p)
        return request.result(indices, plain=not isinstance(p, ndarray))
    axis = normalize_axis(axis, population.ndim, "choice")
    indices = _indices(stream, request, population.shape[axis], replace, p)
    if size is None or request.shape or population.ndim > 1:
        return taken(population, indices, axis)
    return taken(population, indices.reshape(1), axis).reshape(())
