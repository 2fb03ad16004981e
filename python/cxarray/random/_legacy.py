"""`RandomState`, NumPy's older interface, whose methods are the module's functions."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray._conventions import on_common_device
from cxarray.random._discrete import Distributions
from cxarray.random._generator import missing, stream_of
from cxarray.random._request import Request, Size


class RandomState(Distributions):
    """A source of random arrays, with the methods of `numpy.random.RandomState`.

    It gives what `default_rng` gives for the same seed, which is not what NumPy does.

    Examples:
        >>> cx.random.RandomState(1).rand() == cx.random.default_rng(1).random()
        True
    """

    __module__ = "cxarray.random"
    _allows_reversed_bounds = True

    def __init__(self, seed: Any = None) -> None:
        self._stream = stream_of(seed)

    def __repr__(self) -> str:
        return f"RandomState({self._stream})"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise missing("cxarray.random.RandomState", name, np.random.RandomState)

    def seed(self, seed: Any = None) -> None:
        """Start afresh from a seed, as for `default_rng`.

        Examples:
            >>> cx.random.seed(3)
            >>> cx.random.rand() == cx.random.default_rng(3).random()
            True
        """
        self._stream._seed(seed)

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        """Give the state for `set_state`. It is a dict, whatever `legacy` is.

        Examples:
            >>> cx.random.get_state()["bit_generator"]
            'Threefry2x32'
        """
        return self._stream.state

    def set_state(self, state: dict[str, Any]) -> None:
        """Return to the point at which `get_state` was called.

        Examples:
            >>> state, first = cx.random.get_state(), cx.random.rand()
            >>> cx.random.set_state(state)
            >>> cx.random.rand() == first
            True
        """
        self._stream.state = state

    def rand(self, *shape: int) -> Any:
        """Draw from [0, 1), with the length of each axis as an argument.

        Examples:
            >>> cx.random.rand(2, 3).shape
            (2, 3)
        """
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        """Draw standard normals, with the length of each axis as an argument.

        Examples:
            >>> cx.random.randn(2, 3).shape
            (2, 3)
        """
        return self.standard_normal(shape or None)

    def random_sample(self, size: Size = None) -> Any:
        """Draw from [0, 1).

        Examples:
            >>> 0 <= cx.random.random_sample() < 1
            True
        """
        return self.random(size)

    @on_common_device
    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = int,
    ) -> Any:
        """Draw integers from `low` up to `high`, which is left out, or up to `low`.

        Examples:
            >>> cx.random.randint(5, 6, size=3)
            array([5, 5, 5])
        """
        request = Request("randint", size)
        values = self._integers(request, low, high, dtype, endpoint=False)
        return request.result(values, plain=dtype is int or dtype is bool)
