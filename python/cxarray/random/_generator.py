"""`Generator` and `default_rng`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray._conventions import Out, deliver, normalize_axis, on_common_device
from cxarray._selection import take_along_axis
from cxarray.random._choosing import as_population, random_order, taken
from cxarray.random._discrete import Distributions
from cxarray.random._request import Request, Size
from cxarray.random._stream import Stream


def missing(owner: str, name: str, in_numpy: object) -> AttributeError:
    """Make the error for a name that is absent, with the way out if NumPy has it."""
    message = f"{owner} has no attribute {name!r}"
    if not name.startswith("_") and hasattr(in_numpy, name):
        message += ". Use numpy.random for it, and convert results with cx.asarray."
    return AttributeError(message)


class Generator(Distributions):
    """A source of random arrays, with the methods of `numpy.random.Generator`.

    The values differ from NumPy's for the same seed. Threads may share a generator, and
    it can be pickled or copied with `copy.deepcopy`.

    Args:
        bit_generator: Another generator's `bit_generator`, to share its stream, or a
            seed as for `default_rng`.

    Examples:
        >>> rng = cx.random.Generator(7)
        >>> state = rng.bit_generator.state
        >>> first = rng.random()
        >>> rng.bit_generator.state = state
        >>> rng.random() == first
        True
    """

    __module__ = "cxarray.random"

    def __init__(self, bit_generator: Any) -> None:
        self._stream = stream_of(bit_generator)

    def __repr__(self) -> str:
        return f"Generator({self._stream})"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise missing("cxarray.random.Generator", name, np.random.Generator)

    @property
    def bit_generator(self) -> Stream:
        """The stream, which has NumPy's `state`, `seed_seq` and `spawn`."""
        return self._stream

    def spawn(self, n_children: int) -> list["Generator"]:
        """Make generators that are independent of this one and of each other.

        Examples:
            >>> left, right = cx.random.default_rng(0).spawn(2)
            >>> left.random() != right.random()
            True
        """
        return [type(self)(stream) for stream in self._stream.spawn(n_children)]

    @on_common_device
    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Any:
        """Draw integers from `low` up to `high`, or from 0 up to `low`.

        Args:
            low: The least value, or with no `high` the upper bound.
            high: The upper bound.
            size: The result's shape. The default is that of the bounds.
            dtype: An integer dtype or bool, which must hold every possible value.
            endpoint: Whether the upper bound is itself a possible value.

        Examples:
            >>> cx.unique(cx.random.default_rng(0).integers(1, 7, 100))
            array([1, 2, 3, 4, 5, 6])
        """
        request = Request("integers", size)
        values = self._integers(request, low, high, dtype, endpoint)
        return request.result(values, plain=dtype is int or dtype is bool)

    @on_common_device
    def permuted(
        self, x: ArrayLike, *, axis: int | None = None, out: Out = None
    ) -> Any:
        """Permute each line along an axis separately, or else all the elements.

        Examples:
            >>> rows = cx.random.default_rng(0).permuted([[1, 2], [3, 4]], axis=1)
            >>> rows.sum(axis=1)
            array([3, 7])
        """
        items = as_population(x)
        if axis is None:
            order = random_order(self._stream._reserve((items.size,)))
            result = taken(items.reshape(-1), order, 0).reshape(items.shape)
        else:
            axis = normalize_axis(axis, items.ndim, "permuted")
            order = random_order(self._stream._reserve(items.shape), axis)
            if isinstance(items, np.ndarray):
                result = np.take_along_axis(items, np.array(order), axis)
            else:
                result = take_along_axis(items, order, axis)
        if out is None:
            return result
        both_numpys = isinstance(result, np.ndarray) and isinstance(out, np.ndarray)
        if both_numpys and out.shape == result.shape:
            np.copyto(np.asarray(out), result, "safe")
            return out
        return deliver(result, out, "permuted", "safe")


def stream_of(seed: Any) -> Stream:
    """Give the stream that `seed` is or has, or else a new one."""
    if isinstance(seed, Distributions):
        return seed._stream
    return seed if isinstance(seed, Stream) else Stream()._seed(seed)


def default_rng(seed: Any = None) -> Generator:
    """Make a generator.

    Args:
        seed: A non-negative integer of any length, a sequence of them, a
            `numpy.random.SeedSequence`, or None for entropy from the system. A
            `Generator` is returned as it is, and a seed is drawn from one of NumPy's.

    Examples:
        >>> rng = cx.random.default_rng(42)
        >>> round(float(rng.normal(size=10_000).std()), 1)
        1.0
    """
    return seed if isinstance(seed, Generator) else Generator(seed)
