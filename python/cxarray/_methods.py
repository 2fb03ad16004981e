"""Attaches to the array type those of its methods that are composed in Python."""

from cxarray._core import ndarray
from cxarray._elementwise import clip_method, round
from cxarray._manipulation import diagonal
from cxarray._printing import array_repr, array_str
from cxarray._products import dot, trace
from cxarray._scans import cumprod, cumsum
from cxarray._searching import argmax, argmin
from cxarray._selection import compress_method, nonzero, put_method, repeat, take
from cxarray._sorting import argsort, searchsorted, sort_method
from cxarray._statistics import mean, std, var


def _copy(x: ndarray, memo: object = None, /) -> ndarray:
    """Copy for the `copy` module. Elements are numbers, so shallow is also deep."""
    return x.copy("K")


_METHODS = {
    "argmax": argmax,
    "argmin": argmin,
    "argsort": argsort,
    "clip": clip_method,
    "compress": compress_method,
    "cumprod": cumprod,
    "cumsum": cumsum,
    "diagonal": diagonal,
    "dot": dot,
    "mean": mean,
    "nonzero": nonzero,
    "put": put_method,
    "repeat": repeat,
    "round": round,
    "searchsorted": searchsorted,
    "sort": sort_method,
    "std": std,
    "take": take,
    "trace": trace,
    "var": var,
    "__copy__": _copy,
    "__deepcopy__": _copy,
    "__repr__": array_repr,
    "__str__": array_str,
}

for _name, _function in _METHODS.items():
    setattr(ndarray, _name, _function)
