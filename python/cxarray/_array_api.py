"""The version of the Array API that cxarray follows, and its inspection namespace."""

from typing import Any

import numpy as np

from cxarray import _core, _options
from cxarray._conventions import MOST_AXES
from cxarray._dtypes import isdtype

__all__ = ["__array_api_version__", "__array_namespace_info__"]

__array_api_version__ = "2025.12"

# The standard forbids listing any other, such as float16.
_STANDARD_DTYPES = (
    "bool",
    *("int8", "int16", "int32", "int64"),
    *("uint8", "uint16", "uint32", "uint64"),
    *("float32", "float64", "complex64", "complex128"),
)


def _check_device(device: str | None) -> None:
    """Every device has the same dtypes, so it only has to be present."""
    if device is not None:
        _core.require_device(device)


class __array_namespace_info__:
    """The devices, dtypes and optional features that cxarray offers.

    Examples:
        >>> cx.__array_namespace_info__().default_dtypes()["real floating"]
        dtype('float64')
    """

    def capabilities(self) -> dict[str, bool | int]:
        """Tell which optional features of the standard are present.

        Examples:
            >>> cx.__array_namespace_info__().capabilities()["boolean indexing"]
            True
        """
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": MOST_AXES,
        }

    def default_device(self) -> str:
        """Give the device of an array that is made without one.

        That is always "auto". The `device` option decides where such arrays compute.

        Examples:
            >>> cx.__array_namespace_info__().default_device() == cx.zeros(3).device
            True
        """
        return "auto"

    def devices(self) -> tuple[str, ...]:
        """Give the devices that are present, as `cx.devices` does.

        Examples:
            >>> "cpu" in cx.__array_namespace_info__().devices()
            True
        """
        return _options.devices()

    def default_dtypes(self, *, device: str | None = None) -> dict[str, np.dtype[Any]]:
        """Give the dtype that each kind of number has unless one is named.

        Examples:
            >>> cx.__array_namespace_info__().default_dtypes(device="cpu")["integral"]
            dtype('int64')
        """
        _check_device(device)
        return {
            "real floating": np.dtype(np.float64),
            "complex floating": np.dtype(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.intp),
        }

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, np.dtype[Any]]:
        """Give the standard's dtypes by name.

        Args:
            device: Any device that is present.
            kind: A kind that `isdtype` knows, or a tuple of them. The default is all.

        Examples:
            >>> list(cx.__array_namespace_info__().dtypes(kind="complex floating"))
            ['complex64', 'complex128']
        """
        _check_device(device)
        return {
            name: np.dtype(name)
            for name in _STANDARD_DTYPES
            if kind is None or isdtype(np.dtype(name), kind)
        }
