"""Memory, imports, and the array methods that deal in bytes and flat positions."""

import io
import pickle

import numpy as np
import pytest

import cxarray as cx
from expressions import (
    ALL_DTYPES,
    assert_expression_matches,
    assert_matches_for_each,
    lines,
)
from oracle import DTYPES, sample

CASES = lines("""
    xp.isfortran(m), xp.isfortran(m.T), xp.isfortran(v), xp.isfortran(t[:, ::2].T)
    xp.iterable(v), xp.iterable(s), xp.iterable(v[0]), xp.iterable("a"), xp.iterable(1)
    xp.require(m) is m, xp.require(m, None, "CAWOE") is m, xp.require([1], "f4", like=v)
    xp.require(m, None, ["f_contiguous"]).strides, xp.require(m[1], None, "O").base
    r = xp.require(xp.broadcast_to(v, 6), requirements="W"); r[0] = 7; r, v
    xp.require(m, None, "CF")
    xp.fromiter(range(4), "i1"), xp.fromiter(iter(v), float, 2)
    xp.fromiter([], complex),
    xp.fromiter([(1, 2), (3, 4)], (int, 2)), xp.fromiter([1, 2], (int, 2))
    xp.fromiter({1.5}, int),
    xp.fromiter(range(40_000), int), xp.fromiter(m, (float, 4), like=v)
    it = iter(range(5)); xp.fromiter(it, int, 2), xp.fromiter(it, int, 0), next(it)
    xp.fromiter(range(2), int, 3)
    xp.fromiter([[1, 2]], int)
    xp.fromiter([300], "i1")
    xp.fromiter(3, int)
    xp.frombuffer(v.tobytes()), xp.frombuffer(bytes(range(9)), "i2", 3, 1)
    xp.frombuffer(b""),
    xp.frombuffer(bytes(8)).flags.writeable, xp.frombuffer(t, "i2")
    b = bytearray(4); x = xp.frombuffer(b, "u1"); b[0] = 1; y = x * 1; b[0] = 2; \
        x[1] = 3; y, b
    xp.frombuffer(bytes(7))
    xp.frombuffer(bytes(8), count=2)
    xp.fromstring("1 2  3", int, sep=" "), xp.fromstring("1+2j,3", complex, 1, sep=",")
    xp.fromstring("1,x", sep=",")
    xp.fromstring("1,2,x", count=1, sep=","), xp.fromstring("", sep=" ", like=v)
    xp.fromstring("1,2,x", count=3, sep=",")
    xp.fromstring(b"12345678")
    xp.asarray_chkfinite(v) is v, xp.asarray_chkfinite([1], "f4")
    xp.asarray_chkfinite(e),
    xp.asarray_chkfinite([1, np.inf])
    xp.asarray_chkfinite([complex(0, np.nan)])
    list(m.T.flat), list(s.flat), list(e.flat), len(t.flat), m.flat.base is m
    m.T.flat.copy(),
    f = t.flat; a = f.coords; next(f); next(f); \
        a, f.index, f.coords, len(list(f)), f.coords
    f = v.flat; next(f); v[1] = 7; next(f)
    xp.asarray(m.T.flat), xp.sum(t.flat), i.flat == 3, i.flat < 2
    isinstance(v.flat, xp.flatiter),
    m.flat = [1, 2, 3, 4, 5]; t.T.flat = v * 9; v.flat = 2; s.flat = i; \
        i.flat = []; m, t, v, s, i
    z.flat[::5] += 1; c = z.flat[:]; c[0] = 0; m.T.flat[m.flat > 0] = [7, 8]; z, m
    s.flat[0], s.flat[[0, -1]], s.flat[:], e.flat[:], e.T.flat[[]], m.flat[()]
    m.T.flat[i[0]],
    xp.broadcast_to(v, 6).flat[0] = 1; 0
    v.flat[0] = [1, 2]; 0
    v.byteswap(True) is v, v.view("u8"), i[0].byteswap(), e.byteswap()
    t[:, ::2].byteswap(inplace=True); t
    xp.broadcast_to(v, 6).byteswap(True)
    z.getfield("f4", 4), t.T.getfield("u1", 3), t.getfield("i2", 1), s.getfield("i8")
    z.T.setfield(3, "f4", 4); t.getfield("u2")[0] = 1; z, t, i[0].getfield("i4")
    v.getfield("c16")
    v.getfield("f4", 5)
    v.setfield(0, "f4", -1)
    m.resize(3, 4), m.resize((3, 4)), m.resize(), m
    d = i.data; d[0] = 9; d.shape, d.format, i + 1
    xp.ndarray[int, float].__origin__ is xp.ndarray
""")


