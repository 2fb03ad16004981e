"""Tables of numbers in text, through NumPy's parsers and formatter."""

import codecs
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray._conventions import MISSING, acyclic
from cxarray._core import asarray, host_view, ndarray
from cxarray._creation import device_like
from cxarray._dtypes import as_dtype, compute_dtype, machine_dtype
from cxarray._replacing import File, is_ordinary, replacing
from cxarray._streams import USER_DEFINED, Host, adopted, is_supported

__all__ = ["genfromtxt", "loadtxt", "savetxt"]

_Source: TypeAlias = File | Iterable[str] | Iterable[bytes]

# UTF-32's mark starts as UTF-16's does, so it comes first.
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LONGEST_MARK = 4
_UNREADABLE = "Cannot convert string "  # How NumPy's strict parser complains.


def _is_coded(dtype: np.dtype[Any]) -> bool:
    """Tell whether a dtype is narrow or registered, so NumPy cannot parse it."""
    is_numpys = dtype.kind in "biufc" and dtype.isbuiltin != USER_DEFINED
    return not is_numpys and is_supported(dtype)


def parsed_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Give the dtype as which to parse numbers, so that they round only once more."""
    if not _is_coded(dtype):
        return dtype
    machine = machine_dtype(dtype)
    return np.result_type(machine, np.float64) if machine.kind in "fc" else machine


def printable(x: ArrayLike, caller: str) -> Host:
    """Evaluate, and give a NumPy array of the numbers rather than of their codes."""
    host = host_view(x) if isinstance(x, ndarray) else np.asarray(acyclic(x))
    if not _is_coded(host.dtype):
        return host
    coded = x if isinstance(x, ndarray) else asarray(host)
    return host_view(coded.astype(compute_dtype(host.dtype, caller)))


def finished(read: Any, dtype: np.dtype[Any] | None, device: str | None) -> Any:
    """Convert a parsed table, or the list of columns that unpacking records gives."""
    if isinstance(read, list):
        return [adopted(column, device) for column in read]
    result = adopted(read, device)
    if dtype is not None and isinstance(result, ndarray) and _is_coded(dtype):
        return result.astype(dtype)
    return result


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _can_reread(source: Any) -> bool:
    return _is_path(source) and is_ordinary(os.fsdecode(source))


def _encoding_of(source: Any, encoding: str | None) -> str | None:
    """Heed a byte-order mark, which NumPy would take for part of the first number."""
    is_default = encoding is None or str(encoding).lower() in ("utf-8", "utf8", "utf_8")
    if not (is_default and _can_reread(source) and os.path.exists(source)):
        return encoding
    with open(source, "rb") as stream:
        start = stream.read(_LONGEST_MARK)
    return next((_MARKS[mark] for mark in _MARKS if start.startswith(mark)), encoding)


def _unmarked(source: Iterable[Any]) -> Iterator[Any]:
    """Give the lines, less any UTF-8 byte-order mark."""

    def strip(line: Any) -> Any:
        if isinstance(line, bytes):
            return line.removeprefix(codecs.BOM_UTF8)
        return line.removeprefix("\ufeff") if isinstance(line, str) else line

    lines = iter(source)
    return itertools.chain(map(strip, itertools.islice(lines, 1)), lines)


def loadtxt(
    fname: _Source,
    dtype: DTypeLike | None = float,
    comments: str | Sequence[str] | None = "#",
    delimiter: str | None = None,
    converters: Any = None,
    skiprows: int = 0,
    usecols: int | Sequence[int] | None = None,
    unpack: bool = False,
    ndmin: Any = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
    *,
    quotechar: str | None = None,
    like: object = None,
) -> Any:
    """Read a table in which every row is complete, as `numpy.loadtxt` does.

    Args:
        fname: A path, which may end in .gz, .bz2 or .xz, an open file, or lines.
        dtype: The dtype. Strings, dates and records come as a NumPy array.
        comments: What starts a comment.
        delimiter: What separates the columns. The default is any white space.
        converters: A function that parses every cell, or a dict of them by column.
        skiprows: How many lines to skip first.
        usecols: The columns to keep.
        unpack: Whether to transpose, so that `x, y = loadtxt(...)` gives columns.
        ndmin: The least number of axes: 0, 1 or 2.
        encoding: The encoding. By default a byte-order mark, or the locale, decides.
        max_rows: The most rows to read.
        quotechar: What quotes a cell.
        like: An array, whose device the result takes.

    Examples:
        >>> cx.loadtxt(["# t z", "0 1+2j", "1 3j"], complex, usecols=1)
        array([1.+2.j, 0.+3.j])
    """
    device, kind = device_like(like, "loadtxt"), as_dtype(dtype)
    source: Any = fname
    read = np.loadtxt(
        *(source, parsed_dtype(kind), comments, delimiter, converters, skiprows),
        *(usecols, unpack, ndmin, _encoding_of(source, encoding), max_rows),
        quotechar=quotechar,
    )
    return finished(read, kind, device)


def _parse_and_warn(parse: Callable[[Any, bool], Any], source: Any) -> Any:
    """Parse loosely, but say so if that turns some text into a filling value."""
    first, second = (source, source) if _is_path(source) else itertools.tee(source)
    try:
        return parse(first, False)
    except ValueError as error:
        if not str(error).startswith(_UNREADABLE):
            raise
        cell = str(error).removeprefix(_UNREADABLE)
    warnings.warn(
        f"genfromtxt: {cell} is not a number of this dtype, so it and any like it "
        "become the filling value, such as NaN. Check delimiter and skip_header, list "
        "it in missing_values, or pass loose=True to accept that.",
        UserWarning,
        stacklevel=3,
    )
    return parse(second, True)


def genfromtxt(
    fname: _Source,
    dtype: DTypeLike | None = float,
    comments: str | None = "#",
    delimiter: str | int | Iterable[int] | None = None,
    skip_header: int = 0,
    skip_footer: int = 0,
    converters: Any = None,
    missing_values: Any = None,
    filling_values: Any = None,
    usecols: Any = None,
    names: Any = None,
    excludelist: Sequence[str] | None = None,
    deletechars: str = MISSING,
    replace_space: str = "_",
    autostrip: bool = False,
    case_sensitive: bool | str = True,
    defaultfmt: str = "f%i",
    unpack: bool | None = None,
    usemask: bool = False,
    loose: bool = MISSING,
    invalid_raise: bool = True,
    max_rows: int | None = None,
    encoding: str | None = None,
    *,
    ndmin: int = 0,
    like: object = None,
) -> Any:
    """Read a table that may lack some values. The arguments are `numpy.genfromtxt`'s.

    A cell that is neither a number nor missing becomes the filling value, as in NumPy,
    but with a warning. `loose=True` silences that, and `loose=False` raises instead.

    Returns:
        An array. With `names`, `usemask` or a dtype that we lack, it is NumPy's.

    Examples:
        >>> cx.genfromtxt(["1,,3"], delimiter=",")
        array([ 1., nan,  3.])
    """
    device = device_like(like, "genfromtxt")
    # NumPy also takes a sequence with a dtype for each column, which is no dtype.
    is_one_dtype = dtype is not None and not isinstance(dtype, list | tuple)
    kind = as_dtype(dtype) if is_one_dtype else None
    options: dict[str, Any] = {
        "dtype": parsed_dtype(kind) if kind is not None and _is_coded(kind) else dtype,
        "comments": comments,
        "delimiter": delimiter,
        "skip_header": skip_header,
        "skip_footer": skip_footer,
        "converters": converters,
        "missing_values": missing_values,
        "filling_values": filling_values,
        "usecols": usecols,
        "names": names,
        "excludelist": excludelist,
        "replace_space": replace_space,
        "autostrip": autostrip,
        "case_sensitive": case_sensitive,
        "defaultfmt": defaultfmt,
        "unpack": unpack,
        "usemask": usemask,
        "invalid_raise": invalid_raise,
        "max_rows": max_rows,
        "encoding": _encoding_of(fname, encoding),
        "ndmin": ndmin,
    }
    if deletechars is not MISSING:
        options["deletechars"] = deletechars

    def parse(source: Any, is_loose: bool) -> Any:
        return np.genfromtxt(source, loose=is_loose, **options)

    source: Any = fname
    if not _is_path(source):
        source = _unmarked(source)
    if loose is not MISSING:
        read = parse(source, loose)
    elif converters or (_is_path(source) and not _can_reread(source)):
        read = parse(source, True)  # Neither can safely be run twice.
    else:
        read = _parse_and_warn(parse, source)
    return finished(read, kind, device)


def savetxt(
    fname: File,
    X: ArrayLike,
    fmt: str | Sequence[str] = "%.18e",
    delimiter: str = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: str = "# ",
    encoding: str | None = None,
) -> None:
    """Write a vector or a matrix as text. If that fails, the old file stays whole.

    Args:
        fname: An open file, or a path. One that ends in .gz, .bz2 or .xz is compressed.
        X: The array.
        fmt: The `%` format of every cell, of each column, or of a whole row.
        delimiter: What separates the columns.
        newline: What ends a row.
        header: Text to put first.
        footer: Text to put last.
        comments: What starts each line of those two.
        encoding: The encoding.

    Examples:
        >>> import sys
        >>> cx.savetxt(sys.stdout, cx.eye(2), "%g", ",", header="x,y")
        # x,y
        1,0
        0,1
    """
    host = printable(X, "savetxt")
    options = fmt, delimiter, newline, header, footer, comments, encoding
    target: Any = fname
    if not isinstance(target, str | bytes | os.PathLike):
        np.savetxt(target, host, *options)
        return
    with replacing(target) as path:
        np.savetxt(path, host, *options)
