"""Gamma, Poisson and binomial variates, which try again until they are accepted.

The methods are Marsaglia and Tsang's (2000) for gamma, and for the counts Hörmann's
transformed rejection (1993) or, for a small mean, inversion.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cxarray import _core
from cxarray._core import asarray, ndarray, where
from cxarray._errstate import errstate
from cxarray._positions import true_positions
from cxarray._scans import cumprod, cumsum
from cxarray._sorting import pick, searchsorted
from cxarray._ufuncs import (
    exp,
    expm1,
    floor,
    log,
    log1p,
    maximum,
    minimum,
    modf,
    sqrt,
)
from cxarray.random._draw import SMALL_DRAW, Draw
from cxarray.random._request import anywhere
from cxarray.random._variates import EXPONENTIAL, NORMAL, OPEN_UNIFORM

# Takes a draw and parameters, and gives candidates and which of them are rejected.
_Attempt: TypeAlias = Callable[..., tuple[ndarray, ndarray]]

_COST_IN_WORDS = 12
# Below this mean, a count is under `_TERMS` with a probability above 1 - 2**-53.
_SMALL_MEAN = 10.0
_TERMS = 48
# For such a mean, P(count >= k) is at most so many times P(count == k).
_MOST_TAIL_RATIO = 2.0**20
# Hörmann's hat dips up to 0.6% below the Poisson distribution. This lifts it clear.
_POISSON_MARGIN = 1.01

_STIRLING_SERIES = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_FROM = 16
_ARCTANH_SERIES = (1 / 9, 1 / 7, 1 / 5, 1 / 3)
_ARCTANH_BELOW = 0.01


def _until_accepted(draw: Draw, attempt: _Attempt, *parameters: ndarray) -> ndarray:
    """Give each element its first accepted candidate. It waits once for each round."""
    values, rejected = attempt(draw, *parameters)
    if draw.size <= SMALL_DRAW:
        while anywhere(rejected):
            again, rejected_again = attempt(draw, *parameters)
            values, rejected = where(rejected, again, values), rejected & rejected_again
            _core.eval(values, rejected)
        return values
    _core.eval(values, rejected)
    places = true_positions(rejected)
    if places.size:
        rest, narrowed = draw.subset(places, *parameters)
        values = values.reshape(-1)
        again = _until_accepted(rest, attempt, *narrowed)
        _core.scatter(values, [places], [0], again, "random", checked=False)
    return values.reshape(draw.shape)


def _sample(
    draw: Draw, sample: Callable[..., ndarray], *parameters: ndarray
) -> ndarray:
    # Rejected candidates and unused branches may be out of any function's domain.
    with errstate(all="ignore"):
        return draw.fill(sample, _COST_IN_WORDS, *parameters)


def _gamma_attempt(draw: Draw, shape: ndarray) -> tuple[ndarray, ndarray]:
    """A NaN compares false, so it is accepted and cannot loop for ever."""
    normal, centre = draw.next(NORMAL), shape - 1 / 3
    step = normal / (3 * sqrt(centre))
    growth = step * (3 + step * (3 + step))
    log_ratio = 0.5 * normal * normal + centre * (3 * log1p(step) - growth)
    rejected = (step <= -1) | (-draw.next(EXPONENTIAL) > log_ratio)
    return centre * (1 + step) ** 3, rejected


def gamma_factors(draw: Draw, shape: ndarray) -> tuple[ndarray, ndarray]:
    """Give `x` and `y` such that `x * exp(y)`, which may underflow, is a gamma."""
    is_small = shape < 1
    exponent = -draw.next(EXPONENTIAL) / where(is_small & (shape > 0), shape, np.inf)
    factor = _sample(
        draw,
        lambda piece, raised: _until_accepted(piece, _gamma_attempt, raised),
        shape + is_small,
    )
    return where(shape == 0, 0.0, factor), exponent


def gamma(draw: Draw, shape: ndarray) -> ndarray:
    """Draw from the gamma distribution of unit scale."""
    factor, exponent = gamma_factors(draw, shape)
    result: ndarray = factor * exp(exponent)
    return result


def _polynomial(coefficients: tuple[float, ...], x: ndarray) -> Any:
    total: Any = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@functools.cache
def _stirling_errors() -> np.ndarray[Any, Any]:
    """List `log(gamma(x))` less Stirling's formula, from x = 1 on."""
    return np.array(
        [
            math.lgamma(x) - (x - 0.5) * math.log(x) + x - 0.5 * math.log(math.tau)
            for x in range(1, _STIRLING_FROM + 1)
        ]
    )


def log_poisson(count: ndarray, mean: ndarray, excess: Any) -> ndarray:
    """Give the log of a Poisson probability. `excess` is `count - mean`, unrounded.

    The usual `count * log(mean) - mean - log(count!)` cancels to nothing for a large
    mean. Here the large terms are gathered in a deviance, which has a series.
    """
    x, distance = count + 1.0, excess + 1
    ratio = distance / (x + mean)
    square = ratio * ratio
    deviance = where(
        abs(ratio) < _ARCTANH_BELOW,
        ratio * (distance + 2 * x * square * _polynomial(_ARCTANH_SERIES, square)),
        x * log(x / mean) - distance,
    )
    inverse = 1 / x
    error = where(
        count < _STIRLING_FROM,
        pick(asarray(_stirling_errors()), count & (_STIRLING_FROM - 1)),
        inverse * _polynomial(_STIRLING_SERIES, inverse * inverse),
    )
    result: ndarray = log(sqrt(x / math.tau) / mean) - deviance - error
    return result


