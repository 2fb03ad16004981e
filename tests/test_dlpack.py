"""DLPack both ways, with NumPy and, where they are installed, PyTorch and JAX."""

import gc
import weakref

import ml_dtypes
import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_equal
from oracle import DTYPES, sample

VIEWS = ["x", "x.T", "x[1:, ::2]", "x[::-1]", "x[:, ::-2]", "x[1, 1, ...]", "x[:0]"]
NARROW = ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"]


class Legacy:
    """A producer that predates versioned capsules."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


class Versioned(Legacy):
    """Asks on behalf of a consumer that is not NumPy."""

    def __dlpack__(self, **ignored):
        return self.source.__dlpack__(max_version=(1, 0))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("theirs", [True, False])
def test_numpy_shares_any_view(view, theirs):
    for dtype in DTYPES:
        want = sample((4, 5), dtype)
        x = want.copy() if theirs else cx.asarray(want)
        other = (cx if theirs else np).from_dlpack(eval(view, {"x": x}))
        assert_equal(other, eval(view, {"x": want}))
        other[...] = eval(view, {"x": want})[...] = 1
        assert_equal(x, want)
        x[...] = 0
        assert not other.any()


def test_sharing_spares_earlier_results_and_ends_with_the_consumer():
    x = cx.arange(1000.0)
    before = x * 2
    host = np.from_dlpack(x)
    during = x * 3
    host[...] = -1
    assert (before[5], during[5], x[5]) == (10, 15, -1)
    assert not cx.explain(x + 1)
    del host
    unused = x.__dlpack__()
    del unused
    assert cx.explain(x + 1)


def test_each_side_keeps_the_memory_alive():
    host = np.arange(1000.0)
    watch, x = weakref.ref(host), cx.from_dlpack(host)[1:]
    del host
    back = np.from_dlpack(x)
    del x
    gc.collect()
    assert watch() is not None and back[0] == 1
    del back
    gc.collect()
    assert watch() is None


def test_copy_and_device(device):
    host, x = np.zeros(1000), cx.zeros(1000)
    copies = np.from_dlpack(x, copy=True), cx.from_dlpack(host, copy=True)
    copies += (cx.from_dlpack(x, copy=True),)
    views = np.from_dlpack(x, copy=False, device="cpu"), cx.from_dlpack(x, copy=False)
    views += (cx.from_dlpack(host, copy=False, device=device),)
    host[0] = x[0] = 1
    assert [float(each[0]) for each in (*copies, *views)] == [0, 0, 0, 1, 1, 1]
    assert cx.explain(copies[1] + 1)
    assert views[2].device == cx.from_dlpack(x, device=device).device == device
    assert x.to_device(device).__dlpack_device__() == host.__dlpack_device__()
    assert_equal(np.from_dlpack(x.sum(), copy=False), np.array(1.0))


def test_read_only_arrays_stay_unchanged():
    x = cx.zeros(3)
    x.flags.writeable = False
    assert not np.from_dlpack(x).flags.writeable
    assert np.shares_memory(np.from_dlpack(x), np.asarray(x))
    for consumer in (Legacy, Versioned):
        assert not np.shares_memory(np.from_dlpack(consumer(x)), np.asarray(x))
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__(copy=False)
    for source in (np.broadcast_to(1.0, 3), np.asarray(x), Legacy(np.zeros(3))):
        with pytest.raises(ValueError, match="read-only"):
            cx.from_dlpack(source)[0] = 1


def test_other_consumers_get_no_awkward_layout():
    raw = cx.arange(41, dtype=cx.uint8)
    fields = np.zeros(4, "f8,i1")["f0"]
    for x, reason in [
        (cx.arange(4)[::-1], "negative stride"),
        (raw[1:].view(cx.int64), "not aligned"),
        (cx.asarray(fields, copy=False), "not whole elements"),
    ]:
        got = np.from_dlpack(Versioned(x))
        assert_equal(got, np.array(x))
        assert got.flags.aligned and got.flags.c_contiguous
        with pytest.raises(BufferError, match=reason):
            x.__dlpack__(max_version=(1, 0), copy=False)


@pytest.mark.parametrize("name", [*NARROW, "complex32", "float8_e8m0fnu"])
@pytest.mark.parametrize("consumer", [Legacy, Versioned])
def test_narrow_dtypes_keep_their_label(name, consumer):
    want = np.array([0.5, 2, 8]).astype(getattr(ml_dtypes, name))
    got = cx.from_dlpack(consumer(cx.asarray(want)))
    assert (got.dtype, got.tobytes()) == (want.dtype, want.tobytes())


def test_bad_requests():
    x = cx.ones(2)
    with pytest.raises(BufferError, match="only to the CPU"):
        x.__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="no streams"):
        x.__dlpack__(stream=1)
    with pytest.raises(BufferError, match="no dtype float8_e5m3fnu"):
        x.astype(cx.float8_e5m3fnu).__dlpack__()
    with pytest.raises(AttributeError, match="convert with asarray"):
        cx.from_dlpack([1.0])
    with pytest.raises(ValueError, match="device"):
        cx.from_dlpack(x, device="tpu")


@pytest.mark.devices("cpu", "gpu")
@pytest.mark.parametrize("view", VIEWS)
def test_pytorch(view):
    torch = pytest.importorskip("torch")
    for dtype in DTYPES:
        want = sample((4, 5), dtype)
        x = cx.asarray(want)
        tensor = torch.from_dlpack(eval(view, {"x": x}))
        assert_equal(tensor.numpy(), eval(view, {"x": want}))
        cx.from_dlpack(tensor)[...] = 1
        assert tensor.numpy().all()
        if "-" not in view:  # PyTorch has no negative strides, and gets a copy.
            eval(view, {"x": want})[...] = 1
        assert_equal(x, want)


@pytest.mark.devices("cpu")
def test_pytorch_options_and_narrow_dtypes():
    torch = pytest.importorskip("torch")
    x = cx.arange(4.0)
    for options in ({}, {"device": "cpu"}, {"device": "cpu", "copy": True}):
        assert torch.from_dlpack(x[::-1], **options).tolist() == [3, 2, 1, 0]
    for options in ({}, {"device": "cpu"}):
        with pytest.raises(BufferError, match="negative stride"):
            torch.from_dlpack(x[::-1], copy=False, **options)
    assert torch.as_tensor(x[::-1]).tolist() == [3, 2, 1, 0]
    torch.from_dlpack(x, copy=True).zero_()
    torch.from_dlpack(cx.broadcast_to(x, (2, 4))).zero_()
    assert x.tolist() == [0, 1, 2, 3]
    for name in NARROW:
        tensor = torch.from_dlpack(x.astype(getattr(cx, name)))
        assert tensor.dtype == getattr(torch, name)
        back = cx.from_dlpack(tensor)
        back[0] = 8
        assert back.dtype.name == name and tensor.float().tolist() == [8, 1, 2, 3]


@pytest.mark.devices("cpu")
def test_jax():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(True):
        for dtype in [*DTYPES, ml_dtypes.bfloat16]:
            want = sample((4, 5), "uint8").astype(dtype)
            for view in ("x", "x.T", "x[::-1]", "x[1, 1]"):
                theirs = jax.dlpack.from_dlpack(eval(view, {"x": cx.asarray(want)}))
                back = cx.from_dlpack(theirs)
                assert_equal(theirs, np.asarray(eval(view, {"x": want})))
                assert_equal(back, np.asarray(theirs))
                assert not back.flags.writeable
                assert cx.from_dlpack(theirs, copy=True).flags.writeable
