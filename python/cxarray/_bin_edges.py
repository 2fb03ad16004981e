"""The edges of a histogram's bins.

The number of bins is a shape, and a range that is not finite raises, so both are read
at the call. The edges are then host constants, with the same bits on every device.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cxarray import _core
from cxarray._conventions import warn
from cxarray._core import asarray, ndarray
from cxarray._quantiles import percentile
from cxarray._statistics import mean, std
from cxarray._type_checks import host_value

Edges: TypeAlias = np.ndarray[Any, Any]
# Counts the elements of a vector in the bins that have some edges.
Counter: TypeAlias = Callable[[ndarray, Edges], ndarray]

ESTIMATORS = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")
# Stone's rule tries at least this many numbers of bins.
_STONE_CANDIDATES = 100


def _extremes(x: ndarray) -> tuple[Any, Any]:
    least, most = x.min(), x.max()
    _core.eval(least, most)
    return host_value(least), host_value(most)


def _distance(low: Any, high: Any) -> Any:
    """Subtract two host numbers, without wrapping integers around."""
    if np.result_type(low, high).kind in "iu":
        return int(high) - int(low)
    return high - low


def outer_edges(x: ndarray, limits: Any, caller: str) -> tuple[Any, Any]:
    """Give the ends of the bins, which by default are those of the data."""
    if limits is not None:
        first, last = map(host_value, limits)
    else:
        first, last = _extremes(x) if x.size else (0, 1)
    if first > last:
        raise ValueError(
            f"{caller}: max must be larger than min in range, but it is "
            f"[{first}, {last}]."
        )
    if not (math.isfinite(first) and math.isfinite(last)):
        source = "autodetected" if limits is None else "supplied"
        raise ValueError(
            f"{caller}: the {source} range of [{first}, {last}] is not finite. Pass a "
            "finite range."
        )
    return (first - 0.5, last + 0.5) if first == last else (first, last)


def number_of_bins(bins: Any, caller: str) -> int:
    """Read a `bins` argument that is a scalar."""
    try:
        count = operator.index(bins)
    except TypeError:
        raise TypeError(
            f"{caller}: a number of bins must be an integer, not {bins!r}."
        ) from None
    if count < 1:
        raise ValueError(f"{caller}: the number of bins must be positive, not {count}.")
    return count


def given_edges(bins: Any, caller: str) -> Edges:
    """Read a `bins` argument that lists the edges."""
    edges = np.array(asarray(bins))
    if edges.ndim != 1:
        raise ValueError(
            f"{caller}: the edges of the bins must be 1d, not of shape {edges.shape}."
        )
    if edges.dtype.kind == "c":
        raise TypeError(f"{caller}: the edges must be real, not {edges.dtype}.")
    falls = np.flatnonzero(edges[:-1] > edges[1:])
    if falls.size:
        raise ValueError(
            f"{caller}: bins must increase monotonically, but {edges[falls[0]]} comes "
            f"before {edges[falls[0] + 1]}."
        )
    return edges


def equal_edges(x: ndarray, ends: tuple[Any, Any], count: int, caller: str) -> Edges:
    """Divide a range into bins of one width, in the precision of the data."""
    dtype = np.result_type(*ends, x.dtype)
    with np.errstate(all="ignore"):
        edges = np.linspace(*ends, count + 1, dtype=np.result_type(dtype, 1.0))
    if not (edges[:-1] < edges[1:]).all():
        raise ValueError(
            f"{caller}: Too many bins for data range. {edges.dtype} cannot divide "
            f"[{ends[0]}, {ends[1]}] into {count} bins of finite width."
        )
    return edges


def _stone_count(x: ndarray, ends: tuple[Any, Any], tally: Counter, caller: str) -> int:
    """Choose the number of bins with the least cross-validated squared error."""
    n = x.size
    most = max(_STONE_CANDIDATES, math.isqrt(n))

    def risk(count: int) -> float:
        shares = tally(x, equal_edges(x, ends, count, caller)) / n
        return (2 - (n + 1) * float(shares @ shares)) * count

    best = min(range(1, most + 1), key=risk)
    if best == most:
        warn("The number of bins estimated may be suboptimal.")
    return best


def _doane_count(x: ndarray) -> Any:
    """Add to Sturges's number of bins for the skewness. None stands for no spread."""
    n, deviation = x.size, std(x)
    if n <= 2 or not deviation > 0:
        return None
    skewness = host_value(mean(((x - mean(x)) / deviation) ** 3))
    error = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return 1 + np.log2(n) + np.log2(1 + abs(skewness) / error)


def _width(
    x: ndarray, rule: str, ends: tuple[Any, Any], tally: Counter, caller: str
) -> Any:
    """Give the width of a bin by an estimator, or zero if the data have no spread."""
    n, spread = x.size, _distance(*_extremes(x))
    if spread == 0:
        return 0
    if rule == "scott":
        return (24 * math.sqrt(math.pi) / n) ** (1 / 3) * host_value(std(x))
    if rule == "stone":
        return spread / _stone_count(x, ends, tally, caller)
    if rule == "doane":
        count = _doane_count(x)
        return 0 if count is None else spread / count
    widths = {
        "sqrt": spread / np.sqrt(n),
        "sturges": spread / (np.log2(n) + 1),
        "rice": spread / (2 * n ** (1 / 3)),
    }
    if rule in widths:
        return widths[rule]
    lower, upper = np.array(percentile(x, [25, 75]))
    robust = 2 * (upper - lower) * n ** (-1 / 3)
    if rule == "fd":
        return robust
    return min(max(robust, widths["sqrt"] / 2), widths["sturges"])


def estimated_edges(
    x: ndarray, rule: str, limits: Any, tally: Counter, caller: str
) -> Edges:
    """Give equal bins of the width that an estimator finds from the data in range."""
    first, last = ends = outer_edges(x, limits, caller)
    if limits is not None:
        x = x[(x >= first) & (x <= last)]
    width = _width(x, rule, ends, tally, caller) if x.size else 0
    if width and x.dtype.kind in "iu":
        width = max(width, 1)
    count = math.ceil(_distance(first, last) / width) if width else 1
    return equal_edges(x, ends, count, caller)
