"""The protocols by which other libraries find cxarray's functions."""

import sys
from types import ModuleType

from cxarray._core import ndarray

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def array_namespace(x: ndarray, /, *, api_version: str | None = None) -> ModuleType:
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


def run_special(ufunc: object, /, *inputs: object) -> object:
    return NotImplemented
