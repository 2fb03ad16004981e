"""The text of arrays, from NumPy's formatter and under its print options."""

import itertools
import operator
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, SupportsIndex

import numpy as np
from numpy import get_printoptions, printoptions, set_printoptions
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import as_constant
from cxarray._core import asarray, ndarray
from cxarray._promotion import rules_of
from cxarray._type_checks import host_value

_PREFIX = "array("

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "base_repr",
    "binary_repr",
    "format_float_positional",
    "format_float_scientific",
    "get_printoptions",
    "printoptions",
    "set_printoptions",
]


def _is_summarized(x: ndarray) -> bool:
    settings = np.get_printoptions()
    # With no edge items, NumPy chooses the format from every element.
    return x.ndim > 0 and x.size > settings["threshold"] and settings["edgeitems"] > 0


def _overriding(**options: Any) -> AbstractContextManager[object]:
    """Change those of the print options that are not None."""
    given = {name: value for name, value in options.items() if value is not None}
    if not given:
        return nullcontext()
    # Setting one option alone would reset the user's formatter.
    settings: dict[str, Any] = {**np.get_printoptions(), **given}
    return np.printoptions(**settings)


def host_numbers(x: ndarray) -> np.ndarray[Any, Any]:
    """Copy out an array, and decode a registered dtype, whose fields NumPy shows."""
    values = np.array(x)
    if rules := rules_of(x.dtype):
        return np.array(asarray(values, device=x.device).astype(rules.compute))
    return values


def _edges(x: ndarray) -> np.ndarray[Any, Any]:
    """Evaluate only the ends of each axis, which summarise to the same text."""
    # The one extra item at each end is what the formatter replaces with dots.
    kept = np.get_printoptions()["edgeitems"] + 1
    ends = [
        [slice(kept), slice(-kept, None)] if extent > 2 * kept else [slice(None)]
        for extent in x.shape
    ]
    rules = rules_of(x.dtype)
    shape = [min(extent, 2 * kept) for extent in x.shape]
    edges = np.empty(shape, rules.compute if rules else x.dtype)
    # One window over all the corners would not fuse with a roll.
    for corner in itertools.product(*ends):
        edges[corner] = host_numbers(x[corner])
    return edges


def _printable(a: ArrayLike) -> ndarray:
    """Convert to an array, but leave a lazy scalar as it is."""
    return a if isinstance(a, ndarray) else asarray(a)


def _readable(x: ndarray) -> ndarray:
    """Give a traced array as a constant, with the whole batch if `vmap` maps it."""
    return as_constant(_core.whole_batch(x))


def _traced_text(x: ndarray, text: Callable[[ndarray], str]) -> str:
    whole = _readable(x)
    return "mapped " * (whole.ndim - x.ndim) + text(whole)


def _str(x: ndarray) -> str:
    if _core.is_traced(x):
        return _traced_text(x, _str)
    if not _is_summarized(x):
        return str(host_numbers(x))
    with _overriding(threshold=0):
        return str(_edges(x))


def _repr(x: ndarray) -> str:
    if _core.is_traced(x):
        return _traced_text(x, _repr)
    if isinstance(x, _core.scalar):
        return _str(x)
    if rules := rules_of(x.dtype):
        text = _numpy_repr(x).removesuffix(")")
        text = text.removesuffix(f"dtype={rules.compute}").rstrip(", \n")
        return f"{text}, dtype={x.dtype})"
    return _numpy_repr(x)


def _numpy_repr(x: ndarray) -> str:
    if not _is_summarized(x):
        return repr(host_numbers(x))

    edges = _edges(x)
    with _overriding(threshold=0):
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


def array_str(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """Format the values alone, as `print` shows them. See `array2string`.

    Examples:
        >>> cx.array_str(cx.asarray([1, 2]) / 3, precision=2)
        '[0.33 0.67]'
    """
    with _overriding(
        linewidth=max_line_width, precision=precision, suppress=suppress_small
    ):
        return _str(_printable(a))


def array_repr(
    arr: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """Format an array as `repr` does, and a lazy scalar as a plain number.

    Examples:
        >>> cx.array_repr(cx.asarray([1, 2]) / 3, precision=2)
        'array([0.33, 0.67])'
    """
    with _overriding(
        linewidth=max_line_width, precision=precision, suppress=suppress_small
    ):
        return _repr(_printable(arr))


def array2string(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    *,
    formatter: Any = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sign: str | None = None,
    floatmode: str | None = None,
    suffix: str = "",
    legacy: Any = None,
) -> str:
    """Format the values. Only those that show are computed.

    The arguments that default to None override the print options, which are NumPy's.

    Args:
        a: The array.
        max_line_width: Where to wrap lines.
        precision: How many digits to give floats.
        suppress_small: Whether to show tiny numbers as zero, without an exponent.
        separator: What goes between elements.
        prefix: Text that will precede the result, and so indents its later lines.
        formatter: A function for each kind of element, by NumPy's names for them.
        threshold: The most elements to show in full.
        edgeitems: How many to show at each end of an axis otherwise.
        sign: "+" or " " to mark positive numbers so, or "-" not to.
        floatmode: "fixed", "unique", "maxprec" or "maxprec_equal".
        suffix: Text that will follow the result, and so shortens its lines.
        legacy: An older version of NumPy to imitate.

    Examples:
        >>> cx.array2string(cx.arange(100), separator=", ", threshold=5, edgeitems=1)
        '[ 0, ..., 99]'
    """
    x = _readable(asarray(a))
    with _overriding(
        linewidth=max_line_width,
        precision=precision,
        suppress=suppress_small,
        formatter=formatter,
        threshold=threshold,
        edgeitems=edgeitems,
        sign=sign,
        floatmode=floatmode,
        legacy=legacy,
    ):
        shown, limit = (_edges(x), 0) if _is_summarized(x) else (host_numbers(x), None)
        return np.array2string(
            shown, separator=separator, prefix=prefix, suffix=suffix, threshold=limit
        )


def format_float_positional(x: Any, *args: Any, **kwargs: Any) -> str:
    """Write a real scalar without an exponent. The other arguments are NumPy's.

    Examples:
        >>> cx.format_float_positional(cx.asarray(1e-5, dtype=cx.float32))
        '0.00001'
    """
    return np.format_float_positional(host_value(x), *args, **kwargs)


def format_float_scientific(x: Any, *args: Any, **kwargs: Any) -> str:
    """Write a real scalar with an exponent. The other arguments are NumPy's.

    Examples:
        >>> cx.format_float_scientific(cx.asarray(1234.5), precision=2)
        '1.23e+03'
    """
    return np.format_float_scientific(host_value(x), *args, **kwargs)


def binary_repr(num: SupportsIndex, width: int | None = None) -> str:
    """Write an integer in binary. With a width, a negative one is in two's complement.

    Examples:
        >>> cx.binary_repr(-3, width=5)
        '11101'
    """
    return np.binary_repr(operator.index(num), width)


def base_repr(number: SupportsIndex, base: int = 2, padding: int = 0) -> str:
    """Write an integer in a base from 2 to 36, after `padding` zeros.

    Examples:
        >>> cx.base_repr(255, 16, padding=1)
        '0FF'
    """
    return np.base_repr(operator.index(number), base, padding)
