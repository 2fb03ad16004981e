"""Writing a file so that a failure leaves the old one whole."""

import contextlib
import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
File: TypeAlias = Path | IO[Any]

# A name in these stands for a file that is already open, as /dev/stdout does.
_DESCRIPTOR_FOLDERS = ("/dev/fd/", "/proc/")
# Why a file that may be written cannot be replaced: its folder forbids that, or it is
# mounted by itself.
_IRREPLACEABLE = {errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY, errno.EXDEV}


def is_ordinary(path: str) -> bool:
    """Tell whether a path names a regular file or nothing, and no pipe or device."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return False
    except FileNotFoundError:
        pass
    while True:  # `stat` has refused a cycle of links.
        folder, name = os.path.split(path)
        if not name or f"{os.path.realpath(folder)}/".startswith(_DESCRIPTOR_FOLDERS):
            return False
        if not os.path.islink(path):
            return True
        path = os.path.join(folder, os.readlink(path))


def _scratch_folder(path: str, target: str, exists: bool) -> str:
    """Make a private folder, beside the target if that is allowed."""
    try:
        return tempfile.mkdtemp(prefix=".cxarray-", dir=os.path.dirname(target))
    except OSError as error:
        if exists and error.errno in _IRREPLACEABLE:
            return tempfile.mkdtemp(prefix="cxarray-")
        raise OSError(error.errno, error.strerror, path) from None


def _inherit(draft: str, target: str) -> None:
    """Give the draft the old file's owner and permissions, and put it on the disk."""
    old = os.stat(target)
    with open(draft, "rb") as stream:
        # Only root can give a file away, but any member can keep its group.
        for owner in ((-1, old.st_gid), (old.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(draft, *owner)
        with contextlib.suppress(OSError):  # Some file systems have no permissions.
            shutil.copystat(target, draft)
            os.utime(draft)
        os.fsync(stream.fileno())


def _overwrite(draft: str, target: str) -> None:
    """Copy in place. The file grows first, so a full disk does no harm."""
    kept = os.path.getsize(target)
    with open(draft, "rb") as new:
        try:
            with open(target, "ab") as old:
                new.seek(kept)
                shutil.copyfileobj(new, old)
        except BaseException:
            os.truncate(target, kept)
            raise
        with open(os.open(target, os.O_WRONLY), "wb") as old:
            new.seek(0)
            shutil.copyfileobj(new, old)
            old.truncate()


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[str]:
    """Give a path to write to, whose file takes the place of `file` if all goes well.

    It has the same last part, since writers choose a compression by the name. A pipe or
    a device has nothing to keep and must not be replaced, so it is given as it is.
    """
    path = os.fsdecode(file)
    if not is_ordinary(path):
        yield path
        return
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if exists:  # Renaming would not notice that the file is read-only.
        os.close(os.open(path, os.O_WRONLY))
    folder = _scratch_folder(path, target, exists)
    try:
        draft = os.path.join(folder, os.path.basename(path))
        yield draft
        if exists:
            _inherit(draft, target)
        try:
            os.replace(draft, target)
        except OSError as error:
            if not exists or error.errno not in _IRREPLACEABLE:
                raise
            _overwrite(draft, target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def writing(file: Any) -> Iterator[IO[Any]]:
    """Open a path's replacement for bytes, or pass on a file that is open already."""
    if hasattr(file, "write"):
        yield file
        if hasattr(file, "flush"):  # NumPy's writers leave nothing in the buffer.
            file.flush()
    else:
        with replacing(file) as path, open(path, "wb") as stream:
            yield stream
