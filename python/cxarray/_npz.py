"""Reading NumPy's .npz archives."""

import contextlib
import errno
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any, Self

from cxarray import _npy
from cxarray._streams import PIECE_BYTES, read_up_to

# The most that each method can expand its input by.
_EXPANSION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}
_SHOWN_NAMES = 5


class DamagedArchive(zipfile.BadZipFile, ValueError):
    """NumPy raises one base or the other, depending on where the damage is."""


@contextlib.contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    """Gather the many ways in which `zipfile` reacts to bad bytes."""
    try:
        yield
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OverflowError),
        *(UnicodeDecodeError, RuntimeError, OSError),
    ) as error:
        # A bad offset makes a seek fail. Any other errno is the system's own trouble.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        reason = str(error) or "it ends early"
        raise DamagedArchive(
            f"load: {source} is truncated or corrupt: {reason}. Copy or save it again."
        ) from error


class _Attributes:
    """The arrays of an archive, as attributes."""

    def __init__(self, archive: "NpzFile") -> None:
        self._archive = archive

    def __getattr__(self, name: str) -> Any:
        if name == "_archive" or name not in self._archive:
            raise AttributeError(name)
        return self._archive[name]

    def __dir__(self) -> list[str]:
        return list(self._archive)


class NpzFile(Mapping[str, Any]):
    """The arrays of an archive by name. Each is read anew when it is asked for.

    Attributes:
        files: The names.
        zip: The `zipfile.ZipFile`, or None once it is closed.
    """

    def __init__(
        self, stream: IO[bytes], owns_stream: bool, source: str, trust: _npy.Trust
    ) -> None:
        self.zip: zipfile.ZipFile | None = None
        self._owned = stream if owns_stream else None
        self._source, self._trust = source, trust
        with _reporting_damage(source):
            self._size = stream.seek(0, os.SEEK_END)
            self.zip = zipfile.ZipFile(stream)
        members = self.zip.infolist()
        self.files = [member.filename.removesuffix(".npy") for member in members]
        self._members = {member.filename: member for member in members}
        self._members.update(zip(self.files, members, strict=True))

    @property
    def f(self) -> Any:
        """The arrays as attributes: `archive.f.x` is `archive["x"]`."""
        return _Attributes(self)

    def __getitem__(self, key: str) -> Any:
        if key not in self._members:
            raise KeyError(
                f"{key} is not a file in the archive, which has {self.files}"
            )
        if self.zip is None:
            raise ValueError(
                f"load: {self._source} is closed. Read its arrays inside the `with`."
            )
        member, source = self._members[key], f"{key!r} in {self._source}"
        if not 0 <= member.header_offset < self._size:
            raise DamagedArchive(
                f"load: {source} is corrupt: it lies outside the file."
            )
        # The directory's word for the size is as open to damage as the header's.
        expansion = _EXPANSION.get(member.compress_type)
        limit = expansion and min(member.file_size, expansion * self._size)
        with _reporting_damage(source), self.zip.open(member) as stream:
            start = stream.read(len(_npy.MAGIC))
            if start != _npy.MAGIC:
                return start + read_up_to(stream, None)
            header = _npy.read_header(stream, source, self._trust)
            result = _npy.read(stream, header, source, self._trust, limit)
            while stream.read(PIECE_BYTES):  # The checksum is compared at the end.
                pass
            return result

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __repr__(self) -> str:
        more = "..." if len(self) > _SHOWN_NAMES else ""
        shown = ", ".join(self.files[:_SHOWN_NAMES])
        return f"NpzFile {self._source} with keys: {shown}{more}"

    def close(self) -> None:
        """Close the archive, and its file if `load` opened that."""
        for opened in (self.zip, self._owned):
            if opened is not None:
                opened.close()
        self.zip = self._owned = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()
