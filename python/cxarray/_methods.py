"""Attaches to the array type the methods and attributes that are composed in Python."""

import types

from cxarray import _dlpack, _raw
from cxarray._choosing import choose
from cxarray._core import ndarray
from cxarray._counts import repeat
from cxarray._editing import resize_method
from cxarray._elementwise import clip_method, round
from cxarray._flat import flatiter, set_flat
from cxarray._partitioning import argpartition, partition_method
from cxarray._printing import array_repr, array_str
from cxarray._products import dot, trace
from cxarray._protocols import array_function, array_namespace, dask_token
from cxarray._scans import cumprod, cumsum
from cxarray._selection import compress_method, nonzero, put_method, take
from cxarray._sorting import argsort, searchsorted, sort_method
from cxarray._statistics import mean, std, var


def _copy(x: ndarray, memo: object = None, /) -> ndarray:
    """Copy for the `copy` module. Elements are numbers, so shallow is also deep."""
    return x.copy("K")


def _repr_html(x: ndarray, /) -> str | None:
    """Give the view that a notebook shows, or None to leave it to `repr`."""
    from cxarray._notebook import array_html

    return array_html(x)


_METHODS = {
    "argpartition": argpartition,
    "argsort": argsort,
    "byteswap": _raw.byteswap,
    "choose": choose,
    "clip": clip_method,
    "compress": compress_method,
    "ctypes": property(_raw.refuse_ctypes),
    "cumprod": cumprod,
    "cumsum": cumsum,
    "data": property(_raw.data),
    "dot": dot,
    "dump": _raw.dump,
    "dumps": _raw.dumps,
    "flat": property(flatiter, set_flat, doc="The elements in C order, as a flatiter."),
    "getfield": _raw.getfield,
    "mean": mean,
    "nonzero": nonzero,
    "partition": partition_method,
    "put": put_method,
    "repeat": repeat,
    "resize": resize_method,
    "round": round,
    "searchsorted": searchsorted,
    "setfield": _raw.setfield,
    "sort": sort_method,
    "std": std,
    "take": take,
    "tofile": _raw.tofile,
    "trace": trace,
    "var": var,
    "__array_function__": array_function,
    "__array_namespace__": array_namespace,
    # Dask joins mixed chunks with the library that ranks highest. NumPy has 0.
    "__array_priority__": 1.0,
    "__class_getitem__": classmethod(types.GenericAlias),
    "__copy__": _copy,
    "__dask_tokenize__": dask_token,
    "__deepcopy__": _copy,
    "__dlpack__": _dlpack.export,
    "__dlpack_device__": _dlpack.device_of,
    "__repr__": array_repr,
    "__str__": array_str,
    "_repr_html_": _repr_html,
}

for _name, _function in _METHODS.items():
    setattr(ndarray, _name, _function)
