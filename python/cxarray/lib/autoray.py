"""Gives cxarray the few conventions in which autoray departs from NumPy.

autoray finds every other function by itself, from the module of the array type.
"""

import functools
import importlib
from typing import Any

import cxarray as cx

__all__ = ["register"]


def _complex(real: Any, imag: Any) -> cx.ndarray:
    # Unlike `real + 1j * imag`, this keeps infinite parts and signed zeros.
    real, imag = cx.broadcast_arrays(real, imag)
    result = cx.asarray(real, cx.result_type(real, imag, 1j), copy=True)
    result.imag = imag
    return result


def register() -> None:
    """Make autoray's `linalg.svd` the reduced one, and add its `complex`."""
    add = importlib.import_module("autoray").register_function
    add("cxarray", "linalg.svd", functools.partial(cx.linalg.svd, full_matrices=False))
    add("cxarray", "complex", _complex)
