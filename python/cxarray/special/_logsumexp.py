"""The logarithm of a sum of exponentials."""

import math
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import (
    Axes,
    as_constant,
    is_weak,
    normalize_axes,
    on_common_device,
)
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import compute_dtype, kind_of, part_dtype, result_type
from cxarray.special._formulas import is_complex, largest, quietly
from cxarray.special._orders import common_shape


def _split_sum(
    a: ndarray, b: ndarray | None, axes: tuple[int, ...]
) -> tuple[ndarray, ndarray, ndarray]:
    """Give a shift, and the sums of the largest terms and of the rest after it.

    The rest would lose its digits if it were added to the largest.
    """
    sizes = as_constant(a).real
    if b is not None:
        sizes = where(b == 0, -math.inf, sizes)
    peak = sizes.max(axes, keepdims=True, initial=-math.inf)
    shift = where(ufuncs.isfinite(peak), peak, 0.0)
    exponents = a - shift
    if b is None:
        terms = ufuncs.exp(exponents)
    else:
        # A weight of zero removes even a NaN, but keeps its gradient where it has one.
        harmless = exponents.real < math.log(largest(sizes))
        terms = b * ufuncs.exp(where((b != 0) | harmless, exponents, -math.inf))
    leads = sizes == peak
    leading = where(leads, terms, 0).sum(axes, keepdims=True)
    return shift, leading, where(leads, 0, terms).sum(axes, keepdims=True)


def _log_of_sum(leading: ndarray, rest: ndarray) -> ndarray:
    """Give `log(leading + rest)`, with a gradient of zero where the sum is zero."""
    total, excess = leading + rest, (leading - 1) + rest
    near, empty = abs(excess) < 0.5, total == 0
    far = where(empty, -math.inf, ufuncs.log(where(empty, 1, total)))
    return where(near, ufuncs.log1p(where(near, excess, 0)), far)


@overload
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: Literal[False] = False,
) -> ndarray: ...
@overload
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> ndarray | tuple[ndarray, ndarray]: ...
@on_common_device
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> ndarray | tuple[ndarray, ndarray]:
    """Compute `log(sum(b * exp(a)))`, without overflow or underflow.

    The error is at most 4 eps of the largest of the result, `abs(max(a))` and 1, unless
    terms of different signs cancel. A sum that is just above 1 keeps more digits:
    `logsumexp([0, -50])` is 1.9e-22.

    Args:
        a: The exponents, real or complex.
        axis: The axes to sum over. The default is all of them.
        b: Weights, which broadcast with `a`. A zero removes its term, even a NaN.
        keepdims: Whether to keep the summed axes, with length 1.
        return_sign: Whether to give the logarithm of the sum's absolute value, and its
            sign. Otherwise a negative real sum gives NaN.

    Examples:
        >>> cx.special.logsumexp([1000, 1000]).round(4)
        1000.6931
        >>> cx.special.logsumexp([0, 0], b=[1, -2], return_sign=True)
        (0.0, -1.0)
    """
    given: list[Any] = [
        x if is_weak(x) else asarray(x) for x in ([a] if b is None else [a, b])
    ]
    dtype = result_type(*given)
    if kind_of(dtype) not in "fc":
        dtype = np.dtype(np.float64)
    working = compute_dtype(dtype, "logsumexp")
    shape = common_shape("logsumexp", *given) or (1,)
    exponents, *weights = (
        _core.broadcast_to(asarray(x, working), shape) for x in given
    )
    axes = normalize_axes(axis, len(shape), "logsumexp")

    def finished(x: ndarray) -> ndarray:
        x = x.astype(dtype if is_complex(x) else part_dtype(dtype), copy=False)
        return _core.to_scalar(x if keepdims else x.squeeze(axes))

    with quietly():
        shift, leading, rest = _split_sum(exponents, next(iter(weights), None), axes)
        if not return_sign:
            return finished(shift + _log_of_sum(leading, rest))
        total = leading + rest
        if is_complex(total):
            logarithm = _log_of_sum(leading, rest).real
            sign = where(total == 0, 0, ufuncs.sign(where(total == 0, 1, total)))
        else:
            sign = ufuncs.sign(total)
            logarithm = _log_of_sum(sign * leading, sign * rest)
        return finished(shift + logarithm), finished(sign)
