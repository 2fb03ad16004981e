"""NumPy's .npy format, with checks on what a header claims.

A header cannot name a dtype that is not built into NumPy. Such elements are stored as
records with one field of raw bytes, whose name is `_TAG` and then the dtype's. NumPy
loads that file too, and cannot take the bytes for numbers of another kind.
"""

import io
import math
import pickle
import tokenize
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from cxarray._conventions import acyclic
from cxarray._core import asarray, host_view, ndarray
from cxarray._dtypes import as_dtype
from cxarray._streams import (
    USER_DEFINED,
    Host,
    Order,
    Sink,
    bytes_left,
    is_supported,
    measured,
    read_elements,
    read_up_to,
    write_elements,
)

MAGIC = b"\x93NUMPY"
_TAG = "cxarray:"
# By version: the bytes that give the header's length, and its encoding.
_VERSIONS = {(1, 0): (2, "latin1"), (2, 0): (4, "latin1"), (3, 0): (4, "utf8")}
# A header is parsed as a Python literal.
_PARSE_ERRORS = (
    *(ValueError, TypeError, LookupError, OverflowError),
    *(SyntaxError, tokenize.TokenError, RecursionError, MemoryError),
)


class Trust(NamedTuple):
    """The arguments of `load` that say how far to believe a file."""

    allow_pickle: bool
    fix_imports: bool
    encoding: str
    max_header_size: int

    def unpickle(self, stream: IO[bytes]) -> Any:
        """Load a pickle, which can run any code."""
        return pickle.load(stream, fix_imports=self.fix_imports, encoding=self.encoding)


