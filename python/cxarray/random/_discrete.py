"""The counts and rearrangements, which `Generator` and `RandomState` share."""

import builtins
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray._conventions import as_extent, normalize_axis, on_common_device
from cxarray._core import asarray, integer_scalar, ndarray, where
from cxarray._dtypes import as_dtype, kind_of
from cxarray._errstate import errstate
from cxarray._ufuncs import ceil, log1p, maximum
from cxarray.random import _choosing, _rejection
from cxarray.random._continuous import Continuous
from cxarray.random._integers import read_range, up_to
from cxarray.random._request import (
    NON_NEGATIVE,
    Request,
    Rule,
    Size,
    as_given,
    is_known,
    widened,
)
from cxarray.random._variates import EXPONENTIAL, WORD

_MOST_COUNT = 2**63 - 1
# Ten standard deviations above it, a count still fits an int64.
_MOST_MEAN = _MOST_COUNT - 10 * _MOST_COUNT**0.5

# NaN breaks each of these.
_MEAN = Rule("from 0 to 9.2e18", lambda x: (x < 0) | (x > _MOST_MEAN) | (x != x))
_CHANCE = Rule("from 0 to 1", lambda x: (x < 0) | (x > 1) | (x != x))
_SOME_CHANCE = Rule("above 0 and at most 1", lambda x: (x <= 0) | (x > 1) | (x != x))
_SUCCESSES = Rule("positive", lambda x: (x <= 0) | (x != x))


def _valid(request: Request, value: Any, name: str, rule: Rule) -> ndarray:
    """Read a parameter that the sampler will have to evaluate in any case."""
    given = as_given(value)
    parameter = request.real(given, name)
    request.require(widened(given), name, rule)
    return parameter


class Distributions(Continuous):
    """Adds the methods whose results are integers, or items of their arguments."""

    def _integers(
        self, request: Request, low: Any, high: Any, dtype: DTypeLike, endpoint: bool
    ) -> ndarray:
        dtype = as_dtype(dtype)
        first, distance = read_range(request, low, high, dtype, endpoint)
        values = up_to(self._draw(request), distance) + first
        return request.checked(values).astype(dtype)

    @on_common_device
    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Any:
        """Draw Poisson counts of mean `lam`, which is evaluated at the call.

        Examples:
            >>> cx.random.default_rng(0).poisson([0, 1e12]) > 0
            array([False,  True])
        """
        request = Request("poisson", size)
        lam = _valid(request, lam, "lam", _MEAN)
        return request.result(_rejection.poisson(self._draw(request), lam))

    @on_common_device
    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Any:
        """Count the successes in `n` trials, each with the chance `p`.

        Examples:
            >>> cx.random.default_rng(0).binomial(10, [0, 1])
            array([ 0, 10])
        """
        request = Request("binomial", size)
        given = as_given(n)
        if np.ndim(given) and kind_of(given.dtype) not in "biu":
            raise TypeError(f"binomial: n must be integers, not {given.dtype}.")
        request.include(given, "n")
        trials = asarray(given, np.int64)
        request.require(trials, "n", NON_NEGATIVE)
        p = _valid(request, p, "p", _CHANCE)
        return request.result(_rejection.binomial(self._draw(request), trials, p))

    @on_common_device
    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Any:
        """Count the failures before `n` successes, each with the chance `p`.

        Examples:
            >>> cx.random.default_rng(0).negative_binomial(5, 1.0, 3)
            array([0, 0, 0])
        """
        request = Request("negative_binomial", size)
        n = _valid(request, n, "n", _SUCCESSES)
        p = _valid(request, p, "p", _SOME_CHANCE)
        mean = _rejection.gamma(self._draw(request), n) * ((1 - p) / p)
        request.require(mean, "a gamma variate of mean n * (1 - p) / p", _MEAN)
        return request.result(_rejection.poisson(self._draw(request), mean))

    @on_common_device
    def geometric(self, p: ArrayLike, size: Size = None) -> Any:
        """Count the trials up to the first success, each with the chance `p`.

        Examples:
            >>> cx.random.default_rng(0).geometric(1.0, 3)
            array([1, 1, 1])
        """
        request = Request("geometric", size)
        given = as_given(p)
        p = request.real(given, "p")
        request.refuse(
            _SOME_CHANCE.is_broken(given),
            f"p must be {_SOME_CHANCE.wording}",
            known=is_known(given),
        )
        with errstate(all="ignore"):
            trials = maximum(ceil(self._next(request, EXPONENTIAL) / -log1p(-p)), 1)
            counts = where(trials < 2.0**63, trials.astype(np.int64), _MOST_COUNT)
        return request.result(request.checked(counts))

    def bytes(self, length: int) -> builtins.bytes:
        """Give random bytes, which are not fit for cryptography.

        Examples:
            >>> len(cx.random.default_rng(0).bytes(5))
            5
        """
        length = as_extent(length, "bytes")
        return self._stream._reserve(((length + 7) // 8,)).next(WORD).tobytes()[:length]

    @on_common_device
    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """Sample the items of an array.

        Args:
            a: The items, or an integer for `arange(a)`. Strings and objects give NumPy
                arrays.
            size: The shape that replaces `axis`.
            replace: Whether an item may be taken more than once.
            p: The probability of each item. The default is the same for all.
            axis: The axis along which the items lie.
            shuffle: Ignored, since the sample is always in random order.

        Examples:
            >>> cx.random.default_rng(0).choice([10, 20, 30], 2, p=[0, 1, 0])
            array([20, 20])
        """
        return _choosing.choice(self._stream, a, size, replace, p, axis)

    @on_common_device
    def permutation(self, x: ArrayLike, axis: int = 0) -> Any:
        """Give a copy of `x`, or `arange(x)`, in random order along an axis.

        Examples:
            >>> cx.sort(cx.random.default_rng(0).permutation(4))
            array([0, 1, 2, 3])
        """
        if isinstance(x, int | np.integer | integer_scalar):
            count = max(operator.index(x), 0)
            return _choosing.random_order(self._stream._reserve((count,)))
        items = _choosing.as_population(x)
        axis = normalize_axis(axis, items.ndim, "permutation")
        order = _choosing.random_order(self._stream._reserve((items.shape[axis],)))
        return _choosing.taken(items, order, axis)

    @on_common_device
    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put an array or a list in random order along an axis, in place.

        Examples:
            >>> x = cx.arange(4)
            >>> cx.random.default_rng(0).shuffle(x)
            >>> cx.sort(x)
            array([0, 1, 2, 3])
        """
        _choosing.shuffle(self._stream, x, axis)
