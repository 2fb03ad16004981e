"""Symmetric windows that taper a signal. They come from `iota`, and so fuse."""

import math
from collections.abc import Callable
from typing import SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import on_common_device
from cxarray._core import asarray, iota, ndarray
from cxarray._signals import i0

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _window(
    length: SupportsFloat, shape: Callable[[ndarray, float], ndarray], caller: str
) -> ndarray:
    """Sample `shape(n, span)`, where `n` runs from `-span` to `span` in steps of 2."""
    span = float(length) - 1
    if not math.isfinite(span):
        raise ValueError(
            f"{caller}: the number of points must be finite, not {length}."
        )
    if span <= 0:
        return _core.full(int(span == 0), 1.0)
    return shape(2.0 * iota(math.ceil(span + 0.5)) - span, span)


def _cosines(length: SupportsFloat, weights: tuple[float, ...], caller: str) -> ndarray:
    def shape(n: ndarray, span: float) -> ndarray:
        total = asarray(weights[0])
        for harmonic, weight in enumerate(weights[1:], 1):
            total = total + weight * ufuncs.cos(harmonic * math.pi * n / span)
        return total

    return _window(length, shape, caller)


def bartlett(M: SupportsFloat) -> ndarray:
    """Give a triangle of `M` points, with zeros at its ends.

    Examples:
        >>> cx.bartlett(5)
        array([0. , 0.5, 1. , 0.5, 0. ])
    """
    return _window(M, lambda n, span: 1 - abs(n) / span, "bartlett")


def blackman(M: SupportsFloat) -> ndarray:
    """Give Blackman's window of `M` points, which has two cosine terms.

    Examples:
        >>> cx.blackman(5)[1:4]
        array([0.34, 1.  , 0.34])
    """
    return _cosines(M, (0.42, 0.5, 0.08), "blackman")


def hamming(M: SupportsFloat) -> ndarray:
    """Give Hamming's window of `M` points: a raised cosine that ends at 0.08.

    Examples:
        >>> cx.hamming(5)
        array([0.08, 0.54, 1.  , 0.54, 0.08])
    """
    return _cosines(M, (0.54, 0.46), "hamming")


def hanning(M: SupportsFloat) -> ndarray:
    """Give Hann's window of `M` points: a raised cosine that ends at zero.

    Examples:
        >>> cx.hanning(5)
        array([0. , 0.5, 1. , 0.5, 0. ])
    """
    return _cosines(M, (0.5, 0.5), "hanning")


@on_common_device
def kaiser(M: SupportsFloat, beta: ArrayLike) -> ndarray:
    """Give Kaiser's window of `M` points. It is flat for a `beta` of 0, and narrows.

    Examples:
        >>> cx.kaiser(5, 4).round(3)
        array([0.088, 0.633, 1.   , 0.633, 0.088])
    """
    strength = asarray(beta).astype(np.float64, casting="same_kind")
    if strength.ndim:
        raise ValueError(
            f"kaiser: beta must be a scalar, not of shape {strength.shape}."
        )

    def shape(n: ndarray, span: float) -> ndarray:
        height = ufuncs.sqrt((span - n) * (span + n)) / span
        return i0(strength * height) / i0(strength)

    return _window(M, shape, "kaiser")