def _propose(
    uniform: ndarray, mean: ndarray, a: ndarray, b: ndarray, shift: float
) -> tuple[ndarray, ndarray, ndarray]:
    """Give a count, its excess over the mean, and the reciprocal of its density.

    The count is summed as integers, so that it has all its digits beyond 2**53.
    """
    centred = uniform - 0.5
    margin = minimum(uniform, 1 - uniform)
    fraction, whole = modf(mean)
    offset = floor((2 * a / margin + b) * centred + (fraction + shift))
    # A far candidate may wrap round to a negative count, which is rejected too.
    limited = minimum(maximum(offset, -(2.0**62)), 2.0**62)
    count = whole.astype(np.int64) + limited.astype(np.int64)
    return count, limited - fraction, a / (margin * margin) + b


def poisson_candidate(uniform: ndarray, mean: ndarray) -> tuple[ndarray, ndarray]:
    """Give a count, and the log of the probability with which to accept it."""
    b = 0.931 + 2.53 * sqrt(mean)
    count, excess, slope = _propose(uniform, mean, 0.02483 * b - 0.059, b, 0.43)
    area = _POISSON_MARGIN * (1.1239 + 1.1328 / (b - 3.4))
    log_ratio = log_poisson(count, mean, excess) + log(slope / area)
    return count, where(count < 0, -np.inf, log_ratio)


def binomial_candidate(
    uniform: ndarray, trials: ndarray, chance: ndarray
) -> tuple[ndarray, ndarray]:
    """Do as `poisson_candidate` does, for a chance of at most a half."""
    total = trials.astype(np.float64)
    mean = total * chance
    b = 1.15 + 2.53 * sqrt(mean * (1 - chance))
    a = 0.0248 * b - 0.0873 + 0.01 * chance
    count, excess, slope = _propose(uniform, mean, a, b, 0.5)
    area = (2.83 + 5.1 / b) / math.sqrt(math.tau)
    # Two Poisson counts, given their sum, are binomial.
    log_ratio = (
        log_poisson(count, mean, excess)
        + log_poisson(trials - count, total - mean, -excess)
        - log_poisson(trials, total, 0.0)
        + log(slope / area)
    )
    return count, where((count < 0) | (count > trials), -np.inf, log_ratio)


def _invert(
    uniform: ndarray, log_first: ndarray, ratio: Callable[[Any], ndarray]
) -> ndarray:
    """Count the upper tails that exceed a uniform.

    `log_first` is the log of P(0), and `ratio(k)` is P(k) / P(k - 1).
    """
    if log_first.ndim == 0:
        terms = exp(log_first) * cumprod(ratio(_core.iota(_TERMS) + 1.0))
        tails = abs(cumsum(terms[::-1]))
        if uniform.size * _TERMS <= SMALL_DRAW:
            return (uniform[..., None] < tails).sum(-1)
        # Non-negative floats sort as their bits do.
        below = searchsorted(tails.view(np.int64), uniform.view(np.int64), "right")
        return _TERMS - below
    term, tail = exp(log_first), -expm1(log_first)
    count = _core.full((), 0, np.int8)
    for k in range(1, _TERMS + 1):
        term = term * ratio(k)
        # The bound keeps the rounding left in `tail` from passing for a probability.
        count = count + (uniform < minimum(tail, _MOST_TAIL_RATIO * term))
        tail = tail - term
    return count.astype(np.int64)


def _count(
    draw: Draw,
    is_small: ndarray,
    invert: Callable[[ndarray], ndarray],
    candidate: _Attempt,
    *parameters: ndarray,
) -> ndarray:
    """Invert where the mean is small, and reject elsewhere."""

    def attempt(
        draw: Draw, is_small: ndarray, *parameters: ndarray
    ) -> tuple[ndarray, ndarray]:
        count, log_ratio = candidate(draw.next(OPEN_UNIFORM), *parameters)
        return count, (-draw.next(EXPONENTIAL) > log_ratio) & ~is_small

    uniform = draw.next(OPEN_UNIFORM)
    if not anywhere(~is_small):
        return invert(uniform)
    large = _until_accepted(draw, attempt, is_small, *parameters)
    return where(is_small, invert(uniform), large) if anywhere(is_small) else large


def _poisson(draw: Draw, mean: ndarray) -> ndarray:
    def invert(uniform: ndarray) -> ndarray:
        return _invert(uniform, -mean, lambda k: mean * (1 / k))

    return _count(draw, mean < _SMALL_MEAN, invert, poisson_candidate, mean)


def poisson(draw: Draw, mean: ndarray) -> ndarray:
    """Draw Poisson counts. The mean must be valid."""
    return _sample(draw, _poisson, mean)


def _binomial(draw: Draw, trials: ndarray, chance: ndarray) -> ndarray:
    rarer = minimum(chance, 1 - chance)
    total, odds = trials.astype(np.float64), rarer / (1 - rarer)

    def invert(uniform: ndarray) -> ndarray:
        log_first = total * log1p(-rarer)
        return _invert(uniform, log_first, lambda k: (total - (k - 1)) * (odds / k))

    is_small = total * rarer < _SMALL_MEAN
    count = _count(draw, is_small, invert, binomial_candidate, trials, rarer)
    return where(chance > 0.5, trials - count, count)


def binomial(draw: Draw, trials: ndarray, chance: ndarray) -> ndarray:
    """Draw binomial counts. The parameters must be valid."""
    return _sample(draw, _binomial, trials, chance)
