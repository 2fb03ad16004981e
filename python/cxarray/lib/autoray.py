"""Gives cxarray the few conventions in which autoray departs from NumPy.

autoray finds every other function by itself, from the module of the array type.
"""

import functools as _functools
import importlib as _importlib
from typing import Any as _Any

import cxarray as _cx

__all__ = ["register"]


def _complex(real: _Any, imag: _Any) -> _cx.ndarray:
    # Unlike `real + 1j * imag`, this keeps infinite parts and signed zeros.
    real, imag = _cx.broadcast_arrays(real, imag)
    result = _cx.asarray(real, _cx.result_type(real, imag, 1j), copy=True)
    result.imag = imag
    return result


def register() -> None:
    """Make autoray's `linalg.svd` the reduced one, and add its `complex`."""
    add = _importlib.import_module("autoray").register_function
    add(
        "cxarray", "linalg.svd", _functools.partial(_cx.linalg.svd, full_matrices=False)
    )
    add("cxarray", "complex", _complex)
