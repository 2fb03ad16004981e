"""The distributions without parameters, as functions of 64-bit words.

Changing any of these changes what every seed gives.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cxarray._core import apply_row, ndarray
from cxarray._ufuncs import cos, log, maximum, sqrt

_FRACTION_BITS = 52
_SINGLE_DIGITS = 24


class Variate(NamedTuple):
    """A function that makes one random number from so many words."""

    make: Callable[..., ndarray]
    words: int


def _fraction(numerator: ndarray) -> ndarray:
    """Divide by 2**53 through the exponent. On the GPU a product would round."""
    step = (_FRACTION_BITS + 1) << _FRACTION_BITS
    bits = numerator.astype(np.int64).astype(np.float64).view(np.int64)
    # The maximum keeps a zero at zero.
    return apply_row("copy", (maximum(bits, step) - step).view(np.float64))


def _uniform(word: ndarray) -> ndarray:
    return _fraction(word >> 11)


def _open_uniform(word: ndarray) -> ndarray:
    """Give an odd multiple of 2**-53: never 0 or 1, and symmetric about a half."""
    return _fraction((word >> 11) | 1)


def _exponential(word: ndarray) -> ndarray:
    result: ndarray = -log(_open_uniform(word))
    return result


def _normal(radial: ndarray, angular: ndarray) -> ndarray:
    """Give one half of Box and Muller's pair. Interleaving both would not fuse."""
    result: ndarray = sqrt(2 * _exponential(radial)) * cos(math.pi * _uniform(angular))
    return result


def _complex_normal(radial: ndarray, angular: ndarray) -> ndarray:
    return _polar(_exponential(radial), _uniform(angular))


def _polar(power: ndarray, turns: ndarray) -> ndarray:
    radius, phase = sqrt(power), apply_row("cis", math.tau * turns)
    return apply_row("make_complex", radius * phase.real, radius * phase.imag)


def _uniform_single(word: ndarray) -> ndarray:
    numerator = (word >> (64 - _SINGLE_DIGITS)).astype(np.int32)
    return numerator.astype(np.float32) * 2.0**-_SINGLE_DIGITS


def _exponential_single(word: ndarray) -> ndarray:
    """Take the 40 bits that `_uniform_single` leaves, which reach far into the tail."""
    bits = 64 - _SINGLE_DIGITS
    numerator = ((word & (2**bits - 1)) | 1).astype(np.int64).astype(np.float32)
    result: ndarray = 0 - log(numerator * 2.0**-bits)  # Negation could give -0.0.
    return result


def _normal_single(word: ndarray) -> ndarray:
    radius = sqrt(2 * _exponential_single(word))
    result: ndarray = radius * cos(math.pi * _uniform_single(word))
    return result


def _complex_normal_single(word: ndarray) -> ndarray:
    return _polar(_exponential_single(word), _uniform_single(word))


WORD = Variate(lambda word: word, 1)
UNIFORM = Variate(_uniform, 1)
OPEN_UNIFORM = Variate(_open_uniform, 1)
EXPONENTIAL = Variate(_exponential, 1)
NORMAL = Variate(_normal, 2)

# By the name of the dtype.
UNIFORMS = {"float64": UNIFORM, "float32": Variate(_uniform_single, 1)}
EXPONENTIALS = {"float64": EXPONENTIAL, "float32": Variate(_exponential_single, 1)}
COMPLEX_NORMALS = {
    "complex128": Variate(_complex_normal, 2),
    "complex64": Variate(_complex_normal_single, 1),
}
NORMALS = {"float64": NORMAL, "float32": Variate(_normal_single, 1)} | COMPLEX_NORMALS
