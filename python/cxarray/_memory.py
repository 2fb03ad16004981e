"""Questions about memory and layout."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cxarray import _core
from cxarray._conventions import acyclic
from cxarray._core import asarray, ndarray
from cxarray._creation import device_like

__all__ = ["isfortran", "iterable", "may_share_memory", "require", "shares_memory"]

_REQUIREMENTS = {
    "A": "ALIGNED",
    "C": "C_CONTIGUOUS",
    "E": "ENSUREARRAY",
    "F": "F_CONTIGUOUS",
    "O": "OWNDATA",
    "W": "WRITEABLE",
}
_LETTERS = {name: letter for letter, name in _REQUIREMENTS.items()}
_LETTERS |= {"CONTIGUOUS": "C", "FORTRAN": "F"}


def owner_of(x: Any) -> Any:
    """Give the last array, ours or NumPy's, in the chain of an array's bases."""
    while isinstance(x.base, ndarray | np.ndarray):
        x = x.base
    return x


def _overlap(test: Callable[..., bool], a: object, b: object, max_work: Any) -> bool:
    """Compare addresses, unless the two arrays plainly have memory of their own."""
    if isinstance(a, ndarray) and isinstance(b, ndarray):
        are_ours = all(isinstance(owner_of(x), ndarray) for x in (a, b))
        if are_ours and not _core.shares_storage(a, b):
            a, b = 0, 0  # NumPy still checks `max_work`.
    return test(np.asarray(acyclic(a)), np.asarray(acyclic(b)), max_work)


def shares_memory(a: object, b: object, /, max_work: int | None = -1) -> bool:
    """Tell whether two arrays have a byte in common, so that a write reaches both.

    Two views of one array are evaluated, to find where they lie.

    Args:
        a: A cxarray or NumPy array.
        b: Another.
        max_work: How many candidates to try before raising `TooHardError`. -1 sets no
            limit, and 0 compares only the bounds.

    Examples:
        >>> x = cx.arange(4)
        >>> cx.shares_memory(x, x[1:]), cx.shares_memory(x[::2], x[1::2])
        (True, False)
    """
    return _overlap(np.shares_memory, a, b, max_work)


def may_share_memory(a: object, b: object, /, max_work: int | None = 0) -> bool:
    """Tell whether the bounds of two arrays overlap. See `shares_memory`.

    Examples:
        >>> x = cx.arange(4)
        >>> cx.may_share_memory(x[::2], x[1::2]), cx.may_share_memory(x, x.copy())
        (True, False)
    """
    return _overlap(np.may_share_memory, a, b, max_work)


def isfortran(a: ndarray | np.ndarray[Any, Any]) -> bool:
    """Tell whether an array is contiguous in Fortran order and not in C order.

    Examples:
        >>> cx.isfortran(cx.zeros((2, 3)).T)
        True
    """
    return a.flags.fnc


def require(
    a: object,
    dtype: DTypeLike | None = None,
    requirements: Iterable[str] | None = None,
    *,
    like: object = None,
) -> ndarray:
    """Give an array that has a dtype and some flags, copying only if needed.

    Args:
        a: The data.
        dtype: The default keeps its own.
        requirements: Any of "C_CONTIGUOUS", "F_CONTIGUOUS", "ALIGNED", "WRITEABLE",
            "OWNDATA" and "ENSUREARRAY", or their first letters.
        like: An array, whose device the result takes.

    Examples:
        >>> cx.require(cx.zeros((2, 3)), requirements="FW").strides
        (8, 16)
    """
    letters = {_LETTERS.get(name.upper(), name.upper()) for name in requirements or ()}
    if unknown := sorted(letters - _REQUIREMENTS.keys()):
        raise KeyError(
            f"require: unknown requirements {unknown}. Choose from "
            f"{', '.join(_REQUIREMENTS.values())}."
        )
    if letters >= {"C", "F"}:
        raise ValueError("require: cannot specify both 'C' and 'F' order. Choose one.")
    order = "C" if "C" in letters else "F" if "F" in letters else None
    x = asarray(a, dtype, order, device=device_like(like, "require"))
    is_fit = all(x.flags[letter] for letter in letters - {"E"})
    return x if is_fit else _core.array(x, order=order or "A")


def iterable(y: Any) -> bool:
    """Tell whether an object can be iterated over. A 0-d array cannot.

    Examples:
        >>> cx.iterable([1]), cx.iterable(cx.asarray(1))
        (True, False)
    """
    try:
        iter(y)
    except TypeError:
        return False
    return True
