"""Saving and loading arrays in NumPy's binary formats."""

import contextlib
import io
import operator
import os
import pickle
from collections.abc import Callable, Iterator
from typing import IO, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core, _npy
from cxarray._conventions import as_text
from cxarray._core import host_view, ndarray
from cxarray._creation import device_like
from cxarray._dtypes import as_dtype
from cxarray._replacing import File, writing
from cxarray._streams import (
    Sink,
    adopted,
    measured,
    pieces,
    read_elements,
    read_up_to,
    write_elements,
)
from cxarray._text_files import finished, parsed_dtype, printable

__all__ = ["fromfile", "load", "save", "savez", "savez_compressed"]

_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")  # The second is that of an empty archive.
_MAP_MODES = {"r": "r", "r+": "r+", "c": "c"}
_MAP_MODES |= {"readonly": "r", "readwrite": "r+", "copyonwrite": "c"}


def _with_suffix(file: Any, suffix: str) -> Any:
    if hasattr(file, "write"):
        return file
    return os.fsdecode(file).removesuffix(suffix) + suffix


def _name_of(file: Any) -> str:
    """Name a file for an error message."""
    name = getattr(file, "name", None) if hasattr(file, "read") else os.fsdecode(file)
    return repr(name) if name and isinstance(name, str) else "the file"


