"""Where in a sorted sample each quantile lies, by the methods that NumPy names.

A position that is off by one rounding can pick another element. So positions take IEEE
arithmetic in NumPy's order, which the GPU does not have for float64. Each function here
computes in the namespace of its counts: NumPy's on the host, or the lazy one.
"""

from typing import Any, NamedTuple

import numpy as np

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._core import ndarray

# Hyndman and Fan's alpha and beta: element k of n, counted from 1, is the quantile
# (k - alpha) / (n + 1 - alpha - beta).
PLOTTING_POSITIONS: dict[str, tuple[float, float]] = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "linear": (1, 1),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "rint"}
METHODS = (
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    *PLOTTING_POSITIONS,
    *_ROUNDINGS,
    "midpoint",
)
# A rounded product is within this many floats of any number with the same quotient.
_NEIGHBOURS = 3


class Position(NamedTuple):
    """A place between two neighbours of a sorted sample.

    Attributes:
        below: The index of the lesser.
        above: The index of the greater.
        fraction: How far towards the greater it is. None picks the lesser as it is.
    """

    below: Any
    above: Any
    fraction: Any


def locate(count: Any, q: Any, method: str) -> Position:
    """Place the quantiles `q` among `count` elements. The two broadcast."""
    xp, where = (ufuncs, _core.where) if isinstance(count, ndarray) else (np, np.where)
    last = xp.maximum(count - 1, 0)
    n = count.astype(q.dtype)

    def index(position: Any) -> Any:
        return xp.minimum(xp.maximum(position.astype(np.intp), 0), last)

    def element(position: Any) -> Position:
        return Position(index(position), None, None)

    if method == "inverted_cdf":
        return element(xp.ceil(n * q - 1))
    if method == "closest_observation":  # A tie goes to the even rank.
        position = n * q - 1 - 0.5
        whole = xp.floor(position)
        return element(where((position == whole) & (whole % 2 == 1), whole, whole + 1))

    position = last.astype(q.dtype) * q
    if method in _ROUNDINGS:
        return element(getattr(xp, _ROUNDINGS[method])(position))
    if method == "linear" and q.dtype.kind != "f":
        return element(position)
    if method == "midpoint":
        position = 0.5 * (xp.floor(position) + xp.ceil(position))
    elif method == "averaged_inverted_cdf":
        position = n * q - 1
    elif method != "linear":
        alpha, beta = PLOTTING_POSITIONS[method]
        position = n * q + (alpha + q * (1 - alpha - beta)) - 1
    whole = xp.floor(position)
    fraction = position - whole
    if method == "averaged_inverted_cdf":
        fraction = where(fraction == 0, 0.5, 1.0).astype(position.dtype)
    return Position(index(whole), index(whole.astype(np.intp) + 1), fraction)


def least_weights(
    q: np.ndarray[Any, Any], totals: np.ndarray[Any, Any]
) -> np.ndarray[Any, Any]:
    """Give the least positive float64 whose share of each total rounds to `q` or more.

    Running sums can then be compared with it exactly, and need no division.
    """
    share = q.astype(np.float64)
    if q.dtype.kind == "f" and q.dtype != np.float64:
        halfway = (share + np.nextafter(q, q.dtype.type(0))) / 2
        share = np.where(halfway.astype(q.dtype) < q, np.nextafter(halfway, 1), halfway)
    with np.errstate(all="ignore"):
        least = share * totals
        for _ in range(_NEIGHBOURS):
            least = np.nextafter(least, 0)
        for _ in range(2 * _NEIGHBOURS):
            least = np.where(least / totals < share, np.nextafter(least, np.inf), least)
    return np.asarray(np.maximum(least, np.finfo(np.float64).smallest_subnormal))
