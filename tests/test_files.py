"""Saving and loading, in NumPy's formats."""

import gzip
import io
import os
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest

import cxarray as cx
from cxarray import _narrow, _streams
from file_cases import assert_same, written
from file_cases import folder as folder
from oracle import DTYPES, on_cpu, sample

VIEWS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[::-1, 1::2],
    lambda x: x[1, 2],
    lambda x: x[:0],
    lambda x: x.real[None, :, None],
]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(_streams, "PIECE_BYTES", 40)


def loaded(data, **options):
    return cx.load(io.BytesIO(data), **options)


def with_header(descr, shape):
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    return written(np.lib.format.write_array_header_1_0, fields) + bytes(64)


def peak_of(work):
    """Measure the memory that Python and NumPy take."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_files_are_numpys_byte_for_byte(dtype, small_pieces, folder):
    for view in VIEWS:
        host = sample((4, 6), dtype)
        x, host = view(cx.asarray(host)), view(host)
        assert written(cx.save, x) == written(np.save, host)
        for options in ({}, {"sep": ", "}, {"sep": "\n", "format": "<%s>"}):
            x.tofile("ours", **options)
            np.asarray(host).tofile("theirs", **options)
            assert (folder / "ours").read_bytes() == (folder / "theirs").read_bytes()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("byte_order", "<>")
def test_every_order_of_bytes_and_axes_loads(dtype, byte_order, small_pieces):
    for view in VIEWS:
        want = np.asarray(view(sample((4, 6), dtype)))
        stored = want.astype(want.dtype.newbyteorder(byte_order))
        np.save("a", stored)
        np.savez_compressed("a", x=stored)
        with cx.load("a.npz") as archive:
            for got in cx.load("a.npy"), cx.load("a.npy", "r"), archive["x"]:
                assert_same(got, want)
                assert got.flags.f_contiguous == stored.flags.f_contiguous


def test_files_of_numpys_keep_their_dtype_and_order(tmp_path):
    z = sample((2, 3), np.complex128) / 3
    for host in (z.real.copy(), z.astype(np.complex64).T, z):
        np.save(tmp_path / "a.npy", host)
        got = np.array(cx.load(tmp_path / "a.npy"))
        np.testing.assert_array_equal(got, host, strict=True)


@on_cpu
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_of_the_format_loads(version):
    host = sample(5)
    assert_same(loaded(written(np.lib.format.write_array, host, version)), host)
    records = np.ones(2, [("ψ" if version == (3, 0) else "é", "f4")])
    got = loaded(written(np.lib.format.write_array, records, version))
    np.testing.assert_array_equal(got, records, strict=True)


def test_arrays_follow_each_other_in_any_open_file():
    for opener in (open, gzip.open):
        with opener("a", "wb") as stream:
            cx.save(stream, cx.arange(500) * 2)
            cx.save(stream, [cx.asarray(1.5), cx.ones(3).sum()])
        with opener("a", "rb") as stream:
            assert_same(cx.load(stream), np.arange(500) * 2)
            assert_same(cx.load(stream), np.array([1.5, 3]))
            with pytest.raises(EOFError):
                cx.load(stream)


@pytest.mark.parametrize("name", ["savez", "savez_compressed"])
def test_an_archive_is_a_lazy_mapping(name, folder):
    host = sample((20, 30), np.complex64)
    getattr(cx, name)(folder / "a", -cx.asarray(host).T, step=3, label="first run")
    with np.load("a.npz") as theirs, cx.load("a.npz") as ours:
        assert list(ours) == ours.files == theirs.files == dir(ours.f)[::-1]
        assert len(ours) == 3
        assert "step" in ours
        assert ours.get("absent") is None
        np.testing.assert_array_equal(theirs["arr_0"], -host.T, strict=True)
        assert_same(ours["arr_0"], -host.T)
        assert_same(ours.f.step, np.array(3))
        assert str(ours["label"]) == "first run"
        assert repr(ours) == "NpzFile 'a.npz' with keys: step, label, arr_0"
    with pytest.raises(ValueError, match="closed"):
        ours["step"]
    with pytest.raises(ValueError, match="arr_0"):
        cx.savez("b", 1, arr_0=2)


@on_cpu
def test_an_archive_reads_only_what_is_asked_and_closes_only_its_own_file():
    stream = io.BytesIO(written(cx.savez, big=cx.ones(10**5), small=cx.ones(2)))
    with cx.profile() as cost, cx.load(stream) as archive:
        assert archive["small"].tolist() == [1, 1]
    assert cost.bytes_allocated < 10**5
    assert not stream.closed
    assert len(loaded(written(cx.savez))) == 0


def test_maps_write_through_only_if_asked_to():
    np.save("a", np.zeros(4))
    with pytest.raises(ValueError, match="read-only"):
        cx.load("a.npy", "r")[0] = 1
    private = cx.load("a.npy", "c")
    cx.load("a.npy", "r+")[1] = 2
    private[2] = 3
    assert np.load("a.npy").tolist() == [0, 2, 0, 0]
    with pytest.raises(ValueError, match="mmap_mode"):
        cx.load("a.npy", "w+")
    cx.save("a", cx.load("a.npy", "r")[::-1])
    assert np.load("a.npy").tolist() == [0, 0, 2, 0]
    np.save("swapped", np.zeros(4, ">f8"))
    with pytest.raises(ValueError, match="byte order"):
        cx.load("swapped.npy", "r+")


@on_cpu
def test_saving_and_loading_neither_copy_nor_share():
    x = cx.arange(2**20, dtype=float).reshape(2**10, -1)
    twin = x.copy()  # It holds the same bytes, so sharing either would copy them.
    cx.eval(x, twin)
    with cx.profile() as cost:
        for view in (x, x.T, x[::-1]):
            assert peak_of(lambda view=view: cx.save("a", view)) < x.nbytes / 2
        cx.savez("a", x)
        x.tofile("a")
    assert cost.kernels == cost.bytes_allocated == 0
    assert peak_of(lambda: cx.load("a.npy")) < x.nbytes / 2
    with pytest.raises(FileNotFoundError) as failure:  # It holds the frames.
        cx.save("absent/a", x)
    assert failure.value.filename == "absent/a.npy"
    arrays = x, cx.load("a.npy"), cx.load("a.npz")["arr_0"], cx.fromfile("a")
    with cx.profile() as cost:
        _pending = [array * 2 for array in arrays]
    assert cost.kernels == 0


@pytest.mark.parametrize("name", sorted(_narrow.NAMES))
@on_cpu
def test_narrow_dtypes_come_back(name):
    x = cx.asarray([[0.5, 1, 2], [4, 8, 0.25]], name).T
    cx.save("a", x)
    cx.savez("a", ours=x, numpys=np.array(x))
    cx.savetxt("a.txt", x)
    with cx.load("a.npz") as archive:
        texts = cx.loadtxt("a.txt", name), cx.genfromtxt("a.txt", name)
        for got in cx.load("a.npy"), cx.load("a.npy", "r"), *archive.values(), *texts:
            assert (got.dtype, got.tolist()) == (x.dtype, x.tolist())
    assert np.load("a.npy").dtype.names == (f"cxarray:{name}",)
    with pytest.raises(ValueError, match=r"cx\.save"):
        loaded(written(np.save, np.array(x)))


@on_cpu
@pytest.mark.parametrize("dtype", [[("saved_quarters", "i8")], "V8"], ids=str)
def test_registered_dtypes_come_back(dtype):
    cx.register_dtype(
        dtype,
        storage=cx.int64,
        compute=cx.float64,
        decode=lambda bits: bits / 4,
        encode=lambda x: (x * 4).astype(cx.int64),
    )
    x = cx.asarray([1.25, -3], dtype)
    cx.savetxt("a.txt", x)
    assert np.loadtxt("a.txt").tolist() == x.tolist()
    for got in loaded(written(cx.save, x)), cx.loadtxt("a.txt", x.dtype):
        assert (type(got), got.dtype, got.tolist()) == (cx.ndarray, x.dtype, x.tolist())


@on_cpu
def test_what_a_file_would_lose_is_refused():
    with pytest.raises(TypeError, match="cannot record the dtype"):
        cx.save("a", np.zeros(2, [("x", cx.bfloat16)]))
    with pytest.raises(TypeError, match="mask"):
        cx.savez("a", np.ma.masked_equal([1, 2], 2))
    with pytest.raises(ValueError, match="unknown dtype 'float7'"):
        loaded(with_header([("cxarray:float7", "V1")], (2,)))
    assert not os.listdir()


@on_cpu
def test_pickles_need_permission():
    objects = np.array([{"a": 1}, None])
    for data in written(cx.save, objects), pickle.dumps(objects):
        with pytest.raises(ValueError, match="allow_pickle=True"):
            loaded(data)
        assert loaded(data, allow_pickle=True).tolist() == objects.tolist()
    with pytest.raises(ValueError, match="allow_pickle=True"):
        loaded(written(cx.savez, x=objects))["x"]
    for writer in (cx.save, cx.savez):
        with pytest.raises(ValueError, match="allow_pickle=False"):
            writer("a", objects, allow_pickle=False)
    assert_same(loaded(cx.arange(3).dumps(), allow_pickle=True), np.arange(3))
    with pytest.raises(pickle.UnpicklingError):
        loaded(b"1.0 2.0 3.0", allow_pickle=True)


@on_cpu
@pytest.mark.parametrize("writer", [np.save, np.savez, np.savez_compressed])
def test_a_file_cut_anywhere_says_so(writer, folder):
    whole = written(writer, sample(6))
    for length in range(1, len(whole)):
        (folder / "a").write_bytes(whole[:length])
        for mode in (None, "r+"):
            with pytest.raises(ValueError, match="'a' is truncated"):
                cx.load("a", mode)
        assert os.path.getsize("a") == length


@on_cpu
@pytest.mark.filterwarnings("ignore:Data type alias")
@pytest.mark.parametrize("writer", [np.savez, np.savez_compressed])
def test_a_damaged_archive_never_gives_other_numbers(writer):
    host = np.arange(900) % 7
    whole, refusals = written(writer, x=host), 0
    ends = {*range(min(300, len(whole))), *range(len(whole) - 150, len(whole))}
    for position in ends:
        for bit in (1, 8, 128):
            data = bytearray(whole)
            data[position] ^= bit
            try:
                for got in loaded(data).values():
                    assert_same(got, host)
            except ValueError as error:
                assert str(error).startswith("load: ")
                assert ": ." not in str(error), "it gives no reason"
                refusals += 1
    assert refusals > len(ends)


@on_cpu
@pytest.mark.parametrize(
    ("descr", "shape"),
    [
        *(("<f8", shape) for shape in [(2**28,), (2**32, 2**32), (2**70,), (0, 2**70)]),
        *(("<f8", shape) for shape in [(-1,), (-2, -2), (1,) * 65, (1.5,)]),
        *((descr, (2,)) for descr in ["<U99999999", "(2,)f8", "what", 7, ()]),
        ([("cxarray:O", "V8")], (2,)),
        ([("cxarray:f8", "V2")], (2,)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_lying_header_takes_no_memory(descr, shape, folder):
    data = with_header(descr, shape)
    (folder / "a.npy").write_bytes(data)
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", data)
        archive.getinfo("x.npy").file_size = 2**50

    def work():
        for read in (
            lambda: cx.load("a.npy"),
            lambda: cx.load("a.npy", "r"),
            lambda: cx.load("a.npz")["x"],
            lambda: cx.load(gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data)))),
        ):
            with pytest.raises(ValueError, match="corrupt"):
                read()

    with cx.profile() as cost:
        assert peak_of(work) < 2**23
    assert cost.bytes_allocated == 0


@on_cpu
def test_a_huge_header_is_not_read():
    with pytest.raises(ValueError, match="max_header_size"):
        loaded(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{")


def test_fromfile(folder, device):
    host = sample(12, np.complex64)
    host.astype(">c8").tofile("a")
    assert_same(cx.fromfile(folder / "a", ">c8"), host)
    assert_same(cx.fromfile("a", ">c8", 2**60, offset=16), host[2:])
    assert_same(cx.fromfile("a", (">c8", 3), 2), host[:6].reshape(2, 3))
    for mode in ("rb", "r"):
        with open("a", mode) as stream:
            parts = [cx.fromfile(stream, ">c8", 5) for _ in range(4)]
        assert [part.size for part in parts] == [5, 5, 2, 0]
        assert_same(cx.concatenate(parts), host)
    with pytest.raises(ValueError, match=r"truncated.*count=11"):
        cx.fromfile("a", ">c8", offset=1)
    with pytest.raises(ValueError, match="cannot hold"):
        cx.fromfile("a", object)
    with open("a", "w") as stream:
        stream.write("7,")
        cx.asarray([1.5, 2], "bfloat16").tofile(stream, ",")
    got = cx.fromfile("a", "bfloat16", sep=",", like=cx.ones(1, device=device))
    assert (got.dtype, got.device, got.tolist()) == (cx.bfloat16, device, [7, 1.5, 2])


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
def test_text_comes_back_exactly(dtype, name):
    host = sample((5, 3), dtype).T
    options = {"delimiter": ",", "header": "a\nb", "footer": "c"}
    options["fmt"] = "%d" if dtype == "int16" else "%.18e"
    x = cx.asarray(host)
    assert written(cx.savetxt, x, **options) == written(np.savetxt, host, **options)
    cx.savetxt(name, x, **options)
    for reader in (cx.loadtxt, cx.genfromtxt):
        assert_same(reader(name, dtype, delimiter=","), host)
        got = reader(name, dtype, delimiter=",", usecols=(0, 2), unpack=True)
        assert_same(got, host[:, [0, 2]].T)


@on_cpu
@pytest.mark.parametrize("reader", [cx.loadtxt, cx.genfromtxt])
def test_columns_that_are_not_numbers_stay_numpys(reader):
    lines, dtype = ["Fe 55.8", "O 16"], [("element", "U2"), ("mass", "f8")]
    assert reader(lines, dtype).tolist() == [("Fe", 55.8), ("O", 16)]
    elements, masses = reader(lines, dtype, unpack=True)
    assert (type(elements), elements.tolist()) == (np.ndarray, ["Fe", "O"])
    assert_same(masses, np.array([55.8, 16]))


@on_cpu
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_is_no_part_of_the_first_number(encoding, folder):
    text, want = "\ufeff1,2\r\n3,4\r\n", np.array([[1.0, 2], [3, 4]])
    (folder / "a.csv").write_bytes(text.encode(encoding))
    assert_same(cx.loadtxt("a.csv", delimiter=","), want)
    for source in (folder / "a.csv", io.StringIO(text), io.BytesIO(text.encode())):
        assert_same(cx.genfromtxt(source, delimiter=","), want)


@on_cpu
@pytest.mark.filterwarnings("error")
def test_genfromtxt_warns_of_text_that_it_cannot_read(folder):
    text, want = "1;\n2,5;4\n", np.array([[1, np.nan], [np.nan, 4]])
    (folder / "a.csv").write_text(text)
    for source in ("a.csv", io.StringIO(text)):
        with pytest.warns(UserWarning, match="'2,5' is not a number") as caught:
            assert_same(cx.genfromtxt(source, delimiter=";"), want)
        assert caught[0].filename == __file__
    assert_same(cx.genfromtxt("a.csv", delimiter=";", loose=True), want)
    assert_same(cx.genfromtxt("a.csv", delimiter=";", missing_values={0: "2,5"}), want)
    with pytest.raises(ValueError, match="2,5"):
        cx.genfromtxt("a.csv", delimiter=";", loose=False)
    assert cx.genfromtxt(["1,"], delimiter=",", usemask=True).mask.tolist() == [0, 1]