class Header(NamedTuple):
    """What the elements that follow are."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Order

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def _is_raw(dtype: np.dtype[Any]) -> bool:
    return dtype.type is np.void and dtype.names is None


def _has_foreign_field(dtype: np.dtype[Any]) -> bool:
    fields = (dtype[name].base for name in dtype.names or ())
    return any(f.isbuiltin == USER_DEFINED or _has_foreign_field(f) for f in fields)


def _named(name: str) -> np.dtype[Any] | None:
    try:
        return as_dtype(name)
    except _PARSE_ERRORS:
        return None


def storable(value: Any, allow_pickle: bool, caller: str) -> Host:
    """Evaluate, and give a NumPy array from whose file `read` recovers the dtype."""
    host = (
        host_view(value)
        if isinstance(value, ndarray)
        else np.asanyarray(acyclic(value))
    )
    dtype = host.dtype
    if type(host) is not np.ndarray and hasattr(host, "mask"):
        raise TypeError(
            f"{caller}: the file would lose the mask of a masked array. Save its .data "
            "and its .mask as two arrays."
        )
    if dtype.hasobject and not allow_pickle:
        raise ValueError(
            f"{caller}: object arrays cannot be saved when allow_pickle=False."
        )
    name = dtype.str if _is_raw(dtype) else dtype.name
    needs_tag = _is_raw(dtype) or dtype.isbuiltin == USER_DEFINED
    if (needs_tag and _named(name) != dtype) or _has_foreign_field(dtype):
        raise TypeError(
            f"{caller}: a file cannot record the dtype {dtype}. Convert with .astype, "
            "or save the bits with .view(cx.uint8) and view them back after loading."
        )
    host = np.asarray(host)
    return host.view([(_TAG + name, f"V{dtype.itemsize}")]) if needs_tag else host


def write(stream: IO[bytes], host: Host) -> None:
    """Write an array that `storable` gave."""
    if host.dtype.kind not in "biufc":
        npy.write_array(Sink(stream), host)
        return
    fields = npy.header_data_from_array_1_0(host)
    npy.write_array_header_1_0(Sink(stream), fields)
    write_elements(stream, host.T if fields["fortran_order"] else host)


def _damaged(source: str, detail: object) -> ValueError:
    return ValueError(
        f"load: {source} is truncated or corrupt: {detail}. Copy or save it again."
    )


def _header_bytes(stream: IO[bytes], size: int, source: str) -> bytes:
    held = read_up_to(stream, size)
    if len(held) < size:
        raise _damaged(source, "it ends within its header")
    return held


def _untagged(stored: np.dtype[Any], source: str) -> np.dtype[Any]:
    """Give the dtype that was saved."""
    if _is_raw(stored):
        raise ValueError(
            f"load: {source} holds raw {stored.itemsize}-byte elements with no dtype, "
            "which is how NumPy saves bfloat16 and float8. If you know the dtype, name "
            "it: cx.asarray(np.load(file).view(cx.bfloat16)). cx.save records it."
        )
    names = stored.names or ()
    if len(names) != 1 or not names[0].startswith(_TAG):
        return stored
    name = names[0].removeprefix(_TAG)
    dtype = _named(name)
    if dtype is None:
        raise ValueError(
            f"load: {source} holds the unknown dtype {name!r}. Import the package that "
            "defines it first."
        )
    if dtype.hasobject or dtype.shape or dtype.itemsize != stored.itemsize:
        raise _damaged(source, f"{stored.itemsize} raw bytes cannot be a {name}")
    return dtype


def read_header(stream: IO[bytes], source: str, trust: Trust) -> Header:
    """Read what follows `MAGIC`. `source` names the file in errors."""
    major, minor = _header_bytes(stream, 2, source)
    if (major, minor) not in _VERSIONS:
        raise _damaged(source, f"the format has no version {major}.{minor}")
    width, encoding = _VERSIONS[major, minor]
    length = int.from_bytes(_header_bytes(stream, width, source), "little")
    if length > trust.max_header_size and not trust.allow_pickle:
        raise ValueError(
            f"load: the header of {source} claims {length} bytes, which is not safe to "
            "parse. The file may be corrupt. If you trust it, raise max_header_size."
        )
    text = _header_bytes(stream, length, source)
    if b"'<f1'" in text or b"'<c4'" in text:
        raise ValueError(
            f"load: {source} holds float8_e5m2 or complex32 as NumPy saves them, under "
            "a code that it cannot read back. Save the array with cx.save instead."
        )
    try:
        # NumPy has a public parser only for Latin-1, in which escapes can say the rest.
        text = text.decode(encoding).encode("latin1", "backslashreplace")
        shape, is_fortran, dtype = npy.read_array_header_2_0(
            io.BytesIO(len(text).to_bytes(4, "little") + text), len(text)
        )
        np.broadcast_to(False, shape)  # Refuses what no array can have.
    except _PARSE_ERRORS as error:
        raise _damaged(source, f"its header is invalid ({error})") from error
    if dtype.shape:
        raise _damaged(source, f"its header has the dtype {dtype}")
    return Header(shape, _untagged(dtype, source), "F" if is_fortran else "C")


def _require_length(header: Header, available: int, source: str) -> None:
    """Check a header's claim before any memory is taken for it."""
    if header.nbytes > available:
        raise _damaged(
            source,
            f"shape {header.shape} of {header.dtype} takes {header.nbytes} bytes, but "
            f"at most {available} follow the header",
        )


def read(
    stream: IO[bytes], header: Header, source: str, trust: Trust, limit: int | None
) -> Any:
    """Read what follows a header. `limit`, if known, bounds the bytes that are left."""
    if header.dtype.hasobject:
        if not trust.allow_pickle:
            raise ValueError(
                f"load: {source} holds pickled objects, and loading those can run any "
                "code. If you trust the file, pass allow_pickle=True."
            )
        return trust.unpickle(stream)
    if limit is None:
        stream, limit = measured(stream, header.nbytes)
    _require_length(header, limit, source)
    try:
        return read_elements(stream, *header)
    except EOFError as error:
        raise _damaged(source, str(error) or "it ends early") from None


def mapped(stream: IO[bytes], header: Header, source: str, mode: Any) -> Any:
    """Share the memory of a map of what follows a header."""
    shape, dtype, order = header
    left = bytes_left(stream)
    if dtype.hasobject or left is None:
        raise ValueError(
            f"load: {source} holds objects or is not a regular file, so it cannot be "
            "mapped. Leave out mmap_mode."
        )
    _require_length(header, left, source)  # NumPy would lengthen a writable file.
    host = np.memmap(stream.name, dtype, mode, stream.tell(), shape, order)
    if not is_supported(dtype):
        return host
    if dtype.isnative:
        return asarray(host, copy=False)
    if mode == "r+":
        raise ValueError(
            f"load: {source} has the other byte order, so writes could not reach it. "
            "Load it without mmap_mode, and save it again."
        )
    result = asarray(host)
    result.flags.writeable = mode == "c"
    return result
