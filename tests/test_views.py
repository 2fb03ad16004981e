"""Which results alias their source, and what a write through one changes."""

import gc
import weakref

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from oracle import DTYPES, assert_matches_numpy, sample

SOURCES = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "permuted": lambda x: x.transpose(1, 0, 2),
    "strided": lambda x: x[:, :, ::2],
    "reversed": lambda x: x[::-1],
    "rows": lambda x: x[1:],
    "empty": lambda x: x[:, :0],
    "element": lambda x: x[1, 1, 1, ...],
}
METHODS = {
    "reshape": lambda x: x.reshape(-1),
    "reshape split": lambda x: x.reshape((2, -1, 1)),
    "reshape F": lambda x: x.reshape(-1, 2, order="F"),
    "reshape A": lambda x: x.reshape(2, -1, order="A"),
    "reshape same": lambda x: x.reshape(x.shape),
    "reshape copy": lambda x: x.reshape(-1, copy=True),
    "reshape no copy": lambda x: x.reshape(-1, copy=False),
    **{f"ravel {o}": lambda x, o=o: x.ravel(o) for o in "CFAK"},
    **{f"flatten {o}": lambda x, o=o: x.flatten(o) for o in "CFAK"},
    **{f"copy {o}": lambda x, o=o: x.copy(o) for o in "CFAK"},
    **{f"astype {o}": lambda x, o=o: x.astype("c16", order=o) for o in "CFAK"},
    "astype same": lambda x: x.astype(x.dtype),
    "astype no copy": lambda x: x.astype(x.dtype, "C", copy=False),
    "T": lambda x: x.T,
    "mT": lambda x: x.mT,
    "transpose": lambda x: x.transpose([-1, 0, 1]),
    "swapaxes": lambda x: x.swapaxes(0, -1),
    "squeeze": lambda x: x[None].squeeze(),
    "squeeze axis": lambda x: x[None, ..., None].squeeze(-1),
    "real": lambda x: x.real,
    "imag": lambda x: x.imag,
    "real conj": lambda x: x.real.conj(),
    "view": lambda x: x.view(),
    "view same size": lambda x: x.view("int64"),
    "view smaller": lambda x: x.view("float32"),
    "view larger": lambda x: x.view("complex128"),
}


@pytest.mark.parametrize("method", METHODS)
def test_results_alias_where_numpys_do(method, device, machinery):
    def program(xp, x, source):
        x = x + 1  # So that it may be pending.
        result = METHODS[method](SOURCES[source](x))
        before = result.copy()
        result[...] = 3
        return before, result, x

    for source in SOURCES:
        assert_matches_numpy(program, sample((2, 3, 4), "c8"), source, order=True)


def test_write_through_a_view_spares_earlier_results(device, machinery):
    def program(xp, z):
        before = 2 * z
        z[::2].real[...] = 0
        z[1:] += z[:-1]
        z.imag *= 2
        z.real = z.imag[::-1]
        return before, z

    assert_matches_numpy(program, sample(600, "complex64"))


def test_views_at_any_byte_offset(device, machinery):
    def program(xp, raw):
        words = (raw + 1)[3:803].view("uint64")
        total = words + 1
        words[1::2] >>= 3
        return total, words, words.flags.aligned, words.sum()

    assert_matches_numpy(program, sample(1000, "uint8"))


def test_attributes(device):
    def program(xp, x):
        v = x[::-1, 1:].T
        sizes = v.shape, v.strides, v.ndim, v.size, v.itemsize, v.nbytes, v.dtype
        flags = [v.flags[key] for key in ("C", "F", "WRITEABLE", "OWNDATA", "ALIGNED")]
        return sizes, flags, x.base, v.base is x, x.flags.owndata, x.T.flags.fnc

    for dtype in DTYPES:
        assert_matches_numpy(program, sample((3, 4), dtype))


def test_the_imaginary_part_of_a_real_array_is_read_only_zeros():
    x = cx.arange(3)
    assert x.real is x
    assert (x.imag.tolist(), x.imag.flags.writeable) == ([0, 0, 0], False)
    with pytest.raises(TypeError, match="no imaginary part"):
        x.imag = 1


def test_read_only_arrays_refuse_every_write():
    x = cx.zeros(4, complex)
    x.flags.writeable = False
    view = x[1:]
    for write in (
        lambda: view.__setitem__(0, 1),
        lambda: view.__iadd__(1),
        lambda: view.fill(1),
        lambda: setattr(view, "real", 1),
        lambda: cx.exp(view, out=view),
        lambda: cx.ones((2, 3)).sum(0, out=view),
        lambda: np.asarray(view).fill(1),
        lambda: view.setflags(write=True),
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()
    x.flags["WRITEABLE"] = True
    x[0] = 1
    assert x.tolist() == [1, 0, 0, 0]


def test_a_broadcast_view_follows_its_source_and_stays_read_only():
    x = cx.arange(3)
    wide = cx.broadcast_to(x, (2, 3))
    x[0] = 9
    assert wide.tolist() == [[9, 1, 2]] * 2
    with pytest.raises(ValueError, match="overlap"):
        wide.flags.writeable = True


def test_a_strided_view_stays_inside_its_source():
    x = cx.arange(10.0)[2:8]
    assert _core.strided_view(x, [3], [-16], 40).tolist() == [7, 5, 3]
    assert not _core.strided_view(x, [2, 2], [8, 8]).flags.writeable
    for shape, strides, offset in [
        ([7], [8], 0),
        ([2], [-8], 0),
        ([1], [8], 48),
        ([2], [4], 0),
        ([5], [2**62], 0),
        ([2], [8, 8], 0),
    ]:
        with pytest.raises(ValueError, match="strided_view"):
            _core.strided_view(x, shape, strides, offset)


@pytest.mark.devices("cpu", "mixed")
def test_to_device_gives_a_view():
    x = cx.zeros(3)
    on_cpu = x.to_device("cpu")
    on_cpu[0] = 1
    assert (x.device, on_cpu.device, (x + on_cpu).device) == ("auto", "cpu", "cpu")
    assert x.tolist() == [1, 0, 0]


def test_an_array_lives_as_long_as_its_views():
    x = cx.arange(4)
    view, reference = x[1:][1:], weakref.ref(x)
    del x
    gc.collect()
    assert view.base is reference()
    del view
    assert reference() is None


def test_the_imaginary_part_of_a_real_array_has_numpys_layout(device, machinery):
    def program(xp, x):
        parts = [view.imag for view in (x, x.T, x.T[::2], x[0, 0, ...])]
        return parts, [(part.strides, part.flags.writeable) for part in parts]

    assert_matches_numpy(program, sample((8, 17)), order=True)