@pytest.mark.parametrize("source", CASES)
def test_expression(source):
    assert_expression_matches(source)


@pytest.mark.parametrize("name", ["shares_memory", "may_share_memory"])
def test_overlap(name):
    views = "x, x.T[1], x[0], x[:, ::2], x[:, 1::2], x.real, x.imag, x[:0], x.copy(), "
    views += "x[0, 0]"
    source = (
        f"x = z + 1; views = {views}, np.asarray(x)[1], [1]; "
        f"[xp.{name}(a, b) for k, a in enumerate(views) for b in views[:k]]"
    )
    assert_expression_matches(source)


def test_overlap_through_numpy():
    x = cx.zeros(4)
    again = cx.asarray(np.asarray(x)[2:], copy=False)
    assert cx.shares_memory(x, again[1:])
    assert not cx.shares_memory(x[:2], again)


def test_separate_arrays_are_not_evaluated_to_compare_them():
    x = cx.arange(10_000) * 2
    with cx.profile() as cost:
        assert not cx.may_share_memory(x[1:], x.copy())
    assert cost.kernels == 0


def test_swapped_data_are_converted_and_cannot_lose_a_write():
    x = cx.frombuffer(bytearray([0, 1, 1, 0]), ">i2")
    assert x.tolist() == [1, 256]
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 2


def test_text_with_too_few_numbers_is_refused():
    with pytest.raises(ValueError, match="expected 3"):
        cx.fromstring("1 2", count=3, sep=" ")


KEYS = [0, -1, 23, 24, -25, ..., (2,), (1, 2), None, [], [3, 3, -1], [[1], [20]], [24]]
KEYS += [slice(None), slice(2, None, 5), slice(None, None, -1), slice(5, 2)]
KEYS += [np.arange(24) % 5 == 0, np.ones(3, bool), np.ones(1), np.array(4)]


@pytest.mark.parametrize("view", ["t", "t.T", "t.ravel()[::-1]"])
def test_flat_keys(view, machinery):
    assert_matches_for_each(f"{view}.flat[key]", key=KEYS)
    assert_matches_for_each(f"{view}.flat[key] = 70.5; t", key=KEYS)
    many = KEYS[9:-1]
    assert_matches_for_each(f"{view}.flat[key] = [70, 80, 90]; t", key=many)


def test_flat_touches_only_the_elements_that_it_names():
    x = cx.asarray(sample((300, 300), "float32")).T
    with cx.profile() as cost:
        x.flat[::301] = x.flat[5::300]
        x.flat[7] = x.flat[[1, 2]].sum()
        cx.eval(x)
    assert cost.bytes_allocated < x.nbytes / 10


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_byteswap_keeps_every_bit(dtype):
    raw = np.random.default_rng(0).integers(0, 2 if dtype.kind == "b" else 256, 48 * 16)
    host = raw.astype(np.uint8).view(dtype).reshape(4, -1).T
    got, want = cx.asarray(host).byteswap(), host.byteswap()
    assert (got.dtype, got.strides) == (want.dtype, want.strides)
    assert got.tobytes() == want.tobytes()


@pytest.mark.parametrize("dtype", DTYPES[::3])
def test_files(dtype, tmp_path):
    host = sample((2, 3), dtype).T
    x, ours, theirs = cx.asarray(host), tmp_path / "ours", tmp_path / "theirs"
    for options in ({}, {"sep": ",", "format": "<%s>"}):
        x.tofile(ours, **options)
        host.tofile(theirs, **options)
        assert ours.read_bytes() == theirs.read_bytes()

    stream = io.BytesIO()
    x.dump(ours), x.dump(stream)
    for pickled in (ours.read_bytes(), stream.getvalue(), x.dumps()):
        loaded = pickle.loads(pickled)
        assert isinstance(loaded, cx.ndarray)
        np.testing.assert_array_equal(np.array(loaded), host, strict=True)


def test_what_cannot_be_done_says_what_to_do():
    x = cx.zeros(3)
    with pytest.raises(ValueError, match=r"cx\.pad"):
        x.resize(4)
    with pytest.raises(AttributeError, match=r"np\.asarray"):
        _ = x.ctypes
    with pytest.raises(KeyError, match="WRITEABLE"):
        cx.require(x, requirements="X")


def test_arrays_have_every_public_attribute_of_numpys():
    assert {name for name in dir(np.ndarray) if name[0] != "_"} <= set(dir(cx.ndarray))