def save(file: File, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write an array in the .npy format. If that fails, the old file stays whole.

    Args:
        file: An open file, or a path, which gains ".npy" unless it ends so.
        arr: The array. Narrow and registered dtypes are recorded too.
        allow_pickle: Whether a NumPy array of objects may be written, as a pickle.

    Examples:
        >>> import io
        >>> cx.save(stream := io.BytesIO(), cx.asarray([1j, 2]))
        >>> cx.load(io.BytesIO(stream.getvalue()))
        array([0.+1.j, 2.+0.j])
    """
    host = _npy.storable(arr, allow_pickle, "save")
    with writing(_with_suffix(file, ".npy")) as stream:
        _npy.write(stream, host)


def _save_archive(
    writer: Callable[..., None],
    file: File,
    unnamed: tuple[ArrayLike, ...],
    named: dict[str, ArrayLike],
    allow_pickle: bool,
) -> None:
    caller, values = writer.__name__, dict(named)
    for position, value in enumerate(unnamed):
        if (name := f"arr_{position}") in values:
            raise ValueError(
                f"{caller}: unnamed array {position} is stored as {name}, which is "
                "also a keyword. Rename that."
            )
        values[name] = value
    # Evaluated together, the arrays share their work.
    _core.eval(*(x for x in values.values() if isinstance(x, ndarray)))
    hosts = {key: _npy.storable(x, allow_pickle, caller) for key, x in values.items()}
    with writing(_with_suffix(file, ".npz")) as stream:
        writer(stream, **hosts)


def savez(
    file: File, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    """Write arrays to an .npz archive. If that fails, the old file stays whole.

    Args:
        file: An open file, or a path, which gains ".npz" unless it ends so.
        *args: Arrays to store as "arr_0", "arr_1" and so on.
        allow_pickle: Whether a NumPy array of objects may be written, as a pickle.
        **kwds: Arrays to store by name.

    Examples:
        >>> import io
        >>> cx.savez(stream := io.BytesIO(), cx.ones(2), steps=cx.arange(3))
        >>> dict(cx.load(io.BytesIO(stream.getvalue())))
        {'steps': array([0, 1, 2]), 'arr_0': array([1., 1.])}
    """
    _save_archive(np.savez, file, args, kwds, allow_pickle)


def savez_compressed(
    file: File, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    """Write arrays as `savez` does, and compress them.

    Examples:
        >>> import io
        >>> cx.savez_compressed(stream := io.BytesIO(), field=cx.zeros(10_000))
        >>> stream.tell() < 1000
        True
    """
    _save_archive(np.savez_compressed, file, args, kwds, allow_pickle)


def _load_pickle(
    stream: IO[bytes], start: bytes, source: str, trust: _npy.Trust
) -> Any:
    """Deal with a file that starts as neither format does."""
    if not start:
        raise EOFError(f"load: no data left in {source}.")
    if any(whole.startswith(start) for whole in (_npy.MAGIC, *_ZIP_STARTS)):
        raise ValueError(f"load: {source} is truncated: it has {len(start)} bytes.")
    if not trust.allow_pickle:
        raise ValueError(
            f"load: {source} is neither .npy nor .npz, since it starts with {start!r}. "
            "Use loadtxt for text and fromfile for raw elements. If it is a pickle and "
            "you trust it, pass allow_pickle=True."
        )
    stream.seek(-len(start), os.SEEK_CUR)
    try:
        return adopted(trust.unpickle(stream))
    except Exception as error:
        raise pickle.UnpicklingError(
            f"load: {source} is neither .npy nor .npz, and fails as a pickle: {error}"
        ) from error


def load(
    file: File,
    mmap_mode: str | None = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    *,
    max_header_size: int = 10_000,
) -> Any:
    """Read an .npy file, an .npz archive or a pickle.

    Args:
        file: A path, or a file that is open for bytes.
        mmap_mode: Map an .npy file instead of reading it: "r" is read-only, "r+" writes
            to the file, and "c" writes only to memory. The array is then shared, so
            operations on it run at once.
        allow_pickle: Whether to load pickled objects, which can run any code.
        fix_imports: For pickles from Python 2, as in `pickle.load`.
        encoding: Likewise: "ASCII", "latin1" or "bytes".
        max_header_size: The most bytes of header to parse, unless pickles are allowed.

    Returns:
        An array, or for an archive a mapping from names to arrays, which is also a
        context manager. Strings, dates, records and objects come as NumPy arrays.

    Raises:
        ValueError: If the file is truncated or corrupt.
        EOFError: If nothing is left to read.

    Examples:
        >>> import io
        >>> cx.savez(stream := io.BytesIO(), x=cx.ones(2, cx.bfloat16))
        >>> with cx.load(io.BytesIO(stream.getvalue())) as archive:
        ...     archive["x"].dtype
        dtype(bfloat16)
    """
    if encoding not in ("ASCII", "latin1", "bytes"):  # Others would corrupt numbers.
        raise ValueError(
            f"load: encoding must be 'ASCII', 'latin1' or 'bytes', not {encoding!r}."
        )
    if mmap_mode and mmap_mode not in _MAP_MODES:
        raise ValueError(
            f"load: mmap_mode must be 'r', 'r+' or 'c', not {mmap_mode!r}."
        )
    if isinstance(file, io.TextIOBase):
        raise TypeError("load: the file is open for text. Open it with mode 'rb'.")
    mode, source = _MAP_MODES.get(mmap_mode or ""), _name_of(file)
    trust = _npy.Trust(allow_pickle, fix_imports, encoding, max_header_size)
    is_path = not hasattr(file, "read")
    with contextlib.ExitStack() as opened:
        stream: Any = file
        if is_path:
            stream = opened.enter_context(open(os.fsdecode(stream), "rb"))
        start = read_up_to(stream, len(_npy.MAGIC))
        if start.startswith(_ZIP_STARTS):
            from cxarray._npz import NpzFile  # `zipfile` is slow to import.

            archive = NpzFile(stream, is_path, source, trust)
            opened.pop_all()
            return archive
        if start != _npy.MAGIC:
            return _load_pickle(stream, start, source, trust)
        header = _npy.read_header(stream, source, trust)
        if mode is None or header.nbytes == 0:
            return _npy.read(stream, header, source, trust, None)
        if not is_path:
            raise TypeError("load: mmap_mode needs a path, not an open file.")
        return _npy.mapped(stream, header, source, mode)


def _read_raw(
    stream: IO[bytes],
    dtype: np.dtype[Any],
    count: int,
    offset: int,
    source: str,
    device: str | None,
) -> Any:
    if dtype.hasobject or dtype.itemsize == 0:
        raise ValueError(f"fromfile: raw bytes cannot hold the dtype {dtype}.")
    if offset:
        stream.seek(offset, os.SEEK_CUR)
    stream, size = measured(stream, count * dtype.itemsize if count >= 0 else None)
    found, spare = divmod(size, dtype.itemsize)
    if spare:
        raise ValueError(
            f"fromfile: {source} ends {spare} bytes into an element of {dtype}, so it "
            f"is truncated or holds another dtype. To read the whole elements, pass "
            f"count={found}."
        )
    return read_elements(stream, (found, *dtype.shape), dtype.base, device=device)


def fromfile(
    file: File,
    dtype: DTypeLike | None = float,
    count: SupportsIndex = -1,
    sep: str = "",
    offset: SupportsIndex = 0,
    *,
    like: object = None,
) -> Any:
    """Read a vector from a file that has no header, such as `ndarray.tofile` writes.

    Args:
        file: A path or an open file.
        dtype: What the file holds. Strings, dates and records come as a NumPy array.
        count: The most elements to read. The default reads them all.
        sep: If given, the file is text, and this separates the numbers.
        offset: How many bytes of a binary file to skip.
        like: An array, whose device the result takes.

    Examples:
        >>> import io
        >>> cx.fromfile(io.BytesIO(bytes([0, 1, 0, 2])), ">i2")
        array([1, 2], dtype=int16)
    """
    device, kind = device_like(like, "fromfile"), as_dtype(dtype)
    wanted, skipped = operator.index(count), operator.index(offset)
    opened: Any = file
    if sep:
        host = np.fromfile(opened, parsed_dtype(kind), wanted, sep, skipped)
        read = finished(host, kind, device)
    elif isinstance(file, io.TextIOBase):
        read = adopted(np.fromfile(opened, kind, wanted, offset=skipped), device)
    elif hasattr(file, "read"):
        read = _read_raw(opened, kind, wanted, skipped, _name_of(file), device)
    else:
        with open(os.fsdecode(opened), "rb") as stream:
            read = _read_raw(stream, kind, wanted, skipped, _name_of(file), device)
    return read


def _joined(x: ndarray, sep: str, format: str) -> Iterator[str]:
    """Give the elements as text, a piece at a time."""
    for index, piece in enumerate(pieces(printable(x, "tofile"))):
        cells = ((format or "%s") % (number,) for number in piece.tolist())
        yield (sep if index else "") + sep.join(cells)


def write_raw(x: ndarray, file: File, sep: str, format: str) -> None:
    """Do the work of `ndarray.tofile`."""
    as_text(sep or "", "tofile", "sep")
    host = host_view(x)
    with writing(file) as stream:
        if isinstance(stream, io.TextIOWrapper):
            stream.flush()
            stream = stream.buffer
        if not sep:
            write_elements(stream, host)
        elif isinstance(stream, io.TextIOBase):
            stream.writelines(_joined(x, sep, format))
        else:
            for text in _joined(x, sep, format):
                Sink(stream).write(text.encode())


def write_pickle(x: ndarray, file: File) -> None:
    """Do the work of `ndarray.dump`."""
    _core.eval(x)
    with writing(file) as stream:
        pickle.dump(x, Sink(stream))
