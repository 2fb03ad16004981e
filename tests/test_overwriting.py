"""A failed save spares the old file, and one that works respects links and pipes."""

import contextlib
import errno
import io
import os
import resource
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx
from file_cases import assert_same, written
from file_cases import folder as folder
from oracle import on_cpu, sample

OLD = b"the old contents"
# Each with a name that it writes to as it is.
WRITERS = {
    "a.npy": cx.save,
    "a.npz": cx.savez,
    "compressed.npz": cx.savez_compressed,
    "a.txt": cx.savetxt,
    "a.txt.gz": cx.savetxt,
    "a.raw": lambda file, x: x.tofile(file),
    "a.csv": lambda file, x: x.tofile(file, ","),
    "a.pickle": lambda file, x: x.dump(file),
}
each_writer = pytest.mark.parametrize("name", WRITERS)


@contextlib.contextmanager
def disk_full_after(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@on_cpu
def test_a_bad_format_leaves_the_old_text(folder):
    (folder / "a").write_bytes(OLD)
    with pytest.raises(ValueError, match="fmt"):
        cx.savetxt("a", cx.eye(3), "%f %f")
    assert (folder / "a").read_bytes() == OLD


@each_writer
def test_a_pending_error_leaves_the_old_file(name, folder):
    (folder / name).write_bytes(OLD)
    failed = cx.arange(5.0)[cx.arange(5000) * 2]
    with pytest.raises(IndexError):
        WRITERS[name](name, failed)
    assert (os.listdir(), (folder / name).read_bytes()) == ([name], OLD)


@on_cpu
@each_writer
@pytest.mark.parametrize("size", [60, 60_000])
def test_a_full_disk_raises_and_leaves_the_old_file(name, size, folder):
    (folder / name).write_bytes(OLD)
    x = cx.asarray(sample(size))
    with pytest.raises(OSError, match="too large"), disk_full_after(300):
        WRITERS[name](name, x)
    assert (os.listdir(), (folder / name).read_bytes()) == ([name], OLD)


@on_cpu
@each_writer
def test_an_interrupt_leaves_the_old_file(name, folder, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    (folder / name).write_bytes(OLD)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        WRITERS[name](name, cx.ones(3))
    assert (os.listdir(), (folder / name).read_bytes()) == ([name], OLD)


@on_cpu
@each_writer
def test_saving_follows_links_and_keeps_permissions(name, folder):
    (folder / "store").mkdir()
    target = folder / "store" / ("long" * 63)
    os.symlink(target, name)
    WRITERS[name](name, cx.ones(3))
    (folder / "plain").touch()
    assert target.stat().st_mode == (folder / "plain").stat().st_mode
    target.chmod(0o640)
    if os.getuid() == 0:
        os.chown(target, 12, 34)
    os.utime(target, (0, 0))
    old = target.stat()
    WRITERS[name](os.fsencode(name), cx.asarray(sample(100)))
    new = target.stat()
    assert os.path.islink(name)
    assert (new.st_mode, new.st_uid, new.st_gid) == (
        old.st_mode,
        old.st_uid,
        old.st_gid,
    )
    assert new.st_size > old.st_size
    assert new.st_mtime > 0
    assert os.listdir("store") == [target.name]


@on_cpu
@pytest.mark.skipif(os.getuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced():
    cx.save("a", [1])
    os.chmod("a.npy", 0o444)
    with pytest.raises(PermissionError):
        cx.save("a", [2])


@on_cpu
@pytest.mark.parametrize("size", [1, 500])
def test_a_file_that_cannot_be_replaced_is_overwritten(size, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EBUSY, "it is a mount point")

    cx.save("a", cx.ones(50))
    monkeypatch.setattr(os, "replace", refuse)
    cx.save("a", cx.arange(size))
    with open("a.npy", "rb") as stream:
        assert stream.read() == written(np.save, np.arange(size))
    assert os.listdir() == ["a.npy"]


@on_cpu
def test_a_full_disk_spares_a_file_that_cannot_be_replaced(folder, monkeypatch):
    (folder / "a.npy").write_bytes(OLD)
    with pytest.raises(OSError, match="too large"), contextlib.ExitStack() as stack:

        def fill_the_disk_and_refuse(*paths):
            stack.enter_context(disk_full_after(300))
            raise OSError(errno.EBUSY, "it is a mount point")

        monkeypatch.setattr(os, "replace", fill_the_disk_and_refuse)
        cx.save("a", cx.arange(500))
    assert (folder / "a.npy").read_bytes() == OLD


@on_cpu
def test_pipes_and_descriptors_are_written_in_place():
    os.mkfifo("pipe.npy")
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(cx.load, "pipe.npy")
        cx.save("pipe.npy", cx.arange(50_000))
        assert_same(reading.result(30), np.arange(50_000))
    assert stat.S_ISFIFO(os.stat("pipe.npy").st_mode)
    with tempfile.NamedTemporaryFile(dir=".") as stream:
        cx.arange(3, dtype=cx.uint8).tofile(f"/dev/fd/{stream.fileno()}")
        stream.seek(0)
        assert stream.read() == bytes([0, 1, 2])


@on_cpu
def test_short_writes_are_continued():
    class Slow(io.RawIOBase):
        held = b""

        def write(self, data):
            self.held += bytes(data[:7])
            return len(data[:7])

    cx.save(stream := Slow(), cx.arange(9))
    assert stream.held == written(np.save, np.arange(9))
