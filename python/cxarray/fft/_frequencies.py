"""The frequencies of a spectrum's terms, and the order of those terms."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._assembly import roll
from cxarray._conventions import (
    Integers,
    as_extent,
    as_integers,
    normalize_axis,
    on_common_device,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import as_dtype, kind_of


def _window(n: Any, caller: str) -> int:
    if not isinstance(n, int | np.integer) and not (
        isinstance(n, ndarray) and n.ndim == 0 and n.dtype.kind in "iu"
    ):
        raise ValueError(f"{caller}: n should be an integer, not {n!r}.")
    return as_extent(n, caller)


def _frequencies(
    cycles: ndarray, n: int, d: Any, dtype: DTypeLike | None, caller: str
) -> ndarray:
    with np.errstate(all="ignore"):
        spacing = 1.0 / (n * d)
    result: ndarray = cycles * spacing
    if dtype is None:
        return result
    if kind_of(dtype) != "f":
        raise ValueError(
            f"{caller}: dtype must be real and floating, not {as_dtype(dtype)}."
        )
    return result.astype(dtype, copy=False)


@on_common_device
def fftfreq(
    n: int, d: Any = 1.0, device: str | None = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """Give the frequency of each term of an `fft`, in cycles per unit of `d`.

    Args:
        n: The length of the transform.
        d: The spacing of the samples.
        device: Where operations on the result run.
        dtype: A real floating dtype. The default is float64.

    Examples:
        >>> cx.fft.fftfreq(4, 0.5).tolist()
        [0.0, 0.5, -1.0, -0.5]
    """
    count = _window(n, "fftfreq")
    index = _core.iota(count, device=device)
    cycles = index - count * (index > (count - 1) // 2)
    return _frequencies(cycles, n, d, dtype, "fftfreq")


@on_common_device
def rfftfreq(
    n: int, d: Any = 1.0, device: str | None = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """Give the frequency of each term of an `rfft`. See `fftfreq`.

    Examples:
        >>> cx.fft.rfftfreq(4, 0.5).tolist()
        [0.0, 0.5, 1.0]
    """
    cycles = _core.iota(_window(n, "rfftfreq") // 2 + 1, device=device)
    return _frequencies(cycles, n, d, dtype, "rfftfreq")


def _shift(x: ndarray, axes: Integers | None, sign: int, caller: str) -> ndarray:
    given = range(x.ndim) if axes is None else as_integers(axes)
    chosen = [normalize_axis(axis, x.ndim, caller) for axis in given]
    return roll(x, [sign * (x.shape[axis] // 2) for axis in chosen], chosen)


def fftshift(x: ArrayLike, axes: Integers | None = None) -> ndarray:
    """Move the term of frequency zero to the middle of each axis, or of `axes`.

    The shift is an index map, so it fuses into whatever reads the result.

    Examples:
        >>> cx.fft.fftshift([0, 1, 2, -2, -1]).tolist()
        [-2, -1, 0, 1, 2]
    """
    return _shift(asarray(x), axes, 1, "fftshift")


def ifftshift(x: ArrayLike, axes: Integers | None = None) -> ndarray:
    """Invert `fftshift`, from which it differs along axes of odd length.

    Examples:
        >>> cx.fft.ifftshift([-2, -1, 0, 1, 2]).tolist()
        [0, 1, 2, -2, -1]
    """
    return _shift(asarray(x), axes, -1, "ifftshift")
