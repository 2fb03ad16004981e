"""The protocols by which other libraries find cxarray's functions."""

import importlib
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from cxarray import _core, _trees
from cxarray._core import asarray, ndarray

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

# Our module for each of NumPy's that has functions to dispatch.
_MODULES = {
    "numpy": "cxarray",
    "numpy.fft": "cxarray.fft",
    "numpy.lib.scimath": "cxarray.emath",
    "numpy.lib.stride_tricks": "cxarray.lib.stride_tricks",
    "numpy.linalg": "cxarray.linalg",
}
# The NumPy arrays that lose nothing when they are read as plain ones.
_PLAIN = (np.ndarray, np.memmap)
# What our TypeError says of data that NumPy can hold and we cannot.
_BEYOND_US = ("cxarray has no dtype", "always in native byte order")

_Function = Callable[..., Any]


def array_namespace(x: ndarray, /, *, api_version: str | None = None) -> Any:
    """Give the `cxarray` module, which serves each version of the Array API standard.

    Examples:
        >>> cx.ones(2).__array_namespace__() is cx
        True
    """
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(
            f"__array_namespace__: version {api_version!r} of the Array API standard "
            f"is not supported. Use None or one of {', '.join(API_VERSIONS)}."
        )
    return sys.modules["cxarray"]


def _counterpart(function: _Function) -> _Function | None:
    """Find our function of the same name as one of NumPy's."""
    if function.__module__ not in _MODULES:
        return None
    module = importlib.import_module(_MODULES[function.__module__])
    ours: _Function | None = getattr(module, function.__name__, None)
    return None if ours is function else ours


class _Crossing:
    """Lends the arrays of one call to NumPy, and takes its results back.

    Lending makes every write by NumPy land, so no list of in-place functions is needed.
    """

    def __init__(self) -> None:
        self._loans: dict[int, tuple[ndarray, Any]] = {}
        self._hosts: list[np.ndarray[Any, Any]] = []

    def send(self, leaf: object) -> object:
        if isinstance(leaf, np.ndarray):
            self._hosts.append(leaf)
        if not isinstance(leaf, ndarray):
            return leaf
        if id(leaf) not in self._loans:
            host = np.asarray(leaf)
            is_scalar = isinstance(leaf, _core.scalar)
            self._loans[id(leaf)] = leaf, host[()] if is_scalar else host
        return self._loans[id(leaf)][1]

    def receive(self, leaf: Any) -> object:
        for ours, lent in self._loans.values():
            if leaf is lent:
                return ours
        if any(leaf is host for host in self._hosts):  # A NumPy `out`.
            return leaf
        is_plain = type(leaf) is np.ndarray or isinstance(leaf, np.generic)
        if not is_plain or _core.describe_dtype(leaf.dtype) is None:
            return leaf
        if isinstance(leaf, np.generic):
            return _core.to_scalar(asarray(leaf))
        if any(np.may_share_memory(leaf, lent) for _, lent in self._loans.values()):
            return asarray(leaf, copy=False) if leaf.dtype.isnative else leaf
        return asarray(leaf)


def run_in_numpy(function: _Function, /, *args: Any, **keywords: Any) -> Any:
    """Run one of NumPy's functions itself, as a counted fallback."""
    crossing = _Crossing()
    leaves, structure = _trees.flatten((args, keywords))
    args, keywords = structure.unflatten([crossing.send(leaf) for leaf in leaves])
    _core.count_fallback(f"{function.__module__}.{function.__name__}")
    # An array of ours in some other container must not dispatch the call again.
    result = getattr(function, "_implementation", function)(*args, **keywords)
    leaves, structure = _trees.flatten(result)
    return structure.unflatten([crossing.receive(leaf) for leaf in leaves])


def _dispatch(
    function: _Function,
    types: Collection[type],
    args: tuple[Any, ...],
    keywords: Mapping[str, Any],
) -> Any:
    # We would drop a mask, or take a matrix for an array.
    plain = all(kind in _PLAIN or issubclass(kind, ndarray) for kind in types)
    if plain and (ours := _counterpart(function)):
        # NumPy's own functions pass on its marker for an argument that was not given.
        marker = np._NoValue
        given = {key: value for key, value in keywords.items() if value is not marker}
        try:
            return ours(*args, **given)
        except TypeError as error:
            if not any(words in str(error) for words in _BEYOND_US):
                raise
    return _core.call_on_common_device(
        run_in_numpy, (function, *args), dict(keywords), function.__name__
    )


def array_function(
    self: ndarray,
    /,
    func: _Function,
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any],
) -> Any:
    """Run a NumPy function as its cxarray counterpart, or in NumPy if it has none.

    Examples:
        >>> import numpy as np
        >>> isinstance(np.fft.fft(cx.ones(4)), cx.ndarray)
        True
    """
    inherited = np.ndarray.__array_function__
    for kind in types:
        theirs = getattr(kind, "__array_function__", inherited)
        if theirs is not inherited and not issubclass(kind, ndarray):
            return NotImplemented
    if hasattr(func, "_implementation"):
        return _dispatch(func, types, args, kwargs)
    # It came by `like=self`, which is not among the arguments.
    return _core.call_on_common_device(
        lambda like: _dispatch(func, types, args, kwargs), (self,), {}, func.__name__
    )


def run_special(ufunc: Any, /, *inputs: Any) -> Any:
    """Run a ufunc of scipy.special as ours, or give NotImplemented if we cannot."""
    name = ufunc.__name__
    from_scipy = getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is ufunc
    if not from_scipy:
        return NotImplemented
    ours = getattr(importlib.import_module("cxarray.special"), name, None)
    if ours is None:
        return NotImplemented
    # SciPy promotes other dtypes by the loops that it happens to have.
    dtypes = {getattr(x, "dtype", None) for x in inputs}
    if len(dtypes) != 1 or not isinstance(dtype := dtypes.pop(), np.dtype):
        return NotImplemented
    if f"{dtype.char * ufunc.nin}->{dtype.char}" not in ufunc.types:
        return NotImplemented
    try:
        return ours(*inputs)
    except TypeError:  # Ours may take only real numbers.
        return NotImplemented


def dask_token(x: ndarray, /) -> object:
    """Give what Dask names an array's tasks by. It evaluates."""
    from cxarray.lib._dask import token

    return token(x)
