"""The text of arrays, from NumPy's formatter and under its print options."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from cxarray import _core
from cxarray._core import ndarray
from cxarray._promotion import rules_of

_PREFIX = "array("

__all__: list[str] = []


def _is_summarized(x: ndarray) -> bool:
    settings = np.get_printoptions()
    # With no edge items, NumPy chooses the format from every element.
    return x.ndim > 0 and x.size > settings["threshold"] and settings["edgeitems"] > 0


def _always_summarizing() -> AbstractContextManager[object]:
    # Setting one option alone would reset the user's formatter.
    settings: dict[str, Any] = {**np.get_printoptions(), "threshold": 0}
    return np.printoptions(**settings)


def _edges(x: ndarray) -> np.ndarray[Any, Any]:
    """Evaluate only the ends of each axis, which summarise to the same text."""
    # The one extra item at each end is what the formatter replaces with dots.
    kept = np.get_printoptions()["edgeitems"] + 1
    shape: list[int] = []
    strides: list[int] = []
    for extent, stride in zip(x.shape, x.strides, strict=True):
        if extent > 2 * kept:
            shape += [2, kept]
            strides += [(extent - kept) * stride, stride]
        elif extent > 1:
            shape.append(extent)
            strides.append(stride)
    # Reading a view would evaluate all of its base, but a copy of it fuses.
    ends = _core.strided_view(x, shape, strides, writeable=False).copy()
    return np.array(ends).reshape([min(extent, 2 * kept) for extent in x.shape])


def array_str(x: ndarray) -> str:
    """Format the values alone, as `print` shows them."""
    if rules := rules_of(x.dtype):  # NumPy would show the stored fields.
        x = x.astype(rules.compute)
    if not _is_summarized(x):
        return str(np.array(x))
    with _always_summarizing():
        return str(_edges(x))


def array_repr(x: ndarray) -> str:
    """Format an array as NumPy does, and a lazy scalar as a plain number."""
    if isinstance(x, _core.scalar):
        return array_str(x)
    if rules := rules_of(x.dtype):
        text = array_repr(x.astype(rules.compute)).removesuffix(")")
        text = text.removesuffix(f"dtype={rules.compute}").rstrip(", \n")
        return f"{text}, dtype={x.dtype})"
    if not _is_summarized(x):
        return repr(np.array(x))

    edges = _edges(x)
    with _always_summarizing():
        text = repr(edges)
    values, separator, details = text.rpartition("],")
    if f"shape={edges.shape}" not in details:
        return text
    # The true shape may be too long for the line that held the shape of the edges.
    values += separator
    details = details.strip().replace(str(edges.shape), str(x.shape))
    width = len(values.rpartition("\n")[2]) + 1 + len(details)
    fits = width <= np.get_printoptions()["linewidth"]
    return values + (" " if fits else "\n" + " " * len(_PREFIX)) + details
